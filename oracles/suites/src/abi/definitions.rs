//! Which functions a source defines, by its text alone, and which definitions a change takes away.

use super::c::{closing, lex};
use std::collections::{BTreeSet, HashSet};

/// Every word that parameters and a body follow, keywords included.
pub fn defined_in(text: &str) -> HashSet<&str> {
    let code = lex(text, 1).code;
    let text = |at: usize| code.get(at).map_or("", |token| token.text);
    let has_body =
        |at: &usize| text(at + 1) == "(" && matches!(text(closing(&code, at + 1) + 1), "{" | "try" | "noexcept");
    (0..code.len()).filter(|at| code[*at].is_word()).filter(has_body).map(text).collect()
}

/// Takes out the names that the text defines, or hands to a macro that might.
pub fn strike_defined(names: &mut BTreeSet<String>, text: &str) {
    if !names.iter().any(|name| text.contains(name)) {
        return;
    }
    let (defined, lexed) = (defined_in(text), lex(text, 1));
    let handed_on = lexed.code.windows(2).filter(|pair| pair[1].text != "(").map(|pair| &pair[0]);
    let mentioned: HashSet<&str> = handed_on.chain(lexed.directives.iter().flatten()).map(|token| token.text).collect();
    names.retain(|name| !defined.contains(name.as_str()) && !mentioned.contains(name.as_str()));
}

/// The names that one of the `base` texts defines, and none of the `head` texts.
pub fn lost(base: &[String], head: &[String], is_public: impl Fn(&str) -> bool) -> BTreeSet<String> {
    let defined = base.iter().flat_map(|text| defined_in(text));
    let mut names = defined.filter(|name| is_public(name)).map(str::to_owned).collect();
    head.iter().for_each(|text| strike_defined(&mut names, text));
    names
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_definition_is_lost_unless_it_moved_or_a_macro_makes_it() {
        let base = ["int a(int x) { return b(x); }\nint b(int x) {}\nvoid c() {}\nvoid d() {}\nvoid own() {}".into()];
        let head =
            ["int a(int y) { if (b(y)) { return 1; } } // int b(int) {}".into(), "void c()\n{}\nDEFINE(d)".into()];
        assert_eq!(lost(&base, &head, |name| name.len() == 1), ["b".to_owned()].into());
    }
}
