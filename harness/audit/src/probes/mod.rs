//! The probes of one command: built together, and widened when a case reaches code that was left out.

mod settle;

use crate::selection::Choice;
use crate::sides::{self, Tree};
use crate::{Context, Error, Result};
use pinproof_core::Check;
use pinproof_project::Prepared;
use pinproof_project::suite::ProjectSuite;
use pinproof_scratch::build::{Executable, Linkage, Project, Recipe, Toolchain, Traced, build_all};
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

pub type Built<T> = std::result::Result<T, Failure>;
/// What came of building probes and then running them.
pub type Attempt<T> = Built<pinproof_core::Result<T>>;
/// A tree, and a check's name.
type Key = (ContentId, &'static str);

pub struct Probes<'a> {
    context: &'a Context<'a>,
    toolchain: &'a Toolchain,
    /// The files that differ between the sides, whose use by a project's probe is noted.
    changed: BTreeSet<String>,
    projects: BTreeMap<ContentId, Built<Project<'a>>>,
    recipes: BTreeMap<Key, Recipe>,
    /// The recipes that are to be built.
    wanted: BTreeSet<Key>,
    built: BTreeMap<Key, Built<Executable>>,
    /// By the whole tree, where the others go by its subject.
    prepared: BTreeMap<Key, Built<(Prepared, Option<Linkage>)>>,
}

/// A subject that does not build fails its suites. Any other error ends the command.
pub fn contained<T>(result: pinproof_scratch::Result<T>) -> Result<Built<T>> {
    match result {
        Err(ScratchError::Build { first_error, log }) => Ok(Err(Failure { reason: first_error, log })),
        other => Ok(Ok(other?)),
    }
}

impl<'a> Probes<'a> {
    pub fn new(context: &'a Context<'a>, toolchain: &'a Toolchain, changed: BTreeSet<String>) -> Self {
        let (projects, recipes, wanted, built, prepared) = Default::default();
        Self { context, toolchain, changed, projects, recipes, wanted, built, prepared }
    }

    /// Builds the probe of each check against each tree.
    pub fn build(&mut self, trees: &[&Tree], checks: &[&dyn Check]) -> Result<()> {
        let own: Vec<_> = checks.iter().filter_map(|check| self.context.project_suite(*check)).collect();
        self.compile(
            trees,
            &Vec::from_iter(checks.iter().copied().filter(|check| self.context.project_suite(*check).is_none())),
        )?;
        own.into_iter().try_for_each(|suite| self.prepare(trees, suite))
    }

    /// Settles which suites are due, and builds those.
    pub fn build_due<'c>(
        &mut self,
        trees: [&Tree; 2],
        changed: &BTreeSet<String>,
        choices: &mut [(&'c dyn Check, Choice)],
    ) -> Result<Vec<&'c dyn Check>> {
        self.settle(trees, changed, choices)?;
        let due = Vec::from_iter(choices.iter().filter(|(_, choice)| !choice.is_idle()).map(|(check, _)| *check));
        self.build(&trees, &due).map(|()| due)
    }

    fn configure(&mut self, trees: &[&Tree]) -> Result<()> {
        let trees: BTreeMap<ContentId, _> = trees.iter().map(|tree| (tree.subject_id, &tree.subject)).collect();
        self.context.progress.stage("configuring", 0);
        let new = trees.par_iter().filter(|(id, _)| !self.projects.contains_key(id));
        let configured =
            new.map(|(id, tree)| Ok((*id, contained(Project::configure(tree, self.toolchain, self.context.cache))?)));
        self.projects.extend(configured.collect::<Result<Vec<_>>>()?);
        Ok(())
    }

    fn compile(&mut self, trees: &[&Tree], checks: &[&dyn Check]) -> Result<()> {
        if checks.is_empty() {
            return Ok(());
        }
        self.write_recipes(trees, checks)?;
        self.wanted.extend(trees.iter().flat_map(|tree| checks.iter().map(|check| (tree.subject_id, check.name()))));
        self.build_pending()
    }

    fn write_recipes(&mut self, trees: &[&Tree], checks: &[&dyn Check]) -> Result<()> {
        self.configure(trees)?;
        for (id, check) in trees.iter().flat_map(|tree| checks.iter().map(|check| (tree.subject_id, check))) {
            if let (Ok(project), false) = (&self.projects[&id], self.recipes.contains_key(&(id, check.name()))) {
                // A recipe may run the subject's own build, which can fail like any other.
                let recipe = contained(check.recipe(project))?;
                self.built.extend(recipe.as_ref().err().map(|failure| ((id, check.name()), Err(failure.clone()))));
                self.recipes.insert((id, check.name()), recipe.unwrap_or_default());
            }
        }
        Ok(())
    }

