//! How the revisions of a dependency are related, from a clone at hand or else from one in the cache.

use super::Repository;
use crate::credentials::without_credentials;
use crate::{Cache, ContentId, Error, Result};
use std::collections::BTreeSet;

/// Where a dependency's history may be had.
#[derive(Clone, Default)]
pub struct History {
    /// The user's own clones, which are only read.
    pub clones: Vec<Repository>,
    pub urls: Vec<String>,
}

/// How much of a history to fetch.
#[derive(Clone, Copy, PartialEq)]
pub enum Extent {
    /// Commits and the names of their files.
    Names,
    Contents,
}

/// The commits that each of two revisions has and the other lacks.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Distance {
    pub gained: u64,
    pub lost: u64,
}

impl History {
    pub fn extend(&mut self, other: Self) {
        for clone in other.clones {
            if !self.clones.contains(&clone) {
                self.clones.push(clone);
            }
        }
        for url in other.urls {
            if !self.urls.contains(&url) {
                self.urls.push(url);
            }
        }
    }

    /// A repository that can tell how two revisions are related.
    pub fn between(&self, revisions: [&str; 2], extent: Extent, cache: &Cache) -> Result<Repository> {
        self.spanning(self.reach(revisions, extent, cache)?, revisions)
    }

    /// A clone at hand that relates two revisions, or else the cache's, which may lack them.
    pub fn reach(&self, [from, to]: [&str; 2], extent: Extent, cache: &Cache) -> Result<Repository> {
        match self.clones.iter().find(|clone| clone.distance(from, to).is_some()) {
            Some(clone) => Ok(clone.clone()),
            None => self.fetch(&[from, to], extent, cache),
        }
    }

    /// What was reached, if it has all the history between two revisions.
    pub fn spanning(&self, copy: Repository, [from, to]: [&str; 2]) -> Result<Repository> {
        if self.clones.contains(&copy) {
            return Ok(copy);
        }
        let urls = without_credentials(&self.urls.join(" or "));
        match [from, to].into_iter().find(|revision| copy.held_commit(revision).is_none()) {
            Some(missing) => Err(Error::Source(format!("{urls} has no revision `{missing}`"))),
            None if copy.distance(from, to).is_none() => Err(Error::Source(format!("{urls} is shallow"))),
            None => Ok(copy),
        }
    }

    /// The cache's clone, brought up to date if it lacks one of the revisions. It may lack them still.
    pub fn fetch(&self, revisions: &[&str], extent: Extent, cache: &Cache) -> Result<Repository> {
        let Some(first) = self.urls.first() else { return Err(Error::Source("no URL is given for it".into())) };
        // Not the clone that `Repository::fetch` keeps, since that one is cut off at each commit that it fetches.
        let key = ContentId::of_value(&("history", without_credentials(first), extent == Extent::Names));
        let (copy, _lock) = Repository::in_cache(key, cache)?;
        let lacking = || revisions.iter().filter(|revision| copy.held_commit(revision).is_none()).collect::<Vec<_>>();
        for url in &self.urls {
            if lacking().is_empty() {
                break;
            }
            // The URL may hold a token, so it is never written into the clone.
            let remote = format!("remote.origin.url={url}");
            let filter = if extent == Extent::Names { "--filter=blob:none" } else { "--no-filter" };
            let options = ["-c", "gc.auto=0", "-c", &remote, "fetch", "--quiet", "--no-tags", filter, "origin"];
            let fetch = |refspecs: &[&str]| copy.text(&[&options, refspecs].concat());
            let branches =
                format!("+refs/heads/*:refs/remotes/{}/*", ContentId::of(without_credentials(url).as_bytes()));
            let tags = (url == first).then_some("+refs/tags/*:refs/tags/*");
            fetch(&[branches.as_str()].into_iter().chain(tags).collect::<Vec<_>>())?;
            // A commit of a pull request is on no branch, and many servers give it all the same.
            for commit in lacking().into_iter().filter(|revision| revision.parse::<ContentId>().is_ok()) {
                let _ = fetch(&[&format!("{commit}:refs/pins/{commit}")]);
            }
        }
        Ok(copy)
    }
}

impl Repository {
    /// A partial clone would otherwise fetch whatever it is asked about.
    fn offline(&self, arguments: &[&str], input: &str) -> Result<String> {
        let output = self.run(&[&["-c", "protocol.allow=never"], arguments].concat(), input.as_bytes())?;
        Ok(String::from_utf8_lossy(&output).trim_end_matches('\n').to_owned())
    }

    /// Like `commit`, but it never fetches.
    pub fn held_commit(&self, revision: &str) -> Option<String> {
        let commit = format!("{revision}^{{commit}}");
        self.offline(&["rev-parse", "--verify", "--quiet", "--end-of-options", &commit], "").ok()
    }

    /// Those of some full or short ids that are commits here.
    pub fn held_commits<'a>(&self, ids: &[&'a str]) -> BTreeSet<&'a str> {
        let request: String = ids.iter().map(|id| format!("{id}\n")).collect();
        // With `--missing`, git asks no remote.
        let options = ["rev-list", "--missing=allow-any", "--ignore-missing", "--no-walk", "--stdin"];
        let held = self.offline(&options, &request).unwrap_or_default();
        let held = BTreeSet::from_iter(held.lines());
        ids.iter().copied().filter(|id| held.range(*id..).next().is_some_and(|commit| commit.starts_with(id))).collect()
    }

    /// `None` if a revision is not here, or the history is cut off between them.
    pub fn distance(&self, from: &str, to: &str) -> Option<Distance> {
        let (from, to) = (self.held_commit(from)?, self.held_commit(to)?);
        let counts = self.offline(&["rev-list", "--left-right", "--count", &format!("{from}...{to}")], "").ok()?;
        let (lost, gained) = counts.split_once('\t')?;
        let distance = Distance { gained: gained.parse().ok()?, lost: lost.parse().ok()? };
        (distance.gained == 0 || distance.lost == 0 || !self.is_shallow()).then_some(distance)
    }

    pub fn changed_files(&self, from: &str, to: &str) -> Result<Vec<String>> {
        let options = ["diff-tree", "-r", "-z", "--name-only", "--no-renames", "--end-of-options", from, to];
        Ok(self.offline(&options, "")?.split_terminator('\0').map(str::to_owned).collect())
    }

    /// How many commits lead up to this one. `None` if the history is cut off.
    pub fn commit_count(&self, commit: &str) -> Option<u64> {
        let commit = self.held_commit(commit).filter(|_| !self.is_shallow())?;
        self.offline(&["rev-list", "--count", &commit], "").ok()?.parse().ok()
    }

    /// Every tag, with the id of what it names.
    pub fn tags(&self) -> Vec<(String, String)> {
        let listing = self.offline(&["show-ref", "--tags", "--dereference"], "").unwrap_or_default();
        let tags = listing.lines().filter_map(|line| line.split_once(" refs/tags/"));
        // An annotated tag is listed twice, the second time with its commit.
        let peeled = tags.map(|(id, name)| (name.trim_end_matches("^{}").to_owned(), id.to_owned()));
        peeled.collect::<std::collections::BTreeMap<_, _>>().into_iter().collect()
    }
}
