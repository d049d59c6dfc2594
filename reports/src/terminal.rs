//! The short summary that ends a run, and the view of one finding.

use crate::mutant::{count_by_status, score};
use crate::verdict::{count_by_class, sentence};
use crate::{Evidence, Finding, GUARDS, Mutant, SuiteStatus, text};

const PATHS_SHOWN: usize = 3;
const MUTANTS_SHOWN: usize = 25;

/// The summary of a run whose full report is at `report`.
pub fn summary(evidence: &Evidence, report: &str) -> String {
    let mut lines = vec![text::line(&evidence.heading(), 400)];
    lines.extend(evidence.environment.config.iter().map(|path| format!("Suites from {}", text::line(path, 400))));
    for suite in &evidence.suites {
        let state = match suite.status {
            SuiteStatus::Ran if suite.name == GUARDS => {
                format!("{} in {:.1} s", count_by_status(evidence.mutants.iter()).join(", "), suite.seconds)
            }
            SuiteStatus::Ran => format!("{} cases in {:.1} s", suite.cases, suite.seconds),
            SuiteStatus::NotSelected | SuiteStatus::NotApplicable => continue,
            status => format!("{}: {}", status.name(), text::line(&suite.reason, 1400)),
        };
        lines.push(format!("{}: {state}", suite.name));
        lines.extend(suite.caveats.iter().map(|caveat| format!("  {}", text::line(caveat, 200))));
        lines.extend(abridged("  neither side can use a part of", &suite.unusable_inputs));
    }
    let blocking: Vec<&Finding> = evidence.blocking().collect();
    let section = |finding: &Finding| finding.inputs.is_empty().then_some(finding.class);
    for findings in blocking.chunk_by(|a, b| section(a) == section(b)) {
        let heading = section(findings[0]).map_or("IN YOUR INPUTS".into(), |class| class.name().to_uppercase());
        lines.push(String::new());
        lines.push(row(&heading, "", "base", "head"));
        lines.extend(findings.iter().flat_map(|finding| rows(finding)));
    }
    lines.extend(missed(evidence));
    lines.push(String::new());
    lines.extend(score(&evidence.mutants));
    lines.extend(not_blocking(evidence));
    lines.extend(abridged("Changed and not examined", &evidence.uncovered));
    if let Some(first) = blocking.first() {
        lines.push(format!("Inspect  pinproof replay {}", first.id));
        lines.push(format!("Accept   pinproof accept {} --reason \"...\"", first.id));
        lines.push(String::new());
    }
    lines.push(format!("{} Report: {}\n", sentence(evidence), text::line(report, 400)));
    lines.join("\n")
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
        lines.extend(mutants.get(MUTANTS_SHOWN).map(|_| format!("and {} more", mutants.len() - MUTANTS_SHOWN)));
    }
    lines
}

/// The first few of some paths, if there are any.
fn abridged(heading: &str, paths: &[String]) -> Option<String> {
    let names: Vec<_> = paths.iter().take(PATHS_SHOWN).map(|path| text::line(path, 60)).collect();
    let more =
        if paths.len() > names.len() { format!(" and {} more", paths.len() - names.len()) } else { String::new() };
    (!paths.is_empty()).then(|| format!("{heading}: {}{more}", names.join(", ")))
}

fn row(id: &str, title: &str, base: &str, head: &str) -> String {
    format!("{id:<16}  {:<60}  {:<26}  {}", text::line(title, 60), text::line(base, 26), text::line(head, 40))
}

fn rows(finding: &Finding) -> Vec<String> {
    let mut lines = vec![row(&finding.id, &finding.title, &finding.base.summary, &finding.head.summary)];
    lines.extend(abridged(&format!("{:18}{} in", "", finding.class.name()), &finding.inputs));
    lines.extend(finding.note.iter().map(|note| format!("{:18}{}", "", text::line(note, 200))));
    lines
}

fn not_blocking(evidence: &Evidence) -> Option<String> {
    let (accepted, rest): (Vec<_>, Vec<_>) =
        evidence.findings.iter().filter(|finding| !finding.blocks(evidence.exact)).partition(|f| f.accepted);
    let mut counts = count_by_class(rest.into_iter());
    if !accepted.is_empty() {
        counts.insert(0, format!("{} accepted", accepted.len()));
    }
    (!counts.is_empty()).then(|| format!("Not blocking: {}", counts.join(", ")))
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
    if finding.base.detail != finding.head.detail {
        lines.push(format!("\n{}", text::excerpt(&text::diff(&finding.base.detail, &finding.head.detail))));
    }
    lines.join("\n") + "\n"
}
