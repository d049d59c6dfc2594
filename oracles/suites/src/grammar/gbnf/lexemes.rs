//! Cutting GBNF text into words, for editing it.

use regex::Regex;
use std::sync::LazyLock;

/// The words of a text, each with the blanks after it. Joined, they give the text back, well-formed or not.
pub fn lexemes(text: &str) -> Vec<&str> {
    static LEXEME: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(
            r#"(?s)(?:"(?:\\.|[^"\\])*"|!?<[^>\s]*>|\[(?:\\.|[^\]\\])*\]|\{[^}\n]*\}|#[^\r\n]*|::=|[\w-]+|.)[ \t]*"#,
        )
        .expect("a valid pattern")
    });
    LEXEME.find_iter(text).map(|found| found.as_str()).collect()
}
