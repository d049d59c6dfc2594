//! A project's probe and its inputs, as a suite of the engine.

mod declared;
mod grid;
mod instances;
mod judge;
mod matrix;

pub use declared::Declared;
pub use matrix::{Axis, Choice, Matrix, fixture_value};

use crate::config::Script;
use pinproof_core::probe::{FIXTURE_KEY, Probe, Request};
use pinproof_core::{
    BOTH_ECHO, BOTH_THROW, Choices, Conclusion, Difference, Error, Examination, Hints, Result, Sides, Suite,
};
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

    /// The matrix that holds listed case number `index`, by its place, and the case's number in it.
    fn locate(&self, mut index: u64) -> (usize, u64) {
        let mut is_beyond = |matrix: &&Matrix| index.checked_sub(matrix.size()).map(|rest| index = rest).is_some();
        (self.domain.matrices().iter().take_while(&mut is_beyond).count(), index)
    }

    /// Shows each matrix those of these listed cases that it holds, by their numbers in it.
    fn in_each_matrix<T>(&self, indices: &[u64], show: impl Fn(&Matrix, &[u64]) -> T) -> Vec<T> {
        let describe = |own: &[u64]| {
            let within: Vec<u64> = own.iter().map(|index| self.locate(*index).1).collect();
            show(&self.domain.matrices()[self.locate(own[0]).0], &within)
        };
        indices.chunk_by(|a, b| self.locate(*a).0 == self.locate(*b).0).map(describe).collect()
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
        let (place, index) = self.locate(index);
        [place as u64].into_iter().chain(self.domain.matrices()[place].choices_of(index)).collect()
    }

    fn region(&self, indices: &[u64]) -> Option<String> {
        let regions = self.in_each_matrix(indices, Matrix::region);
        (!regions.is_empty()).then(|| regions.join("; "))
    }

    fn grids(&self, indices: &[u64]) -> Vec<Grid> {
        self.in_each_matrix(indices, grid::of)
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

    /// A probe that catches its own fault gives the same error on both sides.
    fn conclude(&self, counts: &BTreeMap<String, u64>) -> Conclusion {
        let thrown = counts.iter().filter_map(|(name, thrown)| {
            let site = name.strip_suffix(BOTH_THROW)?.strip_suffix(": ")?;
            Some((site, *thrown, *counts.get(site)?))
        });
        let of = |site: &str| if site == OUTPUT { String::new() } else { format!(" of {site}") };
        let is_echo = |(site, all): (&String, &u64)| counts.get(&format!("{site}: {BOTH_ECHO}")) == Some(all);
        let failure =
            counts.iter().any(is_echo).then(|| "the probe gives every case back as it is; fill in its `answer`".into());
        let mut conclusion = Conclusion { failure, caveats: Vec::new() };
        for (site, thrown, all) in thrown.filter(|(_, thrown, all)| 2 * thrown > *all) {
            let told = format!("both sides answer {thrown} of {all} cases{} with an error", of(site));
            if thrown == all {
                conclusion.failure = Some(format!("{told}, so the probe is likely broken"))
            } else {
                conclusion.caveats.push(told)
            }
        }
        conclusion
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
