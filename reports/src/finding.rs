//! A finding: one cause of differences, with its smallest case.

use crate::{Grid, Novelty, Remembered, RunError};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// What a difference means. Ordered from the most to the least severe.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Class {
    /// Head breaks a reference or property that base keeps.
    Regressed,
    /// The sides differ and no reference prefers either, or both are wrong in different ways.
    Changed,
    /// A side does not repeat its own result.
    Unstable,
    /// Base breaks a reference and head passes every one.
    Fixed,
    /// The sides differ and are shown to mean the same.
    Benign,
    /// Both sides break a reference with the same outcome.
    Preexisting,
}

impl Class {
    pub const ALL: [Self; 6] =
        [Self::Regressed, Self::Changed, Self::Unstable, Self::Fixed, Self::Benign, Self::Preexisting];

    /// The class of two unequal results, given which of them break a reference.
    pub fn of_difference(base_is_wrong: bool, head_is_wrong: bool) -> Self {
        match (base_is_wrong, head_is_wrong) {
            (false, true) => Self::Regressed,
            (true, false) => Self::Fixed,
            _ => Self::Changed,
        }
    }

    pub fn blocks(self, exact: bool) -> bool {
        match self {
            Self::Regressed | Self::Changed | Self::Unstable => true,
            Self::Fixed | Self::Benign => exact,
            Self::Preexisting => false,
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Regressed => "regressed",
            Self::Changed => "changed",
            Self::Unstable => "unstable",
            Self::Fixed => "fixed",
            Self::Benign => "benign",
            Self::Preexisting => "preexisting",
        }
    }
}

/// What the cases of one finding have in common. A finding's id is a hash of this and its suite.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
pub struct Signature {
    /// What was compared.
    pub check: String,
    /// Where it differs: a sampler stage, a schema keyword, a GBNF construct.
    pub site: String,
    /// The kind of outcome on base.
    pub base: String,
    /// The kind of outcome on head.
    pub head: String,
}

impl Signature {
    pub fn new(check: &str, site: &str, base: &str, head: &str) -> Self {
        Self { check: check.into(), site: site.into(), base: base.into(), head: head.into() }
    }
}

/// What one side gave on a case.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Observation {
    /// One line.
    pub summary: String,
    /// The grammar or candidate list behind the summary; reports show the diff of the two.
    pub detail: String,
    /// The end of what the subject printed while the case was confirmed.
    pub log: String,
    /// For a kernel that has a reference, the error on each thread count.
    #[serde(default)]
    pub errors: Vec<RunError>,
}

impl Observation {
    pub fn new(summary: impl Into<String>, detail: impl Into<String>) -> Self {
        Self { summary: summary.into(), detail: detail.into(), ..Self::default() }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Finding {
    pub id: String,
    pub suite: String,
    pub class: Class,
    pub title: String,
    pub signature: Signature,
    /// The smallest case that shows it.
    pub case: Value,
    /// Cases that must run first in the same process; empty unless the subject keeps state between cases.
    pub after: Vec<Value>,
    pub base: Observation,
    pub head: Observation,
    /// How many cases showed it.
    pub count: u64,
    /// A few unlike cases with the same signature, one line each.
    pub others: Vec<String>,
    /// For an `unstable` finding: base does not repeat itself either, so it does not block.
    pub base_unstable: bool,
    pub accepted: bool,
    /// A case of this accepted finding has changed in another way too, and no finding shows how.
    pub drifted: bool,
    /// The reason that was given when this id was accepted.
    pub reason: Option<String>,
    /// Why an acceptance of this id does not hold, or which remembered cause it undoes.
    pub note: Option<String>,
    /// The user's files that show it.
    pub inputs: Vec<String>,
    /// Lines of head that it concerns: where it is declared or written first, then where it is used.
    #[serde(default)]
    pub places: Vec<Place>,
    /// Where it lies in each of the suite's matrices that shows it.
    #[serde(default)]
    pub grids: Vec<Grid>,
    /// Only from `fuzz --state`.
    #[serde(default)]
    pub remembered: Option<Remembered>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
pub struct Place {
    /// From the top of head.
    pub file: String,
    /// Counted from 1.
    pub line: u32,
    pub text: String,
}

impl Place {
    pub(crate) fn name(&self) -> String {
        format!("{}:{}", self.file, self.line)
    }

    pub(crate) fn quote(&self) -> String {
        format!("{}: {}", self.name(), self.text.trim().replace('\n', " "))
    }
}

impl Finding {
    pub fn blocks(&self, exact: bool) -> bool {
        self.class.blocks(exact) && !self.accepted && !self.base_unstable && self.novelty() != Some(Novelty::Known)
    }

    pub fn novelty(&self) -> Option<Novelty> {
        self.remembered.as_ref().map(|remembered| remembered.novelty)
    }
}
