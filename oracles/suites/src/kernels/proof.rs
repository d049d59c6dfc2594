//! What head's runs prove. A comparison that could not have failed is counted as what it is.

use super::case::Case;
use super::ops::Op;
use super::report::{Outcome, Report};
use pinproof_core::Conclusion;
use std::borrow::Cow;
use std::collections::BTreeMap;

const NOT_RUN: &str = "not run";
const ALL_ZERO: &str = "all zero";
const NOT_FINITE: &str = "not finite";
const FLAT: &str = "flat softmax";
const ONE_THREAD: &str = "one thread worked";
const SEVERAL_THREADS: &str = "several threads worked";
/// The outputs are ordinary numbers that depend on all the inputs.
const TELLING: &str = "telling";
const BY_REFERENCE: &str = "proof against the reference";
const ACROSS_THREADS: &str = "proof across threads";
const SUBJECT_DECODED: &str = "decoded by the subject";
const NEAR_BOUND: &str = "error above half the bound";

/// Why a run's outputs prove nothing, if they do not.
fn emptiness(report: &Report) -> Option<&'static str> {
    match report.first().filter(|_| report.outcome == Outcome::Runs) {
        None => Some(NOT_RUN),
        Some((_, first)) if first.not_zero == 0 => Some(ALL_ZERO),
        // Minus infinity is an ordinary output of a mask.
        Some((inputs, first))
            if first.not_finite == inputs.outputs || (inputs.has_reference && first.not_finite > 0) =>
        {
            Some(NOT_FINITE)
        }
        Some((inputs, _)) => inputs.is_flat.then_some(FLAT),
    }
}

pub fn counts(case: &Case, report: &Report) -> Vec<(Cow<'static, str>, u64)> {
    let emptiness = emptiness(report);
    let mut facts = vec![emptiness.unwrap_or(TELLING)];
    if let Some((inputs, first)) = report.first() {
        let (is_telling, workers) = (emptiness.is_none(), report.workers());
        let others = [
            (is_telling && inputs.has_reference, BY_REFERENCE),
            (is_telling && workers > 1, ACROSS_THREADS),
            (workers > 1, SEVERAL_THREADS),
            (workers == 1, ONE_THREAD),
            (inputs.decoded_by_subject != 0, SUBJECT_DECODED),
            (inputs.unit < 1e-6 && first.worst > 0.5 && first.beyond_bound == 0, NEAR_BOUND),
        ];
        facts.extend(others.into_iter().filter(|(holds, _)| *holds).map(|(_, fact)| fact));
    }
    facts.into_iter().map(|fact| (format!("{}: {fact}", case.op.name()).into(), 1)).collect()
}

pub fn conclude(counts: &BTreeMap<String, u64>) -> Conclusion {
    let has = |op: &str, fact: &str| counts.contains_key(&format!("{op}: {fact}"));
    let drawn: Vec<&str> = Op::all().map(|(op, _)| op.name()).filter(|op| counts.contains_key(*op)).collect();
    let (telling, empty): (Vec<&str>, Vec<&str>) = drawn.into_iter().partition(|op| has(op, TELLING));
    let (not_run, void): (Vec<&str>, Vec<&str>) =
        empty.into_iter().partition(|op| ![ALL_ZERO, NOT_FINITE, FLAT].iter().any(|fact| has(op, fact)));
    let serial: Vec<&str> =
        telling.iter().copied().filter(|op| has(op, ONE_THREAD) && !has(op, SEVERAL_THREADS)).collect();
    let lists = [
        ("only one thread worked, so equal bits prove nothing, in", &serial),
        ("outputs were all zero or not finite, or the softmax was flat, in every case of", &void),
        ("no case ran to its end in", &not_run),
    ];
    let caveats =
        lists.iter().filter(|(_, ops)| !ops.is_empty()).map(|(what, ops)| format!("{what}: {}", ops.join(", ")));
    let failure = if telling.is_empty() {
        Some("no case gave outputs that could prove anything".to_owned())
    } else {
        (serial.len() == telling.len()).then(|| "only one thread worked in every case".into())
    };
    Conclusion { caveats: caveats.collect(), failure }
}
