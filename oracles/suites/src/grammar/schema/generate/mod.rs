//! The generator of JSON Schemas.

mod extremes;
mod malformed;
mod nested;
mod pattern;
mod scalars;
mod steered;
mod words;

use nested::{DEEPEST, Generator};
use pinproof_core::{Choices, Hints};
use serde_json::{Value, json};
use words::{TYPES, literal};

pub fn generate(choices: &mut Choices, hints: &Hints) -> Value {
    let generator = Generator::new(hints);
    let usual = choices.span(|choices| match choices.weighted(&[690, 95, 28, 7, 5, 5, 110, 60]) {
        0 => generator.schema(choices, 0),
        1 => json!({ "type": "string", "pattern": pattern::generate(choices, hints) }),
        2 => extremes::rivals(choices),
        3 => extremes::awkward_names(choices),
        4 => extremes::wide(choices, hints),
        5 => extremes::deep(choices, hints),
        6 => generator.with_references(choices),
        _ => malformed::generate(choices),
    });
    steered::opened(choices, usual)
}

/// Schemas whose branches and references each admit types of their own.
pub fn of_many_types(choices: &mut Choices, hints: &Hints) -> Value {
    fn branch(choices: &mut Choices, depth: u32) -> Value {
        match choices.weighted(&[10, 12, 14, 14, 10, 18, 90 / (1 + 3 * depth)]) {
            1 => json!({ "const": literal(choices) }),
            2 => json!({}),
            3 => json!({ "type": "string" }),
            4 => json!({ "enum": choices.list(1..=3, 50, literal) }),
            5 => json!({ "$ref": "#/$defs/a" }),
            6 if depth < DEEPEST => {
                json!({ choices.pick(&["anyOf", "allOf"]): choices.list(1..=3, 70, |choices| branch(choices, depth + 1)) })
            }
            _ => json!({ "type": choices.pick(TYPES) }),
        }
    }
    // Only here, since narrowing a difference between two conversions of a long chain takes seconds.
    if choices.chance(5) {
        return extremes::chained(choices, hints);
    }
    let mut root = branch(choices, 0);
    root["$defs"] = json!({ "a": branch(choices, 1) });
    root
}
