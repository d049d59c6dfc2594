//! Asking the probe for a history, and reading what it saw. `probe/events.h` writes the same layout.

use super::case::{Case, Subject};
use borsh::BorshDeserialize;
use pinproof_core::Result;
use pinproof_core::probe::{Ending, Reply, Request};
use pinproof_llama::models::{Model, WINDOW};
use std::time::Duration;

const CPU_LIMIT: Duration = Duration::from_secs(4);
const CPU_PER_MEBIBYTE: Duration = Duration::from_millis(20);

pub fn request(case: &Case) -> Request {
    request_with(case, &[])
}

/// `blobs` stand in for those that the probe saves, in order, wherever one is restored whole. An empty one does not.
pub fn request_with(case: &Case, blobs: &[&[u8]]) -> Request {
    let (is_users, model, mebibytes) = match case.model {
        Subject::Tiny(model) => (false, model, 0),
        Subject::Users { mebibytes } => (true, Model::ALL[0], mebibytes),
    };
    let message = (is_users, model, case.options, &case.steps, WINDOW, case.bound(), blobs);
    Request::new(&message, CPU_LIMIT + CPU_PER_MEBIBYTE * mebibytes)
}

#[derive(Clone, Debug, PartialEq, BorshDeserialize)]
pub enum Event {
    /// The step of this number begins. One past the last is the closing decode.
    Step(u32),
    /// What the loaded model or the new context turned out to be.
    Setting { name: String, value: String },
    /// An answer that no rule fixes, and on which the rest of the history depends.
    Answer { name: String, value: String },
    /// Ends the history.
    Broken { how: String, detail: String },
    /// `error` is the distance from a cold run's logits, as a multiple of `bound`. Above 1 it ends the history.
    /// There is none where a cold run is no true reference.
    Logits {
        error: Option<f32>,
        bound: f32,
        /// Spread evenly over the vocabulary.
        sample: Vec<f32>,
    },
    /// `bytes` is empty for a very large state.
    Saved { is_whole: bool, size: u64, digest: u64, bytes: Vec<u8> },
    /// The interface does not allow the step at its place.
    LeftOut,
}

/// What happened on one side. A history that the subject cut short ends with `Broken`.
pub fn events(reply: &Reply) -> Result<Vec<Event>> {
    let mut events = reply.records()?;
    if reply.ending != Ending::Returned {
        events.push(Event::Broken { how: reply.ending.describe(), detail: String::new() });
    }
    Ok(events)
}

/// Base's events and head's.
pub fn read(replies: &[Reply; 2]) -> Result<[Vec<Event>; 2]> {
    Ok([events(&replies[0])?, events(&replies[1])?])
}

/// As a share of the length of `reference`.
pub fn distance(values: &[f32], reference: &[f32]) -> f32 {
    let apart: f32 = values.iter().zip(reference).map(|(value, other)| (value - other).powi(2)).sum();
    (apart / reference.iter().map(|value| value * value).sum::<f32>()).sqrt()
}
