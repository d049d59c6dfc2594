//! Drawing a history.

use super::case::{CacheType, Case, Options, Subject};
use super::step::{Clearing, Mistake, Part, Step};
use pinproof_core::{Choices, Hints};
use pinproof_llama::models::{Family, Model, WINDOW};

const MOST_CELLS: u32 = 768;
/// The probe's features: that it can save part of a state, and how the size of the user's model starts.
const PARTIAL_STATES: &str = "partial-states";
const MODEL_SIZE: &str = "model-mib=";

pub fn case(choices: &mut Choices, hints: &Hints) -> Case {
    let family = [Family::Plain, Family::SlidingWindow, Family::Recurrent][choices.weighted(&[5, 3, 2])];
    let model = Subject::Tiny(Model { family, quantised: choices.chance(15) });
    let options = options(choices, hints);
    let mut writer = Writer {
        sequences: options.n_seq_max,
        has_cells: family != Family::Recurrent,
        is_unified: options.kv_unified,
        has_partial_states: hints.has(PARTIAL_STATES),
        has_saved: false,
        saved_file: false,
        adapters: [None; 2],
    };
    let adapters = choices.maybe(35, |choices| writer.adapters(choices));
    // Most steps do nothing to an empty context.
    let opening = choices.span(|choices| writer.opening(choices));
    let rest = choices.list(0..=10, 84, |choices| writer.steps(choices));
    Case { model, options, steps: adapters.into_iter().chain(opening).chain(rest.concat()).collect() }
}

/// For the model of `--model`, if there is one. Each costs a load and some twenty tokens, so they are few and short.
pub fn for_users_model(hints: &Hints) -> Vec<Case> {
    let size = hints.features.iter().find_map(|feature| feature.strip_prefix(MODEL_SIZE)?.parse().ok());
    let Some(mebibytes) = size else { return Vec::new() };
    let decode = |sequence| Step::Decode { sequence, sequences: 1, tokens: 2 };
    let save = |sequence, file| Step::Save { sequence, file };
    let restore = |sequence, fresh, percent| Step::Restore { sequence, fresh, percent, poisoned: percent < 100 };
    let remove = |part| Step::Remove { sequence: 0, part, tokens: 1 };
    let mut histories = vec![
        vec![save(Some(0), false), decode(0), restore(1, false, 100)],
        vec![save(Some(1), true), restore(0, true, 100)],
        vec![save(None, false), decode(1), restore(0, false, 100)],
        vec![save(None, true), restore(0, true, 100)],
        vec![save(Some(0), false), restore(1, false, 90), decode(1)],
        vec![Step::Copy { from: 0, to: 1, but: 0 }, remove(Part::Last)],
        vec![Step::Cancel { sequence: 0, tokens: 3, after: 2 }, decode(0)],
        vec![remove(Part::Inner), Step::Shift { sequence: 0, after: 1, by: -1, only: None }],
    ];
    histories.extend(hints.has(PARTIAL_STATES).then(|| vec![Step::Rewind { sequence: 0, tokens: 2 }]));
    let case = |(steps, is_unified): (&Vec<Step>, bool)| Case {
        model: Subject::Users { mebibytes },
        options: Options { n_seq_max: 2, kv_unified: is_unified, flash_attn: !is_unified, ..Options::PLAIN },
        steps: [&[Step::Decode { sequence: 0, sequences: 2, tokens: 3 }], &steps[..]].concat(),
    };
    histories.iter().flat_map(|steps| [(steps, true), (steps, false)]).map(case).collect()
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
    /// As opposed to one state for each sequence.
    has_cells: bool,
    is_unified: bool,
    has_partial_states: bool,
    has_saved: bool,
    saved_file: bool,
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
        let shares = u32::from(self.has_cells && self.is_unified && self.sequences > 1);
        match choices.weighted(&[1, 85, 14 * u32::from(self.has_cells), 15 * shares]) {
            0 => None,
            1 => Some(Step::Decode { sequence: 0, sequences: self.sequences, tokens: tokens(choices) }),
            2 => Some(fill(choices)),
            _ => Some(Step::Share { tokens: tokens(choices) }),
        }
    }

    fn steps(&mut self, choices: &mut Choices) -> Vec<Step> {
        // A step that would be left out has no weight.
        let [others, cells, partial] = [self.sequences > 1, self.has_cells, self.has_partial_states].map(u32::from);
        let keeps = others * u32::from(self.is_unified || !self.has_cells);
        let adapted = u32::from(self.adapters != [None; 2]);
        let weights = [26, 12, 10 * others, 11, 7, 18, 13, 4, 2, 3 * keeps, cells, 1];
        let kind = choices.weighted(&[&weights[..], &[2, 2 * cells, 2, 5 * partial, 3, 3 * adapted]].concat());
        let sequence = self.sequence(choices);
        vec![match kind {
            0 => Step::Decode { sequence, sequences: 1 + self.sequence(choices), tokens: tokens(choices) },
            1 => {
                let part =
                    [Part::Last, Part::All, Part::First, Part::Inner][choices.weighted(&[4, 2, 2 * cells, 2 * cells])];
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
                only: choices.maybe(30, tokens),
            },
            4 => self.save(choices, sequence),
            5 => {
                let save = (choices.chance(40) || !self.has_saved).then(|| self.save(choices, sequence));
                let (sequence, fresh) = (self.sequence(choices), choices.chance(30));
                let cuts: &[u8] = if self.saved_file { &[99] } else { &[50, 99, 1, 10, 90] };
                let cut = choices.maybe(if self.saved_file { 8 } else { 25 }, |choices| choices.pick(cuts));
                let poisoned = cut.is_some() && choices.chance(50);
                let restore = Step::Restore { sequence, fresh, percent: cut.unwrap_or(100), poisoned };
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
            11 => Step::Switch,
            12 => Step::Misdecode {
                sequence,
                mistake: choices.pick(&[Mistake::Token, Mistake::Sequence, Mistake::Position]),
            },
            13 => Step::Cut { position: tokens(choices) },
            14 => Step::Divide { sequence, by: choices.pick(&[2, 3]) },
            15 => Step::Rewind { sequence, tokens: tokens(choices) },
            16 => Step::Steer(choices.pick(&[2, 0, -1])),
            _ => Step::ReloadAdapters,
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
        let sequence = (!choices.chance(35)).then_some(sequence);
        (self.has_saved, self.saved_file) = (true, choices.chance(30));
        Step::Save { sequence, file: self.saved_file }
    }
}

fn fill(choices: &mut Choices) -> Step {
    Step::Fill { spare: choices.maybe(40, tokens).unwrap_or(0) }
}
