//! Keeping text from users and subjects as text.

/// Escapes what a terminal would obey or hide, except line breaks.
pub fn block(text: &str) -> String {
    let is_hidden = |c: char| {
        (c.is_control() && c != '\n')
            || matches!(c, '\u{200b}'..='\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
    };
    text.chars().flat_map(|c| if is_hidden(c) { c.escape_default().collect() } else { vec![c] }).collect()
}

/// One line of at most `width` characters; the middle gives way.
pub fn line(text: &str, width: usize) -> String {
    let chars: Vec<char> = block(text).replace('\n', "\\n").chars().collect();
    if chars.len() <= width {
        return chars.into_iter().collect();
    }
    let tail = width / 3;
    chars[..width - tail - 1].iter().chain(&['…']).chain(&chars[chars.len() - tail..]).collect()
}

/// A unified diff from base's text to head's.
pub(crate) fn diff(base: &str, head: &str) -> String {
    let diff = similar::TextDiff::from_lines(base, head);
    diff.unified_diff().context_radius(2).missing_newline_hint(false).header("base", "head").to_string()
}

/// The first lines of a text, each cut to a readable width.
pub(crate) fn excerpt(text: &str) -> String {
    const LINES: usize = 40;
    let mut shown: Vec<String> = text.lines().take(LINES).map(|text| line(text, 300)).collect();
    if let hidden @ 1.. = text.lines().count() - shown.len() {
        shown.push(format!("… {hidden} more lines"));
    }
    shown.join("\n")
}
