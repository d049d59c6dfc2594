//! Reports stay small, and count what they leave out.

use crate::sample::{full_of, render};
use pinproof_reports::{Evidence, FORMATS, Finding, Mutant, Observation};

fn multiplied(mut evidence: Evidence, times: usize) -> Evidence {
    fn repeat<T: Clone>(items: &mut Vec<T>, times: usize) {
        *items = items.iter().cycle().take(items.len() * times).cloned().collect();
    }
    repeat(&mut evidence.findings, times);
    repeat(&mut evidence.mutants, times);
    repeat(&mut evidence.gates, times);
    repeat(&mut evidence.suites, times);
    repeat(&mut evidence.uncovered, times);
    repeat(&mut evidence.delta.as_mut().unwrap().gone, times);
    evidence
}

#[test]
fn a_comment_fits_whatever_it_has_to_tell() {
    for (text, times) in [("a".into(), 600), ("𝄞".repeat(700), 30), ("`".repeat(700), 30), ("@ ".repeat(350), 30)] {
        let comment = render("comment", &multiplied(full_of(&text), times));
        assert!(comment.len() < 65_536 && comment.starts_with("<!-- pinproof-comment -->\n"), "{}", comment.len());
        let blocking = comment.split_once(&format!("### Blocking ({times})")).unwrap().1.split_once("###").unwrap().0;
        let shown = blocking.matches("<br>regressed").count();
        assert!(shown > 0 && blocking.contains(&format!("and {} more", times - shown)), "{blocking}");
    }
}

#[test]
fn very_long_strings_are_cut() {
    let evidence = full_of(&"long ".repeat(20_000));
    for format in FORMATS {
        assert!((format.render)(&evidence).len() < 100_000, "{}", format.name);
    }
}

#[test]
fn ten_thousand_findings_and_mutants_keep_the_one_that_blocks_in_sight() {
    let mut evidence = full_of("a");
    let harmless = Finding { grids: Vec::new(), ..evidence.findings.pop().unwrap() };
    evidence.findings.splice(0..0, vec![harmless; 10_000]);
    evidence.mutants = (1..=10_000).map(|line| Mutant { line, blocks: false, ..evidence.mutants[0].clone() }).collect();
    let (page, log) = (render("html", &evidence), render("sarif", &evidence));
    assert!(page.len() < 2_000_000 && page.contains("and 8801 more") && page.contains("and 9500 more"));
    assert!(page.contains("aregressed") && log.contains("aregressed") && log.contains("5000 results, and 15005 more"));
}

#[test]
fn a_diff_finds_a_small_change_in_a_large_text_and_owns_up_to_its_limit() {
    let mut evidence = full_of("a");
    let text = |line: &dyn Fn(u32) -> u32| (1..=50_000).map(|number| format!("{}\n", line(number))).collect::<String>();
    evidence.findings[0].base = Observation::new("", text(&|number| number));
    evidence.findings[0].head = Observation::new("", text(&|number| if number == 40_000 { 0 } else { number }));
    let hunk = "```diff\n--- base\n+++ head\n@@ -39998,5 +39998,5 @@\n 39998\n 39999\n-40000\n+0\n 40001\n 40002\n```";
    assert!(render("markdown", &evidence).contains(hunk));

    evidence.findings[0].head = Observation::new("", text(&|number| number * 7919 % 1009));
    assert!(render("html", &evidence).contains("lines after 1000 differ too"));

    let long = |middle: &str| Observation::new("", format!("{0}{middle}{0}", "é".repeat(100_000)));
    (evidence.findings[0].base, evidence.findings[0].head) = (long("<old>"), long("<new>"));
    assert!(render("html", &evidence).contains("é&lt;<mark>new</mark>&gt;é"));
}
