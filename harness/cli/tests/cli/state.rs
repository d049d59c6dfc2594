//! A context's memory, saved state and adapters.

use crate::support::{NEW, OLD, Workplace, lines};
use pinproof_reports::Class;

#[test]
fn a_bump_tells_that_saved_state_no_longer_loads() {
    let evidence = Workplace::new().evidence(&format!("audit --base {OLD} --head {NEW} --suite state --cases 4"));
    let told = lines(&evidence.findings);
    let stale = evidence.blocking().find(|finding| finding.signature.head == "refuses it");
    let stale = stale.unwrap_or_else(|| panic!("{told:#?}"));
    assert_eq!((stale.class, &*stale.head.summary), (Class::Changed, "no longer loads what base saved"));
    assert_eq!(stale.signature.check, "state saved by base");
    assert!(stale.case["steps"].as_array().unwrap().len() <= 4, "{}", stale.title);
    let mut logits = evidence.findings.iter().filter(|finding| finding.signature.site == "logits");
    assert_eq!(logits.next().map(|finding| finding.class), Some(Class::Benign), "{told:#?}");
}

#[test]
fn samplers_grammars_and_other_models_leave_it_unchanged() {
    let place = Workplace::new();
    place.unpack(NEW, "head");
    let plan_after = |files: &[&str]| {
        for path in files.iter().map(|file| format!("head/src/{file}")) {
            place.write(&path, place.read(&path) + "// more\n");
        }
        let plan: serde_json::Value =
            place.run(&format!("audit --base {NEW} --head head --dry-run --json")).stdout.parse().unwrap();
        plan["suites"].as_array().unwrap().iter().find(|suite| suite["name"] == "state").unwrap().to_string()
    };
    let idle = plan_after(&["llama-sampler.cpp", "llama-grammar.cpp", "models/qwen3.cpp"]);
    assert!(idle.contains("the same files on both sides"), "{idle}");
    let due = plan_after(&["llama-kv-cache.cpp"]);
    assert!(due.contains("llama-kv-cache.cpp changed, which its probe compiles"), "{due}");
}
