//! Running compilers and build tools, and telling why one failed.

use super::{Project, SUBJECT};
use crate::{Error, Result};
use pinproof_process::{Limits, confined};
use std::process::Output;

const TOOL_LIMITS: Limits = Limits { cpu_seconds: Some(900) };

impl Project<'_> {
    /// Runs a tool that has to succeed.
    pub(super) fn run(&self, command: &[String]) -> Result<()> {
        succeeded(&self.output_of(command)?, 0)
    }

    /// Runs a tool in the build's folder.
    pub(super) fn output_of(&self, command: &[String]) -> Result<Output> {
        let top = self.path()?;
        let mut process = confined(&command[0], TOOL_LIMITS);
        process.args(&command[1..]).current_dir(&top).env("TMPDIR", self.cache.run_folder());
        // The subject's CMake asks git for a build number, and must not find a repository above the cache.
        process.env("GIT_CEILING_DIRECTORIES", self.cache.root());
        Ok(pinproof_process::run(&mut process, b"")?)
    }
}

/// The error of a tool that failed is its first error line, with `context` lines after it.
pub(super) fn succeeded(output: &Output, context: usize) -> Result<()> {
    if output.status.success() {
        return Ok(());
    }
    let log =
        String::from_utf8_lossy(&[&output.stderr[..], &output.stdout].concat()).replace(&format!("./{SUBJECT}"), "");
    let log = log.replace(SUBJECT, "");
    let is_error = |line: &&str| ["error:", "Error", "multiple definition"].iter().any(|mark| line.contains(mark));
    let start = log.lines().position(|line| is_error(&line)).unwrap_or(0);
    let lines: Vec<&str> =
        log.lines().skip(start).map(str::trim).filter(|line| !line.is_empty()).take(1 + context).collect();
    let first_error = if lines.is_empty() { format!("the tool ended with {}", output.status) } else { lines.join(" ") };
    Err(Error::of_tool(output.status, first_error, log))
}
