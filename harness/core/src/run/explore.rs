//! A suite's cases one at a time, for a fuzzer that makes their choices and says which of them to judge.

use super::bench::Bench;
use super::groups::{Cover, Example};
use super::leads::{Explored, Lead, LeadKey};
use super::{Run, to_json};
use crate::probe::{Ending, Reply, Request};
use crate::{Choices, Difference, Examination, Result, Suite, Tape, digest, finding_id};
use pinproof_reports::{Class, Signature};
use serde_json::Value;
use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

/// A sanitized process is slow to fork, so it serves its batch and then more until it is this old.
const SHORTEST_SERVICE: Duration = Duration::from_millis(400);
/// Probes keep what they have made for earlier cases, and the requests that hung.
const LONGEST_SERVICE: Duration = Duration::from_secs(300);

/// What the screening replies to a case say.
#[derive(Clone, Copy)]
pub struct Screening {
    pub differs: bool,
    /// Whether each side's process outlived it.
    pub survived: [bool; 2],
    pub is_slow: bool,
    /// A digest of the kind of case and of how it ended on each side.
    pub endings: u64,
}

/// Works on one case at a time, which `draw` or `give` sets.
pub trait Explorer {
    /// `choices` need not be steered yet.
    fn draw(&mut self, choices: Choices) -> Tape;
    fn give(&mut self, case: &Value) -> Result<()>;
    fn case(&self) -> Value;
    /// Equal for cases that ask the same of a probe.
    fn digest(&self) -> u64;
    /// Where both sides are one program, only head is asked.
    fn screen(&mut self) -> Result<Screening>;
    /// Examines the screened case. Returns what it shows that no earlier case did.
    fn judge(&mut self) -> Result<Vec<Lead>>;
    /// Counts the screened case without examining it.
    fn pass_over(&mut self);
    /// Starts the probes again, after a failure.
    fn recover(&mut self);
    /// What has happened since the last call.
    fn take_results(&mut self) -> Explored;
}

struct Current<Case> {
    case: Case,
    /// Empty for a given case.
    choices: Vec<u64>,
    request: Request,
    screened: Option<[Reply; 2]>,
}

pub struct Exploring<'a, S: Suite> {
    run: Run<'a, S>,
    bench: Bench<'a, S>,
    current: Option<Current<S::Case>>,
    /// The choices of the cases that today's processes have served.
    served: Vec<Vec<u64>>,
    refreshed: Instant,
    started: Instant,
    smallest: BTreeMap<LeadKey, usize>,
    real_hangs: BTreeSet<Signature>,
    results: Explored,
}

impl<'a, S: Suite> Exploring<'a, S> {
    pub fn new(run: Run<'a, S>) -> Self {
        let bench = Bench::new(run.suite, run.plan.sides, run.plan.accepted);
        // Its own bench has told the features, and would only hold memory.
        run.benches.retire();
        let (current, served, smallest, real_hangs, results) = Default::default();
        let now = Instant::now();
        Self { run, bench, current, served, refreshed: now, started: now, smallest, real_hangs, results }
    }

    fn current(&self) -> &Current<S::Case> {
        self.current.as_ref().expect("a case was drawn")
    }

    fn set(&mut self, case: S::Case, choices: Vec<u64>) {
        self.current = Some(Current { request: self.run.suite.screen(&case), case, choices, screened: None });
    }

    fn take_screened(&mut self) -> [Reply; 2] {
        self.results.cases += 1;
        let current = self.current.as_mut().expect("a case was drawn");
        self.results.count(self.run.suite.kind(&current.case), 1);
        current.screened.take().expect("it was screened")
    }

    fn refresh(&mut self) -> Result<()> {
        (self.served, self.refreshed) = (Vec::new(), Instant::now());
        self.bench.refresh(false)
    }

    /// As in an audit, a side that is merely slow gets the long limit.
    fn examine(&mut self, case: &S::Case, screened: [Reply; 2]) -> Result<Examination<S::Case>> {
        let examination = self.bench.examine(case, Some(screened))?;
        for hang in examination.differences.iter().filter(|difference| difference.is_hang()) {
            if self.run.class_of(hang) != Class::Preexisting && !self.real_hangs.contains(&hang.signature) {
                let is_real = self.bench.outlasts_patience(&hang.case)?;
                let again = (!is_real).then(|| self.bench.examine(case, None)).transpose()?;
                self.refresh()?;
                match again {
                    Some(again) => return Ok(again),
                    None => _ = self.real_hangs.insert(hang.signature.clone()),
                }
            }
        }
        Ok(examination)
    }

