//! From mutants to their fates: behind switches where that works, and in edited copies otherwise.

use crate::blame::{self, Blame};
use crate::board::Seen;
use crate::diagnostic::Diagnostic;
use crate::rewrite::{self, Files, Places};
use crate::{Fate, Journal, Mutant, Result, find};
use pinproof_core::Progress;
use pinproof_reports::Answer;
use pinproof_scratch::Cache;
use std::path::Path;

/// Something that can tell a mutant from the unchanged code.
pub trait Killer {
    fn name(&self) -> String;

    /// False for a file that is in none of its builds.
    fn may_build(&self, path: &str) -> bool;

    /// The board that switches use in a process which has lost its environment.
    fn stray_board(&mut self, trial: &Trial) -> Result<std::path::PathBuf>;

    /// Builds the tree with switches in these files. Returns the errors, of which there may be none, if it cannot be used.
    fn build_switched(&mut self, files: &Files, trial: &Trial) -> Result<Option<Vec<Diagnostic>>>;

    /// Tries mutants of the last build. It leaves unsettled those that a switch does not serve after all.
    fn try_switched(&mut self, numbers: &[usize], trial: &Trial) -> Result<()>;

    /// Tries each mutant in a copy of its own.
    fn try_edited(&mut self, numbers: &[usize], trial: &Trial) -> Result<()>;

    /// One run on each of these edited trees, with no second look.
    fn try_files(&mut self, trees: &[Files], trial: &Trial) -> Result<Vec<Fate>>;
}

/// The mutants, known by their places, while one killer tries them.
pub struct Trial<'a> {
    pub(crate) mutants: &'a [Mutant],
    pub(crate) cache: &'a Cache,
    killer: String,
    lab: &'a Lab<'a>,
    settled: std::sync::atomic::AtomicU64,
}

impl Trial<'_> {
    pub(crate) fn settle(&self, number: usize, fate: Fate) -> Result<()> {
        let done = 1 + self.settled.fetch_add(1, std::sync::atomic::Ordering::Relaxed);
        self.lab.progress.reached(done.min(self.mutants.len() as u64), self.mutants.len() as u64);
        self.lab.journal.put(&self.killer, &self.mutants[number].id, fate)
    }

    pub(crate) fn stage(&self, name: &str) {
        self.lab.progress.stage(&format!("{}: {name}", self.killer), 0);
    }

    pub(crate) fn fate(&self, number: usize) -> Option<Fate> {
        self.lab.journal.get(&self.killer, &self.mutants[number].id)
    }

    pub(crate) fn unsettled(&self, numbers: &[usize]) -> Vec<usize> {
        numbers.iter().copied().filter(|number| self.fate(*number).is_none()).collect()
    }

    fn switched(&self, numbers: &[usize], outside: &Path) -> std::collections::BTreeMap<String, rewrite::Switched> {
        let numbered: Vec<_> = numbers.iter().map(|number| (*number, &self.mutants[*number])).collect();
        rewrite::switched(&numbered, &Places { count: self.mutants.len(), outside })
    }
}

pub struct Lab<'a> {
    pub journal: &'a Journal,
    pub cache: &'a Cache,
    pub progress: &'a dyn Progress,
    /// Use no switch.
    pub rebuilds: bool,
}

impl Lab<'_> {
    /// Each killer gets the mutants that those before it have left alive. Also returns how many builds were made for one mutant.
    pub fn run(&self, mutants: &[Mutant], killers: Vec<Box<dyn Killer + '_>>) -> Result<(Vec<Fate>, u64)> {
        let untried = |mutant: &Mutant| if mutant.is_compiled() { Fate::NotBuilt } else { Fate::Unreached };
        let (mut fates, mut rebuilt) = (Vec::from_iter(mutants.iter().map(untried)), 0);
        for mut killer in killers {
            let is_open = |number: &usize| {
                !matches!(fates[*number], Fate::Killed(_) | Fate::Unviable(_))
                    && killer.may_build(&mutants[*number].source.path)
            };
            let open: Vec<usize> = (0..mutants.len()).filter(is_open).collect();
            let trial = Trial { mutants, cache: self.cache, killer: killer.name(), lab: self, settled: 0.into() };
            if !self.rebuilds {
                switch(&mut *killer, &trial.unsettled(&open), &trial)?;
            }
            rebuilt += trial.unsettled(&open).iter().filter(|number| mutants[**number].is_compiled()).count() as u64;
            edit(&mut *killer, &trial.unsettled(&open), &trial)?;
            explain(&mut *killer, &open, &trial)?;
            for number in open {
                let fate = match trial.fate(number).expect("every mutant was tried") {
                    Fate::Survived(Some(_)) if !mutants[number].tells_change() => Fate::Survived(Some(Answer::Reached)),
                    fate => fate,
                };
                fates[number] = fates[number].clone().or(fate);
            }
        }
        Ok((fates, rebuilt))
    }
}

