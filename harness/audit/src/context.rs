//! What every command works with.

use crate::sides::Resolved;
use crate::{Error, Result};
use pinproof_core::{Check, Inspection, Progress, Scene};
use pinproof_project::config::{Pin, Script};
use pinproof_project::suite::{Domain, ProjectSuite};
use pinproof_reports::GUARDS;
use pinproof_scratch::build::Toolchain;
use pinproof_scratch::{Cache, Subject};

#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub subject: &'a dyn Subject,
    pub checks: &'a [&'a dyn Check],
    /// Those of the checks that pinproof.toml declares. Empty until the sides are known.
    pub project_suites: &'a [ProjectSuite],
    pub domain_of: DomainOf,
    /// Gives the checks that generate no cases, for a project with these pins.
    pub inspections_of: fn(&[Pin]) -> Vec<Box<dyn Inspection>>,
    pub cache: &'a Cache,
    pub progress: &'a dyn Progress,
}

/// Gives the built-in inputs and judge for a project's suite, if its name has any.
pub type DomainOf = fn(&Script) -> pinproof_scratch::Result<Option<Box<dyn Domain>>>;

impl<'a> Context<'a> {
    /// Runs `work` with a project's suites after the built-in ones.
    pub(crate) fn with_suites<T>(&self, project_suites: &[ProjectSuite], work: impl FnOnce(&Context) -> T) -> T {
        let own = project_suites.iter().map(|suite| suite as &dyn Check);
        work(&Context { checks: &Vec::from_iter(self.checks.iter().copied().chain(own)), project_suites, ..*self })
    }

    pub(crate) fn without_project_suites(&self) -> Self {
        Self { checks: &self.checks[..self.checks.len() - self.project_suites.len()], project_suites: &[], ..*self }
    }

    pub(crate) fn scene<'b>(
        &'b self,
        check: &dyn Inspection,
        sides: &'b [Resolved; 2],
        single_tree: bool,
        toolchain: &'b Toolchain,
    ) -> Scene<'b> {
        let sides = sides.each_ref().map(|side| if check.builds() { &side.snapshot } else { side.own() });
        Scene { sides, onto: None, single_tree, toolchain, cache: self.cache, progress: self.progress }
    }

    pub(crate) fn project_suite(&self, check: &dyn Check) -> Option<&'a ProjectSuite> {
        self.project_suites.iter().find(|suite| suite.script.name == check.name())
    }

    pub(crate) fn check(&self, name: &str) -> Result<&'a dyn Check> {
        self.checks.iter().copied().find(|check| check.name() == name).ok_or_else(|| {
            let known = Vec::from_iter(self.checks.iter().map(|check| check.name())).join(", ");
            let more = (self.inspections_of)(&[]).into_iter().map(|check| check.name()).chain([GUARDS]);
            let more = Vec::from_iter(more).join(", ");
            Error::Usage(format!("there is no suite `{name}`; the suites are {known}, and in an audit {more}. pinproof.toml declares more"))
        })
    }
}
