//! Any generator as a proptest strategy, shrinking by its tape.

use crate::{Choices, Shrinker, Tape};
use proptest::prelude::Rng;
use proptest::strategy::{NewTree, Strategy, ValueTree};
use proptest::test_runner::TestRunner;
use std::fmt;

/// A strategy whose values come from `generator`.
#[derive(Clone)]
pub struct Generated<G>(pub G);

impl<G> fmt::Debug for Generated<G> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("Generated")
    }
}

impl<T: Clone + fmt::Debug, G: Clone + Fn(&mut Choices) -> T> Strategy for Generated<G> {
    type Tree = TapeTree<T, G>;
    type Value = T;

    fn new_tree(&self, runner: &mut TestRunner) -> NewTree<Self> {
        let mut choices = Choices::seeded(runner.rng().next_u64(), 0);
        let failing = self.0(&mut choices);
        Ok(TapeTree {
            generator: self.0.clone(),
            shrinker: Shrinker::new(choices.into_tape()),
            failing,
            proposal: None,
        })
    }
}

pub struct TapeTree<T, G> {
    generator: G,
    shrinker: Shrinker,
    failing: T,
    /// Being tried. proptest answers with `simplify` if it fails too, and with `complicate` if not.
    proposal: Option<(T, Tape)>,
}

impl<T: Clone + fmt::Debug, G: Fn(&mut Choices) -> T> ValueTree for TapeTree<T, G> {
    type Value = T;

    fn current(&self) -> T {
        self.proposal.as_ref().map_or(&self.failing, |(value, _)| value).clone()
    }

    fn simplify(&mut self) -> bool {
        if let Some((value, tape)) = self.proposal.take() {
            self.failing = value;
            self.shrinker.adopt(tape);
        }
        self.propose()
    }

    fn complicate(&mut self) -> bool {
        // With no proposal left, falling back to the failing value is itself a step.
        let was_trying = self.proposal.is_some();
        self.propose() || was_trying
    }
}

impl<T, G: Fn(&mut Choices) -> T> TapeTree<T, G> {
    fn propose(&mut self) -> bool {
        self.proposal = self.shrinker.propose(|values| {
            let mut choices = Choices::replaying(values);
            ((self.generator)(&mut choices), choices.into_tape())
        });
        self.proposal.is_some()
    }
}
