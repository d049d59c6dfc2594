//! Running a case with a spy around every stage, and reading what the spies saw.

use super::candidates::Candidates;
use super::case::{Case, Pipeline, Stage};
use borsh::{BorshDeserialize, BorshSerialize};
use pinproof_core::Result;
use pinproof_core::probe::{Ending, Probe, Reply, Request};
use std::collections::HashMap;
use std::time::Duration;

/// Steps count from 1; building the pipeline is step 0.
pub type StepNumber = u32;

/// A stage's place in the case's chain, or its name if the `common` sampler made it.
pub type Label = String;

/// Starts the label of a stage while it runs in a compute graph.
pub const ON_BACKEND: &str = "backend ";

/// Mirrors `event` in spy.h.
#[derive(BorshDeserialize)]
enum Event {
    Step,
    Enter(Label, Operation),
    Leave,
    Output(Candidates),
    /// What the whole pipeline gave.
    Result(Candidates),
    /// A constructor returned null.
    Refused,
    Default(String, String),
    Seed(u32),
    /// Of all results, in a run without spies.
    Digest(#[expect(dead_code, reason = "compared as part of the whole reply")] u64),
    /// A check, and an answer of the interface.
    Fact(String, String),
    /// A stage is building or feeding its graph.
    GraphCall,
    /// A graph has a node that the probe cannot compute.
    UnknownOperation,
}

#[derive(Clone, PartialEq, BorshDeserialize)]
pub enum Operation {
    Build,
    Apply { digest: u64, input: Candidates },
    Accept(i32),
    Reset,
    Clone,
}

/// One call of one stage.
pub struct Call {
    pub step: StepNumber,
    pub label: Label,
    pub operation: Operation,
    /// Absent unless it is an apply that returned.
    pub output: Option<Candidates>,
}

/// Names an apply in a way that holds across sides and variants: step, label, input, and which of the equal ones.
pub type ApplyKey<'a> = (StepNumber, &'a str, u64, usize);

/// Has a stage pass on this output, whatever it made of that input itself.
#[derive(BorshSerialize)]
pub struct Forced<'a> {
    step: StepNumber,
    label: &'a str,
    input: u64,
    output: &'a Candidates,
}

pub struct Trace {
    pub reply: Reply,
    pub calls: Vec<Call>,
    pub results: Vec<(StepNumber, Candidates)>,
    pub defaults: Vec<(String, String)>,
    /// Where the run stopped before its end.
    pub stop: Option<Stop>,
    /// The probe could not follow the subject, so the trace says nothing.
    pub is_void: bool,
}

#[derive(Clone, PartialEq)]
pub struct Stop {
    pub step: StepNumber,
    /// Absent if no stage was running.
    pub label: Option<Label>,
    pub how: String,
}

/// With `forced`, the probe traces every stage. Without, it returns one digest of all results.
pub fn request(case: &Case, forced: Option<&[Forced]>) -> Request {
    let work = (case.logits.count().max(500) * case.steps.len()) as u32;
    Request::new(&(forced, case), Duration::from_millis(100) + Duration::from_micros(4) * work)
}

pub fn record(probe: &mut Probe, case: &Case, forced: &[Forced]) -> Result<Trace> {
    let reply = probe.ask(&request(case, Some(forced)))?;
    let (mut calls, mut results, mut defaults) = (Vec::<Call>::new(), Vec::new(), Vec::new());
    let (mut step, mut running, mut is_refused) = (0, None, false);
    let (mut within, mut is_void) = (None, false);
    for event in reply.records()? {
        match event {
            Event::Step => step += 1,
            Event::Enter(label, operation) => {
                running = Some(calls.len());
                calls.push(Call { step, label, operation, output: None });
            }
            // A stage that stops there may only have met the tensors of another, so none is named.
            Event::GraphCall => within = Some(format!("{ON_BACKEND}graph")),
            Event::Leave => (running, within) = (None, None),
            Event::Output(output) => {
                if let Some(call) = running.take() {
                    calls[call].output = Some(output);
                }
            }
            Event::Result(result) => results.push((step, result)),
            Event::Seed(_) | Event::Digest(_) | Event::Fact(..) => {}
            Event::UnknownOperation => is_void = true,
            Event::Refused => is_refused = true,
            Event::Default(name, value) => defaults.push((name, value)),
        }
    }
    let how = if is_refused { "refuses".into() } else { reply.ending.describe() };
    let has_stopped = is_refused || reply.ending != Ending::Returned;
    let stop = has_stopped.then(|| Stop { step, label: running.map(|call| calls[call].label.clone()).or(within), how });
    Ok(Trace { reply, calls, results, defaults, stop, is_void })
}

/// What the interface says of a pipeline.
#[derive(Default)]
pub struct Answers {
    /// The first that the case asks for.
    pub seed: Option<u32>,
    /// Each with its check.
    pub facts: Vec<(String, String)>,
}

/// Spies hide a stage's seed and name from its chain, so this runs without them.
pub fn answers(probe: &mut Probe, case: &Case) -> Result<Answers> {
    let mut answers = Answers::default();
    for event in probe.ask(&request(case, None))?.records()? {
        match event {
            Event::Seed(seed) => answers.seed = answers.seed.or(Some(seed)),
            Event::Fact(check, answer) => answers.facts.push((check, answer)),
            _ => {}
        }
    }
    Ok(answers)
}

impl Call {
    pub fn is_on_backend(&self) -> bool {
        self.label.starts_with(ON_BACKEND)
    }

    pub fn is_same_as(&self, other: &Self) -> bool {
        (self.step, &self.label, &self.operation) == (other.step, &other.label, &other.operation)
    }
}

impl Trace {
    /// Every apply that returned, with its place among the calls.
    pub fn applies(&self) -> impl Iterator<Item = (ApplyKey<'_>, usize, &Candidates)> {
        let mut seen = HashMap::new();
        self.calls.iter().enumerate().filter_map(move |(place, call)| {
            let (Operation::Apply { digest, .. }, Some(output)) = (&call.operation, &call.output) else { return None };
            let key = (call.step, call.label.as_str(), *digest);
            let nth = *seen.entry(key).and_modify(|count| *count += 1).or_insert(0);
            Some(((key.0, key.1, key.2, nth), place, output))
        })
    }

    /// This trace's outputs, for other runs to follow.
    pub fn as_forced(&self) -> Vec<Forced<'_>> {
        self.applies().map(|((step, label, input, _), _, output)| Forced { step, label, input, output }).collect()
    }

    pub fn picks(&self) -> Vec<Option<i32>> {
        self.results.iter().map(|(_, result)| result.pick().map(|item| item.id)).collect()
    }

    /// The tokens that the stage of call number `place` had accepted since its last reset.
    pub fn history(&self, place: usize) -> Vec<i32> {
        let own = self.calls[..place].iter().rev().filter(|call| call.label == self.calls[place].label);
        let since_reset = own.take_while(|call| call.operation != Operation::Reset);
        let mut tokens: Vec<i32> = since_reset
            .filter_map(|call| if let Operation::Accept(token) = call.operation { Some(token) } else { None })
            .collect();
        tokens.reverse();
        tokens
    }
}

/// The stage behind a label. Of those that the `common` sampler makes, only the ones without parameters are known.
pub fn stage_of<'a>(pipeline: &'a Pipeline, label: &str) -> Option<&'a Stage> {
    match label {
        "greedy" => Some(&Stage::Greedy),
        "infill" => Some(&Stage::Infill),
        place => pipeline.stages().get(place.parse::<usize>().ok()?),
    }
}
