//! The run of one suite: search, group by cause, shrink, confirm.

mod bench;
mod benches;
mod confirm;
mod explore;
mod features;
mod groups;
mod leads;
mod rehearse;
mod samples;
mod search;
mod tally;
mod totals;

pub use explore::{Explorer, Exploring, Screening};
pub use features::CHECK as FEATURE;
pub use leads::{Explored, Lead};
pub use samples::{Sample, Samples};
pub use tally::{Narrator, Tally};

use crate::{Difference, Error, Hints, Outcome, Plan, Result, Share, Suite, finding_id};
use bench::Bench;
use benches::Benches;
use pinproof_reports::{Class, Finding};
use pinproof_scratch::ContentId;
use pinproof_scratch::build::Executable;
use rayon::prelude::*;
use serde::Serialize;
use serde_json::Value;
use std::collections::BTreeSet;
use std::sync::atomic::{AtomicU64, Ordering};

/// Among the counts of a fuzzer's run.
pub const HEAD_FAILS_CANARY: &str = "head gets a case with a known answer wrong";
/// How many numbered cases, after the given ones, tell whether two shards have the same generator.
const CASES_FINGERPRINTED: u64 = 64;
const JUDGED: &str = "judged against the references";

/// What every stage of a run shares.
pub struct Run<'a, S: Suite> {
    suite: &'a S,
    plan: &'a Plan<'a>,
    /// The features of base and of head.
    offered: [BTreeSet<String>; 2],
    hints: Hints,
    /// The cases that are not generated: the user's, the corpus, then the standing ones.
    inputs: Vec<S::Case>,
    benches: Benches<'a, S>,
}

pub fn run<S: Suite>(suite: &S, plan: &Plan) -> Result<Outcome> {
    let run = Run::new(suite, plan)?;
    let canary = run.benches.with(Bench::failed_canary)?;
    let mut searched = run.with_explored(run.search()?)?;
    if plan.explored.is_some() && run.benches.with(Bench::head_fails_canary)? {
        searched.totals.count(HEAD_FAILS_CANARY, 1);
    }
    let mut features = features::findings(suite.name(), &run.offered);
    for finding in &mut features {
        finding.accepted = plan.has_acceptance_of(&finding.id);
    }
    let groups = searched.groups.into_groups();
    plan.progress.stage(&format!("{}: shrinking and confirming", suite.name()), groups.len() as u64);
    let done = AtomicU64::new(0);
    let causes = groups.par_iter().with_max_len(1).map(|group| {
        let cause = run.confirm(group);
        plan.progress.reached(done.fetch_add(1, Ordering::Relaxed) + 1, groups.len() as u64);
        cause
    });
    let failure = canary.map(|canary| format!("a case with a known answer went wrong: {canary}"));
    let causes = causes.collect::<Result<_>>()?;
    Ok(run.finish(Tally { exact: plan.exact, failure, totals: searched.totals, features, causes }))
}

pub fn replay<S: Suite>(suite: &S, finding: &Finding, sides: &[Executable; 2]) -> Result<Vec<Finding>> {
    let mut bench = Bench::new(suite, sides, &[]);
    if finding.signature.check == features::CHECK {
        return Ok(features::findings(suite.name(), &bench.features()?));
    }
    let parse = |case: &Value| serde_json::from_value::<S::Case>(case.clone());
    let after = finding.after.iter().map(parse).collect::<serde_json::Result<Vec<_>>>()?;
    let examination = bench.examine_afresh(&parse(&finding.case)?, &after, true)?;
    if !examination.compared {
        return Err(Error::NotCompared);
    }
    Ok(examination.differences.iter().map(|difference| to_finding(suite, difference)).collect())
}

pub fn to_json(case: &impl Serialize) -> Value {
    serde_json::to_value(case).expect("a case is plain data")
}

fn to_finding<S: Suite>(suite: &S, difference: &Difference<S::Case>) -> Finding {
    new_finding(suite.name(), suite.title(&difference.case), difference.clone().map_case(|case| to_json(&case)))
}

pub fn new_finding(suite: &str, title: String, difference: Difference<Value>) -> Finding {
    Finding {
        id: finding_id(suite, &difference.signature),
        suite: suite.into(),
        class: difference.class,
        title,
        signature: difference.signature,
        case: difference.case,
        after: Vec::new(),
        base: difference.base,
        head: difference.head,
        count: 1,
        others: Vec::new(),
        base_unstable: false,
        accepted: false,
        drifted: false,
        reason: None,
        note: None,
        inputs: Vec::new(),
        places: Vec::new(),
        grids: Vec::new(),
        remembered: None,
    }
}

impl<'a, S: Suite> Run<'a, S> {
    pub fn new(suite: &'a S, plan: &'a Plan) -> Result<Self> {
        let benches = Benches::new(Bench::new(suite, plan.sides, plan.accepted));
        let offered = benches.with(Bench::features)?;
        let mut hints = Hints::new(&offered[0] & &offered[1], plan.constants);
        (hints.head_features, hints.ops) = (offered[1].clone(), plan.ops.to_vec());
        let given = plan.inputs.iter().map(|input| &input.case).chain(plan.corpus).cloned().map(serde_json::from_value);
        let inputs = [given.collect::<serde_json::Result<_>>()?, suite.standing_cases(&hints)?].concat();
        Ok(Self { suite, plan, offered, hints, inputs, benches })
    }

    fn finish(&self, tally: Tally) -> Outcome {
        if self.plan.budget.shard.is_none() {
            return tally.outcome(self.suite);
        }
        let (end, given) = (self.end(), self.inputs.len() as u64);
        let first = (0..end.min(given + CASES_FINGERPRINTED)).map(|index| to_json(&self.case(index).0));
        let basis = ContentId::of_value(&(end, &self.offered, Vec::from_iter(first)));
        let elsewhere = if self.plan.budget.time.is_some() { 0 } else { end.saturating_sub(tally.totals.planned) };
        Outcome { share: Some(Share { tally: tally.clone(), basis, elsewhere }), ..tally.partial_outcome(self.suite) }
    }

    /// With one tree there is no base to share the blame: whatever is broken counts against it.
    fn class_of(&self, difference: &Difference<S::Case>) -> Class {
        if self.plan.single_tree && difference.class == Class::Preexisting {
            Class::Regressed
        } else {
            difference.class
        }
    }
}
