//! Spoiling well-formed GBNF.

use crate::grammar::gbnf::lexemes;
use pinproof_core::Choices;

#[rustfmt::skip]
const STRAYS: &[&str] = &[
    "(", ")", "\"", "[", "*", "{", "{,2}", "{2", "{a}", "|", "::=", "nothing ", "root ", "\"\\q\"", "\"\\x6\"",
    "\"\\xg0\"", "[a-", "_", "\"\"", "\"\"* ", "[]", "\nroot ::= \"b\"\n", "\\", "{99999999999999999999}",
];

/// Each construct with one character wrong, so that a parser which skips the check finds the rest in order.
#[rustfmt::skip]
const MISSPELT: &[&str] = &[
    "\n::= \"a\"", "\ns ;:= \"a\"", "\ns :;= \"a\"", "\ns ::; \"a\"", "\ns_ ::= \"a\"",
    "\"a\"{1;2}", "\"a\"{1;}", "\"a\"{1,2;", "\"a\"{1,;", "\"a\"{-1}", "(\"a\";",
    r#""\x6/""#, r#""\x6:""#, r#""\x6@""#, r#""\x6G""#, r#""\x6`""#, r#""\x6g""#,
    "!;[0]>", "<[0;>", "<[0];", "<[0-]>", "<[0,]>", "<[1-0]>",
];

/// One of each construct, for the text to end in.
const WHOLE: &[&str] = &["\"é\"", "[a-c]", r#""\x61""#, "<tool>", "<[0-1]>", "\"a\"{1,2}", "(.)", "# a"];

/// Faults that show only once rules are followed: a name that is never defined and never needed, and
/// recursion on the left behind something that may be empty.
const TANGLED: &[&str] = &[
    "nothing{0}",
    "nothing{0} \"a\"?",
    "nothing{0} <[1]>",
    "nothing\nroot ::= \"a\"?",
    "s\ns ::= \"b\"? s",
    "s\ns ::= (()) s",
    "\"a\" s\ns ::= (()) s",
];

/// A word more or less, anywhere in the text.
pub fn damaged(choices: &mut Choices, text: &str) -> String {
    let mut parts = lexemes(text);
    let place = choices.range(0..=24) as usize % parts.len();
    match choices.weighted(&[700, 140, 100, 50, 10]) {
        0 => parts.insert(place.max(2), choices.pick(STRAYS)),
        1 => _ = parts.remove(place),
        2 => return text.chars().take(place + 5).collect(),
        3 => return choices.pick(&["", "\n", "# nothing", "root ::="]).into(),
        _ => return "root ::= \"a\"{2,1}".into(),
    }
    parts.concat()
}

/// A short grammar whose last item is at fault.
pub fn ending_badly(choices: &mut Choices) -> String {
    let ending = match choices.weighted(&[50, 35, 15]) {
        0 => choices.pick(MISSPELT).into(),
        1 => {
            let whole = choices.pick(WHOLE);
            whole.chars().take(choices.range(1..=whole.chars().count() as u32 - 1) as usize).collect()
        }
        _ => choices.pick(TANGLED).to_owned(),
    };
    format!("root ::= {}{ending}", choices.pick(&["", "\"a\" "]))
}
