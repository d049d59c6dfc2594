//! Putting a contrast down to its cause, which is the site of a finding.

use super::case::{Case, USERS_MODEL};
use super::judge::{Contrast, Topic, compare, parting};
use super::step::Step;
use super::trace::{Event, events, read, request};
use pinproof_core::{Difference, Result, Sides, narrow};
use pinproof_llama::models::Family;
use pinproof_reports::{Class, Observation, Signature};

pub const SAVED_BYTES: &str = "saved bytes";

/// The kinds of step that a fault is put down to. The later ones mostly set the scene, and count only by themselves.
const CAUSES: [&str; 14] = [
    TRUNCATED,
    "restore",
    "checkpoint",
    "switch of models",
    "divide",
    "shift",
    "copy",
    "cancelled decode",
    "invalid batch",
    "reload of adapters",
    "adapters",
    "control vector",
    "keep",
    "shared prompt",
];
const LESSER_CAUSES: [&str; 3] = ["clear", "remove", "save"];
const TRUNCATED: &str = "truncated restore";
const OTHER_CUTS: [u8; 11] = [1, 2, 5, 10, 20, 35, 50, 65, 80, 90, 99];

pub fn difference(check: &str, site: &str, contrast: Contrast, case: Case) -> Difference<Case> {
    let signature = Signature::new(check, site, &contrast.kinds[0], &contrast.kinds[1]);
    Difference::new(signature, contrast.class, case, contrast.summaries.map(|summary| Observation::new(summary, "")))
}

pub fn scope(is_whole: bool) -> &'static str {
    if is_whole { "whole context" } else { "one sequence" }
}

pub fn locate(case: &Case, contrast: Contrast, sides: &mut Sides) -> Result<Difference<Case>> {
    let (check, site) = match &contrast.topic {
        Topic::Setting(name) => ("context", name.clone()),
        Topic::SavedSize { is_whole } => ("saved size", scope(*is_whole).into()),
        Topic::SavedBytes => (SAVED_BYTES, "any state".into()),
        Topic::Rounding => ("rounding", "logits".into()),
        Topic::Logits | Topic::Answers | Topic::Rules => return attribute(case, contrast, sides),
    };
    let case = case.up_to(contrast.step);
    Ok(difference(check, &site, contrast, case))
}

/// The kinds of step to blame, in a case that has none to spare.
pub fn blamed(case: &Case) -> Vec<&'static str> {
    let causes = Vec::from_iter(CAUSES.into_iter().filter(|kind| case.has(kind)));
    if causes.is_empty() { Vec::from_iter(LESSER_CAUSES.into_iter().find(|kind| case.has(kind))) } else { causes }
}

/// What goes wrong shows only at a later decode, so the site is the kinds of step that it cannot do without.
fn attribute(case: &Case, mut contrast: Contrast, sides: &mut Sides) -> Result<Difference<Case>> {
    let simpler = |case: &Case| {
        let without = |kind: &&str| case.with_steps(case.steps.iter().copied().filter(|step| step.kind() != *kind));
        CAUSES.iter().chain(&LESSER_CAUSES).filter(|kind| case.has(kind)).map(without).collect()
    };
    let case = narrow(case.up_to(contrast.step), simpler, |candidate| {
        let [base, head] = read(&sides.ask(&request(&candidate))?)?;
        let same = compare([&base, &head])
            .pop()
            .filter(|other| other.topic == contrast.topic && other.kinds == contrast.kinds);
        Ok(same.map(|same| contrast = same).map(|()| candidate.up_to(contrast.step)))
    })?;
    let steps = match &blamed(&case)[..] {
        [] => if contrast.step.is_some() { "decode" } else { "load" }.into(),
        kinds => kinds.join(" and "),
    };
    let place = match case.tiny_model() {
        None => format!("with {USERS_MODEL}"),
        Some(model) if model.family == Family::Recurrent => "in the recurrent state".into(),
        Some(_) => "in the KV cache".into(),
    };
    let check = if contrast.topic == Topic::Logits { "logits" } else { "history" };
    Ok(difference(check, &format!("{steps} {place}"), contrast, case))
}

/// States of unlike size are truncated at different places. So what head does is nothing new if base does it too,
/// when its own is cut elsewhere.
pub fn comes_of_unlike_cuts(found: &Difference<Case>, sides: &mut Sides) -> Result<bool> {
    if !matches!(found.class, Class::Regressed | Class::Changed) || !found.case.has(TRUNCATED) {
        return Ok(false);
    }
    let [base, head] = read(&sides.ask(&request(&found.case))?)?;
    if !compare([&base, &head]).iter().any(|contrast| matches!(contrast.topic, Topic::SavedSize { .. })) {
        return Ok(false);
    }
    for cut in OTHER_CUTS {
        let mut other = found.case.clone();
        for step in &mut other.steps {
            if let Step::Restore { percent: percent @ ..100, .. } = step {
                *percent = cut;
            }
        }
        let base: Vec<Event> = events(&sides.base.ask(&request(&other))?)?;
        if parting([&base, &head]).is_none_or(|parting| parting.class == Class::Preexisting) {
            return Ok(true);
        }
    }
    Ok(false)
}
