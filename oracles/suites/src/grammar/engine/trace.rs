//! What one side did with a script.

use super::script::{Script, Step};
use crate::grammar::request::{self, Action, Mask, Record};
use pinproof_core::probe::{Ending, Reply};
use pinproof_core::{Result, Sides};

pub const LOADS: &str = "loads";
pub const REFUSES: &str = "refuses";
pub const GOES_ON: &str = "goes on";

#[derive(Debug, PartialEq)]
pub enum Event {
    Mask(Mask),
    Action(Action),
}

pub struct Trace {
    /// `None` if the engine never came back from building the grammar.
    pub is_parsed: Option<bool>,
    pub events: Vec<Event>,
    pub ending: Ending,
}

impl Trace {
    pub fn read(reply: Reply) -> Result<Self> {
        let (mut is_parsed, mut events) = (None, Vec::new());
        for record in reply.records()? {
            match record {
                Record::Parsed(parsed) => is_parsed = Some(parsed),
                Record::Mask(mask) => events.push(Event::Mask(mask)),
                Record::Action(action) => events.push(Event::Action(action)),
                Record::Grammar(_) | Record::Fed { .. } | Record::Types(_) => {}
            }
        }
        Ok(Self { is_parsed, events, ending: reply.ending })
    }

    pub fn of_both(script: &Script, every_mask: bool, sides: &mut Sides) -> Result<Option<[Self; 2]>> {
        request::ask_both(&request::run(script, every_mask), sides, Self::read)
    }

    /// How building the grammar went.
    pub fn loading(&self) -> String {
        match self.is_parsed {
            Some(true) => LOADS.into(),
            Some(false) => REFUSES.into(),
            None => self.ending.describe(),
        }
    }

    /// How the script went, once the grammar was built.
    pub fn running(&self) -> String {
        if self.ending == Ending::Returned { GOES_ON.into() } else { self.ending.describe() }
    }

    pub fn last_mask(&self) -> Option<&Mask> {
        match (self.events.last(), &self.ending) {
            (Some(Event::Mask(mask)), Ending::Returned) => Some(mask),
            _ => None,
        }
    }
}

/// The steps that lead through these events, with every walk spelled out.
pub fn steps_through(events: &[Event]) -> Vec<Step> {
    const SPELLED_OUT: usize = 4;
    let actions: Vec<Action> = events
        .iter()
        .filter_map(|event| if let Event::Action(action) = event { Some(*action) } else { None })
        .collect();
    let steps = actions.chunk_by(PartialEq::eq).flat_map(|run| match run[0] {
        Action::Accept(token) if run.len() > SPELLED_OUT => vec![Step::Repeat(token, run.len() as u32)],
        Action::Accept(token) => vec![Step::Accept(token); run.len()],
        Action::Reset => vec![Step::Reset],
        Action::Clone => vec![Step::Clone],
    });
    steps.collect()
}
