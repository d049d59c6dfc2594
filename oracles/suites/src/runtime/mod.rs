//! The `runtime` suite: both sides run one model on one device, in turns, and their speed and answers are compared.

mod logits;
mod rounds;
mod run;
mod statistics;
mod trial;

use pinproof_core::{Budget, Check, Conclusion, Error, Explorer, Narrator, Outcome, Plan, Result, Samples, Timing};
use pinproof_llama::ProbeBuild;
use pinproof_reports::{Finding, Grid, Signature};
use pinproof_scratch::build::{Executable, Project, Recipe, Toolchain};
use pinproof_scratch::source::SubjectTree;
use run::{Run, Script};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::collections::BTreeMap;
use trial::Trial;

const NAME: &str = "runtime";
const NO_CASES: &str = "runtime measures time, and has no cases";
const PROBE_FILES: [(&str, &str); 2] =
    [("runtime.cpp", include_str!("probe/runtime.cpp")), ("machine.h", include_str!("probe/machine.h"))];

pub struct Runtime;

/// All that a replay needs.
#[derive(Serialize, Deserialize)]
struct Case {
    timing: Timing,
    seed: u64,
    /// Absent for the usual number.
    rounds: Option<u64>,
}

/// The first shard runs all of it, so there is never a tally to put into words.
impl Narrator for Runtime {
    fn conclusion_of(&self, _: &BTreeMap<String, u64>) -> Conclusion {
        Conclusion::default()
    }

    fn locate(&self, _: &[u64]) -> (Option<String>, Vec<Grid>) {
        (None, Vec::new())
    }
}

impl Check for Runtime {
    fn name(&self) -> &'static str {
        NAME
    }

    fn recipe(&self, project: &Project) -> pinproof_scratch::Result<Recipe> {
        ProbeBuild::timed(project, &PROBE_FILES, "runtime.cpp")
    }

    fn default_cases(&self) -> u64 {
        rounds::USUAL_ROUNDS
    }

    fn may_read(&self, path: &str) -> bool {
        pinproof_llama::is_library_input(path)
    }

    fn is_called_for_by(&self, _: &str) -> bool {
        false
    }

    fn obstacle(&self, _: &SubjectTree, _: &Toolchain) -> Option<&'static str> {
        None
    }

    fn uses_model(&self) -> bool {
        true
    }

    fn is_timed(&self) -> bool {
        true
    }

    fn input_extensions(&self) -> &'static [&'static str] {
        &[]
    }

    fn read_input(&self, _: &str, _: &[u8]) -> std::result::Result<Vec<Value>, String> {
        Ok(Vec::new())
    }

    fn run(&self, plan: &Plan) -> Result<Outcome> {
        let case = Case { timing: plan.timing.clone(), seed: plan.seed, rounds: plan.budget.cases };
        let Plan { budget, single_tree, progress, .. } = *plan;
        let trial = Trial { sides: plan.sides.each_ref(), case: &case, budget, single_tree, progress };
        let mut outcome = trial.run()?;
        for accepted in plan.accepted {
            let mut listed = Vec::from_iter(outcome.findings.iter_mut().filter(|own| accepted.ids.contains(&own.id)));
            let is_covered = match &accepted.sides {
                Some(then) if !listed.is_empty() => is_as_accepted(&trial, then)?,
                _ => true,
            };
            for finding in &mut listed {
                finding.accepted = is_covered;
                finding.note = (!is_covered).then(|| "accepted before, but the sides now give something else".into());
            }
        }
        Ok(outcome)
    }

    fn samples<'a>(&'a self, _: &'a Plan) -> Result<Box<dyn Samples + 'a>> {
        Err(Error::Usage(NO_CASES.into()))
    }

    fn is_fuzzed(&self) -> bool {
        false
    }

    fn explorer<'a>(&'a self, _: &'a Plan) -> Result<Box<dyn Explorer + 'a>> {
        Err(Error::Usage(NO_CASES.into()))
    }

    fn flaw_of(&self, _: &Value) -> Option<String> {
        Some(NO_CASES.into())
    }

    fn is_traced(&self) -> bool {
        true
    }

    fn rehearse(&self, plan: &Plan, traced: &Executable, _: u64, _: &dyn Fn() -> bool) -> Result<()> {
        plan.progress.stage(&format!("{NAME}: tracing the changed code"), 0);
        Run::of(traced, &Script::answering(&plan.timing.workload, false), trial::FIRST_LIMIT).map(drop)
    }

    fn replay(&self, finding: &Finding, sides: &[Executable; 2]) -> Result<Vec<Finding>> {
        let (mut case, Signature { check, site, .. }) = (Case::deserialize(&finding.case)?, &finding.signature);
        // Another metric's threshold could only make the run longer, or undecided.
        case.timing.thresholds.retain(|metric, _| check == trial::THRESHOLD && metric.name() == site);
        let budget =
            Budget { cases: if check == logits::ANSWERS { Some(1) } else { case.rounds }, ..Budget::default() };
        let trial = Trial { sides: sides.each_ref(), case: &case, budget, single_tree: false, progress: &() };
        let Outcome { findings, failure, .. } = trial.run()?;
        // A run that cannot tell must not say that the finding is gone.
        match failure.filter(|_| findings.iter().all(|shown| shown.id != finding.id)) {
            Some(failure) => Err(Error::Project(failure)),
            None => Ok(findings),
        }
    }
}

/// Whether the gap between the sides has not widened: nothing blocks from today's base to the accepted one, nor from
/// the accepted head to today's.
fn is_as_accepted(today: &Trial, [base, head]: &[Executable; 2]) -> Result<bool> {
    for sides in [[today.sides[0], base], [head, today.sides[1]]] {
        if sides[0].inputs != sides[1].inputs {
            let outcome = Trial { sides, ..*today }.run()?;
            if outcome.failure.is_some() || outcome.findings.iter().any(|finding| finding.blocks(false)) {
                return Ok(false);
            }
        }
    }
    Ok(true)
}
