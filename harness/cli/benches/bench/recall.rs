//! What audits find, and what they leave alone, at the default budget.

use crate::support::{CONVERTER, GRAMMAR, NEW, SAMPLER, Workplace, lines};
use pinproof_reports::{SuiteStatus, Verdict};
use serde::Deserialize;
use std::collections::BTreeMap;

/// Replace `from`, which occurs once in the file, by `to`.
#[derive(Deserialize)]
pub struct Fault {
    pub from: String,
    pub to: String,
}

pub fn faults() {
    let by_file: BTreeMap<String, BTreeMap<String, Fault>> = toml::from_str(include_str!("faults.toml")).unwrap();
    let place = Workplace::new();
    ["base", "head"].into_iter().for_each(|side| place.unpack(NEW, side));
    let mut missed = Vec::new();
    for (file, faults) in &by_file {
        let (file, suite) = (
            format!("head/{file}"),
            if file.contains("grammar") || file.contains("schema") { "grammar" } else { "sampler" },
        );
        let original = place.read(&file);
        for (name, fault) in faults {
            place.edit(&file, &fault.from, &fault.to);
            let evidence = place.evidence(&format!("audit --base base --head head --suite {suite}"));
            // A text that differs proves nothing by itself: the fault has to be shown.
            let shown: Vec<_> = evidence.blocking().filter(|finding| finding.signature.check != "text").collect();
            let cases: u64 = shown.iter().map(|finding| finding.count).sum();
            println!(
                "{name}: {} findings in {cases} cases\n    {}",
                shown.len(),
                lines(shown.iter().copied()).join("\n    ")
            );
            missed.extend(shown.is_empty().then_some(name));
            place.write(&file, &original);
        }
    }
    let total: usize = by_file.values().map(BTreeMap::len).sum();
    println!("found {} of {total}", total - missed.len());
    assert!(missed.is_empty(), "missed {missed:?}");
}

pub fn seeds() {
    let place = Workplace::new();
    ["base", "head"].into_iter().for_each(|side| place.unpack(NEW, side));
    for (file, name) in [(SAMPLER, "ring_buffer"), (GRAMMAR, "parse_space"), (CONVERTER, "build_repetition")] {
        let file = format!("head/{file}");
        place.write(
            &file,
            format!("// Moves every line down.\n{}", place.read(&file).replace(name, &format!("{name}_renamed"))),
        );
    }
    for seed in 0..20 {
        let evidence = place.evidence(&format!("audit --base base --head head --seed {seed}"));
        assert!(evidence.suites[..2].iter().all(|suite| suite.status == SuiteStatus::Ran));
        assert_eq!(evidence.verdict, Verdict::Clear, "seed {seed}: {:#?}", lines(evidence.blocking()));
    }
    println!("a copy with other comments and private names is clear on 20 seeds");
}

/// Each release against the one before it, on a small budget.
pub fn releases() {
    let sdists = (14..=38).filter(|patch| *patch != 37).map(|patch| format!("pypi:llama-cpp-python@0.3.{patch}"));
    let crates = (112..=161).filter(|patch| *patch != 148).map(|patch| format!("crate:llama-cpp-sys-2@0.1.{patch}"));
    let (place, mut failed) = (Workplace::new(), 0);
    for releases in [sdists.collect::<Vec<_>>(), crates.collect()] {
        for pair in releases.windows(2) {
            let evidence = place.evidence(&format!("audit --base {} --head {} --full --cases 500", pair[0], pair[1]));
            println!("{}: {} blocking", pair[1], evidence.blocking().count());
            for suite in evidence.suites.iter().filter(|suite| suite.status != SuiteStatus::Ran) {
                println!("    {} failed: {}", suite.name, suite.reason);
                failed += 1;
            }
        }
    }
    assert_eq!(failed, 0);
}
