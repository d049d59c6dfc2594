//! The engine. A [`Suite`] says how to make, run and judge one case; this crate runs many of them
//! on all cores and turns their differences into confirmed, shrunk findings, one for each cause.

pub mod c_tokens;
mod check;
mod choices;
mod difference;
mod hints;
mod inspection;
pub mod probe;
mod run;
mod shrink;
mod strategy;
mod suite;
mod timing;

pub use check::{Accepted, Budget, Check, Outcome, Plan, Progress, Share, UserCase};
pub use choices::{Choices, Slot, SlotKind, Tape};
pub use difference::{Difference, Examination, finding_id};
pub use hints::Hints;
pub use inspection::{Inspected, Inspection, Need, Scene};
pub use run::{
    Explored, Explorer, FEATURE, HEAD_FAILS_CANARY, Lead, Narrator, Sample, Samples, Screening, Tally, new_finding,
};
pub use shrink::{Shrinker, narrow};
pub use strategy::Generated;
pub use suite::{BOTH_ECHO, BOTH_THROW, Conclusion, Sides, Suite, digest};
pub use timing::{Timing, Workload};

use std::path::PathBuf;

/// For each thread that makes or judges cases. Schemas and grammars are read recursively, and users nest them deeply.
pub const STACK_BYTES: usize = 64 << 20;

pub type Result<T> = std::result::Result<T, Error>;

/// A failure of pinproof or its probe. What the subject does is a result, and never one of these.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The probe reached code that its build left out. Widen the build and run again.
    #[error("the probe needs `{symbol}`, and no source of the subject defines it")]
    Unbuilt { program: PathBuf, symbol: String },
    #[error("the probe failed: {0}")]
    Probe(String),
    #[error("the sides cannot be compared on this case: it is too near a limit, or needs a feature that one lacks")]
    NotCompared,
    /// A project's own probe, or one of its fixtures, is broken.
    #[error("{0}")]
    Project(String),
    /// The user asked for something that the built subject turns out not to have.
    #[error("{0}")]
    Usage(String),
    #[error("not a case of this suite: {0}")]
    Case(#[from] serde_json::Error),
}

impl From<std::io::Error> for Error {
    fn from(cause: std::io::Error) -> Self {
        Self::Probe(cause.to_string())
    }
}

impl From<pinproof_process::Error> for Error {
    fn from(cause: pinproof_process::Error) -> Self {
        Self::Probe(cause.to_string())
    }
}
