//! What history says: how two revisions are related, and whether a tag is a commit's.

use super::find::{Mention, Standing};
use super::known::{Known, Tags};
use super::problem::Problem;
use super::revision::{Form, Revision};
use super::settle::Settled;
use super::survey::Survey;
use super::target::UPSTREAM;
use pinproof_scratch::git::{Distance, Extent, History, Repository};
use pinproof_scratch::{Cache, Error, Result};
use std::cmp::Ordering;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Direction {
    /// Another name for the same commit.
    Nowhere,
    Forward,
    Backward,
    Sideways,
    /// To a tag that the repository lacks, although it has others of that form.
    Astray,
}

impl Direction {
    pub fn name(self) -> &'static str {
        match self {
            Self::Nowhere => "nowhere",
            Self::Forward => "forward",
            Self::Backward => "backward",
            Self::Sideways => "sideways",
            Self::Astray => "to a missing tag",
        }
    }
}

pub struct Move {
    pub ends: [Revision; 2],
    pub direction: Direction,
    /// `None` for releases that were ordered by their numbers.
    pub distance: Option<Distance>,
    /// `None` without history.
    pub files: Option<Vec<String>>,
}

/// What could not be found out, and what to do about it.
pub struct Unknown(pub String);

pub struct Lineage<'a> {
    history: History,
    /// Whether the project says where the history is. If not, it is upstream's.
    is_named: bool,
    submodule: Option<&'a str>,
    cache: &'a Cache,
    pub known: Known,
}

impl<'a> Lineage<'a> {
    /// Head's survey comes first, since its repository is the one that the pin must be in.
    pub fn new(surveys: &[&'a Survey<'a>], cache: &'a Cache) -> Result<Self> {
        let mut history = History::default();
        for survey in surveys {
            history.extend(survey.history(cache)?);
        }
        let (is_named, submodule) = (!history.urls.is_empty(), surveys[0].submodule.as_deref());
        if !is_named && submodule.is_none() && surveys[0].target.is_llama {
            history.urls.push(UPSTREAM.into());
        }
        let mut known = Known::default();
        if let Some(clone) = history.clones.first() {
            let is_in_doubt = |mention: &&Mention| {
                mention.revision.form == Form::Commit && [Standing::Likely, Standing::Named].contains(&mention.standing)
            };
            let doubtful = surveys.iter().flat_map(|survey| &survey.mentions).filter(is_in_doubt);
            let ids: Vec<&str> = doubtful.map(|mention| mention.revision.name.as_str()).collect();
            known
                .commits
                .extend((!ids.is_empty()).then(|| clone.held_commits(&ids)).into_iter().flatten().map(String::from));
            known.tags = Tags::of(clone);
        }
        Ok(Self { history, is_named, submodule, cache, known })
    }

    /// `None` if a side has no pin, or both have the same.
    pub fn between(&self, from: &Settled, to: &Settled) -> std::result::Result<Option<Move>, Unknown> {
        let shared = || Form::ALL.into_iter().filter_map(|form| from.revision(form).zip(to.revision(form)));
        let best = || from.best().zip(to.best()).map(|(from, to)| (&from.revision, &to.revision));
        let exact = shared().next().or_else(best).filter(|(from, to)| !from.is_same(to));
        // Two repackagings of one commit still have an order.
        let Some((from, to)) =
            exact.or_else(|| shared().find(|(from, to)| from.name == to.name && from.rebuild != to.rebuild))
        else {
            return Ok(None);
        };
        let ends = [from.clone(), to.clone()];
        let by_number = from.order(to).map(|order| {
            let builds = from.build_number().zip(to.build_number());
            let distance =
                builds.map(|(from, to)| Distance { gained: to.saturating_sub(from), lost: from.saturating_sub(to) });
            let direction = if order == Ordering::Greater { Direction::Backward } else { Direction::Forward };
            Move { ends: ends.clone(), direction, distance, files: None }
        });
        if by_number.is_some() && (!self.is_named || from.name == to.name) {
            return Ok(by_number);
        }
        let names = [from.name.as_str(), to.name.as_str()];
        let reached = self.history.reach(names, Extent::Names, self.cache);
        if reached.as_ref().is_ok_and(|repository| lacks_tag(repository, to)) {
            return Ok(Some(Move { ends, direction: Direction::Astray, distance: None, files: None }));
        }
        let traced = reached.and_then(|repository| self.history.spanning(repository, names)).and_then(|repository| {
            let distance =
                repository.distance(&from.name, &to.name).ok_or_else(|| Error::Source("it is cut off".into()))?;
            let direction = match (distance.gained, distance.lost) {
                (0, 0) => Direction::Nowhere,
                (_, 0) => Direction::Forward,
                (0, _) => Direction::Backward,
                _ => Direction::Sideways,
            };
            Ok(Move {
                ends,
                direction,
                distance: Some(distance),
                files: repository.changed_files(&from.name, &to.name).ok(),
            })
        });
        traced.or_else(|cause| by_number.ok_or(cause)).map(Some).map_err(|cause| {
            let advice = match self.submodule {
                Some(path) if self.history.clones.is_empty() => format!("run `git submodule update --init {path}`"),
                Some(path) if self.history.clones[0].is_shallow() => {
                    format!("run `git -C {path} fetch --unshallow --tags origin`")
                }
                Some(path) => format!("run `git -C {path} fetch origin {} {}`", from.name, to.name),
                None => "make its repository reachable, or name a mirror with `url` in a [pin] table".into(),
            };
            Unknown(format!("the history from {} to {} cannot be had: {advice} ({cause})", from.short(), to.short()))
        })
    }

