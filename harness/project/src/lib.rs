//! A project's own suites: pinproof.toml, the scratch oracle that it declares, and the inputs of its probe.

pub mod config;
mod gate;
pub mod init;
pub mod oracle;
mod prepare;
pub mod suite;
mod watch;

pub use gate::GateRun;
pub use prepare::{Prepared, Tree};

pub use pinproof_scratch::{Error, Result};

/// A user's text file, whatever its editor put at its start.
fn decode(bytes: &[u8]) -> String {
    encoding_rs::UTF_8.decode(bytes).0.into_owned()
}
