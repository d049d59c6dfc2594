//! `--rerun`: the audit is made again, and the evidence must not have hidden anything that it shows.

use super::sufficiency::has_same_model;
use super::{Flaw, Remarks};
use crate::audit::gather;
use crate::output::Output;
use crate::request::Claim;
use crate::review::{Review, review};
use crate::{Audit, Error, Result, Selection};
use pinproof_core::Budget;
use pinproof_reports::{Asked, Evidence, GUARDS, GateKind, GateStatus, SuiteStatus};
use std::collections::BTreeSet;

pub fn check(today: &Review, evidence: &Evidence, asked: &Asked, remarks: &mut Remarks) -> Result<()> {
    // Nothing that could start a program is taken from the evidence.
    if evidence.environment.runner != today.request.platform.runner {
        return Err(Error::Usage("the audit ran with another --runner; pass the same to run it again".into()));
    }
    if !has_same_model(today, evidence) {
        return Err(Error::Usage("the audit ran with another --model; pass the same to run it again".into()));
    }
    let given = today.request;
    let request = Audit {
        seed: evidence.seed,
        exact: evidence.exact,
        budget: Budget { cases: given.budget.cases.or(asked.cases), ..Budget::default() },
        selection: if asked.full { Selection::All } else { given.selection.clone() },
        guards: given.guards || asked.suites.iter().any(|suite| suite == GUARDS),
        ..given.clone()
    };
    let output = Output::open(Some(&today.context.cache.new_folder()?), "verify")?;
    let claim = Claim { command: "audit".into(), output, since: None, expected: Vec::new() };
    let again = review(&today.context.without_project_suites(), &request, |review| {
        gather(review, &claim)?.into_evidence(review.context, None)
    })?;

    let [before, now] = [evidence, &again].map(obstacles);
    for obstacle in now.difference(&before) {
        remarks.refuse(Flaw::NotReproduced, format!("the rerun shows what the evidence does not: {obstacle}"));
    }
    remarks.notes.extend(before.difference(&now).map(|obstacle| format!("the rerun does not show this: {obstacle}")));
    remarks.notes.push("the audit was run again; only receipts and --expect-fixed rest on the evidence's word".into());
    Ok(())
}

/// All that keeps evidence from being clear, but for receipts and expected fixes.
fn obstacles(evidence: &Evidence) -> BTreeSet<String> {
    let findings = evidence.blocking().map(|finding| format!("the finding {} blocks", finding.id));
    let mutants = evidence.blocking_mutants().map(|mutant| format!("the mutant {} is missed", mutant.id));
    let failed = evidence.suites.iter().filter(|suite| suite.status == SuiteStatus::Failed);
    let gates = evidence.gates.iter().filter_map(|gate| match (gate.kind, gate.status) {
        (GateKind::Command, GateStatus::Failed) => Some(format!("the gate {} fails", gate.name)),
        (GateKind::Approval, GateStatus::Pending) => Some(format!("{} awaits --approve", gate.name)),
        _ => None,
    });
    let unexamined = evidence.change_unexamined.then(|| "the change is not examined".into());
    findings
        .chain(mutants)
        .chain(failed.map(|suite| format!("the suite {} fails", suite.name)))
        .chain(gates)
        .chain(unexamined)
        .collect()
}
