//! What a probe says about one request.

use crate::{Error, Result};
use borsh::BorshDeserialize;

/// How the subject's part of a request ended. Message wording is left out, because it is not behaviour.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Ending {
    Returned,
    /// With the exception's class.
    Threw(String),
    /// With the signal's name, the exit status, or a cause that the probe saw.
    Crashed(String),
    /// Out of time or memory. Which of the two comes first depends on the machine.
    Exhausted,
}

impl Ending {
    /// The ending as a kind of outcome, for signatures and summaries.
    pub fn describe(&self) -> String {
        match self {
            Self::Returned => "returns".into(),
            Self::Threw(class) => format!("throws {class}"),
            Self::Crashed(how) => format!("crashes ({how})"),
            Self::Exhausted => "exhausts time or memory".into(),
        }
    }

    /// A crash or a hang is wrong whatever the input was.
    pub fn is_fatal(&self) -> bool {
        matches!(self, Self::Crashed(_) | Self::Exhausted)
    }
}

#[derive(Clone, Debug)]
pub struct Reply {
    pub ending: Ending,
    /// What the probe wrote before the request ended.
    pub payload: Vec<u8>,
    /// Whether the request took a tenth of its time limit or more.
    pub(super) was_slow: bool,
}

impl Reply {
    /// One that came well within its limit.
    pub fn new(ending: Ending, payload: Vec<u8>) -> Self {
        Self { ending, payload, was_slow: false }
    }

    pub(crate) fn was_slow(&self) -> bool {
        self.was_slow
    }

    pub fn same_as(&self, other: &Self) -> bool {
        self.ending == other.ending && self.payload == other.payload
    }

    /// Exhausting a limit is a difference only if the other side needs under a tenth of it. Two sides that
    /// both exhaust it, and got unequally far, were merely stopped at different moments.
    pub fn is_comparable_with(&self, other: &Self) -> bool {
        match [self, other].map(|reply| reply.ending == Ending::Exhausted) {
            [true, true] => self.payload == other.payload,
            [true, false] => !other.was_slow,
            [false, true] => !self.was_slow,
            [false, false] => true,
        }
    }

    /// The payload as a list of records. A request that ended early may have cut the last one short.
    pub fn records<T: BorshDeserialize>(&self) -> Result<Vec<T>> {
        let (mut rest, mut records) = (&self.payload[..], Vec::new());
        while !rest.is_empty() {
            match T::deserialize(&mut rest) {
                Ok(record) => records.push(record),
                Err(_) if self.ending != Ending::Returned => break,
                Err(cause) => return Err(Error::Probe(format!("unreadable reply: {cause}"))),
            }
        }
        Ok(records)
    }
}
