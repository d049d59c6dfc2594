//! One saved case, and its file.

use pinproof_scratch::ContentId;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::path::PathBuf;

const FORMAT_VERSION: u32 = 1;
const NAME_LENGTH: usize = 12;

#[derive(Clone, Debug, PartialEq)]
pub struct Entry {
    /// The finished case. It keeps its meaning when the generator changes.
    pub case: Value,
    /// The choices that made it, for a fuzzer to vary. Today's generator may make another case of them.
    pub choices: Option<Vec<u64>>,
}

/// Why a case is kept.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    /// It showed a finding or killed a mutant. Only the user removes it.
    Regression,
    /// It reached new code. It goes when smaller cases reach all that it does.
    Coverage,
}

#[derive(Clone, Debug)]
pub struct Saved {
    pub entry: Entry,
    pub purpose: Purpose,
    pub path: PathBuf,
}

/// A file or folder of a store that cannot be read.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{} {flaw}", path.display())]
pub struct Damaged {
    pub path: PathBuf,
    pub flaw: String,
}

#[derive(Deserialize)]
struct Versioned {
    schema_version: u32,
}

#[derive(Serialize, Deserialize)]
struct File {
    schema_version: u32,
    case: Value,
    /// Numbers with spaces between, which would otherwise take a line each.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    choices: Option<String>,
}

impl Entry {
    pub fn id(&self) -> ContentId {
        ContentId::of_value(&self.case)
    }

    pub(crate) fn file_name(&self) -> String {
        format!("{}.json", &self.id().to_string()[..NAME_LENGTH])
    }

    pub(crate) fn to_text(&self) -> String {
        let choices = self.choices.as_ref().map(|choices| Vec::from_iter(choices.iter().map(u64::to_string)).join(" "));
        let file = File { schema_version: FORMAT_VERSION, case: self.case.clone(), choices };
        serde_json::to_string_pretty(&file).expect("a case is plain data") + "\n"
    }

    /// Reads a file's content, or says what is wrong with it, in words that follow its name.
    pub fn parse(content: &[u8]) -> Result<Self, String> {
        let (text, ..) = encoding_rs::UTF_8.decode(content);
        let damaged = |cause: &dyn std::error::Error| format!("is not a saved case: {cause}");
        let Versioned { schema_version } = serde_json::from_str(&text).map_err(|cause| damaged(&cause))?;
        if schema_version != FORMAT_VERSION {
            return Err(format!("has format version {schema_version}; upgrade pinproof to read it"));
        }
        let File { case, choices, .. } = serde_json::from_str(&text).map_err(|cause| damaged(&cause))?;
        let choices = choices.map(|choices| choices.split_whitespace().map(str::parse).collect()).transpose();
        Ok(Self { case, choices: choices.map_err(|cause| damaged(&cause))? })
    }
}
