//! C and C++ as tokens, without comments and spacing.

const OPERATORS: [&str; 24] = [
    "...", "<<=", ">>=", "->", "++", "--", "<<", ">>", "<=", ">=", "==", "!=", "&&", "||", "+=", "-=", "*=", "/=",
    "%=", "&=", "|=", "^=", "::", "##",
];
const LITERAL_PREFIXES: [&str; 9] = ["L", "u", "U", "u8", "R", "LR", "uR", "UR", "u8R"];

#[derive(Clone, Copy, Debug)]
pub struct Token<'a> {
    pub text: &'a str,
    pub line: u32,
}

impl Token<'_> {
    pub fn is_word(&self) -> bool {
        self.text.bytes().all(is_in_word) && !self.text.starts_with(|first: char| first.is_ascii_digit())
    }
}

#[derive(Default)]
pub struct Lexed<'a> {
    pub code: Vec<Token<'a>>,
    /// Each starts with `#`. The name of a function-like macro takes its `(` with it, since a space there matters.
    pub directives: Vec<Vec<Token<'a>>>,
}

pub fn lex(text: &str, mut line: u32) -> Lexed<'_> {
    let (mut lexed, mut rest) = (Lexed::default(), text.trim_start_matches('\u{feff}'));
    let (mut starts_line, mut is_in_directive) = (true, false);
    while !rest.is_empty() {
        let blank = blank_length(rest);
        let mut length = if blank > 0 { blank } else { token_length(rest) };
        if rest.starts_with('\n') {
            (starts_line, is_in_directive) = (true, false);
        } else if blank == 0 {
            if starts_line && rest.starts_with('#') {
                is_in_directive = true;
                lexed.directives.push(Vec::new());
            }
            let tokens = lexed.directives.last_mut().filter(|_| is_in_directive).unwrap_or(&mut lexed.code);
            let is_macro_name = is_in_directive && tokens.len() == 2 && tokens[1].text == "define";
            length += usize::from(is_macro_name && rest[length..].starts_with('('));
            tokens.push(Token { text: &rest[..length], line });
            starts_line = false;
        }
        line += rest.as_bytes()[..length].iter().filter(|byte| **byte == b'\n').count() as u32;
        rest = &rest[length..];
    }
    lexed
}

/// Whether two texts differ only in comments and spacing.
pub fn are_same_code(texts: [&str; 2]) -> bool {
    let [one, other] = texts.map(|text| {
        let Lexed { code, directives } = lex(text, 1);
        // What a directive guards depends on its place among the code.
        let placed = |tokens: &Vec<Token>| (code.partition_point(|token| token.line < tokens[0].line), joined(tokens));
        (joined(&code), Vec::from_iter(directives.iter().map(placed)))
    });
    one == other
}

fn is_in_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'$' || !byte.is_ascii()
}

/// The length of the space, comment or line continuation that the text starts with.
fn blank_length(text: &str) -> usize {
    match text.as_bytes() {
        [b'\\', b'\n', ..] => 2,
        [b'\\', b'\r', b'\n', ..] => 3,
        [b'/', b'*', ..] => text[2..].find("*/").map_or(text.len(), |end| end + 4),
        [b'/', b'/', ..] => {
            let mut ends = text.match_indices('\n').map(|(end, _)| end);
            ends.find(|end| !text[..*end].trim_end_matches([' ', '\t', '\r']).ends_with('\\')).unwrap_or(text.len())
        }
        [byte, ..] => usize::from(byte.is_ascii_whitespace()),
        [] => 0,
    }
}

