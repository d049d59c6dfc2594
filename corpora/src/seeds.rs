//! The cases that come with pinproof: what its own fuzzer saved on llama-cpp-python 0.3.38. Each line is a case's file.

use crate::{Entry, Purpose, Store};
use pinproof_scratch::Result;

const SEEDS: [(&str, Purpose, &str); 4] = [
    ("grammar", Purpose::Regression, include_str!("../seeds/grammar-regression.jsonl")),
    ("grammar", Purpose::Coverage, include_str!("../seeds/grammar-coverage.jsonl")),
    ("sampler", Purpose::Regression, include_str!("../seeds/sampler-regression.jsonl")),
    ("sampler", Purpose::Coverage, include_str!("../seeds/sampler-coverage.jsonl")),
];

/// Each with its suite.
pub fn seeds() -> impl Iterator<Item = (&'static str, Purpose, Entry)> {
    SEEDS.into_iter().flat_map(|(suite, purpose, lines)| {
        lines.lines().map(move |line| (suite, purpose, Entry::parse(line.as_bytes()).expect("the seeds are tested")))
    })
}

impl Store {
    pub fn add_seeds(&self) -> Result<()> {
        seeds().try_for_each(|(suite, purpose, entry)| self.save(suite, purpose, &entry).map(drop))
    }
}
