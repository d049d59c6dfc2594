//! Gates, receipts, rules and `--dry-run`.

use crate::shop::{REFACTOR, gates, push, push_to_main, shop};
use crate::sources::{commit_all, git};
use pinproof_reports::GateStatus::{Failed, Passed, Pending};
use pinproof_reports::Verdict;
use serde_json::Value;

#[test]
fn a_command_runs_on_a_checkout_of_exactly_head_and_vouches_for_what_it_opens() {
    let run = "cat app/main.sh | sh -n && test -z \"$(git status --porcelain)\" && git rev-parse HEAD $PINPROOF_BASE \\
        && git -C lib rev-parse HEAD && cat lib/part && echo \"$WANTED-$SECRET\" && touch built";
    let mut place =
        shop(&format!("[gate.app]\nrun = '''{run}'''\nenv = ['WANTED']\n[[rule]]\npaths = ['app']\ngates = ['app']\n"));
    place.environment = vec![("WANTED", "given".into()), ("SECRET", "kept".into())];
    place.write("lib/part", "of a submodule\n");
    let inner = commit_all(&place, "lib");
    git(&place, ".", "submodule add -q ./lib lib");
    let base = commit_all(&place, ".");
    git(&place, ".", "branch -f main");

    push(&place, REFACTOR);
    assert!(place.evidence("audit").gates.is_empty());
    let head = push(&place, "git checkout -q main src; echo : >> app/main.sh");
    let evidence = place.evidence("audit");
    let log = place.read("pinproof-out/audit/logs/app-gate.log");
    assert_eq!(log, format!("{head}\n{base}\n{inner}\nof a submodule\ngiven-\n"));
    assert_eq!(
        (evidence.verdict, gates(&evidence, Passed), evidence.uncovered.len()),
        (Verdict::Clear, vec!["app"], 0)
    );
    assert!(!place.path("built").exists());

    push(&place, "echo 'if' >> app/main.sh");
    let evidence = place.evidence("audit");
    assert_eq!((evidence.verdict, gates(&evidence, Failed)), (Verdict::Blocked, vec!["app"]));
}

#[test]
fn a_gate_that_hangs_fails_and_one_that_looks_at_nothing_clears_nothing() {
    let place = shop(
        "[gate.idle]\nrun = 'true'\npaths = ['app']\n[gate.slow]\nrun = 'sleep 60'\ntimeout = '100ms'\npaths = ['src']\n",
    );
    push(&place, "echo : >> app/main.sh");
    assert_eq!(place.evidence("audit").verdict, Verdict::Inconclusive);
    push(&place, "rm app/main.sh");
    assert_eq!(place.evidence("audit").verdict, Verdict::Inconclusive);
    push(&place, REFACTOR);
    assert!(place.evidence("audit").gates.iter().any(|gate| gate.status == Failed && gate.detail.contains("timeout")));
}

#[test]
fn a_receipt_holds_for_one_commit() {
    let place =
        shop("[gate.device]\nreceipt = 'A/B on arm64'\n[gate.fleet]\nreceipt = 'a week'\nwhen = 'after-merge'\n");
    let head = push(&place, REFACTOR);
    assert_eq!((place.evidence("audit").verdict, place.run("verify").code), (Verdict::Pending, 4));
    place.write("run.log", "abc");
    for slip in ["devise run.log", "device missing.log", "device src"] {
        assert_eq!(place.run(&format!("attest {slip}")).code, 2, "{slip}");
    }
    assert_eq!(place.evidence("attest device run.log --fail").verdict, Verdict::Blocked);
    let evidence = place.evidence("attest device run.log --by lab");
    let receipt = evidence.gates[0].receipt.as_ref().unwrap();
    assert_eq!((evidence.verdict, gates(&evidence, Pending)), (Verdict::Clear, vec!["fleet"]));
    let hash = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad";
    assert_eq!((&receipt.head, &*receipt.author, &*receipt.files[0].sha256), (&head, "lab", hash));
    assert_eq!(place.run("verify").code, 0);

    place.shell("rm run.log");
    assert_eq!(place.evidence("audit").verdict, Verdict::Clear, "it outlasts a new run");
    let later = format!("pinproof-out/audit/receipts/{head}/device-later.json");
    place.write(&later, "{\"passed\": fal");
    assert!(place.run("verify").stdout.contains("cannot be read"), "it may be a failure");
    std::fs::remove_file(place.path(&later)).unwrap();
    place.write(&format!("pinproof-out/audit/receipts/{head}/{hash}"), "abd");
    assert!(place.run("verify").stdout.contains("is not what was attested"));
    git(&place, ".", "commit -q --amend -m again");
    assert_eq!(place.evidence("audit").verdict, Verdict::Pending, "the same tree in another commit");
    place.shell(REFACTOR);
    assert!(place.run("attest device README.md").stderr.contains("src/price.sh has edits"));
}

