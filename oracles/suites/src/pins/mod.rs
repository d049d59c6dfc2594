//! `pins`: every place where a repository names its revision of llama.cpp agrees, and a move goes forward.
//!
//! `find` reads one file. A `survey` is all that one side says, and `settle` tells its copies from their
//! look-alikes. `agreement`, `losses` and `lineage` find the problems, of which `judge` makes findings.

mod agreement;
mod find;
mod judge;
mod known;
mod library;
mod lineage;
mod losses;
mod problem;
mod revision;
mod settle;
mod survey;
mod target;

use find::Standing;
use known::Known;
use library::{Library, searched};
use pinproof_core::{Inspected, Inspection, Need, Scene};
use pinproof_project::config::Pin;
use pinproof_scratch::source::Snapshot;
use pinproof_scratch::{Cache, Result};
use settle::{Past, Settled};
use survey::Survey;
use target::{Target, UPSTREAM};

pub const NAME: &str = "pins";

pub struct Pins {
    pub declared: Vec<Pin>,
}

impl Inspection for Pins {
    fn name(&self) -> &'static str {
        NAME
    }

    fn builds(&self) -> bool {
        false
    }

    fn need(&self, scene: &Scene) -> Result<Need> {
        let [base, head] = scene.sides;
        if head.is_release() {
            return Ok(Need::NotApplicable("an archive or a release has no gitlink and no history".into()));
        }
        if head.subject_folder.as_deref() == Some("") {
            return Ok(Need::NotApplicable("the source is llama.cpp itself".into()));
        }
        let (changed, mut library) = (base.files.changed_paths(&head.files), Library::new(scene.cache));
        let targets = Target::all(&self.declared, head);
        let (mut is_pinned, mut reason) = (false, None);
        for target in &targets {
            let mut take = |side| Survey::take(side, *target, |path| changed.contains(path), &mut library, scene.cache);
            let sides = [take(head)?, take(base)?];
            is_pinned |= sides.iter().any(|side| {
                side.mentions.iter().any(|mention| mention.standing <= Standing::Likely) || !side.problems.is_empty()
            });
            reason = reason.or_else(|| reason_to_look(&sides, |path| changed.contains(path)));
        }
        // What has changed has been read, and the rest is the same on both sides.
        let unfrozen = |path: &str| !targets[0].is_frozen(path);
        if !is_pinned
            && !library.finds_a_pin(head, &searched(head, |path| !changed.contains(path) && unfrozen(path)))?
        {
            return Ok(Need::NotApplicable("nothing names a revision of llama.cpp".into()));
        }
        Ok(match reason {
            Some(reason) => Need::Due(reason),
            None if scene.single_tree => Need::Due("the source names a revision of llama.cpp".into()),
            None => Need::Unchanged("no place that names a revision has changed".into()),
        })
    }

    fn inspect(&self, scene: &Scene) -> Result<Inspected> {
        let (mut inspected, mut library) = (Inspected::default(), Library::new(scene.cache));
        for target in Target::all(&self.declared, scene.sides[1]) {
            judge::judge(target, scene, &mut library, &mut inspected)?;
        }
        inspected.findings.sort_by_key(|finding| finding.class);
        Ok(inspected)
    }

    fn named_subject(&self, side: &Snapshot, cache: &Cache) -> Result<Option<(String, String)>> {
        named_revision(side, &self.declared, cache)
    }
}

fn reason_to_look([head, base]: &[Survey; 2], has_changed: impl Fn(&str) -> bool) -> Option<String> {
    if let Some(problem) = head.problems.first() {
        return Some(problem.title.clone());
    }
    let links = [head, base].map(|side| {
        side.mentions.first().filter(|first| first.standing == Standing::Gitlink).map(|link| &link.revision)
    });
    let is_staged = head.gitlink.as_ref().is_some_and(|link| link.committed.as_ref() != Some(&link.commit));
    if links[0] != links[1] || is_staged {
        return Some(format!("the gitlink of {} differs", head.submodule.as_ref().or(base.submodule.as_ref())?));
    }
    let mut files = head.documents.keys().chain(base.documents.keys()).filter(|path| has_changed(path));
    let mentions = [head, base].map(Survey::mentions_by_file);
    let file = files.find(|path| {
        let [now, before] = mentions.each_ref().map(|by_file| {
            let live =
                by_file.get(path.as_str()).into_iter().flatten().filter(|mention| mention.standing < Standing::Frozen);
            Vec::from_iter(live.map(|mention| (mention.standing, &mention.name, &mention.revision)))
        });
        // A JSON file may break around a copy that stays as it was.
        let is_broken = head.documents.get(*path).is_some_and(|document| document.flaw.is_some());
        now != before || now.iter().any(|(standing, ..)| *standing <= Standing::Likely || is_broken)
    });
    file.map(|path| format!("{path} names a revision and has changed"))
}

/// The URL and the revision of llama.cpp that a tree names, for one that does not hold it.
pub fn named_revision(snapshot: &Snapshot, pins: &[Pin], cache: &Cache) -> Result<Option<(String, String)>> {
    let (target, mut library) = (Target::all(pins, snapshot)[0], Library::new(cache));
    let survey = Survey::take(snapshot, target, |_| true, &mut library, cache)?;
    if survey.gitlink.is_some() {
        return Ok(None);
    }
    let settled = Settled::new(&survey, Past::Unknown, &Known::default());
    // Only a full id or a tag can be fetched without the history.
    let copies =
        || settled.copies.iter().filter(|copy| settled.agrees(copy, &Known::default())).map(|copy| &copy.revision);
    let whole = copies().find(|revision| revision.name.len() == 40);
    let tag =
        || settled.pin.values().map(|copy| &copy.revision).find(|revision| revision.form != revision::Form::Commit);
    let revision =
        whole.or_else(tag).or(settled.best().map(|copy| &copy.revision)).filter(|revision| revision.rebuild.is_empty());
    Ok(revision.map(|revision| (survey.named_url().unwrap_or(UPSTREAM.into()), revision.name.clone())))
}
