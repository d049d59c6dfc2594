//! The `guards` suite: how many of the changed guards an audit's own cases reach and kill.

use super::targets::{self, Targets};
use super::{Campaign, Score};
use crate::Result;
use crate::checked::Checked;
use crate::file_kinds::is_test;
use crate::inputs::Inputs;
use crate::output::Output;
use crate::review::Review;
use crate::selection::Choice;
use pinproof_mutate::Mutant;
use pinproof_reports::{GUARDS, SuiteReport, SuiteStatus};
use pinproof_scratch::build::Toolchain;
use std::num::NonZeroUsize;

/// How many mutants are tried where survivors only advise.
const SAMPLE: usize = 50;

pub struct InAudit<'a> {
    pub review: &'a Review<'a>,
    /// One for each suite, in their order.
    pub checked: &'a [Checked],
    pub output: &'a Output,
    pub toolchain: &'a Toolchain,
    pub inputs: &'a Inputs,
}

impl InAudit<'_> {
    pub fn run(&self, choice: Choice) -> Result<Score> {
        let Review { context, request, change, sides, policy, .. } = self.review;
        let (guards, head, samples) = (&policy.guards, &sides[1], self.review.samples_guards());
        let idle =
            |status, reason: &str| Ok(Score { report: SuiteReport::idle(GUARDS, status, reason), mutants: Vec::new() });
        if let Choice::Idle(report) = choice {
            return idle(report.status, &report.reason);
        }
        let all = context.checks.iter().copied().zip(self.checked);
        let ran: Vec<_> =
            all.filter(|(check, checked)| checked.report.status == SuiteStatus::Ran && !check.is_timed()).collect();
        let folder = head.snapshot.subject_folder.as_deref().unwrap_or_default();
        // A sample is spent on what some killer can see.
        let is_in_sight = |path: &str| {
            ran.iter().any(|(check, ran)| match context.project_suite(*check) {
                Some(suite) => suite.script.definition.is_about(path),
                None => path.strip_prefix(folder).is_some_and(|inner| ran.examined.contains(inner)),
            })
        };
        let targets = Targets::changed(context, sides, change, |path| {
            guards.blocks_in(path) || (samples && !is_test(path) && (guards.test.is_some() || is_in_sight(path)))
        })?;
        let (mut mutants, mut caveats) = targets.mutants(guards, head)?;
        let unsupported = targets.unsupported.iter().filter(|path| guards.blocks_in(path));
        caveats.extend(unsupported.map(|path| format!("{path} is in no language that can be mutated")));
        let (all, blocks) = (mutants.len(), |mutant: &Mutant| guards.blocks_in(&mutant.source.path));
        targets::sample(&mut mutants, guards.sample.map_or(SAMPLE, NonZeroUsize::get), request.seed, blocks);
        if mutants.is_empty() {
            let none =
                idle(SuiteStatus::NotApplicable, "no changed line that a suite or test command sees holds a guard");
            return none.map(|none: Score| Score { report: SuiteReport { caveats, ..none.report }, ..none });
        }
        caveats.extend(
            (mutants.len() < all)
                .then(|| format!("{} of the {all} mutants in the changed lines were tried", mutants.len())),
        );
        let campaign = Campaign {
            context,
            request,
            head,
            tree: &head.tree(context, "head")?,
            toolchain: self.toolchain,
            guards,
            output: self.output,
            inputs: self.inputs,
            suites: ran.iter().map(|(check, ran)| (*check, ran.constants.clone())).collect(),
            test: guards.test.as_deref(),
            folder: String::new(),
            passed: guards.env.clone(),
            searches: false,
            rebuilds: false,
        };
        let mut score = match campaign.run(&mutants, blocks)? {
            Ok(score) => score,
            Err(reason) => return idle(SuiteStatus::Failed, &reason),
        };
        score.report.caveats.extend(caveats);
        if let Some(file) = score.unbuilt_files().into_iter().find(|file| guards.blocks_in(file)) {
            (score.report.status, score.report.reason) =
                (SuiteStatus::Failed, format!("no suite or test command builds the changed guards of {file}"));
        }
        Ok(score)
    }
}
