//! Reading a copy that pinproof.toml declares.

use super::paths::is_markup;
use super::text::{Comments, pattern};
use super::{Document, Mention, Standing, sole_value};
use crate::pins::revision::{Form, Revision};
use pinproof_project::config::{CopyShape, PIN_PLACEHOLDERS};
use regex::Regex;
use serde_json::Value;
use std::ops::Range;

/// What each of `PIN_PLACEHOLDERS` matches.
const VALUES: [&str; 3] = [
    r"(?-u:\b)([0-9a-fA-F]{7,40})(?-u:\b)",
    r"(?-u:\b)((?:b[0-9]+|v[0-9]+\.[0-9]+\.[0-9]+)(?:-(?:[a-z]+\.)?[0-9]+)?)(?-u:\b)",
    r"([0-9]{1,6})(?-u:\b)",
];

/// Why a file's copy cannot be read, and where in its text.
pub struct Unreadable {
    pub cause: String,
    pub offsets: Vec<usize>,
}

/// The revisions of the one copy of this shape. There are none if the file has no such copy.
pub fn read_declared(path: &str, document: &Document, shape: &CopyShape) -> Result<Vec<Mention>, Unreadable> {
    let text = &document.text;
    let (name, copies) = match shape {
        CopyShape::WholeFile => ("", sole_value(text).map(|span| vec![span]).into_iter().collect()),
        CopyShape::Key(key) => (key.as_str(), keyed(path, document, key)?.into_iter().map(|span| vec![span]).collect()),
        CopyShape::Match(template) => ("", matched(path, text, template)),
    };
    if copies.len() > 1 {
        let offsets = copies.iter().map(|spans| spans[0].start).collect();
        return Err(Unreadable { cause: format!("matches {} times", copies.len()), offsets });
    }
    let mention = |span: Range<usize>| {
        let written = &text[span.clone()];
        let is_commit = |revision: &Revision| revision.form == Form::Commit || !name.to_lowercase().ends_with("commit");
        let Some(revision) = Revision::parse(written).filter(is_commit) else {
            return Err(Unreadable { cause: format!("`{written}` is no revision"), offsets: vec![span.start] });
        };
        let found = document.mentions.iter().find(|found| found.span.end == span.end);
        Ok(Mention {
            place: document.place(path, span.start),
            name: found.map_or(name, |found| &found.name).into(),
            revision,
            standing: Standing::Declared,
            url: found.and_then(|found| found.url.clone()),
            span,
        })
    };
    copies.into_iter().flatten().map(mention).collect()
}

/// For each match, the spans of its placeholders. Any spacing matches any other.
fn matched(path: &str, text: &str, template: &str) -> Vec<Vec<Range<usize>>> {
    let spaced = template.split_whitespace().map(regex::escape).collect::<Vec<_>>().join(r"\s*");
    let start = if template.starts_with(|c: char| c.is_ascii_alphabetic()) { r"(?:^|[^A-Za-z]|-D)" } else { "" };
    let filled = PIN_PLACEHOLDERS.iter().zip(VALUES).fold(spaced, |sofar, (placeholder, value)| {
        // In `b{number}` or `x{commit}`, the template itself says where the value starts.
        sofar.replace(&regex::escape(placeholder), value.trim_start_matches(r"(?-u:\b)"))
    });
    let Ok(copy) = Regex::new(&format!("{start}{filled}")) else { return Vec::new() };
    let spans = |found: regex::Captures| found.iter().skip(1).flatten().map(|value| value.range()).collect::<Vec<_>>();
    let comments = Comments::of(text, is_markup(path));
    let (commented, live): (Vec<_>, Vec<_>) =
        copy.captures_iter(text).map(spans).partition(|spans| comments.hold(spans[0].start));
    // A template that holds a comment's mark asks for a comment.
    if live.is_empty() && pattern(r"#|//|/\*|<!--").is_match(template) { commented } else { live }
}

/// In JSON and TOML a key is a path from the top, with dots. Elsewhere it is a name that is given a value.
fn keyed(path: &str, document: &Document, key: &str) -> Result<Vec<Range<usize>>, Unreadable> {
    let unreadable = |cause: String| Unreadable { cause, offsets: Vec::new() };
    let top: Value = match path.rsplit('.').next() {
        Some("json") => serde_json::from_str(&document.text).map_err(|_| unreadable("is not valid JSON".into()))?,
        Some("toml") => toml::from_str(&document.text).map_err(|_| unreadable("is not valid TOML".into()))?,
        _ => return Ok(document.values_of(key)),
    };
    let Some((name, value)) = follow(&top, key) else { return Ok(Vec::new()) };
    let value = value.as_str().map_or_else(|| value.to_string(), String::from);
    let spans = document.values_of(name);
    // A parser keeps only the last of two equal keys.
    if spans.len() > count_keys(&top, name) {
        return Ok(spans);
    }
    let span = spans.into_iter().find(|span| document.text[span.clone()] == value);
    span.map(|span| vec![span]).ok_or_else(|| unreadable(format!("`{key}` holds no revision")))
}

/// The last key of a path, and its value. A key may hold dots itself, as `llama.cpp` does.
fn follow<'a>(value: &'a Value, path: &'a str) -> Option<(&'a str, &'a Value)> {
    let child = |key: &str| value.get(key).or_else(|| value.get(key.parse::<usize>().ok()?));
    let mut splits = path.match_indices('.').map(|(dot, _)| (&path[..dot], &path[dot + 1..]));
    child(path).map(|found| (path, found)).or_else(|| splits.find_map(|(first, rest)| follow(child(first)?, rest)))
}

fn count_keys(value: &Value, name: &str) -> usize {
    match value {
        Value::Object(fields) => {
            fields.iter().map(|(key, inner)| usize::from(key == name) + count_keys(inner, name)).sum()
        }
        Value::Array(items) => items.iter().map(|item| count_keys(item, name)).sum(),
        _ => 0,
    }
}
