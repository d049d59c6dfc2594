//! Making a new case from an old one, by editing its choices along the spans and slots that the generator marked.
//!
//! An edit of bytes moves every later choice to another draw, which amounts to a random case. These edits keep the rest.

use crate::knobs::{self, Knob};
use crate::solve::Observed;
use fastrand::Rng;
use pinproof_core::{Choices, Slot, Tape, digest};
use std::ops::Range;

const DONORS: usize = 256;
const REMEMBERED: usize = 512;
const LONGEST_TEXT: usize = 400;

/// What edits take their new parts from. All of it is bounded.
pub struct Material {
    /// The latest cases that reached a new branch.
    donors: Vec<Tape>,
    /// What the subject compared with, each at a place that its hash gives.
    numbers: Vec<Option<i64>>,
    words: Vec<String>,
    /// The numbers in the lines that changed.
    constants: Vec<f64>,
}

/// The generator, and libFuzzer's own mutations of bytes.
pub trait Tools {
    fn generate(&mut self, choices: Choices) -> Option<Tape>;
    fn mutate_bytes(&mut self, bytes: &[u8], most: usize) -> Vec<u8>;
    fn material(&self) -> &Material;
}

impl Material {
    pub fn new(constants: &[f64]) -> Self {
        let (numbers, words) = (vec![None; REMEMBERED], vec![String::new(); REMEMBERED]);
        Self { donors: Vec::new(), numbers, words, constants: constants.to_vec() }
    }

    pub fn add(&mut self, tape: &Tape) {
        self.donors.insert(0, tape.clone());
        self.donors.truncate(DONORS);
    }

    pub fn note(&mut self, observed: &Observed) {
        let place = |hash: u64| (hash >> 32) as usize % REMEMBERED;
        // Where an operand is a constant, it is the first.
        for (target, [first, _]) in observed.comparisons.iter().filter_map(|(target, own)| Some((target, own.miss?))) {
            self.numbers[place(digest(target))] = Some(first as i64);
        }
        observed.words.iter().flatten().for_each(|word| self.words[place(digest(word))].clone_from(word));
    }

    fn number(&self, knob: &Knob, rng: &mut Rng) -> i128 {
        let (unit, sign) = (if knob.is_real() { 1e6 } else { 1.0 }, if rng.u8(..6) == 0 { -1 } else { 1 });
        let known = match rng.u8(..8) {
            0 => rng.choice(&self.constants).map(|constant| (constant * unit) as i128),
            1 if !knob.is_real() => (0..8).find_map(|_| *rng.choice(&self.numbers)?).map(i128::from),
            2 => Some(knob.value + i128::from(rng.i8(-8..=8)) * (unit / 20.0).max(1.0) as i128),
            3 if !knob.is_real() => Some(sign * (1 << rng.u32(..64))),
            _ => None,
        };
        let bits = if knob.is_real() { rng.u32(14..24) } else { rng.u32(1..=12).max(rng.u32(..64).saturating_sub(30)) };
        known.map_or(sign * i128::from(rng.u64(..1 << bits)), |known| {
            known.saturating_add([0, 0, 1, -1][rng.usize(..4)])
        })
    }

    /// A compared word, or a part of another case's text.
    fn phrase(&self, rng: &mut Rng) -> String {
        let donated = rng.choice(&self.donors).and_then(|donor| rng.choice(Vec::from_iter(donor.texts())));
        match donated.filter(|_| rng.bool()) {
            Some((_, text)) => text[piece(text, rng)].into(),
            None => (0..8)
                .find_map(|_| rng.choice(&self.words).filter(|word| !word.is_empty()))
                .cloned()
                .unwrap_or_default(),
        }
    }
}

/// Some characters in a row, mostly few.
fn piece(text: &str, rng: &mut Rng) -> Range<usize> {
    let start = text.floor_char_boundary(rng.usize(..=text.len()));
    let most = 1 << rng.u32(..6);
    start..text.floor_char_boundary(start + rng.usize(..=most))
}

