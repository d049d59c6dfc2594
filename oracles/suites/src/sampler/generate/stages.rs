//! Generating one stage and its parameters.

use crate::sampler::Real;
use crate::sampler::case::Stage;
use pinproof_core::{Choices, Hints};
use pinproof_llama::vocabulary;

pub const GRAMMARS: &[&str] = &[
    "root ::= [ab]+",
    "root ::= [a-c01]*",
    "root ::= \"a\" [bx]* \"z\"",
    "root ::= \"ab\" | \"c\"",
    "root ::= (\"a\"",
];

/// Draws parameters that matter for a given number of candidates.
pub struct Parameters<'a> {
    pub hints: &'a Hints,
    pub candidates: u32,
    /// One more than the highest candidate's id.
    pub end_id: u32,
}

/// The tokens below this id are whole UTF-8. What a grammar makes of the others is the `grammar` suite's business.
const WHOLE_TEXT_IDS: u32 = 48;
/// Infill compares every pair of candidates.
const INFILL_CANDIDATES: u32 = 40;
/// A sampler allocates its whole window.
const LONGEST_WINDOW: i32 = 100_000;

impl Parameters<'_> {
    /// Mostly a value that people use; else one at an edge, anywhere up to `most`, or from the changed lines.
    fn real(&self, choices: &mut Choices, usual: &[f32], edges: &[f32], most: f32) -> Real {
        let drawn = choices.span(|choices| match choices.weighted(&[60, 15, 20, 5]) {
            0 => choices.pick(usual),
            1 => choices.pick(edges),
            2 => most * choices.range(0..=1000) as f32 / 1000.0,
            _ => {
                let value = self
                    .hints
                    .constant(choices, |value| value <= f64::from(most))
                    .map_or(usual[0], |value| value as f32);
                choices.pick(&[value, value.next_down(), value.next_up()])
            }
        });
        Real(choices.or_any_real(drawn, -most..=4.0 * most))
    }

    /// Halves and quarters are sums that equal logits reach exactly.
    pub fn probability(&self, choices: &mut Choices) -> Real {
        self.real(choices, &[0.5, 0.25, 0.75, 0.1, 0.9, 0.05, 0.95, 0.125], &[1.0, 0.0, -1.0, 1.5, 0.999, 0.001], 1.0)
    }

    pub fn temperature(&self, choices: &mut Choices) -> Real {
        self.real(choices, &[2.0, 0.5, 0.8, 1.0, 1.2], &[0.0, -1.0, 0.001, 100.0], 3.0)
    }

    pub fn weight(&self, choices: &mut Choices) -> Real {
        self.real(choices, &[0.0, 1.0, 0.5, 2.0], &[-1.0, 0.1, 10.0], 3.0)
    }

    pub fn factor(&self, choices: &mut Choices) -> Real {
        self.real(choices, &[2.0, 1.0, 1.5, 1.1, 1.75], &[0.5, 0.0, -1.0, 100.0], 4.0)
    }

    pub fn surprise(&self, choices: &mut Choices) -> Real {
        self.real(choices, &[1.0, 5.0, 2.0, 0.5, 3.0], &[0.0, -1.0, 20.0], 8.0)
    }

    pub fn rate(&self, choices: &mut Choices) -> Real {
        self.real(choices, &[1.0, 0.1, 0.5], &[0.0, 2.0], 1.0)
    }

    /// A number of candidates: small, near their count, or near a size where sorting changes its method.
    pub fn size(&self, choices: &mut Choices) -> i32 {
        let size = choices.span(|choices| match choices.weighted(&[35, 25, 20, 12, 8]) {
            0 => choices.range(1..=4) as i32,
            1 => choices.range(1..=self.candidates.max(1)) as i32,
            2 => self.candidates as i32 + choices.pick(&[0, -1, 1]),
            3 => self.hints.threshold(choices, 5000, &[40, 128, 256]) as i32,
            _ => choices.pick(&[0, -1, i32::MAX]),
        });
        choices.or_any(size, -1..=i32::MAX)
    }

    pub fn min_keep(&self, choices: &mut Choices) -> u32 {
        let usual = choices.maybe(40, |choices| self.size(choices).unsigned_abs()).unwrap_or(0);
        choices.or_any(usual, 0..=i32::MAX as u32)
    }

    pub fn window(&self, choices: &mut Choices) -> i32 {
        let window = choices.span(|choices| match choices.weighted(&[30, 50, 12, 8]) {
            0 => 64,
            1 => choices.range(1..=12) as i32,
            2 => choices.pick(&[0, -1]),
            _ => self.hints.threshold(choices, 300, &[32, 64, 128]) as i32,
        });
        choices.or_any(window, -1..=LONGEST_WINDOW)
    }

    /// Never 0xFFFFFFFF, which asks for a random seed.
    pub fn seed(&self, choices: &mut Choices) -> u32 {
        let seed = choices
            .span(|choices| if choices.chance(10) { choices.range(0..=u32::MAX - 1) } else { choices.range(0..=20) });
        choices.or_any(seed, 0..=u32::MAX - 1)
    }

    pub fn biases(&self, choices: &mut Choices) -> Vec<(i32, Real)> {
        choices.list(0..=4, 65, |choices| {
            let token = if choices.chance(25) { self.size(choices) } else { choices.range(0..=3) as i32 };
            let bias = choices.pick(&[1.0, f32::NEG_INFINITY, -1.0, 5.0, 0.0, 100.0]);
            (choices.or_any(token, -1..=i32::MAX), Real(choices.or_any_real(bias, -100.0..=100.0)))
        })
    }

    /// A stage that picks the token.
    pub fn selector(&self, choices: &mut Choices) -> Stage {
        match choices.weighted(&[15, 45, 13, 13, 14]) {
            0 => Stage::Greedy,
            2 => Stage::Mirostat {
                seed: self.seed(choices),
                tau: self.surprise(choices),
                eta: self.rate(choices),
                m: choices.pick_or_any(&[100, 2, 3, 5, 1, 0], 0..=100_000),
            },
            3 => Stage::MirostatV2 { seed: self.seed(choices), tau: self.surprise(choices), eta: self.rate(choices) },
            4 if self.hints.has("adaptive-p") => Stage::AdaptiveP {
                target: self.probability(choices),
                decay: self.probability(choices),
                seed: self.seed(choices),
            },
            _ => Stage::Dist { seed: self.seed(choices) },
        }
    }

    /// A stage that reshapes or thins the candidates.
    pub fn filter(&self, choices: &mut Choices) -> Stage {
        self.weighted_filter(choices, &[11, 10, 9, 8, 5, 8, 9, 7, 11, 16, 8, 7, 1, 3, 1, 1])
    }

    /// Mostly one that can run on a backend.
    pub fn backend_filter(&self, choices: &mut Choices) -> Stage {
        self.weighted_filter(choices, &[14, 12, 9, 2, 8, 10, 1, 1, 20, 1, 10, 0, 0, 0, 5, 8])
    }

    fn weighted_filter(&self, choices: &mut Choices, weights: &[u32; 16]) -> Stage {
        match choices.weighted(weights) {
            1 => Stage::TopP { p: self.probability(choices), min_keep: self.min_keep(choices) },
            2 => Stage::MinP { p: self.probability(choices), min_keep: self.min_keep(choices) },
            3 => Stage::Typical { p: self.probability(choices), min_keep: self.min_keep(choices) },
            4 => Stage::Temp { t: self.temperature(choices) },
            5 => Stage::TempExt {
                t: self.temperature(choices),
                delta: self.weight(choices),
                exponent: self.factor(choices),
            },
            6 => Stage::Xtc {
                p: if choices.chance(60) { self.probability(choices) } else { Real(1.0) },
                threshold: self.probability(choices),
                min_keep: self.min_keep(choices),
                seed: self.seed(choices),
            },
            7 => Stage::TopNSigma { n: self.factor(choices) },
            8 => Stage::Penalties {
                last_n: self.window(choices),
                repeat: self.factor(choices),
                frequency: self.weight(choices),
                presence: self.weight(choices),
            },
            9 => self.dry(choices),
            10 => Stage::LogitBias(self.biases(choices)),
            11 if self.end_id as usize <= vocabulary::SIZE && self.candidates <= INFILL_CANDIDATES => Stage::Infill,
            12 if self.hints.has("softmax") => Stage::Softmax,
            13 if self.end_id <= WHOLE_TEXT_IDS => {
                Stage::Grammar(if choices.chance(20) { "" } else { choices.pick(GRAMMARS) }.into())
            }
            14 => Stage::Reverse,
            15 => Stage::Observer { is_active: choices.chance(50) },
            _ => Stage::TopK { k: self.size(choices) },
        }
    }

    fn dry(&self, choices: &mut Choices) -> Stage {
        // The pieces of the first tokens, alone and in a row, so that they occur in histories.
        const BREAKERS: &[&str] = &["c", "b", "x", "cx", "bx", "xb", "xcx", "\n", "", "ax", "abx", "acx", "xc", "aa"];
        let breaker = |choices: &mut Choices| {
            let usual = choices.pick(BREAKERS);
            choices.or_any_text(usual)
        };
        let large = choices.maybe(14, |choices| self.large_breakers(choices));
        Stage::Dry {
            multiplier: self.real(choices, &[1.0, 0.8, 2.0], &[0.0, -1.0], 3.0),
            // Their tenth, third and second powers overflow.
            base: if choices.chance(10) { Real(choices.pick(&[1e4, 8e12, 2e19])) } else { self.factor(choices) },
            allowed_length: choices.pick_or_any(&[1, 2, 2, 3, 0, 5], 0..=LONGEST_WINDOW),
            last_n: if large.is_some() || choices.chance(15) { 256 } else { self.window(choices) },
            breakers: large.unwrap_or_else(|| choices.list(0..=3, 55, breaker)),
        }
    }

    /// Near the limit on a breaker's tokens, on its characters, or on the number of breakers.
    fn large_breakers(&self, choices: &mut Choices) -> Vec<String> {
        if choices.chance(8) {
            // Only the last is in a history, and one may come twice.
            let unused = (0..choices.range(63..=64)).map(|number| format!("#{number}"));
            return unused.chain(choices.maybe(50, |_| "#0".into())).chain(["x".into()]).collect();
        }
        let (word, usual) = choices.pick(&[("y", 21), ("01", 40)]);
        let length = self.hints.threshold(choices, 60, &[usual, usual + 1]) as usize;
        vec!["z".chars().chain(word.chars().cycle()).take(length).collect()]
    }
}
