//! Simpler schemas, for finding the keyword behind a difference.
//!
//! No step leaves a schema without keywords or takes its `type`: the empty schema is a case of its
//! own, and a difference that slid there would hide behind it.

use super::json_text::Part;
use super::structure::{NAME_SCHEMAS, all_pointers, has_reference, in_place, target};
use serde_json::Value;

const DEFINITIONS: [&str; 2] = ["$defs", "definitions"];

/// An inner schema as a root, with the definitions that it may refer to.
fn standalone(inner: &Value, root: &Value) -> Value {
    let mut schema = inner.clone();
    if let Some(fields) = schema.as_object_mut().filter(|_| has_reference(inner)) {
        fields.extend(
            DEFINITIONS.into_iter().filter_map(|keyword| Some((keyword.to_owned(), root.get(keyword)?.clone()))),
        );
    }
    schema
}

/// Fewer references that lead nowhere, fewer references, then less text. Every step must lower this, or
/// it could bring in a fault of its own, or two schemas could lead to each other for ever.
fn complexity(root: &Value) -> (usize, usize, usize) {
    let text = root.to_string();
    let references = text.matches("\"$ref\"").count();
    let pointers = if references > 0 { all_pointers(root) } else { Vec::new() };
    let schemas = pointers.iter().filter_map(|at| root.pointer(at));
    (
        schemas.filter(|schema| schema.get("$ref").is_some() && target(schema, root).is_none()).count(),
        references,
        text.len(),
    )
}

/// Each of these inner schemas on its own, if that is simpler than `root`; the simplest first.
fn each_alone<'a>(inner: impl Iterator<Item = &'a Value>, root: &Value) -> Vec<Value> {
    let (inner, limit) = (inner.filter(|inner| inner.is_object() || inner.is_boolean()), complexity(root));
    let mut alone: Vec<Value> =
        inner.map(|inner| standalone(inner, root)).filter(|alone| complexity(alone) < limit).collect();
    alone.sort_by_cached_key(complexity);
    alone
}

/// The schemas inside `root`, then its edits.
pub fn simpler(root: &Value) -> Vec<Value> {
    [parts(root), edits(root)].concat()
}

fn parts(root: &Value) -> Vec<Value> {
    each_alone(all_pointers(root).into_iter().skip(1).filter_map(|at| root.pointer(&at)), root)
}

/// The branches of `root`.
pub fn branches(root: &Value) -> Vec<Value> {
    each_alone(in_place(root, root).into_iter().skip(1), root)
}

/// The schemas that apply to one part of an instance of `root`, each on its own.
pub fn governing(root: &Value, part: &Part) -> Vec<Value> {
    let governing = in_place(root, root).into_iter().filter_map(|schema| match &part.key {
        Some(key) => schema["properties"].get(key).or(schema.get("additionalProperties")),
        None => schema["prefixItems"].get(part.index).or(schema["items"].get(part.index)).or(schema.get("items")),
    });
    governing.filter(|schema| schema.is_object()).map(|schema| standalone(schema, root)).collect()
}

/// `root` with one keyword, member or list item less, or with one reference written out.
pub fn edits(root: &Value) -> Vec<Value> {
    const MOST: usize = 100;
    let mut edited = Vec::new();
    for at in all_pointers(root) {
        let Some(schema @ Value::Object(fields)) = root.pointer(&at).filter(|_| edited.len() < MOST) else { continue };
        let mut edit = |change: &dyn Fn(&mut Value)| {
            let mut copy = root.clone();
            copy.pointer_mut(&at).map(change);
            edited.push(copy);
        };
        if let Some(target) = target(schema, root).filter(|target| !at.is_empty() && !has_reference(target)) {
            edit(&|schema| schema.clone_from(target));
        }
        for keyword in fields.keys().filter(|keyword| *keyword != "type" && fields.len() > 1) {
            edit(&|schema| _ = schema.as_object_mut().map(|fields| fields.shift_remove(keyword)));
        }
        for (keyword, value) in fields {
            match value {
                Value::Array(types) if keyword == "type" => {
                    types.iter().for_each(|only| edit(&|schema| schema["type"] = only.clone()))
                }
                Value::Array(items) if items.len() > 1 && keyword != "const" => {
                    (0..items.len().min(8)).for_each(|index| {
                        edit(&|schema| _ = schema[keyword].as_array_mut().map(|items| items.remove(index)))
                    })
                }
                Value::Object(named) if named.len() > 1 && NAME_SCHEMAS.contains(&&**keyword) => (named.keys().take(8))
                    .for_each(|name| {
                        edit(&|schema| _ = schema[keyword].as_object_mut().map(|named| named.shift_remove(name)))
                    }),
                _ => {}
            }
        }
    }
    let limit = complexity(root);
    edited.retain(|schema| complexity(schema) < limit);
    edited
}
