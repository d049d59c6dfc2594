//! The generator of sampler cases.

use super::Real;
use super::case::{Case, Logits, Options, Pipeline, Shape, Stage, Step};
use super::stages::Parameters;
use pinproof_core::{Choices, Hints};
use pinproof_llama::vocabulary::{self, Token};

/// Past this many candidates a case gets few steps, because its trace holds every list.
const MANY_CANDIDATES: u32 = 1000;

pub fn case(choices: &mut Choices, hints: &Hints) -> Case {
    let logits = choices.span(|choices| logits(choices, hints));
    let count = logits.count() as u32;
    let first_id = choices
        .maybe(18, |choices| choices.pick(&[1, 6, Token::END.id(), Token::END.id() - 1, Token::END.id() - 4, 100]))
        .unwrap_or(0);

    let parameters = Parameters { hints, candidates: count, end_id: first_id + count };
    let pipeline = choices.span(|choices| pipeline(choices, &parameters));
    let most = if count > MANY_CANDIDATES { 2 } else { 16 };
    let mut steps: Vec<Step> = choices.maybe(60, |choices| opening(choices, &pipeline)).flatten().into_iter().collect();
    steps.extend(choices.list(0..=most, 80, |choices| step(choices, &pipeline, &parameters)));
    steps.push(Step::Draw);
    Case { without_eot: choices.chance(20), first_id, logits, pipeline, steps }
}

fn logits(choices: &mut Choices, hints: &Hints) -> Logits {
    // ln 2 and ln 3 give probabilities that are simple fractions; 10 is where bucket sorting ends.
    const VALUES: &[f32] = &[
        0.0,
        1.0,
        0.0,
        1.0,
        2.0,
        -1.0,
        0.5,
        3.0,
        f32::NEG_INFINITY,
        std::f32::consts::LN_2,
        1.0986123,
        -2.0,
        10.0,
        -200.0,
    ];
    const HOSTILE: &[f32] = &[f32::NEG_INFINITY, f32::INFINITY, f32::NAN, f32::MAX, -0.0];
    let count = match choices.weighted(&[3900, 3000, 900, 1000, 480, 12, 1, 707]) {
        0 => {
            let fewest = usize::from(!choices.chance(2));
            let value = |choices: &mut Choices| {
                Real(if choices.chance(1) { choices.pick(HOSTILE) } else { choices.pick(VALUES) })
            };
            return Logits::Given(choices.list(fewest..=8, 75, value));
        }
        1 => choices.range(1..=16),
        2 => choices.range(17..=80),
        3 => hints.threshold(choices, 400, &[128, 256, 130, 200, 320]),
        4 => hints.threshold(choices, 2000, &[1024, 1026, 1500]),
        5 => hints.threshold(choices, 10_000, &[4096]),
        6 => 32_000,
        // A power of two of equal logits has exact probabilities, sums and surprises, which can sit on a boundary.
        _ => return Logits::Given(vec![Real(0.0); 1 << choices.range(1..=4)]),
    };
    let shapes = [
        Shape::Normal,
        Shape::Equal,
        Shape::Ascending,
        Shape::Descending,
        Shape::Ties,
        Shape::Masked,
        Shape::Dominant,
        Shape::Hostile,
    ];
    let shape = shapes[choices.weighted(&[40, 12, 6, 6, 16, 12, 6, 2])];
    Logits::Seeded {
        count,
        shape,
        scale: Real(choices.pick(&[1.0, 2.0, 0.25, 4.0, 12.0])),
        seed: choices.range(0..=9999),
    }
}