fn token_length(text: &str) -> usize {
    let bytes = text.as_bytes();
    match bytes {
        [b'"' | b'\'', ..] => quoted_length(bytes),
        [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => {
            let continues = |pair: &&[u8]| match pair[1] {
                b'+' | b'-' => b"eEpP".contains(&pair[0]),
                byte => is_in_word(byte) || byte == b'.' || byte == b'\'',
            };
            1 + bytes.windows(2).take_while(continues).count()
        }
        [first, ..] if is_in_word(*first) => {
            let (word, rest) = text.split_at(bytes.iter().take_while(|byte| is_in_word(**byte)).count());
            match rest.starts_with(['"', '\'']) && LITERAL_PREFIXES.contains(&word) {
                true if word.ends_with('R') => word.len() + raw_length(rest).unwrap_or(rest.len()),
                true => word.len() + quoted_length(rest.as_bytes()),
                false => word.len(),
            }
        }
        [b'(' | b')' | b',' | b';', ..] => 1,
        _ => OPERATORS.iter().find(|operator| text.starts_with(**operator)).map_or(1, |operator| operator.len()),
    }
}

/// A quote that its line does not close is a token of its own: prose under `#if 0` has those.
fn quoted_length(bytes: &[u8]) -> usize {
    let mut at = 1;
    while let Some(byte) = bytes.get(at).filter(|byte| **byte != b'\n') {
        at += if *byte == b'\\' { 2 + usize::from(bytes.get(at + 1) == Some(&b'\r')) } else { 1 };
        if *byte == bytes[0] {
            return at;
        }
    }
    1
}

fn raw_length(text: &str) -> Option<usize> {
    let ending = format!("){}\"", &text[1..text.find('(')?]);
    Some(text.find(&ending)? + ending.len())
}

/// Where the bracket at `opening` closes, or the last token if it never does.
pub fn closing(tokens: &[Token], opening: usize) -> usize {
    let mut depth = 0;
    let closes = |token: &Token| {
        match token.text {
            "(" | "[" | "{" => depth += 1,
            ")" | "]" | "}" => depth -= 1,
            _ => {}
        }
        depth == 0
    };
    tokens[opening..].iter().position(closes).map_or(tokens.len() - 1, |length| opening + length)
}

pub fn joined(tokens: &[Token]) -> String {
    tokens.iter().map(|token| token.text).collect::<Vec<_>>().join(" ")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn told(text: &str) -> Vec<String> {
        let lexed = lex(text, 1);
        lexed.directives.iter().chain([&lexed.code]).map(|tokens| joined(tokens)).collect()
    }

    #[test]
    fn comments_spacing_and_line_endings_leave_no_trace() {
        let clean = told("#define A(x) x + 1e-3\nint f(char *s);\n");
        assert_eq!(clean, ["# define A( x ) x + 1e-3", "int f ( char * s ) ;"]);
        assert_eq!(told("\u{feff} # define A(x) x \\\r\n +1e-3 // one\r\nint/* ; */f( char*s ) ;"), clean);
    }

    #[test]
    fn what_only_looks_like_a_comment_or_a_space_counts() {
        assert_eq!(
            told("s = \"a // \\\" b\"; r = R\"x(/* )\" })x\";"),
            ["s = \"a // \\\" b\" ; r = R\"x(/* )\" })x\" ;"]
        );
        assert_eq!(told("// swallows \\\nint gone;\nint kept;"), ["int kept ;"]);
        assert_ne!(told("#define A(x)"), told("#define A (x)"));
        assert_ne!(told("a - -b"), told("a--b"));
    }

    #[test]
    fn a_directive_that_moves_past_code_is_other_code() {
        let text = "#if A\nf();\n#endif\ng();\n";
        assert!(are_same_code([text, "// more\n#if A // a\n\n  f( );\n#endif\ng();"]));
        assert!(!are_same_code([text, "#if A\nf();\ng();\n#endif\n"]));
        assert!(!are_same_code([text, "#if A\nf(); // \\\n#endif\ng();\n"]));
    }

    #[test]
    fn any_text_can_be_read() {
        let pieces =
            ["\"", "'", "\\", "\r", "\n", "/", "*", "R", "(", ")", "#", "define", " ", "é", "1", "e", "-", "{"];
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..5000 {
            let text: String = (0..12).map(|_| pieces[random.usize(..pieces.len())]).collect();
            let last_line = 1 + text.matches('\n').count() as u32;
            assert!(lex(&text, 1).code.iter().all(|token| !token.text.is_empty() && token.line <= last_line));
        }
    }
}
