//! Finding the revisions that one file names, and how sure it is that each is llama.cpp's pin.

mod branches;
mod declared;
mod paths;
mod standing;
#[cfg(test)]
mod tests;
mod text;
mod words;

pub use declared::read_declared;
pub use paths::{has_bare_words, is_frozen_file, is_inert_file, is_manifest};
pub use standing::is_llama_cpp;

use super::revision::{Form, Revision};
use branches::{Branch, branches};
use pinproof_reports::Place;
use regex::Regex;
use standing::Reader;
use std::ops::Range;
use std::sync::LazyLock;
use text::{line_at, pattern};

/// How much of a line a place shows.
const SHOWN: usize = 200;
/// JSON up to this size is laid out anew before it is read.
const LARGEST_MANIFEST: usize = 1 << 16;

/// How sure it is that a mention has to follow the pin, from the surest down.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Standing {
    Gitlink,
    Declared,
    /// Its file is there to hold the pin.
    Manifest,
    /// Its name, or the repository beside it, is llama.cpp's.
    Firm,
    /// It has to do with llama.cpp, and may be a pin of its own.
    Likely,
    /// It has a revision's name, which does not say of what.
    Named,
    /// Only its value can tell.
    Loose,
    /// A sentence that may as well be about the past.
    Prose,
    Frozen,
}

#[derive(Clone, Debug)]
pub struct Mention {
    pub place: Place,
    /// The name that it is given; empty if it has none.
    pub name: String,
    pub revision: Revision,
    pub standing: Standing,
    /// The repository that is named beside it.
    pub url: Option<String>,
    /// In the file's text.
    pub span: Range<usize>,
}

impl Mention {
    pub fn title(&self) -> String {
        match self.standing {
            Standing::Gitlink => format!("the gitlink of {}", self.place.file),
            _ if self.name.is_empty() => self.place.file.clone(),
            _ => format!("{} in {}", self.name, self.place.file),
        }
    }

    /// What stays of it when the pin moves: its file, its name, and whether it is a commit.
    pub fn holder(&self) -> (&str, &str, bool) {
        (&self.place.file, &self.name, self.revision.form == Form::Commit)
    }
}

pub struct Document {
    pub text: String,
    pub mentions: Vec<Mention>,
    pub branches: Vec<Branch>,
    /// Why a JSON file cannot be parsed.
    pub flaw: Option<String>,
}

impl Document {
    pub fn read(path: &str, content: &[u8]) -> Self {
        let text = encoding_rs::UTF_8.decode(content).0.replace("\r\n", "\n").replace('\r', "\n");
        let json = (path.ends_with(".json") && text.len() <= LARGEST_MANIFEST)
            .then(|| serde_json::from_str::<serde_json::Value>(&text));
        let (mut mentions, branches) = match &json {
            _ if text.contains('\0') => Default::default(),
            // With one key on each line, JSON reads like any other file.
            Some(Ok(value)) => read_json(path, &format!("{value:#}"), &text),
            _ => (mentions(path, &text), branches(path, &text)),
        };
        let (mut line, mut counted) = (1, 0);
        for mention in &mut mentions {
            line += text[counted..mention.span.start].matches('\n').count() as u32;
            counted = mention.span.start;
            mention.place = Place { file: path.into(), line, text: excerpt(&text, mention.span.start) };
        }
        Self { flaw: json.and_then(Result::err).map(|cause| cause.to_string()), text, mentions, branches }
    }

    pub fn place(&self, path: &str, offset: usize) -> Place {
        let line = 1 + self.text[..offset].matches('\n').count() as u32;
        Place { file: path.into(), line, text: excerpt(&self.text, offset) }
    }

    /// The literals that `name` is given outside comments.
    pub fn values_of(&self, name: &str) -> Vec<Range<usize>> {
        let comments = text::Comments::of(&self.text, false);
        text::values_of(&self.text, name).into_iter().filter(|value| !comments.hold(value.start)).collect()
    }
}

fn excerpt(text: &str, offset: usize) -> String {
    let near = text.ceil_char_boundary(offset.saturating_sub(SHOWN))..text.floor_char_boundary(offset + SHOWN);
    let (text, offset) = (&text[near.clone()], offset - near.start);
    text[line_at(text, offset)].trim().into()
}

