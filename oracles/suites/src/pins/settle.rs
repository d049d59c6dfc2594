//! Which of a side's mentions are copies of the pin, and what the pin is.

use super::find::{Mention, Standing};
use super::known::Known;
use super::revision::{Form, Revision};
use super::survey::Survey;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::ptr;

/// A tag this near to a copy of the commit, in lines, is written to go with it.
const BESIDE: u32 = 2;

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
    /// The places that have to agree, in the order of the survey's mentions: the surest first.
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
            let holders: HashSet<_> = base.iter().flat_map(|base| &base.copies).map(|copy| copy.holder()).collect();
            let was_a_copy = |mention: &&Mention| holders.contains(&mention.holder());
            side.copies.extend(likely().find(was_a_copy).or(likely().next()));
        }
        side.elect(base, known);

        let earlier = || base.into_iter().flat_map(|base| &base.survey.mentions);
        let holders: HashSet<_> = earlier().map(Mention::holder).collect();
        let values: HashSet<_> = earlier().map(|mention| (&mention.name, &mention.revision)).collect();
        let is_new = |mention: &Mention| {
            !matches!(past, Past::Unknown)
                && !holders.contains(&mention.holder())
                && !values.contains(&(&mention.name, &mention.revision))
        };
        let successors = base.into_iter().flat_map(|base| side.successors(base));
        let carried: HashSet<_> = successors.filter_map(|(_, now)| now.map(ptr::from_ref)).collect();
        side.admit(|side, mention| {
            let is_suspect = mention.standing == Standing::Likely
                || mention.standing == Standing::Named && known.holds(&mention.revision);
            side.agrees(mention, known) || carried.contains(&ptr::from_ref(mention)) || is_suspect && is_new(mention)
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
        self.copies.binary_search_by_key(&ptr::from_ref(mention), |copy| ptr::from_ref(*copy)).is_ok()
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

    /// Each of base's copies, in order, with what it has become.
    pub fn successors<'b>(&self, base: &Settled<'b>) -> Vec<(&'b Mention, Option<&'a Mention>)> {
        let live = Vec::from_iter(self.survey.mentions.iter().filter(|mention| mention.standing < Standing::Frozen));
        let mut in_new_files = HashMap::<&str, Vec<&'a Mention>>::new();
        for mention in live.iter().copied().filter(|mention| !base.survey.snapshot.files.has(&mention.place.file)) {
            in_new_files.entry(&mention.name).or_default().push(mention);
        }
        let successor = |(copy, in_place): (&'b Mention, Option<&'a Mention>)| {
            let now = if copy.standing == Standing::Gitlink {
                live.iter().copied().find(|mention| mention.standing == Standing::Gitlink)
            } else if self.survey.snapshot.files.has(&copy.place.file) {
                in_place
            } else {
                let mut moved = in_new_files.get(copy.name.as_str()).into_iter().flatten().copied();
                moved.find(|mention| mention.revision == copy.revision || self.has(mention))
            };
            (copy, now)
        };
        base.copies.iter().copied().zip(self.paired_in_place(base, &live)).map(successor).collect()
    }

    /// For each of base's copies, one of `live` with its holder and its wording. No two get the same.
    fn paired_in_place(&self, base: &Settled, live: &[&'a Mention]) -> Vec<Option<&'a Mention>> {
        let mut groups = HashMap::<_, (Vec<usize>, Vec<&'a Mention>)>::new();
        for (at, copy) in base.copies.iter().enumerate() {
            groups.entry((copy.holder(), wording(copy))).or_default().0.push(at);
        }
        for mention in live {
            groups.entry((mention.holder(), wording(mention))).and_modify(|(_, free)| free.push(mention));
        }
        let seen: HashSet<_> =
            base.survey.mentions.iter().map(|earlier| (earlier.holder(), &earlier.revision)).collect();
        let is_unseen = |_: &Mention, mention: &Mention| !seen.contains(&(mention.holder(), &mention.revision));
        let follows = |_: &Mention, mention: &Mention| {
            self.revision(mention.revision.form).is_some_and(|pin| pin.agrees_with(&mention.revision))
        };
        let stays = |earlier: &Mention, mention: &Mention| earlier.revision == mention.revision;
        let mut paired = vec![None; base.copies.len()];
        for (mut waiting, mut free) in groups.into_values() {
            for fits in [&stays as &dyn Fn(&Mention, &Mention) -> bool, &follows, &is_unseen] {
                waiting.retain(|&at| {
                    let found = free.iter().position(|mention| fits(base.copies[at], mention));
                    paired[at] = found.map(|found| free.remove(found));
                    found.is_none()
                });
            }
        }
        paired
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

/// For a mention without a name, its line without what revisions are made of, which tells one sentence from another.
fn wording(mention: &Mention) -> Option<String> {
    let letters = mention.place.text.chars().filter(|letter| !letter.is_ascii_hexdigit() && !"v.-".contains(*letter));
    mention.name.is_empty().then(|| letters.collect())
}
