//! The directories that one probe's cases name. Their paths reach the probe, and never a comparison.

use super::Request;
use crate::{Error, Result, digest};
use pinproof_process::{Limits, confined, obeying_modes};
use pinproof_scratch::fixture::{self, Fixture, Mode, Place};
use serde::Deserialize;
use serde_json::Value;
use std::collections::HashSet;
use std::path::{Path, PathBuf};

/// An object with this key stands for the path of the directory that it describes.
pub const FIXTURE_KEY: &str = "$fixture";
const ROOT: &str = "<fixtures>";
/// Generated cases seldom share a directory, so no more than this many are kept.
const MOST_KEPT: usize = 64;

/// Replaces each fixture in `input` by its path, and adds it to `found`.
pub(super) fn extract(input: &mut Value, found: &mut Vec<Fixture>) {
    if let Some(fixture) = input.get(FIXTURE_KEY).and_then(|described| Fixture::deserialize(described).ok()) {
        *input = if fixture.is == Place::None { Value::Null } else { format!("{ROOT}/{}/dir", name(&fixture)).into() };
        found.push(fixture);
    } else if let Value::Array(items) = input {
        items.iter_mut().for_each(|item| extract(item, found));
    } else if let Value::Object(fields) = input {
        fields.values_mut().for_each(|field| extract(field, found));
    }
}

fn name(fixture: &Fixture) -> String {
    format!("{:012x}", digest(fixture) >> 16)
}

pub struct Fixtures {
    root: PathBuf,
    /// As it is written inside a JSON string.
    escaped_root: String,
    made: HashSet<Fixture>,
    stamp: Vec<(u64, u32, u64, i64, i64)>,
    /// The probe has changed a directory, so each case needs its own.
    pub were_changed: bool,
    are_modes_tested: bool,
}

impl Fixtures {
    pub fn new(scratch: &Path) -> Result<Self> {
        let root = tempfile::tempdir_in(scratch)?.keep().canonicalize()?;
        let quoted = Value::from(root.to_string_lossy()).to_string();
        let escaped_root = quoted[1..quoted.len() - 1].into();
        Ok(Self {
            root,
            escaped_root,
            made: HashSet::new(),
            stamp: Vec::new(),
            were_changed: false,
            are_modes_tested: false,
        })
    }

    pub fn placed_in(&self, json: &str) -> String {
        json.replace(ROOT, &self.escaped_root)
    }

    pub fn hidden_in(&self, text: &str) -> String {
        text.replace(&self.escaped_root, ROOT)
    }

    pub fn provide(&mut self, requests: &[Request]) -> Result<()> {
        if self.were_changed || self.made.len() > MOST_KEPT {
            fixture::remove(&self.root);
            self.made.clear();
        }
        let known = self.made.len();
        for fixture in requests.iter().flat_map(|request| &request.fixtures) {
            if !self.made.contains(fixture) {
                if fixture.has_modes() && !std::mem::replace(&mut self.are_modes_tested, true) {
                    self.test_modes()?;
                }
                self.make(fixture)?;
            }
        }
        if self.made.len() > known {
            self.stamp = fixture::stamp(&self.root);
        }
        Ok(())
    }

    fn make(&mut self, fixture: &Fixture) -> Result<PathBuf> {
        let folder = self.root.join(name(fixture));
        std::fs::create_dir_all(&folder)?;
        if self.made.insert(fixture.clone()) {
            let made = fixture.make(&folder.join("dir"));
            made.map_err(|cause| {
                Error::Project(format!("cannot make a fixture: {}", self.hidden_in(&cause.to_string())))
            })?;
        }
        Ok(folder.join("dir"))
    }

    /// A case about permissions proves nothing where they are not enforced.
    fn test_modes(&mut self) -> Result<()> {
        let locked = self.make(&Fixture { mode: Some(Mode(0)), ..Fixture::default() })?;
        let mut command = confined("ls", Limits { cpu_seconds: Some(10) });
        let listed = pinproof_process::run(obeying_modes(&mut command).arg(locked), b"");
        if listed?.status.success() {
            return Err(Error::Project("a directory of mode 000 can be listed here; run as an ordinary user, with the cache on a file system that has modes".into()));
        }
        Ok(())
    }

    pub fn are_intact(&mut self) -> bool {
        self.were_changed = !self.made.is_empty() && fixture::stamp(&self.root) != self.stamp;
        !self.were_changed
    }
}

impl Drop for Fixtures {
    fn drop(&mut self) {
        fixture::remove(&self.root);
    }
}
