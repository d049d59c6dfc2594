//! Where two versions of a C or C++ file differ in their code.

use pinproof_core::c_tokens::{Lexed, Token, joined, lex};
use similar::{Algorithm, DiffOp};

/// A line of head; a condition, which has only its place; or lines that were removed.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Edit {
    Line(u32),
    GapBefore(u32),
    /// With the lines of code on either side, which tell whether this processor's build has the place.
    RemovalBefore(u32, [Option<u32>; 2]),
}

impl Edit {
    pub fn number(self) -> u32 {
        let (Self::Line(number) | Self::GapBefore(number) | Self::RemovalBefore(number, _)) = self;
        number
    }
}

/// The tokens on one line, or those of a whole directive.
struct CodeLine {
    number: u32,
    text: String,
    /// The preprocessor gives a macro as its first line, and keeps no trace of another directive.
    leaves_trace: bool,
}

fn code_lines(text: &str) -> Vec<CodeLine> {
    let Lexed { code, directives } = lex(text, 1);
    let line = |tokens: &[Token], leaves_trace| CodeLine { number: tokens[0].line, text: joined(tokens), leaves_trace };
    let is_macro = |tokens: &[Token]| tokens.get(1).is_some_and(|name| name.text == "define");
    let plain = code.chunk_by(|a, b| a.line == b.line).map(|tokens| line(tokens, true));
    let mut lines = Vec::from_iter(plain.chain(directives.iter().map(|tokens| line(tokens, is_macro(tokens)))));
    lines.sort_by_key(|line| line.number);
    lines
}

/// By the lines of the second text.
pub fn edits(texts: [&str; 2]) -> Vec<Edit> {
    let lines = texts.map(code_lines);
    let [before, after] = lines.each_ref().map(|lines| Vec::from_iter(lines.iter().map(|line| line.text.as_str())));
    let number = |place: usize| lines[1].get(place).map_or(u32::MAX, |line| line.number);
    let line = |place: usize| lines[1].get(place).filter(|line| line.leaves_trace).map(|line| line.number);
    let edits_of = |step: &DiffOp| match *step {
        DiffOp::Equal { .. } => Vec::new(),
        DiffOp::Delete { new_index, .. } => {
            vec![Edit::RemovalBefore(number(new_index), [new_index.checked_sub(1).and_then(line), line(new_index)])]
        }
        _ => step.new_range().map(|place| line(place).map_or(Edit::GapBefore(number(place)), Edit::Line)).collect(),
    };
    similar::capture_diff_slices(Algorithm::Patience, &before, &after).iter().flat_map(edits_of).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn between(base: &str, head: &str) -> Vec<Edit> {
        edits([base, head])
    }

    #[test]
    fn comments_and_spacing_are_no_edit() {
        assert_eq!(between("a = 1;\nb = \"//x\";\n", "/* one\ntwo */\na  = 1; // it's\r\n\n  b = \"//x\";"), []);
    }

    #[test]
    fn what_only_looks_like_a_comment_or_spacing_is_an_edit() {
        assert_eq!(between("a = \"x y\";", "a = \"x  y\";"), [Edit::Line(1)]);
        assert_eq!(between("a;\nb = R\"(\n// x\n)\";", "a;\nb = R\"(\n// y\n)\";"), [Edit::Line(2)]);
        assert_eq!(between("a; // x\nb;\nc;", "a; // x \\\nb;\nc;"), [Edit::RemovalBefore(3, [Some(1), Some(3)])]);
    }

    #[test]
    fn edits_have_the_line_numbers_of_head() {
        assert_eq!(between("a;\nb = \"//x\";\n", "// new\na;\nb = \"//y\";\n"), [Edit::Line(3)]);
        assert_eq!(between("a;\nb;\nc;\n", "a;\n\nc;\n"), [Edit::RemovalBefore(3, [Some(1), Some(3)])]);
        assert_eq!(
            between("#if A\n#define B \\\n1\n", "#if C\n#define B \\\n2\n"),
            [Edit::GapBefore(1), Edit::Line(2)]
        );
    }
}