#[test]
fn a_dry_run_says_why_and_leaves_the_evidence_alone() {
    let place =
        shop("[gate.device]\nreceipt = 'A/B'\n[[rule]]\npaths = ['app/**']\nsuites = ['price']\ngates = ['device']\n");
    let plan = || {
        let plan: Value = place.run("audit --dry-run --json").stdout.parse().unwrap();
        let rows = [&plan["suites"], &plan["gates"]].into_iter().flat_map(|rows| rows.as_array().unwrap().clone());
        let own = rows.filter(|row| ["price", "device"].contains(&row["name"].as_str().unwrap()));
        Vec::from_iter(own.map(|row| format!("{} {}", row["status"], row["reason"]).replace('"', "")))
    };
    push(&place, "echo more >> README.md");
    place.evidence("audit");
    assert_eq!(plan(), ["unchanged nothing in its `paths` changed"]);
    push(&place, "echo : >> app/main.sh");
    assert_eq!(plan(), ["selected a rule adds it: app/main.sh changed", "receipt app/main.sh changed"]);
    assert!(place.path("pinproof-out/audit/evidence.json").exists());
}

#[test]
fn another_target_branch_gives_another_base() {
    let place = shop("");
    let dev = push(&place, "echo : >> app/main.sh");
    git(&place, ".", "branch dev");
    push_to_main(&place, "echo more >> README.md");
    push(&place, REFACTOR);
    let evidence = place.evidence("audit --onto dev");
    assert_eq!((evidence.base.unwrap().commit, evidence.onto.unwrap().name), (Some(dev), "dev".into()));
    assert_eq!((place.run("verify --onto dev").code, place.run("verify").code), (0, 1));
}

#[test]
fn mistakes_in_gates_and_rules_are_named_with_their_line() {
    let place = shop("");
    for (text, told) in [
        ("[gate.a]\n", "line 1: a gate has either `run`"),
        ("[gate.a]\nrun = 'x'\nreceipt = 'y'\n", "line 1: a gate has either `run`"),
        (
            "[gate.a]\nreceipt = 'y'\nwhen = 'after merge'\n",
            "line 3: unknown variant `after merge`; did you mean `after-merge`?",
        ),
        ("[gate.'../a']\nrun = 'x'\n", "line 1: a gate's name"),
        (
            "[gate.lint]\nrun = 'x'\n[[rule]]\npaths = ['a']\ngates = ['lnt']\n",
            "line 5: there is no gate `lnt`; did you mean `lint`?",
        ),
        (
            "[[rule]]\npaths = ['a']\nsuites = ['gramar']\n",
            "line 3: there is no suite `gramar`; did you mean `grammar`?",
        ),
        ("[[rule]]\npaths = ['a']\n", "line 1: a rule has `paths`, and"),
    ] {
        place.write("pinproof.toml", text);
        let run = place.run("audit");
        assert!(run.code == 2 && run.stderr.contains(told), "{text}: {}", run.stderr);
    }
}

#[test]
fn a_failure_counts_wherever_it_is_attested_from() {
    let place = shop("[gate.device]\nreceipt = 'A/B'\n");
    push(&place, REFACTOR);
    place.evidence("audit");
    assert_eq!(place.evidence("attest device README.md").verdict, Verdict::Clear);
    place.shell("cp pinproof-out/audit/evidence.json .git/passed.json");
    let below = place.command("attest device price.sh --fail").current_dir(place.path("src")).output().unwrap();
    assert_eq!((below.status.code(), place.evidence("audit --head HEAD").verdict), (Some(1), Verdict::Blocked));
    assert!(place.run("verify .git/passed.json").stdout.contains("has since attested that the gate device fails"));

    push(&place, REFACTOR);
    assert!(place.run("attest device README.md").stderr.contains("another commit is checked out"));
}
