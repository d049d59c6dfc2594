//! Schemas that nesting at random would not reach: very large ones, and those whose parts collide.

use super::nested::{DEEPEST, Generator};
use pinproof_core::{Choices, Hints};
use serde_json::{Map, Value, json};

pub fn wide(choices: &mut Choices, hints: &Hints) -> Value {
    let count = hints.threshold(choices, 40, &[12, 24]);
    let member = Generator::new(hints).schema(choices, DEEPEST);
    match choices.range(0..=2) {
        0 => json!({ "enum": (0..count).map(|place| format!("a{place}")).collect::<Vec<_>>() }),
        1 => {
            json!({ "anyOf": (0..count).map(|place| json!({ "properties": { "a": { "const": place } }, "required": ["a"] })).collect::<Vec<_>>() })
        }
        _ => {
            json!({ "properties": (0..count).map(|place| (format!("p{place}"), member.clone())).collect::<Map<_, _>>() })
        }
    }
}

/// References that lead from one to the next, as far as limits on depth lie. A reader that meets the middle of
/// the chain first has resolved half of it before it starts on the whole.
pub fn chained(choices: &mut Choices, hints: &Hints) -> Value {
    let length = hints.threshold(choices, 140, &[126, 127, 128]);
    let link = |place: u32| json!({ "$ref": format!("#/$defs/{place}") });
    let (start, middle) = (link(0), link(length / 2));
    let mut root = choices.pick(&[start.clone(), json!({ "allOf": [middle, start] })]);
    let last = choices.pick(&[json!({ "type": "null" }), json!({ "type": "null" }), middle]);
    let links = (1..length).map(link).chain([last]);
    root["$defs"] = links.enumerate().map(|(place, next)| (place.to_string(), next)).collect();
    root
}

pub fn deep(choices: &mut Choices, hints: &Hints) -> Value {
    let depth = hints.threshold(choices, 50, &[8, 32]);
    (0..depth).fold(json!({ "type": "null" }), |inner, _| json!({ "prefixItems": [inner] }))
}

/// Names that other keys must be told from: empty, or all alike once they are the names of rules.
pub fn awkward_names(choices: &mut Choices) -> Value {
    let names = choices.pick(&[vec![""], vec!["a-b", "a_b", "a b", "a.b", "a__b"]]);
    let properties: Map<String, Value> =
        names.into_iter().map(|name| (name.into(), json!({ "const": choices.range(0..=2) }))).collect();
    json!({ "properties": properties, "additionalProperties": true })
}

/// Keywords that converters choose between, side by side, and types that must be inferred or intersected.
pub fn rivals(choices: &mut Choices) -> Value {
    let [plain, number, integer] = ["null", "number", "integer"].map(|name| json!({ "type": name }));
    let object = json!({ "properties": { "a": plain } });
    choices.pick(&[
        json!({ "oneOf": [plain], "anyOf": [number] }),
        json!({ "prefixItems": [plain], "items": number }),
        json!({ "type": "object", "properties": { "b": plain }, "allOf": [object] }),
        json!({ "type": "array", "maxItems": 0 }),
        json!({ "additionalProperties": true }),
        json!({ "additionalProperties": false }),
        json!({ "type": "integer", "minimum": 1, "exclusiveMinimum": 2, "maximum": 9, "exclusiveMaximum": 8 }),
        json!({ "allOf": [number, number] }),
        json!({ "allOf": [number, integer] }),
        json!({ "allOf": [plain, integer] }),
        json!({ "allOf": [{}, integer] }),
        json!({ "allOf": [{ "anyOf": [plain] }, integer] }),
        json!({ "allOf": [{ "type": "integer", "minimum": 1 }, { "type": "integer", "maximum": 1 }] }),
    ])
}
