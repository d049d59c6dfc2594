//! From what the user named to the two trees.

use crate::{Context, Error, Result, Trees, project_top};
use pinproof_reports::Side;
use pinproof_scratch::git::Repository;
use pinproof_scratch::source::{Snapshot, Source, SubjectTree};
use std::path::Path;

#[derive(Clone)]
pub struct Resolved {
    pub record: Side,
    pub snapshot: Snapshot,
}

/// Base and head. A `check` has its one tree on both sides.
pub fn resolve_both(context: &Context, trees: &Trees) -> Result<[Resolved; 2]> {
    let (base, head) = match trees {
        Trees::One(tree) => return resolve(context, "the tree", &head_source(tree)?).map(|tree| [tree.clone(), tree]),
        Trees::Two { base, head } => (base, head_source(head)?),
    };
    let base_source = base.as_ref().map_or_else(|| default_base(&head), |base| parse("--base", base))?;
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

fn default_base(head: &Source) -> Result<Source> {
    let lost = || Error::Usage("there is no git history to find a baseline in; name one with --base".into());
    let (repository, tip) = match head {
        Source::Revision { repository, commit, .. } => (repository.clone(), commit.as_str()),
        _ => (Repository::around(Path::new(".")).ok_or_else(lost)?, "HEAD"),
    };
    let commit = repository.merge_base_with_default_branch(tip)?;
    Ok(Source::Revision { repository, name: commit[..12].into(), commit })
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
        dirty: snapshot.dirty,
        llama_cpp: snapshot.subject_revision.clone(),
    };
    Ok(Resolved { record, snapshot })
}

/// A recorded side as it is now: a folder may have been edited since.
pub fn as_it_is(context: &Context, role: &str, side: &Side) -> Result<SubjectTree> {
    Ok(resolve(context, role, &parse(role, &side.pinned)?)?.snapshot.subject)
}

/// A recorded side exactly as it was, if it can still be had.
pub fn as_it_was(context: &Context, side: &Side) -> Option<SubjectTree> {
    SubjectTree::recall(side.subject_tree.parse().ok()?, context.cache).or_else(|| {
        let sources = [&side.pinned].into_iter().chain(&side.commit).filter_map(|text| Source::parse(text).ok());
        let mut trees =
            sources.filter_map(|source| source.resolve(context.subject, context.cache).ok()).map(|found| found.subject);
        trees.find(|tree| tree.files.id().to_string() == side.subject_tree)
    })
}
