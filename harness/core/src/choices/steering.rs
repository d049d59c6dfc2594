//! Choices that a fuzzer steers.
//!
//! A generator picks most numbers and texts from short lists, and what the subject compares them with is on none of
//! those. So it marks where any value would be legal. Steered choices draw once more at each mark, zero for the usual
//! value, and note what stands there. Other choices draw nothing, so a mark never changes an audit's cases.

use super::{Choices, Source, Tape};
use std::ops::{Range, RangeInclusive};

/// A real number is steered as a whole number of these.
const REAL_STEP: f64 = 1e-6;
/// Longer texts are left to their generator.
const MOST_CHARACTERS: usize = 600;

/// A number or a text of the case, and the choices that set it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Slot {
    pub place: Range<usize>,
    pub kind: SlotKind,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum SlotKind {
    /// Drawn from its range.
    Counted {
        value: i64,
        range: RangeInclusive<i64>,
    },
    /// Put in the place of the generator's own.
    Whole {
        value: i64,
        range: RangeInclusive<i64>,
    },
    /// The same, in millionths.
    Real {
        value: i64,
        range: RangeInclusive<i64>,
    },
    Text(String),
}

impl Slot {
    /// The choices that put the nearest legal number here.
    pub fn choices_for_number(&self, number: i128) -> Vec<u64> {
        let nearest = |range: &RangeInclusive<i64>| number.clamp((*range.start()).into(), (*range.end()).into()) as i64;
        match &self.kind {
            SlotKind::Counted { range, .. } => vec![nearest(range).abs_diff(*range.start())],
            SlotKind::Whole { range, .. } | SlotKind::Real { range, .. } => vec![folded(nearest(range))],
            SlotKind::Text(_) => Self::choices_for_text(&number.to_string()),
        }
    }

    pub fn choices_for_text(text: &str) -> Vec<u64> {
        let characters = text.chars().take(MOST_CHARACTERS).flat_map(|character| [1, u64::from(character)]);
        [1].into_iter().chain(characters).chain((text.chars().count() < MOST_CHARACTERS).then_some(0)).collect()
    }
}

/// 0, -1, 1, -2 as 1, 2, 3, 4, so that a number shrinks towards zero.
fn folded(number: i64) -> u64 {
    (((number << 1) ^ (number >> 63)) as u64).saturating_add(1)
}

fn unfolded(choice: u64) -> Option<i64> {
    choice.checked_sub(1).map(|zigzag| (zigzag >> 1) as i64 ^ -((zigzag & 1) as i64))
}

impl Tape {
    pub fn texts(&self) -> impl Iterator<Item = (&Slot, &str)> {
        self.slots
            .iter()
            .filter_map(|slot| if let SlotKind::Text(text) = &slot.kind { Some((slot, &**text)) } else { None })
    }

    /// The bytes from which steered choices draw these values again.
    pub fn to_bytes(&self) -> Vec<u8> {
        let bytes =
            |(value, most): (&u64, &u64)| value.to_be_bytes().into_iter().skip(most.leading_zeros() as usize / 8);
        self.values.iter().zip(&self.limits).flat_map(bytes).collect()
    }
}

impl<'a> Choices<'a> {
    pub fn steered(self) -> Self {
        Self { is_steered: true, ..self }
    }

    /// Replays `values`, and goes on at random.
    pub fn continuing(values: &'a [u64], seed: u64) -> Self {
        Self::new(Source::Continued(values, fastrand::Rng::with_seed(seed)))
    }

    pub fn is_steered(&self) -> bool {
        self.is_steered
    }

    fn note(&mut self, start: usize, kind: SlotKind) {
        self.tape.slots.push(Slot { place: start..self.tape.values.len(), kind });
    }

    /// The number that the last choice stands for.
    pub(super) fn counted_from(&mut self, least: u32, drawn: u64) -> u32 {
        let value = least + drawn as u32;
        if let Some(most) = self.tape.limits.last().filter(|most| **most > 1) {
            let range = least.into()..=i64::from(least) + *most as i64;
            self.note(self.tape.values.len() - 1, SlotKind::Counted { value: value.into(), range });
        }
        value
    }

    /// A choice up to `most` that only a fuzzer makes other than zero.
    pub fn unusual(&mut self, most: u64) -> u64 {
        if self.is_steered { self.draw(most, |_| 0) } else { 0 }
    }

