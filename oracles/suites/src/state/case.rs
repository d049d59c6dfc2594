//! A model, the options of its context, and a history of calls. `probe/case.h` reads the same layout.

use borsh::BorshSerialize;
use pinproof_llama::models::{Family, Model};
use serde::{Deserialize, Serialize};
use std::fmt::{self, Display, Formatter};

/// After its steps, every history decodes one more token in each sequence that holds any.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, BorshSerialize)]
#[serde(deny_unknown_fields)]
pub struct Case {
    pub model: Model,
    pub options: Options,
    pub steps: Vec<Step>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, BorshSerialize)]
#[serde(deny_unknown_fields)]
pub struct Options {
    pub n_ctx: u32,
    pub n_ubatch: u8,
    pub n_seq_max: u8,
    pub kv_unified: bool,
    pub swa_full: bool,
    pub flash_attn: bool,
    pub type_k: CacheType,
    pub type_v: CacheType,
    pub mmap: bool,
    pub mlock: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, BorshSerialize)]
#[serde(rename_all = "lowercase")]
pub enum CacheType {
    F16,
    F32,
    Q8_0,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, BorshSerialize)]
#[serde(rename_all = "kebab-case")]
pub enum Part {
    Last,
    First,
    /// From the second token on.
    Inner,
    All,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, BorshSerialize)]
#[serde(rename_all = "kebab-case")]
pub enum Clearing {
    WithData,
    CellsOnly,
    /// By removing sequence -1.
    AnySequence,
}

/// A sequence's number counts modulo `n_seq_max`. A step that the interface does not allow at its place is left out.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, BorshSerialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub enum Step {
    /// One batch, with `tokens` for each of `sequences` neighbours in turn.
    Decode {
        sequence: u8,
        sequences: u8,
        tokens: u8,
    },
    /// Decodes in all sequences in turn, until `spare` cells are free.
    Fill {
        spare: u8,
    },
    /// A decode that is aborted once it gets beyond `after` tokens.
    Cancel {
        sequence: u8,
        tokens: u8,
        after: u8,
    },
    Remove {
        sequence: u8,
        part: Part,
        tokens: u8,
    },
    /// Replaces `to` by all but the last tokens of `from`.
    Copy {
        from: u8,
        to: u8,
        but: u8,
    },
    Keep {
        sequence: u8,
    },
    /// Moves all but the first `after` tokens. Those that are in the way are removed first.
    Shift {
        sequence: u8,
        after: u8,
        by: i8,
    },
    Clear(Clearing),
    /// One sequence, or else the whole context.
    Save {
        sequence: Option<u8>,
        file: bool,
    },
    /// What was saved last, perhaps into a new context, and unless it is a file, perhaps only its first `percent`.
    Restore {
        sequence: u8,
        fresh: bool,
        percent: u8,
    },
    /// The scale of each adapter that is set, in halves.
    Adapters([Option<i8>; 2]),
    /// Frees the model, decodes with another, and loads the first again.
    Switch,
}

impl Options {
    pub const PLAIN: Self = Self {
        n_ctx: 256,
        n_ubatch: 32,
        n_seq_max: 1,
        kv_unified: true,
        swa_full: false,
        flash_attn: false,
        type_k: CacheType::F16,
        type_v: CacheType::F16,
        mmap: true,
        mlock: false,
    };

    /// Those that are not as in `PLAIN`.
    pub fn settings(&self) -> Vec<String> {
        let [own, plain] = [self, &Self::PLAIN].map(|options| serde_json::json!(options));
        let unusual = own.as_object().into_iter().flatten().filter(|(name, value)| plain[name] != **value);
        unusual.map(|(name, value)| format!("{name}={}", value.to_string().trim_matches('"'))).collect()
    }
}

impl Case {
    /// How far rounding may move logits, as a share of their length. See docs/state.md for the measurements.
    pub fn bound(&self) -> f32 {
        if self.is_quantised() { 0.06 } else { 0.01 }
    }

