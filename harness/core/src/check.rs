//! A check turns two trees into findings. This is all that an audit knows of a suite.

use crate::{Explored, Explorer, Narrator, Result, Samples, Suite, Tally, Timing, run};
use pinproof_reports::{Finding, Shard};
use pinproof_scratch::ContentId;
use pinproof_scratch::build::{Executable, Project, Recipe, Toolchain};
use pinproof_scratch::source::SubjectTree;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

/// Hears what a run is doing. Called from many threads.
pub trait Progress: Sync {
    /// A stage begins; `total` is 0 if its length is unknown.
    fn stage(&self, name: &str, total: u64);
    fn reached(&self, done: u64, total: u64);
}

impl Progress for () {
    fn stage(&self, _: &str, _: u64) {}
    fn reached(&self, _: u64, _: u64) {}
}

/// With neither limit, a suite runs its default number of cases.
#[derive(Clone, Copy, Debug, Default)]
pub struct Budget {
    pub cases: Option<u64>,
    pub time: Option<Duration>,
    /// Only this share of the cases is run.
    pub shard: Option<Shard>,
}

/// A case from one of the user's files.
#[derive(Clone, Debug)]
pub struct UserCase {
    pub file: String,
    pub case: Value,
}

/// Findings that were accepted between one pair of trees.
#[derive(Clone, Serialize, Deserialize)]
pub struct Accepted {
    pub ids: BTreeSet<String>,
    /// The probes of that pair, or `None` if they are built from the same files as today's.
    pub sides: Option<[Executable; 2]>,
}

pub struct Plan<'a> {
    /// Base's probe and head's.
    pub sides: &'a [Executable; 2],
    /// Both sides are one tree, and every broken reference is a finding against it.
    pub single_tree: bool,
    pub seed: u64,
    pub budget: Budget,
    pub exact: bool,
    /// The numbers in the lines that changed.
    pub constants: &'a [f64],
    /// The ops that the run is narrowed to; empty for all.
    pub ops: &'a [String],
    pub inputs: &'a [UserCase],
    /// Cases that were saved because they show what the generated ones miss.
    pub corpus: &'a [Value],
    pub accepted: &'a [Accepted],
    /// What a fuzzer has found beforehand.
    pub explored: Option<&'a Explored>,
    pub timing: &'a Timing,
    pub progress: &'a dyn Progress,
}

impl<'a> Plan<'a> {
    /// Two trees, the default budget and nothing of the user's.
    pub fn of(sides: &'a [Executable; 2]) -> Self {
        let (single_tree, seed, budget, exact, constants, ops, inputs, corpus, accepted, explored) = Default::default();
        Self {
            sides,
            single_tree,
            seed,
            budget,
            exact,
            constants,
            ops,
            inputs,
            corpus,
            accepted,
            explored,
            timing: Timing::USUAL,
            progress: &(),
        }
    }

    pub(crate) fn has_acceptance_of(&self, id: &str) -> bool {
        self.accepted.iter().any(|accepted| accepted.ids.contains(id))
    }
}

#[derive(Default)]
pub struct Outcome {
    pub findings: Vec<Finding>,
    /// Cases that reached a comparison.
    pub cases: u64,
    pub counts: BTreeMap<String, u64>,
    /// The user's files with a case that neither side can use.
    pub unusable_inputs: BTreeSet<String>,
    pub measurements: BTreeMap<String, Value>,
    /// What the run does not prove.
    pub caveats: Vec<String>,
    /// Why the run proves nothing, if it does not.
    pub failure: Option<String>,
    /// For a shard. The rest then tells only of its own cases.
    pub share: Option<Share>,
}

impl Outcome {
    /// Whether the run has shown enough that it cannot be clear.
    pub fn is_settled(&self, exact: bool) -> bool {
        self.failure.is_some() || self.findings.iter().any(|finding| finding.blocks(exact))
    }
}

/// What a shard adds to a run.
pub struct Share {
    pub tally: Tally,
    /// Equal for shards that number the same cases alike.
    pub basis: ContentId,
    /// How many cases the other shards are known to run.
    pub elsewhere: u64,
}

