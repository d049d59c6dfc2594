//! Audits: which suites run on which trees, what is accepted, and the evidence that results.

mod accept;
mod acceptance;
mod audit;
mod inputs;
mod output;
mod probes;
mod reach;
mod replay;
mod sides;
mod stored;
mod traced_reach;

pub use accept::accept;
pub use audit::{Audit, Selection, Trees, audit};
pub use output::{Output, Written};
pub use replay::{Replayed, replay};

use pinproof_core::{Check, Progress};
use pinproof_scratch::git::Repository;
use pinproof_scratch::{Cache, Subject};
use std::path::{Path, PathBuf};

/// What every command works with.
pub struct Context<'a> {
    pub subject: &'a dyn Subject,
    pub checks: &'a [&'a dyn Check],
    pub cache: &'a Cache,
    pub progress: &'a dyn Progress,
}

pub type Result<T> = std::result::Result<T, Error>;

/// Why a command has no verdict to give.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0}")]
    Usage(String),
    #[error(transparent)]
    Scratch(#[from] pinproof_scratch::Error),
    /// A replay whose build or probe failed.
    #[error("{0}")]
    Inconclusive(String),
}

impl Context<'_> {
    fn check(&self, name: &str) -> Result<&dyn Check> {
        self.checks.iter().copied().find(|check| check.name() == name).ok_or_else(|| {
            let known: Vec<&str> = self.checks.iter().map(|check| check.name()).collect();
            Error::Usage(format!("there is no suite `{name}`; the suites are {}", known.join(", ")))
        })
    }
}

/// The top of the repository that the command runs in, as a relative path; the current folder if there is none.
fn project_top() -> PathBuf {
    let below_top = || {
        let (top, here) = (Repository::around(Path::new("."))?.folder, Path::new(".").canonicalize().ok()?);
        Some(here.strip_prefix(top).ok()?.components().count())
    };
    match below_top() {
        None | Some(0) => ".".into(),
        Some(depth) => std::iter::repeat_n("..", depth).collect(),
    }
}
