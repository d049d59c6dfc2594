//! Showing a text in a title.

/// A text in quotes, with long runs of one character counted: `'a×2002'`.
pub fn quoted(text: &str) -> String {
    let chars: Vec<char> = text.chars().collect();
    let run = |run: &[char]| if run.len() > 8 { format!("{}×{}", run[0], run.len()) } else { run.iter().collect() };
    format!("'{}'", pinproof_reports::text::line(&chars.chunk_by(PartialEq::eq).map(run).collect::<String>(), 120))
}
