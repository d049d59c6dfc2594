//! The generator of engine cases. Each has at most one unusual trait, so that a difference has one likely cause.

use super::script::{ROOT, Script, Step, Triggers};
use super::writer::{RULE_NAMES, Writer, repetition};
use crate::grammar::gbnf::lexemes;
use pinproof_core::{Choices, Hints};
use pinproof_llama::vocabulary::Token;

const PLAIN: Writer = Writer { rules: 0, token_percent: 0, escape_percent: 0 };

pub fn generate(choices: &mut Choices, hints: &Hints) -> Script {
    match choices.weighted(&[330, 270, 70, 70, 60, 50, 70, 35, 37, 8]) {
        0 => walked(choices, |choices| rules(choices, PLAIN)),
        1 => lazy(choices),
        2 => walked(choices, |choices| rules(choices, Writer { escape_percent: 60, ..PLAIN })),
        3 => walked(choices, |choices| rules(choices, Writer { token_percent: 45, ..PLAIN })),
        4 => walked(choices, shared_prefix),
        5 => walked(choices, laid_out),
        6 => walked(choices, damaged),
        7 => other_start(choices),
        8 => large_repetition(choices, hints),
        _ => walked(choices, |choices| deep(choices, hints)),
    }
}

fn walked(choices: &mut Choices, grammar: impl FnOnce(&mut Choices) -> String) -> Script {
    Script::of(choices.span(grammar), steps(choices))
}

fn steps(choices: &mut Choices) -> Vec<Step> {
    let walk = |choices: &mut Choices| Step::Walk { seed: choices.range(0..=999), length: choices.range(1..=6) };
    let rounds = choices.list(1..=3, 35, |choices| match choices.weighted(&[60, 14, 16, 10]) {
        0 => vec![walk(choices)],
        1 => vec![walk(choices), Step::Reset],
        2 => vec![walk(choices), Step::Clone, walk(choices)],
        _ => vec![Step::Accept(any_token(choices))],
    });
    rounds.concat()
}

fn any_token(choices: &mut Choices) -> Token {
    let odd_bytes = [0xC3, 0xA9, 0x80, 0xFF, 0].map(Token::byte);
    choices.pick(&Token::words().chain(odd_bytes).collect::<Vec<_>>())
}

fn rules(choices: &mut Choices, writer: Writer) -> String {
    let writer = Writer { rules: choices.weighted(&[55, 25, 12, 8]), ..writer };
    let names = [ROOT].into_iter().chain(RULE_NAMES.into_iter().take(writer.rules));
    let definition = |(place, name): (usize, &str)| {
        // A rule mostly refers to those before it; recursion on the left is refused, and would waste the case.
        let reach = if place == 0 || choices.chance(25) { writer.rules } else { place - 1 };
        format!("{name} ::= {}\n", choices.span(|choices| Writer { rules: reach, ..writer }.alternatives(choices, 0)))
    };
    names.enumerate().map(definition).collect()
}

/// Many alternatives that start alike, which an engine may factor.
fn shared_prefix(choices: &mut Choices) -> String {
    let prefix = Writer { token_percent: choices.pick(&[0, 0, 0, 50]), ..PLAIN }.item(choices, 2);
    let options = choices.list(3..=6, 60, |choices| {
        let start = if choices.chance(12) { PLAIN.item(choices, 2) } else { prefix.clone() };
        format!("{start} {}", choices.maybe(85, |choices| PLAIN.item(choices, 2)).unwrap_or_default())
    });
    if !choices.chance(35) {
        return format!("root ::= {}", options.join(" | "));
    }
    let names: Vec<String> = (0..options.len()).map(|place| format!("r{place}")).collect();
    let definitions = names.iter().zip(&options).map(|(name, option)| format!("\n{name} ::= {option}"));
    format!("root ::= {}{}", names.join(" | "), definitions.collect::<String>())
}

/// Comments, tabs and other line ends, in places where they may or may not be allowed.
fn laid_out(choices: &mut Choices) -> String {
    const BLANKS: &[&str] = &["\t", "\n", " # note\n", "\r\n", "#\r", "  ", "\n\n"];
    let text = rules(choices, PLAIN).replace('\n', choices.pick(&["\n", "\r\n", "\r", " # end\n"]));
    let mut parts = lexemes(&text);
    for (place, blank) in choices.list(0..=2, 60, |choices| (choices.range(0..=24) as usize, choices.pick(BLANKS))) {
        parts.insert(place % (parts.len() + 1), blank);
    }
    parts.concat().replace(',', choices.pick(&[",", " , "]))
}

