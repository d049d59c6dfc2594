//! What a suite provides: a case, a generator, a probe and a judge.

use crate::probe::{Probe, Reply, Request};
use crate::{Choices, Examination, Hints, Result};
use pinproof_reports::{Grid, Signature};
use pinproof_scratch::build::{Project, Recipe, Toolchain};
use pinproof_scratch::source::SubjectTree;
use serde::{Serialize, de::DeserializeOwned};
use std::collections::BTreeMap;
use std::hash::{BuildHasher, Hash};

/// Counted after the kind of case.
pub const BOTH_THROW: &str = "both sides throw";
pub const BOTH_ECHO: &str = "both sides give the case back";

pub trait Suite: Sync {
    /// Plain data, saved as readable JSON.
    type Case: Clone + Serialize + DeserializeOwned + Send + Sync;

    /// Cases that one probe process serves before it is replaced.
    const BATCH: u64;
    /// Whether the probe repeats each case itself, so that a program that is on both sides need run it only once.
    const REPEATS_CASES: bool = false;
    /// Whether its files hold so much other code that a change counts as examined only where it is seen to run.
    const IS_TRACED: bool = false;
    /// Whether `fuzz` runs it.
    const IS_FUZZED: bool = false;

    fn name(&self) -> &'static str;

    /// How many cases to generate unless the user says. 0 for a suite that has only listed ones.
    fn default_cases(&self) -> u64;

    /// How many cases a full list has, such as a matrix. They all run, before the generated ones.
    fn listed_cases(&self) -> u64 {
        0
    }

    /// The choices from which `generate` makes listed case number `index`.
    fn listed_choices(&self, _index: u64) -> Vec<u64> {
        Vec::new()
    }

    /// The part of the list that these cases make up, in a few words.
    fn region(&self, _indices: &[u64]) -> Option<String> {
        None
    }

    /// The same part as a picture: one for each matrix that holds some of these cases.
    fn grids(&self, _indices: &[u64]) -> Vec<Grid> {
        Vec::new()
    }

    /// False for a file of the subject that this suite's probe cannot be built from. Saves a build.
    fn may_read(&self, _path: &str) -> bool {
        true
    }

    /// False for a file that its probe may be built from, but whose change is for other suites to examine.
    fn is_called_for_by(&self, path: &str) -> bool {
        self.may_read(path)
    }

    /// Why this suite has nothing to run on such a tree or platform, if so.
    fn obstacle(&self, _tree: &SubjectTree, _toolchain: &Toolchain) -> Option<&'static str> {
        None
    }

    /// Whether it runs the model of `--model`, which then selects it.
    fn uses_model(&self) -> bool {
        false
    }

    /// How to build this suite's probe against one side.
    /// A project's suite has none: its own commands build its probe.
    fn recipe(&self, _project: &Project) -> pinproof_scratch::Result<Recipe> {
        Ok(Recipe::default())
    }

    fn generate(&self, choices: &mut Choices, hints: &Hints) -> Self::Case;

    /// Cases that every run has, before the generated ones.
    fn standing_cases(&self, _hints: &Hints) -> Result<Vec<Self::Case>> {
        Ok(Vec::new())
    }

    /// The file extensions that this suite reads from `--inputs`.
    fn input_extensions(&self) -> &'static [&'static str] {
        &[]
    }

    /// The cases in one of the user's files, or what is wrong with it.
    fn read_input(&self, _extension: &str, _content: &[u8]) -> std::result::Result<Vec<Self::Case>, String> {
        Ok(Vec::new())
    }

    /// Runs cases with known answers, and describes the first wrong one.
    fn failed_canary(&self, probe: &mut Probe) -> Result<Option<String>>;

    /// A cheap request for the case. Sides that reply alike need no closer look.
    fn screen(&self, case: &Self::Case) -> Request;

    /// A request that runs the same code as the case, and need not tell anything. Only for a suite that `IS_TRACED`.
    fn rehearsal(&self, case: &Self::Case) -> Request {
        self.screen(case)
    }

    /// Whether two replies to the screening request say the same, if they hold more than results.
    fn are_alike(&self, [base, head]: &[Reply; 2]) -> bool {
        base.same_as(head)
    }

    /// Whether to judge case number `index` against the references even though the sides agree.
    fn is_spot_checked(&self, case: &Self::Case, index: u64) -> bool;

    /// Runs the case in detail on both sides and returns every difference.
    fn examine(&self, case: &Self::Case, sides: &mut Sides) -> Result<Examination<Self::Case>>;

    /// What the counts of a whole run say of its worth.
    fn conclude(&self, _counts: &BTreeMap<String, u64>) -> Conclusion {
        Conclusion::default()
    }

    /// The kind of case, counted in the evidence.
    fn kind(&self, case: &Self::Case) -> &'static str;

    /// Cases that are one step simpler, for a suite whose cases are too slow to shrink by their tapes alone.
    fn simpler(&self, _case: &Self::Case) -> Vec<Self::Case> {
        Vec::new()
    }

    /// How many simpler cases to try for a finding whose case is this large, in bytes of JSON plus obscurity.
    fn shrink_attempts(&self, size: usize) -> usize;

    /// Whether a sound side may differ from itself in this way. That is no sign of instability, which would excuse
    /// base and blame head.
    fn may_vary(&self, _: &Signature) -> bool {
        false
    }

    /// How hard the case is to read, beyond its length. A finding shows its lightest case.
    fn obscurity(&self, case: &Self::Case) -> usize;

    /// The case in one line.
    fn title(&self, case: &Self::Case) -> String;
}

#[derive(Default)]
pub struct Conclusion {
    /// What the run does not prove.
    pub caveats: Vec<String>,
    /// Why it proves nothing, if it does not.
    pub failure: Option<String>,
}

/// The probes of the two sides, while one case is examined. `check` puts one tree on both.
pub struct Sides<'a> {
    pub base: &'a mut Probe,
    pub head: &'a mut Probe,
    screened: Option<[Reply; 2]>,
}

impl<'a> Sides<'a> {
    pub(crate) fn new([base, head]: [&'a mut Probe; 2], screened: Option<[Reply; 2]>) -> Self {
        Self { base, head, screened }
    }

    /// The replies to the examined case's screening request, which is asked at most once.
    pub fn screened(&mut self, request: impl FnOnce() -> Request) -> Result<&[Reply; 2]> {
        let replies = self.screened.take().map_or_else(|| self.ask(&request()), Ok)?;
        Ok(self.screened.insert(replies))
    }

    /// Base's reply and head's.
    pub fn ask(&mut self, request: &Request) -> Result<[Reply; 2]> {
        Ok([self.base.ask(request)?, self.head.ask(request)?])
    }

    pub fn both(&mut self) -> [&mut Probe; 2] {
        [self.base, self.head]
    }
}

/// A quick hash for use within one run.
pub fn digest(value: &impl Hash) -> u64 {
    rustc_hash::FxBuildHasher.hash_one(value)
}
