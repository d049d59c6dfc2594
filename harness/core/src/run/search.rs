//! Running the cases. They are numbered, the user's first, and batches are cut by number, so the
//! result is the same on any number of threads. Shards are dealt the batches in turn.

use super::Run;
use super::bench::Bench;
use super::groups::{Cover, Example, Groups};
use super::tally::INPUTS_NOT_COMPARED;
use super::totals::Totals;
use crate::probe::{Ending, Request};
use crate::{BOTH_ECHO, BOTH_THROW, Choices, Result, Suite, Tape};
use pinproof_reports::{Class, Shard, Signature};
use rayon::prelude::*;
use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Instant;

/// Batches run in rounds, each up to this many times the last, with a look at the budget in between.
const ROUND_GROWTH: u64 = 4;
const LARGEST_ROUND: u64 = 256;
/// Hangs cost a thousand times a sound case. The search stops when there are this many, in over 1 case of 50.
const HANGS_TOLERATED: u64 = 60;
const HANGS_ONE_IN: u64 = 50;

pub struct Searched<Case> {
    pub groups: Groups<Case>,
    pub totals: Totals,
    hangs: u64,
    /// Batches in which a limit may have hidden a result. Their cases are not counted above.
    doubtful: Vec<Doubtful<Case>>,
}

struct Doubtful<Case> {
    batch: Range<u64>,
    searched: Searched<Case>,
    /// A case of each kind of hang. `None` stands for one that was too near the limit to be compared.
    hangs: Vec<Option<(Signature, Case)>>,
}

impl<Case> Searched<Case> {
    fn new() -> Self {
        Self { groups: Groups::new(), totals: Totals::default(), hangs: 0, doubtful: Vec::new() }
    }

    fn merged(mut self, other: Self) -> Self {
        self.groups.merge(other.groups);
        self.totals.add(other.totals);
        self.hangs += other.hangs;
        self.doubtful.extend(other.doubtful);
        self
    }
}

