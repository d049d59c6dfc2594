//! What the runner asks of an audit.

use crate::Result;
use crate::expected_fix::ExpectedFix;
use crate::output::Output;
use crate::since::Since;
use pinproof_core::Budget;
use pinproof_scratch::Cache;
use pinproof_scratch::build::{Platform, Toolchain};
use std::path::PathBuf;

/// Sources as the user named them; `None` is the default.
#[derive(Clone)]
pub enum Trees {
    Two { base: Option<String>, head: Option<String> },
    One(Option<String>),
}

#[derive(Clone)]
pub enum Selection {
    /// The suites whose inputs the change touches.
    Touched,
    All,
    Named(Vec<String>),
}

#[derive(Clone)]
pub struct Audit {
    pub trees: Trees,
    /// The branch that head is to be merged into, if it is not the usual one.
    pub onto: Option<String>,
    pub selection: Selection,
    /// Whether the `guards` suite was asked for.
    pub guards: bool,
    pub inputs: Vec<PathBuf>,
    pub seed: u64,
    pub budget: Budget,
    /// Whether a fuzzer makes the cases. The budget's time is then shared by the suites.
    pub guided: bool,
    /// The seed was drawn at random, so shards do not share it.
    pub has_drawn_seed: bool,
    /// The memory between nights. An audit only replays its corpus.
    pub state: Option<PathBuf>,
    pub exact: bool,
    pub approve: Option<String>,
    pub auditor: Option<String>,
    pub cmake_args: Vec<String>,
    /// Its `model` is filled in by the review, from the next field.
    pub platform: Platform,
    pub model: Option<PathBuf>,
    /// The ops that the run is narrowed to; empty for all.
    pub ops: Vec<String>,
    pub config: Option<PathBuf>,
    pub out: Option<PathBuf>,
    /// The evidence of an earlier audit.
    pub since: Option<PathBuf>,
    /// Findings, by id prefix or file.
    pub expect_fixed: Vec<String>,
}

/// The output folder of a new run, and what that needs of earlier ones.
pub struct Claim {
    pub(crate) command: String,
    pub(crate) output: Output,
    pub(crate) since: Option<Since>,
    pub(crate) expected: Vec<ExpectedFix>,
}

impl Audit {
    /// Comes before all else, the cache included, so that no failure leaves an earlier run's verdict behind.
    pub fn claim_output(&self, command: &str) -> Result<Claim> {
        let output = Output::open(self.out.as_deref(), command)?;
        let since = self.since.as_deref().map(|path| Since::keep(path, &output)).transpose();
        let cache = (!self.expect_fixed.is_empty()).then(Cache::for_user).and_then(|cache| cache.ok());
        let earlier = since.as_ref().ok().and_then(Option::as_ref);
        let expected = self.expect_fixed.iter().map(|name| ExpectedFix::find(name, earlier, &output, cache.as_ref()));
        let expected = expected.collect::<Result<_>>();
        if since.is_err() || expected.is_err() {
            // A slip in a name must not cost the evidence that was meant.
            output.clear_aside()?;
        }
        output.clear()?;
        Ok(Claim { command: command.into(), since: since?, expected: expected?, output })
    }

    /// Enough to say which suites apply, and not to build them.
    pub(crate) fn bare_toolchain(&self) -> Toolchain {
        let mut toolchain = Toolchain::without_compilers();
        toolchain.platform = self.platform.clone();
        toolchain
    }

    /// Whether this run does what a sharded one does only once: inspections, gates and tracing.
    pub(crate) fn leads(&self) -> bool {
        self.budget.shard.is_none_or(|shard| shard.is_first())
    }

    pub(crate) fn is_single(&self) -> bool {
        matches!(self.trees, Trees::One(_))
    }

    /// Whether the suites that it admits run whatever has changed.
    pub(crate) fn forces_suites(&self) -> bool {
        self.is_single() || !matches!(self.selection, Selection::Touched)
    }

    pub(crate) fn names_suites(&self) -> bool {
        matches!(self.selection, Selection::Named(_))
    }

    /// Whether `--suite` leaves this one in.
    pub(crate) fn admits(&self, suite: &str) -> bool {
        !matches!(&self.selection, Selection::Named(names) if names.iter().all(|name| name != suite))
    }
}
