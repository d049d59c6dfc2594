//! Which tokens a grammar allows, by its definition.

use super::script::Script;
use crate::grammar::gbnf::{Gbnf, Matcher, State};
use crate::grammar::request::Action;
use pinproof_llama::vocabulary::Token;

/// Follows a script. It has no opinion on lazy grammars and token terminals, whose meaning has
/// changed between revisions, nor after a token that it would not have allowed.
pub struct Reference<'a> {
    matcher: Option<Matcher<'a>>,
    /// The state, and the bytes of a character that is not yet whole.
    place: Option<(State, Vec<u8>)>,
}

impl<'a> Reference<'a> {
    pub fn new(script: &Script, grammar: Option<&'a Gbnf>) -> Self {
        let matcher = grammar.filter(|grammar| script.lazy.is_none() && !grammar.matches_tokens()).map(Matcher::new);
        let mut reference = Self { matcher, place: None };
        reference.follow(Action::Reset);
        reference
    }

    pub fn applies(&self) -> bool {
        self.matcher.is_some()
    }

    pub fn follow(&mut self, action: Action) {
        match action {
            Action::Reset => self.place = self.matcher.as_mut().map(|matcher| (matcher.start(), Vec::new())),
            Action::Accept(token) => self.place = self.after(token).filter(|_| !token.is_end() && token.piece() != [0]),
            Action::Clone => {}
        }
    }

    pub fn allows(&mut self, token: Token) -> Option<bool> {
        let (state, pending) = self.place.as_ref()?;
        let verdict = match token {
            _ if token.is_end() => state.is_complete && pending.is_empty(),
            // Engines differ on whether these are text at all.
            _ if token.is_special() || token.piece() == [0] => return None,
            _ => self.after(token).is_some(),
        };
        self.matcher.as_ref().filter(|matcher| !matcher.has_given_up()).map(|_| verdict)
    }

    fn after(&mut self, token: Token) -> Option<(State, Vec<u8>)> {
        let ((state, pending), matcher) = self.place.as_ref().zip(self.matcher.as_mut())?;
        let first = u32::from(token.piece()[0]);
        // Most tokens fail at once, and this spares them the work below.
        if pending.is_empty() && first < 0x80 && !matcher.allows_any(state, first, first) {
            return None;
        }
        let bytes = [pending, token.piece()].concat();
        let (whole, rest) = match str::from_utf8(&bytes) {
            Err(error) if error.error_len().is_some() => return None,
            Err(error) => bytes.split_at(error.valid_up_to()),
            Ok(_) => (&bytes[..], &[][..]),
        };
        let (state, _) = matcher.read(state, str::from_utf8(whole).ok()?);
        let goes_on = completions(rest).map_or(!state.is_dead(), |(low, high)| matcher.allows_any(&state, low, high));
        goes_on.then(|| (state, rest.to_vec()))
    }
}

/// The range of the characters whose UTF-8 starts with these bytes.
fn completions(start: &[u8]) -> Option<(u32, u32)> {
    let (lead, rest) = start.split_first()?;
    let length = lead.leading_ones();
    let known = rest.iter().fold(u32::from(lead & (0x7F >> length)), |bits, byte| bits << 6 | u32::from(byte & 0x3F));
    let open_bits = 6 * (length - start.len() as u32);
    let smallest_of_length = [0x80, 0x800, 0x1_0000][length as usize - 2];
    Some(((known << open_bits).max(smallest_of_length), ((known + 1) << open_bits) - 1))
}
