//! The JSON files that users keep.

use crate::{Error, Result};
use pinproof_reports::SCHEMA_VERSION;
use pinproof_scratch::{IoContext, write_atomically};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use std::fs;
use std::path::Path;

#[derive(Deserialize)]
struct Versioned {
    schema_version: u32,
}

/// `what` names the kind of file, with its article.
pub fn read<T: DeserializeOwned>(path: &Path, what: &str) -> Result<T> {
    parse(&fs::read(path).at(path)?, path, what)
}

pub fn parse<T: DeserializeOwned>(bytes: &[u8], path: &Path, what: &str) -> Result<T> {
    let (text, ..) = encoding_rs::UTF_8.decode(bytes);
    let damaged = |cause| Error::Usage(format!("{} is not {what}: {cause}", path.display()));
    match serde_json::from_str::<Versioned>(&text).map_err(damaged)?.schema_version {
        SCHEMA_VERSION => serde_json::from_str(&text).map_err(damaged),
        other => {
            Err(Error::Usage(format!("{} has format version {other}; upgrade pinproof to read it", path.display())))
        }
    }
}

pub fn write(path: &Path, value: &impl Serialize) -> Result<()> {
    Ok(write_atomically(path, text_of(path, value)?.as_bytes())?)
}

/// For a file that no run can make again.
pub fn write_durably(path: &Path, value: &impl Serialize) -> Result<()> {
    Ok(pinproof_scratch::write_durably(path, text_of(path, value)?.as_bytes())?)
}

fn text_of(path: &Path, value: &impl Serialize) -> Result<String> {
    Ok(serde_json::to_string_pretty(value).at(path)? + "\n")
}
