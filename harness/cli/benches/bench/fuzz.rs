//! What `fuzz` finds, and how fast it runs.

use crate::support::{NEW, Workplace, lines};
use pinproof_corpora::{Purpose, Store};
use pinproof_reports::{Class, Evidence, SuiteReport, Verdict};
use serde::Deserialize;
use std::collections::BTreeMap;
use std::process::Stdio;
use std::time::Duration;

pub const SUITES: [&str; 2] = ["grammar", "sampler"];

#[derive(Deserialize)]
struct HiddenFault {
    file: String,
    from: String,
    to: String,
    case: String,
}

/// The length of a run, unless `PINPROOF_BENCH_SECONDS` asks for another.
pub fn seconds_or(usual: u64) -> u64 {
    std::env::var("PINPROOF_BENCH_SECONDS").map_or(usual, |seconds| seconds.parse().unwrap())
}

pub fn ran<'a>(evidence: &'a Evidence, suite: &str) -> &'a SuiteReport {
    evidence.suites.iter().find(|report| report.name == suite).unwrap()
}

pub fn cpu_seconds(report: &SuiteReport) -> f64 {
    report.measurements[pinproof_fuzz::CPU_SECONDS].as_f64().unwrap()
}

/// All five are in one tree, so those of a suite share its five minutes and its one worker.
pub fn faults() {
    let faults: BTreeMap<String, HiddenFault> = toml::from_str(include_str!("hidden_faults.toml")).unwrap();
    let place = Workplace::new();
    place.unpack(NEW, "head");
    faults.values().for_each(|fault| place.edit(&format!("head/{}", fault.file), &fault.from, &fault.to));
    let audit = format!("audit --base {NEW} --head head --suite grammar,sampler");
    let before = place.evidence(&audit);
    assert_eq!(before.verdict, Verdict::Clear, "{:#?}", lines(before.blocking()));
    println!("a default audit is clear");

    let shows = |evidence: &Evidence, fault: &HiddenFault| {
        lines(evidence.blocking().filter(|finding| finding.case.to_string().contains(&fault.case))).into_iter().next()
    };
    for suite in SUITES {
        let evidence = place
            .evidence(&format!("fuzz --base {NEW} --head head --suite {suite} --time {}s --jobs 1", seconds_or(300)));
        let report = ran(&evidence, suite);
        println!("{suite}, seed {}: {} cases in {:.0} s of CPU", evidence.seed, report.cases, cpu_seconds(report));
        let saved = Store::at(place.path("pinproof-out/fuzz/corpus")).read(suite, |_| None).cases;
        let written = |path: &std::path::Path| path.metadata().unwrap().modified().unwrap();
        let started = saved.iter().map(|saved| written(&saved.path)).min().unwrap();
        for (name, fault) in &faults {
            let Some(finding) = shows(&evidence, fault) else { continue };
            let own =
                saved.iter().filter(|saved| saved.purpose == Purpose::Regression && saved.entry.choices.is_some());
            let first = own
                .filter(|saved| saved.entry.case.to_string().contains(&fault.case))
                .map(|saved| written(&saved.path))
                .min();
            println!("    {name}, after {:.0?}: {finding}", first.and_then(|first| first.duration_since(started).ok()));
        }
    }
    let after = place.evidence(&format!("{audit} --cases 1"));
    let missed =
        Vec::from_iter(faults.iter().filter(|(_, fault)| shows(&after, fault).is_none()).map(|(name, _)| name));
    let seconds: f64 = after.suites.iter().map(|report| report.seconds).sum();
    println!("the saved cases show {} of {} to an audit, in {seconds:.1} s", faults.len() - missed.len(), faults.len());
    assert!(missed.is_empty(), "missed {missed:?}");
}

/// An hour of one worker on a release.
pub fn hour() {
    let (place, seconds) = (Workplace::new(), seconds_or(3600));
    let command = format!("fuzz --head {NEW} --suite grammar,sampler --time {seconds}s --jobs 1");
    let mut run = place.command(&command).stdout(Stdio::null()).spawn().unwrap();
    let mut memory = Vec::new();
    while run.try_wait().unwrap().is_none() {
        memory.push(crate::cost::resident_kib(&run.id().to_string()) / 1024);
        std::thread::sleep(Duration::from_secs(1));
    }
    let peaks = Vec::from_iter(memory.chunks(memory.len().div_ceil(12)).map(|part| part.iter().max().unwrap()));
    println!("the peak of all processes in each twelfth of the run, in MiB: {peaks:?}");
    let evidence: Evidence = serde_json::from_str(&place.read("pinproof-out/fuzz/evidence.json")).unwrap();
    for report in SUITES.map(|suite| ran(&evidence, suite)) {
        println!("{}: {} cases in {:.0} s of CPU", report.name, report.cases, cpu_seconds(report));
    }
    println!("{}", lines(&evidence.findings).join("\n"));
    assert!(evidence.findings.iter().any(|finding| finding.class == Class::Regressed));
}

/// Only a quiet machine with two cores gives a fair figure.
pub fn workers() {
    for suite in SUITES {
        let [one, two] = [1, 2].map(|jobs| {
            let command = |seed| {
                format!("fuzz --head {NEW} --suite {suite} --time {}s --jobs {jobs} --seed {seed}", seconds_or(60))
            };
            (0..3).map(|seed| ran(&Workplace::new().evidence(&command(seed)), suite).cases).sum::<u64>() as f64
        });
        println!("{suite}: two workers run {:.2} times the cases of one (target 1.8)", two / one);
    }
}