    /// What is wrong if the tag is not the commit's. `Ok(None)` if it is.
    fn judge_tag(
        &self,
        tag: &Revision,
        commit: &Revision,
        may_fetch: bool,
    ) -> std::result::Result<Option<String>, TagDoubt> {
        let verdict = |tagged: Revision| {
            (!tagged.agrees_with(commit)).then(|| format!("{} is {}, not {}", tag.name, tagged.short(), commit.short()))
        };
        if let Some(tagged) = self.known.tags.commit_of(tag) {
            return Ok(verdict(tagged));
        }
        // Upstream numbers a build by counting its commits.
        let is_counted = |repository: &Repository| {
            tag.build_number().is_some_and(|number| repository.commit_count(&commit.name) == Some(number))
        };
        if self.history.clones.first().is_some_and(is_counted) {
            return Ok(None);
        }
        if !may_fetch {
            return Err(TagDoubt::NotAsked);
        }
        let copy = self
            .history
            .fetch(&[&tag.name], Extent::Names, self.cache)
            .map_err(|cause| TagDoubt::Unreachable(cause.to_string()))?;
        let tags = Tags::of(&copy);
        match tags.commit_of(tag) {
            Some(tagged) => Ok(verdict(tagged)),
            None if is_counted(&copy) => Ok(None),
            None if tags.has_any(tag.form) => Ok(Some(format!("there is no tag {}", tag.name))),
            None => Err(TagDoubt::Untagged),
        }
    }

    /// The tags of a side that are not its commit's, and why the others could not be checked.
    pub fn mismatched_tags(
        &self,
        side: &Settled,
        base: Option<&Settled>,
        may_fetch: bool,
    ) -> (Vec<Problem>, Vec<(String, TagDoubt)>) {
        let (mut problems, mut doubts) = (Vec::new(), Vec::new());
        let Some(commit) = side.pin.get(&Form::Commit) else { return (problems, doubts) };
        for (form, tag) in side.pin.iter().filter(|(form, _)| **form != Form::Commit) {
            let before = base.and_then(|base| base.revision(*form).zip(base.revision(Form::Commit)));
            let flaw = self.judge_tag(&tag.revision, &commit.revision, may_fetch).unwrap_or_else(|doubt| {
                // One tag is one commit, which needs no history.
                match before.map(|(old_tag, old_commit)| {
                    (old_tag.name == tag.revision.name, old_commit.agrees_with(&commit.revision))
                }) {
                    Some((true, false)) => return Some(format!("{} stayed while the commit moved", tag.revision.name)),
                    Some((false, true)) => return Some(format!("{} came while the commit stayed", tag.revision.name)),
                    _ => doubts.push((tag.revision.name.clone(), doubt)),
                }
                None
            });
            let is_wrong_too =
                |copy: &&&Mention| copy.standing < Standing::Prose && copy.revision.agrees_with(&tag.revision);
            problems.extend(flaw.iter().flat_map(|flaw| {
                side.copies.iter().filter(is_wrong_too).map(|copy| {
                    let title = format!("{} is not the pinned commit's tag", copy.title());
                    let problem = Problem::new("copy", &side.site(copy), "another commit's", title, flaw.clone());
                    Problem { before: before.map(|(tag, _)| tag.short()), ..problem.at([&copy.place]) }
                })
            }));
        }
        (problems, doubts)
    }

    pub fn advice_on_tags(&self) -> String {
        self.submodule
            .map_or("make its repository reachable".into(), |path| format!("run `git -C {path} fetch --tags origin`"))
    }
}

/// Why a tag could not be checked.
pub enum TagDoubt {
    /// No clone at hand has it, and nothing is fetched for a pin that has not moved.
    NotAsked,
    /// The repository has no tags of that form, as a fork may not.
    Untagged,
    Unreachable(String),
}

fn lacks_tag(repository: &Repository, tag: &Revision) -> bool {
    tag.form != Form::Commit
        && [tag.name.clone(), tag.to_string()].iter().all(|name| repository.held_commit(name).is_none())
        && Tags::of(repository).has_any(tag.form)
}
