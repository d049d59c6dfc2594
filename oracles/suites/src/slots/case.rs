//! A model, the settings of its server, and a history of requests.

use borsh::{BorshDeserialize, BorshSerialize};
use pinproof_llama::models::Family;
use serde::{Deserialize, Serialize};
use std::fmt::{self, Display, Formatter};

pub const CONVERSATIONS: u8 = 3;
/// How far rounding may move a log-probability. See docs/slots.md.
pub const BOUND: f32 = 0.02;
const BOUND_OF_USERS_MODEL: f32 = 0.5;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, BorshSerialize, BorshDeserialize)]
#[serde(deny_unknown_fields)]
pub struct Case {
    /// A tiny model, or else the one of `--model`.
    pub model: Option<Family>,
    pub server: Settings,
    pub steps: Vec<Step>,
    /// Whether head also runs it with the files that base saved.
    pub upgrade: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, BorshSerialize, BorshDeserialize)]
#[serde(deny_unknown_fields)]
pub struct Settings {
    pub slots: u8,
    /// Whether it loads the adapters A and B, which then both apply by default.
    pub adapters: bool,
    pub ram_cache: bool,
    pub kv_unified: bool,
    pub flash_attn: bool,
    pub swa_full: bool,
    pub cache_reuse: bool,
    pub small_batches: bool,
}

/// Of the adapters A and B, in halves.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, BorshSerialize, BorshDeserialize)]
pub struct Scales(pub [i8; 2]);

/// How a prompt follows from the last one of its conversation. The first is the same whatever this says.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, BorshSerialize, BorshDeserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Prompt {
    /// With the reply, and this many new tokens.
    Continue(u8),
    Again,
    /// With other tokens in place of this many at its end.
    Edit(u8),
    /// Without this many after its first few.
    Cut(u8),
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, BorshSerialize, BorshDeserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Manner {
    Plain,
    /// Streamed, and hung up on after the first token.
    Cancelled,
    /// Sent together with the next step, if that asks another slot about another conversation.
    WithNext,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, BorshSerialize, BorshDeserialize)]
#[serde(deny_unknown_fields)]
pub struct Ask {
    pub conversation: u8,
    pub prompt: Prompt,
    /// Without one, the server chooses.
    pub slot: Option<u8>,
    /// Without them, the request has no `lora` field.
    pub lora: Option<Scales>,
    pub manner: Manner,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, BorshSerialize, BorshDeserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Damage {
    Remove,
    /// To this many percent.
    Truncate(u8),
    /// With the same file of the other page.
    Swap,
}

/// A slot's number counts modulo the slots. There are two pages.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, BorshSerialize, BorshDeserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub enum Step {
    Ask(Ask),
    /// `POST /lora-adapters`.
    Defaults(Scales),
    Save {
        slot: u8,
        page: u8,
    },
    Restore {
        slot: u8,
        page: u8,
    },
    Erase {
        slot: u8,
    },
    Restart,
    /// A restart that loads the adapters in the other order.
    Reorder,
    /// File 0 is the page itself, and its sidecars follow by name. Does nothing on a side that wrote no such file.
    Damage {
        page: u8,
        file: u8,
        how: Damage,
    },
    /// Gives an adapter's file other weights, which a restart then loads.
    Rewrite {
        adapter: u8,
    },
}

impl Settings {
    pub const PLAIN: Self = Self {
        slots: 1,
        adapters: false,
        ram_cache: false,
        kv_unified: false,
        flash_attn: false,
        swa_full: false,
        cache_reuse: false,
        small_batches: false,
    };

    /// Each setting that is not as in `PLAIN`, with what is left without it.
    pub fn unusual(self) -> Vec<(String, Self)> {
        let all = [
            (format!("{} slots", self.slots), Self { slots: 1, ..self }),
            ("adapters".into(), Self { adapters: false, ..self }),
            ("RAM cache".into(), Self { ram_cache: false, ..self }),
            ("unified cache".into(), Self { kv_unified: false, ..self }),
            ("flash attention".into(), Self { flash_attn: false, ..self }),
            ("full window".into(), Self { swa_full: false, ..self }),
            ("cache reuse".into(), Self { cache_reuse: false, ..self }),
            ("small batches".into(), Self { small_batches: false, ..self }),
        ];
        all.into_iter().filter(|(_, without)| *without != self).collect()
    }

    pub fn slot(&self, number: u8) -> u8 {
        number % self.slots.max(1)
    }
}

