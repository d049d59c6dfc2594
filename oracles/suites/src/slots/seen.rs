//! What one side's server did at each step of a history.

use borsh::{BorshDeserialize, BorshSerialize};
use std::collections::BTreeMap;

pub type Token = u32;
/// What else an answer says of its turn, as JSON by name.
pub type Fields = BTreeMap<String, String>;
/// What a save wrote, by the files' names without the page's. The page itself has the empty name.
pub type Files = BTreeMap<String, Vec<u8>>;

/// A history gives one for starting the server, one for each step, and one for the cold runs at its end.
#[derive(Clone, Debug, PartialEq, BorshSerialize, BorshDeserialize)]
pub enum Seen {
    Nothing,
    Turn(Turn),
    /// The files have their content only if it was asked for.
    Saved {
        tokens: u32,
        files: Files,
    },
    Restored {
        tokens: u32,
    },
    Erased {
        tokens: u32,
    },
    /// With the file's name.
    Damaged(String),
    /// With the HTTP status.
    Refused(u16),
    /// The history ends here.
    Failed(Failure),
}

#[derive(Clone, Debug, PartialEq, BorshSerialize, BorshDeserialize)]
pub enum Failure {
    /// With the signal or the exit status.
    Died(String),
    Hung,
    /// It lives, but its answer is none of the interface's.
    Garbled(String),
}

#[derive(Clone, Debug, PartialEq, BorshSerialize, BorshDeserialize)]
pub struct Turn {
    pub slot: u8,
    pub prompt: Vec<Token>,
    pub weights: Weights,
    /// Not told for a cancelled turn, which has no reply either.
    pub cache_n: Option<u32>,
    pub reply: Vec<Pick>,
    pub fields: Fields,
    /// The reply without any cache. There is none if the server died before that was asked.
    pub cold: Option<Vec<Pick>>,
}

/// The adapters that should apply.
#[derive(Clone, Copy, Debug, Default, PartialEq, BorshSerialize, BorshDeserialize)]
pub struct Weights {
    pub scales: [i8; 2],
    /// How often each one's file had been rewritten when it was loaded; 0 where it does not apply.
    pub versions: [u8; 2],
}

/// A generated token, and the likeliest ones in its place, with their log-probabilities.
#[derive(Clone, Debug, PartialEq, BorshSerialize, BorshDeserialize)]
pub struct Pick {
    pub token: Token,
    pub logprob: f32,
    pub top: Vec<(Token, f32)>,
}

impl Pick {
    /// A token that the other list lacks is at most as likely there as its last.
    fn gap_to(&self, other: &Self) -> f32 {
        let least = other.top.last().map_or(f32::NEG_INFINITY, |(_, logprob)| *logprob);
        let gap = |(token, own): &(Token, f32)| {
            other.top.iter().find(|(other, _)| other == token).map_or(own - least, |(_, other)| (own - other).abs())
        };
        self.top.iter().map(gap).fold((self.logprob - other.logprob).abs(), f32::max)
    }
}

pub fn tokens(reply: &[Pick]) -> Vec<Token> {
    reply.iter().map(|pick| pick.token).collect()
}

/// The largest difference in log-probability, up to where two replies part. A tie may go either way, so parting
/// counts only by how unlike the two tokens' probabilities are.
pub fn distance(one: &[Pick], other: &[Pick]) -> f32 {
    if one.len() != other.len() {
        return f32::INFINITY;
    }
    let shared = one.iter().zip(other).take_while(|(one, other)| one.token == other.token).count();
    one.iter()
        .zip(other)
        .take(shared + 1)
        .map(|(one, other)| one.gap_to(other).max(other.gap_to(one)))
        .fold(0.0, f32::max)
}
