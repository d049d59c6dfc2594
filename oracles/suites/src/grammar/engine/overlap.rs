//! Grammars whose alternatives compete for the same input.

use super::writer::PLAIN;
use pinproof_core::Choices;

/// Terminals that agree in their first member, and differ in the rest or in their kind.
const LOOKALIKES: &[&[&str]] = &[
    &["<[0,1]>", "<[0,2]>", "<[0-3]>", "<[0]>"],
    &["[ab]", "[ac]", "[a-c]", "[a]"],
    &["[a]", "[^a]"],
    &["<[1]>", "!<[1]>", r#""\x01""#],
];

/// Many alternatives that start alike, which an engine may factor, in place or through the rules that they name.
pub fn shared_prefix(choices: &mut Choices) -> String {
    let item = |choices: &mut Choices| PLAIN.item(choices, 2);
    let starts: Vec<String> = match choices.weighted(&[28, 32, 16, 9, 15]) {
        0 => vec![item(choices)],
        kind => LOOKALIKES[kind - 1].iter().map(|start| (*start).to_owned()).collect(),
    };
    let (outer, inner) = (choices.maybe(20, item).unwrap_or_default(), choices.maybe(30, item).unwrap_or_default());
    let (named_percent, odd_percent) = (choices.pick(&[0, 100, 100, 70]), choices.pick(&[0, 0, 25]));
    let count = choices.pick(&[4, 4, 4, 5, 3, 6]);
    let (mut options, mut definitions) = (Vec::new(), String::new());
    for place in 0..count {
        let start = choices.maybe(odd_percent / 2, item).unwrap_or_else(|| choices.pick(&starts));
        let mut option = format!("{inner} {start} {}", choices.maybe(70, item).unwrap_or_default());
        if choices.chance(named_percent) {
            let other = choices.maybe(odd_percent, |choices| format!(" | {}", item(choices))).unwrap_or_default();
            definitions += &format!("\nr{place} ::= {}{other}", option.trim());
            option = format!("r{place} {}", choices.maybe(odd_percent, item).unwrap_or_default());
        }
        options.push(format!("{outer} {}", option.trim()).trim().to_owned());
    }
    format!("root ::= {}{definitions}", options.join(" | "))
}

/// Token terminals beside text that the same tokens spell. Each alternative has its own end, which tells in the mask
/// which of them took a token.
pub fn tokens_beside_text(choices: &mut Choices) -> String {
    let terminal = |choices: &mut Choices| {
        let id = choices.range(0..=9);
        match choices.weighted(&[45, 30, 25]) {
            0 => format!("<[{id}]>"),
            1 => format!("<[{id}-{}]>", id + choices.range(1..=6)),
            _ => format!("!<[{id}]>"),
        }
    };
    let options = choices.list(1..=3, 65, |choices| format!("{}{}", choices.pick(&["", "", ". "]), terminal(choices)));
    let text = choices.pick(&["[a-z01]", "[a-c] [a-c]"]).to_owned();
    let ended = options.into_iter().chain([text]).zip([':', '0', '1', ' ']);
    format!("root ::= {}", ended.map(|(option, end)| format!("{option} \"{end}\"")).collect::<Vec<_>>().join(" | "))
}
