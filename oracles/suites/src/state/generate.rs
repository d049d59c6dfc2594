//! Drawing a history.

use super::case::{CacheType, Case, Clearing, Options, Part, Step};
use pinproof_core::{Choices, Hints};
use pinproof_llama::models::{Family, Model, WINDOW};

const MOST_CELLS: u32 = 768;

pub fn case(choices: &mut Choices, hints: &Hints) -> Case {
    let family = [Family::Plain, Family::SlidingWindow, Family::Recurrent][choices.weighted(&[5, 3, 2])];
    let model = Model { family, quantised: choices.chance(15) };
    let options = options(choices, hints);
    let mut writer = Writer { sequences: options.n_seq_max, has_saved: false, adapters: [None; 2] };
    let adapters = choices.maybe(35, |choices| writer.adapters(choices));
    // Most steps do nothing to an empty context.
    let opening = choices.span(|choices| writer.opening(choices));
    let rest = choices.list(0..=10, 84, |choices| writer.steps(choices));
    Case { model, options, steps: adapters.into_iter().chain(opening).chain(rest.concat()).collect() }
}

fn options(choices: &mut Choices, hints: &Hints) -> Options {
    let odd_size = choices.maybe(25, |choices| hints.threshold(choices, MOST_CELLS, &[100, 32, 256, 300, 512]));
    let flash_attn = choices.chance(40);
    let cache_type =
        |choices: &mut Choices| [CacheType::F16, CacheType::F32, CacheType::Q8_0][choices.weighted(&[7, 2, 1])];
    let (type_k, type_v) = (cache_type(choices), cache_type(choices));
    Options {
        n_ctx: odd_size.unwrap_or(Options::PLAIN.n_ctx).max(16),
        n_ubatch: [32, 4, 7, 64][choices.weighted(&[4, 2, 2, 1])],
        n_seq_max: 1 + choices.weighted(&[2, 5, 2, 1]) as u8,
        kv_unified: !choices.chance(45),
        swa_full: choices.chance(25),
        flash_attn,
        type_k,
        // Only flash attention reads quantised values.
        type_v: if type_v == CacheType::Q8_0 && !flash_attn { CacheType::F16 } else { type_v },
        mmap: !choices.chance(30),
        mlock: choices.chance(15),
    }
}

struct Writer {
    sequences: u8,
    has_saved: bool,
    adapters: [Option<i8>; 2],
}

/// Mostly few, since one wrong cell shows best among few; sometimes more than a window or a batch holds.
fn tokens(choices: &mut Choices) -> u8 {
    choices.shaped(1..=40, |choices| {
        let most = [4, WINDOW + 4, 40][choices.weighted(&[5, 4, 1])];
        choices.range(1..=most)
    }) as u8
}

impl Writer {
    fn sequence(&self, choices: &mut Choices) -> u8 {
        choices.range(0..=u32::from(self.sequences) - 1) as u8
    }

    fn opening(&self, choices: &mut Choices) -> Option<Step> {
        match choices.weighted(&[1, 85, 14]) {
            0 => None,
            1 => Some(Step::Decode { sequence: 0, sequences: self.sequences, tokens: tokens(choices) }),
            _ => Some(fill(choices)),
        }
    }

    fn steps(&mut self, choices: &mut Choices) -> Vec<Step> {
        let with_others = if self.sequences > 1 { 1 } else { 0 };
        let kind = choices.weighted(&[26, 12, 10 * with_others, 11, 7, 18, 13, 4, 2, 2 * with_others, 1, 1]);
        let sequence = self.sequence(choices);
        vec![match kind {
            0 => Step::Decode { sequence, sequences: 1 + self.sequence(choices), tokens: tokens(choices) },
            1 => {
                let part = [Part::Last, Part::All, Part::First, Part::Inner][choices.weighted(&[4, 2, 2, 2])];
                Step::Remove { sequence, part, tokens: tokens(choices) }
            }
            2 => {
                let to = (sequence + choices.range(1..=u32::from(self.sequences).max(2) - 1) as u8) % self.sequences;
                Step::Copy { from: sequence, to, but: choices.maybe(25, tokens).unwrap_or(0) }
            }
            3 => Step::Shift {
                sequence,
                after: choices.maybe(60, tokens).unwrap_or(0),
                by: choices.pick(&[1, -1, 2, -2, -3, 9, -9]),
            },
            4 => self.save(choices, sequence),
            5 => {
                let save = (choices.chance(40) || !self.has_saved).then(|| self.save(choices, sequence));
                let restore = Step::Restore {
                    sequence: self.sequence(choices),
                    fresh: choices.chance(30),
                    percent: choices.maybe(15, |choices| choices.pick(&[50, 99, 1, 10, 90])).unwrap_or(100),
                };
                return save.into_iter().chain([restore]).collect();
            }
            6 => self.adapters(choices),
            7 => {
                let after = choices.maybe(50, tokens).unwrap_or(0);
                Step::Cancel { sequence, tokens: after + tokens(choices), after }
            }
            8 => Step::Clear(choices.pick(&[Clearing::WithData, Clearing::CellsOnly, Clearing::AnySequence])),
            9 => Step::Keep { sequence },
            10 => fill(choices),
            _ => Step::Switch,
        }]
    }

    /// Often differs from the last set in one adapter only, which is the hardest change to notice.
    fn adapters(&mut self, choices: &mut Choices) -> Step {
        for place in choices.pick(&[0..1, 1..2, 0..2]) {
            self.adapters[place] = (!choices.chance(20)).then(|| choices.pick(&[2, 1, -2, 0]));
        }
        Step::Adapters(self.adapters)
    }

    fn save(&mut self, choices: &mut Choices, sequence: u8) -> Step {
        self.has_saved = true;
        Step::Save { sequence: (!choices.chance(35)).then_some(sequence), file: choices.chance(30) }
    }
}

fn fill(choices: &mut Choices) -> Step {
    Step::Fill { spare: choices.maybe(40, tokens).unwrap_or(0) }
}
