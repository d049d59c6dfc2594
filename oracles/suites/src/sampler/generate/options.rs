//! Generating the `common` sampler's options.

use super::stages::{GRAMMARS, Parameters};
use crate::sampler::Real;
use crate::sampler::case::{FromBackend, Options, Reasoning, Trigger};
use pinproof_core::Choices;
use pinproof_llama::vocabulary::Token;

pub fn generate(choices: &mut Choices, parameters: &Parameters) -> Options {
    let has = |feature| parameters.hints.has(feature);
    let mut options = Options { seed: parameters.seed(choices), ..Options::default() };
    let settings = choices.list(0..=5, 58, |choices| settings(choices, parameters));
    options.set = settings.into_iter().flatten().map(|(name, value)| (name.to_owned(), value)).collect();
    let letters = ["t", "k", "p", "m", "y", "x", "s", "e", "d", "ki", if has("adaptive-p") { "a" } else { "t" }];
    options.samplers = choices.maybe(25, |choices| choices.list(0..=4, 70, |choices| choices.pick(&letters)).concat());
    // Infill over the whole vocabulary is too slow to run often.
    if options.samplers.as_ref().is_some_and(|letters| letters.contains('i')) {
        options.set.remove("top_k");
    }
    options.logit_bias = choices.maybe(15, |choices| parameters.biases(choices)).unwrap_or_default();
    choices.maybe(40, |choices| {
        options.grammar = GRAMMARS[choices.weighted(&[35, 25, 25, 12, 3])].into();
        options.grammar_first = choices.chance(30) && has("grammar-first");
        options.triggers = choices.list(0..=2, 40, trigger);
        if choices.chance(15) && has("generation-prompt") {
            options.generation_prompt = choices.pick(&["a", "ab", "<think>"]).into();
            // Either may be refused, and two refusals at once would be a finding of their own.
            options.set.remove("penalty_repeat");
        } else if choices.chance(5) {
            options.logit_bias.push((Token::END.id() as i32, Real(f32::NEG_INFINITY)));
        }
    });
    let reasoning = choices.maybe(18, |choices| Reasoning {
        budget: choices.pick_or_any(&[1, 0, 2, 3, -1], -1..=i32::MAX),
        start: Token::THINK,
        end: Token::END_THINK,
        forced: [choices.list(0..=2, 40, |choices| Token::byte(choices.pick(b"ab"))), vec![Token::END_THINK]].concat(),
    });
    Options { reasoning: reasoning.filter(|_| has("reasoning-budget")), ..options }
}

pub fn from_backend(choices: &mut Choices) -> FromBackend {
    let kept = choices.pick(&[2, 1, 5, 40, 0]);
    let pick = choices.maybe(60, |choices| choices.range(0..=kept.max(1) - 1));
    FromBackend { kept, probabilities: choices.chance(60) && kept > 0, pick }
}

/// A numeric option, with the others that it needs to have any effect.
fn settings(choices: &mut Choices, parameters: &Parameters) -> Vec<(&'static str, Real)> {
    let whole = |number: i32| Real(number.min(1 << 20) as f32);
    let mut settings = Vec::new();
    let mut set = |name, value| settings.push((name, value));
    match choices.range(0..=12) {
        0 => set("temp", parameters.temperature(choices)),
        1 => set("top_k", whole(parameters.size(choices))),
        2 => set("top_p", parameters.probability(choices)),
        3 => set("min_p", parameters.probability(choices)),
        4 => set("typ_p", parameters.probability(choices)),
        5 => set("top_n_sigma", parameters.factor(choices)),
        6 => set(choices.pick(&["n_probs", "n_prev"]), whole(parameters.size(choices))),
        7 => {
            set("xtc_probability", parameters.probability(choices));
            choices.maybe(50, |choices| set("xtc_threshold", parameters.probability(choices)));
        }
        8 => {
            set("dynatemp_range", parameters.weight(choices));
            choices.maybe(50, |choices| set("dynatemp_exponent", parameters.factor(choices)));
        }
        9 => {
            set(choices.pick(&["penalty_repeat", "penalty_freq", "penalty_present"]), parameters.factor(choices));
            choices.maybe(50, |choices| set("penalty_last_n", whole(parameters.window(choices))));
        }
        10 => {
            set("dry_multiplier", parameters.weight(choices));
            choices.maybe(40, |choices| set("dry_base", parameters.factor(choices)));
            choices.maybe(40, |choices| set("dry_allowed_length", whole(choices.range(0..=4) as i32)));
            choices.maybe(40, |choices| set("dry_penalty_last_n", whole(parameters.window(choices))));
        }
        11 => {
            set("mirostat", whole(1 + choices.weighted(&[48, 48, 4]) as i32));
            choices.maybe(50, |choices| set("mirostat_tau", parameters.surprise(choices)));
            choices.maybe(50, |choices| set("mirostat_eta", parameters.rate(choices)));
        }
        _ if parameters.hints.has("adaptive-p") => {
            set("adaptive_target", parameters.probability(choices));
            choices.maybe(50, |choices| set("adaptive_decay", parameters.probability(choices)));
        }
        _ => {}
    }
    // It is shared by the stages that truncate, and matters only beside one.
    choices.maybe(15, |choices| set("min_keep", whole(choices.range(1..=6) as i32)));
    settings
}

fn trigger(choices: &mut Choices) -> Trigger {
    let pattern = choices.pick(&["a", "b", ".*(a)", "a.", "[ab]", "^a", "a$", "x(a)"]);
    let pattern = choices.or_any_text(pattern);
    choices.pick(&[Trigger::Word, Trigger::Pattern, Trigger::FullPattern, |_| Trigger::Token(Token::byte(b'a'))])(
        pattern,
    )
}
