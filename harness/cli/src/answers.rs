//! What each command has to say, for people and for programs.

use crate::arguments::{Arguments, CacheCommand};
use anyhow::Result;
use clap::CommandFactory;
use pinproof_audit::{Attested, Bisected, DryRun, Intention, Prebuilt, Replayed, Verified, Written};
use pinproof_reports::{Evidence, FORMATS, Verdict, terminal, text};
use pinproof_scratch::Cache;
use serde_json::json;
use std::path::PathBuf;

pub struct Answer {
    pub text: String,
    pub json: serde_json::Value,
    pub exit_code: u8,
}

pub fn verdict(Written { evidence, report, .. }: Written) -> Result<Answer> {
    let here = std::env::current_dir()?;
    let text = terminal::summary(&evidence, &report.strip_prefix(here).unwrap_or(&report).to_string_lossy());
    Ok(Answer { text, exit_code: evidence.verdict.exit_code(), json: serde_json::to_value(evidence)? })
}

pub fn initialised(written: &[PathBuf]) -> Answer {
    let names: Vec<String> =
        written.iter().map(|path| path.strip_prefix(".").unwrap_or(path).display().to_string()).collect();
    let next = if names.len() > 1 { "Fill in the probe's `answer` and the inputs, then run" } else { "Run" };
    let text = format!("Wrote {}.\n{next} `pinproof audit`.\n", text::line(&names.join(" and "), 400));
    Answer { text, json: json!({ "written": names }), exit_code: 0 }
}

pub fn replayed(replayed: Replayed) -> Result<Answer> {
    let Replayed { finding, others, .. } = &replayed;
    let text = if replayed.reproduced {
        format!("{}\nREPRODUCED: {}.\n", terminal::finding(finding), finding.class.name())
    } else {
        let instead: String = others.iter().map(|other| terminal::finding(other) + "\n").collect();
        let now = if others.is_empty() { "the sides agree on its case" } else { "its case shows the above instead" };
        format!("{instead}NOT REPRODUCED: {}; {now}.\n", text::line(&finding.id, 40))
    };
    let verdict = if replayed.blocks { Verdict::Blocked } else { Verdict::Clear };
    Ok(Answer { text, exit_code: verdict.exit_code(), json: serde_json::to_value(replayed)? })
}

pub fn cache(command: Option<&CacheCommand>, cache: &Cache) -> Result<Answer> {
    let describe =
        |usage: pinproof_scratch::Usage| format!("{} files, {}", usage.files, indicatif::HumanBytes(usage.bytes));
    let removed = command.map(|prune| cache.prune(prune.age())).transpose()?;
    let (folder, usage) = (cache.root().display().to_string(), cache.usage());
    let pruned = removed.map(|removed| format!("Removed {}.\n", describe(removed))).unwrap_or_default();
    let text = format!("{pruned}{}: {}\n", text::line(&folder, 400), describe(usage));
    Ok(Answer { text, json: json!({ "folder": folder, "usage": usage, "removed": removed }), exit_code: 0 })
}

pub fn completions(shell: clap_complete::Shell) -> Result<Answer> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Arguments::command(), "pinproof", &mut script);
    let text = String::from_utf8(script)?;
    Ok(Answer { json: json!({ "script": text }), text, exit_code: 0 })
}

/// Each line stays one, whatever is in it.
fn lines(lines: impl IntoIterator<Item = String>) -> String {
    lines.into_iter().map(|line| text::line(&line, 600) + "\n").collect()
}

pub fn report(evidence: &Evidence, name: &str) -> Answer {
    let text: String =
        FORMATS.iter().filter(|format| format.name == name).map(|format| (format.render)(evidence)).collect();
    Answer { json: json!({ "format": name, "report": text }), text, exit_code: 0 }
}

