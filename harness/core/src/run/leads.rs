//! What a fuzzer has found, and how that joins a run to be grouped, shrunk and confirmed like the rest.

use super::Run;
use super::groups::{Cover, Example};
use super::search::Searched;
use crate::{Choices, Difference, Result, Suite, finding_id};
use pinproof_reports::{Class, Signature};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::collections::BTreeMap;
use std::ops::Range;

/// A fuzzer's cases are numbered from here, far past any generated one. Each lead has a stretch of numbers.
const FIRST: u64 = 1 << 62;
const STRETCH: u64 = 1 << 32;
const KEPT_OF_EACH: usize = 4;

pub(super) type LeadKey = (Signature, Class, Cover);

/// A difference, and the steered choices of the case that showed it.
#[derive(Clone, Serialize, Deserialize)]
pub struct Lead {
    pub class: Class,
    pub(super) cover: Cover,
    pub difference: Difference<Value>,
    pub(super) size: usize,
    /// Empty for a saved case.
    pub choices: Vec<u64>,
    /// Those of the cases that have to run first.
    pub(super) before: Vec<Vec<u64>>,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Explored {
    pub cases: u64,
    pub compared: u64,
    /// Cases on which the sides differ, and which were not examined.
    pub passed_over: u64,
    pub counts: BTreeMap<String, u64>,
    /// How many cases showed each finding.
    pub(super) shown: BTreeMap<String, u64>,
    pub(super) leads: Vec<Lead>,
}

pub(super) fn is_fuzzed(index: u64) -> bool {
    index >= FIRST
}

impl Explored {
    pub fn count(&mut self, name: &str, amount: u64) {
        *self.counts.entry(name.into()).or_default() += amount;
    }

    /// Only the smallest few of each cause are kept.
    pub(super) fn add(&mut self, lead: Lead) {
        let is_alike = |other: &Lead| {
            (&other.difference.signature, other.class, &other.cover)
                == (&lead.difference.signature, lead.class, &lead.cover)
        };
        let mut alike = Vec::from_iter(self.leads.extract_if(.., |other| is_alike(other)));
        alike.push(lead);
        alike.sort_by_key(|lead| lead.size);
        self.leads.extend(alike.into_iter().take(KEPT_OF_EACH));
    }

    pub fn merge(&mut self, other: Self) {
        self.cases += other.cases;
        self.compared += other.compared;
        self.passed_over += other.passed_over;
        other.counts.iter().for_each(|(name, amount)| self.count(name, *amount));
        other.shown.into_iter().for_each(|(id, count)| *self.shown.entry(id).or_default() += count);
        other.leads.into_iter().for_each(|lead| self.add(lead));
    }
}

impl<'a, S: Suite> Run<'a, S> {
    /// Adds what the plan's fuzzer has found, if it has one.
    pub(super) fn with_explored(&self, mut searched: Searched<S::Case>) -> Result<Searched<S::Case>> {
        let Some(explored) = self.plan.explored else { return Ok(searched) };
        searched.totals.planned += explored.cases - explored.passed_over;
        searched.totals.compared += explored.compared;
        explored.counts.iter().for_each(|(name, amount)| searched.totals.count(name, *amount));
        let mut shown = explored.shown.clone();
        for (lead, start) in explored.leads.iter().zip((FIRST..).step_by(STRETCH as usize)) {
            let case = serde_json::from_value(lead.difference.case.clone())?;
            let example = Example::new(self.suite, lead.difference.clone().map_case(|_| case), start);
            let count = shown.remove(&finding_id(self.suite.name(), &lead.difference.signature));
            searched.groups.add_found_by(count.unwrap_or(0), (lead.class, lead.cover.clone()), example);
        }
        Ok(searched)
    }

    fn lead(&self, index: u64) -> Option<&'a Lead> {
        self.plan.explored?.leads.get((index.checked_sub(FIRST)? / STRETCH) as usize)
    }

    /// If this is a fuzzer's case: a lead's own, or one that has to run before it.
    pub(super) fn fuzzed_case(&self, index: u64) -> Option<(S::Case, Option<crate::Tape>)> {
        let lead = self.lead(index)?;
        let values = (index % STRETCH).checked_sub(1).map_or(&lead.choices, |place| &lead.before[place as usize]);
        if values.is_empty() {
            return Some((serde_json::from_value(lead.difference.case.clone()).ok()?, None));
        }
        let mut choices = self.replaying(index, values);
        Some((self.suite.generate(&mut choices, &self.hints), Some(choices.into_tape())))
    }

    pub(super) fn fuzzed_batch(&self, index: u64) -> Option<Range<u64>> {
        self.lead(index).map(|lead| index + 1..index + 1 + lead.before.len() as u64)
    }

    /// Recorded choices of the same kind as those that made case number `index`.
    pub(super) fn replaying<'b>(&self, index: u64, values: &'b [u64]) -> Choices<'b> {
        if is_fuzzed(index) { Choices::replaying(values).steered() } else { Choices::replaying(values) }
    }
}
