//! Making a comparison come out equal.
//!
//! An operand is seldom a number of the case: the subject has computed with it. So each knob is turned a little, and
//! where an operand moves, the value that closes the gap is estimated from the two points. Compared texts are put
//! where the case has the other one.

use crate::feedback::Comparison;
use crate::knobs::{self, Knob};
use fastrand::Rng;
use pinproof_core::{Slot, Tape};
use std::collections::BTreeMap;

const KNOBS_TURNED: usize = 24;
const TARGETS_PER_KNOB: usize = 2;
const SECANT_STEPS: usize = 4;
const WORDS_TRIED: usize = 8;

/// A side, and a place in its code.
pub type Target = (usize, u32);

#[derive(Default)]
pub struct Observed {
    /// Those that have seldom or never been equal.
    pub comparisons: BTreeMap<Target, Comparison>,
    pub words: Vec<[String; 2]>,
}

pub trait Trials {
    /// Runs a case. `None` if it crashes or is slow.
    fn observe(&mut self, values: &[u64], with_words: bool) -> Option<Observed>;
    fn deserves_a_try(&mut self, target: Target, rng: &mut Rng) -> bool;
    fn is_changed(&self, target: Target) -> bool;
}

impl Observed {
    fn gap(&self, target: &Target) -> Option<i128> {
        self.comparisons
            .get(target)
            .and_then(|comparison| if comparison.was_equal { Some(0) } else { comparison.gap() })
    }
}

/// Runs variations of a case that aim at its open comparisons.
pub fn study(trials: &mut impl Trials, tape: &Tape, rng: &mut Rng) -> Option<()> {
    let start = trials.observe(&tape.values, true)?;
    let swapped = with_words_swapped(tape, &start.words, rng);
    for values in rng.choose_multiple(swapped, WORDS_TRIED) {
        trials.observe(&values, false);
    }
    let knobs = Knob::all(tape, rng);
    for knob in rng.choose_multiple(&knobs, KNOBS_TURNED) {
        let step = if knob.is_real() {
            1 << rng.u32(12..19)
        } else if rng.bool() {
            1
        } else {
            1 << rng.u32(1..16).min(rng.u32(2..16))
        };
        let Some(near) =
            [step, -step].map(|step| knob.nearest(knob.value + step)).into_iter().find(|near| *near != knob.value)
        else {
            continue;
        };
        let Some(moved) = trials.observe(&knob.turned(near), false) else { continue };
        let points = |target| Some([(knob.value, start.gap(target)?), (near, moved.gap(target)?)]);
        let mut targets =
            Vec::from_iter(start.comparisons.keys().filter_map(|target| Some((*target, points(target)?))));
        targets.retain(|(_, [(_, before), (_, after)])| before != after && *before != 0 && *after != 0);
        rng.shuffle(&mut targets);
        targets.sort_by_key(|(target, _)| !trials.is_changed(*target));
        let due = Vec::from_iter(
            targets.into_iter().filter(|(target, _)| trials.deserves_a_try(*target, rng)).take(TARGETS_PER_KNOB),
        );
        for (target, points) in due {
            let mut gap_at = |value| trials.observe(&knob.turned(value), false)?.gap(&target);
            // An order is decided next to where the operands meet.
            if let Some(root) = root(knob, &start.comparisons[&target], points, &mut gap_at) {
                [root - 1, root + 1].into_iter().for_each(|beside| _ = gap_at(beside));
            }
        }
    }
    Some(())
}

/// The knob's value at which the gap is zero: as if the operand were linear in it, then also wrapped, then xor-ed.
fn root(
    knob: &Knob,
    comparison: &Comparison,
    points: [(i128, i128); 2],
    gap_at: &mut impl FnMut(i128) -> Option<i128>,
) -> Option<i128> {
    let mut last = points;
    for _ in 0..SECANT_STEPS {
        let [(from, before), (to, after)] = last;
        let slope = (after - before) as f64 / (to - from) as f64;
        let stride = if before == after {
            0
        } else {
            after.checked_mul(to - from).map_or((after as f64 / slope) as i128, |product| product / (after - before))
        };
        let guess = knob.nearest(to.saturating_sub(stride));
        if guess == to || guess == from {
            break;
        }
        match gap_at(guess) {
            Some(0) => return Some(guess),
            Some(gap) => last = [last[1], (guess, gap)],
            None => break,
        }
    }
    let flipped = comparison.miss.map(|[left, right]| knob.value ^ i128::from(left ^ right));
    // An operand that is small may be a remainder.
    let widest = comparison.miss.map_or(0, |[left, right]| left | right);
    let narrow = [8, 16].into_iter().find(|bits| *bits < comparison.bits && widest >> bits == 0);
    let guesses =
        [comparison.bits].into_iter().chain(narrow).filter_map(|bits| wrapped_root(points, bits)).chain(flipped);
    guesses.filter(|guess| !knob.is_real() && knob.nearest(*guess) == *guess).find(|guess| gap_at(*guess) == Some(0))
}

