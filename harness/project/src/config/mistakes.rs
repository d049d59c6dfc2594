//! Telling where pinproof.toml is wrong, and what may have been meant.

use crate::{Error, Result};
use regex::Regex;
use serde::de::DeserializeOwned;

/// What serde says of a mistake, and the advice for it.
const ADVICE: &[(&str, &str)] = &[
    ("missing field `run`", "add the command that starts the probe, such as run = \"python3 {config_dir}/probe.py\""),
    ("missing field `file`", "add file = \"PATH\""),
    ("expected a sequence", "put it in square brackets, as in [\"one\", \"two\"]"),
    ("expected a string", "put it in quotes"),
    ("string values must be quoted", "put it in quotes"),
    ("escape", "put a text with backslashes in single quotes"),
    ("duplicate", "keep only one of them"),
    ("carriage return", "save the file with LF or CRLF line ends"),
    ("key with no value", "each line is `key = value`, a `[table]` or a `# comment`"),
    ("unexpected key or value", "put each `key = value` on its own line, with plain spaces"),
];

pub struct Text {
    shown: String,
    content: String,
}

impl Text {
    pub fn new(shown: &str, content: String) -> Self {
        Self { shown: shown.into(), content }
    }

    pub fn parse<T: DeserializeOwned>(&self) -> Result<T> {
        toml::from_str(&self.content).map_err(|cause| {
            let place = cause.span().map_or(0, |span| span.start);
            self.mistake(place, &with_advice(cause.message().trim()))
        })
    }

    /// Where `part` next stands; `from` if it does not.
    pub fn find(&self, part: &str, from: usize) -> usize {
        from + self.content[from..].find(part).unwrap_or(0)
    }

    pub fn mistake(&self, place: usize, message: &str) -> Error {
        let line = 1 + self.content.bytes().take(place).filter(|byte| *byte == b'\n').count();
        Error::Source(format!("{}, line {line}: {message}", self.shown))
    }
}

pub(crate) fn with_advice(message: &str) -> String {
    let quoted = Regex::new("`([^`]*)`").expect("a valid pattern");
    let mut names = quoted.captures_iter(message).filter_map(|found| Some(found.get(1)?.as_str()));
    let meant = names.next().filter(|_| message.starts_with("unknown")).and_then(|written| nearest(written, names));
    match (meant, ADVICE.iter().find(|(symptom, _)| message.contains(symptom))) {
        (Some(meant), _) => {
            format!("{}; did you mean `{meant}`?", message.split(", expected").next().unwrap_or(message))
        }
        (None, Some((_, advice))) => format!("{message}; {advice}"),
        (None, None) => message.into(),
    }
}

/// The known name that `written` is likeliest a slip for.
pub fn nearest<'a>(written: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let scored = known.into_iter().map(|name| (strsim::normalized_damerau_levenshtein(written, name), name));
    scored.filter(|(score, _)| *score >= 0.5).max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, name)| name)
}
