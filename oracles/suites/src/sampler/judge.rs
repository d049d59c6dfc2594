//! The judge: traces in, differences out.

use super::candidates::{Aspect, Candidates};
use super::case::{Case, Logits, Pipeline, Step};
use super::definitions;
use super::observed::{Observed, Output, Property};
use super::trace::{Call, ON_BACKEND, Operation, StepNumber, Stop, Trace, stage_of};
use pinproof_core::{Difference, digest};
use pinproof_reports::{Class, Observation, Signature};
use std::collections::{BTreeMap, BTreeSet};

/// The site of what the `common` sampler does outside its stages.
pub const COMMON: &str = "common";
/// The site of what a chain does outside its stages.
const CHAIN: &str = "chain";
const SPECULATION: &str = "verifying a draft";
const OFFLOADING: &str = "stages on the backend";
/// The check whose answers are only wording.
const NAMES: &str = "names";
const RETURNS: &str = "returns";

struct Judgement<'a> {
    case: &'a Case,
    /// The stages that the `common` sampler runs on one side only. They answer for whatever else differs in it.
    unshared_stages: Vec<&'a str>,
    differences: Vec<Difference<Case>>,
}

pub fn judge(case: &Case, sides: [Observed; 2]) -> Vec<Difference<Case>> {
    let traces = sides.each_ref().map(|side| side.trace);
    let [ours, theirs] = traces.map(|trace| trace.applies().map(|(key, ..)| key.1).collect::<BTreeSet<_>>());
    let have_run = matches!(case.pipeline, Pipeline::Common(_)) && traces.iter().all(|trace| trace.stop.is_none());
    let unshared_stages = ours.symmetric_difference(&theirs).copied().filter(|_| have_run).collect();
    let mut judgement = Judgement { case, unshared_stages, differences: Vec::new() };
    // A graph cannot be made to pass on base's output, so nothing after its first difference can be compared.
    let last = first_backend_difference(traces);
    let parted = last.map(|place| traces[0].calls[place].step).or_else(|| judgement.whole_pipeline(&sides));
    let is_explained = parted.is_some() && !judgement.unshared_stages.is_empty();
    let is_comparable = |step, place| parted.is_none_or(|end| step <= end) && last.is_none_or(|end| place <= end);
    for (key, ..) in traces[0].applies().take_while(|(key, place, _)| !is_explained && is_comparable(key.0, *place)) {
        if let [Some(base), Some(head)] = sides.each_ref().map(|side| side.apply(case, &key)) {
            // A stage has one state, wherever it runs.
            let is_about_state = base.property.or(head.property).is_some();
            let label = key.1.strip_prefix(ON_BACKEND).filter(|_| is_about_state).unwrap_or(key.1);
            judgement.outputs(&judgement.site(Some(label)), [base, head]);
        }
    }
    // Once the sides have parted, their histories differ, and how they end says nothing more.
    if parted.is_none() {
        judgement.stops(&sides);
    }
    judgement.seeds(&sides);
    judgement.facts(&sides);
    judgement.defaults(traces);
    judgement.differences
}

/// The place among the calls where a stage on the backend first makes something else of the same input.
fn first_backend_difference([base, head]: [&Trace; 2]) -> Option<usize> {
    let differ = |a: &Call, b: &Call| a.output.as_ref().zip(b.output.as_ref()).is_some_and(|(a, b)| a != b);
    let mut in_step = base.calls.iter().zip(&head.calls).take_while(|(a, b)| a.is_same_as(b));
    in_step.position(|(a, b)| a.is_on_backend() && differ(a, b))
}

