//! A project's probe and its inputs, as a suite of the engine.

mod declared;
mod grid;
mod instances;
mod judge;
mod matrix;
mod outline;

pub use declared::Declared;
pub use matrix::{Axis, Choice, Matrix, fixture_value};
pub use outline::Outline;

use crate::config::Script;
use pinproof_core::probe::{FIXTURE_KEY, Probe, Request};
use pinproof_core::{Choices, Conclusion, Difference, Error, Examination, Hints, Result, Sides, Suite};
use pinproof_reports::{Class, Grid, Signature, text};
use pinproof_scratch::build::Executable;
use serde_json::Value;
use std::collections::BTreeMap;

const OUTPUT: &str = "output";

/// What a project's probe is asked, and what is known of the right answers.
pub trait Domain: Send + Sync {
    fn matrices(&self) -> &[Matrix];

    /// How many cases to generate; 0 if it has no generator.
    fn default_cases(&self) -> u64;

    fn generate(&self, choices: &mut Choices, hints: &Hints) -> Value;

    /// Drops from a case what its probe has no use for.
    fn trim(&self, _case: &mut Value) {}

    /// The function that a case calls.
    fn site(&self, _case: &Value) -> &'static str {
        OUTPUT
    }

    /// The built-in suite whose probe `objection` needs. It is handed over before any case runs.
    fn helper(&self) -> Option<&'static str> {
        None
    }

    fn use_helper(&self, _probe: &Executable) {}

    /// Whether `objection` can say anything of this case.
    fn has_reference(&self, _case: &Value) -> bool {
        false
    }

    /// What is wrong with an output.
    fn objection(&self, _case: &Value, _output: &Value) -> Result<Option<String>> {
        Ok(None)
    }
}

pub struct ProjectSuite {
    pub script: Script,
    pub domain: Box<dyn Domain>,
    name: &'static str,
}

impl ProjectSuite {
    pub fn new(script: Script, domain: Box<dyn Domain>) -> Self {
        // It is wanted for as long as the process lives, like the names of the built-in suites.
        Self { name: script.name.clone().leak(), script, domain }
    }

    pub fn outline(&self) -> Outline {
        Outline(self.domain.matrices().to_vec())
    }
}

impl Suite for ProjectSuite {
    type Case = Value;

    const BATCH: u64 = 500;

    fn name(&self) -> &'static str {
        self.name
    }

    fn default_cases(&self) -> u64 {
        let usual = self.domain.default_cases();
        self.script.definition.cases.filter(|_| usual > 0).map_or(usual, u64::from)
    }

    fn listed_cases(&self) -> u64 {
        self.domain.matrices().iter().map(Matrix::size).sum()
    }

    fn listed_choices(&self, index: u64) -> Vec<u64> {
        let (place, index) = outline::place_of(self.domain.matrices(), index);
        [place as u64].into_iter().chain(self.domain.matrices()[place].choices_of(index)).collect()
    }

    fn region(&self, indices: &[u64]) -> Option<String> {
        outline::region(self.domain.matrices(), indices)
    }

    fn grids(&self, indices: &[u64]) -> Vec<Grid> {
        outline::grids(self.domain.matrices(), indices)
    }

    fn generate(&self, choices: &mut Choices, hints: &Hints) -> Value {
        let matrices = self.domain.matrices();
        let last = matrices.len() as u32 - u32::from(self.domain.default_cases() == 0);
        let mut case = match matrices.get(choices.shaped(0..=last, |_| last) as usize) {
            Some(matrix) => matrix.case(choices),
            None => self.domain.generate(choices, hints),
        };
        self.domain.trim(&mut case);
        case
    }

    /// Only the project knows its answers. That its probe runs the side's code is told by the files that it opens.
    fn failed_canary(&self, _: &mut Probe) -> Result<Option<String>> {
        Ok(None)
    }

    fn screen(&self, case: &Value) -> Request {
        Request::line(case.clone())
    }

    fn is_spot_checked(&self, case: &Value, _: u64) -> bool {
        self.domain.has_reference(case)
    }

    fn examine(&self, case: &Value, sides: &mut Sides) -> Result<Examination<Value>> {
        let replies = sides.screened(|| self.screen(case))?.clone();
        if replies.iter().all(|reply| reply.ending.is_fatal()) {
            let (case, cause) = (text::line(&self.title(case), 200), judge::describe(&replies[1].ending));
            let log = sides.head.log();
            let last_words = if log.is_empty() { log } else { format!(". Head's standard error ends: {log}") };
            return Err(Error::Project(format!(
                "the probe of both base and head, on the case {case}, {cause}{last_words}"
            )));
        }
        let objection = |side: usize| match judge::output_of(&replies[side]).filter(|_| self.domain.has_reference(case))
        {
            Some(output) => self.domain.objection(case, &output).map(Some),
            None => Ok(None),
        };
        let (site, objections) = (self.domain.site(case), [objection(0)?, objection(1)?]);
        let class = match &objections {
            [Some(base), Some(head)] => Class::of_difference(base.is_some(), head.is_some()),
            _ if replies[1].ending.is_fatal() => Class::Regressed,
            _ => Class::Changed,
        };
        let mut differences = Vec::new();
        for judge::Contrast { field, kinds, mut observations } in judge::contrasts(&replies) {
            for (observation, objection) in
                observations.iter_mut().zip(objections.iter().map(|one| one.iter().flatten()))
            {
                observation.summary.extend(objection.map(|objection| format!(": {objection}")));
            }
            let signature = Signature::new(OUTPUT, field.as_deref().unwrap_or(site), &kinds[0], &kinds[1]);
            differences.push(Difference::new(signature, class, case.clone(), observations));
        }
        if let (true, [Some(Some(base)), Some(Some(head))]) = (differences.is_empty(), objections) {
            let observations = [base, head].map(|objection| pinproof_reports::Observation::new(objection, ""));
            differences.push(Difference::new(
                Signature::new("reference", site, "wrong", "wrong"),
                Class::Preexisting,
                case.clone(),
                observations,
            ));
        }
        Ok(Examination::of(differences))
    }

    fn conclude(&self, counts: &BTreeMap<String, u64>) -> Conclusion {
        outline::conclude(counts)
    }

    fn kind(&self, case: &Value) -> &'static str {
        self.domain.site(case)
    }

    fn shrink_attempts(&self, _: usize) -> usize {
        300
    }

    fn obscurity(&self, _: &Value) -> usize {
        0
    }

    fn title(&self, case: &Value) -> String {
        case.to_string().replace(&format!("\"{FIXTURE_KEY}\":"), "")
    }
}
