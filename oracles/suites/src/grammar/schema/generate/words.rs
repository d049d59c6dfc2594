//! The names, literals and keywords that generated schemas are made of.

use pinproof_core::Choices;
use serde_json::{Value, json};

pub const TYPES: &[&str] = &["null", "boolean", "integer", "number", "string", "array", "object"];
/// Plain names, prefixes of each other, names of built-in rules, and names that collide once sanitised.
pub const NAMES: &[&str] = &[
    "a",
    "b",
    "c",
    "ab",
    "abc",
    "ba",
    "root",
    "string",
    "space",
    "value",
    "char",
    "a-b",
    "a_b",
    "a b",
    "a-kv",
    "a0",
    "A9",
    "zZ",
    "/:@[`{",
    "date",
    "additional",
];
const ODD_TEXTS: &[&str] =
    &["", "\"", "\\", "\n", "\r", "\t", "é", "日本", "😀", "]", "-", "^", "a/b", "\u{7f}", "\u{1}", "*"];

/// An object from the keywords that have a value.
pub fn object<const N: usize>(fields: [(&str, Option<Value>); N]) -> Value {
    fields.into_iter().filter_map(|(keyword, value)| Some((keyword, value?))).collect()
}

/// Mostly the type; sometimes the other keywords must imply it.
pub fn typed(choices: &mut Choices, name: &str) -> Option<Value> {
    (!choices.chance(8)).then(|| name.into())
}

pub fn name(choices: &mut Choices) -> &'static str {
    match choices.weighted(&[62, 30, 8]) {
        0 => choices.pick(&NAMES[..6]),
        1 => choices.pick(NAMES),
        _ => choices.pick(ODD_TEXTS),
    }
}

pub fn literal(choices: &mut Choices) -> Value {
    match choices.weighted(&[30, 30, 25, 15]) {
        0 => choices.range(0..=3).into(),
        1 => choices.pick(&NAMES[..4]).into(),
        2 => choices.pick(ODD_TEXTS).into(),
        _ => choices.pick(&[
            json!(null),
            json!(true),
            json!(-1.5),
            json!(1e21),
            json!([]),
            json!([1, "a"]),
            json!({ "a": { "b": 1 } }),
        ]),
    }
}
