//! `audit` and `check`: from two sources to evidence.

use crate::acceptance::Acceptances;
use crate::checked::Checked;
use crate::gathered::Gathered;
use crate::guards::InAudit;
use crate::night::Shift;
use crate::output::Written;
use crate::reach::Coverage;
use crate::request::Claim;
use crate::review::{Review, review};
use crate::selection::{Choice, Choices};
use crate::shards::{self, Work};
use crate::suites::{Suites, carry_out};
use crate::{Audit, Context, Result, Selection, sight};
use pinproof_reports::{Asked, Evidence, GUARDS, SuiteStatus};
use std::collections::BTreeSet;

pub fn audit(context: &Context, request: &Audit, claim: &Claim) -> Result<Written> {
    claim.output.remember_as_last_run(context.cache)?;
    review(context, request, |review| {
        let written = claim.output.write(gather_and_share(review, claim, || Ok(None))?)?;
        Ok(Written { edited: review.sides[1].snapshot.edited.clone(), ..written })
    })
}

/// A shard also writes what `merge` needs, with its part in a night if it has one.
pub(crate) fn gather_and_share(
    review: &Review,
    claim: &Claim,
    shift: impl FnOnce() -> Result<Option<Shift>>,
) -> Result<Evidence> {
    let gathered = gather(review, claim)?;
    if review.request.budget.shard.is_some() {
        shards::write(review, claim, &Work::Audit(gathered.clone()), (), shift()?)?;
    }
    gathered.into_evidence(review.context, claim.since.as_ref())
}

pub(crate) fn gather(review: &Review, claim: &Claim) -> Result<Gathered> {
    let (request, output) = (review.request, &claim.output);
    let (inputs, acceptances, toolchain) = (review.inputs()?, Acceptances::load()?, review.toolchain()?);
    let mut choices = review.choose(&toolchain, |name| inputs.contains_key(name))?;
    if !request.leads() {
        leave_to_first_shard(&mut choices);
    }
    let mut checks = Suites { review, claim, toolchain: &toolchain, inputs: &inputs, acceptances: &acceptances }
        .run(choices.suites)?;
    let score =
        InAudit { review, checked: &checks, output, toolchain: &toolchain, inputs: &inputs }.run(choices.guards)?;

    let of_project = checks.split_off(checks.len() - review.policy.suites.len());
    checks.push(score.report.into());
    let inspections = choices.inspections.iter().map(|(check, _)| check.name().into()).collect();
    for (check, choice) in choices.inspections {
        checks.push(carry_out(choice, || review.inspect(check, &toolchain, &acceptances, output))?);
    }
    checks.extend(of_project);

    let (mut evidence, mut by_gates) = (review.blank_evidence(&toolchain), Coverage::default());
    evidence.gates = review.approvals();
    for (gate, _) in &choices.gates {
        let (gate, examined) = review.try_gate(gate, output)?;
        evidence.gates.push(gate);
        by_gates.add(examined);
    }
    for expected in claim.expected.iter().filter(|_| request.leads()) {
        evidence.gates.push(expected.gate(review, &toolchain, claim.since.as_ref())?);
    }
    evidence.mutants = score.mutants;
    evidence.asked = (!request.is_single() && !request.guided).then(|| asked(review, claim));

    let seen = seen(review, &checks, &by_gates);
    let moves = sight::moves(review, &seen, &(&review.changed - &seen))?;
    let mut accepted = BTreeSet::new();
    for Checked { findings, part, .. } in &mut checks {
        for finding in findings.iter_mut().chain(part.iter_mut().flat_map(|part| part.tally.findings_mut())) {
            acceptances.explain(finding);
            accepted.extend(finding.accepted.then_some(finding.id.as_str()));
        }
    }
    let approvals = acceptances.gates(review.sides, &accepted, request.approve.is_some())?;
    // What a shard has examined is void if its suite fails in another.
    let has_run_some = request.budget.shard.is_none() && checks.iter().any(|checked| checked.coverage.has_run_some);
    let is_only_wording = !has_run_some && review.change.is_only_wording(review.context.cache);
    let changed = review.change.paths();
    Ok(Gathered { evidence, checks, inspections, changed, is_only_wording, by_gates, seen, moves, approvals })
}

/// All but the suites' cases is run once.
fn leave_to_first_shard(choices: &mut Choices) {
    let inspections = choices.inspections.iter_mut().map(|(check, choice)| (check.name(), choice));
    let timed = choices.suites.iter_mut().filter(|(check, _)| check.is_timed());
    let whole = inspections.chain(timed.map(|(check, choice)| (check.name(), choice)));
    for (name, choice) in whole.chain([(GUARDS, &mut choices.guards)]).filter(|(_, choice)| !choice.is_idle()) {
        *choice = Choice::idle(name, SuiteStatus::NotSelected, "the first shard runs it");
    }
    choices.gates.clear();
}

/// The changed files that some check is about.
fn seen(review: &Review, checks: &[Checked], by_gates: &Coverage) -> BTreeSet<String> {
    let by_probes: BTreeSet<String> =
        checks.iter().flat_map(|checked| &checked.examined).map(|path| review.change.in_head(path)).collect();
    let coverages = || checks.iter().map(|checked| &checked.coverage).chain([by_gates]);
    let is_seen = |path: &&String| {
        coverages().any(|own| own.files.contains(*path))
            || by_probes.contains(*path)
            || review.policy.has_in_paths(path)
    };
    review.changed.iter().filter(is_seen).cloned().collect()
}

pub(crate) fn asked(review: &Review, claim: &Claim) -> Asked {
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
