//! What pinproof.toml may say.

use super::{Pattern, any_matches};
use pinproof_scratch::fixture::Inside;
use regex::Regex;
use serde::Deserialize;
use serde::de::value::{MapAccessDeserializer, SeqAccessDeserializer};
use serde::de::{Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::{Map, Value};
use std::collections::BTreeMap;
use std::num::NonZeroU64;
use std::time::Duration;
use toml::Spanned;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct File {
    pub base: Option<String>,
    #[serde(default)]
    pub suite: BTreeMap<Spanned<String>, Definition>,
    #[serde(default)]
    pub(super) guards: super::guards::Written,
    #[serde(default)]
    pub(super) pin: BTreeMap<Spanned<String>, super::pins::Written>,
    #[serde(default)]
    pub(super) gate: BTreeMap<Spanned<String>, super::gates::Written>,
    #[serde(default)]
    pub(super) rule: Vec<Spanned<super::gates::WrittenRule>>,
    pub(super) runtime: Option<super::runtime::Written>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Definition {
    /// The files that the suite is about; all if there are none.
    #[serde(default)]
    pub paths: Vec<Pattern>,
    dir: Option<Inside>,
    pub setup: Option<String>,
    pub run: String,
    /// Variables that the commands get from the runner's environment.
    #[serde(default)]
    pub env: Vec<String>,
    #[serde(default)]
    pub timeout: Timeout,
    /// More files beside pinproof.toml that the probe needs.
    #[serde(default)]
    pub uses: Vec<Inside>,
    /// A library of the subject to build for the probe.
    pub link: Option<String>,
    #[serde(default, deserialize_with = "one_or_several")]
    pub oracle: Vec<Oracle>,

    pub matrix: Option<Map<String, Value>>,
    /// A JSON Schema, or its file.
    pub schema: Option<Value>,
    pub files: Option<Inside>,
    pub cases: Option<NonZeroU64>,

    /// For `naming`: the builders that the project has, and a source of the loader that they must agree with.
    pub builders: Option<Vec<String>>,
    pub loader: Option<String>,
}

impl Definition {
    pub fn is_about(&self, path: &str) -> bool {
        self.paths.is_empty() || any_matches(&self.paths, path)
    }

    /// Where in the tree the commands run: empty, or ending in `/`.
    pub fn folder(&self) -> String {
        self.dir.as_ref().map(|dir| format!("{}/", dir.trim_end_matches('/'))).unwrap_or_default()
    }

    pub(super) fn added_files(&self) -> impl Iterator<Item = &str> {
        self.oracle.iter().flat_map(|oracle| &oracle.edits).filter_map(|edit| match edit.get_ref() {
            Edit::Copy { from, .. } => Some(&**from),
            _ => None,
        })
    }

    pub(super) fn data_files(&self) -> impl Iterator<Item = &str> {
        let fixtures = self.matrix.iter().flat_map(Map::values).filter_map(|axis| axis["fixtures"].as_str());
        let paths = self.uses.iter().chain(&self.files).map(|path| &**path);
        paths.chain(fixtures).chain(self.schema.as_ref().and_then(Value::as_str))
    }
}

#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "String")]
pub struct Timeout(pub Duration);

impl Default for Timeout {
    fn default() -> Self {
        Self(Duration::from_secs(10))
    }
}

impl TryFrom<String> for Timeout {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let usable = humantime::parse_duration(&text).ok().filter(|time| !time.is_zero() && time.as_secs() <= 86_400);
        usable.map(Self).ok_or_else(|| format!("`{text}` is not a time of up to a day; write one such as \"30s\""))
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Oracle {
    /// The edits are for a side that has no such file.
    pub unless_exists: Option<Pattern>,
    /// Narrows that to files with this text.
    pub containing: Option<String>,
    #[serde(default)]
    pub edits: Vec<Spanned<Edit>>,
    /// A command that runs `test_files` of head against base's oracle.
    pub test: Option<String>,
    #[serde(default)]
    pub test_files: Vec<Pattern>,
}

fn one_or_several<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<Oracle>, D::Error> {
    struct Oracles;

    impl<'de> Visitor<'de> for Oracles {
        type Value = Vec<Oracle>;

        fn expecting(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
            formatter.write_str("a table such as [suite.NAME.oracle]")
        }

        fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Self::Value, A::Error> {
            Oracle::deserialize(MapAccessDeserializer::new(map)).map(|oracle| vec![oracle])
        }

        fn visit_seq<A: SeqAccess<'de>>(self, items: A) -> Result<Self::Value, A::Error> {
            Vec::deserialize(SeqAccessDeserializer::new(items))
        }
    }
    deserializer.deserialize_any(Oracles)
}

pub enum Edit {
    Add { file: Inside, text: String },
    Copy { file: Inside, from: Inside },
    Append { files: Pattern, text: String },
    Replace { files: Pattern, pattern: Regex, with: String },
    Lift { file: Pattern, names: Vec<String>, leave: Vec<String>, to: Inside },
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct WrittenEdit {
    file: String,
    add: Option<String>,
    from: Option<Inside>,
    append: Option<String>,
    replace: Option<String>,
    with: Option<String>,
    lift: Option<Vec<String>>,
    leave: Option<Vec<String>>,
    to: Option<Inside>,
}

/// By hand, since only an error that comes from inside the table gets the table's line.
impl<'de> Deserialize<'de> for Edit {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Table;

        impl<'de> Visitor<'de> for Table {
            type Value = Edit;

            fn expecting(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
                formatter.write_str("a table such as { file = \"PATH\", append = \"TEXT\" }")
            }

            fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Edit, A::Error> {
                WrittenEdit::deserialize(MapAccessDeserializer::new(map))?.try_into().map_err(serde::de::Error::custom)
            }
        }
        deserializer.deserialize_map(Table)
    }
}

impl TryFrom<WrittenEdit> for Edit {
    type Error = String;

    fn try_from(written: WrittenEdit) -> Result<Self, String> {
        let WrittenEdit { file, add, from, append, replace, with, lift, leave, to } = written;
        Ok(match (add, from, append, replace, with, lift, leave, to) {
            (Some(text), None, None, None, None, None, None, None) => Self::Add { file: file.try_into()?, text },
            (None, Some(from), None, None, None, None, None, None) => Self::Copy { file: file.try_into()?, from },
            (None, None, Some(text), None, None, None, None, None) => Self::Append { files: file.try_into()?, text },
            (None, None, None, Some(pattern), Some(with), None, None, None) => {
                let pattern = Regex::new(&pattern).map_err(|cause| {
                    let cause = cause.to_string();
                    let flaw = cause.lines().last().unwrap_or_default().trim_start_matches("error: ");
                    format!("`replace` is a regular expression, and has this flaw: {flaw}; put \\ before ( [ . * + ? to mean them")
                })?;
                Self::Replace { files: file.try_into()?, pattern, with }
            }
            (None, None, None, None, None, Some(names), leave, Some(to)) if !names.is_empty() => {
                Self::Lift { file: file.try_into()?, names, leave: leave.unwrap_or_default(), to }
            }
            _ => return Err(
                "an edit has `file` and just one of: `add`; `from`; `append`; `replace` and `with`; `lift` and `to`"
                    .into(),
            ),
        })
    }
}
