//! Nights on a model of a subject: a tree is a word, and its letter at a case's place is what it gives.
//! `a` and `b` are sound results and `X` is a crash. A tree with `!` does not build, and one with `?` fails a canary.

use super::close::advance;
use super::memory::Memory;
use super::reckon::Reckoning;
use super::tonight::Tonight;
use crate::acceptance::Acceptance;
use pinproof_core::{Difference, HEAD_FAILS_CANARY, new_finding};
use pinproof_reports::{Class, Evidence, Finding, Observation, Side, Signature, SuiteReport, SuiteStatus, Verdict};
use serde_json::json;

fn side(tree: &str) -> Side {
    serde_json::from_value(json!({"source": tree, "pinned": tree, "tree": tree, "subject_tree": tree, "dirty": false}))
        .unwrap()
}

/// All cases are at one site.
fn examine(base: Option<&Side>, head: &Side, case: usize) -> Option<Vec<Finding>> {
    let gives = |side: &Side| (!side.tree.contains('!')).then(|| side.tree[case..=case].to_owned());
    let results = [gives(base.unwrap_or(head))?, gives(head)?];
    let [was, is] = results.each_ref().map(|result| if result == "X" { "crashes" } else { "returns" });
    let class = match results[0] == results[1] {
        true if is == "returns" => return Some(Vec::new()),
        true => Class::Preexisting,
        false => Class::of_difference(was == "crashes", is == "crashes"),
    };
    let observed = results.map(|result| Observation::new(result, ""));
    let difference = Difference::new(Signature::new("result", "site", was, is), class, json!(case), observed);
    Some(vec![new_finding("toy", String::new(), difference)])
}

struct Nights {
    memory: Memory,
    /// What `--base` names.
    base: Option<&'static str>,
    /// A tree that can no longer be had.
    lost: &'static str,
    accepted: Option<Acceptance>,
}

impl Nights {
    fn after(first: &str) -> Self {
        let mut nights = Self { memory: Memory::blank(), base: None, lost: "", accepted: None };
        assert_eq!(nights.night(first, &[]), "clear:");
        nights
    }

    /// Accepts what the first case shows between these trees.
    fn accept(&mut self, base: &str, head: &str) {
        let id = &examine(Some(&side(base)), &side(head), 0).unwrap()[0].id;
        let file = json!({
            "schema_version": 1, "id": id, "suite": "toy", "title": "", "reason": "", "base": side(base),
            "head": side(head), "input_hashes": {"base": base, "head": head},
        });
        self.accepted = Some(serde_json::from_value(file).unwrap());
    }

    /// Fuzzes these cases. Tells the verdict, the findings and what has become of the other causes.
    fn night(&mut self, head: &str, cases: &[usize]) -> String {
        let follows = self.base.is_none() && self.memory.head.is_some();
        let tonight = Tonight::between(self.base.map(side).or(self.memory.head.clone()), side(head), follows);
        let status = if head.contains('!') { SuiteStatus::Failed } else { SuiteStatus::Ran };
        let found = cases.iter().flat_map(|case| examine(tonight.base.as_ref(), &tonight.head, *case)).flatten();
        let blame =
            |own: Finding| if tonight.base.is_none() { Finding { class: Class::Regressed, ..own } } else { own };
        let mut evidence: Evidence = serde_json::from_value(json!({
            "schema_version": 1, "verdict": Verdict::Clear, "seed": 0, "exact": false, "head": tonight.head,
            "environment": pinproof_reports::Environment::default(), "suites": [SuiteReport::idle("toy", status, "")],
            "findings": Vec::from_iter(found.map(blame)), "mutants": [], "gates": [], "uncovered": [], "change_unexamined": true,
        }))
        .unwrap();
        evidence.suites[0].features.extend(head.contains('?').then(|| (HEAD_FAILS_CANARY.into(), 1)));
        let [base, head] = [tonight.base.as_ref().unwrap_or(&tonight.head), &tonight.head].map(|own| own.tree.clone());
        evidence.suites[0].input_hashes = Some(pinproof_reports::InputHashes { base, head });
        let replay = |base: Option<&Side>, head: &Side, findings: &[&Finding]| {
            let run = |finding: &&Finding| examine(base, head, finding.case.as_u64()? as usize);
            findings.iter().map(|own| run(own).filter(|_| base.is_none_or(|base| base.tree != self.lost))).collect()
        };
        let acceptance_of = |id: &str| self.accepted.as_ref().filter(|accepted| accepted.id == id);
        let reckoning = Reckoning {
            memory: &self.memory,
            tonight: &tonight,
            exact: false,
            acceptance_of: &acceptance_of,
            replay: &replay,
        };
        let reckoned = reckoning.of_night(&evidence);
        self.memory = advance(&self.memory, &tonight, &mut evidence, reckoned, "");

        let mut told = vec![format!("{}:", json!(evidence.verdict).as_str().unwrap())];
        for finding in &evidence.findings {
            told.extend(finding.novelty().map(|novelty| json!(novelty).as_str().unwrap().to_owned()));
            told.push(finding.class.name().into());
        }
        for delta in &evidence.delta.into_iter().collect::<Vec<_>>() {
            told.extend(
                delta.gone.iter().map(|_| "gone".into()).chain(delta.unchecked.iter().map(|_| "unchecked".into())),
            );
        }
        told.join(" ")
    }
}

