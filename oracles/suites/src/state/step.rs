//! The steps of a history. `probe/state.cpp` reads the same layout.

use borsh::BorshSerialize;
use serde::{Deserialize, Serialize};
use std::fmt::{self, Display, Formatter};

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

/// What is wrong with the second token of a batch.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, BorshSerialize)]
#[serde(rename_all = "kebab-case")]
pub enum Mistake {
    Token,
    Sequence,
    Position,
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
    /// Moves the tokens behind the first `after`, or `only` so many of them. Those that are in the way are removed first.
    Shift {
        sequence: u8,
        after: u8,
        by: i8,
        only: Option<u8>,
    },
    Clear(Clearing),
    /// One sequence, or else the whole context.
    Save {
        sequence: Option<u8>,
        file: bool,
    },
    /// What was saved last, perhaps into a new context, and perhaps only its first `percent`.
    /// A truncated file lacks just its last byte.
    Restore {
        sequence: u8,
        fresh: bool,
        percent: u8,
        /// If it is truncated, its values are NaN, so that whatever a refusal leaves behind shows.
        #[serde(default)]
        poisoned: bool,
    },
    /// The scale of each adapter that is set, in halves.
    Adapters([Option<i8>; 2]),
    /// Frees the model, decodes with another, and loads the first again.
    Switch,
    /// One prompt that belongs to all sequences of an empty cache.
    Share {
        tokens: u8,
    },
    Misdecode {
        sequence: u8,
        mistake: Mistake,
    },
    /// Removes from this position on in sequence -1.
    Cut {
        position: u8,
    },
    /// Divides the positions, decodes a token and removes the sequence.
    Divide {
        sequence: u8,
        by: u8,
    },
    /// Saves a partial state, decodes, restores it and removes the new tokens.
    Rewind {
        sequence: u8,
        tokens: u8,
    },
    /// Sets a control vector of this strength, or none.
    Steer(i8),
    /// Frees the adapters, and loads and sets them again.
    ReloadAdapters,
}

impl Step {
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Decode { .. } | Self::Fill { .. } => "decode",
            Self::Cancel { .. } => "cancelled decode",
            Self::Remove { .. } | Self::Cut { .. } => "remove",
            Self::Copy { .. } => "copy",
            Self::Keep { .. } => "keep",
            Self::Shift { .. } => "shift",
            Self::Clear(_) => "clear",
            Self::Save { .. } => "save",
            Self::Restore { percent: ..100, .. } => "truncated restore",
            Self::Restore { .. } => "restore",
            Self::Adapters(_) => "adapters",
            Self::Switch => "switch of models",
            Self::Share { .. } => "shared prompt",
            Self::Misdecode { .. } => "invalid batch",
            Self::Divide { .. } => "divide",
            Self::Rewind { .. } => "checkpoint",
            Self::Steer(_) => "control vector",
            Self::ReloadAdapters => "reload of adapters",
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
            Self::Shift { sequence, after, by, only } => {
                let part = only.map_or(String::new(), |tokens| format!(" {tokens} of"));
                let start = if after > 0 { format!(" after its first {after}") } else { String::new() };
                write!(out, "shift{part} #{sequence}{start} by {by:+}")
            }
            Self::Clear(Clearing::WithData) => write!(out, "clear"),
            Self::Clear(Clearing::CellsOnly) => write!(out, "clear but not the data"),
            Self::Clear(Clearing::AnySequence) => write!(out, "remove #-1"),
            Self::Save { sequence, file } => {
                let what = sequence.map_or("the context".into(), |sequence| format!("#{sequence}"));
                write!(out, "save {what}{}", if file { " to a file" } else { "" })
            }
            Self::Restore { sequence, fresh, percent, poisoned } => {
                let values = if poisoned { " with NaN for values" } else { "" };
                let part = if percent < 100 { format!(" {percent}% of it{values}") } else { String::new() };
                write!(out, "restore{part} at #{sequence}{}", if fresh { " of a new context" } else { "" })
            }
            Self::Adapters(scales) => {
                let [first, second] =
                    scales.map(|halves| halves.map_or("none".into(), |halves| (f32::from(halves) / 2.0).to_string()));
                write!(out, "set adapters to {first} and {second}")
            }
            Self::Switch => write!(out, "switch models and back"),
            Self::Share { tokens } => write!(out, "decode {tokens} for all sequences at once"),
            Self::Misdecode { sequence, mistake } => {
                write!(out, "decode an invalid {} in #{sequence}", format!("{mistake:?}").to_lowercase())
            }
            Self::Cut { position } => write!(out, "remove #-1 from position {position}"),
            Self::Divide { sequence, by } => write!(out, "divide #{sequence} by {by}"),
            Self::Rewind { sequence, tokens } => write!(out, "checkpoint #{sequence}, decode {tokens} and go back"),
            Self::Steer(0) => write!(out, "set no control vector"),
            Self::Steer(strength) => write!(out, "set a control vector of strength {strength}"),
            Self::ReloadAdapters => write!(out, "free the adapters and load them again"),
        }
    }
}
