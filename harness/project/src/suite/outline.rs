//! What is left of a project's suite without its probe: enough to put the results of its shards into words.

use super::{Matrix, OUTPUT, grid};
use pinproof_core::{BOTH_ECHO, BOTH_THROW, Conclusion, Narrator};
use pinproof_reports::Grid;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

#[derive(Clone, Serialize, Deserialize)]
pub struct Outline(pub(super) Vec<Matrix>);

impl Narrator for Outline {
    fn conclusion_of(&self, counts: &BTreeMap<String, u64>) -> Conclusion {
        conclude(counts)
    }

    fn locate(&self, listed: &[u64]) -> (Option<String>, Vec<Grid>) {
        (region(&self.0, listed), grids(&self.0, listed))
    }
}

/// The matrix that holds listed case number `index`, by its place, and the case's number in it.
pub fn place_of(matrices: &[Matrix], mut index: u64) -> (usize, u64) {
    let mut is_beyond = |matrix: &&Matrix| index.checked_sub(matrix.size()).map(|rest| index = rest).is_some();
    (matrices.iter().take_while(&mut is_beyond).count(), index)
}

/// Shows each matrix those of these listed cases that it holds, by their numbers in it.
fn in_each<T>(matrices: &[Matrix], indices: &[u64], show: impl Fn(&Matrix, &[u64]) -> T) -> Vec<T> {
    let locate = |index: &u64| place_of(matrices, *index);
    let describe = |own: &[u64]| {
        let within: Vec<u64> = own.iter().map(|index| locate(index).1).collect();
        Some(show(matrices.get(locate(&own[0]).0)?, &within))
    };
    indices.chunk_by(|a, b| locate(a).0 == locate(b).0).filter_map(describe).collect()
}

pub fn region(matrices: &[Matrix], indices: &[u64]) -> Option<String> {
    let regions = in_each(matrices, indices, Matrix::region);
    (!regions.is_empty()).then(|| regions.join("; "))
}

pub fn grids(matrices: &[Matrix], indices: &[u64]) -> Vec<Grid> {
    in_each(matrices, indices, grid::of)
}

/// A probe that catches its own fault gives the same error on both sides.
pub fn conclude(counts: &BTreeMap<String, u64>) -> Conclusion {
    let thrown = counts.iter().filter_map(|(name, thrown)| {
        let site = name.strip_suffix(BOTH_THROW)?.strip_suffix(": ")?;
        Some((site, *thrown, *counts.get(site)?))
    });
    let of = |site: &str| if site == OUTPUT { String::new() } else { format!(" of {site}") };
    let is_echo = |(site, all): (&String, &u64)| counts.get(&format!("{site}: {BOTH_ECHO}")) == Some(all);
    let failure =
        counts.iter().any(is_echo).then(|| "the probe gives every case back as it is; fill in its `answer`".into());
    let mut conclusion = Conclusion { failure, caveats: Vec::new() };
    for (site, thrown, all) in thrown.filter(|(_, thrown, all)| 2 * thrown > *all) {
        let told = format!("both sides answer {thrown} of {all} cases{} with an error", of(site));
        if thrown == all {
            conclusion.failure = Some(format!("{told}, so the probe is likely broken"))
        } else {
            conclusion.caveats.push(told)
        }
    }
    conclusion
}
