//! Whether the copies of a pin agree, and whether those of base are still there.

use super::find::{Document, Mention, Standing, has_bare_words};
use super::library::Library;
use super::problem::Problem;
use super::revision::{Form, Revision};
use super::settle::{Known, Settled};
use super::survey::unreadable_manifest;
use pinproof_scratch::Result;
use std::collections::BTreeSet;
use std::ops::Range;

impl Mention {
    pub fn title(&self) -> String {
        match self.standing {
            Standing::Gitlink => format!("the gitlink of {}", self.place.file),
            _ if self.name.is_empty() => self.place.file.clone(),
            _ => format!("{} in {}", self.name, self.place.file),
        }
    }
}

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
        for copy in &self.copies {
            let form = copy.revision.form;
            let is_before = |earlier: &&&Mention| {
                self.successor(earlier, base.expect("it has copies")).is_some_and(|now| std::ptr::eq(now, *copy))
            };
            let Some(pin) = self.pin.get(&form) else { continue };
            let before = || base.iter().flat_map(|base| &base.copies).find(is_before);
            // Places that named the same repackaging must go on doing so.
            let was_exact =
                || before().is_some_and(|earlier| base.and_then(|base| base.revision(form)) == Some(&earlier.revision));
            if self.agrees(copy, known) && (copy.revision.rebuild == pin.revision.rebuild || !was_exact()) {
                continue;
            }
            if copy.standing == Standing::Prose && before().is_none_or(|earlier| earlier.revision == copy.revision) {
                left.push(*copy);
                continue;
            }
            let title = format!("{} disagrees with {}", copy.title(), pin.title());
            let problem =
                Problem::new("copy", &self.site(copy), "disagrees", title, difference(&copy.revision, &pin.revision));
            let mut problem =
                Problem { before: before().map(|earlier| earlier.revision.short()), ..problem.at([&copy.place]) };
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

    /// What is wrong where base had a copy and this side has none.
    pub fn losses(&self, base: &Settled, library: &Library) -> Result<Vec<Problem>> {
        let lost =
            base.copies.iter().filter(|copy| copy.standing < Standing::Loose && self.successor(copy, base).is_none());
        let lost: Vec<_> = lost.filter(|copy| copy.standing != Standing::Declared).collect();
        let kept =
            base.copies.iter().filter(|copy| copy.standing < Standing::Loose && copy.place.file.ends_with(".json"));
        let files: BTreeSet<&str> = lost.iter().copied().chain(kept).map(|copy| copy.place.file.as_str()).collect();
        let documents = library.open(self.survey.snapshot, |path| files.contains(path))?;
        let is_reported = |path: &str| {
            self.survey.problems.iter().any(|problem| {
                (problem.blinds || problem.check == "manifest") && problem.inputs.iter().any(|input| input == path)
            })
        };
        let was_readable = |path: &str| base.survey.documents.get(path).is_some_and(|document| document.flaw.is_none());
        let broken = documents.iter().filter(|(path, _)| was_readable(path) && !is_reported(path));
        let mut problems: Vec<_> =
            broken.filter_map(|(path, document)| Some(unreadable_manifest(path, document.flaw.as_ref()?))).collect();
        let unmatched = self.survey.unmatched.iter().filter(|problem| base.survey.matched.contains(&problem.site));
        problems.extend(unmatched.cloned());

        let has_new_home = self.copies.iter().any(|copy| {
            copy.standing <= Standing::Firm
                && !base.survey.documents.contains_key(&copy.place.file)
                && copy.standing != Standing::Gitlink
        });
        for copy in lost.into_iter().filter(|copy| !is_reported(&copy.place.file)) {
            let (path, document) = (&copy.place.file, documents.get(&copy.place.file));
            let problem = |kind, title, summary| Problem {
                before: Some(copy.revision.short()),
                ..Problem::new("copy", &base.site(copy), kind, title, summary)
            };
            let literal = document.filter(|_| !copy.name.is_empty()).and_then(|document| {
                let span = new_literal(copy, base.survey.documents.get(path).map(AsRef::as_ref), document)?;
                Some((document.place(path, span.start), &document.text[span]))
            });
            let is_told = |problem: &Problem| {
                problem.site.starts_with(&format!("{path}: {} #", copy.name))
                    && !base.survey.problems.iter().any(|earlier| earlier.site == problem.site)
            };
            if self.survey.problems.iter().any(is_told) {
                continue;
            }
            let is_replaced = self.copies.iter().any(|now| now.place.file == *path && now.name == copy.name);
            if let Some((place, value)) = literal {
                problems.push(
                    problem("floats", format!("{} is no longer a revision", copy.title()), format!("`{value}`"))
                        .at([&place]),
                );
            } else if self.copies.is_empty()
                || !is_replaced
                    && (copy.standing == Standing::Gitlink || copy.standing == Standing::Manifest && !has_new_home)
            {
                problems.push(
                    problem("gone", format!("{} is gone", copy.title()), "names no revision".into()).in_file(path),
                );
            }
        }
        Ok(problems)
    }

    /// Nix knows a source by its content hash, so with the old hash it builds the old source under the new version.
    pub fn stale_hashes(&self, base: &Settled) -> Vec<Problem> {
        let hash_after = |side: &Settled, copy: &Mention| {
            let document = side.survey.documents.get(&copy.place.file)?;
            let hashes = ["hash", "sha256"].into_iter().flat_map(|name| document.values_of(name));
            let span = hashes.filter(|span| span.start > copy.span.start).min_by_key(|span| span.start)?;
            Some((document.text[span.clone()].to_owned(), document.place(&copy.place.file, span.start)))
        };
        let in_nix =
            base.copies.iter().filter(|copy| copy.place.file.ends_with(".nix") && copy.standing <= Standing::Firm);
        let stale = in_nix.filter_map(|copy| {
            let now = self.successor(copy, base).filter(|now| !now.revision.is_same(&copy.revision))?;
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
        let masked = |side: &Settled, path: &str| {
            let mut text = side.survey.documents.get(path)?.text.clone();
            let own = side.survey.mentions.iter().filter(|mention| mention.place.file == path);
            let mut spans: Vec<_> = own
                .filter(|mention| side.has(mention) || side.agrees(mention, known))
                .map(|mention| mention.span.clone())
                .collect();
            spans.sort_by_key(|span| std::cmp::Reverse(span.start));
            spans.dedup_by(|earlier, later| earlier.end > later.start);
            spans.into_iter().for_each(|span| text.replace_range(span, "\0"));
            Some(text)
        };
        let files: BTreeSet<&String> = self.copies.iter().map(|copy| &copy.place.file).collect();
        let text = |side: &Settled, path: &str| side.survey.documents.get(path).map(|document| document.text.clone());
        let only_follows = |path: &&String| {
            text(base, path) != text(self, path)
                && masked(self, path).is_some()
                && masked(base, path) == masked(self, path)
        };
        files.into_iter().filter(only_follows).cloned().collect()
    }
}

/// Text that is no revision, and that a copy's name is given now and was not before.
fn new_literal(copy: &Mention, before: Option<&Document>, now: &Document) -> Option<Range<usize>> {
    let old_values = |old: &Document| -> Vec<String> {
        old.values_of(&copy.name).into_iter().map(|span| old.text[span].to_owned()).collect()
    };
    let mut old = before.map(old_values).unwrap_or_default();
    now.values_of(&copy.name).into_iter().find(|span| {
        let value = &now.text[span.clone()];
        let is_old = old.iter().position(|other| other == value).map(|at| old.swap_remove(at)).is_some();
        // An expression or a variable takes its value from elsewhere.
        let is_text = now.text[..span.start].ends_with(['"', '\''])
            || has_bare_words(&copy.place.file)
            || value.chars().all(|c| c.is_ascii_hexdigit());
        !is_old && is_text && !value.contains(['$', '{', '@']) && Revision::parse(value).is_none()
    })
}

fn difference(found: &Revision, wanted: &Revision) -> String {
    let [short_found, short_wanted] = [found, wanted].map(Revision::short);
    if short_found == short_wanted {
        format!("{found}, not {wanted}")
    } else {
        format!("{short_found}, not {short_wanted}")
    }
}
