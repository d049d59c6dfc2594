//! Aiming at the change: which comparisons lie in its lines, and the cases that reach each of them.

use crate::solve::Target;
use fastrand::Rng;
use pinproof_core::{Error, Result, Tape, digest};
use pinproof_scratch::build::{Executable, Symbols};
use std::collections::{BTreeMap, BTreeSet};

const CASES_FOR_EACH: usize = 8;
/// Otherwise a kept case only makes way for a shorter one.
const REPLACED_ONE_IN: u64 = 32;
/// Above these bits, a site tells the cases of a switch apart.
const ADDRESS_BITS: u32 = 26;

/// By file, the lines of one side that the other lacks.
pub type OwnLines = BTreeMap<String, BTreeSet<u32>>;

/// Tells whether a comparison is in one of those lines.
pub struct Sight(Symbols, OwnLines);

impl Sight {
    pub fn new(probe: &Executable, lines: &OwnLines) -> Result<Self> {
        Ok(Self(Symbols::of(&probe.path).map_err(|cause| Error::Probe(cause.to_string()))?, lines.clone()))
    }

    pub fn is_changed(&self, site: u32) -> bool {
        let call = u64::from(site % (1 << ADDRESS_BITS)).saturating_sub(1);
        let places = if self.1.is_empty() { Vec::new() } else { self.0.at(call) };
        places.iter().flatten().any(|place| self.1.get(&place.file).is_some_and(|lines| lines.contains(&place.line)))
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
