//! A pull request from its first audit to its merge: deltas, expected fixes and `verify`.

use crate::shop::{BREAK, MEND, OTHER, REFACTOR, push, push_to_main, shop};
use crate::sources::git;
use crate::support::Workplace;
use pinproof_reports::{Evidence, GateStatus, SuiteReport, Verdict};
use serde_json::{Value, json};

const EVIDENCE: &str = "pinproof-out/audit/evidence.json";

/// The exit code, and each refusal as "kind: reason".
fn verify(place: &Workplace, arguments: &str) -> (i32, String) {
    let run = place.run(&format!("verify {arguments}"));
    (run.code, run.stdout + &run.stderr)
}

#[track_caller]
fn assert_refused(place: &Workplace, arguments: &str, reason: &str) {
    let (code, told) = verify(place, arguments);
    assert!(code == 1 && told.contains(reason) && told.contains("REFUSED"), "{reason}: {code} {told}");
}

fn price(evidence: &Evidence) -> &SuiteReport {
    evidence.suites.iter().find(|suite| suite.name == "price").unwrap()
}

#[test]
fn a_review_is_blocked_then_fixed_then_merged_with_main() {
    let place = shop("");
    push(&place, &format!("{BREAK}; {REFACTOR}"));
    let first = place.evidence("audit");
    let id = &first.findings[0].id;
    assert_eq!(first.verdict, Verdict::Blocked);
    let (code, told) = verify(&place, "");
    assert!(code == 1 && told.contains("VERIFIED") && told.contains("cannot detect forgery"), "{told}");
    let kept = place.read(EVIDENCE);

    push(&place, MEND);
    push_to_main(&place, "echo more >> README.md");
    git(&place, ".", "merge -q --no-edit main");
    place.write("old/evidence.json", &kept);
    let second = place.evidence(&format!("audit --since old --expect-fixed {id}"));
    let delta = second.delta.as_ref().unwrap();
    assert_eq!((second.verdict, second.head.dirty, price(&second).reused), (Verdict::Clear, false, false));
    assert_eq!((&delta.gone[0].id, delta.new.len(), delta.unchanged.len()), (id, 0, 0));
    assert_eq!(place.read(&format!("pinproof-out/audit/{}", delta.since.file)), kept);

    assert_refused(&place, "old/evidence.json", "stale: head has moved");
    assert_eq!((verify(&place, "").0, verify(&place, "--rerun").0), (0, 0));
    place.shell("rm -r old");
    push_to_main(&place, "echo later >> README.md");
    assert_refused(&place, "", "stale: the target branch was at");
}

#[test]
fn a_result_is_reused_only_where_its_inputs_are_identical() {
    let place = shop(OTHER);
    push_to_main(&place, "echo 10 > rebate.md; sed -i 's/- 10/- $(cat rebate.md)/' src/price.sh");
    git(&place, ".", "merge -q main");
    push(&place, BREAK);
    let id = place.evidence("audit").findings[0].id.clone();
    let again = |script: &str, options: &str| {
        push(&place, script);
        let evidence = place.evidence(&format!("audit --since {EVIDENCE} {options}"));
        (price(&evidence).reused, evidence.findings[0].head.summary.clone(), evidence.delta.unwrap().unchanged)
    };
    assert_eq!(again("echo 8 >> README.md; echo : >> app/main.sh", ""), (true, "90".into(), vec![id.clone()]));
    assert!(!again("echo new > NOTES.md", "").0, "a probe that reads prose may look for more");
    assert!(!again("echo 9 >> README.md", "--seed 1").0);
    assert_eq!(again("echo 20 > rebate.md", ""), (false, "80".into(), vec![id]), "the probe reads this prose");

    let evidence = place.evidence(&format!("audit --since {EVIDENCE} --suite other"));
    assert_eq!(evidence.delta.map(|delta| (delta.gone.len(), delta.unchecked.len())), Some((0, 1)));
}

#[test]
fn an_expected_fix_blocks_unless_the_change_makes_it() {
    let place = shop("");
    push(&place, BREAK);
    let id = place.evidence("audit").findings[0].id.clone();
    let fix = || place.evidence(&format!("audit --expect-fixed {id}")).gates.remove(0);
    assert_eq!(fix().status, GateStatus::Failed);

    git(&place, ".", "checkout -q -b unrelated main");
    push(&place, "echo more >> README.md");
    assert_eq!(fix().status, GateStatus::Failed, "another change brought it");

    git(&place, ".", "checkout -q feature");
    git(&place, ".", "branch -f main");
    push(&place, REFACTOR);
    let gate = fix();
    assert!(gate.status == GateStatus::Failed && gate.detail.contains("does not fix it"), "{}", gate.detail);
    push(&place, "sed -i 's/- 10/- 11/' src/price.sh");
    assert_eq!(fix().status, GateStatus::Failed, "another wrong answer is no fix");
    push(&place, &format!("sed -i 's/- 11/- 10/' src/price.sh; {MEND}"));
    assert_eq!(fix().status, GateStatus::Passed);

    assert_eq!(place.run("audit --expect-fixed price-zz").code, 2);
    assert!(!place.path(EVIDENCE).exists());
}

