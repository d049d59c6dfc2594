//! The commit behind a finding.

use crate::shop::{BREAK, MEND, REFACTOR, push, push_to_main, shop};
use crate::sources::{commit_all, git};
use crate::support::{NEW, SAMPLER, Workplace};
use pinproof_reports::Verdict;
use serde_json::Value;

/// Audits, and bisects the one finding.
fn bisect(place: &Workplace) -> (i32, Value) {
    let id = place.evidence("audit").findings.remove(0).id;
    let run = place.run(&format!("bisect {id} --json"));
    (run.code, run.stdout.parse().unwrap())
}

/// One commit for each number, named by it.
fn commits(place: &Workplace, last: u32, steps: &str) {
    place.shell(&format!(
        "for n in $(seq {last}); do echo \"# $n\" >> src/price.sh; case $n in {steps} esac; git commit -qam $n; done"
    ));
}

const UNPARSED: &str = "echo 'if' >> src/price.sh";
const PARSED: &str = "sed -i '/^if$/d' src/price.sh";

#[test]
fn a_planted_commit_is_found_among_64_past_those_that_do_not_run() {
    let place = shop("");
    commits(&place, 64, &format!("30) {UNPARSED};; 36) {PARSED};; 41) {BREAK};;"));
    let refs = git(&place, ".", "for-each-ref");
    let (code, found) = bisect(&place);
    assert_eq!((code, &found["commit"]["subject"]), (0, &Value::from("41")), "{found:#}");
    assert!(found["tried"].as_u64().unwrap() <= 10 && !found["skipped"].as_object().unwrap().is_empty(), "{found:#}");
    assert_eq!((git(&place, ".", "for-each-ref"), git(&place, ".", "status --porcelain")), (refs, String::new()));
}

#[test]
fn commits_that_cannot_be_tried_leave_a_range() {
    let place = shop("");
    commits(&place, 6, &format!("3) {UNPARSED};; 4) {BREAK};; 5) {PARSED};;"));
    let (code, found) = bisect(&place);
    let subjects = Vec::from_iter(
        found["candidates"].as_array().unwrap().iter().map(|commit| commit["subject"].as_str().unwrap()),
    );
    assert_eq!((code, subjects), (3, vec!["3", "4", "5"]));
}

#[test]
fn merges_are_entered_and_what_main_has_gained_is_not_blamed() {
    let place = shop("");
    push(&place, "echo one >> README.md");
    git(&place, ".", "checkout -q -b side");
    push(&place, "echo : >> app/main.sh");
    let culprit = push(&place, BREAK);
    push(&place, "echo : >> app/main.sh");
    git(&place, ".", "checkout -q feature");
    git(&place, ".", "merge -q --no-ff --no-edit side");
    push_to_main(&place, "sed -i 's/+ 0/+ 1/' src/price.sh");
    git(&place, ".", "merge -q --no-edit main");
    let (_, found) = bisect(&place);
    assert_eq!(
        (&found["commit"]["id"], found["through"].as_array().unwrap().len()),
        (&Value::from(culprit), 1),
        "{found:#}"
    );

    git(&place, ".", "reset -q --hard main");
    push(&place, REFACTOR);
    place.shell(BREAK);
    assert_eq!(bisect(&place).1["uncommitted"], true);
}

#[test]
#[ignore = "long; ./dev bench runs it"]
fn a_bump_is_followed_into_the_history_of_llama_cpp_whether_a_submodule_or_a_file_pins_it() {
    let upstream = Workplace::new();
    upstream.unpack(NEW, ".");
    let old = commit_all(&upstream, ".");
    push(&upstream, "echo one > NOTES.md");
    upstream.edit(SAMPLER, "ctx->token_count.clear();", "/* forgotten */");
    let culprit = commit_all(&upstream, ".");
    let new = push(&upstream, "echo two > NOTES.md");
    let (url, audit) = (upstream.path("").display().to_string(), "audit --suite sampler --cases 1000");

    let app = shop("");
    git(&app, ".", &format!("submodule -q add '{url}' llama.cpp"));
    push(&app, &format!("git -C llama.cpp checkout -q {old}"));
    git(&app, ".", "branch -f main");
    let bump = push(&app, &format!("git -C llama.cpp checkout -q {new}"));
    push(&app, REFACTOR);
    let app = app.with_cache(&upstream.cache);
    let id = app.evidence(audit).blocking().next().unwrap().id.clone();
    let found: Value = app.run(&format!("bisect {id} --json")).stdout.parse().unwrap();
    assert_eq!([&found["through"][0]["id"], &found["commit"]["id"]], [&Value::from(bump), &Value::from(culprit)]);

    let app = shop(&format!("[pin.llama-cpp]\nurl = '{url}'\n")).with_cache(&upstream.cache);
    push(&app, &format!("echo {old} > LLAMA_CPP_VERSION"));
    git(&app, ".", "branch -f main");
    push(&app, &format!("echo {new} > LLAMA_CPP_VERSION"));
    let evidence = app.evidence(audit);
    assert_eq!((&evidence.blocking().next().unwrap().id, evidence.head.llama_cpp_commit.as_ref()), (&id, Some(&new)));
    assert_eq!(app.run(&format!("replay {id}")).code, 1);
    push(&app, &format!("echo {} > LLAMA_CPP_VERSION", "12345".repeat(8)));
    assert!(app.run(audit).stderr.contains("which cannot be had"));
    assert_eq!(app.evidence("audit --suite sampler,price").verdict, Verdict::Inconclusive);
}

#[test]
fn a_finding_outlasts_its_fix_and_one_from_main_blames_no_commit_of_head() {
    let place = shop("");
    let culprit = push(&place, BREAK);
    push(&place, REFACTOR);
    let id = place.evidence("audit").findings.remove(0).id;
    let below = place.command(&format!("replay {id}")).current_dir(place.path("src")).output().unwrap();
    assert_eq!(below.status.code(), Some(1));
    push(&place, MEND);
    assert!(place.run(&format!("bisect {id}")).stdout.contains(&format!("first shows in {culprit}")));

    push_to_main(&place, &format!("{BREAK}; echo more >> README.md"));
    let id = place.evidence("audit --base main").findings.remove(0).id;
    let run = place.run(&format!("bisect {id}"));
    assert!(run.stderr.contains("what base has gained"), "{}{}", run.stdout, run.stderr);
}
