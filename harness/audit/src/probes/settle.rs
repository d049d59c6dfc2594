//! Deciding whether a suite runs, by the files that its probes would be built from.

use super::{Probes, contained};
use crate::Result;
use crate::selection::{self, Choice};
use crate::sides::Tree;
use pinproof_core::Check;
use pinproof_reports::{InputHashes, SuiteReport, SuiteStatus};
use pinproof_scratch::build::{Inputs, Recipe, SUBJECT, is_build_file};
use std::collections::BTreeSet;

impl Probes<'_> {
    /// Decides each choice that is unsure. `changed` are the subject's.
    pub fn settle(
        &mut self,
        trees: [&Tree; 2],
        changed: &BTreeSet<String>,
        choices: &mut [(&dyn Check, Choice)],
    ) -> Result<()> {
        if choices.iter().all(|(_, choice)| !matches!(choice, Choice::Unsure)) {
            return Ok(());
        }
        // A reused suite's recipe still tells which sources some probe compiles.
        let is_planned = |(check, choice): &&(&dyn Check, Choice)| {
            !matches!(choice, Choice::Idle(report) if !report.reused) && self.context.project_suite(*check).is_none()
        };
        self.write_recipes(&trees, &Vec::from_iter(choices.iter().filter(is_planned).map(|(check, _)| *check)))?;
        self.context.progress.stage("finding what the probes are built from", 0);
        for (check, choice) in choices.iter_mut().filter(|(_, choice)| matches!(choice, Choice::Unsure)) {
            *choice = self.decide(trees, *check, changed)?;
        }
        Ok(())
    }

    fn decide(&self, trees: [&Tree; 2], check: &dyn Check, changed: &BTreeSet<String>) -> Result<Choice> {
        let unsure = |cause: &str| Ok(Choice::Due(format!("unsure what it is built from: {cause}")));
        let plans = trees.map(|tree| {
            let key = (tree.subject_id, check.name());
            let project = self.projects[&key.0].as_ref().map_err(|failure| &failure.reason)?;
            self.built
                .get(&key)
                .and_then(|built| built.as_ref().err())
                .map_or(Ok((project, &self.recipes[&key])), |failure| Err(&failure.reason))
        });
        let plans = match plans {
            [Ok(base), Ok(head)] => [base, head],
            [Err(cause), _] | [_, Err(cause)] => return unsure(cause),
        };
        let among =
            |is_input: &dyn Fn(&String) -> bool| selection::changed(changed.iter().filter(|path| is_input(path)));
        let compiles = |path: &String| plans.iter().any(|(_, recipe)| recipe.compiles(&format!("{SUBJECT}{path}")));
        if let Some(changed) = among(&compiles) {
            return Ok(Choice::Due(format!("{changed}, which its probe compiles")));
        }
        if let Some(changed) =
            among(&|path| is_build_file(path) && trees.iter().any(|tree| tree.subject.files.has(path)))
        {
            return Ok(Choice::Due(format!("{changed}, which configures its build")));
        }
        if let Some(changed) = among(&|path| trees.iter().any(|tree| self.may_hide_code(tree, check, path))) {
            return unsure(&format!("{changed}, and code under test may have moved there"));
        }
        let [base, head] = plans.map(|(project, recipe)| contained(Inputs::find(project, recipe)));
        let (base, head) = match (base?, head?) {
            (Ok(base), Ok(head)) => (base, head),
            (Err(failure), _) | (_, Err(failure)) => return unsure(&failure.reason),
        };
        if base.id == head.id {
            let input_hashes = Some(InputHashes { base: base.id.to_string(), head: head.id.to_string() });
            let report = SuiteReport::idle(check.name(), SuiteStatus::Unchanged, selection::UNCHANGED);
            return Ok(Choice::Idle(Box::new(SuiteReport { input_hashes, ..report })));
        }
        let included = among(&|path| base.read.contains(path) || head.read.contains(path));
        Ok(Choice::Due(included.map_or("its flags or generated files differ".into(), |changed| {
            format!("{changed}, which its probe includes")
        })))
    }

    /// Whether `path` is a source that this check's code may have moved to, and that no probe of that code compiles.
    fn may_hide_code(&self, tree: &Tree, check: &dyn Check, path: &str) -> bool {
        let (id, source) = (tree.subject_id, format!("{SUBJECT}{path}"));
        let Some(own) = self.recipes.get(&(id, check.name())) else { return false };
        let is_related = |other: &&Recipe| other.unrelated.iter().all(|source| !own.compiles(source));
        own.is_beside_code_under_test(&source)
            && self.projects[&id].as_ref().is_ok_and(|project| project.command(&source).is_some())
            && !self.recipes.values().filter(is_related).any(|recipe| recipe.compiles(&source))
    }
}
