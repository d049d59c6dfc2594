//! The numbers of a case that can be turned one at a time, including those inside its texts.

use fastrand::Rng;
use pinproof_core::{Slot, SlotKind, Tape};
use std::ops::Range;

const LONGEST_PADDING: i128 = 600;

pub struct Knob<'a> {
    tape: &'a Tape,
    slot: &'a Slot,
    part: Part<'a>,
    pub value: i128,
}

enum Part<'a> {
    Whole,
    /// Each with the text and the bytes of it that it stands for.
    Digits(&'a str, Range<usize>),
    Character(&'a str, Range<usize>),
    Length(&'a str),
}

/// The tape with other choices in a slot.
pub fn with(tape: &Tape, slot: &Slot, choices: Vec<u64>) -> Vec<u64> {
    [&tape.values[..slot.place.start], &choices, &tape.values[slot.place.end..]].concat()
}

impl<'a> Knob<'a> {
    /// Of each text's characters, one is taken: as often one at an end as any.
    pub fn all(tape: &'a Tape, rng: &mut Rng) -> Vec<Self> {
        let mut knobs = Vec::new();
        for slot in &tape.slots {
            let mut add = |part, value| knobs.push(Self { tape, slot, part, value });
            match &slot.kind {
                SlotKind::Counted { value, .. } | SlotKind::Whole { value, .. } | SlotKind::Real { value, .. } => {
                    add(Part::Whole, (*value).into())
                }
                SlotKind::Text(text) => {
                    add(Part::Length(text), text.chars().count() as i128);
                    let ends = [text.char_indices().next(), text.char_indices().next_back()];
                    let any = rng.choice(Vec::from_iter(text.char_indices()));
                    if let Some((at, character)) = if rng.bool() { any } else { ends[rng.usize(..2)] } {
                        add(Part::Character(text, at..at + character.len_utf8()), u32::from(character).into());
                    }
                    for digits in text.split(|character: char| !character.is_ascii_digit()) {
                        let at = digits.as_ptr().addr() - text.as_ptr().addr();
                        let number = digits.parse::<u64>().into_iter();
                        number.for_each(|number| add(Part::Digits(text, at..at + digits.len()), number.into()));
                    }
                }
            }
        }
        knobs
    }

    pub fn is_real(&self) -> bool {
        matches!(self.slot.kind, SlotKind::Real { .. })
    }

    /// The legal value that is nearest.
    pub fn nearest(&self, value: i128) -> i128 {
        let (least, most) = match (&self.part, &self.slot.kind) {
            (_, SlotKind::Counted { range, .. } | SlotKind::Whole { range, .. } | SlotKind::Real { range, .. }) => {
                ((*range.start()).into(), (*range.end()).into())
            }
            (Part::Character(..), _) => (1, u32::from(char::MAX).into()),
            (Part::Length(_), _) => (0, LONGEST_PADDING),
            _ => (0, u64::MAX.into()),
        };
        value.clamp(least, most)
    }

    /// The case's choices with this knob at `value`.
    pub fn turned(&self, value: i128) -> Vec<u64> {
        let value = self.nearest(value);
        let replaced =
            |text: &str, bytes: &Range<usize>, new: String| [&text[..bytes.start], &new, &text[bytes.end..]].concat();
        let text = match &self.part {
            Part::Whole => return with(self.tape, self.slot, self.slot.choices_for_number(value)),
            Part::Digits(text, bytes) => replaced(text, bytes, value.to_string()),
            Part::Character(text, bytes) => replaced(text, bytes, char::from_u32(value as u32).unwrap_or('a').into()),
            Part::Length(text) => {
                let padding = std::iter::repeat(text.chars().next_back().unwrap_or('a'));
                text.chars().chain(padding).take(value as usize).collect()
            }
        };
        with(self.tape, self.slot, Slot::choices_for_text(&text))
    }
}
