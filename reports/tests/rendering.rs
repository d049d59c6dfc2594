//! Text from users and subjects stays text.

use pinproof_reports::{Evidence, markdown, terminal, text};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::json;

fn evidence_full_of(text: &str) -> Evidence {
    let side = json!({ "source": text, "pinned": text, "tree": text, "subject_tree": text, "dirty": true });
    let observation = |detail: &str| json!({ "summary": text, "detail": detail, "log": text });
    let finding = json!({
        "id": "toy-0", "suite": "toy", "class": "changed", "title": text, "case": text, "after": [],
        "signature": { "check": text, "site": text, "base": text, "head": text },
        "base": observation(""), "head": observation(text), "count": 1, "others": [text],
        "base_unstable": false, "accepted": false, "drifted": false, "reason": text, "note": text, "inputs": [text],
    });
    let mutant = |status: &str| {
        json!({
            "id": text, "file": text, "line": 1, "column": 1, "code": text, "operator": "declared", "original": text,
            "replacement": text, "status": status, "saved": text, "reason": text, "blocks": status == "survived",
        })
    };
    let evidence = json!({
        "schema_version": 1, "verdict": "blocked", "seed": 0, "exact": false, "base": side, "head": side,
        "environment": { "pinproof": "", "compiler": text, "flags": [], "cpu": text, "os": "" },
        "suites": [{ "name": "toy", "status": "failed", "reason": text, "cases": 0, "seconds": 0.0, "features": {}, "unusable_inputs": [text] }],
        "findings": [finding], "mutants": (["survived", "unreached", "equivalent"].map(mutant)), "gates": [], "uncovered": [text], "change_unexamined": false,
    });
    serde_json::from_value(evidence).unwrap()
}

/// The Markdown that is left when code spans and fences are taken out.
fn outside_code(markdown: &str) -> String {
    let (mut open, mut outside) = (None, String::new());
    for run in markdown.as_bytes().chunk_by(|a, b| (*a == b'`') == (*b == b'`')) {
        match (run[0], open) {
            (b'`', None) => open = Some(run.len()),
            (b'`', Some(length)) if length == run.len() => open = None,
            (_, None) => outside += &String::from_utf8_lossy(run),
            _ => {}
        }
    }
    outside
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(0), failure_persistence: None, ..Config::default() })]

    #[test]
    fn hostile_text_cannot_leave_its_quoting(text in "(`{1,4}|\n|\r|\x1b\\[2J|<b>|\u{202e}|\\||é| ){0,12}<b>") {
        let evidence = evidence_full_of(&text);
        let report = markdown::report(&evidence);
        prop_assert!(report.contains("<b>") && !outside_code(&report).contains("<b>"), "{report}");
        for shown in [report, terminal::summary(&evidence, &text), terminal::finding(&evidence.findings[0])] {
            prop_assert!(!shown.contains(['\x1b', '\r', '\u{202e}']), "{shown:?}");
        }
    }

    #[test]
    fn a_line_fits_its_width(text: String, width in 2..40usize) {
        let line = text::line(&text, width);
        prop_assert!(line.chars().count() <= width && !line.contains('\n'));
    }
}
