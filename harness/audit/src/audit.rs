//! `audit` and `check`: from two sources to evidence.

use crate::acceptance::Acceptances;
use crate::guards::InAudit;
use crate::output::Written;
use crate::reach::Coverage;
use crate::request::Claim;
use crate::review::{Review, review};
use crate::session::Checked;
use crate::suites::{Suites, carry_out};
use crate::{Audit, Context, Result, Selection, sight};
use pinproof_reports::{Asked, Evidence, GUARDS, Move, SuiteReport};
use std::collections::BTreeSet;

pub fn audit(context: &Context, request: &Audit, claim: &Claim) -> Result<Written> {
    claim.output.remember_as_last_run(context.cache)?;
    review(context, request, |review| {
        let written = claim.output.write(gather(review, claim)?)?;
        Ok(Written { edited: review.sides[1].snapshot.edited.clone(), ..written })
    })
}

pub(crate) fn gather(review: &Review, claim: &Claim) -> Result<Evidence> {
    let (request, output) = (review.request, &claim.output);
    let (inputs, acceptances, toolchain) = (review.inputs()?, Acceptances::load()?, review.toolchain()?);
    let choices = review.choose(&toolchain, |name| inputs.contains_key(name))?;
    let mut checked = Suites { review, claim, toolchain: &toolchain, inputs: &inputs, acceptances: &acceptances }
        .run(choices.suites)?;
    let score =
        InAudit { review, checked: &checked, output, toolchain: &toolchain, inputs: &inputs }.run(choices.guards)?;

    let of_project = checked.split_off(checked.len() - review.policy.suites.len());
    checked.push(score.report.into());
    for (check, choice) in choices.inspections {
        checked.push(carry_out(choice, || review.inspect(check, &toolchain, &acceptances, output))?);
    }
    checked.extend(of_project);

    let (mut evidence, mut coverage) = (review.blank_evidence(&toolchain), Coverage::default());
    evidence.gates = review.approvals();
    for (gate, _) in &choices.gates {
        let (gate, examined) = review.try_gate(gate, output)?;
        evidence.gates.push(gate);
        coverage.add(examined);
    }
    for expected in &claim.expected {
        evidence.gates.push(expected.gate(review, &toolchain, claim.since.as_ref())?);
    }
    checked.iter().for_each(|checked| coverage.add(checked.coverage.clone()));
    evidence.out_of_sight = out_of_sight(review, &checked, &coverage)?;
    evidence.uncovered = review.change.uncovered(&coverage);
    evidence.change_unexamined = review.change.is_unexamined(&coverage) || !evidence.out_of_sight.is_empty();
    for Checked { report, findings, gates, .. } in checked {
        evidence.suites.push(SuiteReport { findings: findings.len(), ..report });
        evidence.findings.extend(findings);
        evidence.gates.extend(gates);
    }
    evidence.findings.iter_mut().for_each(|finding| acceptances.explain(finding));
    evidence.findings.sort_by_cached_key(|finding| {
        // An inspection gives its most urgent findings first.
        let signature = review.policy.inspection(&finding.suite).is_none().then(|| finding.signature.clone());
        (finding.inputs.is_empty(), finding.class, finding.suite.clone(), signature)
    });
    evidence.gates.extend(acceptances.gates(review.sides, &evidence.findings, request.approve.is_some())?);
    evidence.mutants = score.mutants;
    evidence.asked = (!request.is_single()).then(|| asked(review, claim));
    evidence.delta = claim.since.as_ref().map(|since| since.delta(&evidence));
    evidence.judge();
    Ok(evidence)
}

fn out_of_sight(review: &Review, checked: &[Checked], coverage: &Coverage) -> Result<Vec<Move>> {
    let by_probes: BTreeSet<String> =
        checked.iter().flat_map(|checked| &checked.examined).map(|path| review.change.in_head(path)).collect();
    let is_seen = |path: &&String| {
        coverage.files.contains(*path) || by_probes.contains(*path) || review.policy.has_in_paths(path)
    };
    let (seen, unseen): (BTreeSet<_>, BTreeSet<_>) = review.changed.iter().cloned().partition(|path| is_seen(&path));
    sight::moves(review, &seen, &unseen)
}

fn asked(review: &Review, claim: &Claim) -> Asked {
    let request = review.request;
    let named = if let Selection::Named(names) = &request.selection { names.clone() } else { Vec::new() };
    Asked {
        suites: named.into_iter().chain(request.guards.then(|| GUARDS.into())).collect(),
        full: matches!(request.selection, Selection::All),
        cases: request.budget.cases,
        seconds: request.budget.time.map(|time| time.as_secs_f64()),
        ops: request.ops.clone(),
        inputs: request.inputs.iter().map(|path| path.display().to_string()).collect(),
        cmake_args: request.cmake_args.clone(),
        approve: request.approve.clone(),
        expect_fixed: claim.expected.iter().map(|expected| expected.id().into()).collect(),
        policy: review.policy.id.to_string(),
    }
}
