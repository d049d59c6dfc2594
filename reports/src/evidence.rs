//! The contents of `evidence.json`.

use crate::{Delta, Finding, Gate, Mutant, Shard, Verdict};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// The version of every file that users keep: evidence, findings and acceptances.
pub const SCHEMA_VERSION: u32 = 1;

/// Everything that one run showed, and for which trees.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Evidence {
    pub schema_version: u32,
    pub verdict: Verdict,
    pub seed: u64,
    /// Whether `fixed` and `benign` findings block too.
    pub exact: bool,
    pub environment: Environment,
    /// Absent for a run on one tree.
    pub base: Option<Side>,
    pub head: Side,
    pub suites: Vec<SuiteReport>,
    pub findings: Vec<Finding>,
    /// Filled by `mutate` and the `guards` suite.
    pub mutants: Vec<Mutant>,
    pub gates: Vec<Gate>,
    /// Changed files that nothing examined.
    pub uncovered: Vec<String>,
    /// Code changed, and no suite examined any of it.
    pub change_unexamined: bool,
    /// Code that has gone from where a check sees it to where none does. It makes the change unexamined.
    #[serde(default)]
    pub out_of_sight: Vec<Move>,
    /// The branch that head is to be merged into, as it stood during the audit.
    #[serde(default)]
    pub onto: Option<Branch>,
    /// Who ran it, in their own words.
    #[serde(default)]
    pub auditor: Option<String>,
    /// Absent but for `audit`.
    #[serde(default)]
    pub asked: Option<Asked>,
    /// What has become of an earlier audit's findings, for `--since`.
    #[serde(default)]
    pub delta: Option<Delta>,
    /// It is only this part of a run, and so is never `clear`. Absent for a whole run, merged or not.
    #[serde(default)]
    pub shard: Option<Shard>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Move {
    pub from: String,
    pub to: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Branch {
    pub name: String,
    pub commit: String,
}

/// The options of an audit that decide what it has to contain.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Asked {
    /// Those that `--suite` named.
    pub suites: Vec<String>,
    pub full: bool,
    pub cases: Option<u64>,
    pub seconds: Option<f64>,
    pub ops: Vec<String>,
    pub inputs: Vec<String>,
    pub cmake_args: Vec<String>,
    pub approve: Option<String>,
    /// The ids that `--expect-fixed` named.
    pub expect_fixed: Vec<String>,
    /// A hash of the suites, gates, rules and pins that were in force.
    pub policy: String,
}

/// The machine and tools that produced the evidence.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Environment {
    pub pinproof: String,
    pub compiler: String,
    /// The CMake options that both sides were given.
    pub flags: Vec<String>,
    pub cpu: String,
    pub os: String,
    /// The triple that the probes were compiled for, if one was named.
    #[serde(default)]
    pub target: Option<String>,
    /// The command that they were started with.
    #[serde(default)]
    pub runner: Option<String>,
    /// The ggml device that ran the kernels, if not the CPU.
    #[serde(default)]
    pub device: Option<String>,
    /// The runner's own pinproof.toml, if the project's suites came from one.
    #[serde(default)]
    pub config: Option<String>,
    /// The user's own model, if one was named.
    #[serde(default)]
    pub model: Option<Model>,
    /// Whether the code under test was built with sanitizers, as it is for `fuzz`.
    #[serde(default)]
    pub sanitized: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Model {
    pub path: String,
    /// Of its file; for a split model, of its files one after another.
    pub sha256: String,
    pub architecture: String,
}

/// One of the compared trees.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Side {
    /// The source as the user named it, without credentials.
    pub source: String,
    /// A `SRC` that gives this source again: revisions are resolved to commits, and paths start at the project's top.
    pub pinned: String,
    pub commit: Option<String>,
    /// The hash of every path and its content.
    pub tree: String,
    /// The same hash over the part of llama.cpp that builds can read.
    pub subject_tree: String,
    /// The files differ from `commit`.
    pub dirty: bool,
    /// llama.cpp's own commit or version, where the source tells it.
    pub llama_cpp: Option<String>,
    /// llama.cpp's whole commit id, where the source tells it.
    #[serde(default)]
    pub llama_cpp_commit: Option<String>,
}

