//! A project's probe, set up from edited files.

use pinproof_mutate::{Build, Builder, Files};
use pinproof_project::config::Script;
use pinproof_project::{Prepared, Tree};
use pinproof_scratch::build::Linkage;
use pinproof_scratch::{Cache, Manifest, Result};
use std::collections::BTreeSet;
use std::ffi::OsString;

pub struct ProjectBuilder<'a> {
    pub script: &'a Script,
    pub files: &'a Manifest,
    pub linkage: Option<Linkage>,
    /// What the subject is built from, and where in the tree it is.
    pub subject: &'a Manifest,
    pub subject_folder: &'a str,
    pub cache: &'a Cache,
}

impl Builder for ProjectBuilder<'_> {
    fn may_build(&self, path: &str) -> bool {
        // The libraries are built once, from the unchanged subject.
        let is_linked = self.linkage.is_some()
            && path.strip_prefix(self.subject_folder).is_some_and(|inner| self.subject.has(inner));
        !is_linked && self.files.has(path) && self.script.definition.is_about(path)
    }

    fn build(&self, files: &Files, environment: &[(String, OsString)]) -> Result<Build<'_>> {
        let tree = Tree {
            files: &self.files.with_files(files, self.cache)?,
            side: "head",
            linkage: self.linkage.as_ref(),
            environment,
        };
        let prepared = Prepared::new(self.script, &tree, &BTreeSet::new(), self.cache)?;
        Ok(Build { executable: prepared.executable.clone(), clear: Box::new(move || prepared.clear()) })
    }
}
