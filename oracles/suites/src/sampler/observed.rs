//! Which rules one side's outputs break, whatever the other side does.

use super::candidates::Candidates;
use super::case::Case;
use super::definitions;
use super::trace::{Answers, ApplyKey, Call, ON_BACKEND, Operation, Stop, Trace, stage_of};
use std::collections::HashMap;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Property {
    Clone,
    Copy,
    Reset,
}

impl Property {
    pub fn name(self) -> &'static str {
        match self {
            Self::Clone => "a clone continues alike",
            Self::Copy => "a copy continues alike",
            Self::Reset => "a reset repeats",
        }
    }
}

/// One side's trace, and the traces of the variants that it must agree with.
pub struct Observed<'a> {
    pub trace: &'a Trace,
    applies: Applies<'a>,
    variants: Vec<(Property, &'a Trace, Applies<'a>)>,
    pub answers: Answers,
}

/// Each apply's place among the calls, and its output.
type Applies<'a> = HashMap<ApplyKey<'a>, (usize, &'a Candidates)>;

/// One output of one side, and the rule that it breaks.
pub struct Output<'a> {
    pub candidates: &'a Candidates,
    pub property: Option<Property>,
    pub definition: Option<definitions::Broken>,
}

impl<'a> Observed<'a> {
    pub fn new(trace: &'a Trace, variants: &'a [(Property, Trace)]) -> Self {
        let entry = |(key, place, output)| (key, (place, output));
        // A stage answers for its state only while it gets the same calls in both runs.
        let in_step = |variant: &'a Trace| {
            let start = variant.applies().next().map_or(0, |(key, ..)| key.0);
            let pairs = variant.applies().zip(trace.applies().skip_while(|(key, ..)| key.0 < start));
            pairs.take_while(|(ours, theirs)| ours.0 == theirs.0).map(|(ours, _)| entry(ours)).collect()
        };
        let variants = variants.iter().map(|(property, variant)| (*property, variant, in_step(variant))).collect();
        Self { trace, applies: trace.applies().map(entry).collect(), variants, answers: Answers::default() }
    }

    pub fn apply(&self, case: &Case, key: &ApplyKey) -> Option<Output<'a>> {
        let (place, candidates) = *self.applies.get(key)?;
        let Call { label, operation: Operation::Apply { input, .. }, .. } = &self.trace.calls[place] else {
            return None;
        };
        let broken =
            self.variants.iter().find(|(.., applies)| applies.get(key).is_some_and(|(_, other)| *other != candidates));
        let offloaded = label.strip_prefix(ON_BACKEND);
        let definition = stage_of(&case.pipeline, offloaded.unwrap_or(label)).and_then(|stage| match offloaded {
            Some(_) => definitions::check_on_backend(stage, input, candidates),
            None => definitions::check(stage, input, candidates, || self.trace.history(place)),
        });
        Some(Output { candidates, property: broken.map(|(property, ..)| *property), definition })
    }

    pub fn result(&self, place: usize) -> Output<'a> {
        let (step, candidates) = &self.trace.results[place];
        let disagrees =
            |variant: &Trace| variant.results.iter().any(|(other, result)| other == step && result != candidates);
        let broken = self.variants.iter().find(|(_, variant, _)| disagrees(variant));
        Output { candidates, property: broken.map(|(property, ..)| *property), definition: None }
    }

    /// Whether the stage at which the other side stops breaks its definition, there or later.
    pub fn errs_from(&self, case: &Case, stop: &Stop) -> bool {
        let mut there = self.applies.keys().filter(|key| key.0 >= stop.step && stop.label.as_deref() == Some(key.1));
        there.any(|key| self.apply(case, key).is_some_and(|output| output.definition.is_some()))
    }
}

impl Output<'_> {
    pub fn broken_rule(&self) -> Option<&'static str> {
        self.property.map(Property::name).or(self.definition.map(definitions::Broken::name))
    }
}
