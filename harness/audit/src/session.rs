//! Running one suite on two trees.

use crate::acceptance::Acceptances;
use crate::output::Output;
use crate::probes::{Attempt, Failure, Probes};
use crate::project_run::ProjectRun;
use crate::reach::Coverage;
use crate::review::Review;
use crate::sides::Tree;
use crate::traced_reach::{ChangedLines, Reach};
use crate::{Context, Result};
use pinproof_core::{Check, Outcome, Plan, UserCase};
use pinproof_reports::{Finding, Gate, InputHashes, SuiteReport, SuiteStatus};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::collections::BTreeSet;
use std::time::Instant;

pub struct Session<'a> {
    pub review: &'a Review<'a>,
    pub trees: [&'a Tree; 2],
    pub acceptances: &'a Acceptances,
    pub output: &'a Output,
}

/// All that a check adds to an audit.
#[derive(Clone, Serialize, Deserialize)]
pub struct Checked {
    pub report: SuiteReport,
    pub findings: Vec<Finding>,
    pub gates: Vec<Gate>,
    pub coverage: Coverage,
    /// The numbers that its generators favoured.
    pub constants: Vec<f64>,
    /// The subject's files under test in head's probe.
    pub examined: BTreeSet<String>,
    /// What each side's probe may have read: for a built-in suite, of the subject.
    pub read: [BTreeSet<String>; 2],
}

impl From<SuiteReport> for Checked {
    fn from(report: SuiteReport) -> Self {
        let (findings, gates, coverage, constants, examined, read) = Default::default();
        Self { report, findings, gates, coverage, constants, examined, read }
    }
}

impl Checked {
    /// A check that does not build, with its log written.
    pub fn of_failure(name: &str, Failure { reason, log }: Failure, output: &Output) -> Result<Self> {
        output.write_log(&format!("{name}-build"), &format!("{reason}\n\n{log}"))?;
        Ok(SuiteReport::idle(name, SuiteStatus::Failed, reason).into())
    }
}

impl Session<'_> {
    /// Which changed code the run reached. A run with a finding that blocks has shown enough.
    fn trace(&self, check: &dyn Check, plan: &Plan, outcome: &Outcome, probes: &Probes) -> Result<Attempt<Reach>> {
        let is_settled = outcome.failure.is_some() || outcome.findings.iter().any(|finding| finding.blocks(plan.exact));
        if is_settled || !check.is_traced() {
            return Ok(Ok(Ok(Reach::default())));
        }
        let traced = match probes.traced(self.trees[1], check, &self.review.change.in_subject)? {
            Ok(Some(traced)) => traced,
            other => return Ok(other.map(|_| Ok(Reach::default()))),
        };
        let lines = ChangedLines::of(&traced, |path| self.review.change.texts(path, self.review.context.cache));
        let is_enough = || traced.entered().is_ok_and(|entered| !lines.awaits_more(&entered));
        let rehearsed =
            if is_enough() { Ok(()) } else { check.rehearse(plan, &traced.executable, outcome.cases, &is_enough) };
        let entered = traced.entered()?;
        Ok(Ok(rehearsed.map(|()| lines.reach(&entered))))
    }

    pub fn run(
        &self,
        check: &dyn Check,
        inputs: &[UserCase],
        corpus: &[Value],
        probes: &mut Probes,
    ) -> Result<Checked> {
        let Review { context: context @ Context { cache, .. }, request, change, changed, .. } = self.review;
        let own = context.project_suite(check);
        let result = probes.widening(|probes| {
            let helper = probes.supply_helper(check, self.trees[1])?;
            let sides = match helper.and_then(|()| probes.pair(self.trees, check)) {
                Ok(sides) => sides,
                Err(failure) => return Ok(Err(failure)),
            };
            let constants = match own {
                Some(suite) => change.constants_in(self.trees, |path| suite.script.definition.is_about(path), cache),
                None => change.constants(&sides, cache),
            };
            let plan = Plan {
                sides: &sides,
                single_tree: request.is_single(),
                seed: request.seed,
                budget: request.budget,
                exact: request.exact,
                constants: &constants,
                ops: &request.ops,
                inputs,
                corpus,
                accepted: &self.acceptances.for_check(context, check, &sides, probes)?,
                progress: context.progress,
            };
            let started = Instant::now();
            let outcome = match check.run(&plan) {
                Ok(outcome) => outcome,
                Err(error) => return Ok(Ok(Err(error))),
            };
            let elapsed = started.elapsed();
            let reach = self.trace(check, &plan, &outcome, probes)?;
            Ok(reach.map(|reach| reach.map(|reach| (outcome, reach, elapsed, sides, constants))))
        })?;
        let copies = probes.copy(self.trees[0], check).zip(probes.copy(self.trees[1], check));
        let project = own.zip(copies).map(|(suite, ((base, _), (head, linkage)))| {
            let tree = pinproof_project::Tree {
                files: &self.trees[1].whole,
                side: "head",
                linkage: linkage.as_ref(),
                environment: &[],
            };
            ProjectRun { suite, copies: [base, head], head: tree }
        });
        let edits = project.as_ref().map(ProjectRun::edits).unwrap_or_default();
        let (mut outcome, reach, elapsed, sides, constants) = match result {
            Ok(ran) => ran,
            Err(failure) => {
                let failed = Checked::of_failure(check.name(), failure, self.output)?;
                return Ok(SuiteReport { edits, ..failed.report }.into());
            }
        };
        let reach = project.as_ref().map_or(reach, |project| project.reach(changed));
        outcome.caveats.extend(reach.caveat());
        let coverage = match (&outcome.failure, &project) {
            (Some(_), _) => Coverage::default(),
            (None, None) => change.examined_by(&sides, reach),
            (None, Some(_)) => Coverage { files: reach.examined, has_run_some: reach.has_run_some },
        };
        let read = [0, 1].map(|side| match &project {
            Some(project) => project.copies[side].read(&self.trees[side].whole),
            None => sides[side].read.clone(),
        });
        let mut gates = Vec::new();
        if let Some(project) = project.filter(|_| !request.is_single()) {
            outcome.caveats.extend(project.caveats());
            gates = project.gates(self.output, cache)?;
        }
        let status = if outcome.failure.is_some() { SuiteStatus::Failed } else { SuiteStatus::Ran };
        let [base, head] = sides;
        let report = SuiteReport {
            cases: outcome.cases,
            seconds: elapsed.as_millis() as f64 / 1000.0,
            features: outcome.counts,
            measurements: outcome.measurements,
            caveats: outcome.caveats,
            edits,
            unusable_inputs: outcome.unusable_inputs.into_iter().collect(),
            input_hashes: Some(InputHashes { base: base.inputs.to_string(), head: head.inputs.to_string() }),
            ..SuiteReport::idle(check.name(), status, outcome.failure.unwrap_or_default())
        };
        Ok(Checked { report, findings: outcome.findings, gates, coverage, constants, examined: head.examined, read })
    }
}
