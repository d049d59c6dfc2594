//! How much of a change the checks examined.

use crate::change::Change;
use crate::file_kinds::is_prose;
use crate::traced_reach::Reach;
use pinproof_scratch::build::Executable;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeSet, HashSet};
use std::path::Path;

/// How much of a change some checks examined.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Coverage {
    /// The changed files that were examined whole, by their paths in head.
    pub files: BTreeSet<String>,
    /// Some changed code was examined, if only a part of a file.
    pub has_run_some: bool,
}

impl Coverage {
    pub fn add(&mut self, other: Self) {
        self.files.extend(other.files);
        self.has_run_some |= other.has_run_some;
    }

    /// The changed files that were not examined.
    pub fn left_of(&self, mut changed: Vec<String>) -> Vec<String> {
        changed.retain(|path| !self.files.contains(path));
        changed
    }

    /// Code changed that nothing examined, and none changed that something did. A change of wording holds no code.
    pub fn misses_all(&self, left: &[String], is_only_wording: impl FnOnce() -> bool) -> bool {
        !self.has_run_some && left.iter().any(|path| !is_prose(path)) && !is_only_wording()
    }

    /// What a suite examined that ran these probes to its end. Of a file that was not traced, a header counts only if
    /// it is an examined source's own: most of any other is about other code.
    pub fn of_probes(change: &Change, probes: &[Executable; 2], traced: Reach) -> Self {
        let read = || probes.iter().flat_map(|probe| &probe.examined);
        let stem = |path: &str| Path::new(path).with_extension("");
        let own: HashSet<_> =
            read().filter(|path| !path.ends_with(".h") && !path.ends_with(".hpp")).map(|path| stem(path)).collect();
        let is_traced = |path: &String| traced.examined.contains(path) || traced.missed.contains_key(path);
        let whole: BTreeSet<String> =
            read().filter(|path| own.contains(&stem(path)) && !is_traced(path)).cloned().collect();
        let has_run_some = traced.has_run_some || !whole.is_disjoint(&change.in_subject);
        let files = whole.iter().chain(&traced.examined).filter(|path| change.in_subject.contains(*path));
        Self { files: files.map(|path| change.in_head(path)).collect(), has_run_some }
    }

    /// For checks whose word on a file is a word on code.
    pub fn of(files: BTreeSet<String>) -> Self {
        Self { has_run_some: files.iter().any(|path| !is_prose(path)), files }
    }
}
