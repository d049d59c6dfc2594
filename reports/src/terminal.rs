//! The short summary that ends a run, and the view of one finding.

use crate::diff::Diff;
use crate::mutant::score;
use crate::timing::COLUMNS;
use crate::verdict::sentence;
use crate::{Comparison, Evidence, Finding, Measured, Mutant, Novelty, Place, SuiteStatus, facts, text};

const PATHS_SHOWN: usize = 3;
const MUTANTS_SHOWN: usize = 25;
const FINDINGS_SHOWN: usize = 200;

/// The summary of a run whose full report is at `report`.
pub fn summary(evidence: &Evidence, report: &str) -> String {
    let mut lines = vec![text::line(&evidence.heading(), 400)];
    lines.extend(evidence.environment.config.iter().map(|path| format!("Suites from {}", text::line(path, 400))));
    lines.extend(facts::review(evidence).iter().map(|(label, fact)| format!("{label}: {}", text::line(fact, 300))));
    for suite in &evidence.suites {
        let state = match suite.status {
            SuiteStatus::Ran => facts::extent(suite, evidence),
            SuiteStatus::NotSelected | SuiteStatus::NotApplicable => continue,
            status => format!("{}: {}", status.name(), text::line(&suite.reason, 1400)),
        };
        lines.push(format!("{}: {state}", text::line(&suite.name, 100)));
        lines.extend(suite.comparison().iter().flat_map(timings));
        lines.extend(suite.caveats.iter().map(|caveat| format!("  {}", text::line(caveat, 200))));
        lines.extend(abridged("  neither side can use a part of", &suite.unusable_inputs));
    }
    let blocking: Vec<&Finding> = evidence.blocking().take(FINDINGS_SHOWN).collect();
    let section = |finding: &Finding| finding.inputs.is_empty().then_some(finding.class);
    for findings in blocking.chunk_by(|a, b| section(a) == section(b)) {
        let heading = section(findings[0]).map_or("IN YOUR INPUTS".into(), |class| class.name().to_uppercase());
        lines.push(String::new());
        lines.push(row(&heading, "", "base", "head"));
        lines.extend(findings.iter().flat_map(|finding| rows(finding)));
    }
    lines.extend(facts::more(evidence.blocking().count(), FINDINGS_SHOWN));
    lines.extend(known(evidence));
    lines.extend(missed(evidence));
    lines.extend(gates(evidence));
    lines.push(String::new());
    lines.extend(score(&evidence.mutants));
    lines.extend(facts::not_blocking(evidence).map(|counts| format!("Not blocking: {counts}")));
    if let Some(delta) = &evidence.delta {
        lines.push(format!("Since {}: {}", text::line(&facts::earlier(delta), 200), facts::progress(delta)));
        lines.extend(facts::former(delta).iter().map(|(label, told)| format!("  {label}: {}", text::line(told, 200))));
    }
    lines.extend(facts::unexamined(evidence).map(|why| text::line(&why, 400)));
    lines.extend(abridged("Changed and not examined", &evidence.uncovered));
    if let Some(first) = blocking.first() {
        let [replay, accept] = facts::commands(first);
        lines.extend([format!("Inspect  {replay}"), format!("Accept   {accept}")]);
        lines.push(String::new());
    }
    lines.push(format!("{} Report: {}\n", text::line(&sentence(evidence), 1000), text::line(report, 400)));
    lines.join("\n")
}

fn timings(comparison: &Comparison) -> Vec<String> {
    let row = |cells: [String; 6]| {
        let [metric, base, head, change, range, standing] = cells.map(|cell| text::line(&cell, 60));
        format!("  {metric:<16}  {base:>16}  {head:>16}  {change:>8}  {range:<20}  {standing}")
    };
    let rows = [COLUMNS.map(str::to_lowercase)].into_iter().chain(comparison.shown().iter().map(Measured::cells));
    rows.map(row).chain([format!("  {}", comparison.caption())]).collect()
}

/// What an earlier night has reported, and is still there.
fn known(evidence: &Evidence) -> Vec<String> {
    let known = Vec::from_iter(evidence.findings.iter().filter(|finding| finding.novelty() == Some(Novelty::Known)));
    let heading = known.first().map(|_| format!("\n{}", row("KNOWN", "", "base", "head")));
    let listed = known.iter().take(FINDINGS_SHOWN).flat_map(|finding| rows(finding));
    heading.into_iter().chain(listed).chain(facts::more(known.len(), FINDINGS_SHOWN)).collect()
}

