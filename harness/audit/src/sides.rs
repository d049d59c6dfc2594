//! From what the user named to the two trees.

use crate::policy::{self, Local};
use crate::{Context, Error, Result, Trees, project_top};
use pinproof_reports::Side;
use pinproof_scratch::git::Repository;
use pinproof_scratch::source::{Snapshot, Source, SubjectTree};
use pinproof_scratch::{ContentId, Manifest};
use std::path::Path;

/// The shortest commit id that `--approve` takes.
const SHORTEST_APPROVAL: usize = 7;

#[derive(Clone)]
pub struct Resolved {
    pub record: Side,
    pub snapshot: Snapshot,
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
    pub fn tree(&self, context: &Context, role: &'static str) -> Result<Tree> {
        let Snapshot { subject, subject_folder, .. } = &self.snapshot;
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

    pub fn is_of_this_project(&self) -> bool {
        matches!(Source::parse(&self.record.pinned), Ok(Source::Folder(_) | Source::Revision { .. }))
    }

    /// Acceptances come from the repository here, which need not be either side, so its commit may be named too.
    pub fn check_approval(&self, approved: &str) -> Result<()> {
        let tip = Repository::around(Path::new(".")).and_then(|repository| repository.commit("HEAD"));
        let mut names = self.record.commit.iter().chain(&tip).chain([&self.record.tree]);
        if approved.len() < SHORTEST_APPROVAL || !names.any(|name| name.starts_with(approved)) {
            return Err(Error::Usage(format!(
                "--approve {approved} names neither head nor the commit that is checked out"
            )));
        }
        Ok(())
    }

    pub fn lack_of_subject(&self, context: &Context, role: &str) -> Option<String> {
        let (source, name) = (&self.record.source, context.subject.name());
        let lack = format!("{role} {source}: no {name} in it: not at the top, not vendored, not a submodule");
        self.snapshot.subject_folder.is_none().then_some(lack)
    }
}

/// Base and head. A `check` has its one tree on both sides.
pub fn resolve_both(context: &Context, trees: &Trees, local: Option<&Local>) -> Result<[Resolved; 2]> {
    let (base, head) = match trees {
        Trees::One(tree) => return resolve(context, "the tree", &head_source(tree)?).map(|tree| [tree.clone(), tree]),
        Trees::Two { base, head } => (base, head_source(head)?),
    };
    let base_source =
        base.as_ref().map_or_else(|| default_base(context, &head, local), |base| parse("--base", base))?;
    let (base_tree, head_tree) =
        rayon::join(|| resolve(context, "--base", &base_source), || resolve(context, "--head", &head));
    let sides = [base_tree?, head_tree?];
    if base.is_none() && sides[0].record.tree == sides[1].record.tree {
        return Err(Error::Usage(
            "head does not differ from its merge base with the default branch; name a baseline with --base".into(),
        ));
    }
    Ok(sides)
}

fn head_source(named: &Option<String>) -> Result<Source> {
    named.as_ref().map_or_else(|| Ok(Source::Folder(project_top())), |head| parse("--head", head))
}

/// Head's merge base with the branch that pinproof.toml names, or else with the default branch.
fn default_base(context: &Context, head: &Source, local: Option<&Local>) -> Result<Source> {
    let lost = || Error::Usage("there is no git history to find a baseline in; name one with --base".into());
    let (repository, tip) = match head {
        Source::Revision { repository, commit, .. } => (repository.clone(), commit.as_str()),
        _ => (Repository::around(Path::new(".")).ok_or_else(lost)?, "HEAD"),
    };
    let at = |commit: String| Source::Revision { repository: repository.clone(), name: commit[..12].into(), commit };
    let (usual, declared) =
        (repository.merge_base_with_default_branch(tip), local.and_then(|local| local.config.base.clone()));
    // A change that could name its own baseline could leave commits out of its audit.
    let branch = match &usual {
        Ok(commit) if local.is_some_and(|local| !local.is_trusted) => {
            policy::in_side(context, "the default branch", &resolve(context, "--base", &at(commit.clone()))?)?
                .and_then(|config| config.base)
        }
        _ => declared,
    };
    Ok(at(branch.map_or(usual, |branch| repository.merge_base(&branch, tip))?))
}

fn parse(role: &str, text: &str) -> Result<Source> {
    Source::parse(text).map_err(|cause| Error::Usage(format!("{role} {}: {cause}", Source::redacted(text))))
}

fn resolve(context: &Context, role: &str, source: &Source) -> Result<Resolved> {
    let snapshot = source
        .resolve(context.subject, context.cache)
        .map_err(|cause| Error::Usage(format!("{role} {source}: {cause}")))?;
    let record = Side {
        source: source.to_string(),
        pinned: snapshot.pinned.clone(),
        commit: snapshot.commit.clone(),
        tree: snapshot.files.id().to_string(),
        subject_tree: snapshot.subject.files.id().to_string(),
        dirty: !snapshot.edited.is_empty(),
        llama_cpp_commit: snapshot.subject_commit.clone(),
        llama_cpp: snapshot.subject_revision.clone(),
    };
    Ok(Resolved { record, snapshot })
}

/// The subject in a source.
pub fn named(context: &Context, role: &'static str, source: &str) -> Result<Tree> {
    Ok(Tree::new(role, resolve(context, role, &parse(role, source)?)?.snapshot.subject, Manifest::default()))
}

/// A recorded side as it is now: a folder may have been edited since.
pub fn as_it_is(context: &Context, role: &str, side: &Side) -> Result<Resolved> {
    resolve(context, role, &parse(role, &side.pinned)?)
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
        let sources = [&side.pinned].into_iter().chain(&side.commit).filter_map(|text| Source::parse(text).ok());
        let is_same = |found: &Resolved| {
            if is_whole { found.record.tree == side.tree } else { found.record.subject_tree == side.subject_tree }
        };
        sources.filter_map(|source| resolve(context, ROLE, &source).ok()).find(is_same)?.tree(context, ROLE).ok()
    })
}
