//! Letting a fuzzer change any key, text or number of a generated schema.

use pinproof_core::Choices;
use serde_json::{Map, Value, json};

/// A larger schema is about its size, and would have thousands of marks.
const MOST_NODES: u32 = 48;
/// How often a node may be replaced by one that is opened in its turn.
const DEEPEST: u32 = 8;

pub fn opened(choices: &mut Choices, schema: Value) -> Value {
    if choices.is_steered() { node(choices, schema, &mut { MOST_NODES }, 0) } else { schema }
}

fn node(choices: &mut Choices, value: Value, room: &mut u32, depth: u32) -> Value {
    if *room == 0 || depth > DEEPEST {
        return value;
    }
    *room -= 1;
    choices.span(|choices| {
        let value = match choices.unusual(8) {
            0 => value,
            1 => json!(0),
            2 => json!(""),
            3 => json!({}),
            4 => json!([]),
            5 => json!(true),
            6 => json!(0.5),
            7 => json!(null),
            _ => json!([value]),
        };
        match value {
            Value::String(text) => choices.or_any_text(text).into(),
            Value::Number(number) => {
                number.as_i64().map_or(number.into(), |whole| choices.or_any(whole, -i64::MAX..=i64::MAX).into())
            }
            Value::Array(items) => items.into_iter().map(|item| node(choices, item, room, depth + 1)).collect(),
            Value::Object(members) => object(choices, members, room, depth + 1).into(),
            other => other,
        }
    })
}

fn object(choices: &mut Choices, members: Map<String, Value>, room: &mut u32, depth: u32) -> Map<String, Value> {
    let mut opened = Map::new();
    for (key, value) in members {
        opened.insert(if *room > 0 { choices.or_any_text(key) } else { key }, node(choices, value, room, depth));
    }
    // The converter may look for a keyword that the generator has never heard of.
    choices.span(|choices| {
        let key = choices.or_any_text("");
        opened.extend((!key.is_empty()).then(|| (key, node(choices, json!(1), room, depth))));
    });
    opened
}
