//! `bisect`: the commit behind a finding. It writes no refs and checks nothing out.

use crate::finding_file::FindingFile;
use crate::rerun::{self, Rerun};
use crate::sides::{self, Resolved};
use crate::{Context, Error, Result, here};
use pinproof_reports::{Class, Finding};
use pinproof_scratch::git::Repository;
use serde::Serialize;
use std::collections::BTreeMap;
use std::path::Path;

#[derive(Default, Serialize)]
pub struct Bisected {
    pub finding: String,
    /// The first commit that shows it, if the commits before it could be tried.
    pub commit: Option<Commit>,
    /// Otherwise those that it may be, from the oldest.
    pub candidates: Vec<Commit>,
    /// The merges and moves of the submodule that brought it in, from the outermost.
    pub through: Vec<Commit>,
    /// Only edits that are not committed show it.
    pub uncommitted: bool,
    /// The commits that could not be tried, each with the cause.
    pub skipped: BTreeMap<String, String>,
    pub tried: usize,
    /// Why the search went no deeper.
    pub note: Option<String>,
}

#[derive(Clone, Serialize)]
pub struct Commit {
    pub id: String,
    pub subject: String,
    pub author: String,
}

impl std::fmt::Display for Commit {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(formatter, "{} {} ({})", self.id, self.subject, self.author)
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Answer {
    Absent,
    Shown,
    Unknown,
}

/// `name` is a finding's file, or an id prefix from the last run.
pub fn bisect(context: &Context, name: &str, out: Option<&Path>, named_config: Option<&Path>) -> Result<Bisected> {
    bisect_file(context, FindingFile::named(name, out, context.cache)?, named_config)
}

pub(crate) fn bisect_file(context: &Context, mut file: FindingFile, named_config: Option<&Path>) -> Result<Bisected> {
    // The checkout may have moved on since, as to the fix.
    let is_here = |commit: &String| here::repository().is_some_and(|here| here.commit(commit).is_some());
    if let Some(commit) = file.head.commit.clone().filter(|commit| !file.head.dirty && is_here(commit)) {
        file.head.pinned = commit;
    }
    if file.base.is_none() || matches!(file.finding.class, Class::Preexisting | Class::Unstable) {
        let advice =
            "only a difference that repeats has a commit; audit against an older --base, and bisect what that finds";
        return Err(Error::Usage(format!("{} is no difference between two trees: {advice}", file.finding.id)));
    }
    rerun::as_recorded(context, &file, named_config, |rerun, sides| {
        let at_head = rerun.on(sides)?.map_err(|failure| Error::Inconclusive(failure.reason))?;
        if at_head.iter().all(|shown| shown.id != file.finding.id) {
            return Err(Error::Usage(format!("{} no longer shows between its sides", file.finding.id)));
        }
        let mut search =
            Search { rerun, at_head, found: Bisected { finding: file.finding.id.clone(), ..Default::default() } };
        search.between(sides)?;
        Ok(search.found)
    })
}

struct Search<'a> {
    rerun: &'a Rerun<'a>,
    /// All that the case shows between the finding's own sides.
    at_head: Vec<Finding>,
    found: Bisected,
}