pub fn intended(plan: DryRun) -> Result<Answer> {
    let row = |Intention { name, status, reason }: &Intention| format!("  {name:<12}  {status:<14}  {reason}");
    let section = |heading: &str, rows: &[Intention]| {
        Vec::from_iter(rows.first().map(|_| heading.to_owned()).into_iter().chain(rows.iter().map(row)))
    };
    let base = plan.base.as_ref().map_or("", |base| &base.source);
    let heading = format!("{base} -> {}; changed files: {}", plan.head.source, plan.changed.len());
    let all = [
        vec![heading],
        section("Suites", &plan.suites),
        section("Gates", &plan.gates),
        vec!["Nothing was run, and there is no verdict.".into()],
    ];
    Ok(Answer { text: lines(all.concat()), json: serde_json::to_value(plan)?, exit_code: 0 })
}

pub fn prebuilt(built: Prebuilt) -> Result<Answer> {
    let sides = built.base.iter().map(|base| ("Base", base)).chain([("Head", &built.head)]);
    let suites = if built.suites.is_empty() { "no suite".into() } else { built.suites.join(", ") };
    let last = format!("Built {suites}. Nothing was run, and there is no verdict.");
    let text = lines(sides.map(|(role, side)| format!("{role}: {}", side.pinned)).chain([last]));
    Ok(Answer { text, json: serde_json::to_value(built)?, exit_code: 0 })
}

pub fn verified(verified: Verified) -> Result<Answer> {
    let word = |value| serde_json::from_value::<String>(value).unwrap_or_default();
    let refusals = verified.refusals.iter().map(|refusal| format!("{}: {}", word(json!(refusal.kind)), refusal.reason));
    let head = verified.head.name();
    let last = match verified.verified {
        true => format!(
            "VERIFIED: the evidence is whole and current for {head:.12}. Its verdict is {}.",
            word(json!(verified.verdict))
        ),
        false => format!("REFUSED: the evidence for {head:.12} does not stand."),
    };
    let text = lines(refusals.chain(verified.notes.iter().map(|note| format!("Note: {note}."))).chain([last]));
    Ok(Answer { text, exit_code: verified.verdict.exit_code(), json: serde_json::to_value(verified)? })
}

pub fn attested(Attested { receipt, file, judged }: Attested) -> Result<Answer> {
    let result = if receipt.passed { "passed" } else { "failed" };
    let told = lines([format!(
        "Recorded that {} {result} on {:.12}, by {}: {}",
        receipt.gate,
        receipt.head,
        receipt.author,
        file.display()
    )]);
    let Some(judged) = judged else {
        let verdict = if receipt.passed { Verdict::Clear } else { Verdict::Blocked };
        let text =
            told + "That folder holds no audit of this head, so there is no verdict. The next one will count it.\n";
        return Ok(Answer { text, json: json!({ "receipt": receipt, "file": file }), exit_code: verdict.exit_code() });
    };
    verdict(judged).map(|answer| Answer { text: told + &answer.text, ..answer })
}

pub fn bisected(found: Bisected) -> Result<Answer> {
    let mut all: Vec<String> = found.skipped.iter().map(|(id, cause)| format!("Skipped {id:.12}: {cause}")).collect();
    all.extend(found.through.iter().map(|commit| format!("Brought in by {commit}")));
    all.extend(found.note.iter().map(|note| format!("The search went no deeper: {note}")));
    all.extend(found.candidates.iter().map(|commit| format!("Perhaps {commit}")));
    all.push(match (&found.commit, found.uncommitted) {
        (Some(commit), _) => format!("FOUND: {} first shows in {commit}", found.finding),
        (None, true) => format!("FOUND: {} comes from edits that are not committed.", found.finding),
        (None, false) => {
            format!("INCONCLUSIVE: {} comes from one of those; the others could not be tried.", found.finding)
        }
    });
    let verdict = if found.candidates.is_empty() { Verdict::Clear } else { Verdict::Inconclusive };
    Ok(Answer { text: lines(all), exit_code: verdict.exit_code(), json: serde_json::to_value(found)? })
}
