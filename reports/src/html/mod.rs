//! `report.html`: one file, with no script and nothing to fetch.

mod finding;
mod grid;
mod mutants;
mod plot;
mod side_by_side;
mod timing;

use crate::facts::{self, Fact};
use crate::text::name;
use crate::verdict::sentence;
use crate::{AppliedEdit, Evidence, GateStatus, SuiteReport, SuiteStatus, text};
use base64::prelude::{BASE64_STANDARD, Engine};
use maud::{DOCTYPE, Markup, PreEscaped, html};
use sha2::{Digest, Sha256};

const STYLE: &str = include_str!("page.css");
/// The longest list of one-line items.
const ROWS_SHOWN: usize = 1000;
const EDIT_LINES: usize = 400;

/// A part of the page, with its anchor and its heading.
type Section = (&'static str, String, Markup);

pub fn page(evidence: &Evidence) -> String {
    let [blocking, not_blocking] = finding::sections(evidence);
    let sections = [
        blocking,
        evidence.comparison().as_ref().map(timing::section),
        mutants::section(&evidence.mutants),
        gates(evidence),
        delta(evidence),
        Some(reach(evidence)),
        not_blocking,
        errors(evidence),
        edits(evidence),
        Some(("setting", "Setting".into(), list(facts::setting(evidence)))),
    ];
    let sentence = text::line(&sentence(evidence), 400);
    let style = BASE64_STANDARD.encode(Sha256::digest(STYLE));
    let policy = format!("default-src 'none'; style-src 'sha256-{style}'; base-uri 'none'; form-action 'none'");
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta http-equiv="Content-Security-Policy" content=(policy);
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (sentence) " · pinproof" }
                style { (PreEscaped(STYLE)) }
            }
            body {
                header class=(name(evidence.verdict)) {
                    p.quiet { "pinproof · " (text::line(&evidence.heading(), 400)) }
                    h1 { (sentence) }
                    (list(facts::sides(evidence)))
                }
                nav { @for (anchor, heading, _) in sections.iter().flatten() { a href={ "#" (anchor) } { (heading) } } }
                main {
                    @for (anchor, heading, body) in sections.iter().flatten() {
                        section id=(anchor) { h2 { (heading) } (body) }
                    }
                }
            }
        }
    };
    page.into_string() + "\n"
}

fn code(text: &str) -> Markup {
    html! { code { (text::line(text, 600)) } }
}

/// A label is given once for the facts that share it.
fn list(facts: impl IntoIterator<Item = Fact>) -> Markup {
    let facts = Vec::from_iter(facts);
    html! {
        @if !facts.is_empty() {
            dl {
                @for same in facts.chunk_by(|a, b| a.0 == b.0) {
                    dt { (same[0].0) }
                    dd { @for (_, fact) in same { div { (code(fact)) } } }
                }
            }
        }
    }
}

fn left_out(total: usize, shown: usize) -> Markup {
    html! { @if let Some(more) = facts::more(total, shown) { p.quiet { "… " (more) " in evidence.json." } } }
}

fn folded(summary: &str, body: Markup) -> Markup {
    html! { details { summary { (summary) } (body) } }
}

fn gates(evidence: &Evidence) -> Option<Section> {
    let gates = facts::gates(evidence);
    let body = html! {
        @for gate in gates.iter().take(ROWS_SHOWN) {
            @let tone = match gate.status {
                GateStatus::Passed => "good",
                GateStatus::Failed => "bad",
                GateStatus::Pending => if gate.is_awaited() { "wait" } else { "idle" },
            };
            div.row {
                div { span.badge.(tone) { (facts::state(gate)) } }
                div {
                    b { (text::line(&gate.name, 300)) } " " span.quiet { (gate.kind.name()) }
                    div { (text::line(&gate.detail, 1400)) }
                    (list(facts::receipt(gate).map(|line| ("Receipt", line))))
                }
            }
        }
        (left_out(gates.len(), ROWS_SHOWN))
    };
    (!gates.is_empty()).then(|| ("gates", format!("Gates ({})", gates.len()), body))
}

