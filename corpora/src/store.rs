//! A store's folder: `SUITE/ID.json` for regression cases and `SUITE/coverage/ID.json` for the others.
//! Apart, so that minimising cannot remove a case that another writer has just found to show a fault.

use crate::{Damaged, Entry, Purpose, Saved};
use pinproof_scratch::{IoContext, Result, write_durably};
use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

#[derive(Clone, Debug)]
pub struct Store {
    folder: PathBuf,
}

/// What a store holds for one suite.
#[derive(Debug, Default)]
pub struct Contents {
    /// The regression cases first, and each kind by name.
    pub cases: Vec<Saved>,
    pub damaged: Vec<Damaged>,
}

impl Store {
    /// The folder need not exist until a case is saved.
    pub fn at(folder: impl Into<PathBuf>) -> Self {
        Self { folder: folder.into() }
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    pub(crate) fn shelf(&self, suite: &str, purpose: Purpose) -> PathBuf {
        match purpose {
            Purpose::Regression => self.folder.join(suite),
            Purpose::Coverage => self.folder.join(suite).join("coverage"),
        }
    }

    /// When this returns the case is on the disk, at the path given back.
    pub fn save(&self, suite: &str, purpose: Purpose, entry: &Entry) -> Result<PathBuf> {
        let shelf = self.shelf(suite, purpose);
        let path = shelf.join(entry.file_name());
        let says_as_much = |old: Entry| old.case == entry.case && (entry.choices.is_none() || old == *entry);
        if !fs::read(&path).is_ok_and(|content| Entry::parse(&content).is_ok_and(says_as_much)) {
            fs::create_dir_all(&shelf).at(&shelf)?;
            write_durably(&path, entry.to_text().as_bytes())?;
        }
        Ok(path)
    }

    /// `flaw_of` says what is wrong with a case that the suite cannot use. That one counts as damaged.
    pub fn read(&self, suite: &str, flaw_of: impl Fn(&serde_json::Value) -> Option<String>) -> Contents {
        let mut contents = Contents::default();
        for purpose in [Purpose::Regression, Purpose::Coverage] {
            let shelf = self.shelf(suite, purpose);
            let paths = fs::read_dir(&shelf).and_then(|files| files.map(|file| Ok(file?.path())).collect());
            let mut paths: Vec<PathBuf> = paths.unwrap_or_else(|cause| {
                contents.damaged.extend(unreadable(&shelf, &cause));
                Vec::new()
            });
            paths.retain(|path| is_case_file(path));
            paths.sort();
            for path in paths {
                let entry = fs::read(&path).map(|content| {
                    let entry = Entry::parse(&content)?;
                    flaw_of(&entry.case).map_or(Ok(entry), |flaw| Err(format!("is not a case of {suite}: {flaw}")))
                });
                match entry {
                    Ok(Ok(entry)) => contents.cases.push(Saved { entry, purpose, path }),
                    Ok(Err(flaw)) => contents.damaged.push(Damaged { path, flaw }),
                    Err(cause) => contents.damaged.extend(unreadable(&path, &cause)),
                }
            }
        }
        contents
    }
}

/// What is not there is not damaged: a store starts empty, and another run may be minimising it.
fn unreadable(path: &Path, cause: &std::io::Error) -> Option<Damaged> {
    let is_absent = cause.kind() == ErrorKind::NotFound && !path.is_symlink();
    (!is_absent).then(|| Damaged { path: path.to_owned(), flaw: format!("cannot be read: {cause}") })
}

pub(crate) fn is_case_file(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "json")
}

/// False if another run has been faster.
pub(crate) fn remove(path: &Path) -> Result<bool> {
    match fs::remove_file(path) {
        Err(cause) if cause.kind() == ErrorKind::NotFound => Ok(false),
        result => result.at(path).map(|()| true),
    }
}
