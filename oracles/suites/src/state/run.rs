//! Examining one history: on each side, and then on head with what base saved.

use super::case::{Case, Step};
use super::judge::{Contrast, Topic, compare, parting};
use super::trace::{Blobs, Event, events, request};
use pinproof_core::probe::Reply;
use pinproof_core::{Difference, Examination, Result, Sides, narrow};
use pinproof_llama::models::Family;
use pinproof_reports::{Class, Observation, Signature};

/// The kinds of step that a fault is put down to. The later ones mostly set the scene, and count only by themselves.
const CAUSES: [&str; 8] =
    ["truncated restore", "restore", "switch of models", "shift", "copy", "cancelled decode", "adapters", "keep"];
const LESSER_CAUSES: [&str; 3] = ["clear", "remove", "save"];

/// How the probe tells of a refused restore, where there is surely room for it and where there may be none.
const REFUSALS: [&str; 2] = ["refuses a restore that fits", "refuses a restore"];

pub fn read(replies: &[Reply; 2]) -> Result<[Vec<Event>; 2]> {
    Ok([events(&replies[0])?, events(&replies[1])?])
}

pub fn examine(case: &Case, sides: &mut Sides) -> Result<Examination<Case>> {
    let replies = sides.screened(|| request(case, Blobs::Own))?;
    if !replies[0].is_comparable_with(&replies[1]) {
        return Ok(Examination::not_compared());
    }
    let [base, head] = read(replies)?;
    let contrasts = compare([&base, &head]);
    let mut differences = Vec::new();
    if contrasts
        .iter()
        .any(|contrast| matches!(contrast.topic, Topic::SavedSize { .. } | Topic::SavedBytes | Topic::Setting(_)))
    {
        differences.extend(carry_over(case, &head, sides)?);
    }
    let is_whole = parting([&base, &head]).is_none();
    for contrast in contrasts {
        differences.push(locate(case, contrast, sides)?);
    }
    let errors = [&base, &head].map(|events| {
        Vec::from_iter(
            events.iter().filter_map(|event| if let Event::Logits { error, .. } = event { Some(*error) } else { None }),
        )
    });
    let largest = |errors: &Vec<f32>| errors.iter().copied().fold(0.0, f32::max).into();
    Ok(Examination {
        counts: vec![
            ("logits checked against a cold run".into(), errors[1].len() as u64),
            ("histories compared to their end".into(), is_whole.into()),
        ],
        errors: is_whole.then(|| errors.each_ref().map(largest)),
        ..Examination::of(differences)
    })
}

fn difference(check: &str, site: &str, contrast: Contrast, case: Case) -> Difference<Case> {
    let signature = Signature::new(check, site, &contrast.kinds[0], &contrast.kinds[1]);
    Difference::new(signature, contrast.class, case, contrast.summaries.map(|summary| Observation::new(summary, "")))
}

fn up_to(case: &Case, step: Option<usize>) -> Case {
    case.with_steps(case.steps.iter().copied().take(step.map_or(0, |step| step + 1)))
}

fn scope(is_whole: bool) -> &'static str {
    if is_whole { "whole context" } else { "one sequence" }
}

fn locate(case: &Case, contrast: Contrast, sides: &mut Sides) -> Result<Difference<Case>> {
    let (check, site) = match &contrast.topic {
        Topic::Setting(name) => ("context", name.clone()),
        Topic::SavedSize { is_whole } => ("saved size", scope(*is_whole).into()),
        Topic::SavedBytes => ("saved bytes", "any state".into()),
        Topic::Rounding => ("rounding", "logits".into()),
        Topic::Logits | Topic::History => return attribute(case, contrast, sides),
    };
    let case = up_to(case, contrast.step);
    Ok(difference(check, &site, contrast, case))
}

