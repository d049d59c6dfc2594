//! Simpler schemas, for finding the keyword behind a difference.
//!
//! No step leaves a schema without keywords or takes its `type`: the empty schema is a case of its
//! own, and a difference that slid there would hide behind it.

use super::json_text::Part;
use rustc_hash::FxHashSet;
use serde_json::Value;
use std::ptr;

const IN_PLACE: [&str; 3] = ["anyOf", "oneOf", "allOf"];
const DEFINITIONS: [&str; 2] = ["$defs", "definitions"];
const HOLD_SCHEMAS: [&str; 7] = ["anyOf", "oneOf", "allOf", "items", "prefixItems", "additionalProperties", "not"];
const NAME_SCHEMAS: [&str; 3] = ["properties", "$defs", "definitions"];

/// Keywords, from the one that most shapes a grammar to the least, each with its site. A lower and
/// an upper limit share a site, because they share their code.
const SITES: [(&str, &str); 22] = [
    ("$ref", "$ref"),
    ("allOf", "allOf"),
    ("oneOf", "anyOf, oneOf"),
    ("anyOf", "anyOf, oneOf"),
    ("const", "const"),
    ("enum", "enum"),
    ("pattern", "pattern"),
    ("format", "format"),
    ("minLength", "minLength, maxLength"),
    ("maxLength", "minLength, maxLength"),
    ("minItems", "minItems, maxItems"),
    ("maxItems", "minItems, maxItems"),
    ("minimum", "minimum, maximum"),
    ("maximum", "minimum, maximum"),
    ("exclusiveMinimum", "exclusiveMinimum, exclusiveMaximum"),
    ("exclusiveMaximum", "exclusiveMinimum, exclusiveMaximum"),
    ("prefixItems", "prefixItems"),
    ("items", "items"),
    ("additionalProperties", "additionalProperties"),
    ("properties", "properties"),
    ("required", "required"),
    ("type", "type"),
];

/// The site of a difference whose schema cannot be made simpler.
pub fn site(schema: &Value) -> String {
    match (SITES.into_iter().find(|(keyword, _)| schema.get(keyword).is_some()), schema) {
        (Some(("type", _)), _) => format!("type {}", schema["type"].as_str().unwrap_or("list")),
        (Some((_, site)), _) => site.into(),
        (None, Value::Object(_)) => "a schema without constraints".into(),
        (None, _) => "a boolean schema".into(),
    }
}

/// Whether a length is written like `1.0`, which is valid and which converters read in one shared place.
pub fn has_fractional_count(schema: &Value) -> bool {
    ["minLength", "maxLength", "minItems", "maxItems"].into_iter().any(|keyword| schema[keyword].is_f64())
}

/// A schema reads best when it states its type, has small numbers and a short pattern with familiar escapes, and uses the first keywords of [`SITES`].
pub fn obscurity(schema: &Value) -> usize {
    let rank = SITES.iter().position(|(keyword, _)| schema.get(keyword).is_some()).unwrap_or(0);
    let digits = schema.to_string().bytes().filter(u8::is_ascii_digit).count();
    let pattern = schema["pattern"].as_str().unwrap_or_default();
    let rare_escapes = pattern.split('\\').skip(1).filter(|rest| !rest.starts_with(['d', 'w', 's'])).count();
    20 * usize::from(schema.get("type").is_none()) + 2 * rank + digits + 3 * pattern.len() + 6 * rare_escapes
}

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
fn all_pointers(root: &Value) -> Vec<String> {
    const MOST: usize = 200;
    let (mut pointers, mut next) = (vec![String::new()], 0);
    while let Some(at) = pointers.get(next).filter(|_| next < MOST) {
        pointers.extend(root.pointer(at).map(|schema| inner_pointers(schema, at)).unwrap_or_default());
        next += 1;
    }
    pointers
}

fn target<'a>(schema: &Value, root: &'a Value) -> Option<&'a Value> {
    root.pointer(schema["$ref"].as_str()?.strip_prefix('#')?)
}

/// An inner schema as a root, with the definitions that it may refer to.
fn standalone(inner: &Value, root: &Value) -> Value {
    let mut schema = inner.clone();
    if let Some(fields) = schema.as_object_mut().filter(|_| inner.to_string().contains("\"$ref\"")) {
        fields.extend(
            DEFINITIONS.into_iter().filter_map(|keyword| Some((keyword.to_owned(), root.get(keyword)?.clone()))),
        );
    }
    schema
}

/// The schemas that apply to the same instance as `schema` does.
fn in_place<'a>(schema: &'a Value, root: &'a Value) -> Vec<&'a Value> {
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
    root.to_string().contains("\"$ref\"") && all_pointers(root).iter().filter_map(|at| root.pointer(at)).any(loops)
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

/// Every schema inside `root`.
pub fn parts(root: &Value) -> Vec<Value> {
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
        if let Some(target) =
            target(schema, root).filter(|target| !at.is_empty() && !target.to_string().contains("\"$ref\""))
        {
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
