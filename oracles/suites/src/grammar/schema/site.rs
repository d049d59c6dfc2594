//! Naming a schema by its weightiest keyword, and how well it reads.

use serde_json::Value;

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

/// A schema reads best when it states its type, has small numbers and a short pattern with familiar escapes, and
/// uses the first keywords of [`SITES`].
pub fn obscurity(schema: &Value) -> usize {
    let rank = SITES.iter().position(|(keyword, _)| schema.get(keyword).is_some()).unwrap_or(0);
    let digits = schema.to_string().bytes().filter(u8::is_ascii_digit).count();
    let pattern = schema["pattern"].as_str().unwrap_or_default();
    let rare_escapes = pattern.split('\\').skip(1).filter(|rest| !rest.starts_with(['d', 'w', 's'])).count();
    20 * usize::from(schema.get("type").is_none()) + 2 * rank + digits + 3 * pattern.len() + 6 * rare_escapes
}
