//! Schemas of strings and integers, and limits on a length.

use super::pattern;
use super::words::{object, typed};
use pinproof_core::{Choices, Hints};
use serde_json::{Value, json};

const FORMATS: &[&str] =
    &["date", "time", "date-time", "uuid", "uuid1", "uuid5", "uuid6", "uuid0", "uuid12", "ipv-4", "email"];

/// Lower and upper limits on a length.
pub fn limits(choices: &mut Choices, hints: &Hints) -> [Option<Value>; 2] {
    let (low, span) = (choices.range(0..=3), choices.range(0..=3));
    let large = |choices: &mut Choices| hints.threshold(choices, 70_000, &[2000, 2000, 2001, 100, 1000, 4096, 65_536]);
    let (min, max) = match choices.weighted(&[270, 270, 300, 70, 25, 25, 25, 15]) {
        0 => (Some(json!(low)), None),
        1 => (None, Some(json!(span))),
        2 => (Some(json!(low)), Some(json!(low + span))),
        3 => (None, Some(json!(large(choices)))),
        4 => (Some(json!(large(choices))), None),
        5 => (Some(json!(f64::from(low))), None),
        6 => (None, Some(json!(f64::from(span)))),
        _ => (Some(json!(span + 1 + low)), Some(json!(span))),
    };
    [min, max]
}

pub fn string(choices: &mut Choices, hints: &Hints, depth: u32) -> Value {
    let kind = ("type", typed(choices, "string"));
    match choices.weighted(&[36, 48, 16]) {
        0 => {
            let [min, max] = limits(choices, hints);
            object([kind, ("minLength", min), ("maxLength", max)])
        }
        // A mangled pattern can swallow the JSON around it, and would then pass for a fault of its surroundings.
        1 if depth > 0 => object([kind, ("pattern", Some(pattern::plain(choices).into()))]),
        1 => object([kind, ("pattern", Some(pattern::generate(choices, hints).into()))]),
        _ => object([kind, ("format", Some(choices.pick(FORMATS).into()))]),
    }
}

fn bound(choices: &mut Choices, hints: &Hints) -> i64 {
    let digits = |choices: &mut Choices| choices.list(1..=4, 65, |choices| choices.pick(&[1, 0, 9, 2, 5, 8, 7, 0, 9]));
    let magnitude = choices.span(|choices| match choices.weighted(&[22, 56, 10, 4, 8]) {
        0 => choices.range(0..=12).into(),
        1 => digits(choices).into_iter().fold(0, |number, digit| number * 10 + digit),
        2 => 10i64.pow(choices.range(1..=17)) + choices.pick(&[0, -1, 1]),
        3 => hints.threshold(choices, u32::MAX - 1, &[255, 65_535]).into(),
        _ => choices.pick(&[1 << 31, 1 << 32, 1 << 53, i64::MAX - 2]) + choices.pick(&[0, -1, 1]),
    });
    if choices.chance(28) { -magnitude } else { magnitude }
}

pub fn integer(choices: &mut Choices, hints: &Hints) -> Value {
    let first = bound(choices, hints);
    // Near bounds share their leading digits, which is where ranges are split.
    let near = choices.maybe(35, |choices| first.saturating_add(choices.range(1..=40).into()).min(i64::MAX - 2));
    let mut bounds = [first, near.unwrap_or_else(|| bound(choices, hints))];
    bounds.sort_unstable();
    let sides = choices.pick(&[[true, false], [false, true], [true, true], [true, true]]);
    let mut schema = json!({ "type": if choices.chance(4) { "number" } else { "integer" } });
    for (side, keywords) in [["minimum", "exclusiveMinimum"], ["maximum", "exclusiveMaximum"]].into_iter().enumerate() {
        let keyword = keywords[usize::from(choices.chance(25) && bounds[0] + 1 < bounds[1])];
        let fraction = choices.maybe(9, |choices| choices.pick(&[0.5, 0.0])).filter(|_| bounds[side].abs() < 1 << 40);
        if sides[side] {
            schema[keyword] = fraction.map_or(json!(bounds[side]), |fraction| json!(bounds[side] as f64 + fraction));
        }
    }
    schema
}
