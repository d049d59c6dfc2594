//! Whether evidence holds all that an audit of this change has to.

use super::{Flaw, Remarks};
use crate::Result;
use crate::acceptance::Acceptances;
use crate::file_kinds::is_prose;
use crate::reach::Coverage;
use crate::review::Review;
use crate::selection::{Choice, Choices, MAY_DIFFER};
use pinproof_core::Check;
use pinproof_project::config::any_matches;
use pinproof_reports::{Asked, Evidence, GUARDS, GateKind, SuiteStatus};
use std::collections::BTreeSet;

pub fn check(review: &Review, evidence: &Evidence, asked: &Asked, remarks: &mut Remarks) -> Result<()> {
    let choices = review.choose(&review.request.bare_toolchain(), |_| false)?;
    let gaps = [
        options(review, evidence, asked),
        suites(&choices, evidence),
        budgets(review, evidence, asked),
        gates(review, &choices, evidence)?,
        reach(review, evidence),
    ];
    if gaps.iter().any(|gaps| !gaps.is_empty()) && !asked.suites.is_empty() && !review.request.names_suites() {
        remarks.notes.push(format!(
            "the audit ran with --suite {}; pass that too if it is all you need",
            asked.suites.join(",")
        ));
    }
    gaps.concat().into_iter().for_each(|gap| remarks.refuse(Flaw::Partial, gap));

    remarks.notes.extend(asked.approve.iter().map(|commit| format!("the audit ran with --approve {commit}")));
    let model = evidence.environment.model.iter().filter(|_| review.request.platform.model.is_none());
    remarks.notes.extend(model.map(|model| format!("the audit ran with a --model whose SHA-256 is {}", model.sha256)));
    let accepted = evidence.findings.iter().filter(|finding| finding.accepted).count();
    remarks.notes.extend((accepted > 0).then(|| format!("{accepted} of its findings are accepted")));
    Ok(())
}

fn options(review: &Review, evidence: &Evidence, asked: &Asked) -> Vec<String> {
    let (request, environment) = (review.request, &evidence.environment);
    let inputs = request.inputs.iter().map(|path| path.display().to_string());
    let gaps = [
        (
            asked.policy != review.policy.id.to_string(),
            "it was made under another pinproof.toml than counts here; name that with --config",
        ),
        (
            !asked.ops.is_empty() && (request.ops.is_empty() || request.ops.iter().any(|op| !asked.ops.contains(op))),
            "--op narrowed its kernels",
        ),
        (request.exact && !evidence.exact, "it was made without --exact"),
        (inputs.into_iter().any(|path| !asked.inputs.contains(&path)), "it was made without these --inputs"),
        (
            asked.cmake_args != request.cmake_args,
            "it was made with other --cmake-arg options; pass the same to accept that",
        ),
        (
            (&environment.target, &environment.device) != (&request.platform.target, &request.platform.device),
            "it was made for another --target or --device; pass the same to accept that",
        ),
        (request.platform.model.is_some() && !has_same_model(review, evidence), "it was made without this --model"),
    ];
    gaps.into_iter().filter(|(is_gap, _)| *is_gap).map(|(_, gap)| gap.into()).collect()
}

/// By its content, wherever it lies.
pub fn has_same_model(review: &Review, evidence: &Evidence) -> bool {
    let given = review.request.platform.model.as_ref().map(|model| &model.sha256);
    evidence.environment.model.as_ref().map(|model| &model.sha256) == given
}

fn suites(choices: &Choices, evidence: &Evidence) -> Vec<String> {
    let gap = |(name, choice): (&str, &Choice)| {
        let report = evidence.suites.iter().find(|report| report.name == name);
        let reason = match (choice, report.map(|report| (report.status, report.input_hashes.is_some()))) {
            (_, Some((SuiteStatus::Failed, _))) => return None,
            (Choice::Idle(due), _) if due.status == SuiteStatus::Failed => &due.reason,
            (Choice::Idle(_), None) => return Some(format!("the suite {name} is not listed")),
            (Choice::Idle(_), _) | (_, Some((SuiteStatus::Ran, _))) => return None,
            (Choice::Unsure, Some((SuiteStatus::Unchanged, true))) => return None,
            (_, Some((SuiteStatus::NotApplicable, _))) if name == GUARDS => return None,
            (Choice::Due(reason), _) => reason,
            (Choice::Unsure, _) => MAY_DIFFER,
        };
        Some(format!("the suite {name} did not run, and had to: {reason}"))
    };
    choices.named().filter_map(gap).collect()
}

