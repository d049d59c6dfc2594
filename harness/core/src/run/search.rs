//! Running the cases. They are numbered, the user's first, and batches are cut by number, so the
//! result is the same on any number of threads.

use super::Run;
use super::bench::Bench;
use super::groups::{Cover, Example, Groups};
use crate::probe::Ending;
use crate::{Choices, Result, Suite, Tape};
use rayon::prelude::*;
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
    pub planned: u64,
    pub compared: u64,
    pub counts: BTreeMap<String, u64>,
    hangs: u64,
}

impl<Case> Searched<Case> {
    fn new() -> Self {
        Self { groups: Groups::new(), planned: 0, compared: 0, counts: BTreeMap::new(), hangs: 0 }
    }

    fn count(&mut self, name: &str, amount: u64) {
        match self.counts.get_mut(name) {
            Some(count) => *count += amount,
            None => _ = self.counts.insert(name.to_owned(), amount),
        }
    }

    fn merged(mut self, other: Self) -> Self {
        self.groups.merge(other.groups);
        self.compared += other.compared;
        self.hangs += other.hangs;
        other.counts.iter().for_each(|(name, amount)| self.count(name, *amount));
        self
    }
}

impl<S: Suite> Run<'_, S> {
    pub(super) fn search(&self) -> Result<Searched<S::Case>> {
        let (budget, given) = (self.plan.budget, self.inputs.len() as u64);
        let generated = budget.cases.or(budget.time.is_none().then_some(S::DEFAULT_CASES));
        let end = generated.map_or(u64::MAX, |generated| generated.saturating_add(given));
        let total = generated.map_or(0, |_| end);
        self.plan.progress.stage(&format!("{}: running cases", S::NAME), total);

        let (started, done) = (Instant::now(), AtomicU64::new(0));
        let is_late = || budget.time.is_some_and(|time| started.elapsed() >= time);
        let run_round = |starts: Vec<u64>| {
            let batches = starts.into_par_iter().with_max_len(1).filter(|start| *start <= given || !is_late());
            let searched = batches.map(|start| {
                let batch = start..self.batch_around(start).end.min(end);
                let searched = self.benches.with(|bench| self.run_batch(bench, batch.clone()));
                self.plan
                    .progress
                    .reached(done.fetch_add(batch.end - start, Ordering::Relaxed) + batch.end - start, total);
                searched
            });
            searched.try_reduce(Searched::new, |one, other| Ok(one.merged(other)))
        };
        let mut searched = Searched { hangs: 0, ..run_round((0..given).collect())? };
        let (mut next, mut batches) = (given, ROUND_GROWTH);
        while next < end && (next == given || !is_late()) {
            let stop = end.min(next + batches * S::BATCH);
            searched = searched.merged(run_round((next..stop).step_by(S::BATCH as usize).collect())?);
            (next, batches) = (stop, LARGEST_ROUND.min(batches * ROUND_GROWTH));
            if searched.hangs >= HANGS_TOLERATED.max(next / HANGS_ONE_IN) {
                break;
            }
        }
        searched.planned = if budget.time.is_some() { done.into_inner() } else { end };
        Ok(searched)
    }

    /// Each of the user's cases is a batch of its own.
    pub(super) fn batch_around(&self, index: u64) -> Range<u64> {
        match index.checked_sub(self.inputs.len() as u64) {
            None => index..index + 1,
            Some(number) => index - number % S::BATCH..index - number % S::BATCH + S::BATCH,
        }
    }

    /// Case number `index`, with its tape if it is generated.
    pub(super) fn case(&self, index: u64) -> (S::Case, Option<Tape>) {
        match index.checked_sub(self.inputs.len() as u64) {
            None => (self.inputs[index as usize].clone(), None),
            Some(number) => {
                let mut choices = Choices::seeded(self.plan.seed, number);
                (self.suite.generate(&mut choices, &self.hints), Some(choices.into_tape()))
            }
        }
    }

    fn run_batch(&self, bench: &mut Bench<S>, batch: Range<u64>) -> Result<Searched<S::Case>> {
        let file = self.plan.inputs.get(batch.start as usize).map(|input| input.file.as_str());
        let cases: Vec<S::Case> = batch.clone().map(|index| self.case(index).0).collect();
        bench.refresh(file.is_some())?;
        let mut searched = Searched::new();
        for ((index, case), screened) in batch.zip(&cases).zip(bench.screen(&cases)?) {
            let [base, head] = &screened;
            searched.count(self.suite.kind(case), 1);
            searched.hangs += u64::from(screened.iter().any(|reply| reply.ending == Ending::Exhausted));
            let is_wanted = file.is_some() || self.plan.single_tree || !base.same_as(head) || base.ending.is_fatal();
            if !is_wanted && !self.suite.is_spot_checked(case, index - self.inputs.len() as u64) {
                searched.compared += 1;
                continue;
            }
            let examination = bench.examine(case, Some(screened))?;
            searched.compared += u64::from(examination.compared);
            searched.count("judged against the references", u64::from(examination.compared));
            if file.is_some() && !examination.compared {
                searched.count(super::INPUTS_NOT_COMPARED, 1);
            }
            examination.counts.iter().for_each(|(name, amount)| searched.count(name, *amount));
            let mut found = Vec::new();
            for difference in examination.differences {
                let class = self.class_of(&difference);
                let cover = if class.blocks(self.plan.exact) { bench.cover(&difference, case)? } else { Cover::None };
                found.push((class, cover, Example::new(self.suite, difference, index)));
            }
            searched.groups.add(found, file);
        }
        Ok(searched)
    }
}
