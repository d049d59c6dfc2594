//! Conditions on the verdict that are not findings.

use crate::Evidence;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A condition on the verdict that is not a finding.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Gate {
    pub name: String,
    pub kind: GateKind,
    pub status: GateStatus,
    /// What it asks for, or how it ended. One line.
    #[serde(default)]
    pub detail: String,
    /// It is listed, and does not hold the verdict while it is pending.
    #[serde(default)]
    pub after_merge: bool,
    #[serde(default)]
    pub receipt: Option<Receipt>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum GateKind {
    /// Head committed an acceptance or a change to a check, which counts once the runner passes `--approve`.
    Approval,
    /// A command that must succeed.
    Command,
    /// A result from real hardware, which `attest` records.
    Receipt,
    /// A finding that the change must fix.
    ExpectedFix,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum GateStatus {
    Passed,
    Pending,
    Failed,
}

/// Someone's word that a gate passed or failed on one head.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Receipt {
    pub gate: String,
    /// The commit, or the tree hash of a source that has none.
    pub head: String,
    pub passed: bool,
    pub author: String,
    /// In RFC 3339.
    pub time: String,
    pub note: Option<String>,
    pub files: Vec<AttestedFile>,
    /// One for each of the files that is pinproof's own evidence.
    #[serde(default)]
    pub runs: Vec<AttestedRun>,
}

/// What an audit was of, beside its head. A pass counts only in an audit of the same.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct AttestedRun {
    /// Base's tree hash. Absent for a run on one tree.
    pub base: Option<String>,
    /// The hash of the checks that were in force. Absent but for `audit`.
    pub policy: Option<String>,
    /// The SHA-256 of `--model`.
    pub model: Option<String>,
}

impl AttestedRun {
    pub fn of(evidence: &Evidence) -> Self {
        Self {
            base: evidence.base.as_ref().map(|base| base.tree.clone()),
            policy: evidence.asked.as_ref().map(|asked| asked.policy.clone()),
            model: evidence.environment.model.as_ref().map(|model| model.sha256.clone()),
        }
    }

    /// How this run is unlike the audit that it is to count in. An audit without a model leaves that open.
    pub fn unlike(&self, audit: &Self) -> Option<&'static str> {
        let differ = |own: &Option<String>, other: &Option<String>| own.is_some() && other.is_some() && own != other;
        match () {
            () if differ(&self.base, &audit.base) => Some("against another base"),
            () if differ(&self.policy, &audit.policy) => Some("under another pinproof.toml"),
            () if audit.model.is_some() && self.model != audit.model => Some("without the audit's --model"),
            () => None,
        }
    }
}

impl Receipt {
    /// Why it does not count in this audit, if so.
    pub fn unlike(&self, audit: &AttestedRun) -> Option<&'static str> {
        self.runs.iter().filter(|_| self.passed).find_map(|run| run.unlike(audit))
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct AttestedFile {
    pub name: String,
    pub bytes: u64,
    pub sha256: String,
}

impl Gate {
    pub fn new(name: impl Into<String>, kind: GateKind, status: GateStatus, detail: impl Into<String>) -> Self {
        Self { name: name.into(), kind, status, detail: detail.into(), after_merge: false, receipt: None }
    }

    pub fn settle(&mut self, receipt: Receipt) {
        (self.status, self.receipt) = (GateStatus::of(receipt.passed), Some(receipt));
    }

    /// The same, if the receipt counts in this audit.
    pub fn settle_in(&mut self, audit: &AttestedRun, receipt: Receipt) {
        match receipt.unlike(audit) {
            Some(how) => self.detail += &format!("; a receipt is for a run {how}"),
            None => self.settle(receipt),
        }
    }

    /// Whether the verdict waits for it.
    pub fn is_awaited(&self) -> bool {
        self.status == GateStatus::Pending && !self.after_merge
    }
}

impl GateKind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Approval => "approval",
            Self::Command => "command",
            Self::Receipt => "receipt",
            Self::ExpectedFix => "expected-fix",
        }
    }
}

impl GateStatus {
    pub fn of(has_passed: bool) -> Self {
        if has_passed { Self::Passed } else { Self::Failed }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Passed => "passed",
            Self::Pending => "pending",
            Self::Failed => "failed",
        }
    }
}