impl<S: Suite> Run<'_, S> {
    /// How many cases the whole run has; `u64::MAX` if only time ends it.
    pub(super) fn end(&self) -> u64 {
        let (budget, usual) = (self.plan.budget, self.suite.default_cases());
        let generated = if usual == 0 { Some(0) } else { budget.cases.or(budget.time.is_none().then_some(usual)) };
        generated.unwrap_or(u64::MAX).saturating_add(self.inputs.len() as u64 + self.suite.listed_cases())
    }

    /// How many of the cases before `end` are this shard's.
    fn dealt_before(&self, end: u64) -> u64 {
        let (shard, given) = (self.plan.budget.shard.unwrap_or(Shard::ALL), end.min(self.inputs.len() as u64));
        let (full, rest) = (given + (end - given) / S::BATCH, (end - given) % S::BATCH);
        let of_full = (shard.dealt_of(full) - shard.dealt_of(given)) * S::BATCH;
        shard.dealt_of(given) + of_full + if shard.is_dealt(full) { rest } else { 0 }
    }

    pub(super) fn search(&self) -> Result<Searched<S::Case>> {
        let (budget, given, end) = (self.plan.budget, self.inputs.len() as u64, self.end());
        let shard = budget.shard.unwrap_or(Shard::ALL);
        // The cases of one batch for each shard. However late it is, a shard runs its first generated batch.
        let turn = u64::from(shard.count) * S::BATCH;
        let required = given + self.suite.listed_cases() + turn - S::BATCH;
        let total = if end == u64::MAX { 0 } else { self.dealt_before(end) };
        self.plan.progress.stage(&format!("{}: running cases", self.suite.name()), total);

        let (started, done) = (Instant::now(), AtomicU64::new(0));
        let is_late = || budget.time.is_some_and(|time| started.elapsed() >= time);
        let is_own = |start: &u64| shard.is_dealt(given.min(*start) + start.saturating_sub(given) / S::BATCH);
        let run_round = |starts: Vec<u64>| {
            let batches = starts.into_par_iter().with_max_len(1).filter(|start| *start <= required || !is_late());
            let searched = batches.map(|start| {
                let batch = start..self.batch_around(start).end.min(end);
                let searched = self.run_batch(batch.clone(), start < given);
                self.plan
                    .progress
                    .reached(done.fetch_add(batch.end - start, Ordering::Relaxed) + batch.end - start, total);
                searched
            });
            searched.try_reduce(Searched::new, |one, other| Ok(one.merged(other)))
        };
        let mut searched = Searched { hangs: 0, ..run_round((0..given).filter(is_own).collect())? };
        let (mut next, mut batches) = (given, ROUND_GROWTH);
        while next < end && (next <= required || !is_late()) {
            let stop = end.min(next + batches * turn);
            searched = searched.merged(run_round((next..stop).step_by(S::BATCH as usize).filter(is_own).collect())?);
            (next, batches) = (stop, LARGEST_ROUND.min(batches * ROUND_GROWTH));
            if searched.hangs >= HANGS_TOLERATED.max(self.dealt_before(next) / HANGS_ONE_IN) {
                break;
            }
        }
        let mut searched = self.settle_doubts(searched)?;
        searched.totals.planned = if budget.time.is_some() { done.into_inner() } else { self.dealt_before(end) };
        Ok(searched)
    }

    /// The search's limits are short, and a side that is merely slow may also be wrong. So a batch stands
    /// only if each kind of hang in it outlasts the long limit too; otherwise it runs again under that limit.
    fn settle_doubts(&self, mut searched: Searched<S::Case>) -> Result<Searched<S::Case>> {
        let mut doubtful = std::mem::take(&mut searched.doubtful);
        doubtful.sort_by_key(|doubtful| Reverse(doubtful.batch.start));
        let first_of_each: BTreeMap<_, _> =
            doubtful.iter().flat_map(|doubtful| doubtful.hangs.iter().flatten().cloned()).collect();
        let tested = first_of_each
            .into_par_iter()
            .map(|(signature, case)| Ok((signature, self.benches.with(|bench| bench.outlasts_patience(&case))?)));
        let is_real: BTreeMap<Signature, bool> = tested.collect::<Result<_>>()?;
        let settled = doubtful.into_par_iter().with_max_len(1).map(|Doubtful { batch, searched, hangs }| {
            let stands = hangs.iter().all(|hang| hang.as_ref().is_some_and(|(signature, _)| is_real[signature]));
            if stands { Ok(searched) } else { self.run_batch(batch, true) }
        });
        Ok(searched.merged(settled.try_reduce(Searched::new, |one, other| Ok(one.merged(other)))?))
    }

    /// Each of the user's cases is a batch of its own.
    pub(super) fn batch_around(&self, index: u64) -> Range<u64> {
        if let Some(batch) = self.fuzzed_batch(index) {
            return batch;
        }
        match index.checked_sub(self.inputs.len() as u64) {
            None => index..index + 1,
            Some(number) => index - number % S::BATCH..index - number % S::BATCH + S::BATCH,
        }
    }

    /// Case number `index`, with its tape if it is generated.
    pub(super) fn case(&self, index: u64) -> (S::Case, Option<Tape>) {
        if let Some(fuzzed) = self.fuzzed_case(index) {
            return fuzzed;
        }
        match index.checked_sub(self.inputs.len() as u64) {
            None => (self.inputs[index as usize].clone(), None),
            Some(number) => {
                let listed = self.listed_number(index).map(|number| self.suite.listed_choices(number));
                let mut choices =
                    listed.as_deref().map_or_else(|| Choices::seeded(self.plan.seed, number), Choices::replaying);
                (self.suite.generate(&mut choices, &self.hints), Some(choices.into_tape()))
            }
        }
    }

    fn listed_number(&self, index: u64) -> Option<u64> {
        index.checked_sub(self.inputs.len() as u64).filter(|number| *number < self.suite.listed_cases())
    }

    fn run_batch(&self, batch: Range<u64>, is_patient: bool) -> Result<Searched<S::Case>> {
        // Before a bench is taken, since another thread may be waiting for it.
        let cases: Vec<S::Case> = batch.clone().map(|index| self.case(index).0).collect();
        let requests: Vec<_> = cases.iter().map(|case| self.suite.screen(case)).collect();
        self.benches.with(|bench| self.judge_batch(bench, batch, &cases, &requests, is_patient))
    }

    fn judge_batch(
        &self,
        bench: &mut Bench<S>,
        batch: Range<u64>,
        cases: &[S::Case],
        requests: &[Request],
        is_patient: bool,
    ) -> Result<Searched<S::Case>> {
        let file = self.plan.inputs.get(batch.start as usize).map(|input| input.file.as_str());
        bench.refresh(is_patient)?;
        let (mut searched, mut hangs) = (Searched::new(), Vec::new());
        for ((index, case), screened) in batch.clone().zip(cases).zip(bench.screen(requests)?) {
            let [base, head] = &screened;
            let exhausted = screened.iter().filter(|reply| reply.ending == Ending::Exhausted).count();
            searched.totals.count(self.suite.kind(case), 1);
            if screened.iter().all(|reply| matches!(reply.ending, Ending::Threw(_))) {
                searched.totals.count(&format!("{}: {BOTH_THROW}", self.suite.kind(case)), 1);
            }
            if screened.iter().all(|reply| requests[(index - batch.start) as usize].is_echoed_by(reply)) {
                searched.totals.count(&format!("{}: {BOTH_ECHO}", self.suite.kind(case)), 1);
            }
            searched.hangs += u64::from(exhausted > 0);
            let is_given = index < self.inputs.len() as u64;
            let is_wanted = is_given || self.plan.single_tree || !base.same_as(head) || base.ending.is_fatal();
            if !is_wanted && !self.suite.is_spot_checked(case, index - self.inputs.len() as u64) {
                searched.totals.compared += 1;
                continue;
            }
            let examination = bench.examine(case, Some(screened))?;
            let is_compared = examination.compared && exhausted < 2;
            searched.totals.compared += u64::from(is_compared);
            searched.totals.count(super::JUDGED, u64::from(is_compared));
            hangs.extend((!examination.compared && exhausted < 2).then_some(None));
            if file.is_some() && !is_compared {
                searched.totals.count(INPUTS_NOT_COMPARED, 1);
            }
            searched.totals.unusable_inputs.extend(file.filter(|_| examination.is_refused).map(str::to_owned));
            examination.counts.iter().for_each(|(name, amount)| searched.totals.count(name, *amount));
            searched.totals.measurements.extend(examination.measurement);
            let is_telling = |errors: &[f64; 2]| self.plan.single_tree || errors.iter().any(|error| *error <= 1.0);
            if let Some(errors) = examination.errors.filter(is_telling) {
                searched.totals.keep_largest(self.suite.kind(case), errors);
            }
            let mut found = Vec::new();
            for difference in examination.differences {
                let class = self.class_of(&difference);
                if class != Class::Preexisting && difference.is_hang() {
                    hangs.push(Some((difference.signature.clone(), difference.case.clone())));
                }
                let cover = if class.blocks(self.plan.exact) { bench.cover(&difference, case)? } else { Cover::None };
                found.push((class, cover, Example::new(self.suite, difference, index)));
            }
            searched.groups.add(found, file, self.listed_number(index));
        }
        if is_patient || hangs.is_empty() {
            return Ok(searched);
        }
        Ok(Searched { hangs: searched.hangs, doubtful: vec![Doubtful { batch, searched, hangs }], ..Searched::new() })
    }
}
