//! Every report tells why a verdict is not clear.

use crate::sample::{full_of, render};
use pinproof_reports::{
    Evidence, FORMATS, Gate, GateKind, GateStatus, Place, SuiteReport, SuiteStatus, Verdict, terminal,
};
use serde_json::{Value, json};

/// With an accepted finding, an uncovered file and a gate for after the merge, none of which holds it.
fn clear() -> Evidence {
    let mut evidence = full_of("a");
    evidence.findings.retain(|finding| finding.accepted);
    evidence.mutants.retain(|mutant| !mutant.blocks);
    evidence.suites.retain(|suite| suite.status != SuiteStatus::Failed);
    evidence.gates = vec![Gate { after_merge: true, ..Gate::new("later", GateKind::Receipt, GateStatus::Pending, "") }];
    evidence.change_unexamined = false;
    evidence.out_of_sight.clear();
    evidence.judge();
    evidence
}

fn results(evidence: &Evidence) -> Vec<Value> {
    let log: Value = serde_json::from_str(&render("sarif", evidence)).unwrap();
    log["runs"][0]["results"].as_array().unwrap().clone()
}

/// The messages of JUnit's failures and errors, and those of SARIF's errors.
fn alarms(evidence: &Evidence) -> [Vec<String>; 2] {
    let junit = render("junit", evidence);
    let document = roxmltree::Document::parse(&junit).unwrap();
    let red = document.descendants().filter(|node| node.has_tag_name("failure") || node.has_tag_name("error"));
    let red: Vec<String> =
        red.map(|node| format!("{:?} {:?}", node.parent().unwrap(), node.attribute("message"))).collect();
    let total = |name| document.root_element().attribute(name).unwrap().parse::<usize>().unwrap();
    assert_eq!(total("failures") + total("errors"), red.len());
    let errors = results(evidence).into_iter().filter(|result| result["level"] == "error");
    [red, errors.map(|result| result["message"].to_string()).collect()]
}

fn reports(evidence: &Evidence) -> impl Iterator<Item = String> {
    FORMATS.iter().map(|format| (format.render)(evidence)).chain([terminal::summary(evidence, "")])
}

#[test]
fn only_a_clear_verdict_looks_green() {
    assert_eq!((clear().verdict, alarms(&clear())), (Verdict::Clear, Default::default()));
    fn gate(status: GateStatus) -> Gate {
        Gate::new("culprit", GateKind::Receipt, status, "")
    }
    type Change = fn(&mut Evidence);
    let causes: [(&str, &str, Change); 7] = [
        ("BLOCKED", "culprit", |own| own.findings.push(full_of("culprit").findings.remove(0))),
        ("BLOCKED", "culprit", |own| own.mutants.push(full_of("culprit").mutants.remove(0))),
        ("BLOCKED", "culprit", |own| own.gates.push(gate(GateStatus::Failed))),
        ("PENDING", "culprit", |own| own.gates.push(gate(GateStatus::Pending))),
        ("INCONCLUSIVE", "culprit", |own| own.suites.push(SuiteReport::idle("b", SuiteStatus::Failed, "culprit"))),
        ("INCONCLUSIVE", "examined any of it", |own| own.change_unexamined = true),
        ("INCONCLUSIVE", "culprit", |own| {
            (own.change_unexamined, own.out_of_sight) = (true, full_of("culprit").out_of_sight)
        }),
    ];
    for (verdict, cause, change) in causes {
        let mut evidence = clear();
        change(&mut evidence);
        evidence.judge();
        for report in reports(&evidence) {
            assert!(
                report.contains(verdict) && report.contains(cause) && !report.contains("CLEAR"),
                "{cause}: {report}"
            );
        }
        for alarms in alarms(&evidence) {
            assert!(alarms.iter().any(|alarm| alarm.contains(cause)), "{cause}: {alarms:?}");
        }
    }
    let unexplained = Evidence { verdict: Verdict::Pending, ..clear() };
    assert_eq!(alarms(&unexplained).map(|alarms| alarms.len()), [1, 1]);
}

#[test]
fn reports_for_people_tell_who_checked_what() {
    let mut evidence = full_of("a");
    evidence.auditor = Some("second-reviewer".into());
    evidence.onto.as_mut().unwrap().name = "origin/dev".into();
    evidence.gates[0].receipt.as_mut().unwrap().author = "device-lab".into();
    evidence.findings[0].places[0] = Place { file: "src/bind.rs".into(), line: 12, text: String::new() };
    (evidence.suites[0].name, evidence.suites[0].reused) = ("abi".into(), true);
    let reports = ["markdown", "comment", "html"].map(|format| render(format, &evidence));
    for report in reports.into_iter().chain([terminal::summary(&evidence, "")]) {
        for fact in [
            "second-reviewer",
            "origin/dev at a",
            "attested by device-lab",
            "src/bind.rs:12",
            "1 declaration, reused",
            "1 new, 1 gone, 0 unchanged, 1 unchecked",
        ] {
            assert!(report.contains(fact), "{fact}: {report}");
        }
    }
}

#[test]
fn each_sarif_result_has_a_place_and_an_accepted_one_is_suppressed() {
    let mut evidence = full_of("a b");
    evidence.findings[0].places[0] = Place { file: "./src/é#.rs".into(), line: 12, text: String::new() };
    (evidence.findings[1].places, evidence.findings[1].inputs) = (Vec::new(), vec!["/tools/a.json".into()]);
    let told = |result: &Value| {
        let place = &result["locations"][0]["physicalLocation"];
        let reason = &result["suppressions"][0]["justification"];
        json!([
            result["ruleId"],
            result["level"],
            place["artifactLocation"]["uri"],
            place["region"]["startLine"],
            reason
        ])
    };
    assert_eq!(
        Value::from_iter(results(&evidence).iter().map(told)),
        json!([
            ["suite-failed", "error", "pinproof.toml", 1, null],
            ["gate-failed", "error", "pinproof.toml", 1, null],
            ["gate-pending", "error", "pinproof.toml", 1, null],
            ["unexamined", "error", "a%20b", 1, null],
            ["a b/regressed", "error", "src/%C3%A9%23.rs", 12, null],
            ["guards/survived", "error", "a%20b", 2, null],
            ["a b/changed", "note", "file:///tools/a.json", 1, "a b"],
        ])
    );
}

#[test]
fn a_survivor_stands_in_its_source_with_its_indentation() {
    let mut evidence = full_of("a");
    let mutant = &mut evidence.mutants[0];
    (mutant.code, mutant.original, mutant.line, mutant.column) = ("if n > 1 || n < 0 {".into(), "n".into(), 8, 15);
    mutant.around = [vec!["\t\tbefore();".into()], vec!["\t\t\tafter();".into()]];
    let page = render("html", &evidence);
    assert!(page.contains("<th>7</th><td>        before();") && page.contains("<th>9</th><td>            after();"));
    assert!(page.contains("<th>8</th><td class=\"guard\">        if n &gt; 1"), "{page}");
}
