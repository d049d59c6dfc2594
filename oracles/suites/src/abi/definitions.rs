//! Which functions a source defines, by its text alone, and which definitions a change takes away.

use super::c::{Lexed, Token, closing, joined, lex, split_at_commas};
use std::collections::{BTreeSet, HashSet};

/// Functions, each with the number of parameters that it is declared with. With another, C++ defines an overload.
pub type Sought = BTreeSet<(String, usize)>;

/// The text without what `#if 0` hides, or the `#else` of `#if 1`. Any other condition may hold in some build.
fn live(text: &str) -> Lexed<'_> {
    let mut lexed = lex(text, 1);
    // For each open `#if`: whether this branch is never compiled, and whether one so far always is.
    let (mut open, mut stretches) = (Vec::<(bool, bool)>::new(), vec![(0, false)]);
    for directive in &lexed.directives {
        let verb = directive.get(1).map_or("", |verb| verb.text);
        let is_decided = match verb {
            "if" | "ifdef" | "ifndef" => false,
            "else" | "elif" | "elifdef" | "elifndef" | "endif" => open.pop().is_some_and(|(_, is_decided)| is_decided),
            _ => continue,
        };
        if verb != "endif" {
            let condition = joined(&directive[2..]).replace(['(', ')', ' '], "");
            let is_never =
                ["0", "false"].contains(&&*condition) || condition.starts_with("0&&") && !condition.contains("||");
            open.push((is_decided || is_never, is_decided || ["1", "true"].contains(&&*condition)));
        }
        stretches.push((directive[0].line, open.iter().any(|(is_dead, _)| *is_dead)));
    }
    let is_live = |token: &Token| !stretches[stretches.partition_point(|(start, _)| *start <= token.line) - 1].1;
    lexed.code.retain(is_live);
    lexed.directives.retain(|directive| is_live(&directive[0]));
    lexed
}

/// Every word that parameters and a body follow, keywords included, with the number of those parameters.
fn definitions<'a>(code: &[Token<'a>]) -> HashSet<(&'a str, usize)> {
    let text = |at: usize| code.get(at).map_or("", |token| token.text);
    let define = |at: usize| {
        let end = closing(code, at + 1);
        let has_trailing_result = text(end + 1) == "->" && text(at.wrapping_sub(1)) == "auto";
        (has_trailing_result || matches!(text(end + 1), "{" | "try" | "noexcept")).then(|| match &code[at + 2..end] {
            [] | [Token { text: "void", .. }] => (text(at), 0),
            parameters => (text(at), split_at_commas(parameters).len()),
        })
    };
    (0..code.len()).filter(|at| code[*at].is_word() && text(at + 1) == "(").filter_map(define).collect()
}

pub fn defined_in(text: &str) -> HashSet<&str> {
    definitions(&live(text).code).into_iter().map(|(name, _)| name).collect()
}

/// Takes out the functions that the text defines, or hands to a macro that might.
pub fn strike_defined(sought: &mut Sought, text: &str) {
    if !sought.iter().any(|(name, _)| text.contains(name)) {
        return;
    }
    let lexed = live(text);
    let defined = definitions(&lexed.code);
    let handed_on = lexed.code.windows(2).filter(|pair| pair[1].text != "(").map(|pair| &pair[0]);
    let mentioned: HashSet<&str> = handed_on.chain(lexed.directives.iter().flatten()).map(|token| token.text).collect();
    sought.retain(|(name, arity)| !defined.contains(&(name.as_str(), *arity)) && !mentioned.contains(name.as_str()));
}

/// The functions that one of the `base` texts defines, and none of the `head` texts. For a public one and its
/// number of parameters in base, `wanted` gives the number that it must have in head.
pub fn lost(base: &[String], head: &[String], wanted: impl Fn(&str, usize) -> Option<usize>) -> Sought {
    let defined = base.iter().flat_map(|text| definitions(&live(text).code));
    let mut sought = defined.filter_map(|(name, had)| Some((name.to_owned(), wanted(name, had)?))).collect();
    head.iter().for_each(|text| strike_defined(&mut sought, text));
    sought
}

#[cfg(test)]
mod tests {
    use super::*;

    fn lost_names(base: &str, head: &[&str]) -> Vec<String> {
        let head: Vec<String> = head.iter().map(|text| (*text).into()).collect();
        lost(&[base.into()], &head, |name, arity| (name.len() == 1).then_some(arity))
            .into_iter()
            .map(|(name, _)| name)
            .collect()
    }

    #[test]
    fn a_definition_is_lost_unless_it_moved_or_a_macro_makes_it() {
        let base = "int a(int x) { return b(x); }\nint b(int x) {}\nvoid c() {}\nvoid d() {}\nvoid own() {}";
        let head = ["int a(int y) { if (b(y)) { return 1; } } // int b(int) {}", "void c()\n{}\nDEFINE(d)"];
        assert_eq!(lost_names(base, &head), ["b"]);
    }

    #[test]
    fn only_a_definition_that_can_be_compiled_with_the_same_parameters_counts() {
        let cases = [
            ("auto f() -> int {}", false),
            ("#ifdef _WIN32\nint f() {}\n#endif", false),
            ("#if 0\n#if A\n#endif\n#else\nint f() {}\n#endif", false),
            ("#if 0\nint f() {}\n#endif", true),
            ("#if (0)\n#if A\n#else\nint f() {}\n#endif\n#endif", true),
            ("#if 1\n#elif A\n#else\nint f() {}\n#endif", true),
            ("int f(int extra) {}", true),
            ("int g() { return f()->size; }", true),
        ];
        for (head, is_lost) in cases {
            assert_eq!(lost_names("int f(void) {}", &[head]) == ["f"], is_lost, "{head}");
        }
    }
}
