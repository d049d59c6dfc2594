//! Grouping differences by signature. Memory grows with the causes, and by one number for a listed case.

use crate::{Difference, Suite};
use pinproof_reports::{Class, Signature};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};

const EXAMPLES_KEPT: usize = 4;

/// How far an acceptance covers a difference.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Cover {
    None,
    /// The accepted sides show this difference too, but elsewhere in the case today's sides do
    /// something else. With the ids that those changes would have as findings.
    Drifted(BTreeSet<String>),
    Whole,
}

impl Cover {
    /// Whether a difference of this class still blocks under this cover.
    pub fn leaves_blocking(&self, class: Class, exact: bool) -> bool {
        class.blocks(exact) && *self == Self::None
    }
}

/// The least example of a group speaks for it: one that blocks if any does, then the most severe, then the smallest.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Rank {
    pub is_harmless: bool,
    pub class: Class,
    pub cover: Cover,
    size: usize,
    index: u64,
}

#[derive(Clone)]
pub struct Example<Case> {
    pub difference: Difference<Case>,
    /// The number of the case that it came from.
    pub index: u64,
    pub size: usize,
}

impl<Case: Serialize> Example<Case> {
    pub fn new(suite: &impl Suite<Case = Case>, difference: Difference<Case>, index: u64) -> Self {
        let length = serde_json::to_vec(&difference.case).map_or(0, |json| json.len());
        Self { size: length + suite.obscurity(&difference.case), difference, index }
    }
}

/// The differences that share a signature.
pub struct Group<Case> {
    pub count: u64,
    pub files: BTreeSet<String>,
    /// The smallest few of each class and cover.
    examples: BTreeMap<(Class, Cover), Vec<Example<Case>>>,
    /// The numbers of the listed cases among them all, for the region of the list that they make up.
    listed: BTreeMap<(Class, Cover), Vec<u64>>,
}

impl<Case> Group<Case> {
    /// The rank of the example that speaks for the group, and all of its class and cover, from that one on.
    pub fn worst(&self, exact: bool) -> (Rank, &[Example<Case>]) {
        let ranked = self.examples.iter().map(|((class, cover), examples)| {
            let (is_harmless, Example { size, index, .. }) = (!cover.leaves_blocking(*class, exact), &examples[0]);
            (Rank { is_harmless, class: *class, cover: cover.clone(), size: *size, index: *index }, &examples[..])
        });
        ranked.min_by(|a, b| a.0.cmp(&b.0)).expect("a group has an example")
    }

    /// The listed cases that show it: those that no acceptance covers, and the others.
    pub fn listed(&self) -> [Vec<u64>; 2] {
        [true, false].map(|is_bare| {
            let own = self.listed.iter().filter(|((_, cover), _)| (*cover == Cover::None) == is_bare);
            own.flat_map(|(_, listed)| listed).copied().collect()
        })
    }

    /// The ids of what else has changed in the cases where an acceptance covers it.
    pub fn drift(&self) -> impl Iterator<Item = &String> {
        self.examples
            .keys()
            .filter_map(|(_, cover)| if let Cover::Drifted(ids) = cover { Some(ids) } else { None })
            .flatten()
    }

    fn keep(&mut self, key: (Class, Cover), more: impl IntoIterator<Item = Example<Case>>) {
        let examples = self.examples.entry(key).or_default();
        examples.extend(more);
        // A total order, so that the result does not depend on which thread came first.
        examples.sort_by_key(|example| (example.size, example.index));
        // The smallest of each outcome, and of the rest only as many as there is room for.
        let mut outcomes = BTreeSet::new();
        let (mut unlike, mut alike): (Vec<_>, Vec<_>) = examples.drain(..).partition(|example| {
            outcomes.insert((example.difference.base.summary.clone(), example.difference.head.summary.clone()))
        });
        unlike.truncate(EXAMPLES_KEPT);
        alike.dedup_by_key(|example| example.size);
        alike.truncate(EXAMPLES_KEPT - unlike.len());
        *examples = unlike.into_iter().chain(alike).collect();
    }

    pub fn examples(&self) -> impl Iterator<Item = &Example<Case>> {
        self.examples.values().flatten()
    }
}

pub struct Groups<Case>(BTreeMap<Signature, Group<Case>>);

impl<Case> Groups<Case> {
    pub fn new() -> Self {
        Self(BTreeMap::new())
    }

    fn entry(&mut self, signature: Signature) -> &mut Group<Case> {
        self.0.entry(signature).or_insert_with(|| Group {
            count: 0,
            files: BTreeSet::new(),
            examples: BTreeMap::new(),
            listed: BTreeMap::new(),
        })
    }

    /// Adds what one case showed. `file` is the user's file that the case came from, and `listed` its number in the list.
    pub fn add(&mut self, found: Vec<(Class, Cover, Example<Case>)>, file: Option<&str>, listed: Option<u64>) {
        let mut counted = BTreeSet::new();
        for (class, cover, example) in found {
            let group = self.entry(example.difference.signature.clone());
            group.count += u64::from(counted.insert(example.difference.signature.clone()));
            group.files.extend(file.map(str::to_owned));
            group.listed.entry((class, cover.clone())).or_default().extend(listed);
            group.keep((class, cover), [example]);
        }
    }

    /// Adds an example that stands for `count` cases.
    pub fn add_found_by(&mut self, count: u64, key: (Class, Cover), example: Example<Case>) {
        let group = self.entry(example.difference.signature.clone());
        group.count += count;
        group.keep(key, [example]);
    }

    pub fn merge(&mut self, other: Self) {
        for (signature, other) in other.0 {
            let group = self.entry(signature);
            group.count += other.count;
            group.files.extend(other.files);
            other.listed.into_iter().for_each(|(key, listed)| group.listed.entry(key).or_default().extend(listed));
            other.examples.into_iter().for_each(|(key, examples)| group.keep(key, examples));
        }
    }

    pub fn into_groups(self) -> Vec<Group<Case>> {
        self.0.into_values().collect()
    }
}
