//! `--expect-fixed`: a gate that passes only if the change ends a known finding.

use crate::finding_file::{self, FindingFile};
use crate::output::Output;
use crate::rerun::Rerun;
use crate::review::Review;
use crate::since::Since;
use crate::{Error, Result, stored};
use pinproof_reports::{Class, Finding, Gate, GateKind, GateStatus};
use pinproof_scratch::Cache;
use pinproof_scratch::build::Toolchain;
use std::path::Path;

pub struct ExpectedFix(FindingFile);

impl ExpectedFix {
    /// `name` is a finding's file, or an id prefix: from `--since`, else from the last run, else from an earlier one here.
    pub fn find(name: &str, since: Option<&Since>, output: &Output, cache: Option<&Cache>) -> Result<Self> {
        if Path::new(name).is_file() {
            return stored::read(Path::new(name), "a finding").map(Self);
        }
        let within = |file: &Path| {
            let evidence = Output::read_evidence(file)?;
            let finding = finding_file::find(&evidence, name)?;
            // A run that expected the same fix may show another fault under the id.
            let is_echo = evidence.asked.as_ref().is_some_and(|asked| asked.expect_fixed.contains(&finding.id));
            Ok::<_, Error>((Self(FindingFile::new(&evidence, finding)), is_echo))
        };
        let last =
            cache.and_then(|cache| Output::of_last_run(None, cache).ok()).map(|folder| Output::evidence_at(&folder));
        let files =
            since.map(|since| output.folder().join(&since.copy)).into_iter().chain(last).chain(output.all_evidence());
        let (mut echo, mut refusal) = (None, None);
        for file in files {
            match within(&file) {
                // The next run with this option will want it again.
                Ok((found, false)) => return output.keep_earlier(&file).map(|_| found),
                Ok((found, true)) => _ = echo.get_or_insert(found),
                Err(cause) => _ = refusal.get_or_insert(cause),
            }
        }
        let cause =
            refusal.map_or("there is no earlier run here; name the finding's file".into(), |cause| cause.to_string());
        echo.ok_or(Error::Usage(format!("--expect-fixed {name}: {cause}")))
    }

    pub fn id(&self) -> &str {
        &self.0.finding.id
    }

    pub fn gate(&self, review: &Review, toolchain: &Toolchain, since: Option<&Since>) -> Result<Gate> {
        let (context, policy, finding) = (review.context, review.policy, &self.0.finding);
        let shown = Rerun { context, policy, toolchain, finding, single_tree: false }.on(review.sides)?;
        let outcome = shown.map_err(|failure| format!("its case cannot be run: {}", failure.reason));
        let outcome = outcome.and_then(|shown| judge(finding, &shown, self.is_of_earlier_push(review, since)));
        let status = GateStatus::of(outcome.is_ok());
        Ok(Gate::new(
            format!("fix of {}", finding.id),
            GateKind::ExpectedFix,
            status,
            outcome.unwrap_or_else(|flaw| flaw),
        ))
    }

    /// Whether this very change brought the finding, so that base never had it.
    fn is_of_earlier_push(&self, review: &Review, since: Option<&Since>) -> bool {
        let (Some(then), base) = (&self.0.base, &review.sides[0]) else { return false };
        let is_in_base = |commit: &Option<String>| {
            let repository = base.snapshot.repository()?;
            let commit = repository.commit(commit.as_ref()?)?;
            Some(repository.descends(base.record.commit.as_ref()?, &commit))
        };
        let is_unmerged = self.0.head.dirty || is_in_base(&self.0.head.commit) == Some(false);
        let has_same_base = then.tree == base.record.tree || (is_in_base(&then.commit) == Some(true) && is_unmerged);
        let head = &review.sides[1];
        let is_same_change = match (head.snapshot.repository(), &self.0.head.commit, &head.record.commit) {
            (Some(repository), Some(earlier), Some(today)) => {
                repository.descends(today, earlier) || repository.has_dropped(earlier)
            }
            _ => self.0.head.pinned == head.record.pinned,
        };
        has_same_base && (is_same_change || since.is_some_and(|since| *since.head() == self.0.head))
    }
}

/// Why it is fixed, or else why not. `shown` is what its case shows between today's sides.
fn judge(finding: &Finding, shown: &[Finding], is_of_earlier_push: bool) -> std::result::Result<String, String> {
    let here = || shown.iter().filter(|other| other.signature.site == finding.signature.site);
    let is_undone = |other: &Finding| {
        other.class == Class::Changed
            && other.head.summary == finding.base.summary
            && other.base.summary == finding.head.summary
    };
    let is_fault = |other: &&Finding| {
        (other.class.blocks(false) && !is_undone(other))
            || (other.class == Class::Preexisting && other.signature.site == finding.signature.site)
    };
    if let Some(fault) = shown.iter().find(is_fault) {
        return Err(format!("on its case, head still gives: {}", fault.head.summary));
    }
    let mended = shown.iter().find(|other| other.class == Class::Fixed).or(here().find(|other| is_undone(other)));
    match mended {
        Some(mended) => Ok(format!("base gives: {}; head gives: {}", mended.base.summary, mended.head.summary)),
        None if is_of_earlier_push && finding.class.blocks(false) => {
            Ok("head agrees with base again on its case".into())
        }
        None => Err("base and head do the same on its case, so this change does not fix it".into()),
    }
}
