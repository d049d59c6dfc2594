//! Which types of value a tree says that a schema admits. Chat formats read a tool call's arguments by the answer.

use super::{simplify, site};
use crate::grammar::request::{self, Record};
use pinproof_core::probe::Reply;
use pinproof_core::{Difference, Examination, Result, Sides, narrow};
use pinproof_reports::{Class, Observation, Signature, text};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::fmt;

/// In the order of the probe's answers.
const ANSWERS: [&str; 8] = ["null", "boolean", "integer", "number", "string", "array", "object", "unquoted text"];

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TypesCase {
    pub types_of: Value,
}

impl fmt::Display for TypesCase {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "the types of {}", text::line(&self.types_of.to_string(), 200))
    }
}

#[derive(PartialEq)]
struct Answer {
    summary: String,
    is_given: bool,
    is_fatal: bool,
}

impl Answer {
    fn read(reply: Reply) -> Result<Self> {
        let is_fatal = reply.ending.is_fatal();
        let Some(Record::Types(admitted)) = reply.records()?.pop() else {
            return Ok(Self { summary: reply.ending.describe(), is_given: false, is_fatal });
        };
        let names: Vec<&str> = ANSWERS.into_iter().zip(admitted).filter_map(|(name, is)| is.then_some(name)).collect();
        Ok(Self { summary: format!("admits [{}]", names.join(", ")), is_given: true, is_fatal })
    }

    fn of_both(schema: &Value, sides: &mut Sides) -> Result<Option<[Self; 2]>> {
        request::ask_both(&request::types(schema), sides, Self::read)
    }

    fn kind(&self) -> &str {
        if self.is_given { "answers" } else { &self.summary }
    }
}

pub fn examine(case: &TypesCase, sides: &mut Sides) -> Result<Examination<TypesCase>> {
    let Some(mut answers) = Answer::of_both(&case.types_of, sides)? else { return Ok(Examination::not_compared()) };
    if answers[0] == answers[1] {
        return Ok(Examination { is_refused: !answers[0].is_given, ..Examination::of(Vec::new()) });
    }
    let schema = narrow(case.types_of.clone(), simplify::simpler, |candidate| {
        let again = Answer::of_both(&candidate, sides)?
            .filter(|again| again[0] != again[1] && (0..2).all(|side| again[side].kind() == answers[side].kind()));
        Ok(again.map(|again| answers = again).map(|()| candidate))
    })?;
    // Conversion reads schemas in the same way, and names the keyword that a side stops at.
    let is_answered = answers.iter().all(|answer| answer.is_given);
    let site = if is_answered { site::site(&schema) } else { "reading a schema".into() };
    Ok(Examination::of(vec![Difference::new(
        Signature::new("value types", &site, answers[0].kind(), answers[1].kind()),
        Class::of_difference(answers[0].is_fatal, answers[1].is_fatal),
        TypesCase { types_of: schema },
        answers.each_ref().map(|answer| Observation::new(&answer.summary, "")),
    )]))
}
