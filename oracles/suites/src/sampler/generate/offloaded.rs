//! Generating a case whose chain is attached to a context.

use super::histories::history;
use super::stages::Parameters;
use crate::sampler::case::{Case, Device, Logits, Pipeline, Stage, Step};
use pinproof_core::{Choices, Hints};
use std::ops::RangeInclusive;

/// The numbers of candidates. A graph works alike on any, so the large ones are not worth their time.
pub const SIZES: RangeInclusive<u32> = 1..=130;

pub fn case(choices: &mut Choices, hints: &Hints, logits: Logits) -> Case {
    let count = logits.count() as u32;
    let parameters = Parameters { hints, candidates: count, end_id: count };
    let device = [Device::Capable, Device::Host, Device::Incapable][choices.weighted(&[80, 10, 10])];
    let outputs =
        choices.maybe(25, |choices| choices.range(2..=3)).filter(|_| hints.has("backend-drafts")).unwrap_or(1);

    let mut stages = fitted(choices.list(0..=4, 65, |choices| parameters.backend_filter(choices)), count);
    stages.extend(choices.maybe(80, |choices| match choices.weighted(&[25, 67, 8]) {
        0 => Stage::Greedy,
        1 => Stage::Dist { seed: parameters.seed(choices) },
        _ => parameters.selector(choices),
    }));
    let selects = stages.last().is_some_and(Stage::selects);
    // Observers of the pick: on the backend, and behind a stage that cannot be there.
    let observer = Stage::Observer { is_active: choices.chance(50) };
    stages.extend(
        choices
            .maybe(12, |choices| choices.pick(&[vec![observer.clone()], vec![Stage::Reverse, observer]]))
            .into_iter()
            .flatten(),
    );

    let accept = |choices: &mut Choices| Step::Accept(history(choices).iter().map(|token| token % count).collect());
    let mut steps: Vec<Step> = choices.maybe(40, accept).into_iter().collect();
    steps.extend(choices.list(0..=10, 78, |choices| match choices.weighted(&[30, 10, 12, 6, 4, 6, 25, 7]) {
        1 => Step::Apply,
        2 => accept(choices),
        3 => Step::Reset,
        // Attaching a clone drops the draws that a draft has left over, so it need not continue alike.
        4 if outputs == 1 => Step::Clone,
        5 if hints.has("copy") => Step::Copy,
        6 if selects && outputs == 1 => Step::Sample,
        6 if selects => Step::Speculate(choices.list(0..=2, 70, |choices| choices.range(0..=2))),
        7 => Step::Inspect,
        _ => Step::Draw,
    }));
    steps.push(Step::Draw);
    Case::new(Pipeline::Offloaded { device, outputs, stages }, logits, steps)
}

/// Keeps to what graphs require: no k above the number of candidates, and biases of real tokens, before any sorting.
fn fitted(mut stages: Vec<Stage>, count: u32) -> Vec<Stage> {
    stages.sort_by_key(|stage| !matches!(stage, Stage::LogitBias(_)));
    let mut left = count as i32;
    for stage in &mut stages {
        match stage {
            Stage::TopK { k } if *k > 0 => {
                left = left.min(*k);
                *k = left;
            }
            Stage::Temp { t } | Stage::TempExt { t, .. } if t.0 <= 0.0 => left = 1,
            Stage::LogitBias(biases) => biases.iter_mut().for_each(|(token, _)| *token = token.rem_euclid(left)),
            _ => {}
        }
    }
    stages
}
