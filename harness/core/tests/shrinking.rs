//! One generator behind seeds, fuzzer bytes and proptest, and what shrinking makes of its cases.

use pinproof_core::{Choices, Generated};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestError, TestRunner};

#[derive(Clone, Debug, PartialEq)]
enum Tree {
    Leaf(u32),
    Node(Vec<Tree>),
}

fn tree(choices: &mut Choices, depth: u32) -> Tree {
    choices.span(|choices| match choices.chance(60) && depth < 4 {
        false => Tree::Leaf(choices.range(0..=1000)),
        true => Tree::Node(choices.list(0..=5, 70, |choices| tree(choices, depth + 1))),
    })
}

fn largest(tree: &Tree) -> u32 {
    match tree {
        Tree::Leaf(value) => *value,
        Tree::Node(children) => children.iter().map(largest).max().unwrap_or(0),
    }
}

fn seeded(seed: u64) -> Config {
    Config { rng_seed: RngSeed::Fixed(seed), failure_persistence: None, max_shrink_iters: 100_000, ..Config::default() }
}

#[test]
fn a_failure_shrinks_to_its_exact_minimum() {
    for seed in 0..50 {
        let result = TestRunner::new(seeded(seed)).run(&Generated(|choices: &mut Choices| tree(choices, 0)), |tree| {
            prop_assert!(largest(&tree) < 900);
            Ok(())
        });
        assert!(matches!(result, Err(TestError::Fail(_, Tree::Leaf(900)))), "{result:?}");
    }
}

proptest! {
    #![proptest_config(seeded(0))]

    #[test]
    fn a_tape_gives_its_case_again(seed: u64, index: u64, bytes: Vec<u8>) {
        for mut choices in [Choices::seeded(seed, index), Choices::from_bytes(arbitrary::Unstructured::new(&bytes))] {
            let (case, tape) = (tree(&mut choices, 0), choices.into_tape());
            prop_assert_eq!(tree(&mut Choices::replaying(&tape.values), 0), case);
        }
    }
}
