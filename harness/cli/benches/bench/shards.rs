//! A real audit in shards, and the merging of a thousand.

use crate::cost::seconds;
use crate::support::{NEW, OLD, Workplace};
use pinproof_reports::Evidence;
use serde_json::{Value, json};

const SHARDS: u32 = 5;
const MANY: u32 = 1000;

/// All of the evidence but its times, the other examples of each finding, and what a crash has printed.
fn facts(evidence: &Evidence) -> Vec<String> {
    let mut evidence = evidence.clone();
    evidence.suites.iter_mut().for_each(|suite| suite.seconds = 0.0);
    for finding in &mut evidence.findings {
        (finding.others, finding.base.log, finding.head.log) = Default::default();
    }
    format!("{:#}", json!(evidence)).lines().map(String::from).collect()
}

pub fn against_one_run() {
    let place = Workplace::new();
    let audit = format!("audit --base {OLD} --head {NEW} --suite grammar,sampler");
    assert_eq!(place.run(&format!("{audit} --build-only")).code, 0);
    let whole = place.evidence(&audit);
    (1..=SHARDS).for_each(|own| _ = place.evidence(&format!("{audit} --shard {own}/{SHARDS} --out s{own}")));
    let folders = |name: &str, count| Vec::from_iter((1..=count).map(|own| format!("{name}{own}"))).join(" ");
    let merged = place.evidence(&format!("merge {} --out merged", folders("s", SHARDS)));
    let [one, other] = [&whole, &merged].map(facts);
    let differing = Vec::from_iter(one.iter().zip(&other).filter(|(one, other)| one != other));
    println!(
        "one run: {} findings in {} cases; {SHARDS} shards: {}; lines of evidence that differ: {} of {}",
        whole.findings.len(),
        whole.suites.iter().map(|suite| suite.cases).sum::<u64>(),
        merged.findings.len(),
        differing.len(),
        one.len()
    );
    assert!(differing.is_empty() && one.len() == other.len(), "{:#?}", &differing[..differing.len().min(20)]);

    // Copies of these shards under other numbers: each is far larger than a thousandth of the audit would be.
    let mut bytes = 0;
    for number in 1..=MANY {
        let file = place.read(&format!("s{}/pinproof-shard.jsonl", (number - 1) % SHARDS + 1));
        let (header, work) = file.split_once('\n').unwrap();
        let mut header: Value = serde_json::from_str(header).unwrap();
        let shard = json!({ "number": number, "count": MANY });
        let work = work.replacen(&header["shard"].to_string(), &shard.to_string(), 1);
        (header["shard"], header["run"]["the number of shards"]) = (shard, json!(MANY));
        bytes += work.len();
        place.write(&format!("m{number}/pinproof-shard.jsonl"), format!("{header}\n{work}"));
    }
    let time = seconds(|| {
        let many = place.evidence(&format!("merge {} --out many", folders("m", MANY)));
        let counts = |evidence: &Evidence| evidence.findings.iter().map(|finding| finding.count).max().unwrap();
        assert_eq!(
            (many.findings.len(), counts(&many)),
            (whole.findings.len(), counts(&whole) * u64::from(MANY / SHARDS))
        );
    });
    println!("merging {MANY} shards, {} MB in all: {time:.1} s (target: seconds)", bytes / 1_000_000);
}