/// One edit of `tape`. `None` if the one that was chosen does not apply.
pub fn edit(tape: &Tape, tools: &mut impl Tools, rng: &mut Rng) -> Option<Vec<u64>> {
    let spliced = |old: Range<usize>, new: &[u64]| [&tape.values[..old.start], new, &tape.values[old.end..]].concat();
    let span = rng.choice(&tape.spans).cloned().unwrap_or(0..0);
    match rng.u8(..20) {
        0..6 => redrawn(tape, tools, rng),
        6 => Some(spliced(span, &[])),
        7 => Some(spliced(span.start..span.start, &tape.values[span].repeat(rng.usize(1..=2)))),
        8..10 => {
            // Spans that start with draws of the same sizes are likely to be the same kind of part.
            let (donor, shape) = (rng.choice(&tools.material().donors)?, tape.limits.get(span.start..span.start + 2)?);
            let is_alike = |other: &&Range<usize>| donor.limits[(*other).clone()].starts_with(shape);
            let part = &donor.values[rng.choice(Vec::from_iter(donor.spans.iter().filter(is_alike)))?.clone()];
            Some(spliced(if rng.bool() { span } else { span.start..span.start }, part))
        }
        10..14 => {
            let knobs = Knob::all(tape, rng);
            let knob = rng.choice(&knobs)?;
            Some(knob.turned(tools.material().number(knob, rng)))
        }
        14..19 => {
            let (slot, text) = rng.choice(Vec::from_iter(tape.texts()))?;
            let text = match rng.u8(..8) {
                0 => tools.material().phrase(rng),
                1..4 => {
                    let old = piece(text, rng);
                    let end = if rng.bool() { old.start } else { old.end };
                    [&text[..old.start], &tools.material().phrase(rng), &text[end..]].concat()
                }
                _ => String::from_utf8_lossy(&tools.mutate_bytes(text.as_bytes(), LONGEST_TEXT)).into_owned(),
            };
            Some(knobs::with(tape, slot, Slot::choices_for_text(&text)))
        }
        _ => {
            let bytes = tape.to_bytes();
            let bytes = tools.mutate_bytes(&bytes, bytes.len() + 16);
            tools.generate(Choices::from_bytes(arbitrary::Unstructured::new(&bytes))).map(|tape| tape.values)
        }
    }
}

/// Draws anew from some choice to the end of the part that holds it, and keeps all that follows that part.
fn redrawn(tape: &Tape, tools: &mut impl Tools, rng: &mut Rng) -> Option<Vec<u64>> {
    let in_text = |place: &usize| tape.texts().any(|(slot, _)| slot.place.contains(place));
    let place = (0..4).filter_map(|_| rng.choice(0..tape.values.len())).find(|place| !in_text(place))?;
    let mut start = tape.values[..place].to_vec();
    // Otherwise the generator's own weights decide, which seldom give its rare options.
    start.extend((rng.u8(..3) == 0 && tape.limits[place] <= u8::MAX.into()).then(|| rng.u64(..=tape.limits[place])));
    let new = tools.generate(Choices::continuing(&start, rng.u64(..)))?;
    // Spans are listed as they end, so the first that holds the place is the innermost.
    let ends =
        |tape: &Tape| Vec::from_iter(tape.spans.iter().filter(|span| span.contains(&place)).map(|span| span.end));
    // An answer to "one more?" also decides how many parts follow, so then the part around them all is taken.
    let level = usize::from(tape.limits[place] == 1);
    Some(match ends(tape).get(level).copied().zip(ends(&new).get(level).copied()) {
        Some((old_end, new_end)) => [&new.values[..new_end], &tape.values[old_end..]].concat(),
        None => new.values,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    struct Toy(Material);

    fn generate(choices: Choices) -> ((Vec<u32>, u32), Tape) {
        let mut choices = choices.steered();
        let case =
            (choices.span(|choices| choices.list(0..=6, 60, |choices| choices.range(0..=99))), choices.range(0..=9999));
        (case, choices.into_tape())
    }

    impl Tools for Toy {
        fn generate(&mut self, choices: Choices) -> Option<Tape> {
            Some(generate(choices).1)
        }

        fn mutate_bytes(&mut self, bytes: &[u8], _: usize) -> Vec<u8> {
            bytes.to_vec()
        }

        fn material(&self) -> &Material {
            &self.0
        }
    }

    #[test]
    fn redrawing_an_item_keeps_what_follows_the_list() {
        let (_, tape) = generate(Choices::replaying(&[1, 7, 1, 8, 0, 4321]));
        let (mut toy, mut rng) = (Toy(Material::new(&[])), Rng::with_seed(0));
        let cases = (0..300)
            .filter_map(|_| redrawn(&tape, &mut toy, &mut rng))
            .map(|values| generate(Choices::replaying(&values)).0);
        let changed = Vec::from_iter(cases.filter(|(list, _)| *list != [7, 8]));
        assert!(changed.iter().any(|(list, _)| list.len() > 2) && changed.iter().any(|(list, _)| list.is_empty()));
        assert!(changed.iter().all(|(_, last)| *last == 4321), "{changed:?}");
    }
}