impl Search<'_> {
    fn between(&mut self, sides: &[Resolved; 2]) -> Result<()> {
        let context = self.rerun.context;
        let (Some(base), Some(head)) = (&sides[0].record.commit, &sides[1].record.commit) else {
            return self.in_subject(sides);
        };
        let repository = sides[1].snapshot.history(base, context.cache)?;
        if sides[1].record.dirty && self.ask(&repository, base, head)? == Answer::Absent {
            self.found.uncommitted = true;
            self.deeper(&[self.side(&repository, head)?, sides[1].clone()]);
            return Ok(());
        }
        if !repository.descends(head, base)
            && !repository.descends(base, head)
            && self.ask(&repository, base, head)? != Answer::Shown
        {
            return Err(Error::Usage(
                "head's own commits do not show it, so it comes from what base has gained since; audit against the merge base".into(),
            ));
        }
        self.along(&repository, base, base, head)?;
        let Some(Commit { id, .. }) = &self.found.commit else { return Ok(()) };
        let around = [self.side(&repository, &format!("{id}^"))?, self.side(&repository, id)?];
        self.deeper(&around);
        Ok(())
    }

    /// Follows a move of the subject's submodule. What has been found stands if that cannot be done.
    fn deeper(&mut self, sides: &[Resolved; 2]) {
        let [before, after] = sides.each_ref().map(|side| &side.record.llama_cpp_commit);
        if self.rerun.is_of_subject() && before != after && *after != sides[1].record.commit {
            let outer = self.found.commit.take();
            match self.in_subject(sides) {
                Ok(()) => {
                    self.found.through.splice(..0, outer);
                    self.found.uncommitted = false;
                }
                Err(cause) => (self.found.commit, self.found.note) = (outer, Some(cause.to_string())),
            }
        }
    }

    fn in_subject(&mut self, sides: &[Resolved; 2]) -> Result<()> {
        let context = self.rerun.context;
        let commits = sides[0].record.llama_cpp_commit.as_ref().zip(sides[1].record.llama_cpp_commit.as_ref());
        let Some((base, head)) = commits.filter(|_| self.rerun.is_of_subject()) else {
            return Err(Error::Usage("the finding's sides are no commits, so there is no history to search".into()));
        };
        let here = here::repository().filter(|here| here.descends(head, base));
        let repository = here.map_or_else(|| sides[1].snapshot.subject_history(base, head, context.cache), Ok)?;
        if self.ask(&repository, base, head)? != Answer::Shown {
            return Err(Error::Usage(format!("the commits of {} alone do not show it", context.subject.name())));
        }
        self.along(&repository, base, base, head)
    }

    fn side(&self, repository: &Repository, revision: &str) -> Result<Resolved> {
        let commit =
            repository.commit(revision).ok_or_else(|| Error::Usage(format!("there is no commit {revision}")))?;
        sides::resolve(self.rerun.context, "the commit", &sides::revision(repository, &commit))
    }

    /// Searches the first parents from `shows` back to what `clean` has, and then the branch of a merge that is to blame.
    fn along(&mut self, repository: &Repository, base: &str, clean: &str, shows: &str) -> Result<()> {
        repository.merge_base(clean, shows)?;
        let line = repository.line(clean, shows)?;
        if line.is_empty() {
            return Err(Error::Usage("head is older than base; swap them, audit, and bisect what that finds".into()));
        }
        let suspects = &line[narrow(line.len(), |place| self.ask(repository, base, &line[place].0))?];
        let describe =
            |id: &String| repository.summary(id).map(|(subject, author)| Commit { id: id.clone(), subject, author });
        let [(culprit, merged)] = suspects else {
            self.found.candidates =
                suspects.iter().map(|(id, _)| describe(id)).collect::<std::result::Result<_, _>>()?;
            return Ok(());
        };
        for branch in merged {
            if !repository.descends(base, branch) && self.ask(repository, base, branch)? == Answer::Shown {
                self.found.through.push(describe(culprit)?);
                return self.along(repository, base, &format!("{culprit}^"), branch);
            }
        }
        self.found.commit = Some(describe(culprit)?);
        Ok(())
    }

    /// A commit is compared with what it has of base: what base has gained since is no change of its own.
    fn ask(&mut self, repository: &Repository, base: &str, commit: &str) -> Result<Answer> {
        self.found.tried += 1;
        let sides =
            || Ok([self.side(repository, &repository.merge_base(base, commit)?)?, self.side(repository, commit)?]);
        let shown = match sides().and_then(|sides| self.rerun.on(&sides)) {
            Ok(shown) => shown.map_err(|failure| failure.reason),
            Err(Error::Usage(cause) | Error::Scratch(pinproof_scratch::Error::Source(cause))) => Err(cause),
            Err(other) => return Err(other),
        };
        // A commit that breaks in its own way, as a script with a syntax error does, says nothing of this finding.
        let hides =
            |other: &&Finding| other.class.blocks(false) && self.at_head.iter().all(|known| known.id != other.id);
        let cause = match shown {
            Ok(shown) if shown.iter().any(|other| other.id == self.found.finding) => return Ok(Answer::Shown),
            Ok(shown) => shown.iter().find(hides).map(|other| format!("on the case it gives: {}", other.head.summary)),
            Err(cause) => Some(cause),
        };
        let answer = if cause.is_some() { Answer::Unknown } else { Answer::Absent };
        self.found.skipped.extend(cause.map(|cause| (commit.into(), cause)));
        Ok(answer)
    }
}

/// The places at which a finding may first show, given that it does at the last of `count` and not before the first.
fn narrow(count: usize, mut ask: impl FnMut(usize) -> Result<Answer>) -> Result<std::ops::RangeInclusive<usize>> {
    let (mut first, mut last, mut unknown) = (0, count - 1, Vec::new());
    loop {
        // The middle of the longest untried stretch: broken commits come in runs.
        let untried: Vec<usize> = (first..last).filter(|place| !unknown.contains(place)).collect();
        let Some(stretch) = untried.chunk_by(|a, b| a + 1 == *b).max_by_key(|stretch| stretch.len()) else {
            return Ok(first..=last);
        };
        let place = stretch[stretch.len() / 2];
        match ask(place)? {
            Answer::Absent => first = place + 1,
            Answer::Shown => last = place,
            Answer::Unknown => unknown.push(place),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(0), failure_persistence: None, ..Config::default() })]

        #[test]
        fn the_suspects_are_the_culprit_and_the_broken_commits_around_it(
            broken in prop::collection::vec(prop::bool::weighted(0.2), 1..80),
            culprit: prop::sample::Index,
        ) {
            let (culprit, last) = (culprit.index(broken.len()), broken.len() - 1);
            let answer = |place: usize| match (broken[place], place >= culprit) {
                (true, _) => Ok(Answer::Unknown),
                (_, true) => Ok(Answer::Shown),
                _ => Ok(Answer::Absent),
            };
            let first = (0..culprit).rfind(|place| !broken[*place]).map_or(0, |place| place + 1);
            let end = (culprit..last).find(|place| !broken[*place]).unwrap_or(last);
            prop_assert_eq!(narrow(broken.len(), answer).unwrap(), first..=end);
        }
    }
}