/// The mutants that nothing killed, those that block first.
fn missed(evidence: &Evidence) -> Vec<String> {
    let mut lines = Vec::new();
    for (heading, blocks) in [("MISSED", true), ("MISSED, not blocking", false)] {
        let is_listed = |mutant: &&Mutant| mutant.status.is_missed() && mutant.blocks == blocks;
        let mutants: Vec<&Mutant> = evidence.mutants.iter().filter(is_listed).collect();
        let row = |mutant: &&Mutant| {
            let (place, change) = (text::line(&mutant.place(), 44), text::line(&mutant.change(), 64));
            format!("{}  {place:<44}  {change:<64}  {}", text::line(&mutant.id, 16), mutant.diagnosis())
        };
        lines.extend((!mutants.is_empty()).then(|| format!("\n{heading}")));
        lines.extend(mutants.iter().take(MUTANTS_SHOWN).map(row));
        lines.extend(facts::more(mutants.len(), MUTANTS_SHOWN));
    }
    lines
}

/// The first few of some paths, if there are any.
fn abridged(heading: &str, paths: &[String]) -> Option<String> {
    let names: Vec<_> = paths.iter().take(PATHS_SHOWN).map(|path| text::line(path, 60)).collect();
    let more = facts::more(paths.len(), PATHS_SHOWN).map(|more| format!(" {more}")).unwrap_or_default();
    (!paths.is_empty()).then(|| format!("{heading}: {}{more}", names.join(", ")))
}

fn row(id: &str, title: &str, base: &str, head: &str) -> String {
    let id = text::line(id, 80);
    format!("{id:<16}  {:<60}  {:<26}  {}", text::line(title, 60), text::line(base, 26), text::line(head, 40))
}

fn rows(finding: &Finding) -> Vec<String> {
    let mut lines = vec![row(&finding.id, &finding.title, &finding.base.summary, &finding.head.summary)];
    lines.extend(abridged(&format!("{:18}{} in", "", finding.class.name()), &finding.inputs));
    lines.extend(abridged(&format!("{:18}at", ""), &finding.places.iter().map(Place::name).collect::<Vec<_>>()));
    lines.extend(finding.note.iter().map(|note| format!("{:18}{}", "", text::line(note, 200))));
    lines.extend(finding.remembered.iter().map(|remembered| {
        let again = if remembered.novelty == Novelty::Returning { "returning; " } else { "" };
        format!("{:18}{again}commit: {}", "", text::line(&remembered.origin, 300))
    }));
    lines
}

fn gates(evidence: &Evidence) -> Vec<String> {
    let mut lines = Vec::from_iter((!evidence.gates.is_empty()).then(|| "\nGATES".to_owned()));
    for gate in &evidence.gates {
        let (name, detail) = (text::line(&gate.name, 200), text::line(&gate.detail, 300));
        let detail = if detail.is_empty() { detail } else { format!(": {detail}") };
        lines.push(format!("{:<16}  {name} ({}){detail}", facts::state(gate), gate.kind.name()));
        lines.extend(facts::receipt(gate).next().map(|told| format!("{:18}{}", "", text::line(&told, 300))));
    }
    lines
}

/// One finding in full: its case, both results and their diff.
pub fn finding(finding: &Finding) -> String {
    let mut lines = vec![
        format!("{}  {}", text::line(&finding.id, 40), text::line(&finding.title, 300)),
        format!("case  {}", text::line(&finding.case.to_string(), 2000)),
    ];
    for (name, side) in [("base", &finding.base), ("head", &finding.head)] {
        lines.push(format!("{name}  {}", text::line(&side.summary, 300)));
        lines.extend(text::excerpt(&side.log).lines().map(|line| format!("      | {line}")));
    }
    let places: Vec<String> = finding.places.iter().map(Place::quote).collect();
    lines.extend(text::excerpt(&places.join("\n")).lines().map(|place| format!("at    {place}")));
    lines.extend(Diff::of(finding).map(|diff| format!("\n{}", text::excerpt(&diff.unified()))));
    lines.join("\n") + "\n"
}
