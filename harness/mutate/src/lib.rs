//! The mutation runner: guards, their mutants, and the status of each, given something that can kill.

mod blame;
mod board;
mod command;
mod declared;
mod diagnostic;
mod find;
pub mod hooks;
mod journal;
mod lab;
mod language;
mod mutant;
mod rewrite;
mod suite;
mod workers;

pub use command::{TestCommand, Tests};
pub use declared::Declared;
pub use find::{Found, find};
pub use journal::{Fate, Journal, Kill};
pub use lab::{Killer, Lab};
pub use language::Language;
pub use mutant::{Mutant, Source};
pub use rewrite::Files;
pub use suite::{Budget, Build, Builder, BuiltIn, Suite};

pub type Result<T> = std::result::Result<T, Error>;

/// Why there is no score.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The killer does not pass on the unchanged code. `log` is all that it printed.
    #[error("{reason}")]
    Baseline { reason: String, log: String },
    #[error(transparent)]
    Probe(#[from] pinproof_core::Error),
    #[error(transparent)]
    Scratch(#[from] pinproof_scratch::Error),
    #[error(transparent)]
    Process(#[from] pinproof_process::Error),
    #[error("in the scratch copy: {0}")]
    Io(#[from] std::io::Error),
}
