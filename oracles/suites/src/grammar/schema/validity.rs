//! The reference: what the `jsonschema` crate says of a schema and of texts.

use super::{json_text, structure};
use crate::grammar::gbnf::{Gbnf, Sentences};
use jsonschema::{Draft, Validator};
use rustc_hash::{FxHashMap, FxHashSet};
use serde_json::Value;

/// Invalid texts to try for each keyword, since a side may refuse some of them.
const SUSPECTS_PER_KEYWORD: usize = 4;

#[derive(Clone, Debug, PartialEq)]
pub enum Validity {
    Valid,
    /// With the keyword that it breaks.
    Invalid(String),
    Unknown,
}

impl Validity {
    pub fn is_invalid(&self) -> bool {
        matches!(self, Self::Invalid(_))
    }
}

/// Holds no validator if the schema is not one.
pub struct Reference(Option<Validator>);

impl Reference {
    /// Converters take any draft, so a schema counts under the newest that it is valid in.
    pub fn new(schema: &Value) -> Self {
        if structure::refers_to_itself(schema) {
            return Self(None);
        }
        let options = || jsonschema::options().should_validate_formats(true).offline();
        let older = || options().with_draft(Draft::Draft7).build(schema).ok();
        Self(options().build(schema).ok().or_else(older))
    }

    pub fn schema_is_valid(&self) -> bool {
        self.0.is_some()
    }

    pub fn judge(&self, text: &str) -> Validity {
        let Some(validator) = &self.0 else { return Validity::Unknown };
        match serde_json::from_str::<Value>(text) {
            Ok(instance) => validator
                .validate(&instance)
                .map_or_else(|error| Validity::Invalid(error.kind().keyword().into()), |()| Validity::Valid),
            // Huge exponents and lone surrogates are JSON that a `Value` cannot hold.
            Err(_) if json_text::is_json(text) => Validity::Unknown,
            Err(_) => Validity::Invalid("JSON syntax".into()),
        }
    }

    /// Invalid texts that an engine running `grammar` might accept, the shortest first.
    pub fn suspects(&self, schema: &Value, grammar: &Gbnf) -> Vec<String> {
        let sentences = Sentences::new(grammar);
        let mut counts = vec![1, 2];
        collect_limits(schema, &mut counts);
        // Every open repetition is tried at every count, and a large schema repeats its limits.
        let mut distinct = FxHashSet::default();
        counts.retain(|count| distinct.insert(*count));
        let mut texts = [sentences.through_each_choice(), sentences.at_bounds(&counts)].concat();
        texts.sort_by_key(String::len);
        let (mut seen, mut by_keyword) = (FxHashSet::default(), FxHashMap::<_, usize>::default());
        texts.retain(|text| match seen.insert(pinproof_core::digest(text)).then(|| self.judge(text)) {
            Some(Validity::Invalid(keyword)) => {
                let count = by_keyword.entry(keyword).or_default();
                *count += 1;
                *count <= SUSPECTS_PER_KEYWORD
            }
            _ => false,
        });
        texts
    }
}

/// One more than each of the schema's upper limits on a count.
fn collect_limits(value: &Value, counts: &mut Vec<u32>) {
    let limits = ["maxLength", "maxItems", "maxProperties"].into_iter().filter_map(|keyword| value[keyword].as_f64());
    counts.extend(limits.map(|limit| (limit + 1.0) as u32));
    let inner =
        value.as_object().into_iter().flat_map(|fields| fields.values()).chain(value.as_array().into_iter().flatten());
    inner.for_each(|inner| collect_limits(inner, counts));
}
