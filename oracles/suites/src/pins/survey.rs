//! Everything that one side says of one pin.

use super::find::{Document, Mention, Standing, is_manifest, read_declared};
use super::library::{Documents, Library, searched};
use super::problem::{Problem, whole};
use super::revision::{Form, Revision};
use super::target::Target;
use pinproof_project::config::{CopyShape, PinCopy};
use pinproof_scratch::git::History;
use pinproof_scratch::source::{Checkout, Gitlink, Snapshot};
use pinproof_scratch::{Cache, Result};
use std::collections::{BTreeSet, HashMap};

pub struct Survey<'a> {
    pub snapshot: &'a Snapshot,
    pub target: Target<'a>,
    pub submodule: Option<String>,
    pub gitlink: Option<Gitlink>,
    pub documents: Documents,
    /// The surest first. The gitlink is one of them.
    pub mentions: Vec<Mention>,
    pub problems: Vec<Problem>,
    /// The sites of the declared copies that were found.
    pub matched: BTreeSet<String>,
    /// The files that lack a declared copy which others of their glob have. That is wrong only if they had it.
    pub unmatched: Vec<Problem>,
}

impl<'a> Survey<'a> {
    pub fn empty(snapshot: &'a Snapshot, target: Target<'a>) -> Self {
        Self {
            snapshot,
            target,
            submodule: None,
            gitlink: None,
            documents: Documents::new(),
            mentions: Vec::new(),
            problems: Vec::new(),
            matched: BTreeSet::new(),
            unmatched: Vec::new(),
        }
    }

    /// Reads the submodule, the declared copies and, for llama.cpp, the other files that are wanted.
    pub fn take(
        snapshot: &'a Snapshot,
        target: Target<'a>,
        is_wanted: impl Fn(&str) -> bool,
        library: &mut Library,
        cache: &Cache,
    ) -> Result<Self> {
        let mut survey = Self::empty(snapshot, target);
        if snapshot.is_release() || snapshot.subject_folder.as_deref() == Some("") {
            return Ok(survey);
        }
        survey.read_submodule(cache)?;
        let mut claimed = BTreeSet::new();
        for pin in target.all {
            let mut theirs = Self::empty(snapshot, target);
            let reader = if Some(pin) == target.declared { &mut survey } else { &mut theirs };
            pin.copies.iter().try_for_each(|copy| reader.read_copy(copy, library))?;
            claimed.extend(reader.mentions.iter().map(|mention| (mention.place.file.clone(), mention.span.end)));
        }
        if target.is_llama {
            let found =
                library.search(snapshot, &searched(snapshot, |path| is_wanted(path) && !target.is_frozen(path)))?;
            for (path, document) in &found {
                let is_claimed = |mention: &&Mention| claimed.contains(&(path.clone(), mention.span.end));
                survey.mentions.extend(document.mentions.iter().filter(|mention| !is_claimed(mention)).cloned());
                if is_manifest(path) && !survey.documents.contains_key(path) {
                    survey.problems.extend(manifest_problem(path, document));
                }
                if !survey.problems.iter().any(|problem| problem.inputs.contains(path)) {
                    survey.problems.extend(branch_problems(path, document));
                }
            }
            survey.documents.extend(found);
        }
        survey.mentions.sort_by_key(|mention| mention.standing);
        Ok(survey)
    }

    fn read_submodule(&mut self, cache: &Cache) -> Result<()> {
        let Some(path) = self.target.submodule(self.snapshot, cache)? else { return Ok(()) };
        let Some(link) = self.snapshot.gitlink(&path)? else {
            let title = format!("{path} is declared as a submodule, and is not one");
            let problem = Problem::new("submodule", &path, "absent", title, "no such submodule".into()).in_file(&path);
            self.problems.push(Problem { blinds: true, ..problem });
            return Ok(());
        };
        // The gitlink of a submodule around llama.cpp's names that other project's commit.
        let is_around = link.path != path;
        let commit = if is_around { self.snapshot.subject_commit.as_ref() } else { Some(&link.commit) };
        self.mentions.extend(commit.map(|commit| Mention {
            place: whole(&link.path),
            name: "gitlink".into(),
            revision: Revision::commit(commit),
            standing: Standing::Gitlink,
            url: None,
            span: 0..0,
        }));
        self.problems.extend(checkout_problems(&link));
        (self.submodule, self.gitlink) = (Some(path), Some(link));
        Ok(())
    }

