//! Trying switched mutants: each case runs once with all of them off, and then only under those whose value it changes.

use super::duel::{Duel, Known};
use super::rig::{Rig, Switch};
use super::{Budget, vary};
use crate::board::Seen;
use crate::lab::Trial;
use crate::{Fate, Kill, Result, workers};
use pinproof_core::{Sample, Samples, Tape};
use std::collections::{BTreeMap, HashMap};
use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// Cases are traced in rounds that grow to this many. Memory grows with it, and dead mutants are watched to its end.
const LONGEST_ROUND: u64 = 4000;
const TRACED_PER_WORKER: usize = 50;
/// How many cases that reach a guard are kept to vary.
const SEEDS: usize = 6;

#[derive(Default)]
struct Life {
    seen: Seen,
    /// The cases that it has been run on since the search began.
    searched: u64,
    is_dead: bool,
    /// Cases that reached it, and cases that changed its value.
    seeds: [Vec<Tape>; 2],
}

pub struct Hunt<'a> {
    suite: &'a str,
    samples: &'a dyn Samples,
    trial: &'a Trial<'a>,
    lives: BTreeMap<usize, Life>,
    /// By number: whether a second run has shown if it is lasting, and whether it is.
    is_vetted: Vec<AtomicBool>,
    is_lasting: Vec<AtomicBool>,
    /// The cases that the search has found.
    found: Vec<Sample>,
}

#[derive(Clone, Copy, PartialEq)]
enum Stage {
    Planned,
    Corpus,
    /// Each mutant is run on at most this many cases.
    Search(u64),
}

impl<'a> Hunt<'a> {
    pub fn new(suite: &'a str, samples: &'a dyn Samples, numbers: &[usize], trial: &'a Trial) -> Self {
        let flags = || trial.mutants.iter().map(|_| AtomicBool::new(false)).collect();
        let lives = numbers.iter().map(|number| (*number, Life::default())).collect();
        Self { suite, samples, trial, lives, is_vetted: flags(), is_lasting: flags(), found: Vec::new() }
    }

    pub fn run(mut self, rigs: &mut [Rig], budget: &Budget) -> Result<()> {
        let at_start = rigs[0].start(&self.alive(Stage::Planned))?;
        at_start
            .reached()
            .for_each(|number| self.is_lasting[number].store(at_start.of(number) == Seen::Changed, Relaxed));
        self.lives.iter_mut().for_each(|(number, life)| life.seen = at_start.of(*number));

        let (planned, generated) = (self.samples.planned(), self.samples.generated());
        self.rounds(rigs, 0..planned, Stage::Planned)?;
        // After the planned cases, so that the search goes the same way whatever the corpus holds.
        let corpus =
            budget.corpus.iter().map(|case| self.samples.given(case)).collect::<pinproof_core::Result<Vec<_>>>()?;
        self.round(rigs, &corpus, |sample| sample.clone(), Stage::Corpus)?;
        if let Some(is_hopeless) = budget.search.filter(|_| generated > 0) {
            self.trial.stage("searching for cases that kill the survivors");
            let (hopeless, open) = std::mem::take(&mut self.lives)
                .into_iter()
                .partition(|(number, life)| !life.is_dead && is_hopeless(&self.trial.mutants[*number]));
            self.lives = open;
            self.rounds(rigs, planned..planned + super::FURTHER * generated, Stage::Search(generated / 10))?;
            self.vary(rigs, generated / 10, budget.seed)?;
            let found = std::mem::take(&mut self.found);
            self.round(rigs, &found, |sample| sample.clone(), Stage::Search(u64::MAX))?;
            self.lives.extend::<BTreeMap<_, _>>(hopeless);
        }
        self.lives
            .iter()
            .filter(|(_, life)| !life.is_dead)
            .try_for_each(|(number, life)| self.trial.settle(*number, Fate::seen(life.seen)))
    }

    fn alive(&self, stage: Stage) -> Vec<usize> {
        let has_tries = |life: &Life| !matches!(stage, Stage::Search(most) if life.searched >= most);
        self.lives.iter().filter(|(_, life)| !life.is_dead && has_tries(life)).map(|(number, _)| *number).collect()
    }

