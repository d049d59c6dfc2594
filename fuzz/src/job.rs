//! What a campaign and its workers tell each other.

use pinproof_core::{Accepted, Explored, Plan};
use pinproof_scratch::build::Executable;
use serde::{Deserialize, Serialize};
use std::io::{self, Write};
use std::path::PathBuf;
use std::time::Duration;

/// Given on a worker's standard input.
#[derive(Serialize, Deserialize)]
pub struct Job {
    pub suite: String,
    /// Each tells its feedback to a file of this worker's.
    pub sides: [Executable; 2],
    pub single_tree: bool,
    pub exact: bool,
    pub constants: Vec<f64>,
    pub own_lines: [crate::OwnLines; 2],
    pub ops: Vec<String>,
    pub accepted: Vec<Accepted>,
    pub seed: u64,
    pub time: Duration,
    pub cases: u64,
    /// libFuzzer's corpus, through which the workers share what they find.
    pub inputs: PathBuf,
    pub store: PathBuf,
    /// Whether this worker minimises the store at its end.
    pub tidies: bool,
}

/// One line of a worker's standard output: what has happened since the last.
#[derive(Default, Serialize, Deserialize)]
pub struct Report {
    pub explored: Explored,
    /// The cases that were not replayed from the store.
    pub searched: u64,
    /// Head's, by number.
    pub branches: Vec<usize>,
    /// Cases that a generator, a probe or a judge of ours failed on.
    pub failures: u64,
    pub first_failure: Option<String>,
    /// Why a case on which the sides differ could not be judged.
    pub unjudged: Option<String>,
    /// Until its next report, the worker judges such a case.
    pub is_judging_difference: bool,
    pub store_failure: Option<String>,
    /// A probe, and the symbol that it lacks. The worker ends.
    pub unbuilt: Option<(PathBuf, String)>,
    /// All that it and its probes have used, in its last report.
    pub cpu: Option<Duration>,
}

impl Report {
    pub fn send(&self) {
        let line = serde_json::to_string(self).expect("a report is plain data");
        if writeln!(io::stdout(), "{line}").is_err() {
            // The campaign is gone. The probes end when their input closes.
            std::process::exit(1);
        }
    }
}

impl Job {
    pub fn plan(&self) -> Plan<'_> {
        let Self { single_tree, seed, exact, ref constants, ref ops, ref accepted, .. } = *self;
        Plan { single_tree, seed, exact, constants, ops, accepted, ..Plan::of(&self.sides) }
    }
}
