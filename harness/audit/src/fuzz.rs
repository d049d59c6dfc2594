//! `fuzz`: an audit whose cases a fuzzer makes, on sanitized builds.

use crate::fork::Fork;
use crate::output::Written;
use crate::policy::Local;
use crate::request::Claim;
use crate::review::Review;
use crate::selection::{Choice, Choices};
use crate::{Audit, Context, Error, Prebuilt, Result, Selection, Trees, audit, night, prebuild, sides};
use pinproof_reports::{GUARDS, SuiteStatus};
use pinproof_scratch::source::Source;

const NOT_FUZZED: &str = "it is not fuzzed";

/// `request` is `guided`. With no baseline named and none to be found, head is fuzzed alone.
pub fn fuzz(context: &Context, request: &Audit, claim: &Claim) -> Result<Written> {
    check_suites(context, request)?;
    match &request.state {
        Some(state) => night::run(context, request, state, claim),
        None => audit(context, &Audit { trees: trees_of(context, request)?, ..request.clone() }, claim),
    }
}

/// `fuzz --build-only`.
pub fn prebuild_fuzz(context: &Context, request: &Audit) -> Result<Prebuilt> {
    check_suites(context, request)?;
    match &request.state {
        Some(state) => night::prepare(context, request, state),
        None => prebuild(context, &Audit { trees: trees_of(context, request)?, ..request.clone() }),
    }
}

fn check_suites(context: &Context, request: &Audit) -> Result<()> {
    let fuzzed = Vec::from_iter(context.checks.iter().filter(|check| check.is_fuzzed()).map(|check| check.name()));
    let named = if let Selection::Named(names) = &request.selection { &names[..] } else { &[] };
    let mut named = named.iter().map(String::as_str).chain(request.guards.then_some(GUARDS));
    if let Some(name) = named.find(|name| !fuzzed.contains(name)) {
        return Err(Error::Usage(format!("`{name}` cannot be fuzzed; the suites that can are {}", fuzzed.join(", "))));
    }
    Ok(())
}

pub(crate) fn trees_of(context: &Context, request: &Audit) -> Result<Trees> {
    Ok(match &request.trees {
        Trees::Two { base: None, head } if !has_baseline(context, request, head)? => Trees::One(head.clone()),
        trees => trees.clone(),
    })
}

/// Whether head is of the repository here, and differs from its merge base.
fn has_baseline(context: &Context, request: &Audit, head: &Option<String>) -> Result<bool> {
    let source = sides::head_source(head)?;
    let is_here = head.is_none() || matches!(source, Source::Revision { .. });
    if !is_here || pinproof_scratch::git::Repository::around(".".as_ref()).is_none() {
        return Ok(false);
    }
    let fork = Fork::find(context, &source, None, Local::find(context, request.config.as_deref())?.as_ref())?;
    let [base, head] =
        [("--base", &fork.source()), ("--head", &source)].map(|(role, side)| sides::resolve(context, role, side));
    Ok(base?.record.tree != head?.record.tree)
}

impl<'a> Review<'a> {
    /// Leaves only the suites that are fuzzed. Between equal subjects, nothing would be due, so all of those are.
    pub(crate) fn narrow_to_fuzzed(&self, choices: &mut Choices<'a>) {
        let left_out = |name: &str| Choice::idle(name, SuiteStatus::NotSelected, NOT_FUZZED);
        let is_same = self.sides[0].record.subject_tree == self.sides[1].record.subject_tree;
        for (check, choice) in &mut choices.suites {
            match choice {
                _ if !check.is_fuzzed() => *choice = left_out(check.name()),
                Choice::Idle(report) if is_same && report.status == SuiteStatus::Unchanged => {
                    *choice = Choice::Due("the tree is fuzzed against itself".into())
                }
                _ => {}
            }
        }
        choices.inspections.iter_mut().for_each(|(check, choice)| *choice = left_out(check.name()));
        (choices.guards, choices.gates) = (left_out(GUARDS), Vec::new());
    }
}
