//! What a run has found, before any rule that needs all of its cases. The tallies of shards merge into that of
//! the whole run, and a run that is not split takes the same way to its outcome.

use super::confirm::OTHERS_SHOWN;
use super::groups::Rank;
use super::to_json;
use super::totals::Totals;
use crate::{Conclusion, Outcome, Suite};
use pinproof_reports::{Finding, Grid, LARGEST_ERRORS};
use serde::{Deserialize, Serialize};
use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet};

/// A suite proves nothing if more than one case in this many is unstable in base.
const UNSTABLE_ONE_IN: u64 = 20;
pub const INPUTS_NOT_COMPARED: &str = "inputs not compared";

/// The part of a suite that puts a tally into words. It needs no tree and no probe.
pub trait Narrator {
    fn conclusion_of(&self, counts: &BTreeMap<String, u64>) -> Conclusion;
    /// The part of the suite's list that these cases make up, in words and as pictures.
    fn locate(&self, listed: &[u64]) -> (Option<String>, Vec<Grid>);
}

impl<S: Suite> Narrator for S {
    fn conclusion_of(&self, counts: &BTreeMap<String, u64>) -> Conclusion {
        self.conclude(counts)
    }

    fn locate(&self, listed: &[u64]) -> (Option<String>, Vec<Grid>) {
        (self.region(listed), self.grids(listed))
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Tally {
    pub(super) exact: bool,
    /// What makes these cases prove nothing, whatever the others show.
    pub(super) failure: Option<String>,
    pub(super) totals: Totals,
    /// The features that one side lacks. Every shard finds the same.
    pub(super) features: Vec<Finding>,
    pub(super) causes: Vec<Cause>,
}

/// A confirmed group of differences.
#[derive(Clone, Serialize, Deserialize)]
pub struct Cause {
    pub finding: Finding,
    /// Of the example that the finding was shrunk from.
    pub rank: Rank,
    /// The listed cases that show it: those that no acceptance covers, and the others.
    pub listed: [Vec<u64>; 2],
    /// The ids of what else has changed in the cases where an acceptance covers it.
    pub drift: BTreeSet<String>,
    /// How many of its cases count as unstable in base.
    pub unstable: u64,
}

impl Cause {
    /// The example that speaks for both is the one that a single run would have shrunk. Where results do not
    /// repeat the two may be judged differently, and then what blocks in one shard blocks in the whole.
    fn merge(&mut self, mut other: Self, exact: bool) {
        if (!other.finding.blocks(exact), &other.rank) < (!self.finding.blocks(exact), &self.rank) {
            std::mem::swap(self, &mut other);
        }
        let (own, more) = (&mut self.finding, other.finding);
        own.count += more.count;
        own.inputs = BTreeSet::from_iter(own.inputs.drain(..).chain(more.inputs)).into_iter().collect();
        let title = format!("{}: ", own.title);
        own.others.extend(more.others.into_iter().filter(|line| !line.starts_with(&title)));
        own.others.sort_by(|a, b| (a.len(), a).cmp(&(b.len(), b)));
        own.others.dedup();
        own.others.truncate(OTHERS_SHOWN);
        self.listed.iter_mut().zip(other.listed).for_each(|(own, more)| own.extend(more));
        self.drift.extend(other.drift);
        self.unstable += other.unstable;
    }

    /// Where some of its listed cases are covered by an acceptance and some block, it is told by the latter.
    fn into_finding(self, narrator: &dyn Narrator, blocking: &BTreeSet<String>) -> Finding {
        let [mut listed, covered] = self.listed;
        listed.extend(covered.into_iter().filter(|_| self.rank.is_harmless));
        listed.sort_unstable();
        listed.dedup();
        let (region, grids) = narrator.locate(&listed);
        let drifted = !self.drift.is_subset(blocking);
        Finding { title: region.unwrap_or(self.finding.title), grids, drifted, ..self.finding }
    }
}

impl Tally {
    /// Adds another shard of the same run.
    pub fn merge(&mut self, other: Self) {
        self.failure = self.failure.take().or(other.failure);
        self.totals.add(other.totals);
        let mut causes = BTreeMap::new();
        for cause in self.causes.drain(..).chain(other.causes) {
            match causes.entry(cause.finding.signature.clone()) {
                Entry::Vacant(place) => _ = place.insert(cause),
                Entry::Occupied(known) => known.into_mut().merge(cause, self.exact),
            }
        }
        self.causes = causes.into_values().collect();
    }

    /// For a shard whose cases could not be run.
    pub fn fail(&mut self, reason: String) {
        self.failure.get_or_insert(reason);
    }

    pub fn findings_mut(&mut self) -> impl Iterator<Item = &mut Finding> {
        self.features.iter_mut().chain(self.causes.iter_mut().map(|cause| &mut cause.finding))
    }

    /// What these cases show by themselves. A few of them say nothing of the suite's worth.
    pub fn partial_outcome(self, narrator: &dyn Narrator) -> Outcome {
        let Self { exact, failure, totals, features, causes } = self;
        let confirmed = causes.iter().map(|cause| &cause.finding);
        let blocking = confirmed.filter(|finding| finding.blocks(exact)).map(|finding| finding.id.clone()).collect();
        let confirmed = causes.into_iter().map(|cause| cause.into_finding(narrator, &blocking));
        let errors = totals.largest_errors();
        let mut measurements = totals.measurements;
        measurements.extend((!errors.is_empty()).then(|| (LARGEST_ERRORS.into(), to_json(&errors))));
        Outcome {
            findings: features.into_iter().chain(confirmed).collect(),
            cases: totals.compared,
            counts: totals.counts,
            measurements,
            caveats: Vec::new(),
            unusable_inputs: totals.unusable_inputs,
            failure,
            share: None,
        }
    }

    /// For the tally of a whole run.
    pub fn outcome(self, narrator: &dyn Narrator) -> Outcome {
        let Totals { compared, planned, ref counts, .. } = self.totals;
        let unstable: u64 = self.causes.iter().map(|cause| cause.unstable).sum();
        let Conclusion { caveats, failure } = narrator.conclusion_of(counts);
        let failure = if compared * 2 < planned || compared == 0 {
            Some(format!("only {compared} of {planned} cases reached a comparison; the subject exhausts its limits"))
        } else if let Some(count) = counts.get(INPUTS_NOT_COMPARED) {
            Some(format!(
                "{count} of your inputs could not be compared within the limits, or need a feature that a side lacks"
            ))
        } else if unstable * UNSTABLE_ONE_IN > compared {
            Some(format!("base does not repeat its own results in {unstable} of {compared} cases"))
        } else {
            failure
        };
        let partial = self.partial_outcome(narrator);
        Outcome { caveats, failure: partial.failure.or(failure), ..partial }
    }
}
