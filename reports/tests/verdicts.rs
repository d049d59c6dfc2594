//! The verdict and its sentence, for every kind of thing that bears on them.

use pinproof_reports::{Class, Evidence, Verdict, terminal};
use serde_json::{Value, json};

fn finding(class: &str, flags: &[&str]) -> Value {
    let observation = json!({ "summary": "", "detail": "", "log": "" });
    let has = |flag| flags.contains(&flag);
    json!({
        "id": "toy-0", "suite": "toy", "class": class, "title": "", "case": null, "after": [], "base": observation,
        "head": observation, "signature": { "check": "", "site": "", "base": "", "head": "" }, "count": 1, "others": [],
        "base_unstable": has("base unstable"), "accepted": has("accepted"), "drifted": has("drifted"), "inputs": [],
    })
}

fn suite(name: &str, status: &str) -> Value {
    json!({ "name": name, "status": status, "reason": "", "cases": 0, "seconds": 0.0, "features": {}, "unusable_inputs": [] })
}

fn gate(status: &str) -> Value {
    json!({ "name": "tests", "kind": "command", "status": status })
}

fn mutant(blocks: bool) -> Value {
    json!({
        "id": "m-0", "file": "a", "line": 1, "column": 1, "code": "", "operator": "negate", "original": "", "replacement": "",
        "status": "survived", "blocks": blocks,
    })
}

/// Evidence of a sound run, with these fields changed.
fn judged(changes: Value) -> Evidence {
    let mut evidence = json!({
        "schema_version": 1, "verdict": "pending", "seed": 0, "exact": false,
        "head": { "source": "", "pinned": "", "tree": "", "subject_tree": "", "dirty": false },
        "environment": { "pinproof": "", "compiler": "", "flags": [], "cpu": "", "os": "" },
        "suites": [suite("toy", "ran")], "findings": [], "mutants": [], "gates": [gate("passed")], "uncovered": [],
        "change_unexamined": false,
    });
    evidence.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    let mut evidence: Evidence = serde_json::from_value(evidence).unwrap();
    evidence.judge();
    evidence
}

#[test]
fn the_worst_thing_decides() {
    let (failed, waiting) =
        (json!([suite("a", "failed"), suite("b", "unchanged"), suite("c", "failed")]), json!([gate("pending")]));
    let blocking =
        json!([finding("changed", &[]), finding("regressed", &[]), finding("changed", &[]), finding("fixed", &[])]);
    for (changes, code, sentence) in [
        (json!({}), 0, "CLEAR."),
        (json!({ "uncovered": ["a"] }), 0, "CLEAR, with 1 changed file that"),
        (json!({ "uncovered": ["a", "b"], "mutants": [mutant(false)] }), 0, "CLEAR, with 2 changed files"),
        (json!({ "gates": waiting }), 4, "PENDING: "),
        (json!({ "gates": waiting, "change_unexamined": true }), 3, "INCONCLUSIVE: code changed and no suite"),
        (json!({ "gates": waiting, "suites": failed }), 3, "INCONCLUSIVE: a and c failed."),
        (json!({ "suites": failed, "findings": blocking }), 1, "BLOCKED: 1 regressed, 2 changed."),
        (json!({ "suites": failed, "gates": [gate("failed")] }), 1, "BLOCKED: tests failed."),
        (json!({ "mutants": [mutant(true), mutant(false)] }), 1, "BLOCKED: 1 survived."),
    ] {
        let evidence = judged(changes.clone());
        let summary = terminal::summary(&evidence, "");
        assert!(
            evidence.verdict.exit_code() == code && summary.lines().last().unwrap().starts_with(sentence),
            "{changes}: {summary}"
        );
    }
}

#[test]
fn each_class_blocks_as_documented() {
    let verdict = |class: Class, flags, exact: bool| {
        judged(json!({ "exact": exact, "findings": [finding(class.name(), flags)] })).verdict
    };
    let blocking = |flags, exact| Class::ALL.map(|class| verdict(class, flags, exact) == Verdict::Blocked);
    assert_eq!(blocking(&[], false), [true, true, true, false, false, false]);
    assert_eq!(blocking(&[], true), [true, true, true, true, true, false]);
    assert_eq!([blocking(&["accepted"], true), blocking(&["base unstable"], true)], [[false; 6]; 2]);
}

#[test]
fn the_wrong_side_gives_the_class() {
    let classes = [(false, false), (false, true), (true, false), (true, true)]
        .map(|(base, head)| Class::of_difference(base, head));
    assert_eq!(classes, [Class::Changed, Class::Regressed, Class::Fixed, Class::Changed]);
}

#[test]
fn a_drifted_acceptance_holds_only_beside_a_finding_that_may_be_its_cause() {
    let drifted = finding("changed", &["accepted", "drifted"]);
    let alone =
        judged(json!({ "findings": [drifted, finding("changed", &["accepted"]), finding("benign", &["drifted"])] }));
    let states = Vec::from_iter(alone.findings.iter().map(|finding| (finding.accepted, finding.note.is_some())));
    assert_eq!((alone.verdict, states), (Verdict::Blocked, vec![(false, true), (true, false), (false, false)]));
    assert!(judged(json!({ "findings": [drifted, finding("regressed", &[])] })).findings[0].accepted);
}
