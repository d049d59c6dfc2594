//! Making new cases from those that come near a guard, by editing the choices that made them.

use super::duel::Known;
use crate::board::Seen;
use fastrand::Rng;
use pinproof_core::probe::Ending;
use pinproof_core::{Tape, digest};
use std::collections::BTreeSet;
use std::ops::Range;

/// After this many cases that changed a guard's value unnoticed, more of their kind are of no use.
const MOST_MISSES: u32 = 12;
/// Cases that hang cost a thousand others.
const MOST_HANGS: u32 = 2;

pub struct Pool {
    tapes: Vec<Tape>,
    known: BTreeSet<(usize, Seen)>,
    rng: Rng,
    misses: u32,
    hangs: u32,
}

impl Pool {
    /// What it makes depends on the mutant's id, and not on which others are alive.
    pub fn new(tapes: Vec<Tape>, seed: u64, id: &str) -> Self {
        Self { tapes, known: BTreeSet::new(), rng: Rng::with_seed(digest(&(seed, id))), misses: 0, hangs: 0 }
    }

    pub fn next(&mut self) -> Option<Vec<u64>> {
        let rng = &mut self.rng;
        // The newest has come furthest.
        let parent =
            if rng.bool() { self.tapes.last() } else { rng.choice(&self.tapes) }.filter(|_| self.hangs < MOST_HANGS)?;
        let other = rng.choice(&self.tapes)?;
        let span = |rng: &mut Rng, tape: &Tape| -> Range<usize> { rng.choice(&tape.spans).cloned().unwrap_or(0..0) };
        let (mut values, own) = (parent.values.clone(), span(rng, parent));
        match rng.u32(..8) {
            0 => _ = values.drain(own),
            1 => _ = values.splice(own.start..own.start, parent.values[own].to_vec()),
            2 => _ = values.splice(own, other.values[span(rng, other)].to_vec()),
            _ => {}
        }
        for _ in 0..rng.u32(1..4) {
            let Some(value) = rng.choice(0..values.len()).map(|place| &mut values[place]) else { break };
            *value = match rng.u32(..6) {
                0 => value.saturating_add(1),
                1 => value.saturating_sub(1),
                2 => rng.choice(&other.values).copied().unwrap_or(0),
                3 => rng.u64(..) >> rng.u32(32..64),
                _ => rng.u64(..12),
            };
        }
        Some(values)
    }

    /// Keeps a case that did something new to the guards around.
    pub fn learn(&mut self, case: &Known, seen: impl Iterator<Item = (usize, Seen)>) {
        let has_hung = case.reply.ending == Ending::Exhausted;
        self.hangs += u32::from(has_hung);
        if !has_hung && seen.filter(|seen| self.known.insert(*seen)).count() > 0 {
            self.tapes.extend(case.sample.tape().cloned());
        }
    }

    /// Counts a case that changed the guard's value and did not kill.
    pub fn has_missed_enough(&mut self) -> bool {
        self.misses += 1;
        self.misses >= MOST_MISSES
    }
}