#[test]
fn a_regression_fails_once_stays_a_regression_and_fails_again_when_it_returns() {
    let mut nights = Nights::after("aa");
    assert_eq!(nights.night("Xa", &[0]), "blocked: new regressed");
    assert_eq!(nights.night("Xa", &[0]), "clear: known regressed");
    assert_eq!(nights.night("Xa", &[]), "clear: known regressed", "the fuzzer need not meet it");
    assert_eq!(nights.night("aa", &[0]), "clear: fixed gone");
    assert_eq!(nights.night("aa", &[0]), "clear:");
    assert_eq!(nights.night("Xa", &[0]), "blocked: returning regressed");
}

#[test]
fn against_a_named_base_a_cause_is_known_by_its_id() {
    let mut nights = Nights { base: Some("aa"), ..Nights::after("aa") };
    assert_eq!(nights.night("Xa", &[0]), "blocked: new regressed");
    assert_eq!(nights.night("aX", &[1]), "clear: known regressed");
    assert_eq!(nights.night("aX", &[]), "clear: known regressed");
    assert_eq!(nights.night("aa", &[]), "clear: gone");
}

#[test]
fn a_regression_that_is_found_late_is_new_and_an_older_fault_is_not() {
    let mut nights = Nights::after("aX");
    assert_eq!(nights.night("XX", &[]), "clear:");
    assert_eq!(nights.night("XX", &[1]), "clear: preexisting");
    assert_eq!(nights.night("XX", &[0]), "blocked: new regressed");
    assert_eq!(nights.night("XX", &[0]), "clear: known regressed");
}

#[test]
fn a_known_cause_hides_no_second_fault_at_its_site_and_is_not_gone_while_one_shows() {
    let mut nights = Nights::after("aa");
    nights.night("Xa", &[0]);
    assert_eq!(nights.night("XX", &[1]), "blocked: new regressed");
    assert_eq!(nights.night("aX", &[]), "clear: known regressed");
    assert_eq!(nights.night("aa", &[]), "clear: gone");
}

#[test]
fn taking_a_change_back_is_no_new_change() {
    let mut nights = Nights::after("aa");
    assert_eq!(nights.night("ba", &[0]), "blocked: new changed");
    assert_eq!(nights.night("ba", &[0]), "clear: known changed");
    assert_eq!(nights.night("aa", &[0]), "clear: fixed gone");
    nights.night("ba", &[0]);
    assert_eq!(nights.night("ca", &[0]), "blocked: new changed");
}

#[test]
fn a_change_that_is_taken_back_hides_no_second_change_at_its_site() {
    let mut nights = Nights::after("aa");
    nights.night("ba", &[0]);
    assert_eq!(nights.night("ab", &[0]), "blocked: new changed", "one case speaks for both changes");
}

#[test]
fn an_acceptance_covers_only_what_its_trees_show() {
    let mut nights = Nights::after("aa");
    nights.night("Xa", &[0]);
    nights.accept("aa", "Xa");
    assert_eq!(nights.night("XX", &[]), "clear:");
    assert_eq!(nights.night("XX", &[0]), "clear: preexisting");
    assert_eq!(nights.night("XX", &[1]), "blocked: new regressed");
    assert_eq!(nights.night("XX", &[1]), "clear: known regressed");
}

#[test]
fn nothing_is_gone_or_advanced_without_a_run() {
    let mut nights = Nights::after("aa");
    nights.night("Xa", &[0]);
    assert_eq!(nights.night("ab!", &[0]), "inconclusive: unchecked");
    assert_eq!(nights.memory.head, Some(side("Xa")));
    nights.lost = "aa";
    assert_eq!(nights.night("ab", &[1]), "blocked: new changed unchecked");
}

#[test]
fn the_faults_of_a_first_tree_are_known_from_then_on_until_they_are_accepted() {
    let mut nights = Nights { memory: Memory::blank(), ..Nights::after("a") };
    assert_eq!(nights.night("Xa", &[0]), "blocked: new regressed");
    assert_eq!(nights.night("Xa", &[0]), "clear: known regressed");
    nights.accept("Xa", "Xa");
    assert_eq!(nights.night("Xa", &[0]), "clear: preexisting");
}

#[test]
fn a_head_that_fails_a_canary_does_not_become_the_base() {
    let mut nights = Nights::after("aa");
    assert_eq!(nights.night("Xa?", &[0]), "blocked: new regressed");
    assert_eq!(nights.memory.head, Some(side("aa")));
    assert_eq!(nights.night("Xa?", &[0]), "clear: known regressed");
    assert_eq!(nights.night("aa", &[0]), "clear: gone");
}
