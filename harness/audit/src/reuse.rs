//! Results of earlier runs. One serves again only where all that went into it is identical.

use crate::Result;
use crate::acceptance::Acceptances;
use crate::checked::Checked;
use crate::file_kinds::is_prose;
use crate::review::Review;
use crate::sides::Resolved;
use pinproof_core::{Check, UserCase};
use pinproof_project::config::Definition;
use pinproof_reports::{Class, GateStatus, SuiteReport, SuiteStatus};
use pinproof_scratch::build::{Toolchain, configuration_id};
use pinproof_scratch::source::{Snapshot, Source};
use pinproof_scratch::{ContentId, Manifest};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::collections::BTreeSet;
use std::fs::File;
use std::sync::LazyLock;

/// For one suite and one set of options: one for each branch that was recently audited.
const KEPT_RESULTS: usize = 16;

/// The generators, judges and probes are all in it.
static PROGRAM: LazyLock<Option<ContentId>> = LazyLock::new(|| {
    let file = File::open(std::env::current_exe().ok()?).ok()?;
    ContentId::of_stream(file.metadata().ok()?.len(), file).ok()
});

#[derive(Serialize, Deserialize)]
struct Kept {
    /// Of each side, the files that the result depends on.
    basis: [ContentId; 2],
    read: [BTreeSet<String>; 2],
    /// The key of the result itself, which may be large.
    result: ContentId,
}

/// Where one suite's results are kept.
pub struct Shelf<'a> {
    review: &'a Review<'a>,
    check: &'a dyn Check,
    /// Of all that a result depends on but the trees.
    key: ContentId,
}

impl<'a> Shelf<'a> {
    /// There is none for a run that could not be repeated.
    pub fn of(
        review: &'a Review<'a>,
        check: &'a dyn Check,
        toolchain: &Toolchain,
        (inputs, corpus): (&[UserCase], &[Value]),
        acceptances: &Acceptances,
    ) -> Option<Self> {
        let (request, own) = (review.request, review.context.project_suite(check).map(|suite| &suite.script));
        let is_elsewhere = request.platform.runner.is_some() || request.platform.device.is_some();
        let has_other_source =
            own.is_some_and(|own| own.definition.loader.as_ref().is_some_and(|source| !Source::names_release(source)));
        let is_partial = request.budget.time.is_some() || request.budget.shard.is_some();
        if request.is_single() || is_partial || is_elsewhere || has_other_source || check.is_timed() {
            return None;
        }
        let variables = own.map(|own| {
            let names = own.definition.env.iter().map(String::as_str).chain([
                "PATH",
                "VIRTUAL_ENV",
                "PYENV_VERSION",
                "RUSTUP_TOOLCHAIN",
            ]);
            Vec::from_iter(names.map(|name| (name, std::env::var_os(name))))
        });
        let inputs: Vec<_> = inputs.iter().map(|input| (&input.file, &input.case)).collect();
        let cases = (request.seed, request.budget.cases, request.exact, &request.ops, inputs, corpus);
        let folders = review.sides.each_ref().map(|side| &side.snapshot.subject_folder);
        let suite = (check.name(), own.map(|own| own.id), variables, acceptances.id_for(check.name()));
        let key = ContentId::of_value(&("results", (*PROGRAM)?, suite, toolchain, &request.platform, cases, folders));
        Some(Self { review, check, key })
    }

    pub fn recall(&self) -> Option<Checked> {
        let cache = self.review.context.cache;
        let (kept, settings): (Vec<Kept>, _) = (cache.recall(&self.key)?, self.settings());
        let same = kept.iter().find(|kept| kept.basis == self.basis(settings, &kept.read))?;
        cache.recall(&same.result)
    }

    /// The report of a suite that only CMake and the compiler could find unchanged.
    pub fn recall_unchanged(&self) -> Option<SuiteReport> {
        self.review.context.cache.recall(&self.key_of_unchanged())
    }

    fn key_of_unchanged(&self) -> ContentId {
        let readable = |side: &Resolved| side.snapshot.subject.files.filtered(|path| self.check.may_read(path));
        ContentId::of_value(&("unchanged", self.key, self.review.sides.each_ref().map(readable)))
    }

    pub fn keep(&self, checked: &Checked) -> Result<()> {
        if checked.report.status == SuiteStatus::Unchanged {
            return Ok(self.review.context.cache.remember(&self.key_of_unchanged(), &checked.report)?);
        }
        let is_chance = checked.findings.iter().any(|finding| finding.class == Class::Unstable);
        let has_failed = checked.gates.iter().any(|gate| gate.status == GateStatus::Failed);
        if checked.report.status != SuiteStatus::Ran || is_chance || has_failed {
            return Ok(());
        }
        let (cache, basis) = (self.review.context.cache, self.basis(self.settings(), &checked.read));
        let result = ContentId::of_value(&(self.key, basis));
        cache.remember(&result, checked)?;
        let mut kept: Vec<Kept> = cache.recall(&self.key).unwrap_or_default();
        kept.retain(|other| other.basis != basis);
        kept.insert(0, Kept { basis, read: checked.read.clone(), result });
        kept.truncate(KEPT_RESULTS);
        Ok(cache.remember(&self.key, &kept)?)
    }

    fn own(&self) -> Option<&Definition> {
        self.review.context.project_suite(self.check).map(|suite| &suite.script.definition)
    }

    /// Of each side, what counts whether or not a probe reads it.
    fn settings(&self) -> [ContentId; 2] {
        self.review.sides.each_ref().map(|side| match self.own() {
            None => {
                let (side, cache) = (&side.snapshot, self.review.context.cache);
                let folder = side.subject_folder.as_deref().unwrap_or_default();
                let files = side.subject.files.filtered(|path| self.check.may_read(path));
                configuration_id(&files, |path| side.read_text(&format!("{folder}{path}"), cache))
            }
            Some(own) => {
                // Edits read files that the probe never opens, and so do the builds of the subject.
                let counts = |path: &str| !is_prose(path) && (own.is_about(path) || !own.oracle.is_empty());
                let (files, subject) = (project_files(&side.snapshot), &side.snapshot.subject.files);
                let is_linked = own.link.is_some()
                    || self
                        .review
                        .context
                        .project_suite(self.check)
                        .is_some_and(|suite| suite.domain.helper().is_some());
                let names = Vec::from_iter(files.paths().filter(|path| !is_prose(path)));
                ContentId::of_value(&(names, files.filtered(counts), is_linked.then_some(subject)))
            }
        })
    }

    fn basis(&self, settings: [ContentId; 2], read: &[BTreeSet<String>; 2]) -> [ContentId; 2] {
        [0, 1].map(|place| {
            let (side, read) = (&self.review.sides[place].snapshot, &read[place]);
            let files = if self.own().is_some() { &side.files } else { &side.subject.files };
            // A probe that reads prose may look for more of it.
            let prose = read
                .iter()
                .any(|path| is_prose(path))
                .then(|| Vec::from_iter(files.paths().filter(|path| is_prose(path))));
            ContentId::of_value(&(settings[place], files.filtered(|path| read.contains(path)), prose))
        })
    }
}

/// Acceptances and saved cases are in the key.
fn project_files(side: &Snapshot) -> Manifest {
    side.files.filtered(|path| !path.starts_with(".pinproof/"))
}
