//! What the state suite finds, and what it leaves alone.

use crate::support::{NEW, Workplace, lines};
use pinproof_reports::{Class, SuiteStatus, Verdict};

const CACHE: &str = "head/src/llama-kv-cache.cpp";
const CONTEXT: &str = "head/src/llama-context.cpp";

/// A file, a text in it, what replaces that, and a word of the site that must be blamed.
const FAULTS: [(&str, &str, &str, &str); 3] = [
    (CACHE, "if (cells.pos_add(i, shift)) {", "if (cells.pos_add(i, shift - (shift > 1))) {", "shift"),
    (
        CACHE,
        "((size_t) r.from + j * cells.size()) * v_size_el;\n                    io.read",
        "(j * cells.size()) * v_size_el;\n                    io.read",
        "restore",
    ),
    (CONTEXT, "it == loras->end() || it->second != scales[i]", "it == loras->end()", "adapters"),
];

pub fn faults() {
    let place = Workplace::new();
    place.unpack(NEW, "head");
    for (file, from, to, site) in FAULTS {
        let original = place.read(file);
        place.edit(file, from, to);
        let evidence = place.evidence(&format!("audit --base {NEW} --head head --suite state"));
        println!("{to:?}\n    {}", lines(evidence.blocking()).join("\n    "));
        let mut regressed = evidence.blocking().filter(|finding| finding.class == Class::Regressed);
        assert!(regressed.any(|finding| finding.signature.site.contains(site)), "missed");
        place.write(file, original);
    }
}

pub fn alarms() {
    let place = Workplace::new();
    ["base", "head"].into_iter().for_each(|side| place.unpack(NEW, side));
    place.write(CACHE, format!("// Moves every line down.\n{}", place.read(CACHE)));
    let (mut cases, mut seconds) = (0, 0.0);
    for seed in 0..20 {
        let evidence =
            place.evidence(&format!("audit --base base --head head --suite state --exact --cases 50 --seed {seed}"));
        assert_eq!(evidence.verdict, Verdict::Clear, "seed {seed}: {:#?}", lines(evidence.blocking()));
        let suite = evidence.suites.iter().find(|suite| suite.status == SuiteStatus::Ran).expect("the suite ran");
        (cases, seconds) = (cases + suite.cases, seconds + suite.seconds);
    }
    println!("clear on 20 seeds: {cases} histories in {seconds:.0} s");
}
