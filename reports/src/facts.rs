//! What several reports say in the same words. The results hold users' text, which each report quotes in its own way.

use crate::mutant::count_by_status;
use crate::verdict::count_by_class;
use crate::{
    COMPARISON, Comparison, Delta, Evidence, Finding, Former, GUARDS, Gate, GateStatus, LARGEST_ERRORS, Move, Place,
    Side,
};
use crate::{Novelty, SuiteReport, SuiteStatus, text};
use std::collections::HashSet;

/// How many findings get their diff, which is most of a report's cost.
pub const DIFFS_SHOWN: usize = 200;
/// The label of a finding's other cases.
pub const ALSO: &str = "Also";
const ITEMS_SHOWN: usize = 50;

/// A label of ours, and a text that may be anyone's.
pub type Fact = (&'static str, String);

/// "and 3 more", if a list is longer than what is shown of it.
pub fn more(total: usize, shown: usize) -> Option<String> {
    (total > shown).then(|| format!("and {} more", total - shown))
}

fn listed(label: &'static str, items: impl ExactSizeIterator<Item = String>) -> impl Iterator<Item = Fact> {
    let more = more(items.len(), ITEMS_SHOWN);
    items.take(ITEMS_SHOWN).chain(more).map(move |item| (label, item))
}

fn present<const N: usize>(facts: [(&'static str, Option<String>); N]) -> Vec<Fact> {
    facts.into_iter().filter_map(|(label, fact)| Some((label, fact?))).collect()
}

fn identity(side: &Side) -> String {
    match &side.commit {
        Some(commit) if side.dirty => format!("{commit} with uncommitted changes, tree {}", side.tree),
        Some(commit) => commit.clone(),
        None => format!("tree {}", side.tree),
    }
}

/// Exactly what the evidence holds for.
pub fn sides(evidence: &Evidence) -> Vec<Fact> {
    let sides = present([("Head", Some(identity(&evidence.head))), ("Base", evidence.base.as_ref().map(identity))]);
    [sides, review(evidence)].concat()
}

pub fn review(evidence: &Evidence) -> Vec<Fact> {
    let onto = evidence.onto.as_ref().map(|onto| format!("{} at {}", onto.name, onto.commit));
    present([("Onto", onto), ("Auditor", evidence.auditor.clone())])
}

/// What it takes to get the same evidence again.
pub fn setting(evidence: &Evidence) -> Vec<Fact> {
    let own = evidence.environment.clone();
    let filled = |text: String| Some(text).filter(|text| !text.is_empty());
    present([
        ("Head's tree", Some(evidence.head.tree.clone())),
        ("Base's tree", evidence.base.as_ref().map(|base| base.tree.clone())),
        ("Seed", Some(evidence.seed.to_string())),
        ("Version", filled(own.pinproof)),
        ("Compiler", filled(own.compiler)),
        ("Flags", filled(own.flags.join(" "))),
        ("CPU", filled(own.cpu)),
        ("System", filled(own.os)),
        ("Target", own.target),
        ("Runner", own.runner),
        ("Device", own.device),
        ("Model", own.model.map(|model| format!("{} ({}, SHA-256 {})", model.path, model.architecture, model.sha256))),
        ("Suites from", own.config),
    ])
}

/// How much a suite did. Empty if it did nothing.
pub fn extent(suite: &SuiteReport, evidence: &Evidence) -> String {
    let counted = |unit: &str| format!("{} {unit}{}", suite.cases, if suite.cases == 1 { "" } else { "s" });
    let amount = match &*suite.name {
        _ if suite.status != SuiteStatus::Ran && suite.cases == 0 => return String::new(),
        GUARDS => count_by_status(evidence.mutants.iter()).join(", "),
        "abi" => counted("declaration"),
        "pins" => counted("place"),
        "runtime" => counted("round"),
        _ => counted("case"),
    };
    if suite.reused {
        format!("{amount}, reused from the cache")
    } else {
        format!("{amount} in {:.1} s", suite.seconds)
    }
}

/// The suites that ran or failed, and the idle ones.
pub fn suites(evidence: &Evidence) -> (Vec<&SuiteReport>, Vec<&SuiteReport>) {
    evidence.suites.iter().partition(|suite| matches!(suite.status, SuiteStatus::Ran | SuiteStatus::Failed))
}

/// Why the change counts as unexamined, if it does.
pub fn unexamined(evidence: &Evidence) -> Option<String> {
    let moves = &evidence.out_of_sight;
    let others = more(moves.len(), 1).map(|more| format!(", {more}")).unwrap_or_default();
    evidence.change_unexamined.then(|| match moves.first() {
        Some(Move { from, to }) => format!("Code has moved out of sight, from {from} to {to}{others}."),
        None => "Code changed, and no suite or gate examined any of it.".into(),
    })
}

/// What a suite's run does not prove.
pub fn limits(suite: &SuiteReport) -> impl Iterator<Item = Fact> {
    let unusable = listed("Neither side can use a part of", suite.unusable_inputs.iter().cloned());
    listed("Caveat", suite.caveats.iter().cloned()).chain(unusable)
}

/// All but those that are plotted.
pub fn measurements(suite: &SuiteReport) -> impl Iterator<Item = Fact> {
    let plain = suite.measurements.iter().filter(|(name, _)| ![LARGEST_ERRORS, COMPARISON].contains(&name.as_str()));
    listed("Measured", plain.map(|(name, value)| format!("{name}: {value}")).collect::<Vec<_>>().into_iter())
}

pub fn settings(comparison: &Comparison) -> impl Iterator<Item = Fact> {
    listed("Both sides", comparison.settings.iter().map(|(name, value)| format!("{name}: {value}")))
}

pub fn state(gate: &Gate) -> &'static str {
    if gate.status == GateStatus::Pending && gate.after_merge { "due after merge" } else { gate.status.name() }
}

pub fn holds_verdict(gate: &Gate) -> bool {
    gate.status == GateStatus::Failed || gate.is_awaited()
}

/// Those that hold the verdict come first.
pub fn gates(evidence: &Evidence) -> Vec<&Gate> {
    let mut gates = Vec::from_iter(&evidence.gates);
    gates.sort_by_key(|gate| !holds_verdict(gate));
    gates
}

/// Who vouches for a gate, then each file that they gave.
pub fn receipt(gate: &Gate) -> impl Iterator<Item = String> {
    gate.receipt.iter().flat_map(|receipt| {
        let note = receipt.note.as_ref().map(|note| format!(": {note}")).unwrap_or_default();
        let word = format!("attested by {} at {} for {}{note}", receipt.author, receipt.time, receipt.head);
        let files =
            receipt.files.iter().map(|file| format!("{}, {} bytes, SHA-256 {}", file.name, file.bytes, file.sha256));
        [word].into_iter().chain(listed("", files).map(|(_, file)| file))
    })
}

/// The findings that block, and the others.
pub fn findings(evidence: &Evidence) -> (Vec<&Finding>, Vec<&Finding>) {
    evidence.findings.iter().partition(|finding| finding.blocks(evidence.exact))
}

/// "1 accepted, 3 fixed".
pub fn not_blocking(evidence: &Evidence) -> Option<String> {
    let (accepted, rest): (Vec<_>, Vec<_>) = findings(evidence).1.into_iter().partition(|finding| finding.accepted);
    let (known, rest): (Vec<_>, Vec<_>) = rest.into_iter().partition(|finding| finding.novelty().is_some());
    let excused = [(accepted.len(), "accepted"), (known.len(), "known")].into_iter().filter(|(count, _)| *count > 0);
    let mut counts = Vec::from_iter(excused.map(|(count, why)| format!("{count} {why}")));
    counts.extend(count_by_class(rest.into_iter()));
    (!counts.is_empty()).then(|| counts.join(", "))
}

/// Tells each finding's class, and what else decides how it counts.
pub struct Standing<'a> {
    new: HashSet<&'a String>,
}

impl<'a> Standing<'a> {
    pub fn new(evidence: &'a Evidence) -> Self {
        Self { new: evidence.delta.iter().flat_map(|delta| &delta.new).collect() }
    }

    pub fn of(&self, finding: &Finding) -> String {
        let marks = [
            (true, finding.class.name()),
            (finding.base_unstable, "in base too"),
            (finding.accepted, "accepted"),
            (finding.novelty().map_or(self.new.contains(&finding.id), |own| own == Novelty::New), "new"),
            (finding.novelty() == Some(Novelty::Returning), "returning"),
            (finding.novelty() == Some(Novelty::Known), "known"),
        ];
        marks.iter().filter(|(holds, _)| *holds).map(|(_, mark)| *mark).collect::<Vec<_>>().join(", ")
    }
}

/// All that is known of a finding, but for its case and the two results.
pub fn about(finding: &Finding) -> Vec<Fact> {
    let mut facts = present([
        ("Accepted because", finding.reason.clone()),
        ("Note", finding.note.clone()),
        ("Check", Some(format!("{} at {}", finding.signature.check, finding.signature.site))),
        ("Cases that show it", Some(finding.count.to_string())),
        ("Cases to run first", (!finding.after.is_empty()).then(|| finding.after.len().to_string())),
    ]);
    if let Some(remembered) = &finding.remembered {
        facts.extend(present([
            ("Commit", Some(remembered.origin.clone())),
            ("First reported on", Some(identity(&remembered.first_head))),
            ("Differs from", remembered.base.as_ref().map(identity)),
        ]));
    }
    facts.extend(listed("At", finding.places.iter().map(Place::quote)));
    facts.extend(listed("In your file", finding.inputs.iter().cloned()));
    facts.extend(listed(ALSO, finding.others.iter().cloned()));
    facts
}

/// The commands that replay and accept a finding.
pub fn commands(finding: &Finding) -> [String; 2] {
    let id = text::line(&finding.id, 100);
    [format!("pinproof replay {id}"), format!("pinproof accept {id} --reason \"...\"")]
}

/// The head and verdict of the earlier audit.
pub fn earlier(delta: &Delta) -> String {
    format!("{} ({})", identity(&delta.since.head), text::name(delta.since.verdict))
}

pub fn progress(delta: &Delta) -> String {
    let Delta { new, gone, unchanged, unchecked, .. } = delta;
    let unchecked = if unchecked.is_empty() { String::new() } else { format!(", {} unchecked", unchecked.len()) };
    format!("{} new, {} gone, {} unchanged{unchecked}", new.len(), gone.len(), unchanged.len())
}

/// The earlier findings that today's evidence lacks.
pub fn former(delta: &Delta) -> Vec<Fact> {
    let told = |former: &Former| format!("{} {}: {}", former.id, former.class.name(), former.title);
    let unchecked = listed("Not checked this time", delta.unchecked.iter().map(told));
    unchecked.chain(listed("Gone", delta.gone.iter().map(told))).collect()
}
