//! Carrying a store's changes to another machine. Cases are known by their paths in the store.

use crate::store::{is_case_file, remove};
use crate::{Purpose, Store};
use pinproof_scratch::{IoContext, Result, write_durably};
use std::collections::BTreeSet;
use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

impl Store {
    pub fn paths(&self) -> BTreeSet<PathBuf> {
        let within = |folder: &Path| fs::read_dir(folder).into_iter().flatten().flatten();
        let suites = within(self.folder()).map(|suite| suite.file_name().to_string_lossy().into_owned());
        let shelves =
            suites.flat_map(|suite| [Purpose::Regression, Purpose::Coverage].map(|own| self.shelf(&suite, own)));
        let files = shelves.flat_map(|shelf| within(&shelf).map(|file| file.path()));
        let cases = files.filter(|path| is_case_file(path));
        cases.filter_map(|path| Some(path.strip_prefix(self.folder()).ok()?.to_owned())).collect()
    }

    /// Copies those of these cases that `other` lacks. One that has gone meanwhile was minimised away.
    pub fn copy_to<'a>(&self, other: &Self, paths: impl IntoIterator<Item = &'a PathBuf>) -> Result<()> {
        for (from, to) in paths.into_iter().map(|path| (self.folder().join(path), other.folder().join(path))) {
            match fs::read(&from) {
                Err(cause) if cause.kind() == ErrorKind::NotFound => {}
                Ok(_) if to.exists() => {}
                content => {
                    to.parent().map(fs::create_dir_all).transpose().at(&to)?;
                    write_durably(&to, &content.at(&from)?)?;
                }
            }
        }
        Ok(())
    }

    /// Removes the coverage cases that a copy of this store has been minimised by. Any other path is passed over.
    pub fn follow_minimised(&self, removed: &BTreeSet<PathBuf>) -> Result<()> {
        let is_coverage = |path: &&PathBuf| path.iter().count() == 3;
        self.paths()
            .intersection(removed)
            .filter(is_coverage)
            .try_for_each(|path| remove(&self.folder().join(path)).map(drop))
    }
}
