//! Schemas with one keyword whose value is wrong.

use pinproof_core::Choices;
use serde_json::{Value, json};

const KEYWORDS: &[(&str, &str)] = &[
    ("null", "type"),
    ("string", "minLength"),
    ("string", "maxLength"),
    ("string", "pattern"),
    ("string", "format"),
    ("string", "enum"),
    ("integer", "minimum"),
    ("integer", "exclusiveMaximum"),
    ("array", "items"),
    ("array", "maxItems"),
    ("object", "properties"),
    ("object", "required"),
    ("object", "additionalProperties"),
    ("object", "anyOf"),
    ("object", "allOf"),
    ("object", "$ref"),
];

pub fn generate(choices: &mut Choices) -> Value {
    if choices.chance(65) {
        return near_miss(choices);
    }
    let (kind, keyword) = choices.pick(KEYWORDS);
    let mut schema = json!({ "type": kind });
    schema[keyword] = choices.pick(&[json!("nope"), json!(null), json!(true), json!(1.5), json!([1]), json!("#/nope")]);
    schema
}

/// A value that a converter could go on with, were it not to check: empty, negative, or in the other kind of container.
fn near_miss(choices: &mut Choices) -> Value {
    let plain = json!({ "type": "null" });
    let pointing = |at: &str| json!({ "$ref": at, "$defs": { "a": { "anyOf": [plain] } } });
    choices.pick(&[
        json!({ "type": [] }),
        json!({ "type": 1 }),
        json!({ "type": "nope" }),
        json!({ "enum": { "a": 1 } }),
        json!({ "anyOf": [] }),
        json!({ "anyOf": { "a": plain } }),
        json!({ "properties": [plain] }),
        json!({ "properties": { "a": plain }, "required": "a" }),
        json!({ "properties": { "a": plain }, "required": [1, "a"] }),
        json!({ "type": "object", "additionalProperties": [] }),
        json!({ "type": "string", "maxLength": -1 }),
        json!({ "type": "string", "pattern": 1 }),
        json!({ "type": "integer", "minimum": true }),
        pointing("a/$defs/a"),
        pointing("#/$defs/b"),
        pointing("#/$defs/a/anyOf/1"),
        pointing("#/$defs/a/anyOf/a"),
    ])
}