    fn read_copy(&mut self, copy: &PinCopy, library: &Library) -> Result<()> {
        let (glob, inner) = (copy.files.0.text(), self.snapshot.subject_folder.as_deref());
        // A glob is not meant for llama.cpp's own files, unless it starts there.
        let is_own = |path: &str| inner.is_none_or(|folder| !path.starts_with(folder) || glob.starts_with(folder));
        let documents = library
            .open(self.snapshot, |path| is_own(path) && copy.files.0.matches(path) && !self.target.is_frozen(path))?;
        let what = match &copy.shape {
            CopyShape::WholeFile => "as the whole file".into(),
            CopyShape::Key(text) | CopyShape::Match(text) => format!("`{text}`"),
        };
        let site = |file: &str| format!("{file}: {what}");
        let problem = |file: &str, kind, cause: &str| {
            let title = format!("{file}: the copy {what} cannot be read");
            Problem { blinds: true, ..Problem::new("declared", &site(file), kind, title, cause.into()) }
        };
        let (mut is_found, mut unmatched) = (false, Vec::new());
        for (path, document) in &documents {
            match read_declared(path, document, &copy.shape) {
                Ok(mentions) if mentions.is_empty() => {
                    unmatched.push(problem(path, "unmatched", "matches nothing").in_file(path));
                    continue;
                }
                Ok(mentions) => self.mentions.extend(mentions),
                Err(flaw) => {
                    let places: Vec<_> = flaw.offsets.iter().map(|offset| document.place(path, *offset)).collect();
                    self.problems.push(problem(path, "unreadable", &flaw.cause).at(&places).in_file(path));
                }
            }
            is_found = true;
            self.matched.insert(site(path));
            self.documents.insert(path.clone(), document.clone());
        }
        if documents.is_empty() {
            self.problems.push(problem(glob, "missing", "no such file").in_file(glob));
        } else if !is_found {
            let files: Vec<_> = documents.keys().map(|path| whole(path)).collect();
            self.problems.push(problem(glob, "unmatched", "matches nothing").at(&files));
        } else {
            self.unmatched.extend(unmatched);
        }
        Ok(())
    }

    pub fn mentions_by_file(&self) -> HashMap<&str, Vec<&Mention>> {
        let mut files = HashMap::<&str, Vec<_>>::new();
        self.mentions.iter().for_each(|mention| files.entry(&mention.place.file).or_default().push(mention));
        files
    }

    /// The repository that pinproof.toml or a place names. `owner/name` is on GitHub.
    pub fn named_url(&self) -> Option<String> {
        let sure = self.mentions.iter().filter(|mention| mention.standing <= Standing::Likely);
        let named = self
            .target
            .declared
            .and_then(|pin| pin.url.as_ref())
            .or(sure.filter_map(|mention| mention.url.as_ref()).next())?;
        let is_short = named.matches('/').count() == 1 && !named.contains(':') && !named.starts_with(['.', '/']);
        if is_short {
            Some(format!("https://github.com/{named}"))
        } else {
            named.contains(['/', ':']).then(|| named.clone())
        }
    }

    pub fn history(&self, cache: &Cache) -> Result<History> {
        match &self.submodule {
            Some(path) => self.snapshot.submodule_history(path, cache),
            None => Ok(History { clones: Vec::new(), urls: self.named_url().into_iter().collect() }),
        }
    }
}

fn manifest_problem(path: &str, document: &Document) -> Option<Problem> {
    if let Some(flaw) = &document.flaw {
        return Some(unreadable_manifest(path, flaw));
    }
    let is_commit = |text: &str| Revision::parse(text).is_some_and(|revision| revision.form == Form::Commit);
    let span = document.values_of("commit").into_iter().find(|span| !is_commit(&document.text[span.clone()]))?;
    let (title, summary) = (format!("commit in {path} is not a commit"), format!("`{}`", &document.text[span.clone()]));
    Some(Problem::new("manifest", path, "floats", title, summary).at([&document.place(path, span.start)]))
}

fn branch_problems(path: &str, document: &Document) -> Vec<Problem> {
    let mut problems = Vec::new();
    for (at, branch) in document.branches.iter().enumerate() {
        let (name, earlier) = (&branch.name, &document.branches[..at]);
        let number = 1 + earlier.iter().filter(|other| other.name == *name).count();
        let holder = if name.is_empty() { path.into() } else { format!("{name} in {path}") };
        let title = format!("{holder} is not a revision");
        let summary = format!("`{}`", &document.text[branch.span.clone()]);
        let problem = Problem::new("branch", &format!("{path}: {name} #{number}"), "floats", title, summary);
        problems.push(problem.at([&document.place(path, branch.span.start)]));
    }
    problems
}

/// The parser's own words hold a line number, which no observation may.
pub fn unreadable_manifest(path: &str, flaw: &str) -> Problem {
    let problem = Problem::new(
        "manifest",
        path,
        "unreadable",
        format!("{path} cannot be read: {flaw}"),
        "is not valid JSON".into(),
    );
    Problem { blinds: true, ..problem.in_file(path) }
}

fn checkout_problems(link: &Gitlink) -> Vec<Problem> {
    let path = &link.path;
    let problem =
        |check, kind, title: String, summary: String| Problem::new(check, path, kind, title, summary).in_file(path);
    match &link.checkout {
        None => Vec::new(),
        Some(Checkout::Missing) => {
            let title = format!("the submodule {path} is missing; run `git submodule update --init`");
            vec![problem("checkout", "missing", title, "not checked out".into())]
        }
        Some(Checkout::At { commit, edited }) => {
            let elsewhere = (*commit != link.commit).then(|| {
                let title =
                    format!("the submodule {path} is not checked out at its gitlink; update it, or `git add` it");
                let [found, wanted] = [commit, &link.commit].map(|commit| Revision::commit(commit).short());
                problem("checkout", "elsewhere", title, format!("{found}, not {wanted}"))
            });
            let dirty = edited.first().map(|first| {
                let summary = if edited.len() > 1 {
                    format!("{first} and {} more differ", edited.len() - 1)
                } else {
                    format!("{first} differs")
                };
                Problem {
                    detail: edited.join("\n"),
                    ..problem("edits", "dirty", format!("the submodule {path} is dirty"), summary)
                }
            });
            elsewhere.into_iter().chain(dirty).collect()
        }
    }
}
