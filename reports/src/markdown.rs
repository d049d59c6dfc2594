//! `report.md`. Text from users or subjects appears only inside code spans and fences.

use crate::mutant::{count_by_status, name, score};
use crate::verdict::sentence;
use crate::{Evidence, Finding, Mutant, MutantStatus, text};

pub fn report(evidence: &Evidence) -> String {
    let mut blocks = vec![format!("# {}", sentence(evidence)), code(&evidence.heading()), context(evidence)];
    let (blocking, rest): (Vec<_>, Vec<_>) = evidence.findings.iter().partition(|f| f.blocks(evidence.exact));
    for (heading, findings) in [("Blocking", blocking), ("Not blocking", rest)] {
        if !findings.is_empty() {
            blocks.push(format!("## {heading} ({})", findings.len()));
            blocks.extend(findings.into_iter().flat_map(finding));
        }
    }
    blocks.extend(mutants(&evidence.mutants));
    for suite in evidence.suites.iter().filter(|suite| !suite.edits.is_empty()) {
        blocks.push(format!("## Edits to the scratch copies for {}", code(&suite.name)));
        for edit in &suite.edits {
            blocks.push(format!("### {}: {}", code(&edit.side), code(&edit.description)));
            blocks.push(fence("diff", text::block(&edit.diff).trim_end()));
        }
    }
    if !evidence.uncovered.is_empty() {
        blocks.push(format!("## Changed files that no suite examined ({})", evidence.uncovered.len()));
        let paths: Vec<String> = evidence.uncovered.iter().map(|path| text::line(path, 300)).collect();
        blocks.push(fence("text", &paths.join("\n")));
    }
    blocks.join("\n\n") + "\n"
}

fn context(evidence: &Evidence) -> String {
    let mut items = Vec::new();
    for (name, side) in evidence.base.iter().map(|base| ("Base", base)).chain([("Head", &evidence.head)]) {
        let commit = side.commit.as_deref().map(|commit| format!(", commit {}", code(commit))).unwrap_or_default();
        items.push(format!("- {name}: tree {}{commit}", code(&side.tree)));
    }
    let environment = &evidence.environment;
    items.push(format!("- Seed {}, {}, {}", evidence.seed, code(&environment.compiler), code(&environment.cpu)));
    for (name, value) in
        [("Target", &environment.target), ("Runner", &environment.runner), ("Device", &environment.device)]
    {
        items.extend(value.iter().map(|value| format!("- {name}: {}", code(value))));
    }
    items.extend(
        evidence
            .gates
            .iter()
            .map(|gate| format!("- Gate {}: {}", code(&gate.name), format!("{:?}", gate.status).to_lowercase())),
    );
    for suite in &evidence.suites {
        let (name, status, reason) = (code(&suite.name), suite.status.name(), code(&suite.reason));
        items.push(format!("- Suite {name}: {status}, {} cases in {:.1} s; {reason}", suite.cases, suite.seconds));
        items.extend(suite.caveats.iter().map(|caveat| format!("  - {}", code(caveat))));
        let measured =
            |(name, value): (&String, &serde_json::Value)| format!("  - {}: {}", code(name), code(&value.to_string()));
        items.extend(suite.measurements.iter().map(measured));
        items.extend(
            suite.unusable_inputs.iter().map(|file| format!("  - Neither side can use a part of {}", code(file))),
        );
    }
    items.join("\n")
}

fn finding(finding: &Finding) -> Vec<String> {
    let accepted = if finding.accepted { ", accepted" } else { "" };
    let mut facts = vec![
        format!("- Base: {}", code(&finding.base.summary)),
        format!("- Head: {}", code(&finding.head.summary)),
        format!("- Check {} at {}", code(&finding.signature.check), code(&finding.signature.site)),
        format!("- Cases that show it: {}", finding.count),
    ];
    facts.extend(finding.inputs.iter().map(|file| format!("- In your file {}", code(file))));
    facts.extend(finding.others.iter().map(|title| format!("- Also {}", code(title))));
    facts.extend(finding.reason.iter().map(|reason| format!("- Accepted because: {}", code(reason))));
    facts.extend(finding.note.iter().map(|note| format!("- Note: {}", code(note))));
    let mut blocks = vec![
        format!("### {} {}{accepted}: {}", code(&finding.id), finding.class.name(), code(&finding.title)),
        facts.join("\n"),
        fence("json", &text::line(&finding.case.to_string(), 2000)),
    ];
    if finding.base.detail != finding.head.detail {
        blocks.push(fence("diff", &text::excerpt(&text::diff(&finding.base.detail, &finding.head.detail))));
    }
    blocks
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

/// More backticks than any run in the text, so that the text cannot end its own quoting.
fn delimiter(text: &str, at_least: usize) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    "`".repeat(at_least.max(longest + 1))
}

fn code(text: &str) -> String {
    let text = text::line(text, 600);
    let ticks = delimiter(&text, 1);
    let pad = if text.is_empty() || text.contains('`') { " " } else { "" };
    format!("{ticks}{pad}{text}{pad}{ticks}")
}

fn fence(language: &str, text: &str) -> String {
    let ticks = delimiter(text, 3);
    format!("{ticks}{language}\n{text}\n{ticks}")
}