impl Judgement<'_> {
    fn site(&self, label: Option<&str>) -> String {
        if let Some(own) = label.and_then(|label| label.strip_prefix(ON_BACKEND)) {
            return format!("{ON_BACKEND}{}", self.site(Some(own)));
        }
        match (label, &self.case.pipeline) {
            (Some(label), pipeline) => stage_of(pipeline, label).map_or(label.into(), |stage| stage.name()),
            (None, Pipeline::Common(_)) => COMMON.into(),
            (None, _) => CHAIN.into(),
        }
    }

    /// The signature of two results that differ.
    fn signature(&self, check: &str, site: &str) -> Signature {
        if site == COMMON && !self.unshared_stages.is_empty() {
            return Signature::new("stages of common", &self.unshared_stages.join(", "), RETURNS, RETURNS);
        }
        Signature::new(check, site, RETURNS, RETURNS)
    }

    /// Judges what no stage answers for, and returns the step at which the sides part.
    fn whole_pipeline(&mut self, sides: &[Observed; 2]) -> Option<StepNumber> {
        let [base, head] = sides.each_ref().map(|side| side.trace);
        // A user-written stage sees every call, so in a chain the calls themselves are behaviour.
        let mismatch = base.calls.iter().zip(&head.calls).find(|(a, b)| !a.is_same_as(b));
        if let Some((a, b)) = mismatch.filter(|_| !matches!(self.case.pipeline, Pipeline::Common(_))) {
            let observe = |call: &Call| Observation::new(self.describe(call), "");
            let (check, class) = self.other_calls([base, head], [a, b]);
            let signature = Signature::new(check, CHAIN, RETURNS, RETURNS);
            self.differences.push(Difference::new(signature, class, self.case.clone(), [a, b].map(observe)));
            return Some(a.step.min(b.step));
        }
        let mut is_first_fault = true;
        for (place, ((step, ours), (_, theirs))) in base.results.iter().zip(&head.results).enumerate() {
            let outputs = sides.each_ref().map(|side| side.result(place));
            let is_wrong = outputs.iter().any(|output| output.property.is_some());
            if ours != theirs || (is_wrong && std::mem::take(&mut is_first_fault)) {
                let is_speculative = matches!(self.case.steps.get(*step as usize - 1), Some(Step::Speculate(_)));
                self.outputs(&if is_speculative && !is_wrong { SPECULATION.into() } else { self.site(None) }, outputs);
            }
            if ours.differs_from(theirs).is_some_and(|aspect| aspect != Aspect::Rounding) {
                return Some(*step);
            }
        }
        None
    }

    /// The check and the class for the first calls that differ.
    fn other_calls(&self, traces: [&Trace; 2], [a, b]: [&Call; 2]) -> (&'static str, Class) {
        let step = a.step.min(b.step);
        let samples =
            matches!(self.case.steps.get((step as usize).wrapping_sub(1)), Some(Step::Sample | Step::Speculate(_)));
        let is_accept = |call: &Call| call.step == step && matches!(call.operation, Operation::Accept(_));
        let [base_forgets, head_forgets] = traces.map(|trace| samples && !trace.calls.iter().any(is_accept));
        let are_applies =
            [a, b].iter().all(|call| call.step == step && matches!(call.operation, Operation::Apply { .. }));
        if are_applies && a.is_on_backend() != b.is_on_backend() {
            // Running one more stage there breaks nobody, as long as it keeps to its definition.
            let is_sound = b.output.as_ref().is_some_and(|output| !self.breaks_definition(traces[0], a, output));
            (OFFLOADING, if b.is_on_backend() && is_sound { Class::Benign } else { Class::Changed })
        } else if base_forgets != head_forgets {
            ("sampling accepts its token", Class::of_difference(base_forgets, head_forgets))
        } else {
            ("calls", Class::Changed)
        }
    }

    /// Whether `output` keeps other tokens than this call of base did, and than its stage may.
    fn breaks_definition(&self, base: &Trace, call: &Call, output: &Candidates) -> bool {
        let place = base.calls.iter().take_while(|other| !std::ptr::eq(*other, call)).count();
        let (Operation::Apply { input, .. }, Some(stage)) =
            (&call.operation, stage_of(&self.case.pipeline, &call.label))
        else {
            return false;
        };
        call.output.as_ref().and_then(|own| own.differs_from(output)) == Some(Aspect::Survivors)
            && definitions::check(stage, input, output, || base.history(place)).is_some()
    }

    fn describe(&self, call: &Call) -> String {
        let what = match &call.operation {
            Operation::Build => "is built".into(),
            Operation::Apply { input, .. } => format!("is given {}", input.summary(Aspect::Survivors)),
            Operation::Accept(token) => format!("accepts {token}"),
            Operation::Reset => "is reset".into(),
            Operation::Clone => "is cloned".into(),
        };
        format!("step {}: {} {what}", call.step, self.site(Some(&call.label)))
    }

    fn outputs(&mut self, site: &str, [base, head]: [Output; 2]) {
        let rules = [base.broken_rule(), head.broken_rule()];
        // The result of a draft is only tokens, which have no logits to be equal.
        let aspect = base.candidates.differs_from(head.candidates);
        let aspect = aspect.map(|aspect| if site == SPECULATION { Aspect::Survivors } else { aspect });
        let (signature, class) = match (aspect, rules) {
            (None, [Some(rule), Some(_)]) => (Signature::new(rule, site, "breaks it", "breaks it"), Class::Preexisting),
            (None, _) => return,
            (Some(Aspect::Rounding), _) => {
                (Signature::new(Aspect::Rounding.name(), site, RETURNS, RETURNS), Class::Benign)
            }
            // Both picks are right, and each backend breaks ties in its own way.
            (Some(Aspect::Pick), [None, None]) if site.strip_prefix(ON_BACKEND) == Some("greedy") => {
                (Signature::new(Aspect::Ties.name(), site, RETURNS, RETURNS), Class::Benign)
            }
            // The stages share their sorting, so a new order of ties shows in all of them at once.
            (Some(Aspect::Ties), [None, None]) if ![COMMON, CHAIN].contains(&site) => {
                (Signature::new(Aspect::Ties.name(), "sorting", RETURNS, RETURNS), Class::Changed)
            }
            (Some(aspect), _) => {
                // A lost state shows in any aspect. A property that both sides break explains nothing.
                let lost = base.property.xor(head.property).map(Property::name);
                let signature = self.signature(lost.unwrap_or(aspect.name()), site);
                (signature, Class::of_difference(rules[0].is_some(), rules[1].is_some()))
            }
        };
        let result = digest(&(site, base.candidates, head.candidates));
        if let Some(known) =
            self.differences.iter_mut().find(|known| known.signature == signature && known.class == class)
        {
            return known.results.push(result);
        }
        let observe = |ours: &Output, theirs: &Output| {
            let shown =
                aspect.unwrap_or(if ours.candidates.pick().is_some() { Aspect::Pick } else { Aspect::Survivors });
            let verdict = ours.broken_rule().map(|rule| format!("; breaks \"{rule}\"")).unwrap_or_default();
            Observation::new(ours.candidates.summary(shown) + &verdict, ours.candidates.detail(theirs.candidates))
        };
        let (case, results) = (self.case.clone(), vec![result]);
        self.differences.push(Difference {
            signature,
            class,
            case,
            base: observe(&base, &head),
            head: observe(&head, &base),
            results,
        });
    }

    /// Compares how the sides fare at the first place where either stops.
    fn stops(&mut self, sides: &[Observed; 2]) {
        let traces = sides.each_ref().map(|side| side.trace);
        let stopped = traces.into_iter().filter_map(|trace| Some((trace.stop.as_ref()?, trace.calls.len())));
        let Some((first, _)) = stopped.min_by_key(|(stop, calls)| (stop.step, *calls)) else { return };
        let here = |stop: &&Stop| (stop.step, &stop.label) == (first.step, &first.label);
        let stops = traces.map(|trace| trace.stop.as_ref().filter(here));
        let is_fatal = [0, 1].map(|side| stops[side].is_some() && traces[side].reply.ending.is_fatal());
        let kinds = stops.map(|stop| stop.map_or(RETURNS, |stop| &stop.how));
        let misuse = self.case.misuse().filter(|_| first.step as usize == self.case.steps.len());
        let class = match (kinds[0] == kinds[1], is_fatal) {
            (true, _) if misuse.is_some() => return,
            (false, _) if misuse.is_some() => Class::Changed,
            (true, [true, _]) => Class::Preexisting,
            (true, _) => return,
            (false, _) => {
                // A side that goes on where the other stops still has to be right.
                let [base, head] = [0, 1].map(|side| is_fatal[side] || sides[side].errs_from(self.case, first));
                Class::of_difference(base, head)
            }
        };
        let site = misuse.unwrap_or_else(|| self.site(first.label.as_deref()));
        let signature = Signature::new("ending", &site, kinds[0], kinds[1]);
        self.differences.push(Difference::new(
            signature,
            class,
            self.case.clone(),
            kinds.map(|kind| Observation::new(kind, "")),
        ));
    }

    fn seeds(&mut self, sides: &[Observed; 2]) {
        if let [Some(base), Some(head)] = sides.each_ref().map(|side| side.answers.seed)
            && base != head
        {
            let signature = self.signature("seed in use", &self.site(None));
            let observations = [base, head].map(|seed| Observation::new(format!("seed {seed}"), ""));
            self.differences.push(Difference::new(signature, Class::Changed, self.case.clone(), observations));
        }
    }

    /// They come from runs that nothing keeps in step, so any other difference may explain them.
    fn facts(&mut self, [base, head]: &[Observed; 2]) {
        if self.differences.iter().any(|difference| difference.class != Class::Preexisting) {
            return;
        }
        let mut seen = BTreeSet::new();
        for (check, _) in base.answers.facts.iter().filter(|(check, _)| seen.insert(check)) {
            let [ours, theirs] = [base, head].map(|side| side.answers.facts.iter().filter(|fact| fact.0 == *check));
            if let Some((ours, theirs)) = ours.zip(theirs).find(|(ours, theirs)| ours != theirs) {
                let class = if check == NAMES { Class::Benign } else { Class::Changed };
                let observations = [ours, theirs].map(|(_, answer)| Observation::new(answer, ""));
                let signature = Signature::new(check, CHAIN, RETURNS, RETURNS);
                self.differences.push(Difference::new(signature, class, self.case.clone(), observations));
            }
        }
    }

    fn defaults(&mut self, traces: [&Trace; 2]) {
        let [base, head] =
            traces.map(|trace| trace.defaults.iter().map(|(name, value)| (name, value)).collect::<BTreeMap<_, _>>());
        for (name, ours) in base {
            if let Some(theirs) = head.get(name).filter(|theirs| **theirs != ours) {
                let case = Case::new(Pipeline::Common(Box::default()), Logits::Given(Vec::new()), vec![Step::Defaults]);
                let observations = [ours, theirs].map(|value| Observation::new(format!("{name} {value}"), ""));
                self.differences.push(Difference::new(
                    Signature::new("default", name, RETURNS, RETURNS),
                    Class::Changed,
                    case,
                    observations,
                ));
            }
        }
    }
}

#[cfg(test)]
mod tests;
