//! `report.md`, the full report. Text from users or subjects appears only inside code spans and fences.

mod comment;
mod quote;

pub use comment::comment;

use crate::diff::Diff;
use crate::facts::{self, Standing};
use crate::mutant::{count_by_status, score};
use crate::text::name;
use crate::timing::COLUMNS;
use crate::verdict::sentence;
use crate::{Comparison, Evidence, Finding, Gate, Measured, Mutant, MutantStatus, SuiteReport, text};
use quote::{cell, code, fence, item, prose};

const EDIT_LINES: usize = 2000;

pub fn report(evidence: &Evidence) -> String {
    let mut blocks = vec![format!("# {}", prose(&sentence(evidence))), code(&evidence.heading())];
    let mut section = |heading: String, items: Vec<String>| {
        blocks.extend((!items.is_empty()).then(|| format!("{heading}{}", items.join("\n"))));
    };
    section(String::new(), facts::sides(evidence).into_iter().chain(facts::setting(evidence)).map(item).collect());
    section(String::new(), facts::unexamined(evidence).iter().map(|why| prose(why)).collect());
    section("## Suites\n\n".into(), evidence.suites.iter().map(|own| suite(own, evidence)).collect());
    section("## Gates\n\n".into(), facts::gates(evidence).into_iter().map(gate).collect());
    if let Some(delta) = &evidence.delta {
        let kept = item(("The earlier evidence", delta.since.file.clone()));
        let items = [format!("{}.\n", facts::progress(delta)), kept].into_iter();
        let heading = format!("## Since {}\n\n", code(&facts::earlier(delta)));
        section(heading, items.chain(facts::former(delta).into_iter().map(item)).collect());
    }
    if let Some(comparison) = evidence.comparison() {
        let settings = Vec::from_iter(facts::settings(&comparison).map(item)).join("\n");
        blocks.extend([format!("## {}", timings(&comparison)), settings]);
    }
    blocks.extend(findings(evidence));
    blocks.extend(mutants(&evidence.mutants));
    for suite in evidence.suites.iter().filter(|suite| !suite.edits.is_empty()) {
        blocks.push(format!("## Edits to the scratch copies for {}", code(&suite.name)));
        for edit in &suite.edits {
            blocks.push(format!("### {}: {}", code(&edit.side), code(&edit.description)));
            blocks.push(fence("diff", &text::lines(&edit.diff, EDIT_LINES)));
        }
    }
    if !evidence.uncovered.is_empty() {
        blocks.push(format!("## Changed files that no suite examined ({})", evidence.uncovered.len()));
        let paths: Vec<String> = evidence.uncovered.iter().map(|path| text::line(path, 300)).collect();
        blocks.push(fence("text", &paths.join("\n")));
    }
    blocks.join("\n\n") + "\n"
}

fn suite(suite: &SuiteReport, evidence: &Evidence) -> String {
    let extent = Some(facts::extent(suite, evidence)).filter(|extent| !extent.is_empty());
    let extent = extent.map(|extent| format!(", {extent}")).unwrap_or_default();
    let own = format!("- {}: {}{extent}; {}", code(&suite.name), suite.status.name(), quote::span(&suite.reason, 1400));
    facts::limits(suite).chain(facts::measurements(suite)).fold(own, |own, fact| own + "\n  " + &item(fact))
}

/// A heading without its marks, and a table.
fn timings(comparison: &Comparison) -> String {
    let row = |measured: &Measured| format!("| {} |\n", measured.cells().map(|own| cell(&own, 50)).join(" | "));
    let (names, rows) = (COLUMNS.join(" | "), comparison.shown().iter().map(row).collect::<String>());
    format!("Speed and memory\n\n| {names} |\n|---|--:|--:|--:|---|---|\n{rows}\n{}", comparison.caption())
}

fn gate(gate: &Gate) -> String {
    let detail = if gate.detail.is_empty() { String::new() } else { format!("; {}", code(&gate.detail)) };
    let own = format!("- {} ({}): **{}**{detail}", code(&gate.name), gate.kind.name(), facts::state(gate));
    facts::receipt(gate).fold(own, |own, line| own + "\n  - " + &code(&line))
}

fn findings(evidence: &Evidence) -> Vec<String> {
    let ((blocking, rest), standing) = (facts::findings(evidence), Standing::new(evidence));
    let (mut blocks, mut shown) = (Vec::new(), 0);
    for (heading, findings) in [("Blocking", blocking), ("Not blocking", rest)] {
        blocks.extend((!findings.is_empty()).then(|| format!("## {heading} ({})", findings.len())));
        for own in findings {
            blocks.extend(
                (shown == facts::DIFFS_SHOWN).then(|| "From here on, `pinproof replay` shows the diffs.".into()),
            );
            blocks.extend(finding(own, &standing));
            let diff = (shown < facts::DIFFS_SHOWN).then(|| Diff::of(own)).flatten();
            blocks.extend(diff.map(|diff| fence("diff", &text::excerpt(&diff.unified()))));
            shown += 1;
        }
    }
    blocks
}

fn finding(finding: &Finding, standing: &Standing) -> [String; 3] {
    let results = [("Base", finding.base.summary.clone()), ("Head", finding.head.summary.clone())];
    [
        format!("### {} {}: {}", code(&finding.id), standing.of(finding), code(&finding.title)),
        results.into_iter().chain(facts::about(finding)).map(item).collect::<Vec<_>>().join("\n"),
        fence("json", &text::line(&finding.case.to_string(), 2000)),
    ]
}

/// All but those that a standing test or case killed, which need nobody's attention.
fn mutants(all: &[Mutant]) -> Vec<String> {
    if all.is_empty() {
        return Vec::new();
    }
    let mut blocks = vec!["## Guards".into(), count_by_status(all.iter()).join(", ")];
    blocks.extend(score(all));
    let mut section = |heading: &str, told: &dyn Fn(&Mutant) -> Option<String>| {
        let item = |mutant: &Mutant| {
            let [id, place, change] = [&mutant.id, &mutant.place(), &mutant.change()].map(|text| code(text));
            Some(format!("- {id} {place}, {}: {change}; {}", name(mutant.operator), told(mutant)?))
        };
        let items: Vec<String> = all.iter().filter_map(item).collect();
        if !items.is_empty() {
            blocks.extend([format!("### {heading} ({})", items.len()), items.join("\n")]);
        }
    };
    section("Missed, and blocking", &|mutant| mutant.blocks.then(|| mutant.diagnosis().into()));
    section("Missed", &|mutant| (mutant.status.is_missed() && !mutant.blocks).then(|| mutant.diagnosis().into()));
    section("Killed by a case that a search found", &|mutant| mutant.saved.as_deref().map(code));
    for (heading, status) in [("Declared equivalent", MutantStatus::Equivalent), ("Unviable", MutantStatus::Unviable)] {
        section(heading, &|mutant| mutant.reason.as_deref().filter(|_| mutant.status == status).map(code));
    }
    blocks
}
