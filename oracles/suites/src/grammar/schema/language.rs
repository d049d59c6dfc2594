//! Schemas that work on both sides: do the two grammars accept the same texts, and only valid ones?

use super::conversion::Conversion;
use super::validity::{Reference, Validity};
use super::witness::{Witness, attributed};
use super::{SchemaCase, json_text};
use crate::grammar::gbnf::{self, Gbnf};
use pinproof_core::probe::Ending;
use pinproof_core::{Difference, Examination, Result, Sides, digest};
use pinproof_reports::{Class, Observation, Signature};
use rustc_hash::{FxHashMap, FxHashSet};

/// Unlike witnesses to follow up in one schema.
const MOST_WITNESSES: usize = 12;
/// More than one, because an engine may read a grammar otherwise than we do.
const TEXTS_PER_PLACE: usize = 2;
/// Ordinary texts that are run on both engines, in case those differ where the grammars do not.
const ENGINE_TEXTS: usize = 12;

pub fn examine(case: &SchemaCase, conversions: &[Conversion; 2], sides: &mut Sides) -> Result<Examination<SchemaCase>> {
    let (schema, reference) = (&case.schema, Reference::new(&case.schema));
    let grammars = conversions.each_ref().map(|conversion| Gbnf::parse(&conversion.grammar, "root").ok());
    let is_renaming = matches!(&grammars, [Some(base), Some(head)] if base.is_renaming_of(head) || (base.is_empty() && head.is_empty()));
    let texts = case
        .witness
        .clone()
        .map_or_else(|| candidates(case, &reference, &grammars, is_renaming), |witness| vec![witness]);
    let texts: Vec<&str> = texts.iter().map(String::as_str).collect();
    let Some(runs) = Conversion::of_both(schema, &texts, sides)? else { return Ok(Examination::not_compared()) };

    let observe =
        |summaries: [&str; 2]| [0, 1].map(|side| Observation::new(summaries[side], &conversions[side].grammar));
    let (mut differences, mut followed, mut shared) = (Vec::new(), FxHashSet::default(), FxHashSet::default());
    for ((text, base), head) in texts.iter().zip(&runs[0].fed).zip(&runs[1].fed) {
        match (Witness::new(schema, text, [*base, *head]), reference.judge(text)) {
            (Some(witness), _) => {
                // A text that is not JSON has no parts to narrow by, so it speaks only where no other does.
                if !json_text::is_json(text) && followed.iter().any(|(_, place): &(bool, Option<_>)| place.is_some()) {
                    continue;
                }
                let place = place(text, witness.offset(), &reference);
                if followed.len() < MOST_WITNESSES && followed.insert((witness.head_accepts, place)) {
                    let given = case.witness.as_ref().map(|_| witness.result());
                    let mut difference = attributed(witness, reference.schema_is_valid(), conversions, sides)?;
                    // A given text may narrow otherwise on other trees, which still gave this result on it.
                    difference.results.extend(given);
                    differences.push(difference);
                }
            }
            (None, Validity::Invalid(keyword)) if base.is_accepted && shared.insert(keyword.clone()) => {
                let signature = Signature::new("only valid instances", &keyword, "accepts", "accepts");
                let observations = observe([&format!("accepts it, which breaks {keyword}"); 2].map(String::as_str));
                differences.push(Difference::new(
                    signature,
                    Class::Preexisting,
                    SchemaCase::on(schema.clone(), (*text).into()),
                    observations,
                ));
            }
            _ => {}
        }
    }

    let fed = runs[0].fed.len().min(runs[1].fed.len());
    let endings = runs.each_ref().map(|run| if run.fed.len() == fed { run.ending.clone() } else { Ending::Returned });
    if let Some(text) = texts.get(fed).filter(|_| endings[0] != endings[1]) {
        let [base, head] = endings.each_ref().map(Ending::describe);
        let class = Class::of_difference(endings[0] != Ending::Returned, endings[1] != Ending::Returned);
        let case = SchemaCase::on(schema.clone(), (*text).into());
        differences.push(Difference::new(
            Signature::new("matching", "a converted grammar", &base, &head),
            class,
            case,
            observe([&base, &head]),
        ));
    }

    let has_witness = differences.iter().any(|difference| difference.class != Class::Preexisting);
    if conversions[0].grammar != conversions[1].grammar && (is_renaming || !has_witness) {
        let site = if is_renaming { "rule names" } else { "no witness found" };
        // One witness says nothing of the rest of the language, so it settles only itself.
        let class = if is_renaming || case.witness.is_some() { Class::Benign } else { Class::Changed };
        let mut difference = Difference::new(
            Signature::new("text", site, "differs", "differs"),
            class,
            case.clone(),
            observe(["this text", "another text"]),
        );
        difference.results = vec![digest(&(&conversions[0].grammar, &conversions[1].grammar))];
        differences.push(difference);
    }
    Ok(Examination::of(differences))
}

/// Where in an instance a text is refused, and whether it is invalid. `None` for whitespace, which is alike everywhere.
fn place(text: &str, offset: usize, reference: &Reference) -> Option<(Vec<Option<String>>, bool)> {
    (!json_text::is_layout(text, offset))
        .then(|| (json_text::path_to(text, offset), reference.judge(text).is_invalid()))
}

/// The texts worth running on both sides: JSON first, and the shortest first.
fn candidates(
    case: &SchemaCase,
    reference: &Reference,
    grammars: &[Option<Gbnf>; 2],
    is_renaming: bool,
) -> Vec<String> {
    let mut texts: Vec<String> = case.instances.iter().map(|instance| instance.text.clone()).collect();
    if let ([Some(base), Some(head)], false) = (grammars, is_renaming) {
        let mut found = gbnf::disagreements([base, head]);
        found.sort_by_key(|disagreement| disagreement.text.len());
        let mut kinds = FxHashMap::<_, usize>::default();
        for found in found {
            let count = kinds.entry((found.accepted_by, place(&found.text, found.offset, reference))).or_default();
            *count += 1;
            texts.extend((*count <= TEXTS_PER_PLACE).then_some(found.text));
        }
    }
    if let Some(head) = &grammars[1] {
        texts.extend(reference.suspects(&case.schema, head));
        if is_renaming {
            texts.extend(gbnf::Sentences::new(head).at_bounds(&[2]).into_iter().take(ENGINE_TEXTS));
        }
    }
    texts.sort_by_cached_key(|text| (!json_text::is_json(text), text.len(), text.clone()));
    texts.dedup();
    texts
}
