//! Writing random GBNF over the few characters that the vocabulary's pieces are made of.

use pinproof_core::Choices;
use pinproof_llama::vocabulary::Token;

const LITERALS: &[&str] =
    &["a", "b", "ab", "c", "abc", "aa", "ba", "x", "0", "1", " ", "é", "aé", "日", "😀", ":", "<tool>"];
const ESCAPED: &[&str] = &[
    r"\n",
    r#"\""#,
    r"\\",
    r"\x61",
    r"\u00e9",
    r"\u65E5",
    r"\U0001F600",
    r"\t",
    r"\r",
    r"\[",
    r"\]",
    r"\xFf",
    r"\x09",
    r"\-",
    r"\x6a",
    r"\x6A",
];
/// The later ones lie at, or across, the places where UTF-8 changes its first byte.
#[rustfmt::skip]
const MEMBERS: &[&str] = &[
    "a", "a-c", "b", "b-y", "0-9", "x-z", "é", "à-ÿ", "一-龥", "😀", "😀-🙏", " ", "\"", "c-a", "À", "¿", "ࠀ", "𐀀", "¿-À",
];
pub const RULE_NAMES: [&str; 3] = ["x", "Rule-9", "az-AZ0"];

pub struct Writer {
    /// How many of [`RULE_NAMES`] may be referred to.
    pub rules: usize,
    pub token_percent: u32,
    pub escape_percent: u32,
}

pub const PLAIN: Writer = Writer { rules: 0, token_percent: 0, escape_percent: 0 };

impl Writer {
    pub fn alternatives(&self, choices: &mut Choices, depth: u32) -> String {
        let options = choices
            .list(1..=4, 28, |choices| if choices.chance(4) { String::new() } else { self.sequence(choices, depth) });
        // Blanks after `::=` run across lines, so a rule that ends in nothing would swallow the next.
        options.join(" | ") + if depth == 0 && options.last().is_some_and(String::is_empty) { "()" } else { "" }
    }

    pub fn sequence(&self, choices: &mut Choices, depth: u32) -> String {
        choices
            .list(1..=4, 45, |choices| self.item(choices, depth) + &choices.maybe(30, repetition).unwrap_or_default())
            .join(" ")
    }

    pub fn item(&self, choices: &mut Choices, depth: u32) -> String {
        if choices.chance(self.token_percent) && self.token_percent > 0 {
            return token(choices);
        }
        match choices.weighted(&[42, 20, 9, 4, 13, 12]) {
            1 => format!("[{}]", self.members(choices)),
            2 => format!("[^{}]", self.members(choices)),
            3 => ".".into(),
            4 if depth < 2 => format!("({})", self.alternatives(choices, depth + 1)),
            5 if self.rules > 0 => choices.pick(&RULE_NAMES[..self.rules]).into(),
            _ => format!("\"{}\"", self.character(choices, LITERALS)),
        }
    }

    fn members(&self, choices: &mut Choices) -> String {
        choices.list(1..=3, 35, |choices| self.character(choices, MEMBERS)).concat()
            + if choices.chance(4) { "-" } else { "" }
    }

    fn character(&self, choices: &mut Choices, plain: &[&'static str]) -> &'static str {
        let is_escaped = choices.chance(self.escape_percent) && self.escape_percent > 0;
        choices.pick(if is_escaped { ESCAPED } else { plain })
    }
}

pub fn repetition(choices: &mut Choices) -> String {
    let (form, low) = (choices.weighted(&[18, 18, 18, 14, 12, 20]), choices.range(0..=3));
    match form {
        0 => "?".into(),
        1 => "*".into(),
        2 => "+".into(),
        3 => format!("{{{low}}}"),
        4 => format!("{{{low},}}"),
        _ => format!("{{{low},{}}}", low + choices.range(0..=3)),
    }
}

fn token(choices: &mut Choices) -> String {
    let id = choices.pick(&[0, 1, 8, Token::TOOL.id(), Token::END.id(), Token::byte(0xC3).id()]);
    let terminal = match choices.weighted(&[43, 33, 8, 8, 8]) {
        0 => format!("<[{id}]>"),
        1 => choices.pick(&["<tool>", "<think>", "<nothing>"]).into(),
        2 => format!("<[{id}-{}]>", id + choices.range(0..=2)),
        3 => format!("<[{id},{}]>", choices.pick(&["2", "4-5"])),
        _ => choices.pick(&["<[3-1]>", "<[4294967295]>", "<[4294967296]>", "<[0>", "<[]>"]).into(),
    };
    format!("{}{terminal}", if choices.chance(30) { "!" } else { "" })
}
