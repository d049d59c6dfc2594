//! The copies of a pin that base had, and that a side no longer has.

use super::find::{Document, Mention, Standing, has_bare_words};
use super::library::Library;
use super::problem::Problem;
use super::revision::Revision;
use super::settle::Settled;
use super::survey::unreadable_manifest;
use pinproof_scratch::Result;
use std::collections::BTreeSet;
use std::ops::Range;

impl Settled<'_> {
    /// What is wrong where base had a copy and this side has none.
    pub fn losses(&self, base: &Settled, library: &Library) -> Result<Vec<Problem>> {
        let lost = self.successors(base).into_iter().filter(|(_, now)| now.is_none()).map(|(copy, _)| copy);
        let lost: Vec<_> =
            lost.filter(|copy| copy.standing < Standing::Loose && copy.standing != Standing::Declared).collect();
        let kept =
            base.copies.iter().filter(|copy| copy.standing < Standing::Loose && copy.place.file.ends_with(".json"));
        let files: BTreeSet<&str> = lost.iter().chain(kept).map(|copy| copy.place.file.as_str()).collect();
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
