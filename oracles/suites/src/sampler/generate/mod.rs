//! The generator of sampler cases.

mod histories;
mod offloaded;
mod options;
mod stages;

use super::case::{Case, Logits, Pipeline, Shape, Stage, Step};
use super::{Misuse, Real};
use histories::{history, history_for};
use pinproof_core::{Choices, Hints};
use pinproof_llama::vocabulary::{self, Token};
use stages::Parameters;

/// Past this many candidates a case gets few steps, because its trace holds every list.
const MANY_CANDIDATES: u32 = 1000;

pub fn case(choices: &mut Choices, hints: &Hints) -> Case {
    // The suite lists each misuse once, so none need come by chance.
    if choices.shaped(0..=1, |_| 0) == 1 {
        let misuse = choices.pick(Misuse::ALL);
        let step =
            if misuse.feature().is_none_or(|feature| hints.has(feature)) { Step::Misuse(misuse) } else { Step::Draw };
        return Case::new(Pipeline::Chain(Vec::new()), Logits::Given(vec![Real(0.0)]), vec![step]);
    }
    let logits = choices.span(|choices| logits(choices, hints));
    let count = logits.count() as u32;
    if choices.chance(12) && hints.has("backend-sampling") && offloaded::SIZES.contains(&count) {
        return offloaded::case(choices, hints, logits);
    }
    let first_id = choices
        .maybe(18, |choices| choices.pick(&[1, 6, Token::END.id(), Token::END.id() - 1, Token::END.id() - 4, 100]))
        .unwrap_or(0);

    let parameters = Parameters { hints, candidates: count, end_id: first_id + count };
    let mut pipeline = choices.span(|choices| pipeline(choices, &parameters));
    let most = if count > MANY_CANDIDATES { 2 } else { 16 };
    let mut steps: Vec<Step> = choices.maybe(60, |choices| opening(choices, &pipeline)).flatten().into_iter().collect();
    steps.extend(choices.list(0..=most, 80, |choices| step(choices, &pipeline, &parameters)));
    steps.push(Step::Draw);
    let without_eot = choices.chance(20);
    // A grammar or a budget rules backend sampling out.
    if let Pipeline::Common(options) = &mut pipeline
        && !options.constrains()
    {
        options.from_backend = choices.maybe(15, options::from_backend).filter(|_| hints.has("backend-sampling"));
    }
    Case { without_eot, first_id, logits, pipeline, steps }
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
            let fewest = usize::from(!choices.chance(6));
            let value = |choices: &mut Choices| {
                let usual = if choices.chance(1) { choices.pick(HOSTILE) } else { choices.pick(VALUES) };
                Real(choices.or_any_real(usual, -200.0..=200.0))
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
        // Five have the probability below which infill drops a token.
        _ => return Logits::Given(vec![Real(0.0); choices.pick(&[2, 4, 8, 16, 5])]),
    };
    let count = choices.or_any(count, 1..=5000);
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
        stages.extend(choices.maybe(5, |_| Stage::Observer { is_active: false }));
        stages
    };
    match choices.weighted(&[340, 120, 350, 30, 156, 4]) {
        0 => Pipeline::Alone(parameters.filter(choices)),
        1 => Pipeline::Alone(parameters.selector(choices)),
        3 => Pipeline::Wrapped(stages(choices, 95)),
        4 if parameters.hints.has("common") => {
            let whole = Parameters { candidates: vocabulary::SIZE as u32, ..*parameters };
            Pipeline::Common(Box::new(options::generate(choices, &whole)))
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
        _ => pipeline.stages().iter().any(remembers).then(|| Step::Accept(history_for(choices, pipeline.stages()))),
    }
}

fn step(choices: &mut Choices, pipeline: &Pipeline, parameters: &Parameters) -> Step {
    let (is_common, has) = (matches!(pipeline, Pipeline::Common(_)), |feature| parameters.hints.has(feature));
    let emitted = [Token::byte(b'a'), Token::byte(b'x'), Token::THINK, Token::END_THINK, Token::byte(0xC3)];
    match choices.weighted(&[50, 5, 17, 5, 5, 3, 8, 2, 7, 2, 3]) {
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
        10 if !is_common => Step::Inspect,
        _ => Step::Draw,
    }
}
