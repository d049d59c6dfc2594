//! What git data at hand says, without fetching.

use super::revision::{Form, Revision};
use pinproof_scratch::git::Repository;
use std::collections::{BTreeSet, HashMap};

#[derive(Default)]
pub struct Known {
    /// The ids among the mentions that are commits of the submodule.
    pub commits: BTreeSet<String>,
    pub tags: Tags,
}

/// A repository's builds and releases by name, each with its form and its commit.
#[derive(Default)]
pub struct Tags(HashMap<String, (Form, String)>);

impl Known {
    pub fn holds(&self, revision: &Revision) -> bool {
        revision.form == Form::Commit && self.commits.contains(&revision.name)
    }

    pub fn is_tag_of(&self, tag: &Revision, commit: &Revision) -> bool {
        self.tags.commit_of(tag).is_some_and(|tagged| tagged.name.starts_with(&commit.name))
    }
}

impl Tags {
    pub fn of(repository: &Repository) -> Self {
        let parsed = repository.tags().into_iter().filter_map(|(name, id)| {
            let tag = Revision::parse(&name).filter(|tag| tag.name == name && tag.form != Form::Commit)?;
            Some((tag.name, (tag.form, id)))
        });
        Self(parsed.collect())
    }

    /// A repackaging has the commit of what it repackages.
    pub fn commit_of(&self, tag: &Revision) -> Option<Revision> {
        self.0.get(&tag.name).map(|(_, id)| Revision::commit(id))
    }

    pub fn has_any(&self, form: Form) -> bool {
        self.0.values().any(|(own, _)| *own == form)
    }
}
