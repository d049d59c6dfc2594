//! Running one suite on two trees.

use crate::acceptance::Acceptances;
use crate::checked::{Checked, Part};
use crate::output::Output;
use crate::probes::{Attempt, Probes};
use crate::project_run::ProjectRun;
use crate::reach::Coverage;
use crate::review::Review;
use crate::sides::Tree;
use crate::traced_reach::{ChangedLines, Reach};
use crate::{Context, Result, corpus, hints};
use pinproof_core::{Check, Outcome, Plan, Share, UserCase, digest};
use pinproof_fuzz::Campaign;
use pinproof_project::suite::ProjectSuite;
use pinproof_reports::SuiteReport;
use serde_json::Value;
use std::time::Instant;

pub struct Session<'a> {
    pub review: &'a Review<'a>,
    pub trees: [&'a Tree; 2],
    pub acceptances: &'a Acceptances,
    pub output: &'a Output,
    /// How many suites run.
    pub due: usize,
}

impl Session<'_> {
    /// Which changed code the run reached. A run with a finding that blocks has shown enough.
    fn trace(&self, check: &dyn Check, plan: &Plan, outcome: &Outcome, probes: &Probes) -> Result<Attempt<Reach>> {
        let request = self.review.request;
        if outcome.is_settled(plan.exact) || !check.is_traced() || !request.leads() || request.guided {
            return Ok(Ok(Ok(Reach::default())));
        }
        let traced = match probes.traced(self.trees[1], check, &self.review.change.in_subject)? {
            Ok(Some(traced)) => traced,
            other => return Ok(other.map(|_| Ok(Reach::default()))),
        };
        let lines = ChangedLines::of(&traced, |path| self.review.change.texts(path, self.review.context.cache));
        let is_enough = || traced.entered().is_ok_and(|entered| !lines.awaits_more(&entered));
        let cases = outcome.cases + outcome.share.as_ref().map_or(0, |share| share.elsewhere);
        let rehearsed = if is_enough() { Ok(()) } else { check.rehearse(plan, &traced.executable, cases, &is_enough) };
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
        let mut campaign = request.budget.time.filter(|_| request.guided).map(|time| {
            let seed = request.budget.shard.map_or(request.seed, |shard| digest(&(request.seed, shard.number)));
            Campaign::new(
                corpus::of_fuzzer(request, self.output),
                seed,
                rayon::current_num_threads(),
                time / self.due as u32,
            )
        });
        let result = probes.widening(|probes| {
            let helper = probes.supply_helper(check, self.trees[1])?;
            let sides = match helper.and_then(|()| probes.pair(self.trees, check)) {
                Ok(sides) => sides,
                Err(failure) => return Ok(Err(failure)),
            };
            let own_lines = campaign.as_mut().map(|campaign| &mut campaign.own_lines);
            let constants = match own {
                Some(own) => hints::in_project(change, self.trees, |path| own.script.definition.is_about(path), cache),
                None => hints::in_subject(change, &sides, own_lines, cache),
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
                explored: None,
                timing: &self.review.policy.timing,
                progress: context.progress,
            };
            let started = Instant::now();
            let outcome =
                match campaign.as_mut().map_or_else(|| check.run(&plan), |campaign| campaign.run(check, &plan)) {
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
        let (missed, is_traced) = (reach.missed.clone(), check.is_traced());
        let coverage = match &project {
            Some(_) => Coverage { files: reach.examined, has_run_some: reach.has_run_some },
            None if is_traced && !request.leads() => Coverage::default(),
            None => Coverage::of_probes(change, &sides, reach),
        };
        let untraced = is_traced.then(|| Coverage::of_probes(change, &sides, Reach::default()));
        let read = [0, 1].map(|side| match &project {
            Some(project) => project.copies[side].read(&self.trees[side].whole),
            None => sides[side].read.clone(),
        });
        let (mut gates, mut caveats) = Default::default();
        if let Some(project) = project.filter(|_| !request.is_single() && request.leads()) {
            (gates, caveats) = (project.gates(self.output, cache)?, project.caveats());
        }
        let ran = Checked::ran(check.name(), elapsed, sides.each_ref().map(|side| side.inputs.to_string()));
        let ([_, head], report) = (sides, SuiteReport { caveats, edits, ..ran.report });
        let mut checked = Checked { gates, coverage, constants, examined: head.examined, ..report.into() };
        if let Some((Share { mut tally, basis, .. }, shard)) = outcome.share.take().zip(request.budget.shard) {
            // A fuzzer says more of its run than the tally holds.
            outcome.failure.into_iter().for_each(|failure| tally.fail(failure));
            checked.report.caveats.extend(outcome.caveats.iter().map(|caveat| format!("in {shard}, {caveat}")));
            checked.report.measurements = outcome.measurements;
            let outline = own.map(ProjectSuite::outline);
            checked.part = Some(Box::new(Part { tally, basis, outline, missed, untraced }));
        } else {
            checked.read = read;
            checked.take(outcome, &missed);
        }
        Ok(checked)
    }
}
