//! From the reports of both sides to their differences.

use super::case::{Case, Fill};
use super::faults::{
    BITS_DEPEND_ON_THREADS, Fault, Property, WRONG_ON_OTHER_THREADS, on_threads, tolerance, typical_size,
};
use super::report::{Inputs, Outcome, Report, Run};
use pinproof_core::{Difference, Result, digest};
use pinproof_reports::{Class, Observation, Signature};

/// Head is less accurate than base where its errors are this many times base's, over enough outputs to rule out
/// chance, and so large that they are not those of adding in another order.
const ACCURACY_LOSS: f64 = 1.75;
const ACCURACY_OUTPUTS: u32 = 512;
const ACCURACY_FLOOR: f64 = 1.0 / 4096.0;
const HALF_UNIT: f64 = 1.0 / 2048.0;
const VALUES_SHOWN: usize = 8;
pub const SUPPORT: &str = "support";
pub const FORMAT: &str = "format";

/// A difference that does not have its case and site yet.
pub struct Contrast {
    pub check: &'static str,
    pub class: Class,
    pub kinds: [String; 2],
    observations: [Observation; 2],
}

impl Contrast {
    fn new(check: &'static str, class: Class, [base, head]: [(&str, String); 2]) -> Self {
        let observations = [Observation::new(base.1, ""), Observation::new(head.1, "")];
        Self { check, class, kinds: [base.0.into(), head.0.into()], observations }
    }

    fn of_kinds(check: &'static str, class: Class, kinds: [&str; 2]) -> Self {
        Self::new(check, class, kinds.map(|kind| (kind, kind.to_owned())))
    }

    pub fn is_like(&self, other: &Self) -> bool {
        (self.check, self.class, &self.kinds) == (other.check, other.class, &other.kinds)
    }

    pub fn at(mut self, site: &str, case: Case, reports: &[Report; 2]) -> Difference<Case> {
        for (observation, report) in self.observations.iter_mut().zip(reports) {
            observation.errors = report.errors().collect();
        }
        let signature = Signature::new(self.check, site, &self.kinds[0], &self.kinds[1]);
        let results = vec![digest(&(&signature, reports.each_ref().map(|report| report.bits().collect::<Vec<_>>())))];
        Difference { results, ..Difference::new(signature, self.class, case, self.observations) }
    }
}

/// `values_of` gives both sides' outputs for a case, should their digests not say enough.
pub fn judge(
    case: &Case,
    reports: &[Report; 2],
    values_of: impl FnOnce(&Case) -> Result<[Vec<f32>; 2]>,
) -> Result<Vec<Contrast>> {
    let mut found = contrasts(case, reports);
    let own: Vec<&Contrast> = found.iter().filter(|contrast| contrast.class != Class::Preexisting).collect();
    // A mended fault excuses the runs that it spoiled, and no change in the first.
    if !own.iter().any(|contrast| contrast.class.blocks(false) || contrast.check == Property::Reference.name()) {
        let runs = if own.is_empty() { usize::MAX } else { 1 };
        found.extend(unequal_outputs(case, reports, runs, values_of)?);
    }
    Ok(found)
}

/// Each property that a side breaks, and a difference in what the sides will run.
pub fn contrasts(case: &Case, reports: &[Report; 2]) -> Vec<Contrast> {
    let broken = Property::ALL.into_iter().filter_map(|property| compare(property, case, reports));
    broken.chain(support(reports)).collect()
}

fn compare(property: Property, case: &Case, reports: &[Report; 2]) -> Option<Contrast> {
    let mut faults = reports.each_ref().map(|report| property.fault(case, report));
    // Beside a wrong result, other bits are no fault worth telling.
    let is_wrong = faults.iter().flatten().any(|fault| fault.kind == WRONG_ON_OTHER_THREADS);
    faults[0].take_if(|fault| is_wrong && fault.kind == BITS_DEPEND_ON_THREADS);
    let [base, head] = reports;
    // A side that fails before it can show a property has not mended it.
    let is_spoiled = |report| {
        let breaks = |earlier: Property| earlier.fault(case, report).is_some();
        breaks(Property::Finishes) || (property == Property::Threads && breaks(Property::Reference))
    };
    let class = match &faults {
        [None, None] => return None,
        [Some(_), None] if property != Property::Finishes && (head.runs.is_empty() || is_spoiled(head)) => return None,
        [Some(_), None] => Class::Fixed,
        [None, Some(fault)] if is_spoiled(base) && fault.kind == BITS_DEPEND_ON_THREADS => Class::Benign,
        [None, Some(_)] if base.runs.is_empty() || is_spoiled(base) => Class::Changed,
        [None, Some(_)] => Class::Regressed,
        // Base fails only on more threads.
        [Some(_), Some(_)] if head.runs.is_empty() && !base.runs.is_empty() => Class::Changed,
        [Some(base), Some(head)] if base.kind == head.kind && head.size <= 2.0 * base.size => Class::Preexisting,
        [Some(_), Some(_)] => Class::Changed,
    };
    let side = |place: usize| match &faults[place] {
        Some(Fault { kind, summary, .. }) => (kind.as_str(), summary.clone()),
        None if is_wrong => ("right", "right on every thread count".into()),
        None => (property.kept(&reports[place]), property.kept(&reports[place]).into()),
    };
    Some(Contrast::new(property.name(), class, [side(0), side(1)]))
}

