//! What a generator is told about the two sides.

use crate::{Choices, digest};
use std::collections::BTreeSet;

#[derive(Clone, Debug, Default)]
pub struct Hints {
    /// The optional features that both sides have.
    pub features: BTreeSet<String>,
    /// Those that head has. A suite with references can judge what head adds.
    pub head_features: BTreeSet<String>,
    /// The ops that the user has narrowed the run to; empty for all.
    pub ops: Vec<String>,
    /// Each at its place on a ring, so that one more constant changes few of the cases.
    constants: Vec<(u32, f64)>,
}

impl Hints {
    /// `constants` are the numbers in the lines that changed.
    pub fn new(features: BTreeSet<String>, constants: &[f64]) -> Self {
        let mut constants: Vec<_> = constants.iter().map(|value| (digest(&value.to_bits()) as u32, *value)).collect();
        constants.sort_by_key(|(place, _)| *place);
        Self { head_features: features.clone(), features, ops: Vec::new(), constants }
    }

    pub fn has(&self, feature: &str) -> bool {
        self.features.contains(feature)
    }

    /// A number from the changed lines, if they hold one that `fits`.
    pub fn constant(&self, choices: &mut Choices, fits: impl Fn(f64) -> bool) -> Option<f64> {
        let place = choices.range(0..=u32::MAX);
        let (before, after) = self.constants.split_at(self.constants.partition_point(|(other, _)| *other < place));
        after.iter().chain(before).map(|(_, value)| *value).find(|value| fits(*value))
    }

    /// A whole number up to `most` from the changed lines or else from `usual`, or a neighbour of it.
    pub fn threshold(&self, choices: &mut Choices, most: u32, usual: &[u32]) -> u32 {
        let usual = choices.pick(usual);
        let fits = |value: f64| value.fract() == 0.0 && (3.0..=most.into()).contains(&value);
        let changed = choices.maybe(40, |choices| self.constant(choices, fits)).flatten();
        let near = changed.map_or(usual, |value| value as u32).saturating_add_signed(choices.pick(&[0, 1, -1]));
        choices.or_any(near, 3.min(most)..=most)
    }
}
