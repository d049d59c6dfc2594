//! The main job: llama-cpp-python 0.3.29 to 0.3.38.

use crate::support::{CONVERTER, NEW, OLD, SAMPLER, Workplace, lines};
use pinproof_reports::{Evidence, Verdict};
use regex::Regex;

const KNOWN_DIFFERENCES: &[&str] = &[
    r"changed at whitespace: .* \| accepts \| refuses",
    r"changed at a schema without constraints: \{\} on .* \| refuses \| accepts",
    r#"changed at pattern: .*"\^\\\\[dws]\+?\$"\} \| gives a grammar that does not parse \| accepts"#,
    r#"regressed at .*"minLength":\d\.0\} \| converts \| throws"#,
    r#"changed at .*"maxLength":2001\} \| gives a grammar that does not parse \| accepts '"a×2002"'"#,
    r#"fixed at .*"minimum":\d\.5\} on '\d' \| accepts it, which breaks minimum \| refuses"#,
    r#"at pattern: .*"\^[*+?]\$"\} \| crashes \(segfault\) \| throws"#,
    r#"changed at .*"minLength":\d,"maxLength":\d\} \| exhausts time or memory \| gives a grammar that does not parse"#,
    r"changed at top-n-sigma: .* \| sorted .* \| unsorted",
    r"changed at dist: .* \| picks \d+ \| picks \d+",
    r"changed at dry_penalty_last_n: .* -1 \| .* 64",
    r"fixed at penalties: .*a clone continues alike",
];

fn ids(evidence: &Evidence) -> Vec<&str> {
    evidence.findings.iter().map(|finding| finding.id.as_str()).collect()
}

#[test]
fn known_differences_are_reported_once_each_and_replay() {
    let place = Workplace::new();
    let audit = format!("audit --base {OLD} --head {NEW} --suite grammar,sampler");
    let evidence = place.evidence(&format!("{audit} --jobs 2"));
    let found = lines(&evidence.findings);
    for row in KNOWN_DIFFERENCES {
        let row = Regex::new(row).unwrap();
        assert_eq!(found.iter().filter(|line| row.is_match(line)).count(), 1, "{row} in {found:#?}");
    }
    assert_eq!(evidence.verdict, Verdict::Blocked);
    assert!(evidence.blocking().count() < 40, "{:#?}", lines(evidence.blocking()));
    assert!(evidence.uncovered.contains(&"vendor/llama.cpp/src/llama-context.cpp".into()));
    assert!(!evidence.uncovered.contains(&format!("vendor/llama.cpp/{SAMPLER}")));

    let published =
        std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/evidence.schema.json")).unwrap();
    assert_eq!(
        published.parse::<serde_json::Value>().unwrap(),
        Evidence::schema(),
        "run `pinproof schema > docs/evidence.schema.json`"
    );
    jsonschema::validate(&Evidence::schema(), &place.read("pinproof-out/audit/evidence.json").parse().unwrap())
        .unwrap();
    assert!(place.read("pinproof-out/audit/report.md").contains("```diff\n--- base\n+++ head\n"));

    for finding in &evidence.findings {
        let replay = place.run(&format!("replay {}", finding.id));
        assert!(replay.stdout.contains("\nREPRODUCED"), "{}: {}{}", finding.id, replay.stdout, replay.stderr);
        assert_eq!(replay.code, i32::from(finding.blocks(false)));
    }
    let [alone, together] = [1, 2].map(|jobs| place.evidence(&format!("{audit} --cases 500 --jobs {jobs}")));
    assert!(ids(&alone) == ids(&together) && alone.findings.len() > 10, "{:?}\n{:?}", ids(&alone), ids(&together));
}

#[test]
#[ignore = "long; ./dev bench runs it"]
fn an_acceptance_does_not_hide_a_later_fault_at_its_site() {
    let place = Workplace::new();
    place.unpack(NEW, "head");
    let audit = format!("audit --base {OLD} --head head --suite grammar,sampler --cases 1500");
    assert_eq!(place.evidence(&audit).verdict, Verdict::Blocked);
    assert_eq!(place.evidence("accept --all --reason 'upstream changes'").verdict, Verdict::Clear);

    place.edit(&format!("head/{SAMPLER}"), "logit < max - (ctx->n * std)", "logit <= max - (ctx->n * std)");
    place.edit(
        &format!("head/{CONVERTER}"),
        "str.min_length > 0 || str.max_length >= 0",
        "str.min_length > 1 || str.max_length >= 0",
    );
    let evidence = place.evidence(&audit);
    let mut sites: Vec<&str> = evidence.blocking().map(|finding| finding.signature.site.as_str()).collect();
    sites.sort_unstable();
    assert_eq!(sites, ["minLength, maxLength", "top-n-sigma"], "{:#?}", lines(evidence.blocking()));
}

#[test]
fn a_change_that_hides_behind_an_accepted_difference_is_not_clear() {
    let place = Workplace::new();
    place.unpack(NEW, "head");
    let audit = format!("audit --base {OLD} --head head --suite grammar --cases 300");
    place.evidence(&audit);
    assert_eq!(place.evidence("accept --all --reason upstream").verdict, Verdict::Clear);

    // No witness can show this, and the accepted whitespace already explains why the texts differ.
    place.edit(&format!("head/{CONVERTER}"), r#"(\"true\" | \"false\")"#, r#"(\"false\" | \"true\")"#);
    let evidence = place.evidence(&audit);
    assert!(evidence.verdict == Verdict::Blocked && evidence.blocking().all(|finding| finding.drifted));
    assert_eq!(place.evidence("accept --all --reason reordered").verdict, Verdict::Clear);
    assert_eq!(place.evidence(&audit).verdict, Verdict::Clear);
}
