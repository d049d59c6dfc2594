//! The probes that one thread works with, and what can be asked of them about one case.

use super::groups::Cover;
use crate::probe::{Ending, Probe, Reply, Request, function_of};
use crate::{Accepted, Difference, Examination, Result, Sides, Suite, digest, finding_id};
use pinproof_reports::{Class, Observation, Signature};
use pinproof_scratch::build::Executable;
use std::collections::BTreeSet;

/// How often a side is compared with itself before it counts as stable.
const STABILITY_TRIES: usize = 3;

pub struct Bench<'a, S> {
    suite: &'a S,
    today: [Probe; 2],
    /// A second process of each side, to compare it with itself.
    twins: [Probe; 2],
    accepted: Vec<(&'a BTreeSet<String>, Option<[Probe; 2]>)>,
}

impl<'a, S: Suite> Bench<'a, S> {
    pub fn new(suite: &'a S, sides: &[Executable; 2], accepted: &'a [Accepted]) -> Self {
        let probes = |sides: &[Executable; 2]| sides.each_ref().map(Probe::new);
        let accepted = accepted.iter().map(|accepted| (&accepted.ids, accepted.sides.as_ref().map(probes))).collect();
        let today = probes(sides);
        Self { suite, twins: today.clone(), today, accepted }
    }

    /// With processes of its own.
    pub fn twin(&self) -> Self {
        Self {
            suite: self.suite,
            today: self.today.clone(),
            twins: self.twins.clone(),
            accepted: self.accepted.clone(),
        }
    }

    pub fn features(&mut self) -> Result<[BTreeSet<String>; 2]> {
        Ok([self.today[0].features()?, self.today[1].features()?])
    }

    /// Only base is asked: where head differs from a sound base, there is a finding.
    pub fn failed_canary(&mut self) -> Result<Option<String>> {
        self.refresh(true)?;
        self.suite.failed_canary(&mut self.today[0])
    }

    /// Whether head could not serve as the base of a later run.
    pub fn head_fails_canary(&mut self) -> Result<bool> {
        self.refresh(true)?;
        Ok(self.suite.failed_canary(&mut self.today[1])?.is_some())
    }

    pub fn refresh(&mut self, is_patient: bool) -> Result<()> {
        let accepted = self.accepted.iter_mut().flat_map(|(_, sides)| sides).flatten();
        self.today.iter_mut().chain(&mut self.twins).chain(accepted).try_for_each(|probe| probe.refresh(is_patient))
    }

    pub fn is_slow_to_start(&self) -> bool {
        self.today[0].is_slow_to_start()
    }

    pub fn exhaustions(&self) -> u64 {
        self.today.iter().map(Probe::exhaustions).sum()
    }

    /// The replies of both sides to the screening requests of a batch.
    pub fn screen(&mut self, requests: &[Request]) -> Result<Vec<[Reply; 2]>> {
        let is_known = S::REPEATS_CASES && self.today[0].is_same_program_as(&self.today[1]);
        let (is_side_by_side, [base, head]) = (self.is_slow_to_start(), &mut self.today);
        let (base, head) = std::thread::scope(|scope| {
            if is_side_by_side {
                let head = scope.spawn(|| head.ask_all(requests));
                return Ok((
                    base.ask_all(requests)?,
                    head.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?,
                ));
            }
            let base = base.ask_all(requests)?;
            let head = if is_known { base.clone() } else { head.ask_all(requests)? };
            Result::Ok((base, head))
        })?;
        Ok(base.into_iter().zip(head).map(<[Reply; 2]>::from).collect())
    }

    /// The replies to one screening request. A program that is on both sides is asked only as head.
    pub fn screen_each_program(&mut self, request: &Request) -> Result<[Reply; 2]> {
        let [base, head] = &mut self.today;
        let reply = head.ask(request)?;
        Ok([if base.is_same_program_as(head) { reply.clone() } else { base.ask(request)? }, reply])
    }

    /// `screened` holds the replies to the case's screening request, if it has been asked.
    pub fn examine(&mut self, case: &S::Case, screened: Option<[Reply; 2]>) -> Result<Examination<S::Case>> {
        examine(self.suite, case, Sides::new(self.today.each_mut(), screened))
    }

    /// Examines a case in processes that have served only the cases in `after`, and keeps what they print.
    pub fn examine_afresh(
        &mut self,
        case: &S::Case,
        after: &[S::Case],
        is_patient: bool,
    ) -> Result<Examination<S::Case>> {
        self.refresh(is_patient)?;
        self.today.iter_mut().try_for_each(|probe| probe.restart(is_patient))?;
        self.screen(&Vec::from_iter(after.iter().map(|case| self.suite.screen(case))))?;
        let mut examination = self.examine(case, None)?;
        for difference in &mut examination.differences {
            [difference.base.log, difference.head.log] = self.today.each_ref().map(Probe::log);
        }
        Ok(examination)
    }