/// The mentions of a text, in order. Their places hold only the value as it is written.
fn mentions(path: &str, text: &str) -> Vec<Mention> {
    static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
        pattern(r"(?-u)\b(?:[0-9a-f]{7,40}\b|[0-9A-F]{40}\b|(?:b\d{3,6}|v\d+\.\d+\.\d+)(?:-(?:[a-z]+\.)?\d{1,6})?\b)")
    });
    // Small numbers are everywhere, so they are looked for only after a fitting name.
    static SMALL: LazyLock<Regex> = LazyLock::new(|| {
        let name = "(?i:tag|version|release|number|build|ref|rev|revision|pin|branch)";
        pattern(&format!(
            r#"(?-u){name}["']?(?:: ?[&\w' ]+=)?[ \t=:?>"']+(b\d{{1,2}}(?:-(?:[a-z]+\.)?\d+)?|\d+\.\d+\.\d+|\d{{1,6}})\b"#
        ))
    });
    let small = SMALL.captures_iter(text).filter_map(|found| Some(found.get(1)?.range()));
    let mut spans: Vec<_> = TOKEN.find_iter(text).map(|found| found.range()).chain(small).collect();
    let sole = sole_value(text).filter(|span| Revision::parse(&text[span.clone()]).is_some());
    if spans.is_empty() && sole.is_none() {
        return Vec::new();
    }
    spans.extend(sole.clone());
    spans.sort_by_key(|span| (span.start, std::cmp::Reverse(span.end)));
    spans.dedup_by(|later, earlier| later.start < earlier.end);
    let reader = Reader::new(path, text, sole);
    let mut mentions: Vec<_> = spans.into_iter().filter_map(|span| reader.mention(span)).collect();
    // Build information without a commit holds placeholders.
    if mentions.iter().all(|mention| mention.revision.form != Form::Commit) {
        let numbers = mentions.iter_mut().filter(|mention| mention.name == "LLAMA_BUILD_NUMBER");
        numbers.for_each(|mention| mention.standing = mention.standing.max(Standing::Named));
    }
    mentions
}

/// The one word of a file that has nothing else but comments.
fn sole_value(text: &str) -> Option<Range<usize>> {
    let mut lines = text
        .lines()
        .filter_map(|line| line.split('#').next())
        .map(|line| line.trim().trim_matches(['"', '\'']))
        .filter(|line| !line.is_empty());
    let value = lines.next().filter(|value| !value.contains(char::is_whitespace) && lines.next().is_none())?;
    let start = value.as_ptr().addr() - text.as_ptr().addr();
    Some(start..start + value.len())
}

/// Reads JSON as it is `laid_out`, and gives places in its own `text`.
fn read_json(path: &str, laid_out: &str, text: &str) -> (Vec<Mention>, Vec<Branch>) {
    static SPEED: LazyLock<Regex> =
        LazyLock::new(|| pattern(r#"(?i-u)"(?:avg_ts|tps|tok(?:ens)?_?(?:s|per_?sec(?:ond)?))": \d"#));
    let mut found = relocate(mentions(path, laid_out), text);
    // A record of a measurement names the revision that was measured.
    if !is_manifest(path) && SPEED.is_match(laid_out) {
        found.iter_mut().for_each(|mention| mention.standing = mention.standing.max(Standing::Prose));
        return (found, Vec::new());
    }
    let moved = |Branch { name, span }| {
        let mut values = text::values_of(text, &name).into_iter();
        values.find(|own| text[own.clone()] == laid_out[span.clone()]).map(|span| Branch { name, span })
    };
    (found, branches(path, laid_out).into_iter().filter_map(moved).collect())
}

/// Moves mentions to where the same keys and values stand in another layout of their JSON.
fn relocate(mentions: Vec<Mention>, text: &str) -> Vec<Mention> {
    let mut cursor = 0;
    let moved = mentions.into_iter().filter_map(|mention| {
        let from = cursor + text[cursor..].find(&mention.name).unwrap_or(0);
        let start = from + text[from..].find(&mention.place.text)?;
        cursor = start + mention.place.text.len();
        Some(Mention { span: start..cursor, ..mention })
    });
    moved.collect()
}
