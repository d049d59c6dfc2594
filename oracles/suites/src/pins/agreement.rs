//! Whether the copies of a pin agree.

use super::find::{Mention, Standing};
use super::known::Known;
use super::problem::Problem;
use super::revision::{Form, Revision};
use super::settle::Settled;
use std::collections::{BTreeSet, HashMap};
use std::ptr;

impl Settled<'_> {
    /// Names a copy without its line or its value.
    pub fn site(&self, copy: &Mention) -> String {
        let alike = self.copies.iter().filter(|other| {
            (&other.place.file, &other.name, other.revision.form) == (&copy.place.file, &copy.name, copy.revision.form)
        });
        let earlier = alike.filter(|other| other.span.start < copy.span.start).count();
        let name = if copy.name.is_empty() { copy.revision.form.name() } else { &copy.name };
        format!("{}: {name}{}", copy.place.file, if earlier > 0 { format!(" #{}", earlier + 1) } else { String::new() })
    }

    /// The copies that differ from the pin, and the sentences that were left alone although they do.
    pub fn disagreements(&self, base: Option<&Settled>, known: &Known) -> (Vec<Problem>, Vec<&Mention>) {
        let (mut problems, mut left) = (Vec::new(), Vec::new());
        // In reverse, so that of the copies which have moved into one, the surest counts.
        let successors = base.into_iter().flat_map(|base| self.successors(base)).rev();
        let predecessors: HashMap<_, _> =
            successors.filter_map(|(earlier, now)| Some((ptr::from_ref(now?), earlier))).collect();
        for copy in &self.copies {
            let form = copy.revision.form;
            let Some(pin) = self.pin.get(&form) else { continue };
            let before = predecessors.get(&ptr::from_ref(*copy));
            // Places that named the same repackaging must go on doing so.
            let was_exact =
                before.is_some_and(|earlier| base.and_then(|base| base.revision(form)) == Some(&earlier.revision));
            if self.agrees(copy, known) && (copy.revision.rebuild == pin.revision.rebuild || !was_exact) {
                continue;
            }
            if copy.standing == Standing::Prose && before.is_none_or(|earlier| earlier.revision == copy.revision) {
                left.push(*copy);
                continue;
            }
            let title = format!("{} disagrees with {}", copy.title(), pin.title());
            let problem =
                Problem::new("copy", &self.site(copy), "disagrees", title, difference(&copy.revision, &pin.revision));
            let mut problem =
                Problem { before: before.map(|earlier| earlier.revision.short()), ..problem.at([&copy.place]) };
            problem.places.extend((pin.place.line > 0).then(|| pin.place.clone()));
            problems.push(problem);
        }
        problems.extend(self.uncommitted_gitlink(known));
        (problems, left)
    }

    /// A bump may be uncommitted as a whole, but its commit must not hold the copies without the gitlink.
    fn uncommitted_gitlink(&self, known: &Known) -> Option<Problem> {
        let link = self.survey.gitlink.as_ref().filter(|link| Some(&link.path) == self.survey.submodule.as_ref())?;
        let committed = Revision::commit(link.committed.as_ref().filter(|commit| **commit != link.commit)?);
        let is_committed = |copy: &&&Mention| {
            copy.standing != Standing::Gitlink && !self.survey.snapshot.is_uncommitted(&copy.place.file)
        };
        let mut commits = self.copies.iter().filter(is_committed).filter(|copy| copy.revision.form == Form::Commit);
        let copy = commits.find(|copy| self.agrees(copy, known) && !copy.revision.agrees_with(&committed))?;
        let title = format!("the gitlink of {} is staged, and not committed with {}", link.path, copy.title());
        Some(
            Problem::new("commit", &link.path, "disagrees", title, difference(&committed, &copy.revision))
                .in_file(&link.path),
        )
    }

    /// Nix knows a source by its content hash, so with the old hash it builds the old source under the new version.
    pub fn stale_hashes(&self, base: &Settled) -> Vec<Problem> {
        let hash_after = |side: &Settled, copy: &Mention| {
            let document = side.survey.documents.get(&copy.place.file)?;
            let hashes = ["hash", "sha256"].into_iter().flat_map(|name| document.values_of(name));
            let span = hashes.filter(|span| span.start > copy.span.start).min_by_key(|span| span.start)?;
            Some((document.text[span.clone()].to_owned(), document.place(&copy.place.file, span.start)))
        };
        let is_in_nix = |copy: &Mention| copy.place.file.ends_with(".nix") && copy.standing <= Standing::Firm;
        let stale = self.successors(base).into_iter().filter_map(|(copy, now)| {
            let now = now.filter(|now| is_in_nix(copy) && !now.revision.is_same(&copy.revision))?;
            let ((before, _), (hash, place)) = (hash_after(base, copy)?, hash_after(self, now)?);
            let title = format!("the hash in {} has not moved with {}", place.file, now.name);
            (before == hash).then(|| {
                Problem::new("hash", &place.file, "stale", title, format!("that of {}", copy.revision.short()))
                    .at([&place])
            })
        });
        stale.collect()
    }

    /// The changed files in which nothing but the pin's value has changed.
    pub fn files_that_only_follow(&self, base: &Settled, known: &Known) -> BTreeSet<String> {
        let sides = [base, self].map(|side| (side, side.survey.mentions_by_file()));
        let masked = |side: usize, path: &str, text: &str| {
            let ((side, mentions), mut text) = (&sides[side], text.to_owned());
            let own = mentions.get(path).into_iter().flatten();
            let mut spans: Vec<_> = own
                .filter(|mention| side.has(mention) || side.agrees(mention, known))
                .map(|mention| mention.span.clone())
                .collect();
            spans.sort_by_key(|span| std::cmp::Reverse(span.start));
            spans.dedup_by(|earlier, later| earlier.end > later.start);
            spans.into_iter().for_each(|span| text.replace_range(span, "\0"));
            text
        };
        let files: BTreeSet<&String> = self.copies.iter().map(|copy| &copy.place.file).collect();
        let only_follows = |path: &&String| {
            let documents = base.survey.documents.get(*path).zip(self.survey.documents.get(*path));
            documents.is_some_and(|(before, now)| {
                before.text != now.text && masked(0, path, &before.text) == masked(1, path, &now.text)
            })
        };
        files.into_iter().filter(only_follows).cloned().collect()
    }
}

fn difference(found: &Revision, wanted: &Revision) -> String {
    let [short_found, short_wanted] = [found, wanted].map(Revision::short);
    if short_found == short_wanted {
        format!("{found}, not {wanted}")
    } else {
        format!("{short_found}, not {short_wanted}")
    }
}
