//! Keeping text from users and subjects as text.

/// What a terminal would obey, XML forbids, or a reader cannot see although it changes what they read.
fn is_hidden(c: char) -> bool {
    (c.is_control() && c != '\n')
        || matches!(c, '\u{ad}' | '\u{61c}' | '\u{200b}'..='\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2060}'..='\u{206f}')
        || matches!(c, '\u{feff}' | '\u{fff9}'..='\u{fffb}' | '\u{fffe}' | '\u{ffff}' | '\u{e0000}'..='\u{e007f}')
}

/// Escapes hidden characters, except line breaks.
pub fn block(text: &str) -> String {
    let (mut shown, mut done) = (String::with_capacity(text.len()), 0);
    for (place, hidden) in text.match_indices(is_hidden) {
        shown += &text[done..place];
        shown.extend(hidden.escape_default());
        done = place + hidden.len();
    }
    shown + &text[done..]
}

/// One line of at most `width` characters; the middle gives way.
pub fn line(text: &str, width: usize) -> String {
    let escaped = |text: &str| block(text).replace('\n', "\\n");
    let (start, tail) = (first(text, width), width / 3);
    let shown = escaped(start);
    if start.len() == text.len() && shown.chars().count() <= width {
        return shown;
    }
    format!("{}…{}", first(&shown, width - tail - 1), last(&escaped(last(text, tail)), tail))
}

pub(crate) fn first(text: &str, characters: usize) -> &str {
    &text[..text.char_indices().nth(characters).map_or(text.len(), |(place, _)| place)]
}

pub(crate) fn last(text: &str, characters: usize) -> &str {
    &text[text.char_indices().rev().take(characters).last().map_or(text.len(), |(place, _)| place)..]
}

/// The first lines of a text, each cut to a readable width.
pub(crate) fn excerpt(text: &str) -> String {
    lines(text, 40)
}

pub(crate) fn lines(text: &str, count: usize) -> String {
    let mut shown: Vec<String> = text.lines().take(count).map(|text| line(text, 300)).collect();
    if let hidden @ 1.. = text.lines().count() - shown.len() {
        shown.push(format!("… {hidden} more lines"));
    }
    shown.join("\n")
}

/// The name of a verdict, status or operator, as JSON has it.
pub(crate) fn name(value: impl serde::Serialize) -> String {
    serde_json::json!(value).as_str().unwrap_or_default().into()
}
