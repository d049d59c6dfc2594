//! Which of a side's mentions are copies of the pin, and what the pin is.

use super::find::{Mention, Standing};
use super::revision::{Form, Revision};
use super::survey::Survey;
use std::collections::{BTreeMap, BTreeSet};

/// A tag this near to a copy of the commit, in lines, is written to go with it.
const BESIDE: u32 = 2;

/// What git data at hand says, without fetching.
#[derive(Default)]
pub struct Known {
    /// The ids among the mentions that are commits of the submodule.
    pub commits: BTreeSet<String>,
    /// Each tag with its commit.
    pub tags: Vec<(Revision, String)>,
}

impl Known {
    fn holds(&self, revision: &Revision) -> bool {
        revision.form == Form::Commit && self.commits.contains(&revision.name)
    }

    fn is_tag_of(&self, tag: &Revision, commit: &Revision) -> bool {
        self.tags.iter().any(|(known, id)| known.agrees_with(tag) && id.starts_with(&commit.name))
    }
}

/// What came before a side.
#[derive(Clone, Copy)]
pub enum Past<'a> {
    /// The side is base. What disagrees in it without being sure is another pin, or frozen.
    Unknown,
    /// The side stands alone, so everything in it is new.
    Nothing,
    Base(&'a Settled<'a>),
}

pub struct Settled<'a> {
    pub survey: &'a Survey<'a>,
    /// The places that have to agree, the surest first.
    pub copies: Vec<&'a Mention>,
    /// For each form, the copy that the others are held to.
    pub pin: BTreeMap<Form, &'a Mention>,
}

impl<'a> Settled<'a> {
    pub fn new(survey: &'a Survey<'a>, past: Past, known: &Known) -> Self {
        let base = if let Past::Base(base) = past { Some(base) } else { None };
        let is_sure = |mention: &&Mention| {
            mention.standing <= Standing::Firm || mention.standing == Standing::Likely && known.holds(&mention.revision)
        };
        let mut side = Self { survey, copies: survey.mentions.iter().filter(is_sure).collect(), pin: BTreeMap::new() };
        if side.copies.is_empty() {
            let likely = || survey.mentions.iter().filter(|mention| mention.standing == Standing::Likely);
            let was_a_copy = |mention: &&Mention| {
                base.is_some_and(|base| base.copies.iter().any(|copy| is_same_place(copy, mention)))
            };
            side.copies.extend(likely().find(was_a_copy).or(likely().next()));
        }
        side.elect(base, known);

        let is_new = |mention: &Mention| match past {
            Past::Unknown => false,
            Past::Nothing => true,
            Past::Base(base) => !base.survey.mentions.iter().any(|earlier| {
                earlier.name == mention.name && earlier.revision == mention.revision || is_same_place(earlier, mention)
            }),
        };
        let carried: Vec<_> =
            base.iter().flat_map(|base| &base.copies).filter_map(|copy| side.successor(copy, base?)).collect();
        side.admit(|side, mention| {
            let is_suspect = mention.standing == Standing::Likely
                || mention.standing == Standing::Named && known.holds(&mention.revision);
            side.agrees(mention, known)
                || carried.iter().any(|copy| std::ptr::eq(*copy, mention))
                || is_suspect && is_new(mention)
        });
        side.admit(|side, mention| {
            let is_beside = |copy: &&Mention| {
                copy.revision.form == Form::Commit
                    && copy.standing < Standing::Loose
                    && copy.place.file == mention.place.file
                    && copy.place.line.abs_diff(mention.place.line) <= BESIDE
            };
            let is_its_tag = mention.revision.form == Form::Build && !side.pin.contains_key(&Form::Build);
            mention.standing <= Standing::Named && is_its_tag && side.copies.iter().any(is_beside)
        });
        side.elect(base, known);
        // Only now may the pin have a name of every form.
        side.admit(|side, mention| side.agrees(mention, known));
        side
    }

    fn admit(&mut self, is_copy: impl Fn(&Self, &Mention) -> bool) {
        let is_kept =
            |mention: &&Mention| self.has(mention) || mention.standing < Standing::Frozen && is_copy(self, mention);
        self.copies = self.survey.mentions.iter().filter(is_kept).collect();
    }

    pub fn has(&self, mention: &Mention) -> bool {
        self.copies.iter().any(|copy| std::ptr::eq(*copy, mention))
    }