pub trait Check: Narrator + Sync {
    fn name(&self) -> &'static str;
    fn recipe(&self, project: &Project) -> pinproof_scratch::Result<Recipe>;
    fn default_cases(&self) -> u64;
    fn may_read(&self, path: &str) -> bool;
    fn is_called_for_by(&self, path: &str) -> bool;
    fn obstacle(&self, tree: &SubjectTree, toolchain: &Toolchain) -> Option<&'static str>;
    fn uses_model(&self) -> bool;
    fn input_extensions(&self) -> &'static [&'static str];
    fn read_input(&self, extension: &str, content: &[u8]) -> std::result::Result<Vec<Value>, String>;
    fn run(&self, plan: &Plan) -> Result<Outcome>;

    /// The cases that `run` would run, and more like them.
    fn samples<'a>(&'a self, plan: &'a Plan) -> Result<Box<dyn Samples + 'a>>;

    fn is_fuzzed(&self) -> bool;

    /// Runs the cases whose choices a fuzzer makes.
    fn explorer<'a>(&'a self, plan: &'a Plan) -> Result<Box<dyn Explorer + 'a>>;

    /// What is wrong with a saved case.
    fn flaw_of(&self, case: &Value) -> Option<String>;

    fn is_traced(&self) -> bool;

    /// A check that measures time runs only when it is asked for. It has no cases to save or sample, and is never reused.
    fn is_timed(&self) -> bool {
        false
    }

    /// Runs up to `cases` of the plan's cases on head's traced probe, until `is_enough`.
    fn rehearse(&self, plan: &Plan, traced: &Executable, cases: u64, is_enough: &dyn Fn() -> bool) -> Result<()>;

    /// Runs a finding's case again. Returns the finding as it shows now, and whatever else the case shows.
    fn replay(&self, finding: &Finding, sides: &[Executable; 2]) -> Result<Vec<Finding>>;
}

impl<S: Suite> Check for S {
    fn name(&self) -> &'static str {
        Suite::name(self)
    }

    fn recipe(&self, project: &Project) -> pinproof_scratch::Result<Recipe> {
        Suite::recipe(self, project)
    }

    fn obstacle(&self, tree: &SubjectTree, toolchain: &Toolchain) -> Option<&'static str> {
        Suite::obstacle(self, tree, toolchain)
    }

    fn uses_model(&self) -> bool {
        Suite::uses_model(self)
    }

    fn default_cases(&self) -> u64 {
        Suite::default_cases(self)
    }

    fn may_read(&self, path: &str) -> bool {
        Suite::may_read(self, path)
    }

    fn is_called_for_by(&self, path: &str) -> bool {
        Suite::is_called_for_by(self, path)
    }

    fn input_extensions(&self) -> &'static [&'static str] {
        Suite::input_extensions(self)
    }

    fn read_input(&self, extension: &str, content: &[u8]) -> std::result::Result<Vec<Value>, String> {
        Ok(Suite::read_input(self, extension, content)?.iter().map(run::to_json).collect())
    }

    fn run(&self, plan: &Plan) -> Result<Outcome> {
        run::run(self, plan)
    }

    fn samples<'a>(&'a self, plan: &'a Plan) -> Result<Box<dyn Samples + 'a>> {
        Ok(Box::new(run::Run::new(self, plan)?))
    }

    fn is_fuzzed(&self) -> bool {
        S::IS_FUZZED
    }

    fn explorer<'a>(&'a self, plan: &'a Plan) -> Result<Box<dyn Explorer + 'a>> {
        Ok(Box::new(run::Exploring::new(run::Run::new(self, plan)?)))
    }

    fn flaw_of(&self, case: &Value) -> Option<String> {
        serde_json::from_value::<S::Case>(case.clone()).err().map(|cause| cause.to_string())
    }

    fn is_traced(&self) -> bool {
        S::IS_TRACED
    }

    fn rehearse(&self, plan: &Plan, traced: &Executable, cases: u64, is_enough: &dyn Fn() -> bool) -> Result<()> {
        run::Run::new(self, plan)?.rehearse(traced, cases, is_enough)
    }

    fn replay(&self, finding: &Finding, sides: &[Executable; 2]) -> Result<Vec<Finding>> {
        run::replay(self, finding, sides)
    }
}
