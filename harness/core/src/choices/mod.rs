//! The source of every decision that a generator makes.
//!
//! A generator is written once against [`Choices`], which is backed by a seed, by a fuzzer's bytes
//! or by a recorded [`Tape`]. Zero is always the dullest choice, and a source that runs dry gives zeros.

mod steering;

pub use steering::{Slot, SlotKind};

use arbitrary::Unstructured;
use std::ops::{Range, RangeInclusive};

/// The choices that made a case, and which runs of them belong together.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Tape {
    pub values: Vec<u64>,
    pub spans: Vec<Range<usize>>,
    /// The largest value that each choice may have. Only of steered choices, like the slots.
    pub limits: Vec<u64>,
    pub slots: Vec<Slot>,
}

enum Source<'a> {
    Seeded(fastrand::Rng),
    Bytes(Unstructured<'a>),
    Recorded(&'a [u64]),
    /// Recorded for as long as they last.
    Continued(&'a [u64], fastrand::Rng),
}

pub struct Choices<'a> {
    source: Source<'a>,
    tape: Tape,
    is_steered: bool,
}

impl<'a> Choices<'a> {
    /// The choices of case number `index` in the run with this seed.
    pub fn seeded(seed: u64, index: u64) -> Self {
        let stream = fastrand::Rng::with_seed(seed).u64(..);
        Self::new(Source::Seeded(fastrand::Rng::with_seed(stream ^ index).fork()))
    }

    pub fn from_bytes(bytes: Unstructured<'a>) -> Self {
        Self::new(Source::Bytes(bytes))
    }

    pub fn replaying(values: &'a [u64]) -> Self {
        Self::new(Source::Recorded(values))
    }

    fn new(source: Source<'a>) -> Self {
        let tape = Tape { values: Vec::with_capacity(64), spans: Vec::with_capacity(16), ..Tape::default() };
        Self { source, tape, is_steered: false }
    }

    pub fn into_tape(self) -> Tape {
        self.tape
    }

    /// A value up to `most`. Only a seeded source follows `distribution`; the others are steered by their input.
    fn draw(&mut self, most: u64, distribution: impl FnOnce(&mut fastrand::Rng) -> u64) -> u64 {
        let value = match &mut self.source {
            Source::Seeded(rng) => distribution(rng),
            Source::Bytes(bytes) => bytes.int_in_range(0..=most).unwrap_or(0),
            Source::Recorded(values) => values.get(self.tape.values.len()).map_or(0, |value| most.min(*value)),
            Source::Continued(values, rng) => {
                values.get(self.tape.values.len()).map_or_else(|| distribution(rng), |value| most.min(*value))
            }
        };
        self.tape.values.push(value);
        self.tape.limits.extend(self.is_steered.then_some(most));
        value
    }

    /// A number in the range; its start is the simplest.
    pub fn range(&mut self, range: RangeInclusive<u32>) -> u32 {
        let most = u64::from(range.end() - range.start());
        let drawn = self.draw(most, |rng| rng.u64(..=most));
        self.counted_from(*range.start(), drawn)
    }

    /// A number in the range that `distribution` proposes. Only the number is recorded, so it shrinks as a number.
    pub fn shaped(&mut self, range: RangeInclusive<u32>, distribution: impl FnOnce(&mut Choices) -> u32) -> u32 {
        let (least, most) = range.into_inner();
        let propose = |rng: &mut fastrand::Rng| distribution(&mut Choices::new(Source::Seeded(rng.fork())));
        let drawn = self.draw((most - least).into(), |rng| (propose(rng).clamp(least, most) - least).into());
        self.counted_from(least, drawn)
    }

    /// True in `percent` of draws; false is simpler.
    pub fn chance(&mut self, percent: u32) -> bool {
        self.weighted(&[100 - percent, percent]) == 1
    }

    /// An index into `weights`; the first is the simplest.
    pub fn weighted(&mut self, weights: &[u32]) -> usize {
        self.draw(weights.len() as u64 - 1, |rng| {
            let (point, mut sum) = (rng.u32(..weights.iter().sum::<u32>()), 0);
            let is_passed = |weight: &&u32| {
                sum += **weight;
                sum <= point
            };
            weights.iter().take_while(is_passed).count() as u64
        }) as usize
    }

    /// One of the options; the first is the simplest.
    pub fn pick<T: Clone>(&mut self, options: &[T]) -> T {
        let most = options.len() as u64 - 1;
        options[self.draw(most, |rng| rng.u64(..=most)) as usize].clone()
    }

    /// Marks the choices that `make` draws as one part, which shrinking can remove or promote whole.
    pub fn span<T>(&mut self, make: impl FnOnce(&mut Self) -> T) -> T {
        let start = self.tape.values.len();
        let made = make(self);
        self.tape.spans.push(start..self.tape.values.len());
        made
    }

    /// Sometimes a value, in `percent` of draws.
    pub fn maybe<T>(&mut self, percent: u32, make: impl FnOnce(&mut Self) -> T) -> Option<T> {
        self.span(|choices| choices.chance(percent).then(|| make(choices)))
    }

    /// Asks "one more?" before each item, so that removing an item's span leaves the rest as it was.
    pub fn list<T>(
        &mut self,
        length: RangeInclusive<usize>,
        more_percent: u32,
        mut make: impl FnMut(&mut Self) -> T,
    ) -> Vec<T> {
        let mut items = Vec::new();
        while items.len() < *length.end() {
            let is_due = items.len() < *length.start();
            // A required item draws its answer too, so any item can take its place.
            let item = self.span(|choices| (choices.chance(more_percent) || is_due).then(|| choices.span(&mut make)));
            let Some(item) = item else { break };
            items.push(item);
        }
        items
    }
}