    pub fn revision(&self, form: Form) -> Option<&'a Revision> {
        self.pin.get(&form).map(|copy| &copy.revision)
    }

    /// The pin in its most exact form.
    pub fn best(&self) -> Option<&'a Mention> {
        self.pin.values().next().copied()
    }

    pub fn agrees(&self, mention: &Mention, known: &Known) -> bool {
        match self.revision(mention.revision.form) {
            Some(pin) => pin.agrees_with(&mention.revision),
            None => self.revision(Form::Commit).is_some_and(|commit| known.is_tag_of(&mention.revision, commit)),
        }
    }

    /// The surest copy of each form is the pin, unless it has stayed behind while most others moved together.
    fn elect(&mut self, base: Option<&Settled>, known: &Known) {
        for form in Form::ALL {
            let voters = || {
                self.copies.iter().copied().filter(|copy| copy.revision.form == form && copy.standing < Standing::Prose)
            };
            let Some(surest) = voters().next() else { continue };
            let votes = |copy: &Mention| voters().filter(|other| other.revision.agrees_with(&copy.revision)).count();
            let has_moved =
                base.and_then(|base| base.revision(form)).is_some_and(|before| !before.is_same(&surest.revision));
            let rivals = voters().filter(|copy| {
                !has_moved && copy.standing <= Standing::Named && !copy.revision.agrees_with(&surest.revision)
            });
            let rival = rivals.rev().max_by_key(|copy| votes(copy)).filter(|copy| votes(copy) >= votes(surest).max(2));
            let commit = self.revision(Form::Commit).filter(|_| form != Form::Commit);
            let proven = commit.and_then(|commit| voters().find(|copy| known.is_tag_of(&copy.revision, commit)));
            self.pin.insert(form, proven.or(rival).unwrap_or(surest));
        }
    }

    /// What one of base's copies has become. No two become the same.
    pub fn successor(&self, copy: &Mention, base: &Settled) -> Option<&'a Mention> {
        let all = || self.survey.mentions.iter().filter(|mention| mention.standing < Standing::Frozen);
        if copy.standing == Standing::Gitlink {
            return all().find(|mention| mention.standing == Standing::Gitlink);
        }
        if !self.survey.snapshot.files.has(&copy.place.file) {
            let is_moved =
                |mention: &&Mention| mention.name == copy.name && !base.survey.snapshot.files.has(&mention.place.file);
            return all().filter(is_moved).find(|mention| mention.revision == copy.revision || self.has(mention));
        }
        let words = copy.name.is_empty().then(|| wording(copy));
        let is_here = |mention: &&Mention| {
            is_same_place(copy, mention) && words.as_ref().is_none_or(|words| *words == wording(mention))
        };
        let mut free: Vec<&Mention> = all().filter(is_here).collect();
        let mut waiting: Vec<&Mention> = base.copies.iter().copied().filter(is_here).collect();
        let is_unseen = |_: &Mention, mention: &Mention| {
            !base
                .survey
                .mentions
                .iter()
                .any(|earlier| is_same_place(earlier, mention) && earlier.revision == mention.revision)
        };
        let follows = |_: &Mention, mention: &Mention| {
            self.revision(mention.revision.form).is_some_and(|pin| pin.agrees_with(&mention.revision))
        };
        let stays = |earlier: &Mention, mention: &Mention| earlier.revision == mention.revision;
        for fits in [&stays as &dyn Fn(&Mention, &Mention) -> bool, &follows, &is_unseen] {
            for earlier in std::mem::take(&mut waiting) {
                match free.iter().position(|mention| fits(earlier, mention)).map(|at| free.remove(at)) {
                    Some(mention) if std::ptr::eq(earlier, copy) => return Some(mention),
                    Some(_) => {}
                    None => waiting.push(earlier),
                }
            }
        }
        None
    }

    /// Whether any name of the pin differs from base's.
    pub fn has_moved_from(&self, base: &Settled) -> bool {
        let shared = Form::ALL.into_iter().filter_map(|form| base.revision(form).zip(self.revision(form)));
        let mut shared = shared.peekable();
        if shared.peek().is_none() {
            base.best().is_some() && self.best().is_some()
        } else {
            shared.any(|(before, now)| !before.is_same(now))
        }
    }
}

fn is_same_place(one: &Mention, other: &Mention) -> bool {
    one.place.file == other.place.file
        && one.name == other.name
        && (one.revision.form == Form::Commit) == (other.revision.form == Form::Commit)
}

/// A mention's line without what revisions are made of, which tells one sentence from another.
fn wording(mention: &Mention) -> String {
    mention.place.text.chars().filter(|letter| !letter.is_ascii_hexdigit() && !"v.-".contains(*letter)).collect()
}