impl Scales {
    pub const NONE: Self = Self([0, 0]);
    pub const A: Self = Self([2, 0]);
    pub const B: Self = Self([0, 2]);
    pub const BOTH: Self = Self([2, 2]);
}

impl Ask {
    pub const PLAIN: Self =
        Self { conversation: 0, prompt: Prompt::Continue(2), slot: None, lora: None, manner: Manner::Plain };
}

impl Case {
    pub fn bound(&self) -> f32 {
        if self.model.is_some() { BOUND } else { BOUND_OF_USERS_MODEL }
    }

    pub fn with_steps(&self, steps: impl IntoIterator<Item = Step>) -> Self {
        Self { steps: steps.into_iter().collect(), ..*self }
    }

    /// Without one step or setting, or with the plain model.
    pub fn simpler(&self) -> Vec<Self> {
        let steps = || self.steps.iter().copied().enumerate();
        let without = |gone| self.with_steps(steps().filter(|(place, _)| *place != gone).map(|(_, step)| step));
        let mut all: Vec<Self> = (0..self.steps.len().saturating_sub(1)).rev().map(without).collect();
        all.extend(self.server.unusual().into_iter().map(|(_, server)| Self { server, ..self.clone() }));
        let plain = Self { model: self.model.map(|_| Family::Plain), ..self.clone() };
        let in_turn = |step: &Step| match *step {
            Step::Ask(ask) => Step::Ask(Ask { prompt: Ask::PLAIN.prompt, manner: Manner::Plain, ..ask }),
            Step::Reorder => Step::Restart,
            other => other,
        };
        all.extend([plain, self.with_steps(self.steps.iter().map(in_turn))].into_iter().filter(|other| other != self));
        all
    }

    fn describe(&self, step: Step) -> String {
        let at = |word: &str, slot| match self.server.slots {
            ..=1 => String::new(),
            _ => format!(" {word} slot {}", self.server.slot(slot)),
        };
        match step {
            Step::Ask(Ask { conversation, prompt, slot, lora, manner }) => {
                let prompt = match prompt {
                    Prompt::Continue(_) => "",
                    Prompt::Again => " again",
                    Prompt::Edit(_) => " with another ending",
                    Prompt::Cut(_) => " without its middle",
                };
                let lora = match (self.server.adapters, lora) {
                    (false, _) => String::new(),
                    (true, None) => " with no lora field".into(),
                    (true, Some(scales)) => format!(" under {scales}"),
                };
                let manner = ["", " and hang up", " together with"][manner as usize];
                let slot = slot.map(|slot| at("in", slot)).unwrap_or_default();
                format!("ask #{}{prompt}{slot}{lora}{manner}", conversation % CONVERSATIONS)
            }
            Step::Defaults(scales) => format!("set the default to {scales}"),
            Step::Save { slot, page } => format!("save page {}{}", page % 2, at("from", slot)),
            Step::Restore { slot, page } => format!("restore page {}{}", page % 2, at("into", slot)),
            Step::Erase { slot } => format!("erase{}", at("the cache of", slot)),
            Step::Restart => "restart".into(),
            Step::Reorder => "restart with the adapters reordered".into(),
            Step::Damage { page, file, how } => {
                let part = if file == 0 { String::new() } else { format!("sidecar {file} of ") };
                let file = format!("{part}page {}", page % 2);
                match how {
                    Damage::Remove => format!("remove {file}"),
                    Damage::Truncate(percent) => format!("truncate {file} to {percent}%"),
                    Damage::Swap => format!("swap {file} with the other page's"),
                }
            }
            Step::Rewrite { adapter } => format!("rewrite the file of {}", ["A", "B"][usize::from(adapter % 2)]),
        }
    }
}

impl Display for Scales {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        let term = |(name, halves): (&str, i8)| match halves {
            0 => None,
            2 => Some(name.to_owned()),
            _ => Some(format!("{} {name}", f32::from(halves) / 2.0)),
        };
        let terms: Vec<String> = ["A", "B"].into_iter().zip(self.0).filter_map(term).collect();
        out.write_str(&if terms.is_empty() { "no adapter".into() } else { terms.join(" and ") })
    }
}

impl Display for Case {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        let model = self.model.map_or("your model", Family::name).to_owned();
        let settings: Vec<_> =
            [model].into_iter().chain(self.server.unusual().into_iter().map(|(name, _)| name)).collect();
        let steps: Vec<String> = self.steps.iter().map(|step| self.describe(*step)).collect();
        let steps = if steps.is_empty() { "start the server".into() } else { steps.join("; ") };
        write!(out, "{}: {steps}", settings.join(", "))
    }
}
