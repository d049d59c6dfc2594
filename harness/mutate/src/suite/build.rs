//! A suite's probe, built from edited files.

use crate::language::is_c_file;
use crate::{Files, Result, hooks};
use pinproof_core::Check;
use pinproof_scratch::build::{Executable, Project, Recipe, SUBJECT, Toolchain, build_all};
use pinproof_scratch::source::SubjectTree;
use pinproof_scratch::{Cache, Error as ScratchError};
use std::collections::BTreeSet;
use std::ffi::OsString;
use std::sync::Mutex;

/// Dropping it frees its place on the disk.
pub struct Build<'a> {
    pub executable: Executable,
    pub clear: Box<dyn Fn() + Send + Sync + 'a>,
}

impl Drop for Build<'_> {
    fn drop(&mut self) {
        (self.clear)();
    }
}

pub trait Builder: Sync {
    /// False for a file that is not in the probe.
    fn may_build(&self, path: &str) -> bool;

    /// A tree that does not build gives [`ScratchError::Build`]. The project's own commands get `environment`.
    fn build(&self, files: &Files, environment: &[(String, OsString)]) -> pinproof_scratch::Result<Build<'_>>;

    /// The numbers of the switches in these files that the probe is built with, if that can be told beforehand.
    fn switches(&self, _files: &Files) -> Result<Option<BTreeSet<usize>>> {
        Ok(None)
    }

    /// Has later builds define a symbol too. False if they do already, or cannot.
    fn widen(&self, _symbol: &str) -> bool {
        false
    }
}

/// For a built-in suite.
pub struct BuiltIn<'a> {
    check: &'a dyn Check,
    unchanged: Project<'a>,
    recipe: Recipe,
    /// The subject's folder in the tree whose files are mutated.
    folder: &'a str,
    symbols: Mutex<Vec<String>>,
}

impl<'a> BuiltIn<'a> {
    pub fn new(
        check: &'a dyn Check,
        tree: &SubjectTree,
        folder: &'a str,
        toolchain: &'a Toolchain,
        cache: &'a Cache,
    ) -> Result<Self> {
        let unchanged = Project::configure(tree, toolchain, cache)?;
        Ok(Self { check, recipe: check.recipe(&unchanged)?, unchanged, folder, symbols: Mutex::default() })
    }

    fn configure(&self, files: &Files) -> pinproof_scratch::Result<(Project<'a>, Recipe)> {
        let Project { tree, toolchain, cache, .. } = &self.unchanged;
        let own =
            files.iter().filter_map(|(path, text)| Some((path.strip_prefix(self.folder)?.to_owned(), text.clone())));
        let tree = SubjectTree { files: tree.files.with_files(&own.collect(), cache)?, location: None };
        let project = Project::configure(&tree, toolchain, cache)?;
        let mut recipe = self.check.recipe(&project)?;
        self.symbols
            .lock()
            .expect("no panics under the lock")
            .iter()
            .for_each(|symbol| _ = recipe.widen(&project, symbol));
        Ok((project, recipe))
    }
}

impl Builder for BuiltIn<'_> {
    fn may_build(&self, path: &str) -> bool {
        let Some(path) = path.strip_prefix(self.folder).filter(|path| self.unchanged.tree.files.has(path)) else {
            return false;
        };
        let source = format!("{SUBJECT}{path}");
        let is_included = self.unchanged.command(&source).is_none() && is_c_file(path);
        self.check.is_called_for_by(path)
            && (is_included
                || self.recipe.compiles(&source)
                || self.recipe.library_sources.iter().any(|own| own == path))
    }

    fn build(&self, files: &Files, _: &[(String, OsString)]) -> pinproof_scratch::Result<Build<'_>> {
        let (project, recipe) = self.configure(files)?;
        let executable = build_all(&[(&project, &recipe)], &|_, _| ()).remove(0).inspect_err(|_| project.clear())?;
        Ok(Build { executable, clear: Box::new(move || project.clear()) })
    }

    fn switches(&self, files: &Files) -> Result<Option<BTreeSet<usize>>> {
        let (project, recipe) = self.configure(files)?;
        if !recipe.library_sources.is_empty() {
            return Ok(None);
        }
        let sources: Vec<String> =
            files.keys().filter_map(|path| Some(format!("{SUBJECT}{}", path.strip_prefix(self.folder)?))).collect();
        let has_header = sources.iter().any(|source| !recipe.compiles(source));
        let texts = project
            .preprocessed_all(&recipe, |unit| has_header || unit.sources.iter().any(|own| sources.contains(own)));
        project.clear();
        match texts {
            Err(ScratchError::Build { .. }) => Ok(None),
            texts => Ok(Some(texts?.iter().flat_map(|text| hooks::switches_in(text)).collect())),
        }
    }

    fn widen(&self, symbol: &str) -> bool {
        let Ok((project, mut recipe)) = self.configure(&Files::new()) else { return false };
        let is_wider = recipe.widen(&project, symbol);
        self.symbols.lock().expect("no panics under the lock").extend(is_wider.then(|| symbol.to_owned()));
        is_wider
    }
}
