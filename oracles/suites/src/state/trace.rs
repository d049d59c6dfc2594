//! Asking the probe for a history, and reading what it saw. `probe/events.h` writes the same layout.

use super::case::Case;
use borsh::{BorshDeserialize, BorshSerialize};
use pinproof_core::Result;
use pinproof_core::probe::{Ending, Reply, Request};
use pinproof_llama::models::WINDOW;
use std::time::Duration;

const CPU_LIMIT: Duration = Duration::from_secs(4);

#[derive(BorshSerialize)]
pub enum Blobs {
    Own,
    /// The probe also gives each one that it saves.
    Told,
    /// These stand in for those that it saves, in order.
    Given(Vec<Vec<u8>>),
}

pub fn request(case: &Case, blobs: Blobs) -> Request {
    Request::new(&(case, WINDOW, case.bound(), blobs), CPU_LIMIT)
}

#[derive(Clone, Debug, PartialEq, BorshDeserialize)]
pub enum Event {
    /// The step of this number begins. One past the last is the closing decode.
    Step(u32),
    /// What the loaded model or the new context turned out to be.
    Setting {
        name: String,
        value: String,
    },
    /// An answer that no rule fixes, and on which the rest of the history depends.
    Answer {
        name: String,
        value: String,
    },
    /// Ends the history.
    Broken {
        how: String,
        detail: String,
    },
    /// `error` is the distance from a cold run's logits, as a multiple of `bound`. Above 1 it ends the history.
    Logits {
        error: f32,
        bound: f32,
        first: Vec<f32>,
    },
    Saved {
        is_whole: bool,
        size: u64,
        digest: u64,
        bytes: Vec<u8>,
    },
}

/// What happened on one side. A history that the subject cut short ends with `Broken`.
pub fn events(reply: &Reply) -> Result<Vec<Event>> {
    let mut events = reply.records()?;
    if reply.ending != Ending::Returned {
        events.push(Event::Broken { how: reply.ending.describe(), detail: String::new() });
    }
    Ok(events)
}

/// As a share of the length of `reference`.
pub fn distance(values: &[f32], reference: &[f32]) -> f32 {
    let apart: f32 = values.iter().zip(reference).map(|(value, other)| (value - other).powi(2)).sum();
    (apart / reference.iter().map(|value| value * value).sum::<f32>()).sqrt()
}