    pub fn outlasts_patience(&mut self, case: &S::Case) -> Result<bool> {
        self.refresh(true)?;
        let replies = Sides::new(self.today.each_mut(), None).ask(&self.suite.screen(case))?;
        Ok(replies.iter().any(|reply| reply.ending == Ending::Exhausted))
    }

    /// Whether two processes of one side (0 is base) give different results.
    pub fn is_unstable(&mut self, side: usize, case: &S::Case) -> Result<bool> {
        for _ in 0..STABILITY_TRIES {
            let (base, head) = (&mut self.today[side], &mut self.twins[side]);
            base.restart(true).and(head.restart(true))?;
            let mut examination = examine(self.suite, case, Sides::new([base, head], None))?;
            examination.differences.retain(|difference| !self.suite.may_vary(&difference.signature));
            if examination.sides_differ() {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// How far an acceptance covers a difference that was found in `case`.
    pub fn cover(&mut self, difference: &Difference<S::Case>, case: &S::Case) -> Result<Cover> {
        let id = finding_id(self.suite.name(), &difference.signature);
        let Some((_, sides)) = self.accepted.iter_mut().find(|(ids, _)| ids.contains(&id)) else {
            return Ok(Cover::None);
        };
        let Some(sides) = sides else { return Ok(Cover::Whole) };
        let mut then = examine(self.suite, &difference.case, Sides::new(sides.each_mut(), None))?;
        if !then.compared {
            sides.iter_mut().try_for_each(|probe| probe.refresh(true))?;
            then = examine(self.suite, &difference.case, Sides::new(sides.each_mut(), None))?;
        }
        let results: BTreeSet<u64> = then.differences.iter().flat_map(|other| &other.results).copied().collect();
        if !difference.results.iter().all(|result| results.contains(result)) {
            return Ok(Cover::None);
        }
        let mut unanswered = BTreeSet::new();
        for cause in drift(self.suite, case, sides, &mut self.today)? {
            // A later acceptance of that very cause answers for it, as long as the case still gives what it gave then.
            let is_answered = match self.accepted.iter_mut().find(|(ids, _)| ids.contains(&cause)) {
                Some((_, Some(sides))) => !drift(self.suite, case, sides, &mut self.today)?.contains(&cause),
                accepted => accepted.is_some(),
            };
            unanswered.extend((!is_answered).then_some(cause));
        }
        Ok(if unanswered.is_empty() { Cover::Whole } else { Cover::Drifted(unanswered) })
    }
}

/// The ids of what blocks between each accepted side and the same side today.
fn drift<S: Suite>(suite: &S, case: &S::Case, then: &mut [Probe; 2], now: &mut [Probe; 2]) -> Result<BTreeSet<String>> {
    let (request, mut causes) = (suite.screen(case), BTreeSet::new());
    for (then, now) in then.iter_mut().zip(now) {
        let screened = [then.ask(&request)?, now.ask(&request)?];
        if !screened[0].same_as(&screened[1]) {
            let differences = examine(suite, case, Sides::new([then, now], Some(screened)))?.differences;
            causes.extend(
                differences
                    .iter()
                    .filter(|found| found.class.blocks(false))
                    .map(|found| finding_id(suite.name(), &found.signature)),
            );
        }
    }
    Ok(causes)
}

/// The suite's examination, with a net under it: replies that differ always yield a difference.
fn examine<S: Suite>(suite: &S, case: &S::Case, mut sides: Sides) -> Result<Examination<S::Case>> {
    let mut examination = suite.examine(case, &mut sides)?;
    if examination.compared && !examination.sides_differ() {
        let replies = sides.screened(|| suite.screen(case))?;
        if !replies[0].is_comparable_with(&replies[1]) {
            examination.compared = false;
        } else if !suite.are_alike(replies) {
            let [base, head] = replies.each_ref().map(|reply| reply.ending.describe());
            let class = Class::of_difference(replies[0].ending.is_fatal(), replies[1].ending.is_fatal());
            let observe = |reply: &Reply| {
                Observation::new(
                    format!("{}, digest {:08x}", reply.ending.describe(), digest(&reply.payload) as u32),
                    "",
                )
            };
            let signature = Signature::new("whole case", suite.kind(case), &base, &head);
            examination.differences.push(Difference::new(
                signature,
                class,
                case.clone(),
                replies.each_ref().map(observe),
            ));
        }
    }
    // A sanitizer knows the site better than a suite does, so one report is one finding however it is reached.
    for Difference { signature, .. } in &mut examination.differences {
        if let Some(function) = function_of(&signature.head).or(function_of(&signature.base)) {
            *signature = Signature::new("sanitizer", function, &signature.base, &signature.head);
        }
    }
    Ok(examination)
}
