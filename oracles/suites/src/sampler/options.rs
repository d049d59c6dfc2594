//! The `common` sampler's options by name.

use super::case::Options;
use serde_json::{Map, Value};

impl Options {
    pub(super) fn constrains(&self) -> bool {
        !self.grammar.is_empty() || self.reasoning.is_some()
    }

    fn fields(&self) -> Map<String, Value> {
        let Ok(Value::Object(mut fields)) = serde_json::to_value(self) else { unreachable!("options are a struct") };
        fields.shift_remove("seed");
        fields
    }

    /// Each option that is set, with its value.
    pub fn settings(&self) -> Vec<(String, Value)> {
        let flattened = self.fields().into_iter().flat_map(|(name, value)| match value {
            Value::Object(numbers) if name == "set" => numbers.into_iter().collect(),
            value => vec![(name, value)],
        });
        flattened.collect()
    }

    /// These options with one of them back at its default.
    pub(super) fn without(&self, name: &str) -> Self {
        let mut fields = self.fields();
        fields.shift_remove(name);
        let mut rest: Self = serde_json::from_value(fields.into()).expect("every option has a default");
        rest.set.remove(name);
        Self { seed: self.seed, ..rest }
    }
}
