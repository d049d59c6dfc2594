//! Judging one pin on both sides.

use super::find::Standing;
use super::library::{Library, passed_over};
use super::lineage::{Direction, Lineage, Move, TagDoubt, Unknown};
use super::problem::{Problem, compare};
use super::settle::{Past, Settled};
use super::survey::Survey;
use super::target::Target;
use pinproof_core::{Inspected, Scene};
use pinproof_reports::{Class, Finding};
use pinproof_scratch::Result;
use pinproof_scratch::git::Distance;
use serde_json::{Value, json};

pub fn judge(target: Target, scene: &Scene, library: &mut Library, inspected: &mut Inspected) -> Result<()> {
    let mut take = |snapshot| Survey::take(snapshot, target, |_| true, library, scene.cache);
    // Head is the likelier to lie on disk, where it is quick to read.
    let head = take(scene.sides[1])?;
    let base = if scene.single_tree { Survey::empty(scene.sides[0], target) } else { take(scene.sides[0])? };
    let onto = scene.onto.map(take).transpose()?;
    let surveys: Vec<_> = [&head, &base].into_iter().chain(&onto).collect();
    let lineage = Lineage::new(&surveys, scene.cache)?;
    let base = Settled::new(&base, Past::Unknown, &lineage.known);
    let head = Settled::new(&head, if scene.single_tree { Past::Nothing } else { Past::Base(&base) }, &lineage.known);

    let mut judge = Judge { name: target.name(), base: &base, head: &head, lineage: &lineage, inspected };
    judge.agreement(scene.single_tree, library)?;
    if target.is_llama && head.has_moved_from(&base) {
        judge.note_frozen(library)?;
    }
    let travelled = judge.movement();
    if let Some(onto) = onto.as_ref().filter(|_| head.has_moved_from(&base)) {
        judge.descent(&Settled::new(onto, Past::Base(&base), &lineage.known));
    }
    if base.copies.is_empty() && !head.copies.is_empty() && !scene.single_tree {
        inspected.caveats.push(format!("base does not pin {}, so there is no move to judge", target.name()));
    }
    inspected.cases += head.copies.len() as u64;
    for copy in &head.copies {
        *inspected.counts.entry(format!("places that name a {}", copy.revision.form.name())).or_default() += 1;
    }
    if inspected.failure.is_none() {
        inspected.examined.extend(head.files_that_only_follow(&base, &lineage.known));
        // Where the submodule's files are not listed, its path stands for all of its code.
        let is_listed = |path: &String| travelled.is_some() && !scene.sides[1].files.has(path);
        inspected.examined.extend(head.survey.submodule.clone().filter(is_listed));
    }
    if !head.copies.is_empty() || !base.copies.is_empty() {
        inspected.measurements.insert(target.name().into(), measurement(&base, &head, travelled));
    }
    Ok(())
}

struct Judge<'a> {
    name: &'a str,
    base: &'a Settled<'a>,
    head: &'a Settled<'a>,
    lineage: &'a Lineage<'a>,
    inspected: &'a mut Inspected,
}

