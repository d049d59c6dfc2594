//! Audits: which suites run on which trees, what is accepted, and the evidence that results.

mod accept;
mod acceptance;
mod approvals;
mod attest;
mod attested_run;
mod audit;
mod bisect;
mod checked;
mod command_lines;
mod corpus;
mod dry_run;
mod expected_fix;
mod finding_file;
mod following;
mod fork;
mod fuzz;
mod gates;
mod gathered;
mod guards;
mod inputs;
mod inspecting;
mod night;
mod output;
mod policy;
mod prebuild;
mod probes;
mod project_run;
mod reach;
mod receipts;
mod replay;
mod request;
mod rerun;
mod reuse;
mod review;
mod selection;
mod session;
mod shards;
mod sides;
mod sight;
mod since;
mod stored;
mod suites;
mod traced_reach;
mod verify;

pub use accept::accept;
pub use attest::{Attestation, Attested, attest};
pub use audit::audit;
pub use bisect::{Bisected, Commit, bisect};
pub use dry_run::{DryRun, Intention, dry_run};
pub use fuzz::{fuzz, prebuild_fuzz};
pub use guards::{Mutation, mutate};
pub use output::Written;
pub use prebuild::{Prebuilt, prebuild};
pub use replay::{Replayed, replay};
pub use request::{Audit, Claim, Selection, Trees};
pub use shards::{Merge, merge};
pub use verify::{Flaw, Verification, Verified, verify};

use pinproof_core::{Check, Inspection, Progress, Scene};
use pinproof_project::config::{Pin, Script};
use pinproof_project::suite::{Domain, ProjectSuite};
use pinproof_reports::{Evidence, GUARDS};
use pinproof_scratch::build::Toolchain;
use pinproof_scratch::git::Repository;
use pinproof_scratch::{Cache, Subject};
use std::path::{Path, PathBuf};

/// What every command works with.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub subject: &'a dyn Subject,
    pub checks: &'a [&'a dyn Check],
    /// Those of the checks that pinproof.toml declares. Empty until the sides are known.
    pub project_suites: &'a [ProjectSuite],
    pub domain_of: DomainOf,
    /// Gives the checks that generate no cases, for a project with these pins.
    pub inspections_of: fn(&[Pin]) -> Vec<Box<dyn Inspection>>,
    pub cache: &'a Cache,
    pub progress: &'a dyn Progress,
}

/// Gives the built-in inputs and judge for a project's suite, if its name has any.
pub type DomainOf = fn(&Script) -> pinproof_scratch::Result<Option<Box<dyn Domain>>>;

pub type Result<T> = std::result::Result<T, Error>;

/// Why a command has no verdict to give.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0}")]
    Usage(String),
    #[error(transparent)]
    Scratch(#[from] pinproof_scratch::Error),
    #[error(transparent)]
    Mutate(#[from] pinproof_mutate::Error),
    /// A replay whose build or probe failed.
    #[error("{0}")]
    Inconclusive(String),
}

impl<'a> Context<'a> {
    /// Runs `work` with a project's suites after the built-in ones.
    fn with_suites<T>(&self, project_suites: &[ProjectSuite], work: impl FnOnce(&Context) -> T) -> T {
        let own = project_suites.iter().map(|suite| suite as &dyn Check);
        work(&Context { checks: &Vec::from_iter(self.checks.iter().copied().chain(own)), project_suites, ..*self })
    }

    fn without_project_suites(&self) -> Self {
        Self { checks: &self.checks[..self.checks.len() - self.project_suites.len()], project_suites: &[], ..*self }
    }

    fn scene<'b>(
        &'b self,
        check: &dyn Inspection,
        sides: &'b [sides::Resolved; 2],
        single_tree: bool,
        toolchain: &'b Toolchain,
    ) -> Scene<'b> {
        let sides = sides.each_ref().map(|side| if check.builds() { &side.snapshot } else { side.own() });
        Scene { sides, onto: None, single_tree, toolchain, cache: self.cache, progress: self.progress }
    }

    fn project_suite(&self, check: &dyn Check) -> Option<&'a ProjectSuite> {
        self.project_suites.iter().find(|suite| suite.script.name == check.name())
    }

    fn check(&self, name: &str) -> Result<&'a dyn Check> {
        self.checks.iter().copied().find(|check| check.name() == name).ok_or_else(|| {
            let known = Vec::from_iter(self.checks.iter().map(|check| check.name())).join(", ");
            let more = (self.inspections_of)(&[]).into_iter().map(|check| check.name()).chain([GUARDS]);
            let more = Vec::from_iter(more).join(", ");
            Error::Usage(format!("there is no suite `{name}`; the suites are {known}, and in an audit {more}. pinproof.toml declares more"))
        })
    }
}

/// `init`: writes a pinproof.toml and a probe for the project here, and returns their paths.
pub fn init(context: &Context) -> Result<Vec<PathBuf>> {
    let top = project_top();
    let snapshot = pinproof_scratch::source::Source::Folder(top.clone()).resolve(context.subject, context.cache)?;
    let own = snapshot.outside_subject();
    Ok(pinproof_project::init::init(&top, &own, &|path| std::fs::read_to_string(top.join(path)).unwrap_or_default())?)
}

/// The named evidence, by its file or its folder, or else the last run's.
pub fn read_evidence(named: Option<&Path>, cache: &Cache) -> Result<Evidence> {
    output::Output::read_evidence(
        &named.map_or_else(|| output::Output::of_last_run(None, cache), |path| Ok(path.into()))?,
    )
}

fn git_user() -> Option<String> {
    Repository { folder: ".".into() }.user()
}

/// The top of the repository that the command runs in, as a relative path; the current folder if there is none.
fn project_top() -> PathBuf {
    match folder_below_top().matches('/').count() {
        0 => ".".into(),
        depth => std::iter::repeat_n("..", depth).collect(),
    }
}

/// The current folder, from that top: empty, or ending in `/`.
fn folder_below_top() -> String {
    let below_top = || {
        let (top, here) = (Repository::around(Path::new("."))?.folder, Path::new(".").canonicalize().ok()?);
        Some(here.strip_prefix(top).ok()?.iter().map(|part| format!("{}/", part.display())).collect())
    };
    below_top().unwrap_or_default()
}
