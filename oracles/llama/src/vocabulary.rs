//! The small vocabulary that probes load: every byte, and pieces that cross rule and UTF-8 boundaries.

use crate::gguf::{self, Value};
use borsh::{BorshDeserialize, BorshSerialize};
use serde::{Deserialize, Serialize};

/// The first eight are no prefix of each other, so a short run of candidates can be all plain text.
#[rustfmt::skip]
const TEXT: &[&[u8]] = &[
    b"a", b"b", b"c", b"x", b"y", b"z", b"0", b"1", b"ab", b"abc", b"ba", b"aa", b"\n", b":", b"a\n", b":a",
    b"aaa", b"bb", b"bc", b"ca", b"xa", b"zab", b"bz", b"01", b"10", b"12", b"1a", b"-1", b"0.", b" ", b" a", b"a ",
    b"\n\n", b"\r\n", b"\"a", b"a\"", b"\"\"", b"\":", b"\",", b"{\"", b"\"}", b"{}", b"[]", b"],", b"null", b"true", b"\\n", b"\\u",
    // Two, three and four bytes: whole, joined, and cut at either end.
    b"\xC3\xA9", b"\xC3\xA9a", b"a\xC3\xA9", b"a\xC3", b"\xA9a", b"\xA9\xC3",
    b"\xE6\x97\xA5", b"\xE6\x97", b"\x97\xA5", b"\xF0\x9F\x98\x80", b"\xF0\x9F", b"\xF0\x9F\x98", b"\x98\x80",
    b"<to", b"ol>", b"ol>a",
];

const SPECIAL: [&str; 7] = ["</s>", "<|im_end|>", "<s>", "<unk>", "<tool>", "<think>", "</think>"];
/// Stands in the place of the end-of-turn token, in the vocabulary that has none.
const NOT_AN_END: &str = "<|pause|>";

const FIRST_SPECIAL: usize = TEXT.len();
const FIRST_BYTE: usize = FIRST_SPECIAL + SPECIAL.len();
pub const SIZE: usize = FIRST_BYTE + 256;

/// A token of the vocabulary. Cases store it by name, so they outlive a change of numbering.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, BorshSerialize, BorshDeserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Token(u32);

impl Token {
    pub const END: Self = Self::special(0);
    pub const END_OF_TURN: Self = Self::special(1);
    const START: Self = Self::special(2);
    const UNKNOWN: Self = Self::special(3);
    pub const TOOL: Self = Self::special(4);
    pub const THINK: Self = Self::special(5);
    pub const END_THINK: Self = Self::special(6);

    const fn special(place: usize) -> Self {
        Self((FIRST_SPECIAL + place) as u32)
    }

    pub fn byte(byte: u8) -> Self {
        Self(FIRST_BYTE as u32 + u32::from(byte))
    }

    pub fn all() -> impl Iterator<Item = Self> {
        (0..SIZE as u32).map(Self)
    }

    /// Every token but the single bytes.
    pub fn words() -> impl Iterator<Item = Self> {
        (0..FIRST_BYTE as u32).map(Self)
    }

    pub fn id(self) -> u32 {
        self.0
    }

    pub fn is_special(self) -> bool {
        (FIRST_SPECIAL..FIRST_BYTE).contains(&(self.0 as usize))
    }

    /// Whether it ends generation.
    pub fn is_end(self) -> bool {
        self == Self::END || self == Self::END_OF_TURN
    }

    /// The bytes that a grammar sees.
    pub fn piece(self) -> &'static [u8] {
        static BYTES: std::sync::LazyLock<Vec<u8>> = std::sync::LazyLock::new(|| (0..=255).collect());
        match self.0 as usize {
            id if id < FIRST_SPECIAL => TEXT[id],
            id if id < FIRST_BYTE => SPECIAL[id - FIRST_SPECIAL].as_bytes(),
            id => std::slice::from_ref(&BYTES[id - FIRST_BYTE]),
        }
    }

    /// Its text, with `<0xNN>` for each byte that is not whole UTF-8 and for the single-byte tokens.
    pub fn name(self) -> String {
        let hex = |bytes: &[u8]| bytes.iter().map(|byte| format!("<0x{byte:02X}>")).collect::<String>();
        if self.0 as usize >= FIRST_BYTE {
            return hex(self.piece());
        }
        self.piece().utf8_chunks().map(|chunk| format!("{}{}", chunk.valid(), hex(chunk.invalid()))).collect()
    }
}

impl From<Token> for String {
    fn from(token: Token) -> Self {
        token.name()
    }
}

impl TryFrom<String> for Token {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        Self::all().find(|token| token.name() == name).ok_or_else(|| format!("no token is named {name:?}"))
    }
}

/// The vocabulary as a SentencePiece model without tensors.
pub(crate) fn to_gguf(has_end_of_turn: bool) -> Vec<u8> {
    gguf::write(&metadata("llama", has_end_of_turn), &[])
}

pub(crate) fn metadata(architecture: &'static str, has_end_of_turn: bool) -> Vec<(String, Value)> {
    const NORMAL: i32 = 1;
    const CONTROL: i32 = 3;
    const BYTE: i32 = 6;
    let entry = |token: Token| match token {
        Token::END_OF_TURN if !has_end_of_turn => (NOT_AN_END.into(), CONTROL),
        _ if token.is_special() => (token.piece().to_vec(), CONTROL),
        _ if token.0 as usize >= FIRST_BYTE => (token.name().into_bytes(), BYTE),
        // SentencePiece spells a space as U+2581.
        _ => (token.piece().split(|byte| *byte == b' ').collect::<Vec<_>>().join("\u{2581}".as_bytes()), NORMAL),
    };
    let (texts, kinds) = Token::all().map(entry).unzip();
    let entries = [
        ("general.architecture", Value::Text(architecture)),
        ("tokenizer.ggml.model", Value::Text("llama")),
        ("tokenizer.ggml.tokens", Value::Texts(texts)),
        ("tokenizer.ggml.token_type", Value::I32s(kinds)),
        ("tokenizer.ggml.scores", Value::F32s(Token::all().map(|token| -(token.0 as f32)).collect())),
        ("tokenizer.ggml.bos_token_id", Value::U32(Token::START.0)),
        ("tokenizer.ggml.eos_token_id", Value::U32(Token::END.0)),
        ("tokenizer.ggml.unknown_token_id", Value::U32(Token::UNKNOWN.0)),
        ("tokenizer.ggml.add_space_prefix", Value::Bool(false)),
    ];
    entries.map(|(key, value)| (key.into(), value)).into()
}