impl Side {
    /// Its commit, or else its tree.
    pub fn name(&self) -> &str {
        self.commit.as_deref().unwrap_or(&self.tree)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum SuiteStatus {
    Ran,
    Unchanged,
    NotApplicable,
    NotSelected,
    Failed,
}

impl SuiteStatus {
    pub fn name(self) -> &'static str {
        match self {
            Self::Ran => "ran",
            Self::Unchanged => "unchanged",
            Self::NotApplicable => "not-applicable",
            Self::NotSelected => "not-selected",
            Self::Failed => "failed",
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct SuiteReport {
    pub name: String,
    pub status: SuiteStatus,
    pub reason: String,
    /// Cases that reached a comparison.
    pub cases: u64,
    pub seconds: f64,
    /// How often the cases reached each kind of input or outcome.
    pub features: BTreeMap<String, u64>,
    /// What head gave on the cases that every run has, by name.
    #[serde(default)]
    pub measurements: BTreeMap<String, serde_json::Value>,
    /// What the run does not prove.
    #[serde(default)]
    pub caveats: Vec<String>,
    /// What was done to each side's scratch copy to make an oracle of it.
    #[serde(default)]
    pub edits: Vec<AppliedEdit>,
    /// The user's files with a case that neither side can use.
    pub unusable_inputs: Vec<String>,
    /// Absent when nothing was built.
    pub input_hashes: Option<InputHashes>,
    /// The result comes from the cache, from a run on identical inputs.
    #[serde(default)]
    pub reused: bool,
    /// How many of the findings are its own.
    #[serde(default)]
    pub findings: usize,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct AppliedEdit {
    /// `base` or `head`.
    pub side: String,
    pub description: String,
    /// A unified diff.
    pub diff: String,
}

impl SuiteReport {
    /// The report of a suite that ran no case.
    pub fn idle(name: &str, status: SuiteStatus, reason: impl Into<String>) -> Self {
        let (name, reason) = (name.to_owned(), reason.into());
        Self {
            name,
            status,
            reason,
            cases: 0,
            seconds: 0.0,
            features: BTreeMap::new(),
            measurements: BTreeMap::new(),
            caveats: Vec::new(),
            edits: Vec::new(),
            unusable_inputs: Vec::new(),
            input_hashes: None,
            reused: false,
            findings: 0,
        }
    }
}

/// For each side, a hash of the files that a suite's probe is built from, build files included.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct InputHashes {
    pub base: String,
    pub head: String,
}

impl Evidence {
    /// The JSON Schema of `evidence.json`.
    pub fn schema() -> serde_json::Value {
        schemars::schema_for!(Self).to_value()
    }

    pub fn blocking(&self) -> impl Iterator<Item = &Finding> {
        self.findings.iter().filter(|finding| finding.blocks(self.exact))
    }

    pub fn blocking_mutants(&self) -> impl Iterator<Item = &Mutant> {
        self.mutants.iter().filter(|mutant| mutant.blocks)
    }

    /// "base -> head", or the one tree of a `check`.
    pub fn heading(&self) -> String {
        let sides = || self.base.iter().chain([&self.head]);
        let source = |side: &Side| format!("{}{}", side.source, if side.dirty { " (dirty)" } else { "" });
        let sources = sides().map(source).collect::<Vec<_>>().join(" -> ");
        let shard = self.shard.map(|shard| format!(", {shard}")).unwrap_or_default();
        match sides().map(|side| side.llama_cpp.as_deref()).collect::<Option<Vec<_>>>() {
            Some(versions) => format!("{sources} (llama.cpp {}){shard}", versions.join(" -> ")),
            None => sources + &shard,
        }
    }
}
