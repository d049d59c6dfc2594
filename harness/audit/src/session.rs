//! Running the selected suites on two trees, one after another.

use crate::acceptance::Acceptances;
use crate::output::Output;
use crate::probes::{Attempt, Failure, Probes};
use crate::project_run::ProjectRun;
use crate::reach::Change;
use crate::sides::Tree;
use crate::traced_reach::{ChangedLines, Reach};
use crate::{Audit, Context, Result, corpus};
use pinproof_core::{Check, Outcome, Plan, UserCase};
use pinproof_reports::{Finding, Gate, InputHashes, SuiteReport, SuiteStatus};
use std::collections::BTreeSet;
use std::time::Instant;

pub struct Session<'a> {
    pub context: &'a Context<'a>,
    pub request: &'a Audit,
    pub trees: [&'a Tree; 2],
    pub change: Change<'a>,
    pub acceptances: &'a Acceptances,
    pub output: &'a Output,
    pub findings: Vec<Finding>,
    pub gates: Vec<Gate>,
    pub ran: Vec<Ran<'a>>,
}

/// A suite that ran to its end.
pub struct Ran<'a> {
    pub check: &'a dyn Check,
    /// The numbers that its generators favoured.
    pub constants: Vec<f64>,
    /// The subject's files in head's probe.
    pub examined: BTreeSet<String>,
}

impl<'a> Session<'a> {
    pub fn is_untouched(&self, check: &dyn Check, probes: &Probes) -> bool {
        let may_hide = |path: &String| self.trees.iter().any(|tree| probes.may_hide_code(tree, check, path));
        probes.pair(self.trees, check).is_ok_and(|[base, head]| base.inputs == head.inputs)
            && !self.change.in_subject.iter().any(may_hide)
    }

    /// Which changed code the run reached. A run with a finding that blocks has shown enough.
    fn trace(&self, check: &dyn Check, plan: &Plan, outcome: &Outcome, probes: &Probes) -> Result<Attempt<Reach>> {
        let is_settled = outcome.failure.is_some() || outcome.findings.iter().any(|finding| finding.blocks(plan.exact));
        if is_settled || !check.is_traced() {
            return Ok(Ok(Ok(Reach::default())));
        }
        let traced = match probes.traced(self.trees[1], check, &self.change.in_subject)? {
            Ok(Some(traced)) => traced,
            other => return Ok(other.map(|_| Ok(Reach::default()))),
        };
        let lines = ChangedLines::of(&traced, |path| self.change.texts(path, self.context.cache));
        let is_enough = || traced.entered().is_ok_and(|entered| !lines.awaits_more(&entered));
        let rehearsed =
            if is_enough() { Ok(()) } else { check.rehearse(plan, &traced.executable, outcome.cases, &is_enough) };
        let entered = traced.entered()?;
        Ok(Ok(rehearsed.map(|()| lines.reach(&entered))))
    }

    pub fn run(
        &mut self,
        check: &'a dyn Check,
        reason: &str,
        inputs: &[UserCase],
        probes: &mut Probes,
    ) -> Result<SuiteReport> {
        let own = self.context.project_suite(check);
        let corpus = corpus::read(check, self.output)?;
        let result = probes.widening(|probes| {
            let helper = probes.supply_helper(check, self.trees[1])?;
            let sides = match helper.and_then(|()| probes.pair(self.trees, check)) {
                Ok(sides) => sides,
                Err(failure) => return Ok(Err(failure)),
            };
            let constants = match own {
                Some(suite) => self.change.constants_in(
                    self.trees,
                    |path| suite.script.definition.is_about(path),
                    self.context.cache,
                ),
                None => self.change.constants(&sides, self.context.cache),
            };
            let plan = Plan {
                sides: &sides,
                single_tree: self.request.is_single(),
                seed: self.request.seed,
                budget: self.request.budget,
                exact: self.request.exact,
                constants: &constants,
                ops: &self.request.ops,
                inputs,
                corpus: &corpus,
                accepted: &self.acceptances.for_check(self.context, check, &sides, probes)?,
                progress: self.context.progress,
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
        let (mut outcome, reach, elapsed, [base, head], constants) = match result {
            Ok(ran) => ran,
            Err(Failure { reason, log }) => {
                self.output.write_log(&format!("{}-build", check.name()), &format!("{reason}\n\n{log}"))?;
                return Ok(SuiteReport { edits, ..SuiteReport::idle(check.name(), SuiteStatus::Failed, reason) });
            }
        };
        let input_hashes = Some(InputHashes { base: base.inputs.to_string(), head: head.inputs.to_string() });
        let reach = project.as_ref().map_or(reach, |project| project.reach(&self.change.in_project()));
        outcome.caveats.extend(reach.caveat());
        self.ran.extend(outcome.failure.is_none().then(|| Ran { check, constants, examined: head.examined.clone() }));
        match (&outcome.failure, &project) {
            (Some(_), _) => {}
            (None, None) => self.change.examined_by(&[base, head], reach),
            (None, Some(_)) => self.change.examined_in_project(reach),
        }
        if let Some(project) = project.filter(|_| !self.request.is_single()) {
            outcome.caveats.extend(project.caveats());
            self.gates.extend(project.gates(self.output, self.context.cache)?);
        }
        self.findings.extend(outcome.findings);
        let status = if outcome.failure.is_some() { SuiteStatus::Failed } else { SuiteStatus::Ran };
        Ok(SuiteReport {
            cases: outcome.cases,
            seconds: elapsed.as_millis() as f64 / 1000.0,
            features: outcome.counts,
            measurements: outcome.measurements,
            caveats: outcome.caveats,
            edits,
            unusable_inputs: outcome.unusable_inputs.into_iter().collect(),
            input_hashes,
            ..SuiteReport::idle(check.name(), status, outcome.failure.unwrap_or(reason.into()))
        })
    }
}
