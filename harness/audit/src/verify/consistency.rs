//! Whether evidence agrees with itself.

use super::{Flaw, Remarks};
use crate::receipts::{self, Receipts};
use pinproof_core::finding_id;
use pinproof_reports::{AttestedRun, Evidence, GUARDS, Gate, GateKind, GateStatus, SuiteStatus};
use std::collections::BTreeSet;

pub fn check(evidence: &Evidence, receipts: &Receipts, remarks: &mut Remarks) {
    let mut flaws = Vec::new();
    let mut judged = evidence.clone();
    judged.judge();
    flaws.extend(
        (judged.verdict != evidence.verdict)
            .then(|| "its verdict does not follow from its findings, suites and gates".into()),
    );
    flaws.extend(
        (!evidence.change_unexamined && !evidence.out_of_sight.is_empty())
            .then(|| "it calls code examined that has moved out of sight".into()),
    );

    let mut names = BTreeSet::new();
    for suite in &evidence.suites {
        let is_same = suite.input_hashes.as_ref().is_none_or(|hashes| hashes.base == hashes.head);
        let listed = evidence.findings.iter().filter(|finding| finding.suite == suite.name).count();
        let flaw = match suite.status {
            _ if !names.insert(&suite.name) => "is listed twice",
            SuiteStatus::Ran if suite.cases == 0 => "ran no case",
            SuiteStatus::Ran if suite.name == GUARDS && suite.cases != evidence.mutants.len() as u64 => {
                "tried other mutants than it lists"
            }
            _ if evidence.asked.is_some() && suite.findings != listed => "had other findings than are listed",
            SuiteStatus::Ran | SuiteStatus::Failed => continue,
            SuiteStatus::Unchanged if !is_same => "is called unchanged, and its inputs differ",
            _ if suite.cases > 0 || listed > 0 => "has results, and did not run",
            _ => continue,
        };
        flaws.push(format!("the suite {} {flaw}", suite.name));
    }
    for finding in &evidence.findings {
        let flaw = match () {
            () if !names.contains(&finding.suite) => "is of no suite",
            () if finding.id != finding_id(&finding.suite, &finding.signature) => "has not the id of its signature",
            () if finding.accepted && finding.reason.is_none() => "is accepted without a reason",
            () => continue,
        };
        flaws.push(format!("the finding {} {flaw}", finding.id));
    }
    for gate in &evidence.gates {
        let head = receipts::name_of(&evidence.head)
            .filter(|_| gate.kind == GateKind::Receipt && gate.status != GateStatus::Failed);
        let latest = head.map_or(Ok(None), |head| receipts.latest(&gate.name, head)).unwrap_or_else(|cause| {
            flaws.push(format!("a receipt of the gate {} cannot be read: {cause}", gate.name));
            None
        });
        if let Some(failure) =
            latest.filter(|latest| !latest.passed && gate.receipt.as_ref().is_none_or(|own| own.time <= latest.time))
        {
            remarks.refuse(
                Flaw::Stale,
                format!("{} has since attested that the gate {} fails", failure.author, gate.name),
            );
        }
        flaws.extend(
            flaw_of_gate(gate, evidence, receipts, remarks).map(|flaw| format!("the gate {} {flaw}", gate.name)),
        );
    }
    flaws.into_iter().for_each(|flaw: String| remarks.refuse(Flaw::Contradictory, flaw));
}

fn flaw_of_gate(gate: &Gate, evidence: &Evidence, receipts: &Receipts, remarks: &mut Remarks) -> Option<String> {
    let is_approved = evidence.asked.as_ref().is_none_or(|asked| asked.approve.is_some());
    let receipt = match (gate.kind, gate.status, &gate.receipt) {
        (GateKind::Approval, GateStatus::Passed, _) if !is_approved => {
            return Some("has passed, and nothing was approved".into());
        }
        (GateKind::Receipt, GateStatus::Passed, None) => return Some("has passed without a receipt".into()),
        (.., receipt) => receipt.as_ref()?,
    };
    if (&receipt.gate, Some(receipt.head.as_str())) != (&gate.name, receipts::name_of(&evidence.head)) {
        return Some("has the receipt of another gate or head".into());
    }
    if let Some(how) = receipt.unlike(&AttestedRun::of(evidence)) {
        return Some(format!("has the receipt of a run {how}"));
    }
    if gate.status != GateStatus::of(receipt.passed) || receipt.files.is_empty() {
        return Some("does not agree with its receipt".into());
    }
    for file in &receipt.files {
        match receipts.is_intact(&receipt.head, file) {
            Some(true) => {}
            Some(false) => return Some(format!("has a copy of {} that is not what was attested", file.name)),
            None => remarks
                .notes
                .push(format!("{} of the gate {} is not here, so its hash was not checked", file.name, gate.name)),
        }
    }
    None
}
