//! Generating the regular expressions of `pattern`.

use pinproof_core::{Choices, Hints};

const LITERALS: &[&str] = &[
    "a", "b", "ab", "abc", "0", "-", " ", "\"", r"\.", r"\(", r"\*", r"\[", r"\{", r"\$", r"\|", r"\+", r"\?", r"\^",
    r"\)", r"\]", r"\}",
];
const CLASSES: &[&str] = &["[a-c]", "[0-9]", ".", "[^a]", "[ab]", "[a-zA-Z_]", r"[\]a]", r"[\x41-\x43]", "[.+-]"];
/// Each is something that some converter gets wrong or leaves out. A pattern has at most one.
const UNUSUAL: &[&str] = &[
    r"\d",
    r"\w",
    r"\s",
    r"\D",
    r"[\d]",
    r"[\w.]",
    r"[^\s]",
    r"\b",
    r"\!",
    r"\/",
    r"\-",
    r"[a\-z]",
    r"[\.]",
    r"\\",
    r"\n",
    r"\t",
    r"\x41",
    r"\u00e9",
    r"\p{L}",
    "é",
    "[é]",
    "(?=a)",
    "(?!a)",
    "(?<=a)",
    "(?<name>a)",
    "(?i)",
    "a*?",
    "a+?",
    r"(a)\1",
    "^",
    "$",
    "()",
    "(|a)",
    "a{,2}",
    "[ab]{2}[ab]{3}",
];
/// Digits at each end of their ranges and just outside them, and escapes that are cut short.
#[rustfmt::skip]
const ESCAPES: &[&str] = &[
    r"\x09", r"\xaf", r"\xAF", r"\U0001F600", r"\x4/", r"\x4:", r"\x4@", r"\x4G", r"\x4`", r"\x4g", r"\x4", r"\u00e", r"\\",
];
const BROKEN: &[&str] = &["*", "+", "?", "{2}", "(", ")", "[", "a{", "a{x}", "a{1,2,3}", "a{1", "(?", "(?:", "[\\"];
/// These have sent converters into endless loops, which cost a thousand times a sound case.
const COSTLY: &[&str] = &["]", "}", "a{2,1}"];

pub fn plain(choices: &mut Choices) -> String {
    format!("^{}$", alternatives(choices, 0))
}

pub fn generate(choices: &mut Choices, hints: &Hints) -> String {
    let form = choices.weighted(&[220, 320, 170, 70, 35, 10, 150, 25]);
    let body = choices.span(|choices| alternatives(choices, 0));
    let odd = match form {
        0 => return format!("^{body}$"),
        1 => match (choices.pick(UNUSUAL), choices.pick(&["", "+"])) {
            // Where such a group is skipped, its quantifier has nothing to repeat, which `BROKEN` covers.
            (group, _) if group.starts_with("(?") => group.into(),
            (unusual, quantifier) => format!("{unusual}{quantifier}"),
        },
        2 => choices.pick(BROKEN).into(),
        3 => {
            return choices.pick(&[
                body.clone(),
                format!("^{body}"),
                format!("{body}$"),
                String::new(),
                "^$".into(),
                "^".into(),
            ]);
        }
        4 => format!("a{{{}{}}}", choices.pick(&["0,", ""]), hints.threshold(choices, 10_000, &[2000, 100, 1000])),
        5 => choices.pick(COSTLY).into(),
        6 => choices.pick(ESCAPES).into(),
        _ => {
            let depth = hints.threshold(choices, 140, &[128, 129]) as usize;
            format!("{}a{}", "(".repeat(depth), ")".repeat(depth))
        }
    };
    choices.pick(&[format!("^{odd}$"), format!("^{body}{odd}$"), format!("^{odd}{body}$")])
}

fn alternatives(choices: &mut Choices, depth: u32) -> String {
    let sequence = |choices: &mut Choices| choices.list(1..=4, 45, |choices| item(choices, depth)).concat();
    choices.list(1..=3, if depth == 0 { 10 } else { 45 }, sequence).join("|")
}

fn item(choices: &mut Choices, depth: u32) -> String {
    let atom = match choices.weighted(&[25, 25, 28, 15, 7]) {
        1 => choices.pick(LITERALS).into(),
        2 => choices.pick(CLASSES).into(),
        3 if depth < 2 => format!("({})", alternatives(choices, depth + 1)),
        4 if depth < 2 => format!("(?:{})", alternatives(choices, depth + 1)),
        _ => choices.pick(&LITERALS[..4]).to_owned(),
    };
    let quantifier = choices.maybe(30, crate::grammar::engine::repetition);
    atom + &quantifier.unwrap_or_default()
}