/// A few cases can miss any fault, so a suite needs as many as the caller's own audit would give it.
fn budgets(review: &Review, evidence: &Evidence, asked: &Asked) -> Vec<String> {
    let gap = |check: &&dyn Check| {
        let report =
            evidence.suites.iter().find(|report| report.name == check.name() && report.status == SuiteStatus::Ran)?;
        let usual = Some(check.default_cases()).filter(|usual| *usual > 0)?;
        let given = if asked.seconds.is_some() { report.cases } else { asked.cases.unwrap_or(usual) };
        let least = review.request.budget.cases.unwrap_or(usual);
        (given < least)
            .then(|| format!("the suite {} had {given} cases of {least}; --cases can ask for fewer", report.name))
    };
    review.context.checks.iter().filter_map(gap).collect()
}

fn gates(review: &Review, choices: &Choices, evidence: &Evidence) -> Result<Vec<String>> {
    let is_approved = review.request.approve.is_some();
    let accepted = BTreeSet::from_iter(evidence.findings.iter().filter(|own| own.accepted).map(|own| own.id.as_str()));
    let mut approvals = review.approvals();
    approvals
        .extend(Acceptances::load()?.gates(review.sides, &accepted, is_approved)?.into_iter().map(|(_, gate)| gate));
    let declared = choices.gates.iter().map(|(gate, _)| (&gate.name, gate.kind(), gate.after_merge));
    let due = approvals.iter().map(|gate| (&gate.name, gate.kind, false)).chain(declared);
    let lacking = due.filter(|due| evidence.gates.iter().all(|own| (&own.name, own.kind, own.after_merge) != *due));
    let mut gaps: Vec<String> = lacking.map(|(name, ..)| format!("the gate {name} is missing")).collect();
    let expected = evidence.gates.iter().filter(|gate| gate.kind == GateKind::ExpectedFix).count();
    gaps.extend(
        (evidence.asked.iter().any(|asked| asked.expect_fixed.len() != expected))
            .then(|| "a gate of --expect-fixed is missing".into()),
    );
    Ok(gaps)
}

/// Which files a suite examined only a run can tell. Here it is checked that some suite or gate could have.
fn reach(review: &Review, evidence: &Evidence) -> Vec<String> {
    let has_run =
        |name: &str| evidence.suites.iter().any(|suite| suite.name == name && suite.status == SuiteStatus::Ran);
    let folder = review.sides[1].snapshot.subject_folder.as_deref();
    let may_run = |path: &String| {
        let by_suite = review.context.checks.iter().filter(|check| has_run(check.name())).any(|check| {
            match review.context.project_suite(*check) {
                Some(suite) => suite.script.definition.is_about(path),
                None => {
                    folder.and_then(|folder| path.strip_prefix(folder)).is_some_and(|inner| check.may_read(inner))
                        || evidence.environment.device.is_some()
                }
            }
        });
        let stands = |name: &str| evidence.gates.iter().any(|gate| gate.name == name && !gate.after_merge);
        by_suite || review.policy.gates.iter().any(|gate| any_matches(&gate.paths, path) && stands(&gate.name))
    };
    let has_inspected = review.policy.inspections.iter().any(|check| has_run(check.name()));
    let uncovered: BTreeSet<&String> = evidence.uncovered.iter().collect();
    let hidden = review.changed.iter().find(|path| !uncovered.contains(path) && !has_inspected && !may_run(path));
    let files: BTreeSet<String> = review.changed.iter().filter(|path| !uncovered.contains(path)).cloned().collect();
    let has_run_some = review.changed.iter().any(|path| !is_prose(path) && may_run(path))
        || (has_inspected && review.request.names_suites());
    let coverage = Coverage { files, has_run_some };
    let left = coverage.left_of(review.change.paths());
    let is_unexamined = !evidence.change_unexamined
        && coverage.misses_all(&left, || review.change.is_only_wording(review.context.cache));
    let gaps = [
        hidden.map(|path| format!("{path} changed, and is neither examined nor listed as uncovered")),
        is_unexamined.then(|| "code changed that none of its suites or gates examines".into()),
    ];
    gaps.into_iter().flatten().collect()
}
