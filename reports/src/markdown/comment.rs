//! `comment.md`, for a pull request. Each section has its share of GitHub's 65,536 characters.

use super::quote::{cell, code, fence, item, prose, span};
use crate::facts::{self, Standing};
use crate::mutant::score;
use crate::verdict::sentence;
use crate::{Evidence, Finding, Mutant, SuiteReport, SuiteStatus, Verdict};

/// The first line, by which a bot finds its earlier comment.
const MARKER: &str = "<!-- pinproof-comment -->";
/// In bytes. With seven small sections and one large, they leave 20,000 for the opening and the commands.
const LARGE_SHARE: usize = 17_000;
const SMALL_SHARE: usize = 4_000;
const FINDINGS_HEADER: &str = "| Finding | Case | Base | Head |\n|---|---|---|---|\n";

pub fn comment(evidence: &Evidence) -> String {
    let sign = match evidence.verdict {
        Verdict::Clear => "✅",
        Verdict::Blocked => "❌",
        Verdict::Inconclusive => "⚠️",
        Verdict::Pending => "⏳",
    };
    let sides = facts::sides(evidence).into_iter().map(|(label, fact)| format!("- {label}: {}", span(&fact, 200)));
    let mut blocks = vec![
        MARKER.into(),
        format!("## {sign} pinproof: {}", prose(&sentence(evidence))),
        span(&evidence.heading(), 300),
        sides.collect::<Vec<_>>().join("\n"),
    ];
    blocks.extend(facts::unexamined(evidence).map(|why| prose(&why)));

    let ((blocking, rest), standing) = (facts::findings(evidence), Standing::new(evidence));
    let row = |finding: &&Finding| row(finding, &standing);
    let heading = format!("### Blocking ({})\n\n{FINDINGS_HEADER}", blocking.len());
    blocks.extend(section(&heading, blocking.iter().map(row), LARGE_SHARE));
    blocks.extend(evidence.comparison().map(|comparison| format!("### {}", super::timings(&comparison))));
    blocks.extend(mutants(evidence));
    blocks.extend(section("### Gates\n\n", facts::gates(evidence).into_iter().map(super::gate), SMALL_SHARE));
    if let Some(delta) = &evidence.delta {
        blocks.push(format!("### Since {}\n\n{}.", span(&facts::earlier(delta), 200), facts::progress(delta)));
        blocks.extend(section("", facts::former(delta).into_iter().map(item), SMALL_SHARE));
    }
    blocks.extend(reach(evidence));
    if let Some(counts) = facts::not_blocking(evidence) {
        // An acceptance is someone's decision, so it is the last to be left out.
        let (accepted, others): (Vec<_>, Vec<_>) = rest.into_iter().partition(|finding| finding.accepted);
        let table = section(FINDINGS_HEADER, [accepted, others].concat().iter().map(row), SMALL_SHARE);
        blocks.extend(table.map(|table| folded(&format!("Not blocking: {counts}"), &table)));
    }
    if let Some(first) = blocking.first() {
        blocks.push("After the same audit in your checkout, see a finding again, or declare it intended:".into());
        blocks.push(fence("sh", &facts::commands(first).join("\n")));
        blocks.push("Both also take a finding's file from the `findings` folder of this run's output.".into());
    }
    blocks.join("\n\n") + "\n"
}

/// As many lines as fit into `share` bytes, and the count of the others. `None` if there are none at all.
fn section(heading: &str, lines: impl ExactSizeIterator<Item = String>, share: usize) -> Option<String> {
    let (total, mut size) = (lines.len(), 0);
    let fits = |line: &String| {
        size += line.len() + 1;
        size <= share
    };
    let shown: Vec<String> = lines.take_while(fits).collect();
    let more = facts::more(total, shown.len()).map(|more| format!("\n\n… {more} in `report.md`."));
    (total > 0).then(|| format!("{heading}{}{}", shown.join("\n"), more.unwrap_or_default()))
}

fn folded(summary: &str, body: &str) -> String {
    format!("<details><summary>{summary}</summary>\n\n{body}\n\n</details>")
}

fn row(finding: &Finding, standing: &Standing) -> String {
    let notes = [
        ("at", finding.places.first().map(|place| place.name())),
        ("in", finding.inputs.first().cloned()),
        ("because", finding.reason.clone()),
        ("note:", finding.note.clone()),
    ];
    let notes = notes.into_iter().filter_map(|(label, note)| Some(format!("<br>{label} {}", cell(&note?, 100))));
    let case = cell(&finding.title, 140) + &notes.collect::<String>();
    let [base, head] = [&finding.base, &finding.head].map(|side| cell(&side.summary, 100));
    format!("| {}<br>{} | {case} | {base} | {head} |", cell(&finding.id, 60), standing.of(finding))
}

fn mutants(evidence: &Evidence) -> Vec<String> {
    let mut missed: Vec<&Mutant> = evidence.mutants.iter().filter(|mutant| mutant.status.is_missed()).collect();
    missed.sort_by_key(|mutant| !mutant.blocks);
    let line = |mutant: &&Mutant| {
        let aside = if mutant.blocks { "" } else { " (not blocking)" };
        format!("- {} {}: {}{aside}", span(&mutant.place(), 120), span(&mutant.change(), 160), mutant.diagnosis())
    };
    let score = score(&evidence.mutants).map(|score| format!("### Guards\n\n{score}."));
    score.into_iter().chain(section("", missed.iter().map(line), SMALL_SHARE)).collect()
}

/// What was examined, and what was not.
fn reach(evidence: &Evidence) -> Vec<String> {
    let (mut busy, idle) = facts::suites(evidence);
    busy.sort_by_key(|suite| suite.status != SuiteStatus::Failed);
    let line = |suite: &&SuiteReport| {
        let state = match suite.status {
            SuiteStatus::Ran => facts::extent(suite, evidence),
            SuiteStatus::Failed => format!("**failed**; {}", span(&suite.reason, 300)),
            status => format!("{}; {}", status.name(), span(&suite.reason, 120)),
        };
        let limits: Vec<String> = facts::limits(suite).map(|limit| format!("  {}", item(limit))).collect();
        let limits = section("\n", limits.into_iter(), SMALL_SHARE / 4).unwrap_or_default();
        format!("- {}: {state}{}", span(&suite.name, 60), limits.replace("\n\n", "\n  - "))
    };
    let files = evidence.uncovered.iter().map(|path| format!("- {}", code(path)));
    let uncovered = format!("Changed files that nothing examined: {}", files.len());
    let blocks = [
        Some("### Reach".into()),
        section("", busy.iter().map(line), SMALL_SHARE),
        section("", files, SMALL_SHARE).map(|files| folded(&uncovered, &files)),
        section("", idle.iter().map(line), SMALL_SHARE)
            .map(|lines| folded(&format!("Suites that did not run: {}", idle.len()), &lines)),
    ];
    blocks.into_iter().flatten().collect()
}