/// What goes wrong shows only at a later decode, so the site is the kinds of step that it cannot do without.
fn attribute(case: &Case, mut contrast: Contrast, sides: &mut Sides) -> Result<Difference<Case>> {
    let has = |case: &Case, kind: &str| case.steps.iter().any(|step| step.kind() == kind);
    let simpler = |case: &Case| {
        let without = |kind: &&str| case.with_steps(case.steps.iter().copied().filter(|step| step.kind() != *kind));
        CAUSES.iter().chain(&LESSER_CAUSES).filter(|kind| has(case, kind)).map(without).collect()
    };
    let case = narrow(up_to(case, contrast.step), simpler, |candidate| {
        let [base, head] = read(&sides.ask(&request(&candidate, Blobs::Own))?)?;
        let same = compare([&base, &head])
            .pop()
            .filter(|other| other.topic == contrast.topic && other.kinds == contrast.kinds);
        Ok(same.map(|same| contrast = same).map(|()| up_to(&candidate, contrast.step)))
    })?;
    let needed: Vec<&str> = CAUSES.into_iter().filter(|kind| has(&case, kind)).collect();
    let steps = match LESSER_CAUSES.into_iter().find(|kind| has(&case, kind)) {
        _ if !needed.is_empty() => needed.join(" and "),
        Some(kind) => kind.into(),
        None => if contrast.step.is_some() { "decode" } else { "load" }.into(),
    };
    let memory = if case.model.family == Family::Recurrent { "recurrent state" } else { "KV cache" };
    let check = if contrast.topic == Topic::Logits { "logits" } else { "history" };
    Ok(difference(check, &format!("{steps} in the {memory}"), contrast, case))
}

/// Whether head, given what base saved, does as well as it does with its own.
fn carry_over(whole: &Case, head: &[Event], sides: &mut Sides) -> Result<Option<Difference<Case>>> {
    // What a truncated blob does is asked of each side's own.
    let case = whole.with_steps(whole.steps.iter().copied().filter(|step| step.kind() != "truncated restore"));
    if !case.steps.iter().any(|step| matches!(step, Step::Restore { .. })) {
        return Ok(None);
    }
    let base = events(&sides.base.ask(&request(&case, Blobs::Told))?)?;
    let own = if case == *whole { head.to_vec() } else { events(&sides.head.ask(&request(&case, Blobs::Own))?)? };
    // Where head has no room for its own, a refusal of base's says nothing.
    if own.iter().any(|event| matches!(event, Event::Answer { name, .. } if REFUSALS.contains(&name.as_str()))) {
        return Ok(None);
    }
    let blobs =
        base.iter().filter_map(|event| if let Event::Saved { bytes, .. } = event { Some(bytes.clone()) } else { None });
    let given = events(&sides.head.ask(&request(&case, Blobs::Given(blobs.collect())))?)?;
    let Some(mut contrast) = parting([&own, &given]) else { return Ok(None) };
    // From where the sides part, base's blobs hold something else.
    if parting([&base, &own]).is_some_and(|parting| parting.step <= contrast.step) {
        return Ok(None);
    }
    let case = up_to(&case, contrast.step);
    let mut before_restore = case.steps.iter().rev().skip_while(|step| !matches!(step, Step::Restore { .. }));
    let Some((sequence, file)) = before_restore
        .find_map(|step| if let Step::Save { sequence, file } = step { Some((*sequence, *file)) } else { None })
    else {
        return Ok(None);
    };
    let site = format!("{} {}", scope(sequence.is_none()), if file { "in a file" } else { "in memory" });
    // To refuse is safe, if unwelcome. To accept it and go wrong is not.
    let is_refusal = REFUSALS.contains(&&*contrast.kinds[1]);
    contrast.class = if is_refusal { Class::Changed } else { Class::Regressed };
    if is_refusal {
        contrast.kinds[1] = "refuses it".into();
        contrast.summaries[1] = "no longer loads what base saved".into();
    } else {
        contrast.summaries[1] = format!("given what base saved, {}", contrast.summaries[1]);
    }
    (contrast.kinds[0], contrast.summaries[0]) = ("restores it".into(), "restores what it saved".into());
    Ok(Some(difference("state saved by base", &site, contrast, case)))
}
