//! The `[pin.NAME]` tables: where a project names its revision of the subject.

use super::{Pattern, Text, nearest};
use crate::Result;
use pinproof_scratch::fixture::Inside;
use regex::Regex;
use serde::{Deserialize, Serialize};
use toml::Spanned;

/// What may stand for a revision in `match`.
pub const PIN_PLACEHOLDERS: [&str; 3] = ["{commit}", "{tag}", "{number}"];

/// One pin, as it is written.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Written {
    submodule: Option<Inside>,
    url: Option<String>,
    #[serde(default)]
    copies: Vec<Spanned<WrittenCopy>>,
    #[serde(default)]
    frozen: Vec<Pattern>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct WrittenCopy {
    file: Pattern,
    key: Option<String>,
    #[serde(rename = "match")]
    template: Option<String>,
}

#[derive(Clone, PartialEq, Serialize)]
pub struct Pin {
    pub name: String,
    pub submodule: Option<String>,
    /// Where the history is, if no submodule says so.
    pub url: Option<String>,
    pub copies: Vec<PinCopy>,
    /// Files whose revisions need not follow the pin.
    pub frozen: Vec<PinFiles>,
}

#[derive(Clone, PartialEq, Serialize)]
pub struct PinCopy {
    pub files: PinFiles,
    pub shape: CopyShape,
}

/// Where in its file a copy stands.
#[derive(Clone, PartialEq, Serialize)]
pub enum CopyShape {
    WholeFile,
    Key(String),
    /// Plain text, with placeholders.
    Match(String),
}

/// A glob that is compared and stored as its text.
#[derive(Clone, Serialize)]
#[serde(into = "String")]
pub struct PinFiles(pub Pattern);

impl From<PinFiles> for String {
    fn from(files: PinFiles) -> Self {
        files.0.text().into()
    }
}

impl PartialEq for PinFiles {
    fn eq(&self, other: &Self) -> bool {
        self.0.text() == other.0.text()
    }
}

impl Pin {
    /// Whether adding it beside `others` pins can hide something: by freezing a file, by naming another history, or by
    /// claiming another pin's copy.
    pub fn can_weaken(&self, others: usize) -> bool {
        !self.frozen.is_empty() || self.url.is_some() || others > 0 && self.submodule.is_none()
    }

    pub(super) fn read(name: String, written: Written, text: &Text, place: usize) -> Result<Self> {
        let Written { submodule, url, copies, frozen } = written;
        if submodule.is_none() && url.is_none() && copies.is_empty() && frozen.is_empty() {
            return Err(text.mistake(place, "this pin says nothing; add `submodule`, `copies`, `frozen` or `url`"));
        }
        let copy = |written: Spanned<WrittenCopy>| {
            let (place, WrittenCopy { file, key, template }) = (written.span().start, written.into_inner());
            let shape = CopyShape::new(key, template).map_err(|flaw| text.mistake(place, &flaw))?;
            Ok(PinCopy { files: PinFiles(file), shape })
        };
        Ok(Self {
            name,
            submodule: submodule.map(|path| path.trim_end_matches('/').to_owned()),
            url,
            copies: copies.into_iter().map(copy).collect::<Result<_>>()?,
            frozen: frozen.into_iter().map(PinFiles).collect(),
        })
    }
}

impl CopyShape {
    fn new(key: Option<String>, template: Option<String>) -> std::result::Result<Self, String> {
        match (key, template) {
            (None, None) => Ok(Self::WholeFile),
            (Some(_), Some(_)) => Err("a copy has `key` or `match`, or neither if it is the whole file".into()),
            (Some(key), None) if key.trim().is_empty() => Err("`key` is empty; write one such as \"commit\"".into()),
            (Some(key), None) => Ok(Self::Key(key)),
            (None, Some(template)) if PIN_PLACEHOLDERS.iter().any(|known| template.contains(known)) => {
                Ok(Self::Match(template))
            }
            (None, Some(template)) => {
                let braced = Regex::new(r"\{\w+\}").expect("a valid pattern");
                let meant = braced.find_iter(&template).find_map(|used| nearest(used.as_str(), PIN_PLACEHOLDERS));
                let advice = meant.map(|meant| format!("; did you mean {meant}?")).unwrap_or_default();
                Err(format!("`match` needs {{commit}}, {{tag}} or {{number}} where the revision stands{advice}"))
            }
        }
    }
}
