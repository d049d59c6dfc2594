//! The run of one suite: search, group by cause, shrink, confirm.

mod bench;
mod benches;
mod confirm;
mod features;
mod groups;
mod rehearse;
mod samples;
mod search;

pub use features::CHECK as FEATURE;
pub use samples::{Sample, Samples};

use crate::suite::finding_id;
use crate::{Difference, Error, Hints, Outcome, Plan, Result, Suite};
use bench::Bench;
use benches::Benches;

use pinproof_reports::{Class, Finding, LARGEST_ERRORS};
use pinproof_scratch::build::Executable;
use rayon::prelude::*;
use serde::Serialize;
use serde_json::Value;
use std::collections::BTreeSet;
use std::sync::atomic::{AtomicU64, Ordering};

/// A suite proves nothing if more than one case in this many is unstable in base.
const UNSTABLE_ONE_IN: u64 = 20;
const INPUTS_NOT_COMPARED: &str = "inputs not compared";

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
    let searched = run.search()?;
    let mut findings = features::findings(suite.name(), &run.offered);
    for finding in &mut findings {
        finding.accepted = plan.has_acceptance_of(&finding.id);
    }
    let groups = searched.groups.into_groups();
    plan.progress.stage(&format!("{}: shrinking and confirming", suite.name()), groups.len() as u64);
    let done = AtomicU64::new(0);
    let confirmed = groups.par_iter().with_max_len(1).map(|group| {
        let finding = run.confirm(group);
        plan.progress.reached(done.fetch_add(1, Ordering::Relaxed) + 1, groups.len() as u64);
        finding
    });
    let mut confirmed = confirmed.collect::<Result<Vec<_>>>()?;
    let blocking: BTreeSet<String> =
        confirmed.iter().filter(|finding| finding.blocks(plan.exact)).map(|finding| finding.id.clone()).collect();
    for (finding, group) in confirmed.iter_mut().zip(&groups) {
        finding.drifted = group.drift().any(|cause| !blocking.contains(cause));
    }
    findings.extend(confirmed);

    let unstable: u64 = findings.iter().filter(|finding| finding.base_unstable).map(|finding| finding.count).sum();
    let conclusion = suite.conclude(&searched.counts);
    let (compared, planned) = (searched.compared, searched.planned);
    let failure = if let Some(canary) = canary {
        Some(format!("a case with a known answer went wrong: {canary}"))
    } else if compared * 2 < planned || compared == 0 {
        Some(format!("only {compared} of {planned} cases reached a comparison; the subject exhausts its limits"))
    } else if let Some(count) = searched.counts.get(INPUTS_NOT_COMPARED) {
        Some(format!(
            "{count} of your inputs could not be compared within the limits, or need a feature that a side lacks"
        ))
    } else if unstable * UNSTABLE_ONE_IN > compared {
        Some(format!("base does not repeat its own results in {unstable} of {compared} cases"))
    } else {
        conclusion.failure
    };
    let mut measurements = searched.measurements;
    measurements.extend((!searched.errors.is_empty()).then(|| (LARGEST_ERRORS.into(), to_json(&searched.errors))));
    Ok(Outcome {
        findings,
        cases: compared,
        counts: searched.counts,
        measurements,
        caveats: conclusion.caveats,
        unusable_inputs: searched.unusable_inputs,
        failure,
    })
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

    /// With one tree there is no base to share the blame: whatever is broken counts against it.
    fn class_of(&self, difference: &Difference<S::Case>) -> Class {
        if self.plan.single_tree && difference.class == Class::Preexisting {
            Class::Regressed
        } else {
            difference.class
        }
    }
}