/// What head no longer runs is a change. What only head runs is judged against the reference like all else.
fn support([base, head]: &[Report; 2]) -> Option<Contrast> {
    let kind = |report: &Report| match &report.outcome {
        Outcome::Runs => Some("runs".to_owned()),
        Outcome::Refuses => Some("refuses".into()),
        Outcome::Rejects(ending) => Some(format!("{} when it is built", ending.describe())),
        // A missing feature is a finding of its own, and so is a failure.
        Outcome::Lacks | Outcome::Fails(_) => None,
    };
    let kinds = [kind(base)?, kind(head)?];
    let is_worse = base.outcome == Outcome::Runs || matches!(head.outcome, Outcome::Rejects(_));
    let class = if is_worse { Class::Changed } else { Class::Benign };
    (kinds[0] != kinds[1]).then(|| Contrast::of_kinds(SUPPORT, class, [&kinds[0], &kinds[1]]))
}

/// Outputs that differ although neither side is worse than the other by its own measures.
fn unequal_outputs(
    case: &Case,
    reports: &[Report; 2],
    runs: usize,
    values_of: impl FnOnce(&Case) -> Result<[Vec<f32>; 2]>,
) -> Result<Option<Contrast>> {
    let [base, head] = reports;
    let Some(((inputs, before), (head_inputs, _))) = base.first().zip(head.first()) else { return Ok(None) };
    if inputs.decoded_by_subject != head_inputs.decoded_by_subject {
        return Ok(Some(Contrast::of_kinds(FORMAT, Class::Changed, ["decodes it one way", "decodes it another"])));
    }
    if inputs.outputs != head_inputs.outputs {
        let sizes = [inputs, head_inputs].map(|inputs| ("one size", format!("{} outputs", inputs.outputs)));
        return Ok(Some(Contrast::new("shape", Class::Changed, sizes)));
    }
    let pairs = base.runs.iter().zip(&head.runs).take(runs);
    let unlike: Vec<_> = pairs.filter(|(then, now)| then.measures.bits != now.measures.bits).collect();
    let Some((first, _)) = unlike.first() else { return Ok(None) };
    for (then, now) in unlike.iter().filter(|_| inputs.outputs >= ACCURACY_OUTPUTS) {
        let errors = [then, now].map(|run| (run.measures.squared_error / f64::from(inputs.outputs)).sqrt());
        if errors[1] > ACCURACY_LOSS * errors[0] && errors[1] > ACCURACY_FLOOR * typical_size(inputs, before) {
            let [base, head] =
                errors.map(|error| format!("errs by {error:.1e} on average {}", on_threads(now.threads)));
            return Ok(Some(Contrast::new("accuracy", Class::Changed, [("accurate", base), ("less accurate", head)])));
        }
    }
    // Where both sides are wrong, head may be so by up to twice as much, in up to twice as many outputs.
    let is_worse = |(then, now): &&(&Run, &Run)| {
        let [then, now] = [then.measures, now.measures];
        then.pattern != now.pattern
            || now.worst > (2.0 * then.worst).max(1.0)
            || now.beyond_bound > 2 * then.beyond_bound
    };
    let threads = match unlike.iter().find(is_worse) {
        None if inputs.has_reference && inputs.unit > 0.0 => {
            return Ok(Some(Contrast::of_kinds("bits", Class::Benign, ["one result", "other bits, and no worse"])));
        }
        worse => worse.map_or(first.threads, |(run, _)| run.threads),
    };
    // Extreme cases are there for the NaNs and infinities. Others judge the op's accuracy.
    let is_extreme = case.operands.iter().any(|operand| operand.fill == Fill::Extreme);
    let inputs = &Inputs { unit: inputs.unit.max(if is_extreme { HALF_UNIT } else { 0.0 }), ..*inputs };
    let single = Case { threads: vec![threads], ..case.clone() };
    let [base, head] = values_of(&single)?;
    let size = typical_size(inputs, before);
    let is_far = |(_, (base, head)): &(usize, (&f32, &f32))| {
        let (base, head) = (f64::from(**base), f64::from(**head));
        let is_near = (base - head).is_finite() && (base - head).abs() <= tolerance(inputs, size.max(base.abs()));
        !(is_near || base == head || (base.is_nan() && head.is_nan()))
    };
    let far: Vec<_> = base.iter().zip(&head).enumerate().filter(is_far).collect();
    let Some((first, values)) = far.first() else {
        // The difference must have been seen again, or there is no telling how large it was.
        let is_seen = base.iter().map(|value| value.to_bits()).ne(head.iter().map(|value| value.to_bits()));
        let class = if is_seen && base.len() == head.len() { Class::Benign } else { Class::Changed };
        return Ok(Some(Contrast::of_kinds("bits", class, ["one result", "the same but for rounding"])));
    };
    let summary = |value: &f32| format!("{value:?} at output {first} {}", on_threads(single.threads[0]));
    let mut contrast =
        Contrast::new("values", Class::Changed, [("one result", summary(values.0)), ("another", summary(values.1))]);
    for (place, values) in far.iter().take(VALUES_SHOWN) {
        contrast.observations[0].detail += &format!("output {place}: {:?}\n", values.0);
        contrast.observations[1].detail += &format!("output {place}: {:?}\n", values.1);
    }
    Ok(Some(contrast))
}

#[cfg(test)]
mod tests;