    fn duel<'r>(&self, rig: &'r mut Rig, number: usize) -> Duel<'a, Switch<'r>> {
        Duel {
            suite: self.suite,
            samples: self.samples,
            pair: Switch { rig, number, is_lasting: self.is_lasting[number].load(Relaxed) },
        }
    }

    fn rounds(&mut self, rigs: &mut [Rig], indices: Range<u64>, stage: Stage) -> Result<()> {
        let (mut next, mut length, samples) = (indices.start, 100, self.samples);
        while next < indices.end {
            let round: Vec<u64> = (next..indices.end.min(next + length)).collect();
            self.round(rigs, &round, |index| samples.numbered(*index), stage)?;
            (next, length) = (next + length, LONGEST_ROUND.min(4 * length));
        }
        Ok(())
    }

    /// The case, and what it does to each watched mutant that it reaches.
    fn trace(&self, rig: &mut Rig, sample: Sample, watched: &[usize]) -> Result<(Known, Vec<(usize, Seen)>)> {
        let (known, marks) = rig.trace(sample, watched)?;
        let seen: Vec<_> = marks.reached().map(|number| (number, marks.of(number))).collect();
        let is_new =
            |(number, seen): &&(usize, Seen)| *seen == Seen::Changed && !self.is_vetted[*number].swap(true, Relaxed);
        let new: Vec<usize> = seen.iter().filter(is_new).map(|(number, _)| *number).collect();
        if !new.is_empty() && !known.reply.ending.is_fatal() {
            let (_, again) = rig.trace(known.sample.clone(), &new)?;
            new.iter()
                .filter(|number| again.of(**number) == Seen::Nothing)
                .for_each(|number| self.is_lasting[*number].store(true, Relaxed));
        }
        Ok((known, seen))
    }

    fn round<T: Sync>(
        &mut self,
        rigs: &mut [Rig],
        items: &[T],
        sample: impl Fn(&T) -> Sample + Sync,
        stage: Stage,
    ) -> Result<()> {
        let alive = self.alive(stage);
        if alive.is_empty() {
            return Ok(());
        }
        let traced = workers::each(rigs, &Vec::from_iter(items.chunks(TRACED_PER_WORKER)), |rig, batch| {
            rig.rest(false)?;
            batch.iter().map(|item| self.trace(rig, sample(item), &alive)).collect::<Result<Vec<_>>>()
        })?;
        let mut due = BTreeMap::<usize, Vec<&Known>>::new();
        for (known, seen) in traced.iter().flatten() {
            for (number, seen) in seen {
                let life = self.lives.get_mut(number).expect("only these are watched");
                life.seen = life.seen.max(*seen);
                let seeds = &mut life.seeds[usize::from(*seen == Seen::Changed)];
                seeds.extend(known.sample.tape().filter(|_| stage == Stage::Planned && seeds.len() < SEEDS).cloned());
                due.entry(*number).or_default().extend((*seen == Seen::Changed).then_some(known));
            }
        }
        for number in alive.iter().filter(|number| self.is_lasting[**number].load(Relaxed)) {
            due.insert(*number, traced.iter().flatten().map(|(known, _)| known).collect());
        }
        if let Stage::Search(most) = stage {
            for (number, cases) in &mut due {
                let life = self.lives.get_mut(number).expect("only these are watched");
                cases.truncate(usize::try_from(most - life.searched).unwrap_or(usize::MAX));
                life.searched += cases.len() as u64;
            }
        }
        let due: Vec<_> = due.into_iter().filter(|(_, cases)| !cases.is_empty()).collect();
        let kills = workers::each(rigs, &due, |rig, (number, cases)| {
            let mut duel = self.duel(rig, *number);
            let Some((known, kill)) = duel.first_kill(cases)? else { return Ok(None) };
            let (sample, kill) = if let Stage::Search(_) = stage {
                duel.found(&known.sample, kill)?
            } else {
                (known.sample.clone(), kill)
            };
            self.trial.settle(*number, Fate::Killed(kill.clone())).map(|()| Some((*number, sample, kill)))
        })?;
        kills.into_iter().flatten().for_each(|(number, sample, kill)| self.bury(number, sample, &kill));
        Ok(())
    }

    fn bury(&mut self, number: usize, sample: Sample, kill: &Kill) {
        self.lives.entry(number).or_default().is_dead = true;
        self.found.extend(kill.found.is_some().then_some(sample));
    }

    /// For each survivor, varies the cases that come nearest to its guard.
    fn vary(&mut self, rigs: &mut [Rig], tries: u64, seed: u64) -> Result<()> {
        let alive = self.alive(Stage::Planned);
        let mutants = self.trial.mutants;
        let function_of = |number: usize| (&mutants[number].source.path, &mutants[number].scope);
        let mut by_function = HashMap::<_, Vec<usize>>::new();
        self.lives.keys().for_each(|number| by_function.entry(function_of(*number)).or_default().push(*number));
        let results = workers::each(rigs, &alive, |rig, number| {
            let (mutant, near) = (&mutants[*number], &by_function[&function_of(*number)]);
            let earlier =
                near.iter().rev().filter(|other| *other <= number).map(|other| self.lives[other].seeds.concat());
            let mut pool = vary::Pool::new(
                earlier.filter(|seeds| !seeds.is_empty()).take(1).flatten().collect(),
                seed,
                &mutant.id,
            );
            let mut seen = Seen::Nothing;
            rig.rest(false)?;
            for _ in 0..tries {
                let Some(choices) = pool.next() else { break };
                let (known, marks) = rig.trace(self.samples.replaying(&choices), near)?;
                pool.learn(&known, marks.reached().map(|other| (other, marks.of(other))));
                seen = seen.max(marks.of(*number));
                if marks.of(*number) == Seen::Changed {
                    let mut duel = self.duel(rig, *number);
                    if let Some((_, kill)) = duel.first_kill(&[&known])? {
                        let (sample, kill) = duel.found(&known.sample, kill)?;
                        return self
                            .trial
                            .settle(*number, Fate::Killed(kill.clone()))
                            .map(|()| (seen, Some((sample, kill))));
                    }
                    if pool.has_missed_enough() {
                        break;
                    }
                    rig.rest(false)?;
                }
            }
            Ok((seen, None))
        })?;
        for (number, (seen, kill)) in alive.into_iter().zip(results) {
            self.lives.entry(number).and_modify(|life| life.seen = life.seen.max(seen));
            kill.into_iter().for_each(|(sample, kill)| self.bury(number, sample, &kill));
        }
        Ok(())
    }
}
