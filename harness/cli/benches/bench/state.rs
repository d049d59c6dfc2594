//! What the state suite finds, what it leaves alone, and how fast.

use crate::speed::histories_a_minute;
use crate::support::{NEW, OLD, Workplace, lines};
use pinproof_reports::{Class, Evidence, SuiteReport, SuiteStatus, Verdict};

const CACHE: &str = "head/src/llama-kv-cache.cpp";
const CONTEXT: &str = "head/src/llama-context.cpp";

/// A file, a text in it, what replaces that, and the class and a word of the site that must be blamed.
const FAULTS: [(&str, &str, &str, Class, &str); 8] = [
    (
        CACHE,
        "if (cells.pos_add(i, shift)) {",
        "if (cells.pos_add(i, shift - (shift > 1))) {",
        Class::Regressed,
        "shift",
    ),
    (
        CACHE,
        "((size_t) r.from + j * cells.size()) * v_size_el;\n                    io.read",
        "(j * cells.size()) * v_size_el;\n                    io.read",
        Class::Regressed,
        "restore",
    ),
    (CONTEXT, "it == loras->end() || it->second != scales[i]", "it == loras->end()", Class::Regressed, "adapters"),
    (CACHE, "cells.pos_div(i, d);", "cells.pos_div(i, d + (cells.pos_get(i) == 2));", Class::Changed, "divide"),
    (
        "head/src/llama-kv-cache-iswa.cpp",
        "kv_swa ->state_read(io, seq_id, flags);",
        "kv_swa ->state_read(io, seq_id, flags);\nif (flags) { kv_base->seq_rm(seq_id, 0, 1); }",
        Class::Regressed,
        "checkpoint",
    ),
    (
        "head/src/llama-memory-recurrent.cpp",
        "io.read_tensor(s_l[il], head * s_size_row,",
        "io.read_tensor(s_l[il], 0,",
        Class::Regressed,
        "restore in the recurrent state",
    ),
    (
        CONTEXT,
        "il_start, il_end);\n\n    sched_need_reserve = true;",
        "il_start, il_end);",
        Class::Regressed,
        "control vector",
    ),
    (
        "head/src/llama-model.cpp",
        "use_mlock      = params.load_mode == LLAMA_LOAD_MODE_MLOCK ||",
        "use_mlock      =",
        Class::Changed,
        "the model's memory",
    ),
];

pub fn faults() {
    let place = Workplace::new();
    place.unpack(NEW, "head");
    for (file, from, to, class, site) in FAULTS {
        let original = place.read(file);
        place.edit(file, from, to);
        let evidence = place.evidence(&format!("audit --base {NEW} --head head --suite state"));
        println!("{to:?}\n    {}", lines(evidence.blocking()).join("\n    "));
        assert!(evidence.blocking().any(|found| found.class == class && found.signature.site.contains(site)), "missed");
        place.write(file, original);
    }
}

/// Two copies that compile to the same code, of which each side runs its own.
fn same_tree() -> Workplace {
    let place = Workplace::new();
    ["base", "head"].into_iter().for_each(|side| place.unpack(NEW, side));
    place.write(CACHE, format!("// Moves every line down.\n{}", place.read(CACHE)));
    place
}

fn ran(evidence: &Evidence) -> &SuiteReport {
    evidence.suites.iter().find(|suite| suite.status == SuiteStatus::Ran).expect("the suite ran")
}

pub fn alarms() {
    let place = same_tree();
    let (mut cases, mut seconds) = (0, 0.0);
    for seed in 0..20 {
        let evidence = place.evidence(&format!("audit --base base --head head --suite state --exact --seed {seed}"));
        assert_eq!(evidence.verdict, Verdict::Clear, "seed {seed}: {:#?}", lines(evidence.blocking()));
        (cases, seconds) = (cases + ran(&evidence).cases, seconds + ran(&evidence).seconds);
    }
    println!("clear on 20 seeds: {cases} histories in {seconds:.0} s");
}

pub fn speed() {
    let place = same_tree();
    [("base", "head"), (OLD, NEW)].into_iter().for_each(|sides| histories_a_minute(&place, sides, "state", 1000.0));
}

pub fn real_model() {
    let model = std::env::var("PINPROOF_BENCH_MODEL").expect("./dev bench converts a model");
    let audit = format!("audit --base base --head head --suite state --exact --cases 1 --model '{model}'");
    let evidence = same_tree().evidence(&audit);
    assert_eq!(evidence.verdict, Verdict::Clear, "{:#?}", lines(evidence.blocking()));
    let suite = ran(&evidence);
    assert!(suite.features["your model, compared to the end"] >= 16, "{:?}", suite.features);
    println!("{:?} in {:.0} s\n{}", suite.measurements, suite.seconds, lines(&evidence.findings).join("\n"));
}
