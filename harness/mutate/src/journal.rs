//! What has become of each mutant so far, kept on disk so that an interrupted run resumes.

use crate::Result;
use crate::board::Seen;
use pinproof_reports::Answer;
use pinproof_scratch::{ContentId, IoContext};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::collections::HashMap;
use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Kill {
    /// The test or case.
    pub by: String,
    pub is_runaway: bool,
    /// The suite and the case, if it took a search to find.
    pub found: Option<(String, Value)>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Fate {
    NotBuilt,
    /// With the compiler's error.
    Unviable(String),
    Unreached,
    /// Without an answer if nothing watched it.
    Survived(Option<Answer>),
    Killed(Kill),
}

impl Fate {
    /// Of a mutant that nothing killed.
    pub(crate) fn seen(seen: Seen) -> Self {
        match seen {
            Seen::Nothing => Self::Unreached,
            Seen::Reached => Self::Survived(Some(Answer::NeverChanged)),
            Seen::Changed => Self::Survived(Some(Answer::Unnoticed)),
        }
    }

    /// Of two killers' results, the one that says more.
    pub(crate) fn or(self, other: Self) -> Self {
        let rank = |fate: &Self| match fate {
            Self::NotBuilt => (0, None),
            Self::Unreached => (1, None),
            Self::Unviable(_) => (2, None),
            Self::Survived(answer) => (3, *answer),
            Self::Killed(_) => (4, None),
        };
        if rank(&other) > rank(&self) { other } else { self }
    }
}

/// A killer's name and a mutant's id.
type Key = (String, String);

pub struct Journal {
    path: PathBuf,
    state: Mutex<(File, HashMap<Key, Fate>)>,
    /// How many results an interrupted run left.
    pub resumed: usize,
}

impl Journal {
    /// Keeps what the file holds if it is of a run with this same identity.
    pub fn open(path: &Path, identity: ContentId) -> Result<Self> {
        let (header, earlier) = (format!("{identity}\n"), fs::read(path).unwrap_or_default());
        let kept = earlier.strip_prefix(header.as_bytes()).unwrap_or_default();
        // The last line may have been cut short.
        let lines = kept.split(|byte| *byte == b'\n').filter_map(|line| serde_json::from_slice(line).ok());
        let fates: HashMap<Key, Fate> = lines.collect();
        let mut file = File::options().create(true).append(true).open(path).at(path)?;
        if fates.is_empty() {
            file.set_len(0).and_then(|()| file.write_all(header.as_bytes()))
        } else {
            file.write_all(b"\n")
        }
        .at(path)?;
        Ok(Self { path: path.into(), resumed: fates.len(), state: Mutex::new((file, fates)) })
    }

    pub(crate) fn get(&self, killer: &str, id: &str) -> Option<Fate> {
        self.state.lock().expect("no panics under the lock").1.get(&(killer.into(), id.into())).cloned()
    }

    pub(crate) fn put(&self, killer: &str, id: &str, fate: Fate) -> Result<()> {
        let entry: (Key, Fate) = ((killer.into(), id.into()), fate);
        let (file, fates) = &mut *self.state.lock().expect("no panics under the lock");
        file.write_all((serde_json::to_string(&entry).at(&self.path)? + "\n").as_bytes()).at(&self.path)?;
        fates.insert(entry.0, entry.1);
        Ok(())
    }

    /// A run that has ended is never reused, since tests may depend on more than the tree.
    pub fn close(self) -> Result<()> {
        Ok(fs::remove_file(&self.path).at(&self.path)?)
    }
}
