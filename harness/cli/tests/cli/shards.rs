//! Runs that are split over shards, and merged.

use crate::shop::{BREAK, PRICE, REFACTOR, push, shop};
use crate::support::{Workplace, fates};
use pinproof_reports::{Evidence, Verdict};
use serde_json::Value;

/// Each amount is a batch of its own, so the shards can be told apart.
fn save_cases(place: &Workplace, amounts: &[u32]) {
    for amount in amounts {
        let case = format!(r#"{{"schema_version": 1, "case": {{"amount": {amount}}}}}"#);
        place.write(&format!("pinproof-out/mutate/corpus/price/{amount}.json"), case);
    }
    place.write("pinproof-out/.gitignore", "*");
}

fn shards(place: &Workplace, command: &str, count: u32) -> Vec<Evidence> {
    (1..=count).map(|number| place.evidence(&format!("{command} --shard {number}/{count} --out s{number}"))).collect()
}

/// Checks that the shards merge into the evidence of one run. Returns that, and the shards' own.
fn agree(place: &Workplace, command: &str, count: u32) -> (Evidence, Vec<Evidence>) {
    let (whole, parts) = (place.evidence(command), shards(place, command, count));
    let folders = Vec::from_iter((1..=count).rev().map(|number| format!("s{number}"))).join(" ");
    let merged = place.evidence(&format!("merge {folders} --out whole"));
    let timeless = |mut evidence: Evidence| -> Value {
        evidence.suites.iter_mut().for_each(|suite| suite.seconds = 0.0);
        evidence.findings.iter_mut().for_each(|finding| finding.others.clear());
        serde_json::to_value(evidence).unwrap()
    };
    let [one, other] = [whole, merged.clone()].map(timeless);
    for (field, value) in one.as_object().unwrap() {
        let items = value.as_array().into_iter().flatten().zip(other[field].as_array().into_iter().flatten());
        items.for_each(|(one, other)| assert_eq!(one.to_string(), other.to_string(), "{field} of {command}"));
        assert_eq!(value, &other[field], "{field} of {command}");
    }
    (merged, parts)
}

#[test]
fn a_shard_never_passes_for_the_whole_and_the_whole_verifies() {
    let place = shop("[gate.once]\nrun = 'true'\n");
    push(&place, REFACTOR);
    let (merged, parts) = agree(&place, "audit", 3);
    assert_eq!((merged.verdict, merged.gates.len()), (Verdict::Clear, 1));
    assert!(parts.iter().all(|part| part.verdict == Verdict::Inconclusive));
    assert_eq!(Vec::from_iter(parts.iter().map(|part| part.gates.len())), [1, 0, 0]);
    assert!(place.read("s2/report.md").contains("This is only shard 2 of 3"));
    let run = place.run("verify s1");
    assert!(run.code == 1 && run.stdout.contains("partial: it is only shard 1 of 3"), "{}", run.stdout);
    assert_eq!(place.run("verify whole --rerun").code, 0);
    assert_eq!(place.evidence("accept --all --reason none --out s1").verdict, Verdict::Inconclusive);
}

#[test]
fn a_cause_in_several_shards_is_one_finding_that_an_acceptance_covers_only_in_all() {
    let place = shop("");
    save_cases(&place, &[100, 7000, 8000]);
    push(&place, &format!("{BREAK}; sed -i 's/- 10/- 11/' {PRICE}"));
    let (merged, _) = agree(&place, "audit", 4);
    let [finding] = &merged.findings[..] else { panic!("{:?}", merged.findings) };
    assert_eq!((finding.count, finding.title.as_str()), (5, "amount not 0"));
    assert_eq!(place.run(&format!("replay {}", finding.id)).code, 1);
    assert_eq!(place.evidence(&format!("accept {} --reason dearer", finding.id)).verdict, Verdict::Clear);
    push(&place, REFACTOR);
    assert_eq!(agree(&place, "audit", 4).0.verdict, Verdict::Pending);

    // Only the shard that has 8000 can tell that the acceptance no longer holds.
    push(&place, &format!("sed -i 's/- 11/- 11 - $1 \\/ 8000/' {PRICE}"));
    let (merged, parts) = agree(&place, "audit --since whole", 4);
    assert_eq!((merged.verdict, merged.gates.len()), (Verdict::Blocked, 0));
    assert_eq!(parts.iter().filter(|part| part.verdict == Verdict::Blocked).count(), 1);
}

#[test]
fn only_the_whole_runs_counts_fail_a_suite() {
    let place = shop("");
    save_cases(&place, &[7000]);
    let throwing = |pattern: &str| {
        let line = format!(r#"case $amount in {pattern}) echo "{{\"id\":$id,\"error\":\"no\"}}"; continue;; esac"#);
        place.edit("audit/probe.sh", "do\n", &format!("do\n{line}\n"));
        push(&place, REFACTOR);
        agree(&place, "audit --config pinproof.toml --suite price --base HEAD", 2).0.verdict
    };
    assert_eq!((throwing("7000"), throwing("*")), (Verdict::Clear, Verdict::Inconclusive));
}

#[test]
fn a_missing_repeated_or_foreign_shard_is_refused_and_leaves_no_verdict() {
    let place = shop("");
    push(&place, REFACTOR);
    shards(&place, "audit", 2);
    let refused = |folders: &str, words: &str| {
        assert_eq!(place.run("merge s1 s2/evidence.json whole --out whole").code, 0);
        let run = place.run(&format!("merge {folders} --out whole"));
        assert!(run.code == 2 && run.stderr.contains(words), "{folders}: {}", run.stderr);
        assert!(!place.path("whole/evidence.json").exists());
    };
    refused("s1", "shard 2 of 2 is missing");
    refused("s1 s2 s2", "shard 2 of 2 is there twice");
    refused("s1 s2 src", "src is not a shard");
    for (command, words) in [
        ("audit --shard 2/3", "the number of shards"),
        ("audit --shard 2/2 --seed 1", "the seed"),
        ("audit --shard 2/2 --cases 9", "--cases"),
        ("audit --shard 2/2 --exact", "--exact"),
        ("audit --shard 2/2 --base HEAD", "base"),
        ("check --shard 2/2", "the command"),
        ("audit", "its run had no --shard"),
    ] {
        place.run(&format!("{command} --out other"));
        refused("s1 other", words);
    }
    let results = place.read("s2/pinproof-shard.jsonl");
    for (text, words) in
        [(&results[..results.len() - 9], "run it again"), (&results.replacen("0.1", "9.1", 1), "version")]
    {
        place.write("other/pinproof-shard.jsonl", text);
        refused("s1 other", words);
    }
    save_cases(&place, &[5]);
    place.run("audit --shard 2/2 --out other");
    refused("s1 other", "the saved or generated cases of price");
    assert!(place.run("merge s1 s2 --out s2").code == 2 && place.path("s2/evidence.json").exists());
    for shard in ["0/2", "3/2", "2", "1/0"] {
        assert_eq!(place.run(&format!("audit --shard {shard}")).code, 2);
    }
}

#[test]
fn shards_of_mutate_try_each_mutant_once() {
    let place = shop("");
    let command = format!("mutate --file {PRICE} --suite price");
    let (merged, parts) = agree(&place, &command, 2);
    assert!(parts.iter().all(|part| !part.mutants.is_empty()), "{:?}", fates(&merged));
    assert_eq!(agree(&place, &format!("{command} --sample 1"), 2).1[1].mutants.len(), 0);
    place.run(&format!("{command} --shard 2/2 --out s2"));
    assert!(place.run("merge s1 s2").stderr.contains("the command's own options"));
}

#[test]
fn building_runs_nothing_and_tells_of_a_head_that_does_not_build() {
    let place = shop("setup = 'sh -n src/price.sh'\n");
    let head = push(&place, BREAK);
    let run = place.run("audit --head HEAD --build-only");
    assert!(run.code == 0 && run.stdout.contains(&format!("Head: {head}\nBuilt price.")), "{}", run.stdout);
    assert!(!place.path("pinproof-out").exists());
    push(&place, &format!("echo if >> {PRICE}"));
    assert_eq!(place.run("audit --build-only").code, 3);
    assert_eq!(agree(&place, "audit", 2).0.verdict, Verdict::Inconclusive);
}
