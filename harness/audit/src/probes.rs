//! The probes of one command: built together, and widened when a case reaches code that was left out.

use crate::{Context, Result};
use pinproof_core::Check;
use pinproof_scratch::build::{Executable, Project, Recipe, SUBJECT, Toolchain, Traced, build_all};
use pinproof_scratch::source::SubjectTree;
use pinproof_scratch::{ContentId, Error as ScratchError};
use rayon::prelude::*;
use std::collections::{BTreeMap, BTreeSet};

/// Why a suite proves nothing.
#[derive(Clone)]
pub struct Failure {
    pub reason: String,
    /// All that the failing tool printed.
    pub log: String,
}

type Built<T> = std::result::Result<T, Failure>;
/// What came of building probes and then running them.
pub type Attempt<T> = Built<pinproof_core::Result<T>>;

pub struct Probes<'a> {
    context: &'a Context<'a>,
    toolchain: &'a Toolchain,
    projects: BTreeMap<ContentId, Built<Project<'a>>>,
    recipes: BTreeMap<(ContentId, &'static str), Recipe>,
    built: BTreeMap<(ContentId, &'static str), Built<Executable>>,
}

/// A subject that does not build fails its suites. Any other error ends the command.
fn contained<T>(result: pinproof_scratch::Result<T>) -> Result<Built<T>> {
    match result {
        Err(ScratchError::Build { first_error, log }) => Ok(Err(Failure { reason: first_error, log })),
        other => Ok(Ok(other?)),
    }
}

impl<'a> Probes<'a> {
    pub fn new(context: &'a Context<'a>, toolchain: &'a Toolchain) -> Self {
        Self { context, toolchain, projects: BTreeMap::new(), recipes: BTreeMap::new(), built: BTreeMap::new() }
    }

    /// Builds the probe of each check against each tree.
    pub fn build(&mut self, trees: &[&SubjectTree], checks: &[&dyn Check]) -> Result<()> {
        let trees: BTreeMap<ContentId, &SubjectTree> = trees.iter().map(|tree| (tree.files.id(), *tree)).collect();
        self.context.progress.stage("configuring", 0);
        let new = trees.par_iter().filter(|(id, _)| !self.projects.contains_key(id));
        let configured =
            new.map(|(id, tree)| Ok((*id, contained(Project::configure(tree, self.toolchain, self.context.cache))?)));
        self.projects.extend(configured.collect::<Result<Vec<_>>>()?);
        for (id, check) in trees.keys().flat_map(|id| checks.iter().map(move |check| (*id, check))) {
            if let (Ok(project), false) = (&self.projects[&id], self.recipes.contains_key(&(id, check.name()))) {
                // A recipe may run the subject's own build, which can fail like any other.
                let recipe = contained(check.recipe(project))?;
                self.built.extend(recipe.as_ref().err().map(|failure| ((id, check.name()), Err(failure.clone()))));
                self.recipes.insert((id, check.name()), recipe.unwrap_or_default());
            }
        }
        self.build_pending()
    }

    fn build_pending(&mut self) -> Result<()> {
        let pending = self.recipes.iter().filter(|(key, _)| !self.built.contains_key(key));
        let (keys, requests): (Vec<_>, Vec<_>) =
            pending.filter_map(|(key, recipe)| Some((*key, (self.projects[&key.0].as_ref().ok()?, recipe)))).unzip();
        self.context.progress.stage("building", 0);
        let results = build_all(&requests, &|done, total| self.context.progress.reached(done as u64, total as u64));
        for (key, result) in keys.into_iter().zip(results) {
            self.built.insert(key, contained(result)?);
        }
        Ok(())
    }

    pub fn get(&self, tree: &SubjectTree, check: &dyn Check) -> Built<Executable> {
        let id = tree.files.id();
        self.projects[&id].as_ref().map_err(Failure::clone)?;
        self.built[&(id, check.name())].clone()
    }

    /// A probe that traces the code in `files`, if the check compiles any of them.
    pub fn traced(
        &self,
        tree: &SubjectTree,
        check: &dyn Check,
        files: &BTreeSet<String>,
    ) -> Result<Built<Option<Traced>>> {
        let id = tree.files.id();
        match &self.projects[&id] {
            Ok(project) => contained(Traced::build(project, &self.recipes[&(id, check.name())], files)),
            Err(failure) => Ok(Err(failure.clone())),
        }
    }

    /// Base's probe and head's.
    pub fn pair(&self, trees: [&SubjectTree; 2], check: &dyn Check) -> Built<[Executable; 2]> {
        let side = |role: &str, tree| {
            self.get(tree, check)
                .map_err(|failure| Failure { reason: format!("{role} does not build: {}", failure.reason), ..failure })
        };
        let head = side("head", trees[1])?;
        Ok([side("base", trees[0])?, head])
    }

    /// Whether `path` is a source that no probe compiles and that this check's code may have moved to.
    pub fn may_hide_code(&self, tree: &SubjectTree, check: &dyn Check, path: &str) -> bool {
        let (id, source) = (tree.files.id(), format!("{SUBJECT}{path}"));
        self.projects[&id].as_ref().is_ok_and(|project| project.command(&source).is_some())
            && self.recipes[&(id, check.name())].is_beside_code_under_test(&source)
            && !self.recipes.values().any(|recipe| recipe.compiles(&source))
    }

    /// Runs `work`, and runs it again with a wider build for as long as it reaches unbuilt code.
    pub fn widening<T>(&mut self, mut work: impl FnMut(&mut Self) -> Result<Attempt<T>>) -> Result<Built<T>> {
        loop {
            let error = match work(self)? {
                Ok(Ok(done)) => return Ok(Ok(done)),
                Ok(Err(pinproof_core::Error::Usage(message))) => return Err(crate::Error::Usage(message)),
                Ok(Err(error)) => error,
                Err(failure) => return Ok(Err(failure)),
            };
            if !self.widen(&error) {
                return Ok(Err(Failure { reason: error.to_string(), log: String::new() }));
            }
            self.build_pending()?;
        }
    }

    fn widen(&mut self, error: &pinproof_core::Error) -> bool {
        let pinproof_core::Error::Unbuilt { program, symbol } = error else { return false };
        let mut has_widened = false;
        self.built.retain(|key, built| {
            let is_narrow = built.as_ref().is_ok_and(|executable| executable.path == *program);
            let parts = self.recipes.get_mut(key).zip(self.projects[&key.0].as_ref().ok()).filter(|_| is_narrow);
            let is_wider = parts.is_some_and(|(recipe, project)| recipe.widen(project, symbol));
            has_widened |= is_wider;
            !is_wider
        });
        has_widened
    }
}
