//! A suite's part of the project's store: the cases that reach a branch of head which no other does, and the findings'.

use crate::Feedback;
use crate::branches::Branches;
use pinproof_core::probe::Ending;
use pinproof_corpora::{Entry, Purpose, Saved, Store};
use pinproof_reports::Signature;
use std::collections::BTreeSet;

pub struct Shelf<'a> {
    store: Store,
    suite: &'a str,
    branches: Branches,
    /// Those that a saved case reaches.
    held: BTreeSet<usize>,
    /// Why a case could not be saved. The run goes on.
    pub failure: Option<String>,
}

/// Every later audit would wait out a hang that both sides have.
pub fn is_worth_saving(signature: &Signature) -> bool {
    [&signature.base, &signature.head] != [&Ending::Exhausted.describe(); 2]
}

impl<'a> Shelf<'a> {
    pub fn new(store: Store, suite: &'a str, branches: Branches) -> Self {
        Self { store, suite, branches, held: BTreeSet::new(), failure: None }
    }

    pub fn own_branches(&self, feedback: &Feedback) -> Vec<usize> {
        feedback.taken().filter(|branch| self.branches.is_own(*branch)).collect()
    }

    /// Notes the branches of a case that is saved, or about to be. Returns whether any is new.
    pub fn hold(&mut self, feedback: &Feedback) -> bool {
        let before = self.held.len();
        self.held.extend(self.own_branches(feedback));
        self.held.len() > before
    }

    pub fn save(&mut self, purpose: Purpose, entry: &Entry) {
        let failure = self.store.save(self.suite, purpose, entry).err().map(|cause| cause.to_string());
        self.failure = self.failure.take().or(failure);
    }

    /// Removes the cases whose branches smaller ones reach too.
    pub fn minimise<'b>(&mut self, measured: impl Iterator<Item = (&'b Saved, Vec<usize>)>) {
        let failure = self.store.minimise(self.suite, measured).err();
        self.failure = self.failure.take().or(failure.map(|cause| cause.to_string()));
    }
}
