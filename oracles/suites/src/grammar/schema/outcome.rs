//! Schemas for which at least one side has no working grammar.

use super::conversion::{Conversion, Kind};
use super::validity::{Reference, Validity};
use super::{SchemaCase, simplify, site};
use crate::grammar::gbnf::{Construct, Gbnf, Malformed};
use crate::grammar::{engine, quote::quoted};
use pinproof_core::probe::Probe;
use pinproof_core::{Difference, Result, Sides, digest, narrow};
use pinproof_reports::{Class, Observation, Signature};
use serde_json::Value;

pub fn examine(schema: &Value, conversions: [Conversion; 2], sides: &mut Sides) -> Result<Vec<Difference<SchemaCase>>> {
    let kinds = conversions.each_ref().map(|conversion| conversion.kind.clone());
    let mut differences = Vec::new();
    if kinds[0] == kinds[1] && conversions[0].grammar != conversions[1].grammar {
        let signature = Signature::new("text", "a grammar that neither side can use", "differs", "differs");
        let observations =
            conversions.each_ref().map(|conversion| Observation::new(conversion.kind.describe(), &conversion.grammar));
        differences.push(Difference::new(signature, Class::Benign, SchemaCase::of(schema.clone()), observations));
    }
    if kinds[0] != kinds[1] || kinds[0].is_broken() {
        differences.push(attributed(schema, conversions, sides)?);
    }
    Ok(differences)
}

fn attributed(schema: &Value, mut conversions: [Conversion; 2], sides: &mut Sides) -> Result<Difference<SchemaCase>> {
    let kinds_of = |conversions: &[Conversion; 2]| conversions.each_ref().map(|conversion| conversion.kind.clone());
    let was_valid = Reference::new(schema).schema_is_valid();
    let schema = narrow(schema.clone(), simplify::simpler, |candidate| {
        let again = Conversion::of_both(&candidate, &[], sides)?
            .filter(|again| has_same_failure(&kinds_of(&conversions), &kinds_of(again)));
        // A step may mend an invalid schema, but must not break a valid one and so find another cause.
        let again = again.filter(|_| !was_valid || Reference::new(&candidate).schema_is_valid());
        Ok(again.map(|again| conversions = again).map(|()| candidate))
    })?;

    let kinds = kinds_of(&conversions);
    let reference = Reference::new(&schema);
    let mut judged = Vec::new();
    for (conversion, probe) in conversions.iter().zip(sides.both()) {
        let admitted = admitted_invalid(&schema, &reference, conversion, probe)?;
        let is_wrong = conversion.kind.is_broken()
            || (conversion.kind.is_refusal() && reference.schema_is_valid())
            || admitted.is_some();
        judged.push((
            is_wrong,
            Observation::new(admitted.unwrap_or_else(|| conversion.kind.describe()), &conversion.grammar),
        ));
    }
    let site = match &kinds {
        [base, head] if base.is_refusal() && head.is_refusal() => "the class of the exception".into(),
        [base, head] if !reference.schema_is_valid() && !base.is_broken() && !head.is_broken() => {
            "an invalid schema".into()
        }
        [Kind::DoesNotParse, other] | [other, Kind::DoesNotParse]
            if other.is_refusal() && !reference.schema_is_valid() =>
        {
            "an invalid schema".into()
        }
        _ if conversions.iter().any(has_unusable_repetition) => "a repetition that the engine refuses".into(),
        _ if site::has_fractional_count(&schema) => "a count written with a fraction".into(),
        _ => site::site(&schema),
    };
    let class = if kinds[0] == kinds[1] { Class::Preexisting } else { Class::of_difference(judged[0].0, judged[1].0) };
    let own = Signature::new("conversion", &site, &kinds[0].describe(), &kinds[1].describe());
    let signature = of_the_engine(&conversions, sides)?.unwrap_or(own);
    let (head, base) = (judged.remove(1).1, judged.remove(0).1);
    Ok(Difference { results: vec![digest(&signature)], signature, class, case: SchemaCase::of(schema), base, head })
}

fn has_unusable_repetition(conversion: &Conversion) -> bool {
    let construct = || Gbnf::parse(&conversion.grammar, "root").map(|grammar| grammar.leading_construct());
    conversion.kind == Kind::DoesNotParse
        && matches!(construct(), Ok(Construct::LargeRepetition) | Err(Malformed::REVERSED_BOUNDS))
}

/// A schema can fail on each side for a reason of its own, so a simpler one need keep only one of the failures.
fn has_same_failure(before: &[Kind; 2], after: &[Kind; 2]) -> bool {
    let is_kept = |side: usize| before[side] != Kind::Works && before[side] == after[side];
    before == after || (before[0] != before[1] && after[0] != after[1] && (is_kept(0) || is_kept(1)))
}

/// If both converters did their part and the engines disagree on one and the same grammar, the cause is the engine's.
fn of_the_engine(conversions: &[Conversion; 2], sides: &mut Sides) -> Result<Option<Signature>> {
    let are_converted =
        conversions[0].kind != conversions[1].kind && conversions.iter().all(|side| !side.grammar.is_empty());
    let Some(failed) = conversions.iter().find(|side| are_converted && side.kind != Kind::Works) else {
        return Ok(None);
    };
    let differences = engine::examine(&engine::Script::of(failed.grammar.clone(), Vec::new()), sides)?.differences;
    let expected = conversions.each_ref().map(|side| match &side.kind {
        Kind::Works => engine::LOADS.into(),
        Kind::DoesNotParse => engine::REFUSES.into(),
        Kind::Stopped(ending) => ending.describe(),
    });
    Ok(differences
        .into_iter()
        .map(|found| found.signature)
        .find(|found| [&found.base, &found.head] == expected.each_ref()))
}

/// A description of an invalid text that this side's grammar accepts, if one is found.
fn admitted_invalid(
    schema: &Value,
    reference: &Reference,
    conversion: &Conversion,
    probe: &mut Probe,
) -> Result<Option<String>> {
    let (Kind::Works, Ok(grammar)) = (&conversion.kind, Gbnf::parse(&conversion.grammar, "root")) else {
        return Ok(None);
    };
    let suspects = reference.suspects(schema, &grammar);
    let texts: Vec<&str> = suspects.iter().map(String::as_str).collect();
    let fed = Conversion::of(schema, &texts, probe)?.fed;
    Ok(texts.into_iter().zip(fed).find(|(_, fed)| fed.is_accepted).and_then(|(text, _)| match reference.judge(text) {
        Validity::Invalid(keyword) => Some(format!("accepts {}, which breaks {keyword}", quoted(text))),
        _ => None,
    }))
}
