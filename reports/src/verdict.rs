//! The verdict, which follows from the rest of the evidence.

use crate::mutant::count_by_status;
use crate::{Class, Evidence, Finding, Gate, GateKind, GateStatus, SuiteStatus, text};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    /// Every selected suite ran and nothing blocks.
    Clear,
    /// A finding or a missed mutant blocks, or a gate failed.
    Blocked,
    /// Nothing blocks, but a selected suite failed, code changed and nothing examined it, or this is one shard.
    Inconclusive,
    /// Otherwise clear, but a gate is waiting.
    Pending,
}

impl Evidence {
    /// Sets the verdict. A drifted acceptance holds only while another finding blocks, which may well be its cause.
    pub fn judge(&mut self) {
        if self.blocking().next().is_none() {
            for finding in self.findings.iter_mut().filter(|finding| finding.accepted && finding.drifted) {
                (finding.accepted, finding.reason) = (false, None);
                finding.note = Some("accepted before, but one of its cases has since changed in another way".into());
            }
        }
        self.verdict = Verdict::of(self);
    }
}

impl Verdict {
    fn of(evidence: &Evidence) -> Self {
        if !blockers(evidence).is_empty() {
            Self::Blocked
        } else if evidence.change_unexamined || evidence.shard.is_some() || failed_suites(evidence).next().is_some() {
            Self::Inconclusive
        } else if evidence.gates.iter().any(Gate::is_awaited) {
            Self::Pending
        } else {
            Self::Clear
        }
    }

    pub fn exit_code(self) -> u8 {
        match self {
            Self::Clear => 0,
            Self::Blocked => 1,
            Self::Inconclusive => 3,
            Self::Pending => 4,
        }
    }
}

/// What blocks, each kind in a few words.
fn blockers(evidence: &Evidence) -> Vec<String> {
    let failed = evidence.gates.iter().filter(|gate| gate.status == GateStatus::Failed);
    let gates = failed.map(|gate| format!("{} failed", text::line(&gate.name, 100))).collect();
    [count_by_class(evidence.blocking()), count_by_status(evidence.blocking_mutants()), gates].concat()
}

fn failed_suites(evidence: &Evidence) -> impl Iterator<Item = &str> {
    evidence.suites.iter().filter(|suite| suite.status == SuiteStatus::Failed).map(|suite| suite.name.as_str())
}

/// "2 regressed, 1 changed".
pub(crate) fn count_by_class<'a>(findings: impl Iterator<Item = &'a Finding>) -> Vec<String> {
    let classes: Vec<Class> = findings.map(|finding| finding.class).collect();
    let count = |class| classes.iter().filter(|other| **other == class).count();
    Class::ALL.into_iter().filter(|class| count(*class) > 0).map(|c| format!("{} {}", count(c), c.name())).collect()
}

/// The verdict and its cause, in one sentence.
pub(crate) fn sentence(evidence: &Evidence) -> String {
    let failed: Vec<&str> = failed_suites(evidence).collect();
    if let Some(shard) = evidence.shard {
        let own = match evidence.verdict {
            Verdict::Blocked => format!("BLOCKED: {}.", blockers(evidence).join(", ")),
            _ if failed.is_empty() => "INCONCLUSIVE: nothing blocks so far.".into(),
            _ => format!("INCONCLUSIVE: {} failed.", failed.join(" and ")),
        };
        return format!("{own} This is only {shard}; pinproof merge gives the verdict.");
    }
    match evidence.verdict {
        Verdict::Blocked => format!("BLOCKED: {}.", blockers(evidence).join(", ")),
        Verdict::Inconclusive if failed.is_empty() && !evidence.out_of_sight.is_empty() => {
            "INCONCLUSIVE: code has moved to where no suite examines it.".into()
        }
        Verdict::Inconclusive if failed.is_empty() => "INCONCLUSIVE: code changed and no suite examined it.".into(),
        Verdict::Inconclusive => format!("INCONCLUSIVE: {} failed.", failed.join(" and ")),
        Verdict::Pending => {
            let steps = [
                (
                    GateKind::Approval,
                    "head commits acceptances or changes its checks; review them and pass --approve with its commit.",
                ),
                (GateKind::Receipt, "a gate awaits its result from real hardware; record it with pinproof attest."),
            ];
            let is_awaited = |kind| evidence.gates.iter().any(|gate| gate.kind == kind && gate.is_awaited());
            let steps: Vec<&str> =
                steps.into_iter().filter(|(kind, _)| is_awaited(*kind)).map(|(_, step)| step).collect();
            format!("PENDING: {}", steps.join(" Also, "))
        }
        Verdict::Clear => match evidence.uncovered.len() {
            0 => "CLEAR.".into(),
            1 => "CLEAR, with 1 changed file that no suite examined.".into(),
            files => format!("CLEAR, with {files} changed files that no suite examined."),
        },
    }
}
