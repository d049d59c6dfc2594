//! The generator of engine cases. Each has at most one unusual trait, so that a difference has one likely cause.

use super::script::{ROOT, Script, Step, Triggers};
use super::writer::{PLAIN, RULE_NAMES, Writer, repetition};
use super::{malformed, overlap};
use crate::grammar::gbnf::lexemes;
use pinproof_core::{Choices, Hints};
use pinproof_llama::vocabulary::{self, Token};

pub fn generate(choices: &mut Choices, hints: &Hints) -> Script {
    let mut script = choices.span_if_steered(|choices| usual(choices, hints));
    script.grammar = choices.or_any_text(script.grammar);
    script
}

fn usual(choices: &mut Choices, hints: &Hints) -> Script {
    match choices.weighted(&[210, 230, 60, 55, 130, 40, 55, 30, 45, 10, 105, 30]) {
        0 => walked(choices, |choices| rules(choices, PLAIN)),
        1 => lazy(choices),
        2 => walked(choices, |choices| rules(choices, Writer { escape_percent: 60, ..PLAIN })),
        3 => walked(choices, |choices| rules(choices, Writer { token_percent: 45, ..PLAIN })),
        4 => walked(choices, overlap::shared_prefix),
        5 => walked(choices, laid_out),
        6 => walked(choices, |choices| {
            let text = rules(choices, PLAIN);
            malformed::damaged(choices, &text)
        }),
        7 => other_start(choices),
        8 => large_repetition(choices, hints),
        9 => walked(choices, |choices| deep(choices, hints)),
        10 => walked(choices, malformed::ending_badly),
        _ => walked(choices, overlap::tokens_beside_text),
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
    let usual = choices.pick(&Token::words().chain(odd_bytes).collect::<Vec<_>>());
    Token::all().nth(choices.or_any(usual.id(), 0..=vocabulary::SIZE as u32 - 1) as usize).unwrap_or(usual)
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
    let (bounds, count) = match choices.weighted(&[18, 25, 9, 6, 16, 10, 16]) {
        0 => (format!("\"a\"{{{large}}}"), large),
        1 => (format!("\"a\"{{0,{large}}}"), large),
        2 => (format!("\"a\"{{{large},}}"), large),
        3 => (format!("(\"a\" \"b\"{}){{1,{large}}}", repetition(choices)), 2),
        4 => {
            // Limits apply to the product of nested counts, whichever bound each count is.
            let counts = [large / 40, 40 + choices.range(0..=1)];
            let [inner, outer] = counts.map(|count| choices.pick(&[format!("1,{count}"), format!("{count},")]));
            (format!("(\"a\"{{{inner}}} \"b\"){{{outer}}}"), 2)
        }
        // That product overflows where a count is as wide as an integer.
        5 => (format!("\"a\"{{2}}{{{}}}", choices.pick(&[1u64 << 31, 1 << 63])), 2),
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
    let depth = hints.threshold(choices, 390, &[256, 256, 256, 100, 128, 300]) as usize;
    if choices.chance(40) {
        let links: String = (0..depth).map(|place| format!("r{place} ::= r{}\n", place + 1)).collect();
        return format!("root ::= r0\n{links}r{depth} ::= \"a\"");
    }
    // Groups that each come first are also a chain of rules, which may meet another limit sooner.
    format!("root ::= {}\"a\"{}", choices.pick(&["(", "(.", "(."]).repeat(depth), ")".repeat(depth))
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
    choices.or_any_text(format!("{start}{body}{end}"))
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
