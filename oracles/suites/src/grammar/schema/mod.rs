//! JSON Schema to GBNF, compared in stages: conversion outcome, text, parse outcome, language.

mod case;
mod conversion;
mod generate;
mod json_text;
mod language;
mod outcome;
mod simplify;
mod site;
mod structure;
pub mod types;
mod validity;
mod witness;

pub use case::{Instance, SchemaCase};
pub use generate::{generate, of_many_types};
pub use site::obscurity;

use conversion::{Conversion, Kind};
use pinproof_core::probe::Probe;
use pinproof_core::{Examination, Result, Sides};
use serde_json::{Value, json};

pub fn examine(case: &SchemaCase, sides: &mut Sides) -> Result<Examination<SchemaCase>> {
    let Some(conversions) = Conversion::of_both(&case.schema, &[], sides)? else {
        return Ok(Examination::not_compared());
    };
    let both_work = conversions.iter().all(|conversion| conversion.kind == Kind::Works);
    let is_refused = conversions.iter().all(|conversion| conversion.kind != Kind::Works);
    let mut examination = if both_work {
        language::examine(case, &conversions, sides)?
    } else {
        Examination::of(outcome::examine(&case.schema, conversions, sides)?)
    };
    examination
        .counts
        .push((if both_work { "schemas that work on both sides" } else { "schemas that fail on a side" }.into(), 1));
    for (side, probe) in ["base", "head"].into_iter().zip(sides.both()) {
        examination.counts.extend(
            score(&case.schema, &case.instances, probe)?.into_iter().map(|what| (format!("{side}: {what}").into(), 1)),
        );
    }
    Ok(Examination { is_refused, ..examination })
}

/// How one side's grammar treats each instance whose validity is given.
fn score(schema: &Value, instances: &[Instance], probe: &mut Probe) -> Result<Vec<&'static str>> {
    let (texts, labels): (Vec<&str>, Vec<bool>) =
        instances.iter().filter_map(|instance| Some((&*instance.text, instance.valid?))).unzip();
    if texts.is_empty() {
        return Ok(Vec::new());
    }
    let conversion = Conversion::of(schema, &texts, probe)?;
    let verdict =
        |(place, is_valid): (usize, bool)| match (conversion.fed.get(place).map(|fed| fed.is_accepted), is_valid) {
            (None, _) => "instances without a grammar",
            (Some(true), true) => "valid instances accepted",
            (Some(false), true) => "valid instances refused",
            (Some(true), false) => "invalid instances accepted",
            (Some(false), false) => "invalid instances refused",
        };
    Ok(labels.into_iter().enumerate().map(verdict).collect())
}

pub fn failed_canary(probe: &mut Probe) -> Result<Option<String>> {
    let schema = json!({ "type": "array", "items": { "type": "boolean" } });
    let conversion = Conversion::of(&schema, &["[true,false]", "[1]", "[true"], probe)?;
    let accepted: Vec<bool> = conversion.fed.iter().map(|fed| fed.is_accepted).collect();
    Ok((accepted != [true, false, false])
        .then(|| format!("{schema} must accept [true,false], and neither [1] nor [true")))
}