    /// A span that only steered choices have, so that a fuzzer can redraw a part and keep the marks behind it.
    pub fn span_if_steered<T>(&mut self, make: impl FnOnce(&mut Self) -> T) -> T {
        if self.is_steered { self.span(make) } else { make(self) }
    }

    fn other_number(&mut self, range: &RangeInclusive<i64>) -> Option<i64> {
        let most = folded(*range.start()).max(folded(*range.end()));
        unfolded(self.unusual(most)).map(|number| number.clamp(*range.start(), *range.end()))
    }

    /// `usual`, or any number in the range that a fuzzer puts here.
    pub fn or_any<T: Copy + Into<i64> + TryFrom<i64>>(&mut self, usual: T, range: RangeInclusive<T>) -> T {
        if !self.is_steered {
            return usual;
        }
        let range = (*range.start()).into()..=(*range.end()).into();
        let value = self.other_number(&range).unwrap_or(usual.into());
        self.note(self.tape.values.len() - 1, SlotKind::Whole { value, range });
        T::try_from(value).unwrap_or(usual)
    }

    pub fn pick_or_any<T: Copy + Into<i64> + TryFrom<i64>>(&mut self, usual: &[T], range: RangeInclusive<T>) -> T {
        let usual = self.pick(usual);
        self.or_any(usual, range)
    }

    /// The same for a real number.
    pub fn or_any_real(&mut self, usual: f32, range: RangeInclusive<f32>) -> f32 {
        if !self.is_steered {
            return usual;
        }
        let steps = |real: f32| (f64::from(real) / REAL_STEP).round() as i64;
        let range = steps(*range.start())..=steps(*range.end());
        let other = self.other_number(&range);
        let value = other.unwrap_or(steps(usual).clamp(*range.start(), *range.end()));
        self.note(self.tape.values.len() - 1, SlotKind::Real { value, range });
        other.map_or(usual, |steps| (steps as f64 * REAL_STEP) as f32)
    }

    /// The same for a text. It never gains a NUL, which would end it in C.
    pub fn or_any_text(&mut self, usual: impl Into<String>) -> String {
        let usual = usual.into();
        if !self.is_steered || usual.len() > MOST_CHARACTERS {
            return usual;
        }
        let start = self.tape.values.len();
        let character = |choices: &mut Self| {
            char::from_u32(choices.unusual(char::MAX.into()) as u32).filter(|drawn| *drawn != '\0').unwrap_or('a')
        };
        let text = self.span(|choices| match choices.unusual(1) {
            0 => usual,
            _ => choices.list(0..=MOST_CHARACTERS, 0, character).into_iter().collect(),
        });
        self.note(start, SlotKind::Text(text.clone()));
        text
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use arbitrary::Unstructured;

    type Case = (u32, i32, f32, String, bool);

    fn generate(mut choices: Choices) -> (Case, Tape) {
        let (count, size, real) =
            (choices.range(5..=900), choices.or_any(7, -9..=70_000), choices.or_any_real(0.5, 0.0..=2.0));
        ((count, size, real, choices.or_any_text("a"), choices.chance(50)), choices.into_tape())
    }

    #[test]
    fn marks_change_nothing_unless_they_are_steered() {
        let ((plain, tape), (steered, _)) =
            (generate(Choices::seeded(1, 2)), generate(Choices::seeded(1, 2).steered()));
        assert_eq!((plain, tape.values.len()), (steered, 2));
    }

    #[test]
    fn each_slot_takes_what_is_put_there_and_bytes_give_it_again() {
        let (_, tape) = generate(Choices::replaying(&[0, 0, 0, 0, 1]).steered());
        let mut values = tape.values.clone();
        values.splice(tape.slots[3].place.clone(), Slot::choices_for_text("é😀"));
        for (slot, number) in tape.slots.iter().zip([777, -12, 731_000]) {
            values.splice(slot.place.clone(), slot.choices_for_number(number));
        }
        let (case, tape) = generate(Choices::replaying(&values).steered());
        assert_eq!(case, (777, -9, 0.731, "é😀".into(), true));
        assert_eq!(generate(Choices::from_bytes(Unstructured::new(&tape.to_bytes())).steered()), (case, tape));
    }
}
