//! One side: from its source, as named or recorded, to its files.

use crate::here::{self, folder_below_top, project_top};
use crate::{Context, Error, Result, acceptance};
use pinproof_reports::Side;
use pinproof_scratch::git::Repository;
use pinproof_scratch::source::{Snapshot, Source, SubjectTree};
use pinproof_scratch::{ContentId, Manifest};
use std::path::{Path, PathBuf};

/// The shortest commit id that `--approve` takes.
const SHORTEST_APPROVAL: usize = 7;

#[derive(Clone)]
pub struct Resolved {
    pub record: Side,
    pub snapshot: Snapshot,
    /// The source alone, if `snapshot` also holds a subject that it only names.
    bare: Option<Snapshot>,
    /// Why such a subject could not be had.
    pub fetch_failure: Option<String>,
}

/// What probes are built from, with its content in the cache.
pub struct Tree {
    pub role: &'static str,
    pub subject: SubjectTree,
    pub subject_id: ContentId,
    /// Every file of the source, if a project's suite may need them.
    pub whole: Manifest,
    pub id: ContentId,
}

impl Tree {
    fn new(role: &'static str, subject: SubjectTree, whole: Manifest) -> Self {
        Self { role, subject_id: subject.files.id(), subject, id: whole.id(), whole }
    }
}

impl Resolved {
    /// The files that the source really has.
    pub fn own(&self) -> &Snapshot {
        self.bare.as_ref().unwrap_or(&self.snapshot)
    }

    pub fn take_subject(&mut self, whole: Snapshot) {
        self.record = Side { tree: self.record.tree.clone(), ..record(self.record.source.clone(), &whole) };
        self.bare = Some(std::mem::replace(&mut self.snapshot, whole));
    }

    pub fn tree(&self, context: &Context, role: &'static str) -> Result<Tree> {
        let Snapshot { subject, subject_folder, .. } = &self.snapshot;
        self.snapshot.load_subject(context.cache)?;
        let mut whole = Manifest::default();
        if !context.project_suites.is_empty() {
            // Of a subject inside the project, the models and tests hold most of the bytes and are of no use to it.
            let folder = subject_folder.as_deref().filter(|folder| !folder.is_empty());
            let is_needed = |path: &str| {
                folder.and_then(|folder| path.strip_prefix(folder)).is_none_or(|inner| subject.files.has(inner))
            };
            whole = self.snapshot.copy(is_needed, context.cache)?;
            context.cache.remember(&("whole tree", &self.record.tree), &whole)?;
        }
        Ok(Tree::new(role, subject.clone(), whole))
    }

    /// A committed file that differs in the checkout. Files that are only added there are passed over.
    pub fn first_edit(&self) -> Result<Option<String>> {
        let mut committed = self.snapshot.clone();
        committed.disregard(|_| true)?;
        let top = committed.repository().map(|repository| repository.folder.clone()).unwrap_or_default();
        Ok(committed.edited.first().map(|path| path.strip_prefix(top).unwrap_or(path).display().to_string()))
    }

    pub fn is_of_this_project(&self) -> bool {
        matches!(recorded("the source", &self.record), Ok(Source::Folder(_) | Source::Revision { .. }))
    }

    /// Acceptances come from the repository here, which need not be either side, so its commit may be named too.
    /// Not where head is another of its commits: the approval of one push must not pass for the next.
    pub fn check_approval(&self, approved: &str) -> Result<()> {
        let has_head =
            |here: &Repository| self.record.commit.as_ref().is_some_and(|commit| here.commit(commit).is_some());
        let tip = here::repository().filter(|here| !has_head(here)).and_then(|here| here.commit("HEAD"));
        let mut names = self.record.commit.iter().chain(&tip).chain([&self.record.tree]);
        if approved.len() < SHORTEST_APPROVAL || !names.any(|name| name.starts_with(approved)) {
            let head = self.record.commit.as_ref().or(tip.as_ref()).unwrap_or(&self.record.tree);
            return Err(Error::Usage(format!("--approve {approved} does not name head, which is {head}")));
        }
        Ok(())
    }

    pub fn lack_of_subject(&self, context: &Context, role: &str) -> Option<String> {
        let (source, name) = (&self.record.source, context.subject.name());
        let cause = self.snapshot.subject_failure.clone().or(self.fetch_failure.clone());
        let cause = cause.unwrap_or_else(|| format!("no {name} in it: not at the top, not vendored, not a submodule"));
        self.snapshot.subject_folder.is_none().then(|| format!("{role} {source}: {cause}"))
    }
}