    /// The cases that must run first for a difference to show: none, unless the subject keeps state between them.
    fn needed_before(&mut self, difference: &Difference<S::Case>, served: &[Vec<u64>]) -> Result<Vec<Vec<u64>>> {
        if difference.is_hang() {
            return Ok(Vec::new());
        }
        self.refresh()?;
        let alone = self.bench.examine(&difference.case, None)?.differences;
        Ok(if alone.iter().any(|again| again.signature == difference.signature) { Vec::new() } else { served.to_vec() })
    }
}

impl<S: Suite> Explorer for Exploring<'_, S> {
    fn draw(&mut self, choices: Choices) -> Tape {
        let mut choices = choices.steered();
        let (case, tape) = (self.run.suite.generate(&mut choices, &self.run.hints), choices.into_tape());
        self.set(case, tape.values.clone());
        tape
    }

    fn give(&mut self, case: &Value) -> Result<()> {
        self.set(serde_json::from_value(case.clone())?, Vec::new());
        Ok(())
    }

    fn case(&self) -> Value {
        to_json(&self.current().case)
    }

    fn digest(&self) -> u64 {
        self.current().request.digest()
    }

    fn screen(&mut self) -> Result<Screening> {
        if self.started.elapsed() > LONGEST_SERVICE {
            self.recover();
        } else if self.served.len() as u64 >= S::BATCH && self.refreshed.elapsed() > SHORTEST_SERVICE {
            self.refresh()?;
        }
        let current = self.current.as_mut().expect("a case was drawn");
        let replies = current.screened.insert(self.bench.screen_each_program(&current.request)?);
        self.served.extend((!current.choices.is_empty()).then(|| current.choices.clone()));
        Ok(Screening {
            differs: !replies[0].same_as(&replies[1]) && !self.run.suite.are_alike(replies),
            survived: replies.each_ref().map(|reply| !reply.ending.is_fatal()),
            is_slow: replies.iter().any(|reply| reply.was_slow() || reply.ending == Ending::Exhausted),
            endings: digest(&(self.run.suite.kind(&current.case), &replies[0].ending, &replies[1].ending)),
        })
    }

    fn judge(&mut self) -> Result<Vec<Lead>> {
        let (screened, case) = (self.take_screened(), self.current().case.clone());
        let has_answer = screened.iter().any(|reply| reply.ending != Ending::Exhausted);
        let examination = self.examine(&case, screened)?;
        self.results.compared += u64::from(examination.compared && has_answer);
        self.results.count(super::JUDGED, u64::from(examination.compared && has_answer));
        examination.counts.iter().for_each(|(name, amount)| self.results.count(name, *amount));
        let ids = examination.differences.iter().map(|found| finding_id(self.run.suite.name(), &found.signature));
        BTreeSet::from_iter(ids).into_iter().for_each(|id| *self.results.shown.entry(id).or_default() += 1);

        let (mut new, mut served) = (Vec::new(), None);
        for difference in examination.differences {
            let class = self.run.class_of(&difference);
            let cover =
                if class.blocks(self.run.plan.exact) { self.bench.cover(&difference, &case)? } else { Cover::None };
            let Example { difference, size, .. } = Example::new(self.run.suite, difference, 0);
            let key = (difference.signature.clone(), class, cover.clone());
            let smallest = self.smallest.get(&key).copied();
            if smallest.is_none_or(|smallest| size < smallest) {
                let served = served.get_or_insert_with(|| self.served.clone());
                let before = self.needed_before(&difference, served)?;
                let (difference, choices) =
                    (difference.map_case(|case| to_json(&case)), self.current().choices.clone());
                let lead = Lead { class, cover, difference, size, choices, before };
                self.smallest.insert(key, size);
                new.extend(smallest.is_none().then(|| lead.clone()));
                self.results.add(lead);
            }
        }
        Ok(new)
    }

    fn pass_over(&mut self) {
        let replies = self.take_screened();
        let is_alike = replies[0].same_as(&replies[1]) || self.run.suite.are_alike(&replies);
        self.results.compared += u64::from(is_alike && replies[0].ending != Ending::Exhausted);
        self.results.passed_over += u64::from(!is_alike);
    }

    fn recover(&mut self) {
        self.bench = Bench::new(self.run.suite, self.run.plan.sides, self.run.plan.accepted);
        (self.served, self.started) = (Vec::new(), Instant::now());
    }

    fn take_results(&mut self) -> Explored {
        std::mem::take(&mut self.results)
    }
}
