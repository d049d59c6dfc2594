//! Audits: which suites run on which trees, what is accepted, and the evidence that results.

mod accept;
mod acceptance;
mod audit;
mod corpus;
mod guards;
mod inputs;
mod output;
mod policy;
mod probes;
mod project_run;
mod reach;
mod replay;
mod session;
mod sides;
mod stored;
mod traced_reach;

pub use accept::accept;
pub use audit::{Audit, Selection, Trees, audit};
pub use guards::{Mutation, mutate};
pub use output::{Output, Written};
pub use replay::{Replayed, replay};

use pinproof_core::{Check, Inspection, Progress};
use pinproof_project::config::{Pin, Script};
use pinproof_project::suite::{Domain, ProjectSuite};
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

    fn project_suite(&self, check: &dyn Check) -> Option<&'a ProjectSuite> {
        self.project_suites.iter().find(|suite| suite.script.name == check.name())
    }

    fn check(&self, name: &str) -> Result<&'a dyn Check> {
        self.checks.iter().copied().find(|check| check.name() == name).ok_or_else(|| {
            let known: Vec<&str> = self.checks.iter().map(|check| check.name()).collect();
            Error::Usage(format!(
                "there is no suite `{name}`; the suites are {}, and in an audit guards. pinproof.toml declares more",
                known.join(", ")
            ))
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