fn delta(evidence: &Evidence) -> Option<Section> {
    let delta = evidence.delta.as_ref()?;
    let earlier = [("Its head", facts::earlier(delta)), ("Its evidence", delta.since.file.clone())];
    let body = html! { p { (facts::progress(delta)) "." } (list(earlier.into_iter().chain(facts::former(delta)))) };
    Some(("since", "Since the earlier audit".into(), body))
}

fn reach(evidence: &Evidence) -> Section {
    let (busy, idle) = facts::suites(evidence);
    let files = &evidence.uncovered;
    let body = html! {
        @if let Some(why) = facts::unexamined(evidence) { p.notice { (text::line(&why, 600)) } }
        @for own in busy { (suite(own, evidence)) }
        @if !files.is_empty() {
            details open[files.len() <= 20] {
                summary { "Changed files that nothing examined (" (files.len()) ")" }
                ul { @for file in files.iter().take(ROWS_SHOWN) { li { (code(file)) } } }
                (left_out(files.len(), ROWS_SHOWN))
            }
        }
        @if !idle.is_empty() {
            (folded(&format!("Suites that did not run ({})", idle.len()), html! { @for own in idle { (suite(own, evidence)) } }))
        }
    };
    ("reach", "Reach".into(), body)
}

fn suite(suite: &SuiteReport, evidence: &Evidence) -> Markup {
    let tone = if suite.status == SuiteStatus::Failed { "bad" } else { "idle" };
    let counts = html! {
        (list(facts::measurements(suite)))
        ul.counts {
            @for (name, count) in suite.features.iter().take(ROWS_SHOWN) { li { (text::line(name, 200)) " " b { (count) } } }
        }
        (left_out(suite.features.len(), ROWS_SHOWN))
    };
    html! {
        div.row {
            div { span.badge.(tone) { (suite.status.name()) } }
            div {
                b { (text::line(&suite.name, 100)) } " " (facts::extent(suite, evidence))
                div.quiet { (text::line(&suite.reason, 1400)) }
                (list(facts::limits(suite)))
                @if !suite.features.is_empty() || !suite.measurements.is_empty() { (folded("What it reached", counts)) }
            }
        }
    }
}

fn errors(evidence: &Evidence) -> Option<Section> {
    let errors = evidence.suites.iter().flat_map(SuiteReport::largest_errors);
    let mut rows: Vec<plot::Row> = errors.map(|(op, errors)| (op, errors.map(Some))).collect();
    // Where the sides differ comes first, then what is nearest to its bound.
    rows.sort_by(|(_, a), (_, b)| {
        (a[0] == a[1]).cmp(&(b[0] == b[1])).then(b[1].unwrap_or(0.0).total_cmp(&a[1].unwrap_or(0.0)))
    });
    let cases = if evidence.base.is_some() { "the cases that either side gets right" } else { "any case" };
    let plot = plot::errors(&format!("Each op's largest error in {cases}"), &rows, evidence.base.is_some())?;
    Some(("errors", "Kernel errors".into(), plot))
}

fn edits(evidence: &Evidence) -> Option<Section> {
    let told = |suite: &SuiteReport, edit: &AppliedEdit| {
        let summary = text::line(&format!("{}, {}: {}", suite.name, edit.side, edit.description), 300);
        let diff = text::lines(&edit.diff, EDIT_LINES);
        let lines = html! { @for line in diff.lines() { div.old[line.starts_with('-')].new[line.starts_with('+')] { (line) } } };
        folded(&summary, html! { div.source { (lines) } })
    };
    let edits: Vec<Markup> =
        evidence.suites.iter().flat_map(|suite| suite.edits.iter().map(|edit| told(suite, edit))).collect();
    (!edits.is_empty())
        .then(|| ("edits", "Edits to the scratch copies".into(), html! { @for edit in &edits { (edit) } }))
}