pub fn head_source(named: &Option<String>) -> Result<Source> {
    named.as_ref().map_or_else(|| Ok(Source::Folder(project_top())), |head| parse("--head", head))
}

pub fn revision(repository: &Repository, commit: &str) -> Source {
    Source::Revision { repository: repository.clone(), name: commit.chars().take(12).collect(), commit: commit.into() }
}

pub fn parse(role: &str, text: &str) -> Result<Source> {
    Source::parse(text).map_err(|cause| Error::Usage(format!("{role} {}: {cause}", Source::redacted(text))))
}

pub fn resolve(context: &Context, role: &str, source: &Source) -> Result<Resolved> {
    resolve_without(context, role, source, &[])
}

/// The runner's own acceptances, and `aside`, do not make a checkout dirty.
pub fn resolve_without(context: &Context, role: &str, source: &Source, aside: &[PathBuf]) -> Result<Resolved> {
    let mut snapshot = source
        .list(context.subject, context.cache)
        .map_err(|cause| Error::Usage(format!("{role} {source}: {cause}")))?;
    let top = snapshot.repository().map(|own| own.folder.clone()).unwrap_or_default();
    let aside: Vec<PathBuf> = aside.iter().flat_map(|path| path.canonicalize()).collect();
    snapshot.disregard(|path| {
        path.starts_with(acceptance::FOLDER) || aside.iter().any(|own| top.join(path).starts_with(own))
    })?;
    if let Source::Folder(path) | Source::Archive(path) = source {
        snapshot.pinned = from_top(path).display().to_string();
    }
    Ok(Resolved { record: record(source.to_string(), &snapshot), snapshot, bare: None, fetch_failure: None })
}

/// A later command may run in another folder of the project.
fn from_top(path: &Path) -> PathBuf {
    match folder_below_top() {
        below if below.is_empty() => path.to_owned(),
        _ if path == project_top() => ".".into(),
        below => Path::new(&below).join(path),
    }
}

/// The source of a recorded side.
pub fn recorded(role: &str, side: &Side) -> Result<Source> {
    let path = project_top().join(&side.pinned);
    if side.commit.as_ref() != Some(&side.pinned) && path.exists() {
        return Ok(if path.is_dir() { Source::Folder(path.components().collect()) } else { Source::Archive(path) });
    }
    parse(role, &side.pinned)
}

fn record(source: String, snapshot: &Snapshot) -> Side {
    Side {
        source,
        pinned: snapshot.pinned.clone(),
        commit: snapshot.commit.clone(),
        tree: snapshot.files.id().to_string(),
        subject_tree: snapshot.subject.files.id().to_string(),
        dirty: !snapshot.edited.is_empty(),
        llama_cpp_commit: snapshot.subject_commit.clone(),
        llama_cpp: snapshot.subject_revision.clone(),
    }
}

/// The subject in a source.
pub fn named(context: &Context, role: &'static str, source: &str) -> Result<Tree> {
    let snapshot = resolve(context, role, &parse(role, source)?)?.snapshot;
    snapshot.load_subject(context.cache)?;
    Ok(Tree::new(role, snapshot.subject, Manifest::default()))
}

/// A recorded side as it is now: a folder may have been edited since.
pub fn as_it_is(context: &Context, role: &str, side: &Side) -> Result<Resolved> {
    resolve(context, role, &recorded(role, side)?)
}

/// A recorded side exactly as it was, if it can still be had. `is_whole` if more than its subject matters.
pub fn as_it_was(context: &Context, side: &Side, is_whole: bool) -> Option<Tree> {
    const ROLE: &str = "the accepted tree";
    let recalled = || {
        let has_subject = side.subject_tree != Manifest::default().id().to_string();
        let subject = if has_subject {
            SubjectTree::recall(side.subject_tree.parse().ok()?, context.cache)?
        } else {
            SubjectTree::default()
        };
        let whole: Manifest =
            if is_whole { context.cache.recall(&("whole tree", &side.tree))? } else { Manifest::default() };
        context.cache.holds(&whole).then(|| Tree::new(ROLE, subject, whole))
    };
    recalled().or_else(|| {
        let sources =
            recorded(ROLE, side).into_iter().chain(side.commit.iter().flat_map(|commit| Source::parse(commit)));
        let is_same = |found: &Resolved| {
            if is_whole { found.record.tree == side.tree } else { found.record.subject_tree == side.subject_tree }
        };
        sources.filter_map(|source| resolve(context, ROLE, &source).ok()).find(is_same)?.tree(context, ROLE).ok()
    })
}
