//! One mutant against the unchanged code, on cases whose right replies are known.

use crate::{Error, Kill, Result};
use pinproof_core::probe::{Ending, Probe, Reply, Request};
use pinproof_core::{Error as ProbeError, Sample, Samples, Shrinker};
use pinproof_reports::text;

/// Cases go out in growing batches, since most mutants die at once, and one that hangs may do so in each.
const LONGEST_BATCH: usize = 32;
const SHRINK_ATTEMPTS: usize = 60;

/// A case, and what the unchanged code replies.
#[derive(Clone)]
pub struct Known {
    pub sample: Sample,
    pub reply: Reply,
}

/// A probe that the mutant makes break down is a reply like any other. The unchanged code's is an error.
pub type Answered = std::result::Result<Reply, String>;

/// `Probe::ask` would remember a hang, which may have been another mutant's.
pub fn ask(probe: &mut Probe, request: &Request) -> pinproof_core::Result<Reply> {
    probe.ask_all(std::slice::from_ref(request)).map(|mut replies| replies.remove(0))
}

/// The probes of the unchanged code and of a mutant, which may be one program.
pub trait Pair {
    /// Makes the next requests meet the mutant, in a process that has served nothing.
    fn mutated(&mut self, is_patient: bool) -> Result<&mut Probe>;
    /// The same for the unchanged code.
    fn unchanged(&mut self, is_patient: bool) -> Result<&mut Probe>;
}

pub fn answered<T>(result: pinproof_core::Result<T>) -> Result<std::result::Result<T, String>> {
    match result {
        Err(error @ (ProbeError::Probe(_) | ProbeError::Project(_))) => Ok(Err(error.to_string())),
        other => Ok(Ok(other?)),
    }
}

fn differs(samples: &dyn Samples, right: &Reply, given: &Answered) -> bool {
    let is_alike = |given: &Reply| given.same_as(right) || samples.are_alike(&[right.clone(), given.clone()]);
    right.ending != Ending::Exhausted && !given.as_ref().is_ok_and(is_alike)
}

pub struct Duel<'a, P> {
    pub suite: &'a str,
    pub samples: &'a dyn Samples,
    pub pair: P,
}

impl<P: Pair> Duel<'_, P> {
    /// The first of the cases that kills. A mutant that calls code which the build left out is given up, since
    /// building all that mutants stray into would take in the whole subject.
    pub fn first_kill<'k>(&mut self, cases: &[&'k Known]) -> Result<Option<(&'k Known, Kill)>> {
        match self.try_in_turn(cases) {
            Err(Error::Probe(ProbeError::Unbuilt { .. })) => Ok(None),
            other => other,
        }
    }

    fn try_in_turn<'k>(&mut self, mut cases: &[&'k Known]) -> Result<Option<(&'k Known, Kill)>> {
        while let Some(place) = self.first_suspect(cases)? {
            if let Some(kill) = self.confirm(&cases[place].sample)? {
                return Ok(Some((cases[place], kill)));
            }
            cases = &cases[place + 1..];
        }
        Ok(None)
    }

    fn first_suspect(&mut self, cases: &[&Known]) -> Result<Option<usize>> {
        let (mut next, mut length, samples) = (0, 1, self.samples);
        let probe = self.pair.mutated(false)?;
        let mut longest = if probe.is_slow_to_start() { 16 * LONGEST_BATCH } else { LONGEST_BATCH };
        while next < cases.len() {
            let batch = &cases[next..cases.len().min(next + length)];
            let requests: Vec<Request> = batch.iter().map(|known| known.sample.request.clone()).collect();
            let replies: Vec<Answered> = match answered(probe.ask_all(&requests))? {
                Ok(replies) => replies.into_iter().map(Ok).collect(),
                Err(failure) if batch.len() == 1 => vec![Err(failure)],
                // Which case broke it is not known.
                Err(_) => {
                    (length, longest) = (1, 1);
                    continue;
                }
            };
            if let Some(place) =
                batch.iter().zip(&replies).position(|(known, given)| differs(samples, &known.reply, given))
            {
                return Ok(Some(next + place));
            }
            (next, length) = (next + batch.len(), longest.min(2 * length));
        }
        Ok(None)
    }

    /// What the unchanged code replies in a process that has served nothing.
    fn right(&mut self, request: &Request, is_patient: bool) -> Result<Reply> {
        Ok(ask(self.pair.unchanged(is_patient)?, request)?)
    }

    /// In fresh processes and under the long limit, the mutant must differ where the unchanged code repeats itself.
    fn confirm(&mut self, sample: &Sample) -> Result<Option<Kill>> {
        let request = &sample.request;
        let right = self.right(request, true)?;
        let given = answered(ask(self.pair.mutated(true)?, request))?;
        if !differs(self.samples, &right, &given) || given.as_ref().is_ok_and(|given| !given.is_comparable_with(&right))
        {
            return Ok(None);
        }
        let again = Ok(self.right(request, true)?);
        if differs(self.samples, &right, &again) {
            return Ok(None);
        }
        let is_runaway = given
            .as_ref()
            .map_or_else(|failure| failure.contains("gave no answer"), |given| given.ending == Ending::Exhausted);
        let how = match &given {
            Ok(given) if given.ending == right.ending => "gives another result".into(),
            Ok(given) => given.ending.describe(),
            Err(_) => "stops the probe".to_owned(),
        };
        let by = format!("{}: {} {how}", self.suite, text::line(&self.samples.describe(sample)?.0, 200));
        Ok(Some(Kill { by, is_runaway, found: None }))
    }

    /// The kill with its case, made smaller where that is quick.
    pub fn found(&mut self, sample: &Sample, kill: Kill) -> Result<(Sample, Kill)> {
        let mut best = (sample.clone(), kill);
        let is_quick = !best.1.is_runaway && !self.pair.unchanged(false)?.is_slow_to_start();
        if let Some(mut shrinker) = sample.tape().filter(|_| is_quick).cloned().map(Shrinker::new) {
            for _ in 0..SHRINK_ATTEMPTS {
                let replay = |choices: &[u64]| {
                    let sample = self.samples.replaying(choices);
                    let tape = sample.tape().cloned().unwrap_or_default();
                    (sample, tape)
                };
                let Some((sample, tape)) = shrinker.propose(replay) else { break };
                let reply = self.right(&sample.request, false)?;
                let known = Known { sample, reply };
                if let Some((_, kill)) = self.first_kill(&[&known])?.filter(|(_, kill)| !kill.is_runaway) {
                    shrinker.adopt(tape);
                    best = (known.sample, kill);
                }
            }
        }
        best.1.found = Some((self.suite.into(), self.samples.describe(&best.0)?.1));
        Ok(best)
    }
}
