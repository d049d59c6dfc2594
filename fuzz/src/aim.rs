//! Aiming at the change: which comparisons lie in its lines, and the cases that reach each of them.

use crate::solve::Target;
use fastrand::Rng;
use pinproof_core::{Tape, digest};
use pinproof_scratch::build::Symbols;
use std::collections::{BTreeMap, BTreeSet};

const CASES_FOR_EACH: usize = 8;
/// Otherwise a kept case only makes way for a shorter one.
const REPLACED_ONE_IN: u64 = 32;
/// Above these bits, a site tells the cases of a switch apart.
const ADDRESS_BITS: u32 = 26;

/// By file, the lines of one side that the other lacks.
pub type OwnLines = BTreeMap<String, BTreeSet<u32>>;

/// Tells whether a comparison is in one of those lines.
pub struct Sight {
    /// Kept only if there are such lines, since a parsed line table is large.
    symbols: Option<Symbols>,
    lines: OwnLines,
}

impl Sight {
    pub fn new(symbols: Symbols, lines: &OwnLines) -> Self {
        Self { symbols: (!lines.is_empty()).then_some(symbols), lines: lines.clone() }
    }

    pub fn is_changed(&self, site: u32) -> bool {
        let call = u64::from(site % (1 << ADDRESS_BITS)).saturating_sub(1);
        let mut places = self.symbols.iter().flat_map(|symbols| symbols.at(call)).flatten();
        places.any(|place| self.lines.get(&place.file).is_some_and(|lines| lines.contains(&place.line)))
    }
}

/// Each comparison has its own cases, so one that few reach gets as much work as one that all do.
#[derive(Default)]
pub struct Aimed(BTreeMap<Target, Vec<Tape>>);

impl Aimed {
    pub fn offer(&mut self, target: Target, tape: &Tape) {
        let (kept, chance) = (self.0.entry(target).or_default(), digest(&(target, &tape.values)) >> 32);
        match kept.get_mut(chance as usize % CASES_FOR_EACH) {
            None => kept.push(tape.clone()),
            Some(old) if tape.values.len() < old.values.len() || (chance >> 8).is_multiple_of(REPLACED_ONE_IN) => {
                old.clone_from(tape);
            }
            Some(_) => {}
        }
    }

    pub fn pick(&self, rng: &mut Rng) -> Option<Tape> {
        let kept = rng.choice(self.0.values())?;
        rng.choice(kept).cloned()
    }
}
