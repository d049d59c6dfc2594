//! A check that reads the two trees, and generates no cases.

use crate::Progress;
use pinproof_reports::Finding;
use pinproof_scratch::build::Toolchain;
use pinproof_scratch::source::Snapshot;
use pinproof_scratch::{Cache, Result};
use serde_json::Value;
use std::collections::{BTreeMap, BTreeSet};

pub struct Scene<'a> {
    /// Base and head.
    pub sides: [&'a Snapshot; 2],
    /// The tip of the branch that head is to be merged into, if it has moved on from base.
    pub onto: Option<&'a Snapshot>,
    /// Both sides are one tree, and whatever is broken is a finding against it.
    pub single_tree: bool,
    pub toolchain: &'a Toolchain,
    pub cache: &'a Cache,
    pub progress: &'a dyn Progress,
}

/// Whether an inspection has anything to look at, and why.
pub enum Need {
    NotApplicable(String),
    Unchanged(String),
    Due(String),
}

#[derive(Default)]
pub struct Inspected {
    /// An acceptance covers one for as long as both of its observations stay the same, so they hold no line numbers.
    pub findings: Vec<Finding>,
    /// How many things were compared.
    pub cases: u64,
    pub counts: BTreeMap<String, u64>,
    pub measurements: BTreeMap<String, Value>,
    /// What it does not prove.
    pub caveats: Vec<String>,
    /// Why it proves nothing, if it does not.
    pub failure: Option<String>,
    /// The changed files whose whole change it has judged, by their paths in head.
    pub examined: BTreeSet<String>,
}

pub trait Inspection: Sync {
    fn name(&self) -> &'static str;

    /// Whether `inspect` needs the compilers, and the content of both sides' `subject`.
    fn builds(&self) -> bool;

    /// Every audit and every `verify` asks this, so it runs no compiler, fetches nothing and reads few files.
    fn need(&self, scene: &Scene) -> Result<Need>;

    /// An `Error::Build` fails the inspection. Any other error ends the command.
    fn inspect(&self, scene: &Scene) -> Result<Inspected>;

    /// The URL and the revision of the subject that a side names, for one that does not hold it.
    fn named_subject(&self, _side: &Snapshot, _cache: &Cache) -> Result<Option<(String, String)>> {
        Ok(None)
    }
}
