//! Gathering the traces that the judge needs for one case.
//!
//! Every run but the first is forced to pass on base's outputs, so each stage meets the input that
//! the baseline gave it, and a difference lands on the one stage that made it.

use super::case::{Case, Pipeline, Stage, Step};
use super::judge::{self, COMMON};
use super::observed::{Observed, Property};
use super::trace::{self, Forced, Trace};
use pinproof_core::probe::Probe;
use pinproof_core::{Difference, Examination, Result, Sides, narrow};

pub fn examine(case: &Case, sides: &mut Sides) -> Result<Examination<Case>> {
    let Some(differences) = differences(case, sides)? else { return Ok(Examination::not_compared()) };
    let attributed = differences.into_iter().map(|difference| attribute(difference, sides));
    Ok(Examination::of(attributed.collect::<Result<_>>()?))
}

fn differences(case: &Case, sides: &mut Sides) -> Result<Option<Vec<Difference<Case>>>> {
    let base = trace::record(sides.base, case, &[])?;
    let forced = base.as_forced();
    let head = trace::record(sides.head, case, &forced)?;
    if base.is_void || head.is_void || !base.reply.is_comparable_with(&head.reply) {
        return Ok(None);
    }
    let base_variants = variants(sides.base, case, &forced)?;
    let head_variants = variants(sides.head, case, &forced)?;
    let mut observed = [Observed::new(&base, &base_variants), Observed::new(&head, &head_variants)];
    let has_observer = case.pipeline.stages().iter().any(|stage| matches!(stage, Stage::Observer { .. }));
    if has_observer || case.steps.iter().any(|step| matches!(step, Step::Seed | Step::Inspect)) {
        observed[0].answers = trace::answers(sides.base, case)?;
        observed[1].answers = trace::answers(sides.head, case)?;
    }
    Ok(Some(judge::judge(case, observed)))
}

/// For each property that the case exercises, the trace of a plainer case that must give the same results.
fn variants(probe: &mut Probe, case: &Case, forced: &[Forced]) -> Result<Vec<(Property, Trace)>> {
    let waiting = |is_left_out: &dyn Fn(usize, &Step) -> bool, end: usize| {
        let step = |(place, step): (usize, &Step)| if is_left_out(place, step) { Step::Wait } else { step.clone() };
        Case { steps: case.steps[..end].iter().enumerate().map(step).collect(), ..case.clone() }
    };
    let mut variants = Vec::new();
    for (property, own) in [(Property::Clone, Step::Clone), (Property::Copy, Step::Copy)] {
        variants
            .extend(case.steps.contains(&own).then(|| (property, waiting(&|_, step| *step == own, case.steps.len()))));
    }
    // What follows a reset, up to the next, must go as it does on a new pipeline.
    let resets: Vec<usize> = (0..case.steps.len()).filter(|place| case.steps[*place] == Step::Reset).collect();
    for (&reset, &end) in resets.iter().zip(resets.iter().skip(1).chain([&case.steps.len()])) {
        variants
            .push((Property::Reset, waiting(&|place, step| place <= reset && !matches!(step, Step::Remove(_)), end)));
    }
    variants.into_iter().map(|(property, variant)| Ok((property, trace::record(probe, &variant, forced)?))).collect()
}

/// A difference in the `common` sampler's own logic takes as its site the option that it cannot do without.
fn attribute(difference: Difference<Case>, sides: &mut Sides) -> Result<Difference<Case>> {
    if difference.signature.site != COMMON {
        return Ok(difference);
    }
    let settings =
        |case: &Case| if let Pipeline::Common(options) = &case.pipeline { options.settings() } else { Vec::new() };
    let simpler = |case: &Case| {
        let Pipeline::Common(options) = &case.pipeline else { return Vec::new() };
        let without =
            |(name, _): (String, _)| Case { pipeline: Pipeline::Common(options.without(&name).into()), ..case.clone() };
        settings(case).into_iter().map(without).collect()
    };
    let (case, mut narrowed) = (difference.case.clone(), difference);
    narrow(case, simpler, |candidate| {
        let same =
            differences(&candidate, sides)?.into_iter().flatten().find(|other| other.signature == narrowed.signature);
        Ok(same.map(|same| narrowed = same).map(|()| candidate))
    })?;
    // Structured options first: numbers often only set the scene for them.
    let needed =
        settings(&narrowed.case).into_iter().min_by_key(|(name, value)| (value.is_number(), name != "grammar"));
    narrowed.signature.site = format!("{COMMON} with {}", needed.map_or("its defaults".into(), |(name, _)| name));
    Ok(narrowed)
}
