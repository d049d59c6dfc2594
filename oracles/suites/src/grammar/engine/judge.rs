//! The judge: two traces in, differences out. Their sites are filled in by `attribute`.

use super::reference::Reference;
use super::script::{Script, Step};
use super::trace::{Event, GOES_ON, LOADS, REFUSES, Trace, steps_through};
use crate::grammar::gbnf::{Gbnf, Malformed};
use crate::grammar::request::{Action, Mask};
use pinproof_core::probe::Ending;
use pinproof_llama::vocabulary::Token;
use pinproof_reports::Class;

/// What the two sides do at the end of a script.
#[derive(Clone, Debug, PartialEq)]
pub enum Symptom {
    Loading([String; 2]),
    Mask { token: Token, allowed: [bool; 2] },
    Running([String; 2]),
}

pub struct Found {
    pub script: Script,
    pub symptom: Symptom,
    /// Whether each side breaks the reference.
    pub is_wrong: [bool; 2],
}

impl Found {
    pub fn class(&self) -> Class {
        let is_shared = match &self.symptom {
            Symptom::Loading([base, head]) | Symptom::Running([base, head]) => base == head,
            Symptom::Mask { allowed, .. } => allowed[0] == allowed[1],
        };
        if is_shared { Class::Preexisting } else { Class::of_difference(self.is_wrong[0], self.is_wrong[1]) }
    }
}

pub fn judge(script: &Script, traces: &[Trace; 2]) -> Vec<Found> {
    let grammar = Gbnf::parse(&script.grammar, &script.start);
    let loading = traces.each_ref().map(Trace::loading);
    if loading == [LOADS; 2] {
        return masks(script, grammar.as_ref().ok(), traces.each_ref());
    }
    // A crash on a grammar that only one side loads must be the symptom, or narrowing would keep only the loading.
    let crashes = traces.each_ref().map(|trace| {
        let is_crash = trace.ending.is_fatal() && trace.ending != Ending::Exhausted;
        is_crash && trace.is_parsed == Some(true) && keeps_to_masks(script, trace)
    });
    if crashes.contains(&true) && loading.iter().any(|kind| kind == REFUSES) {
        let running = [0, 1].map(|side| if crashes[side] { traces[side].running() } else { REFUSES.into() });
        return vec![Found { script: script.clone(), symptom: Symptom::Running(running), is_wrong: crashes }];
    }
    let has_opinion = !matches!(grammar, Err(Malformed::TOO_DEEP))
        && Reference::new(script, grammar.as_ref().ok()).applies() == grammar.is_ok();
    let is_wrong = traces.each_ref().map(|trace| match trace.is_parsed {
        None if trace.ending.is_fatal() => true,
        // Tokens that are only partly text trip every engine, and would say nothing about this grammar.
        Some(true) if grammar.is_ok() => {
            masks(script, grammar.as_ref().ok(), [trace; 2]).iter().any(|found| !has_broken_text(found))
        }
        parsed => has_opinion && (parsed == Some(true)) != grammar.is_ok(),
    });
    let is_notable = loading[0] != loading[1] || traces[0].ending.is_fatal();
    is_notable
        .then(|| Found { script: script.clone(), symptom: Symptom::Loading(loading), is_wrong })
        .into_iter()
        .collect()
}

/// Whether the symptom involves a token that is not whole UTF-8.
pub fn has_broken_text(found: &Found) -> bool {
    let shown = if let Symptom::Mask { token, .. } = found.symptom { Some(token) } else { None };
    let accepted =
        found.script.steps.iter().filter_map(|step| if let Step::Accept(token) = step { Some(*token) } else { None });
    accepted.chain(shown).any(|token| str::from_utf8(token.piece()).is_err())
}

fn masks(script: &Script, grammar: Option<&Gbnf>, traces: [&Trace; 2]) -> Vec<Found> {
    let up_to = |place: usize| Script { steps: steps_through(&traces[0].events[..place]), ..script.clone() };
    let mut reference = Reference::new(script, grammar);
    let mut found: Vec<Found> = Vec::new();
    let mut kinds = Vec::new();
    for (place, events) in traces[0].events.iter().zip(&traces[1].events).enumerate() {
        match events {
            (Event::Action(base), Event::Action(head)) if base == head => reference.follow(*base),
            (Event::Mask(base), Event::Mask(head)) => {
                let repeated = traces.map(|trace| must_repeat(&trace.events, place));
                let is_last = place + 1 == traces[0].events.len();
                for token in Token::all().filter(|token| script.next.is_none_or(|next| is_last && next == *token)) {
                    let (allowed, defined) = ([base, head].map(|mask| mask.allows(token)), reference.allows(token));
                    let expected = repeated.map(|earlier| defined.or(earlier.map(|mask| mask.allows(token))));
                    let is_wrong = [0, 1].map(|side| expected[side].is_some_and(|expected| expected != allowed[side]));
                    // The first of each kind stands for the others, and whole text for its fragments.
                    let kind = (allowed, is_wrong, str::from_utf8(token.piece()).is_ok());
                    let is_known = kinds.contains(&kind) || kinds.contains(&(allowed, is_wrong, true));
                    if (allowed[0] != allowed[1] || is_wrong == [true; 2]) && !is_known {
                        kinds.push(kind);
                        found.push(Found { script: up_to(place), symptom: Symptom::Mask { token, allowed }, is_wrong });
                    }
                }
            }
            // The walks have parted, after a difference in the masks.
            _ => return found,
        }
    }
    let shared = traces[0].events.len().min(traces[1].events.len());
    let stopped = traces.map(|trace| (trace.events.len() == shared).then_some(trace));
    let running = stopped.map(|trace| trace.map_or(GOES_ON.into(), Trace::running));
    // Accepting a token that the mask refused is the caller's fault, and any ending is a fair answer.
    let is_wrong = [0, 1].map(|side| running[side] != GOES_ON && keeps_to_masks(script, traces[side]));
    if running[0] != running[1] || (is_wrong[0] && traces[0].ending.is_fatal()) {
        found.push(Found { script: up_to(shared), symptom: Symptom::Running(running), is_wrong });
    }
    found
}

/// Whether every accepted token was allowed by the mask just before it. A grammar that awaits its trigger promises nothing.
pub fn keeps_to_masks(script: &Script, trace: &Trace) -> bool {
    script.lazy.is_none()
        && trace.events.windows(2).all(|pair| match pair {
            [before, Event::Action(Action::Accept(token))] => {
                matches!(before, Event::Mask(mask) if mask.allows(*token))
            }
            _ => true,
        })
}

/// The earlier mask that this one must equal: the first after a reset, the last after a clone.
fn must_repeat(events: &[Event], place: usize) -> Option<&Mask> {
    let earlier = match &events[..place] {
        [first, .., Event::Action(Action::Reset)] => first,
        [.., last, Event::Action(Action::Clone)] => last,
        _ => return None,
    };
    if let Event::Mask(mask) = earlier { Some(mask) } else { None }
}

#[cfg(test)]
mod tests;
