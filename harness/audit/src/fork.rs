//! The branch that head is to be merged into, and where head left it.

use crate::local_config::Local;
use crate::sides::{resolve, revision};
use crate::{Context, Error, Result, here, policy};
use pinproof_project::config::FILE_NAME;
use pinproof_reports::Branch;
use pinproof_scratch::git::Repository;
use pinproof_scratch::source::Source;

pub struct Fork {
    repository: Repository,
    pub onto: Branch,
    pub commit: String,
    tip: String,
}

impl Fork {
    /// That branch is the named one, or else the one that pinproof.toml names, or else the default branch.
    pub fn find(context: &Context, head: &Source, named: Option<&str>, local: Option<&Local>) -> Result<Self> {
        let lost = || Error::Usage("there is no git history to find a baseline in; name one with --base".into());
        let (repository, tip) = match head {
            Source::Revision { repository, commit, .. } => (repository.clone(), commit.as_str()),
            _ => (here::repository().ok_or_else(lost)?, "HEAD"),
        };
        let from = |name: String| {
            let commit = repository.merge_base(&name, tip)?;
            let onto = Branch { commit: repository.commit(&name).ok_or_else(lost)?, name };
            Ok::<_, Error>(Self { repository: repository.clone(), onto, commit, tip: tip.into() })
        };
        if let Some(name) = named {
            return from(name.into());
        }
        let usual = repository.default_branch().map_err(Error::from).and_then(from);
        let declared = local.and_then(|local| local.config.base.clone());
        let (Ok(default), Some(Local { is_trusted: false, .. })) = (&usual, local) else {
            return declared.map_or(usual, from);
        };
        // A change that could name its own baseline could leave commits out of its audit.
        let side_at = |fork: &Self| resolve(context, "--base", &fork.source());
        let side = side_at(default)?;
        if let (false, Some(Ok(other))) = (side.snapshot.files.has(FILE_NAME), declared.map(from))
            && side_at(&other)?.snapshot.files.has(FILE_NAME)
        {
            // Against the default branch, every check would count as one that head adds.
            let (name, default) = (&other.onto.name, &default.onto.name);
            return Err(Error::Usage(format!(
                "{FILE_NAME} names {name} as its base, and {default} has no {FILE_NAME} to confirm that; pass --onto {name}"
            )));
        }
        // If that file is broken, reading base's checks says so.
        policy::in_side(context, "the default branch", &side)
            .ok()
            .flatten()
            .and_then(|config| config.base)
            .map_or(usual, from)
    }

    pub fn source(&self) -> Source {
        revision(&self.repository, &self.commit)
    }

    /// Whether sides that the user has named are a change for that branch, and not two points of its history.
    pub fn holds(&self, base: &Source, head: &Source) -> bool {
        let is_here = match head {
            Source::Folder(folder) => folder.canonicalize().is_ok_and(|folder| folder == self.repository.folder),
            other => matches!(other, Source::Revision { .. }),
        };
        let is_on_it = |commit: &str| self.repository.descends(&self.onto.commit, commit);
        is_here && matches!(base, Source::Revision { commit, .. } if is_on_it(commit)) && !is_on_it(&self.tip)
    }
}