    fn build_pending(&mut self) -> Result<()> {
        let pending = self.recipes.iter().filter(|(key, _)| self.wanted.contains(key) && !self.built.contains_key(key));
        let (keys, requests): (Vec<_>, Vec<_>) =
            pending.filter_map(|(key, recipe)| Some((*key, (self.projects[&key.0].as_ref().ok()?, recipe)))).unzip();
        self.context.progress.stage("building", 0);
        let results = build_all(&requests, &|done, total| self.context.progress.reached(done as u64, total as u64));
        for (key, result) in keys.into_iter().zip(results) {
            self.built.insert(key, contained(result)?);
        }
        Ok(())
    }

    fn prepare(&mut self, trees: &[&Tree], suite: &ProjectSuite) -> Result<()> {
        let (script, name) = (&suite.script, suite.name());
        let mut new: Vec<(Key, &Tree)> = trees.iter().map(|tree| ((tree.id, name), *tree)).collect();
        new.dedup_by_key(|(key, _)| *key);
        new.retain(|(key, _)| !self.prepared.contains_key(key));
        if script.definition.link.is_some() {
            self.configure(trees)?;
        }
        self.context.progress.stage(&format!("{name}: setting up"), 0);
        let watched = self.changed.iter().filter(|path| script.definition.is_about(path)).cloned().collect();
        let prepare = |tree: &Tree| {
            let link = |library: &String| match &self.projects[&tree.subject_id] {
                Ok(project) => self.context.subject.link(project, library),
                Err(Failure { reason, log }) => {
                    Err(ScratchError::Build { first_error: reason.clone(), log: log.clone() })
                }
            };
            let linkage = script.definition.link.as_ref().map(link).transpose()?;
            let side = pinproof_project::Tree {
                files: &tree.whole,
                side: tree.role,
                linkage: linkage.as_ref(),
                environment: &[],
            };
            Prepared::new(script, &side, &watched, self.context.cache).map(|prepared| (prepared, linkage))
        };
        let results: Vec<_> = new.par_iter().map(|(key, tree)| (*key, prepare(tree))).collect();
        for (key, result) in results {
            self.prepared.insert(key, contained(result)?);
        }
        Ok(())
    }

    /// Gives a project's suite the built-in probe that its reference asks, if there is a tree to build it from.
    pub fn supply_helper(&mut self, check: &dyn Check, head: &Tree) -> Result<Built<()>> {
        let Some(suite) = self.context.project_suite(check) else { return Ok(Ok(())) };
        let Some(check) = suite.domain.helper().map(|name| self.context.check(name)).transpose()? else {
            return Ok(Ok(()));
        };
        let named = suite.script.definition.loader.as_ref().map(|source| {
            sides::named(self.context, "loader", source)
                .map_err(|cause| Error::from(suite.script.mistake("loader", cause.to_string())))
        });
        let named = named.transpose()?;
        let tree = named.as_ref().unwrap_or(head);
        if let Some(obstacle) = check.obstacle(&tree.subject, self.toolchain) {
            return named.map_or(Ok(Ok(())), |_| {
                Err(suite.script.mistake("loader", format!("{obstacle}; name another source")).into())
            });
        }
        self.compile(&[tree], &[check])?;
        Ok(self.get(tree, check).map(|probe| suite.domain.use_helper(&probe)))
    }

    pub fn get(&self, tree: &Tree, check: &dyn Check) -> Built<Executable> {
        if let Some(prepared) = self.prepared.get(&(tree.id, check.name())) {
            return prepared.as_ref().map(|(prepared, _)| prepared.executable.clone()).map_err(Failure::clone);
        }
        self.projects[&tree.subject_id].as_ref().map_err(Failure::clone)?;
        self.built[&(tree.subject_id, check.name())].clone()
    }

    /// The scratch copy of a project's suite, and the libraries that it links.
    pub fn copy(&self, tree: &Tree, check: &dyn Check) -> Option<&(Prepared, Option<Linkage>)> {
        self.prepared.get(&(tree.id, check.name()))?.as_ref().ok()
    }

    /// A probe that traces the code in `files`, if the check compiles any of them.
    pub fn traced(&self, tree: &Tree, check: &dyn Check, files: &BTreeSet<String>) -> Result<Built<Option<Traced>>> {
        match &self.projects[&tree.subject_id] {
            Ok(project) => contained(Traced::build(project, &self.recipes[&(tree.subject_id, check.name())], files)),
            Err(failure) => Ok(Err(failure.clone())),
        }
    }

    /// Takes the builds and scratch copies off the disk before the run ends.
    pub fn clear(self) {
        self.projects.values().flatten().for_each(Project::clear);
        self.prepared.values().flatten().for_each(|(prepared, _)| prepared.clear());
    }

    /// Base's probe and head's.
    pub fn pair(&self, trees: [&Tree; 2], check: &dyn Check) -> Built<[Executable; 2]> {
        let side = |role: &str, tree| {
            self.get(tree, check)
                .map_err(|failure| Failure { reason: format!("{role} does not build: {}", failure.reason), ..failure })
        };
        let head = side("head", trees[1])?;
        Ok([side("base", trees[0])?, head])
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
