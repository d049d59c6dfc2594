//! Simpler schemas, for finding the keyword behind a difference.
//!
//! No step leaves a schema without keywords or takes its `type`: the empty schema is a case of its
//! own, and a difference that slid there would hide behind it.

use super::json_text::Part;
use serde_json::Value;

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

/// A schema reads best when it states its type, and a lower limit more easily than an upper.
pub fn obscurity(schema: &Value) -> usize {
    let has_upper_limit = schema.as_object().is_some_and(|fields| fields.keys().any(|keyword| keyword.starts_with("max")));
    20 * usize::from(schema.get("type").is_none()) + 2 * usize::from(has_upper_limit)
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
    let mut found = vec![schema];
    let mut next = 0;
    while let Some(schema) = found.get(next) {
        let listed = IN_PLACE.into_iter().flat_map(|keyword| schema[keyword].as_array().into_iter().flatten());
        let new: Vec<&Value> = listed
            .chain(target(schema, root))
            .filter(|new| !found.iter().any(|old| std::ptr::eq(*old, *new)))
            .collect();
        found.extend(new);
        next += 1;
    }
    found
}

/// Every schema inside `root`, each on its own, the smallest first.
pub fn parts(root: &Value) -> Vec<Value> {
    let inner = all_pointers(root).into_iter().skip(1).filter_map(|at| root.pointer(&at));
    let mut parts: Vec<Value> = inner.map(|inner| standalone(inner, root)).filter(|part| part != root && (part.is_object() || part.is_boolean())).collect();
    parts.sort_by_cached_key(|part| part.to_string().len());
    parts
}

/// The branches of `root`, each on its own.
pub fn branches(root: &Value) -> Vec<Value> {
    let branches = in_place(root, root).into_iter().skip(1).map(|branch| standalone(branch, root));
    branches.filter(|branch| branch.to_string().len() < root.to_string().len()).collect()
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
    edited
}