/// A switch that does not compile is taken out, and only that one.
fn switch(killer: &mut dyn Killer, open: &[usize], trial: &Trial) -> Result<()> {
    let can_switch = |number: &usize| trial.mutants[*number].is_compiled() && trial.mutants[*number].is_watchable();
    let mut numbers: Vec<usize> = open.iter().copied().filter(can_switch).collect();
    while !numbers.is_empty() {
        trial.stage("building with switches");
        let files = trial.switched(&numbers, &killer.stray_board(trial)?);
        let Some(errors) = killer.build_switched(&rewrite::texts(&files), trial)? else {
            trial.stage("trying the mutants");
            return killer.try_switched(&numbers, trial);
        };
        let blamed = blame::blame(&errors, &files, trial.mutants);
        numbers.retain(|number| !blamed.contains_key(number));
        for (number, blame) in blamed {
            if let Blame::Unviable(error) = blame {
                trial.settle(number, Fate::Unviable(error))?;
            }
        }
    }
    Ok(())
}

fn edit(killer: &mut dyn Killer, open: &[usize], trial: &Trial) -> Result<()> {
    // A compiler knows better than our grammar does.
    for (number, mutant) in
        open.iter().map(|number| (*number, &trial.mutants[*number])).filter(|(_, mutant)| !mutant.is_compiled())
    {
        if rewrite::edited(mutant).values().any(|text| find::breaks_syntax(&mutant.source, text)) {
            trial.settle(number, Fate::Unviable("it is not valid syntax".into()))?;
        }
    }
    let left = trial.unsettled(open);
    trial.stage("trying edited copies");
    if left.is_empty() { Ok(()) } else { killer.try_edited(&left, trial) }
}

/// Finds out why the survivors of edited copies are alive.
fn explain(killer: &mut dyn Killer, open: &[usize], trial: &Trial) -> Result<()> {
    let unexplained = open.iter().copied().filter(|number| trial.fate(*number) == Some(Fate::Survived(None)));
    let (compiled, mut interpreted): (Vec<_>, Vec<_>) =
        unexplained.partition(|number| trial.mutants[*number].is_compiled());
    trial.stage("explaining the survivors");
    for numbers in compiled.chunks(64) {
        let poisoned: Vec<Files> = numbers.iter().map(|number| rewrite::poisoned(&trial.mutants[*number])).collect();
        for (number, fate) in numbers.iter().zip(killer.try_files(&poisoned, trial)?) {
            // A declared mutant may begin in a comment or a string, where anything compiles.
            if matches!(fate, Fate::Survived(_))
                && trial.mutants[*number].operator != pinproof_reports::Operator::Declared
            {
                trial.settle(*number, Fate::NotBuilt)?;
            }
        }
    }
    interpreted.retain(|number| trial.mutants[*number].is_watchable());
    watch(killer, &interpreted, trial)
}

/// One copy leaves marks for all the guards. If the marks themselves break it, each half is tried.
fn watch(killer: &mut dyn Killer, numbers: &[usize], trial: &Trial) -> Result<()> {
    if numbers.is_empty() {
        return Ok(());
    }
    let marks = trial.cache.new_folder()?;
    if !matches!(killer.try_files(&[rewrite::texts(&trial.switched(numbers, &marks))], trial)?[0], Fate::Survived(_)) {
        let (first, second) = numbers.split_at(numbers.len() / 2);
        return if first.is_empty() {
            Ok(())
        } else {
            watch(killer, first, trial).and_then(|()| watch(killer, second, trial))
        };
    }
    for number in numbers {
        let marked = [("changed", Seen::Changed), ("reached", Seen::Reached)]
            .into_iter()
            .find(|(name, _)| marks.join(format!("{number}.{name}")).exists());
        trial.settle(*number, Fate::seen(marked.map_or(Seen::Nothing, |(_, seen)| seen)))?;
    }
    Ok(())
}