/// Solves `gap + slope * steps = 0` in numbers of this many bits, from two points that are a power of two apart.
/// Where the subject drops an operand's low bits, only a step that is larger than those has an exact slope.
fn wrapped_root([(from, before), (to, after)]: [(i128, i128); 2], bits: u32) -> Option<i128> {
    let (step, slope) = (to - from, (after - before) as u64);
    let twos = Some(slope.trailing_zeros())
        .filter(|twos| step.unsigned_abs().is_power_of_two() && *twos < bits && before.trailing_zeros() >= *twos)?;
    let odd = slope >> twos;
    // Newton's iteration doubles the bits that are right, from the three that an odd number has as its own inverse.
    let inverse = (0..5).fold(odd, |inverse, _| inverse.wrapping_mul(2u64.wrapping_sub(odd.wrapping_mul(inverse))));
    let steps = ((before >> twos) as u64).wrapping_mul(inverse);
    let root = (from as u64).wrapping_sub(steps.wrapping_mul(step as u64));
    let period = bits.min(bits - twos + step.trailing_zeros());
    Some((root & (u64::MAX >> (64 - period))).into())
}

/// For each compared pair, the case with one text where it has the other, and with it in a slot that is still empty.
fn with_words_swapped(tape: &Tape, words: &[[String; 2]], rng: &mut Rng) -> Vec<Vec<u64>> {
    let (texts, mut swapped) = (Vec::from_iter(tape.texts()), Vec::new());
    for [had, wanted] in words.iter().flat_map(|[left, right]| [[left, right], [right, left]]) {
        let holders = Vec::from_iter(texts.iter().filter(|(_, text)| !had.is_empty() && text.contains(&**had)));
        let Some((slot, text)) = rng.choice(holders) else { continue };
        let empty = rng.choice(Vec::from_iter(texts.iter().filter(|(_, text)| text.is_empty())));
        let (slot, text) = match rng.u8(..3) {
            0 => (slot, text.replacen(&**had, wanted, 1)),
            1 => (slot, wanted.clone()),
            _ => (empty.map_or(slot, |(empty, _)| empty), wanted.clone()),
        };
        swapped.push(knobs::with(tape, slot, Slot::choices_for_text(&text)));
    }
    swapped
}

#[cfg(test)]
mod tests {
    use super::*;
    use pinproof_core::Choices;

    type Case = (u32, f32, String);

    /// A subject with one comparison of 32 bits, and one of texts.
    struct Toy(fn(&Case) -> [u32; 2], Vec<Case>);

    fn generate(values: &[u64]) -> (Case, Tape) {
        let mut choices = Choices::replaying(values).steered();
        let case = (choices.or_any(4, 0..=u32::MAX), choices.or_any_real(0.5, 0.0..=1.0), choices.or_any_text("a{12}"));
        (case, choices.into_tape())
    }

    impl Trials for Toy {
        fn observe(&mut self, values: &[u64], _: bool) -> Option<Observed> {
            let (case, _) = generate(values);
            let operands = self.0(&case).map(u64::from);
            let was_equal = operands[0] == operands[1];
            let comparison = Comparison { site: 1, bits: 32, was_equal, miss: (!was_equal).then_some(operands) };
            let words = vec![[case.2.clone(), "secret".into()]];
            self.1.push(case);
            Some(Observed { comparisons: [((0, 1), comparison)].into(), words })
        }

        fn deserves_a_try(&mut self, _: Target, _: &mut Rng) -> bool {
            true
        }

        fn is_changed(&self, _: Target) -> bool {
            false
        }
    }

    #[test]
    fn computed_operands_are_met_in_a_few_hundred_cases() {
        let subjects: [fn(&Case) -> [u32; 2]; 10] = [
            |case| [case.0.wrapping_mul(7).wrapping_add(3), 21_731],
            |case| [0xdead_beef, case.0.wrapping_mul(2_654_435_761)],
            |case| [case.0.wrapping_mul(40_503 << 4), 0x1234_5670],
            |case| [case.0.wrapping_mul(2_246_822_519) >> 3, 0x0123_4567],
            |case| [case.0.wrapping_mul(2_246_822_519) & !7, 0x1234_5678],
            |case| [case.0.wrapping_mul(29) % 256, 5],
            |case| [case.0 ^ 0x5bd1_e995, 0x1234_5678],
            |case| [(case.1 * 1000.0) as u32, 731],
            |case| [case.2.len() as u32 * 3, 111],
            |case| {
                [case.2.trim_matches(['a', '{', '}']).parse::<u32>().map_or(0, |count| count.wrapping_mul(31)), 9827]
            },
        ];
        for (number, subject) in subjects.into_iter().enumerate() {
            let (mut toy, mut rng) = (Toy(subject, Vec::new()), Rng::with_seed(1));
            (0..10).for_each(|_| _ = study(&mut toy, &generate(&[]).1, &mut rng));
            assert!(toy.1.iter().map(subject).any(|[left, right]| left == right), "subject {number}");
            assert!(toy.1.len() < 400 && toy.1.iter().any(|case| case.2 == "secret"));
        }
    }
}
