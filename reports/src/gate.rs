//! Conditions on the verdict that are not findings.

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