impl Judge<'_> {
    fn fail(&mut self, reason: String) {
        self.inspected.failure.get_or_insert(reason);
    }

    fn agreement(&mut self, single_tree: bool, library: &Library) -> Result<()> {
        let Self { base, head, lineage, .. } = *self;
        let has_moved = head.has_moved_from(base);
        let is_new = head.pin.keys().any(|form| !base.pin.contains_key(form));
        let (stale, left) = head.disagreements(Some(base), &lineage.known);
        let (tags, doubts) = lineage.mismatched_tags(head, Some(base), has_moved || is_new);
        let now =
            [head.survey.problems.clone(), stale, tags, head.losses(base, library)?, head.stale_hashes(base)].concat();
        let before = [
            base.survey.problems.clone(),
            base.disagreements(None, &lineage.known).0,
            lineage.mismatched_tags(base, None, false).0,
        ]
        .concat();
        let findings = compare([&before, &now], has_moved);
        let is_blind = |finding: &&Finding| {
            finding.class == Class::Preexisting
                && now.iter().any(|problem| problem.blinds && problem.title == finding.title)
        };
        if let Some(finding) = findings.iter().find(is_blind) {
            self.fail(format!("{}: {}", finding.title, finding.head.summary));
        }
        self.inspected.findings.extend(findings);

        for (tag, doubt) in doubts {
            let unchecked = format!("whether {tag} is the pinned commit's tag is not known");
            match doubt {
                TagDoubt::Unreachable(cause) if has_moved && !single_tree => {
                    self.fail(format!("{unchecked}: {} ({cause})", lineage.advice_on_tags()))
                }
                TagDoubt::Untagged => {
                    self.inspected.caveats.push(format!("{unchecked}: its repository has no such tags"))
                }
                _ => self.inspected.caveats.push(format!("{unchecked}: {}", lineage.advice_on_tags())),
            }
        }
        for copy in left {
            let place = format!("{}:{}", copy.place.file, copy.place.line);
            self.inspected
                .caveats
                .push(format!("{place} still names {}, and was taken to speak of the past", copy.revision.short()));
        }
        Ok(())
    }

    /// A path can mislead, so a firm name that it keeps at the old pin is not passed over in silence.
    fn note_frozen(&mut self, library: &mut Library) -> Result<()> {
        let (survey, known) = (self.head.survey, &self.lineage.known);
        let is_wanted = |path: &str| !survey.target.is_frozen(path) && !survey.documents.contains_key(path);
        let documents = library.search(survey.snapshot, &passed_over(survey.snapshot, is_wanted))?;
        for mention in documents.values().flat_map(|document| &document.mentions) {
            if mention.standing <= Standing::Firm
                && self.base.agrees(mention, known)
                && !self.head.agrees(mention, known)
            {
                let (place, revision) = (&mention.place, mention.revision.short());
                self.inspected.caveats.push(format!(
                    "{}:{} still names {revision}, and its path was taken for a test's or a record's",
                    place.file, place.line
                ));
            }
        }
        Ok(())
    }

    fn trace(&mut self, from: &Settled) -> Option<Move> {
        self.lineage.between(from, self.head).unwrap_or_else(|Unknown(reason)| {
            self.fail(format!("{} moves, and {reason}", self.name));
            None
        })
    }

    fn report(&mut self, check: &'static str, class: Class, title: String, travelled: &Move) {
        let [from, to] = &travelled.ends;
        let problem = Problem::new(
            check,
            self.name,
            travelled.direction.name(),
            title,
            format!("{}, {}", to.short(), extent(travelled)),
        );
        let places = self.head.pin.values().map(|copy| &copy.place);
        let detail = travelled.files.as_deref().unwrap_or_default().join("\n");
        self.inspected
            .findings
            .push(Problem { detail, before: Some(from.short()), ..problem.at(places) }.into_finding(class));
        self.inspected.cases += 1;
    }

    fn movement(&mut self) -> Option<Move> {
        let travelled = self.trace(self.base)?;
        let class = match travelled.direction {
            Direction::Nowhere => return Some(travelled),
            Direction::Forward => Class::Benign,
            Direction::Backward | Direction::Astray => Class::Regressed,
            Direction::Sideways => Class::Changed,
        };
        self.report("move", class, format!("{} moves {}", self.name, extent(&travelled)), &travelled);
        if travelled.files.is_none() && travelled.direction != Direction::Astray {
            self.inspected.caveats.push(format!("the files that the move of {} changes are not known", self.name));
        }
        Some(travelled)
    }

    /// Merging a pin that lacks the target branch's would undo that one.
    fn descent(&mut self, onto: &Settled) {
        let travelled = onto.has_moved_from(self.base).then(|| self.trace(onto)).flatten();
        if let Some(travelled) =
            travelled.filter(|travelled| matches!(travelled.direction, Direction::Backward | Direction::Sideways))
        {
            let title = format!("{} does not descend from the target branch's pin", self.name);
            self.report("target", Class::Regressed, title, &travelled);
        }
    }
}

/// Such as "forward by 3 commits and 2 files".
fn extent(travelled: &Move) -> String {
    let counted = |count: u64, noun: &str| format!("{count} {noun}{}", if count == 1 { "" } else { "s" });
    let commits = match travelled.distance {
        None | Some(Distance { gained: 0, lost: 0 }) => String::new(),
        Some(Distance { gained: count, lost: 0 } | Distance { gained: 0, lost: count }) => {
            format!(" by {}", counted(count, "commit"))
        }
        Some(Distance { gained, lost }) => format!(", losing {} and gaining {gained}", counted(lost, "commit")),
    };
    let files = travelled.files.as_ref().map(|files| format!(" ({})", counted(files.len() as u64, "file")));
    format!("{}{commits}{}", travelled.direction.name(), files.unwrap_or_default())
}

fn measurement(base: &Settled, head: &Settled, travelled: Option<Move>) -> Value {
    let names = |side: &Settled| -> Value {
        side.pin.iter().map(|(form, copy)| (form.name(), copy.revision.to_string())).collect()
    };
    let place = |copy: &&super::find::Mention| json!({ "file": copy.place.file, "line": (copy.place.line > 0).then_some(copy.place.line), "revision": copy.revision.to_string() });
    let travelled = travelled.map(|Move { direction, distance, files, .. }| {
        let (gained, lost) = distance.map(|distance| (distance.gained, distance.lost)).unzip();
        json!({ "direction": direction.name(), "commits_gained": gained, "commits_lost": lost, "files": files })
    });
    json!({ "base": names(base), "head": names(head), "move": travelled, "places": head.copies.iter().map(place).collect::<Vec<_>>() })
}
