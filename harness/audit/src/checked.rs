//! What one check adds to an audit, and how the shards of a suite add up.

use crate::output::Output;
use crate::probes::Failure;
use crate::reach::Coverage;
use crate::traced_reach::{Missed, caveat_of};
use crate::{Context, Error, Result};
use pinproof_core::{Narrator, Outcome, Tally};
use pinproof_fuzz::CPU_SECONDS;
use pinproof_project::suite::Outline;
use pinproof_reports::{Finding, Gate, InputHashes, SuiteReport, SuiteStatus};
use pinproof_scratch::ContentId;
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;
use std::time::Duration;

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
    /// A shard's results. Until they are concluded, the fields above lack all that follows from the cases.
    pub part: Option<Box<Part>>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Part {
    pub tally: Tally,
    /// Equal for shards that number the same cases alike.
    pub basis: ContentId,
    /// For a project's suite.
    pub outline: Option<Outline>,
    pub missed: Missed,
    /// The coverage of a traced suite if a finding blocks. That has shown enough, so no trace counts.
    pub untraced: Option<Coverage>,
}

impl From<SuiteReport> for Checked {
    fn from(report: SuiteReport) -> Self {
        let (findings, gates, coverage, constants, examined, read, part) = Default::default();
        Self { report, findings, gates, coverage, constants, examined, read, part }
    }
}

/// To the millisecond, as reports have it.
pub fn seconds(elapsed: Duration) -> f64 {
    elapsed.as_millis() as f64 / 1000.0
}

impl Checked {
    /// A check that ran on these inputs of base and head, and has yet to `take` its outcome.
    pub fn ran(name: &str, elapsed: Duration, [base, head]: [String; 2]) -> Self {
        let (seconds, input_hashes) = (seconds(elapsed), Some(InputHashes { base, head }));
        SuiteReport { seconds, input_hashes, ..SuiteReport::idle(name, SuiteStatus::Ran, "") }.into()
    }

    /// A check that does not build, with its log written.
    pub fn of_failure(name: &str, Failure { reason, log }: Failure, output: &Output) -> Result<Self> {
        output.write_log(&format!("{name}-build"), &format!("{reason}\n\n{log}"))?;
        Ok(SuiteReport::idle(name, SuiteStatus::Failed, reason).into())
    }

    /// Fills in what the cases have shown. `missed` is the changed code that they did not reach.
    pub fn take(&mut self, outcome: Outcome, missed: &Missed) {
        let report = &mut self.report;
        (report.cases, report.features) = (outcome.cases, outcome.counts);
        report.measurements.extend(outcome.measurements);
        report.unusable_inputs = outcome.unusable_inputs.into_iter().collect();
        report.caveats.splice(..0, outcome.caveats.into_iter().chain(caveat_of(missed)));
        self.findings = outcome.findings;
        if let Some(failure) = outcome.failure {
            (report.status, report.reason, self.coverage) = (SuiteStatus::Failed, failure, Coverage::default());
        }
    }

    /// Takes the outcome of its part, which `is_whole` if every shard's has been merged into it.
    pub fn conclude(&mut self, context: &Context, is_whole: bool, exact: bool) -> Result<()> {
        let Some(part) = self.part.take() else { return Ok(()) };
        let Part { tally, outline, mut missed, untraced, .. } = *part;
        let narrator: &dyn Narrator = match &outline {
            Some(outline) => outline,
            None => context.check(&self.report.name)?,
        };
        let outcome = if is_whole { tally.outcome(narrator) } else { tally.partial_outcome(narrator) };
        if let Some(untraced) = untraced.filter(|_| outcome.is_settled(exact)) {
            (self.coverage, missed) = (untraced, Missed::new());
        }
        // What one shard's cases missed, another's may have reached.
        missed.retain(|file, _| !self.coverage.files.contains(file));
        self.take(outcome, &missed);
        Ok(())
    }

    /// Adds the same check of a later shard. One that fails in any shard has failed.
    pub fn merge(&mut self, mut later: Self) -> Result<()> {
        let has_failed = |checked: &Self| checked.report.status == SuiteStatus::Failed;
        if self.part.is_none() && later.part.is_some() && has_failed(self) {
            std::mem::swap(self, &mut later);
        }
        let fails_first = has_failed(&later) && !has_failed(self);
        match (&mut self.part, later.part.take()) {
            (Some(own), Some(more)) => {
                own.tally.merge(more.tally);
                own.missed.extend(more.missed);
                self.coverage.add(later.coverage);
                self.report.seconds += later.report.seconds;
                let cpu_seconds = |report: &SuiteReport| report.measurements.get(CPU_SECONDS)?.as_f64();
                let sum = cpu_seconds(&self.report).zip(cpu_seconds(&later.report)).map(|(own, more)| own + more);
                self.report.measurements.extend(sum.map(|sum| (CPU_SECONDS.into(), sum.into())));
                later.report.caveats.retain(|caveat| !self.report.caveats.contains(caveat));
                self.report.caveats.extend(later.report.caveats);
            }
            (Some(own), None) if has_failed(&later) => own.tally.fail(later.report.reason),
            (None, None) if fails_first => self.report = later.report,
            (None, None) => {}
            _ => {
                let name = &self.report.name;
                return Err(Error::Usage(format!("only some of the shards ran {name}, so they are not of one run")));
            }
        }
        Ok(())
    }
}
