//! `fuzz`, on the suite that builds soonest. The engine's own tests are in its crate.

use crate::support::{GGML, Workplace, lines};
use pinproof_reports::{Class, SuiteStatus, Verdict};

const REGISTRY: &str = "head/ggml/src/ggml-backend-reg.cpp";

#[test]
fn a_report_of_a_sanitizer_is_found_replayed_and_accepted() {
    let place = Workplace::new();
    place.unpack(GGML, "head");
    let right = "if (s > best_score) {";
    place.edit(REGISTRY, right, &format!("volatile int sum = s; if (s > 1) {{ sum = sum + 2147483647; }} {right}"));
    let fuzz = format!("fuzz --base {GGML} --head head --suite loader --time 1h --cases 150 --jobs 1 --seed 1");
    let evidence = place.evidence(&fuzz);
    let [finding] = &evidence.findings[..] else { panic!("{:#?}", lines(&evidence.findings)) };
    assert_eq!(
        (finding.class, &*finding.signature.head),
        (Class::Regressed, "crashes (signed-integer-overflow in ggml_backend_load_best)")
    );
    assert!(evidence.environment.sanitized && finding.head.log.contains("ggml/src/ggml-backend-reg.cpp:"));
    assert_eq!(evidence.suites.iter().filter(|suite| suite.status != SuiteStatus::NotSelected).count(), 1);

    assert_eq!(place.run(&format!("replay {}", finding.id)).code, 1);
    assert_eq!(place.run("verify pinproof-out/fuzz").code, 1);
    assert_eq!(place.run(&format!("accept {} --reason known", finding.id)).code, 0);
    let again = place.evidence(&fuzz.replace("150", "1"));
    assert!(again.verdict == Verdict::Clear && again.findings[0].accepted, "{:#?}", lines(&again.findings));
}

#[test]
fn bad_usage_names_its_cause() {
    let mut place = Workplace::new();
    let fails = |place: &Workplace, arguments: &str, cause: &str| {
        let run = place.run(&format!("fuzz {arguments}"));
        assert!(run.code == 2 && run.stderr.contains(cause), "{arguments}: {}", run.stderr);
    };
    fails(&place, "", "--time");
    fails(&place, "--time 0s", "more than zero");
    fails(&place, "--time 1s --suite abi", "`abi` cannot be fuzzed");
    fails(&place, "--time 1s --runner qemu-aarch64", "leave out");
    fails(&place, "--time 1s", "no llama.cpp in it");
    place.unpack(GGML, "head");
    place.environment.extend([("PATH", place.path("head").display().to_string()), ("CXX", String::new())]);
    fails(&place, "--time 1s --head head", "install clang and libclang-rt-dev");
}
