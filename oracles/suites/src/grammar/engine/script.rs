//! An engine case: a grammar, and what to do with it. The field order is the wire format.

use crate::grammar::quote::quoted;
use borsh::BorshSerialize;
use pinproof_llama::vocabulary::Token;
use serde::{Deserialize, Serialize};
use std::fmt;

pub const ROOT: &str = "root";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, BorshSerialize)]
pub struct Script {
    pub grammar: String,
    #[serde(default = "root", skip_serializing_if = "is_root")]
    pub start: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub lazy: Option<Triggers>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub steps: Vec<Step>,
    /// The one token to judge, in the last mask. Without it, every token of every mask is judged.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[borsh(skip)]
    pub next: Option<Token>,
}

fn root() -> String {
    ROOT.into()
}

fn is_root(start: &str) -> bool {
    start == ROOT
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, BorshSerialize)]
pub struct Triggers {
    pub patterns: Vec<String>,
    pub tokens: Vec<Token>,
}

/// The mask is read before each step and after the last.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, BorshSerialize)]
#[serde(rename_all = "kebab-case")]
pub enum Step {
    /// Whether or not the mask allows it.
    Accept(Token),
    Repeat(Token, u32),
    /// Accept up to `length` tokens that the masks allow.
    Walk {
        seed: u32,
        length: u32,
    },
    Reset,
    /// Go on with a clone, and free the original.
    Clone,
}

impl Script {
    pub fn of(grammar: String, steps: Vec<Step>) -> Self {
        Self { grammar, start: root(), lazy: None, steps, next: None }
    }

    /// A user's grammar, walked many times from its start.
    pub fn exploring(grammar: String) -> Self {
        let walks = (0..16).flat_map(|seed| [Step::Walk { seed, length: 12 + 4 * seed }, Step::Reset]);
        Self::of(grammar, walks.collect())
    }

    /// At most how many masks it reads, and how many tokens it accepts without reading one.
    pub fn work(&self) -> (u32, u32) {
        self.steps.iter().fold((1, 0), |(masks, tokens), step| match step {
            Step::Walk { length, .. } => (masks + length, tokens),
            Step::Repeat(_, times) => (masks + 1, tokens + times),
            _ => (masks + 1, tokens),
        })
    }
}

impl fmt::Display for Script {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&quoted(self.grammar.trim_end()))?;
        if !is_root(&self.start) {
            write!(formatter, " from {}", self.start)?;
        }
        if let Some(Triggers { patterns, tokens }) = &self.lazy {
            let triggers =
                patterns.iter().map(|pattern| format!("/{pattern}/")).chain(tokens.iter().copied().map(shown_token));
            write!(formatter, " lazy on [{}]", triggers.collect::<Vec<_>>().join(", "))?;
        }
        for (place, step) in self.steps.iter().enumerate() {
            formatter.write_str(if place == 0 { " after " } else { ", " })?;
            match step {
                Step::Accept(token) => formatter.write_str(&shown_token(*token)),
                Step::Repeat(token, times) => write!(formatter, "{}×{times}", shown_token(*token)),
                Step::Walk { length, .. } => write!(formatter, "a walk of {length}"),
                Step::Reset => formatter.write_str("reset"),
                Step::Clone => formatter.write_str("clone"),
            }?;
        }
        Ok(())
    }
}

pub fn shown_token(token: Token) -> String {
    if token.is_end() { "the end".into() } else { str::from_utf8(token.piece()).map_or_else(|_| token.name(), quoted) }
}