fn damaged(choices: &mut Choices) -> String {
    const STRAYS: &[&str] = &[
        "(",
        ")",
        "\"",
        "[",
        "*",
        "{",
        "{,2}",
        "{2",
        "{a}",
        "|",
        "::=",
        "nothing ",
        "root ",
        "\"\\q\"",
        "\"\\x6\"",
        "\"\\xg0\"",
        "[a-",
        "_",
        "\"\"",
        "\"\"* ",
        "[]",
        "\nroot ::= \"b\"\n",
        "\\",
        "{99999999999999999999}",
    ];
    let text = rules(choices, PLAIN);
    let mut parts = lexemes(&text);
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

fn other_start(choices: &mut Choices) -> Script {
    let mut script = walked(choices, |choices| rules(choices, PLAIN));
    if choices.chance(50) {
        script.grammar = script.grammar.replace(ROOT, "s");
    }
    Script { start: choices.pick(&["s", "x", ROOT, "nothing"]).into(), ..script }
}

/// A repetition around a limit, fed up to its bounds and past them.
fn large_repetition(choices: &mut Choices, hints: &Hints) -> Script {
    let large = hints.threshold(choices, 10_000, &[2000, 2000, 2000, 1000, 100, 256, 4096]);
    let factor = choices.pick(&[2, 10, 40]);
    let (bounds, count) = match choices.weighted(&[25, 35, 12, 8, 20]) {
        0 => (format!("\"a\"{{{large}}}"), large),
        1 => (format!("\"a\"{{0,{large}}}"), large),
        2 => (format!("\"a\"{{{large},}}"), large),
        3 => (format!("(\"a\" \"b\"{}){{1,{large}}}", repetition(choices)), 2),
        _ => {
            let inner = large / factor + choices.range(0..=1);
            let (open, close) = choices.pick(&[("", ""), ("(", ")")]);
            (format!("{open}\"a\"{{{inner}}}{close}{{{factor}}}"), inner * factor)
        }
    };
    let a = Token::byte(b'a');
    Script::of(
        format!("root ::= {bounds}"),
        vec![Step::Repeat(a, count.saturating_sub(1)), Step::Accept(a), Step::Walk { seed: 0, length: 2 }],
    )
}

fn deep(choices: &mut Choices, hints: &Hints) -> String {
    let depth = hints.threshold(choices, 390, &[256, 100, 128, 300]) as usize;
    if choices.chance(50) {
        let links: String = (0..depth).map(|place| format!("r{place} ::= r{}\n", place + 1)).collect();
        return format!("root ::= r0\n{links}r{depth} ::= \"a\"");
    }
    format!("root ::= {}\"a\"{}", "(".repeat(depth), ")".repeat(depth))
}

/// A regular expression whose groups may be absent, empty, or start inside a token.
fn trigger_pattern(choices: &mut Choices) -> String {
    const PARTS: &[&str] = &[
        "a",
        "(a)",
        "x",
        "b",
        "(x*)",
        "(x)?",
        "(z?)",
        "(ab?)",
        "(?:x)",
        "x*",
        ".*",
        r"[\s\S]*?",
        "(z)|(a)",
        "<tool>",
        "é",
        "(",
    ];
    let weights = [20, 20, 10, 6, 8, 6, 6, 6, 3, 4, 4, 3, 3, 2, 1, 1];
    let body = choices.list(0..=4, 72, |choices| PARTS[choices.weighted(&weights)]).concat();
    let (start, end) = choices.pick(&[("", ""), ("", ""), ("", ""), ("^", "$"), ("^", ""), ("", "$")]);
    format!("{start}{body}{end}")
}

fn lazy(choices: &mut Choices) -> Script {
    const PIECES: &[&[u8]] = &[
        b"a", b"x", b"z", b"b", b"ab", b"xa", b"zab", b"abc", b"<tool>", b"<to", b"ol>a", b"\n", b"a\xC3", b"\xA9a",
        b"</s>",
    ];
    let piece = |choices: &mut Choices| {
        let piece = PIECES[choices.weighted(&[24, 14, 10, 10, 8, 8, 6, 3, 5, 3, 3, 2, 1, 1, 1])];
        Token::words().find(|token| token.piece() == piece).expect("a piece of the vocabulary")
    };
    // Most take whatever they are fed and count it, so that a trigger which starts one character off shows in the mask.
    let opening = choices.pick(&[
        ".{0,3}",
        "[^x] .{0,4} \"c\"",
        ".* \"ab\"",
        "\"a\" [a-c]*",
        "\"<tool>\" \"a\"",
        "!<[1]> !<[2]>{0,3} <[0]>",
    ]);
    let rest = choices.maybe(15, |choices| format!(" {}", PLAIN.sequence(choices, 1))).unwrap_or_default();
    let lazy = Triggers {
        patterns: [choices.maybe(85, trigger_pattern), choices.maybe(20, trigger_pattern)]
            .into_iter()
            .flatten()
            .collect(),
        tokens: choices.list(0..=2, 20, piece),
    };
    let mut script = Script::of(format!("root ::= {opening}{rest}"), Vec::new());
    script.steps = choices.list(2..=8, 72, |choices| match choices.weighted(&[76, 8, 9, 7]) {
        0 => Step::Accept(piece(choices)),
        1 => Step::Reset,
        2 => Step::Clone,
        _ => Step::Walk { seed: choices.range(0..=999), length: 2 },
    });
    Script { lazy: Some(lazy), ..script }
}
