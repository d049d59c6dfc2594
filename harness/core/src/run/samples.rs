//! A suite's cases one by one, for a caller that runs them itself and knows nothing of their type.

use super::bench::Bench;
use super::{Run, to_json};
use crate::probe::{Reply, Request};
use crate::{Choices, Result, Suite, Tape};
use serde_json::Value;

#[derive(Clone)]
pub struct Sample {
    pub request: Request,
    origin: Origin,
}

#[derive(Clone)]
enum Origin {
    Generated(Tape),
    Given(Value),
}

impl Sample {
    pub fn tape(&self) -> Option<&Tape> {
        if let Origin::Generated(tape) = &self.origin { Some(tape) } else { None }
    }
}

pub trait Samples: Sync {
    /// How many cases an audit with the same plan runs. They are the first by number.
    fn planned(&self) -> u64;
    /// How many of those are generated. If none is, there are no further ones.
    fn generated(&self) -> u64;
    fn numbered(&self, index: u64) -> Sample;
    fn replaying(&self, choices: &[u64]) -> Sample;
    fn given(&self, case: &Value) -> Result<Sample>;
    /// Its title, and the case itself.
    fn describe(&self, sample: &Sample) -> Result<(String, Value)>;
    fn are_alike(&self, replies: &[Reply; 2]) -> bool;
    fn failed_canary(&self) -> Result<Option<String>>;
}

impl<S: Suite> Samples for Run<'_, S> {
    fn planned(&self) -> u64 {
        self.inputs.len() as u64 + self.suite.listed_cases() + self.generated()
    }

    fn generated(&self) -> u64 {
        let usual = self.suite.default_cases();
        self.plan.budget.cases.filter(|_| usual > 0).unwrap_or(usual)
    }

    fn numbered(&self, index: u64) -> Sample {
        let (case, tape) = self.case(index);
        Sample {
            request: self.suite.screen(&case),
            origin: tape.map_or_else(|| Origin::Given(to_json(&case)), Origin::Generated),
        }
    }

    fn replaying(&self, choices: &[u64]) -> Sample {
        let mut choices = Choices::replaying(choices);
        let request = self.suite.screen(&self.suite.generate(&mut choices, &self.hints));
        Sample { request, origin: Origin::Generated(choices.into_tape()) }
    }

    fn given(&self, case: &Value) -> Result<Sample> {
        Ok(Sample {
            request: self.suite.screen(&serde_json::from_value(case.clone())?),
            origin: Origin::Given(case.clone()),
        })
    }

    fn describe(&self, sample: &Sample) -> Result<(String, Value)> {
        let case = match &sample.origin {
            Origin::Generated(tape) => self.suite.generate(&mut Choices::replaying(&tape.values), &self.hints),
            Origin::Given(case) => serde_json::from_value(case.clone())?,
        };
        Ok((self.suite.title(&case), to_json(&case)))
    }

    fn are_alike(&self, replies: &[Reply; 2]) -> bool {
        self.suite.are_alike(replies)
    }

    fn failed_canary(&self) -> Result<Option<String>> {
        self.benches.with(Bench::failed_canary)
    }
}