#[test]
fn evidence_that_is_dirty_partial_or_edited_is_refused() {
    let place = shop(&format!("{OTHER}[gate.lint]\nrun = 'true'\n"));
    push(&place, &format!("{BREAK}; echo : >> app/main.sh"));
    place.evidence("audit --suite other");
    assert_refused(&place, "", "partial: the suite price did not run");
    place.write(".git/weak.toml", "[gate.lint]\nrun = 'true'\n");
    place.evidence("audit --config .git/weak.toml");
    assert_refused(&place, "", "another pinproof.toml");
    place.shell(MEND);
    place.evidence("audit");
    assert_refused(&place, "", "dirty: its head");
    git(&place, ".", "checkout -q .");

    place.evidence("audit");
    let blocked: Value = place.read(EVIDENCE).parse().unwrap();
    let own = blocked["suites"].as_array().unwrap().len() - 1;
    let forge = |edits: &[(&str, Value)]| {
        let mut forged = blocked.clone();
        for (pointer, value) in [("/verdict", json!("clear"))].iter().chain(edits) {
            *forged.pointer_mut(&pointer.replace("OWN", &own.to_string())).unwrap() = value.clone();
        }
        place.write(EVIDENCE, forged.to_string());
    };
    let hidden = [("/findings", json!([])), ("/suites/OWN/findings", json!(0))];
    let beside = |edit: (&'static str, Value)| [&hidden[..], &[edit]].concat();
    for (edits, reason) in [
        (Vec::new(), "contradictory: its verdict does not follow"),
        (hidden[..1].to_vec(), "had other findings than are listed"),
        (vec![("/findings/0/accepted", json!(true))], "accepted without a reason"),
        (beside(("/suites/OWN/status", json!("unchanged"))), "its inputs differ"),
        (beside(("/suites", json!([]))), "partial: the suite price did not run"),
        (beside(("/gates", json!([]))), "partial: the gate lint is missing"),
        (beside(("/uncovered", json!([]))), "app/main.sh changed, and is neither"),
        (beside(("/head/tree", blocked["base"]["tree"].clone())), "tree hashes"),
    ] {
        forge(&edits);
        assert_refused(&place, "", reason);
    }
    forge(&hidden);
    assert_eq!(verify(&place, "").0, 0, "a careful forgery passes");
    assert_refused(&place, "--rerun", "not-reproduced");
    place.write(EVIDENCE, "{\"schema_version\": 1");
    assert_eq!(verify(&place, "").0, 2);
}

#[test]
fn a_smaller_budget_verifies_only_where_the_verifier_allows_it() {
    let place =
        shop("schema = { type = 'object', required = ['amount'], properties = { amount = { enum = [5, 500] } } }\n");
    push(&place, REFACTOR);
    assert_eq!(place.evidence("audit --cases 5").verdict, Verdict::Clear);
    assert_refused(&place, "", "the suite price had 5 cases of 2000");
    assert_eq!((verify(&place, "--cases 6").0, verify(&place, "--cases 5").0), (1, 0));
}

#[test]
fn the_auditor_can_be_required_to_be_no_author() {
    let place = shop("");
    push(&place, REFACTOR);
    assert_eq!(place.evidence("audit").auditor.unwrap(), "auditor <auditor@example.invalid>");
    assert_eq!(verify(&place, "--independent").0, 0);
    assert_refused(&place, "--author AUDITOR", "not-independent");
    place.evidence("audit --auditor Test@example.invalid");
    assert_refused(&place, "--independent", "is the author test <test@example.invalid>");
    place.shell(REFACTOR);
    assert_refused(&place, "", "src/price.sh has been edited since");
}

#[test]
fn converted_line_ends_and_the_runners_acceptances_are_no_edits() {
    let place = shop("");
    push_to_main(&place, "echo '*.bat text eol=crlf' > .gitattributes; echo start > run.bat");
    git(&place, ".", "merge -q main");
    assert_eq!(place.read("run.bat"), "start\r\n");
    push(&place, BREAK);
    place.evidence("audit");
    place.evidence("accept --all --reason intended");
    let evidence = place.evidence("audit");
    assert_eq!((evidence.verdict, evidence.head.dirty, evidence.uncovered.len()), (Verdict::Clear, false, 0));
    assert_eq!(verify(&place, "").0, 0);
}

#[test]
fn a_shallow_clone_is_told_what_to_fetch() {
    let origin = shop("");
    push(&origin, REFACTOR);
    for (options, advice) in [
        ("", "git fetch --unshallow origin main:refs/remotes/origin/main"),
        ("--no-single-branch", "git fetch --unshallow origin"),
    ] {
        let place = Workplace::new();
        git(&origin, ".", "checkout -q main");
        git(
            &place,
            ".",
            &format!("clone -q --depth 1 {options} --branch feature 'file://{}' .", origin.path("").display()),
        );
        let run = place.run("audit");
        assert!(run.code == 2 && run.stderr.contains(&format!("`{advice}`")), "{}", run.stderr);
        place.evidence("audit --base HEAD");
        assert!(place.run("verify").stderr.contains(advice), "the evidence's own base proves nothing");
        place.shell(advice);
        assert_eq!(place.evidence("audit").verdict, Verdict::Clear);
    }
}
