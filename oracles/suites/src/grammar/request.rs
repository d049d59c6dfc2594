//! What the grammar probe is asked, and what it answers. `probe/grammar.cpp` mirrors these types.

use super::engine::Script;
use borsh::{BorshDeserialize, BorshSerialize};
use pinproof_core::probe::{Reply, Request};
use pinproof_core::{Result, Sides};
use pinproof_llama::vocabulary::{self, Token};
use serde_json::Value;
use std::time::Duration;

/// Converting and parsing take well under a tenth of this.
const SET_UP: Duration = Duration::from_millis(24);
const PER_SOURCE_BYTE: Duration = Duration::from_micros(20);
const PER_TOKEN: Duration = Duration::from_micros(100);
const PER_MASK: Duration = Duration::from_millis(1);

#[derive(BorshSerialize)]
enum Job<'a> {
    /// Convert, parse, and feed each text to the grammar byte by byte.
    Convert {
        schema: &'a str,
        texts: Vec<Vec<Token>>,
    },
    Run {
        every_mask: bool,
        script: &'a Script,
    },
    Types {
        schema: &'a str,
    },
}

#[derive(BorshSerialize)]
struct Message<'a> {
    vocabulary_size: u32,
    end: Token,
    job: Job<'a>,
}

#[derive(Debug, BorshDeserialize)]
pub enum Record {
    Grammar(Vec<u8>),
    Parsed(bool),
    /// How many bytes of a text the grammar let through, and whether it may end there.
    Fed {
        bytes: u32,
        is_complete: bool,
    },
    Mask(Mask),
    Action(Action),
    /// For each type of value, whether the schema admits it.
    Types(Vec<bool>),
}

/// What was done between two masks.
#[derive(Clone, Copy, Debug, PartialEq, BorshDeserialize)]
pub enum Action {
    Accept(Token),
    Reset,
    Clone,
}

/// One bit for each token of the vocabulary.
#[derive(Clone, Debug, PartialEq, Hash, BorshDeserialize)]
pub struct Mask(Vec<u8>);

impl Mask {
    pub fn allows(&self, token: Token) -> bool {
        self.0.get(token.id() as usize / 8).is_some_and(|byte| byte >> (token.id() % 8) & 1 == 1)
    }
}

/// Base's reply and head's, as `read` makes them. `None` if a limit keeps the sides from being compared.
pub fn ask_both<T>(request: &Request, sides: &mut Sides, read: fn(Reply) -> Result<T>) -> Result<Option<[T; 2]>> {
    let [base, head] = sides.ask(request)?;
    Ok(if base.is_comparable_with(&head) { Some([read(base)?, read(head)?]) } else { None })
}

fn request(job: Job, cpu_limit: Duration) -> Request {
    Request::new(&Message { vocabulary_size: vocabulary::SIZE as u32, end: Token::END, job }, SET_UP + cpu_limit)
}

pub fn convert(schema: &Value, texts: &[&str]) -> Request {
    let schema = schema.to_string();
    let texts: Vec<Vec<Token>> = texts.iter().map(|text| text.bytes().map(Token::byte).collect()).collect();
    let limit =
        PER_SOURCE_BYTE * schema.len() as u32 + PER_TOKEN * texts.iter().map(|text| text.len() as u32 + 10).sum();
    request(Job::Convert { schema: &schema, texts }, limit)
}

pub fn types(schema: &Value) -> Request {
    let schema = schema.to_string();
    request(Job::Types { schema: &schema }, PER_SOURCE_BYTE * schema.len() as u32)
}

/// Without `every_mask`, only the last is reported.
pub fn run(script: &Script, every_mask: bool) -> Request {
    let (masks, tokens) = script.work();
    request(
        Job::Run { every_mask, script },
        PER_SOURCE_BYTE * script.grammar.len() as u32 + PER_MASK * masks + PER_TOKEN * tokens,
    )
}
