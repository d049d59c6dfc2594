//! The grammar engine: hand-written GBNF, lazy triggers, and token masks.

mod attribute;
mod generate;
mod judge;
mod malformed;
mod overlap;
mod reference;
mod script;
mod trace;
mod writer;

pub use generate::generate;
pub use script::Script;
pub use trace::{LOADS, REFUSES};
pub use writer::repetition;

use pinproof_core::probe::Probe;
use pinproof_core::{Examination, Result, Sides};
use pinproof_llama::vocabulary::Token;
use script::Step;
use trace::Trace;

pub fn examine(script: &Script, sides: &mut Sides) -> Result<Examination<Script>> {
    let Some(traces) = Trace::of_both(script, true, sides)? else { return Ok(Examination::not_compared()) };
    let differences = judge::judge(script, &traces).into_iter().map(|found| attribute::attribute(found, sides));
    let is_refused = traces.iter().all(|trace| trace.is_parsed != Some(true));
    Ok(Examination { is_refused, ..Examination::of(differences.collect::<Result<_>>()?) })
}

pub fn failed_canary(probe: &mut Probe) -> Result<Option<String>> {
    let script = Script::of("root ::= \"a\" [b-c]".into(), vec![Step::Accept(Token::byte(b'a'))]);
    let trace = Trace::read(probe.ask(&super::request::run(&script, false))?)?;
    let allowed = trace
        .last_mask()
        .map(|mask| [Token::byte(b'a'), Token::byte(b'c'), Token::END].map(|token| mask.allows(token)));
    Ok((allowed != Some([false, true, false])).then(|| format!("{script} must allow 'c', and neither 'a' nor the end")))
}
