//! The schemas inside a schema, and where its references lead.

use rustc_hash::FxHashSet;
use serde_json::Value;
use std::ptr;

const IN_PLACE: [&str; 3] = ["anyOf", "oneOf", "allOf"];
const HOLD_SCHEMAS: [&str; 7] = ["anyOf", "oneOf", "allOf", "items", "prefixItems", "additionalProperties", "not"];
pub const NAME_SCHEMAS: [&str; 3] = ["properties", "$defs", "definitions"];

/// The JSON pointers of the schemas directly inside the one at `at`.
fn inner_pointers(schema: &Value, at: &str) -> Vec<String> {
    let mut pointers = Vec::new();
    for (keyword, value) in schema.as_object().into_iter().flatten() {
        let here = format!("{at}/{keyword}");
        match value {
            Value::Object(named) if NAME_SCHEMAS.contains(&&**keyword) => {
                pointers
                    .extend(named.keys().map(|name| format!("{here}/{}", name.replace('~', "~0").replace('/', "~1"))));
            }
            _ if !HOLD_SCHEMAS.contains(&&**keyword) => {}
            Value::Array(items) => pointers.extend((0..items.len()).map(|index| format!("{here}/{index}"))),
            Value::Bool(_) if keyword == "additionalProperties" => {}
            _ => pointers.push(here),
        }
    }
    pointers
}

/// The root's pointer, then those of the schemas inside it, the outer first.
pub fn all_pointers(root: &Value) -> Vec<String> {
    const MOST: usize = 200;
    let (mut pointers, mut next) = (vec![String::new()], 0);
    while let Some(at) = pointers.get(next).filter(|_| next < MOST) {
        pointers.extend(root.pointer(at).map(|schema| inner_pointers(schema, at)).unwrap_or_default());
        next += 1;
    }
    pointers
}

pub fn target<'a>(schema: &Value, root: &'a Value) -> Option<&'a Value> {
    root.pointer(schema["$ref"].as_str()?.strip_prefix('#')?)
}

pub fn has_reference(schema: &Value) -> bool {
    schema.to_string().contains("\"$ref\"")
}

/// The schemas that apply to the same instance as `schema` does.
pub fn in_place<'a>(schema: &'a Value, root: &'a Value) -> Vec<&'a Value> {
    let (mut found, mut seen) = (vec![schema], FxHashSet::from_iter([ptr::from_ref(schema)]));
    let mut next = 0;
    while let Some(&schema) = found.get(next) {
        let listed = IN_PLACE.into_iter().flat_map(|keyword| schema[keyword].as_array().into_iter().flatten());
        found.extend(listed.chain(target(schema, root)).filter(|new| seen.insert(ptr::from_ref(*new))));
        next += 1;
    }
    found
}

/// Whether references lead back to a schema without passing into a part of the instance, which JSON Schema forbids.
pub fn refers_to_itself(root: &Value) -> bool {
    let loops = |schema: &Value| {
        target(schema, root).is_some_and(|next| in_place(next, root).into_iter().any(|back| ptr::eq(back, schema)))
    };
    has_reference(root) && all_pointers(root).iter().filter_map(|at| root.pointer(at)).any(loops)
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn only_a_reference_that_reads_no_part_is_a_loop() {
        assert!(refers_to_itself(&json!({ "anyOf": [{ "type": "null" }, { "$ref": "#" }] })));
        assert!(!refers_to_itself(&json!({ "items": { "$ref": "#" } })));
    }
}
