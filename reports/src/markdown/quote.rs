//! Quoting. Inside a code span or fence, GitHub makes no link, mention, reference or markup.

use crate::facts::Fact;
use crate::text;

/// More backticks than any run in the text, so that the text cannot end its own quoting.
fn delimiter(text: &str, at_least: usize) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    "`".repeat(at_least.max(longest + 1))
}

pub fn code(text: &str) -> String {
    span(text, 600)
}

pub fn span(text: &str, width: usize) -> String {
    // GitHub's parser does not take more than 80 backticks for a delimiter.
    let text = text::line(text, width).replace(&"`".repeat(40), &format!("{}\\u{{60}}", "`".repeat(39)));
    let ticks = delimiter(&text, 1);
    let pad = if text.is_empty() || text.contains('`') { " " } else { "" };
    format!("{ticks}{pad}{text}{pad}{ticks}")
}

/// A bar ends a cell even inside a span, and parsers disagree on one that follows two backslashes.
pub fn cell(text: &str, width: usize) -> String {
    span(text, width).replace("\\|", "\\\\u{7c}").replace('|', "\\|")
}

pub fn fence(language: &str, text: &str) -> String {
    // A line of backticks alone could close a fence that is longer than a parser counts.
    let text = text.replace(&"`".repeat(200), &format!("{}\\u{{60}}", "`".repeat(199)));
    let ticks = delimiter(&text, 3);
    format!("{ticks}{language}\n{text}\n{ticks}")
}

/// A sentence of ours with users' names in it. Only plain words and numbers stay unquoted.
pub fn prose(sentence: &str) -> String {
    let quoted = |word: &str| {
        let bare = word.trim_end_matches([',', '.', ':', ';']);
        let may_be_commit = bare.len() >= 7 && bare.bytes().all(|byte| byte.is_ascii_hexdigit());
        let is_plain = !may_be_commit && bare.bytes().all(|byte| byte.is_ascii_alphanumeric());
        if is_plain { word.to_owned() } else { code(bare) + &word[bare.len()..] }
    };
    text::line(sentence, 400).split(' ').map(quoted).collect::<Vec<_>>().join(" ")
}

pub fn item((label, fact): Fact) -> String {
    format!("- {label}: {}", code(&fact))
}
