//! Where the commits before a source's own are.

use super::Snapshot;
use super::origin::Origin;
use crate::git::{Extent, History, Repository};
use crate::{Cache, Error, Result};

impl Snapshot {
    /// The source's repository, with its history back to `since`. Only our copy of a remote is ever fetched into.
    pub fn history(&self, since: &str, cache: &Cache) -> Result<Repository> {
        match self.outermost() {
            Origin::Commit { repository, commit, url: Some(url) } if !repository.descends(commit, since) => {
                History { clones: Vec::new(), urls: vec![url.clone()] }.between(
                    [since, commit],
                    Extent::Contents,
                    cache,
                )
            }
            _ => self.repository().cloned().ok_or_else(|| Error::Source("an archive has no history".into())),
        }
    }
}
