//! Running a case with a spy around every stage, and reading what the spies saw.

use super::candidates::Candidates;
use super::case::{Case, Pipeline, Stage};
use borsh::{BorshDeserialize, BorshSerialize};
use pinproof_core::Result;
use pinproof_core::probe::{Probe, Reply, Request};
use std::collections::HashMap;
use std::time::Duration;

/// Steps count from 1; building the pipeline is step 0.
pub type StepNumber = u32;

/// A stage's place in the case's chain, or its name if the `common` sampler made it.
pub type Label = String;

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
    for event in reply.records()? {
        match event {
            Event::Step => step += 1,
            Event::Enter(label, operation) => {
                running = Some(calls.len());
                calls.push(Call { step, label, operation, output: None });
            }
            Event::Leave => running = None,
            Event::Output(output) => {
                running.take().into_iter().for_each(|call| calls[call].output = Some(output.clone()))
            }
            Event::Result(result) => results.push((step, result)),
            Event::Seed(_) | Event::Digest(_) => {}
            Event::Refused => is_refused = true,
            Event::Default(name, value) => defaults.push((name, value)),
        }
    }
    let how = if is_refused { "refuses".into() } else { reply.ending.describe() };
    let has_stopped = is_refused || reply.ending != pinproof_core::probe::Ending::Returned;
    let stop = has_stopped.then(|| Stop { step, label: running.map(|call| calls[call].label.clone()), how });
    Ok(Trace { reply, calls, results, defaults, stop })
}

/// The first seed that the case asks for. Spies hide a stage's seed from its chain, so this runs without them.
pub fn seed(probe: &mut Probe, case: &Case) -> Result<Option<u32>> {
    let events = probe.ask(&request(case, None))?.records()?;
    Ok(events.into_iter().find_map(|event| if let Event::Seed(seed) = event { Some(seed) } else { None }))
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
