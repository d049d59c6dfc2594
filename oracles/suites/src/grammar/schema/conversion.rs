//! What one side makes of a schema, and of texts under its grammar.

use crate::grammar::request::{self, Record};
use pinproof_core::probe::{Ending, Probe, Reply};
use pinproof_core::{Result, Sides};
use serde_json::Value;

#[derive(Clone, Debug, PartialEq)]
pub enum Kind {
    Works,
    /// The converter gave a grammar that the same tree's engine refuses.
    DoesNotParse,
    Stopped(Ending),
}

impl Kind {
    pub fn describe(&self) -> String {
        match self {
            Self::Works => "converts".into(),
            Self::DoesNotParse => "gives a grammar that does not parse".into(),
            Self::Stopped(ending) => ending.describe(),
        }
    }

    pub fn is_refusal(&self) -> bool {
        matches!(self, Self::Stopped(Ending::Threw(_)))
    }

    /// Wrong whatever the schema is.
    pub fn is_broken(&self) -> bool {
        *self != Self::Works && !self.is_refusal()
    }
}

/// How far a text got.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Fed {
    pub bytes: usize,
    pub is_accepted: bool,
}

pub struct Conversion {
    pub kind: Kind,
    pub grammar: String,
    /// Shorter than the list of texts if the engine stopped.
    pub fed: Vec<Fed>,
    pub ending: Ending,
}

impl Conversion {
    pub fn of(schema: &Value, texts: &[&str], probe: &mut Probe) -> Result<Self> {
        Self::read(probe.ask(&request::convert(schema, texts))?)
    }

    pub fn of_both(schema: &Value, texts: &[&str], sides: &mut Sides) -> Result<Option<[Self; 2]>> {
        request::ask_both(&request::convert(schema, texts), sides, Self::read)
    }

    fn read(reply: Reply) -> Result<Self> {
        let records = reply.records()?;
        let mut conversion = Self {
            kind: Kind::Stopped(reply.ending.clone()),
            grammar: String::new(),
            fed: Vec::new(),
            ending: reply.ending,
        };
        for record in records {
            match record {
                Record::Grammar(text) => conversion.grammar = String::from_utf8_lossy(&text).into_owned(),
                Record::Parsed(is_parsed) => conversion.kind = if is_parsed { Kind::Works } else { Kind::DoesNotParse },
                Record::Fed { bytes, is_complete } => {
                    conversion.fed.push(Fed { bytes: bytes as usize, is_accepted: is_complete })
                }
                Record::Mask(_) | Record::Action(_) | Record::Types(_) => {}
            }
        }
        Ok(conversion)
    }
}