    /// In its weights or in its cache.
    pub fn is_quantised(&self) -> bool {
        let has_quantised_cache = [self.options.type_k, self.options.type_v].contains(&CacheType::Q8_0);
        self.model.quantised || (has_quantised_cache && self.model.family != Family::Recurrent)
    }

    pub fn with_steps(&self, steps: impl IntoIterator<Item = Step>) -> Self {
        Self { steps: steps.into_iter().collect(), ..*self }
    }
}

impl Step {
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Decode { .. } | Self::Fill { .. } => "decode",
            Self::Cancel { .. } => "cancelled decode",
            Self::Remove { .. } => "remove",
            Self::Copy { .. } => "copy",
            Self::Keep { .. } => "keep",
            Self::Shift { .. } => "shift",
            Self::Clear(_) => "clear",
            Self::Save { .. } => "save",
            Self::Restore { percent: ..100, .. } => "truncated restore",
            Self::Restore { .. } => "restore",
            Self::Adapters(_) => "adapters",
            Self::Switch => "switch of models",
        }
    }
}

impl Display for Step {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        match *self {
            Self::Decode { sequence, sequences: ..=1, tokens } => write!(out, "decode {tokens} in #{sequence}"),
            Self::Decode { sequence, sequences, tokens } => {
                write!(out, "decode {tokens} in each of {sequences} from #{sequence}")
            }
            Self::Fill { spare: 0 } => write!(out, "fill the cache"),
            Self::Fill { spare } => write!(out, "fill the cache but for {spare}"),
            Self::Cancel { sequence, tokens, after } => {
                write!(out, "decode {tokens} in #{sequence} and cancel after {after}")
            }
            Self::Remove { sequence, part: Part::All, .. } => write!(out, "remove #{sequence}"),
            Self::Remove { sequence, part, tokens } => {
                write!(out, "remove the {} {tokens} of #{sequence}", format!("{part:?}").to_lowercase())
            }
            Self::Copy { from, to, but: 0 } => write!(out, "copy #{from} to #{to}"),
            Self::Copy { from, to, but } => write!(out, "copy #{from} but its last {but} to #{to}"),
            Self::Keep { sequence } => write!(out, "keep only #{sequence}"),
            Self::Shift { sequence, after: 0, by } => write!(out, "shift #{sequence} by {by:+}"),
            Self::Shift { sequence, after, by } => write!(out, "shift #{sequence} after its first {after} by {by:+}"),
            Self::Clear(Clearing::WithData) => write!(out, "clear"),
            Self::Clear(Clearing::CellsOnly) => write!(out, "clear but not the data"),
            Self::Clear(Clearing::AnySequence) => write!(out, "remove #-1"),
            Self::Save { sequence, file } => {
                let what = sequence.map_or("the context".into(), |sequence| format!("#{sequence}"));
                write!(out, "save {what}{}", if file { " to a file" } else { "" })
            }
            Self::Restore { sequence, fresh, percent } => {
                let part = if percent < 100 { format!(" {percent}% of it") } else { String::new() };
                write!(out, "restore{part} at #{sequence}{}", if fresh { " of a new context" } else { "" })
            }
            Self::Adapters(scales) => {
                let [first, second] =
                    scales.map(|halves| halves.map_or("none".into(), |halves| (f32::from(halves) / 2.0).to_string()));
                write!(out, "set adapters to {first} and {second}")
            }
            Self::Switch => write!(out, "switch models and back"),
        }
    }
}

impl Display for Case {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        let model = format!("{}{}", if self.model.quantised { "quantised " } else { "" }, self.model.family.name());
        let steps: Vec<String> = self.steps.iter().map(Step::to_string).collect();
        let steps = if steps.is_empty() { "create a context".into() } else { steps.join("; ") };
        write!(out, "{}: {steps}", [vec![model], self.options.settings()].concat().join(", "))
    }
}