fn pipeline(choices: &mut Choices, parameters: &Parameters) -> Pipeline {
    let stages = |choices: &mut Choices, selector_percent| {
        let mut stages = choices.list(0..=5, 62, |choices| parameters.filter(choices));
        stages.extend(choices.maybe(selector_percent, |choices| parameters.selector(choices)));
        stages
    };
    match choices.weighted(&[340, 120, 350, 30, 158, 2]) {
        0 => Pipeline::Alone(parameters.filter(choices)),
        1 => Pipeline::Alone(parameters.selector(choices)),
        3 => Pipeline::Wrapped(stages(choices, 95)),
        4 if parameters.hints.has("common") => {
            let whole = Parameters { candidates: vocabulary::SIZE as u32, ..*parameters };
            Pipeline::Common(Box::new(Options::generate(choices, &whole)))
        }
        5 => Pipeline::Alone(Stage::Null),
        _ => Pipeline::Chain(stages(choices, 80)),
    }
}

/// A first step that wakes the state which the pipeline keeps, if it keeps any.
fn opening(choices: &mut Choices, pipeline: &Pipeline) -> Option<Step> {
    let remembers = |stage: &Stage| matches!(stage, Stage::Penalties { .. } | Stage::Dry { .. });
    match pipeline {
        Pipeline::Common(options) if options.reasoning.is_some() => Some(Step::Emit(vec![Token::THINK])),
        Pipeline::Common(options) if !options.grammar.is_empty() => None,
        Pipeline::Common(_) => Some(Step::Accept(history(choices))),
        _ => pipeline.stages().iter().any(remembers).then(|| Step::Accept(history(choices))),
    }
}

fn step(choices: &mut Choices, pipeline: &Pipeline, parameters: &Parameters) -> Step {
    let (is_common, has) = (matches!(pipeline, Pipeline::Common(_)), |feature| parameters.hints.has(feature));
    let emitted = [Token::byte(b'a'), Token::byte(b'x'), Token::THINK, Token::END_THINK, Token::byte(0xC3)];
    match choices.weighted(&[50, 5, 17, 5, 5, 3, 8, 2, 7, 2]) {
        1 => Step::Apply,
        // Under a grammar, what counts is the tokens that are generated.
        2 if matches!(pipeline, Pipeline::Common(options) if !options.grammar.is_empty()) && choices.chance(70) => {
            Step::Draw
        }
        2 => Step::Accept(history(choices)),
        // Some revisions do not reset a grammar or a budget. The stages behind it then get other inputs than a new
        // sampler's would, and their own resets could not be judged.
        3 if matches!(pipeline, Pipeline::Common(options) if options.constrains() && !options.set.is_empty()) => {
            Step::Draw
        }
        3 => Step::Reset,
        4 => Step::Clone,
        5 if has("copy") => Step::Copy,
        6 if matches!(pipeline, Pipeline::Common(options) if options.reasoning.is_some() || !options.triggers.is_empty()) => {
            Step::Emit(choices.list(1..=3, 30, |choices| emitted[choices.weighted(&[4, 3, 3, 3, 2])]))
        }
        6 if has("sample") && pipeline.stages().last().is_some_and(Stage::selects) => Step::Sample,
        7 if is_common => Step::Defaults,
        7 if matches!(pipeline, Pipeline::Chain(stages) if !stages.last().is_some_and(Stage::selects)) => {
            Step::Remove(choices.pick(&[0, 1, 2, -1]))
        }
        8 if is_common => Step::Speculate(
            choices.list(0..=3, 70, |choices| choices.pick(&[0, 1, 2, Token::END.id(), Token::END.id()])),
        ),
        9 => Step::Seed,
        _ => Step::Draw,
    }
}

/// Few distinct tokens, often as a repeated phrase with a break near its end: what the repetition penalties look for.
fn history(choices: &mut Choices) -> Vec<u32> {
    let phrase = choices.list(1..=6, 60, |choices| choices.pick(&[0, 1, 2, 3, 0, 1, 12]));
    let length = choices.span(|choices| match choices.weighted(&[50, 42, 8]) {
        0 => phrase.len() as u32,
        1 => choices.range(2..=14),
        _ => choices.range(60..=150),
    });
    let mut tokens: Vec<u32> = phrase.into_iter().cycle().take(length as usize).collect();
    if let Some(place) = choices.maybe(40, |choices| choices.range(0..=4) as usize) {
        tokens.insert(tokens.len().saturating_sub(place), choices.range(0..=3));
    }
    tokens
}
