//! What the cases of a run add up to, apart from their differences. Batches and shards add alike.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::collections::{BTreeMap, BTreeSet};

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Totals {
    pub planned: u64,
    pub compared: u64,
    pub counts: BTreeMap<String, u64>,
    pub measurements: BTreeMap<String, Value>,
    pub unusable_inputs: BTreeSet<String>,
    /// By kind of case, base's and head's. As bits, since JSON has no infinity.
    largest_errors: BTreeMap<String, [u64; 2]>,
}

impl Totals {
    pub fn count(&mut self, name: &str, amount: u64) {
        match self.counts.get_mut(name) {
            Some(count) => *count += amount,
            None => _ = self.counts.insert(name.to_owned(), amount),
        }
    }

    pub fn keep_largest(&mut self, kind: &str, errors: [f64; 2]) {
        let largest = self.largest_errors.entry(kind.to_owned()).or_default();
        *largest = [0, 1].map(|side| f64::from_bits(largest[side]).max(errors[side]).to_bits());
    }

    pub fn largest_errors(&self) -> pinproof_reports::LargestErrors {
        self.largest_errors.iter().map(|(kind, bits)| (kind.clone(), bits.map(f64::from_bits))).collect()
    }

    pub fn add(&mut self, other: Self) {
        self.planned = self.planned.saturating_add(other.planned);
        self.compared += other.compared;
        other.largest_errors().iter().for_each(|(kind, errors)| self.keep_largest(kind, *errors));
        other.counts.iter().for_each(|(name, amount)| self.count(name, *amount));
        self.measurements.extend(other.measurements);
        self.unusable_inputs.extend(other.unusable_inputs);
    }
}
