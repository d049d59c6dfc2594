//! What our suites and tests kill.

use crate::cost::Cost;
use crate::support::{CONVERTER, GGML, GRAMMAR, NEW, OPS, SAMPLER, Workplace, example, fates};
use pinproof_reports::{Evidence, Mutant, MutantStatus, Verdict};

const BENCH: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/benches/bench");

/// Each fault by the change that makes it.
const NAMING_FAULTS: [(&str, &str); 15] = [
    ("no Linux sort", "backend == 'cpu' -> false"),
    ("swapped priorities", "(swapped priorities)"),
    ("unlisted variants before the baseline", "(unlisted variants before the baseline)"),
    ("ABI ignored", "abi == Abi.linuxArm64 -> true"),
    ("Android unknown rank", "(Android unknown rank)"),
    ("listing failure not caught", "-> a rethrow"),
    ("baseline always added", "fileExists(_join(directory, base)) -> true"),
    ("Windows wrapper alias", "'llamadart_wrapper.dll', _isWindows -> false"),
    ("wrapper dedupe", "(wrapper dedupe)"),
    ("ggml-base URI", "ggml-base']; _isWindows -> false"),
    ("backend name not escaped", "RegExp.escape('$_prefix$stem') ->"),
    ("Android static variants", "base]; _isAndroidCpu(backend) -> false"),
    ("baseline rank", "(baseline rank)"),
    ("Apple framework names", "framework/llama'], _isApple -> false"),
    ("mtmd suffix rule", "(mtmd suffix rule)"),
];

fn count(evidence: &Evidence, holds: impl Fn(&Mutant) -> bool) -> usize {
    evidence.mutants.iter().filter(|mutant| holds(mutant)).count()
}

pub fn naming() {
    let place = Workplace::new();
    place.shell(&format!("'{}' .", example("naming/make-history.sh")));
    let mutate = format!("mutate --config '{}' --file", example("naming/audit/pinproof.toml"));
    let by_suite = place.evidence(&format!("{mutate} lib/src/native_* lib/src/llama_cpp_service.dart --suite naming"));
    for (fault, change) in NAMING_FAULTS {
        let is_it = |mutant: &&Mutant| {
            format!("{} {} -> {}", mutant.code, mutant.original, mutant.replacement).contains(change)
        };
        let mutant = by_suite.mutants.iter().find(is_it).unwrap_or_else(|| panic!("no mutant for {fault}"));
        println!("{fault}: {}", mutant.killed_by.as_deref().unwrap_or_else(|| panic!("{fault} is alive")));
    }
    let by_tests =
        place.evidence(&format!("{mutate} lib/src/llama_cpp_service.dart --test 'dart run test/candidates_test.dart'"));
    let is_wiring = |mutant: &Mutant| mutant.replacement.contains("(wiring: ");
    assert_eq!(count(&by_suite, |mutant| is_wiring(mutant) && mutant.status == MutantStatus::Killed), 3);
    assert_eq!(
        count(&by_tests, |mutant| is_wiring(mutant) && mutant.status == MutantStatus::Survived && mutant.blocks),
        3
    );
    let caught = count(&by_suite, |mutant| mutant.status.is_caught());
    println!("the suite kills {caught}, with the 3 in the wiring, which the unit tests miss; it misses:");
    fates(&by_suite)
        .iter()
        .zip(&by_suite.mutants)
        .filter(|(_, mutant)| mutant.blocks)
        .for_each(|(fate, _)| println!("    {fate}"));
}

pub fn llama() {
    let areas = [
        ("engine", format!("{NEW} --suite grammar --file {GRAMMAR}")),
        ("converter", format!("{NEW} --suite grammar --file {CONVERTER} common/json-schema.cpp")),
        ("samplers", format!("{NEW} --suite sampler --file {SAMPLER}")),
        (
            "attention",
            format!("{GGML} --suite kernels --op flash_attn_ext --cases 600 --file {OPS} --function flash_attn_ext"),
        ),
        ("loader", format!("{NEW} --suite loader --file ggml/src/ggml-backend-reg.cpp")),
    ];
    for (area, options) in areas {
        let place = Workplace::new();
        let mebibytes =
            Cost::of(&place, &format!("mutate --head {options} --config '{BENCH}/equivalent/{area}.toml'")).peak_mib;
        let evidence: Evidence = serde_json::from_str(&place.read("pinproof-out/mutate/evidence.json")).unwrap();
        assert!(
            evidence.suites[0].caveats.iter().all(|caveat| !caveat.contains("declared")),
            "{:#?}",
            evidence.suites[0].caveats
        );
        let is_declared = |mutant: &Mutant| mutant.status == MutantStatus::Equivalent;
        // One that no case reaches counts as missed, whatever is declared of it.
        let equivalent = count(&evidence, |mutant| is_declared(mutant) && mutant.answer.is_some());
        let (caught, searched) =
            (count(&evidence, |mutant| mutant.status.is_caught()), count(&evidence, |mutant| mutant.saved.is_some()));
        let viable = caught + count(&evidence, |mutant| mutant.status.is_missed() || is_declared(mutant)) - equivalent;
        println!(
            "{area}: {caught} of {viable} ({:.1}%, target 90), {searched} of them by the search; {} unreached; {equivalent} equivalent; \
             {:.0} s, {mebibytes} MiB with compilers",
            100.0 * caught as f64 / viable as f64,
            count(&evidence, |mutant| mutant.status == MutantStatus::Unreached),
            evidence.suites[0].seconds,
        );
    }
}

pub fn own_judges() {
    let place = Workplace::new();
    let files = "reports/src/verdict.rs reports/src/finding.rs '**/judge.rs' '**/sampler/observed.rs'";
    let evidence = place.evidence(&format!(
        "mutate --head '{BENCH}/../../../..' --config '{BENCH}/equivalent/own.toml' --file {files}"
    ));
    let (caught, equivalent) = (
        count(&evidence, |mutant| mutant.status.is_caught()),
        count(&evidence, |mutant| mutant.status == MutantStatus::Equivalent),
    );
    println!("{caught} caught, {equivalent} equivalent, {} missed", evidence.blocking_mutants().count());
    assert_eq!(evidence.verdict, Verdict::Clear, "{}", place.read("pinproof-out/mutate/report.md"));
}
