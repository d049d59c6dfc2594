//! Finding one's place in a text that is JSON, or nearly.

use std::ops::Range;

/// A member of an object or an item of an array.
#[derive(Debug, PartialEq)]
pub struct Part {
    pub key: Option<String>,
    pub index: usize,
    /// Of its value.
    pub span: Range<usize>,
}

/// The bytes that lie outside strings, with their offsets.
fn structure(text: &str) -> impl Iterator<Item = (usize, u8)> {
    let (mut in_string, mut is_escaped) = (false, false);
    text.bytes().enumerate().filter(move |(_, byte)| {
        let was_inside = in_string;
        in_string ^= *byte == b'"' && !is_escaped;
        is_escaped = was_inside && *byte == b'\\' && !is_escaped;
        !was_inside && !in_string
    })
}

pub fn is_json(text: &str) -> bool {
    serde_json::from_str::<serde::de::IgnoredAny>(text).is_ok()
}

/// The offsets of the whitespace that JSON ignores. In a text that is not JSON, any counts.
fn layout(text: &str) -> Vec<usize> {
    let blanks = |(at, byte): (usize, u8)| byte.is_ascii_whitespace().then_some(at);
    let all: Vec<usize> = text.bytes().enumerate().filter_map(blanks).collect();
    if all.is_empty() || !is_json(text) { all } else { structure(text).filter_map(blanks).collect() }
}

/// Whether `offset` is at or just after such whitespace.
pub fn is_layout(text: &str, offset: usize) -> bool {
    layout(text).into_iter().any(|at| at == offset || at + 1 == offset)
}

pub fn without_layout(text: &str) -> String {
    let layout = layout(text);
    text.char_indices().filter(|(at, _)| layout.binary_search(at).is_err()).map(|(_, c)| c).collect()
}

/// The direct part whose value holds `offset`, or ends there.
pub fn part_at(text: &str, offset: usize) -> Option<Part> {
    let (mut depth, mut index, mut start, mut key) = (0, 0, 0, None);
    for (at, byte) in structure(text) {
        match (byte, depth) {
            (b':', 1) => key = serde_json::from_str(&text[start..at]).ok(),
            (b',' | b']' | b'}', 1) if at >= offset => {
                let value = text[start..at].trim_start();
                let span = at - value.len()..at - value.len() + value.trim_end().len();
                return (span.start <= offset && !span.is_empty()).then_some(Part { key, index, span });
            }
            (b',', 1) => index += 1,
            _ => {}
        }
        depth += i32::from(matches!(byte, b'[' | b'{')) - i32::from(matches!(byte, b']' | b'}'));
        if depth == 1 && matches!(byte, b'[' | b'{' | b',' | b':') {
            start = at + 1;
        }
    }
    None
}

/// The keys on the way to `offset`; array items all count as one.
pub fn path_to(text: &str, offset: usize) -> Vec<Option<String>> {
    let Some(Part { key, span, .. }) = part_at(text, offset) else { return Vec::new() };
    [vec![key], path_to(&text[span.clone()], offset.min(span.end) - span.start)].concat()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn punctuation_inside_strings_is_not_structure() {
        let text = r#"{"a,\":": [1, {"b": "] "}], "c": 2 }"#;
        let inner = text.find("] ").unwrap() + 1;
        assert_eq!(path_to(text, inner), [Some("a,\":".into()), None, Some("b".into())]);
        assert!(!is_layout(text, inner));
        assert!(is_layout(text, text.len() - 2));
        assert_eq!(part_at(text, text.len() - 3), Some(Part { key: Some("c".into()), index: 1, span: 33..34 }));
        assert_eq!(part_at(text, 2), None);
    }
}
