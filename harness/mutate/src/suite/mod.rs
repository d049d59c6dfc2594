//! A pinproof suite as a killer. It kills by a difference from the unchanged code.

mod build;
mod duel;
mod edited;
mod rig;
mod switched;
mod vary;

pub use build::{Build, Builder, BuiltIn};

use crate::board::Board;
use crate::diagnostic::Diagnostic;
use crate::hooks::Hooks;
use crate::lab::Trial;
use crate::{Error, Fate, Files, Killer, Mutant, Result, rewrite, workers};
use edited::Expected;
use pinproof_core::probe::Probe;
use pinproof_core::{Check, Error as ProbeError, Plan, Samples, UserCase};
use pinproof_scratch::Error as ScratchError;
use pinproof_scratch::build::Executable;
use rig::Rig;
use serde_json::Value;
use std::ffi::OsString;
use std::path::PathBuf;

/// The search first runs this many times the generated cases again.
const FURTHER: u64 = 2;

/// Which cases a suite runs.
pub struct Budget<'a> {
    pub seed: u64,
    pub cases: Option<u64>,
    /// The numbers that the generators favour.
    pub constants: Vec<f64>,
    pub ops: &'a [String],
    pub inputs: &'a [UserCase],
    pub corpus: Vec<Value>,
    /// Search on for survivors, but for those that this picks.
    pub search: Option<&'a (dyn Fn(&Mutant) -> bool + Sync)>,
}

pub struct Suite<'a> {
    check: &'a dyn Check,
    builder: &'a dyn Builder,
    budget: Budget<'a>,
    hooks: Option<(Hooks, Vec<(String, OsString)>)>,
    switched: Files,
    /// `None` if it has none of the switches in it.
    build: Option<Build<'a>>,
    built: Option<std::collections::BTreeSet<usize>>,
}

impl<'a> Suite<'a> {
    pub fn new(check: &'a dyn Check, builder: &'a dyn Builder, budget: Budget<'a>) -> Self {
        Self { check, builder, budget, hooks: None, switched: Files::new(), build: None, built: None }
    }

    fn hooks(&mut self, trial: &Trial) -> Result<&(Hooks, Vec<(String, OsString)>)> {
        let hooks = self.hooks.take().map_or_else(|| Hooks::install(trial.cache.new_folder()?, trial.mutants), Ok)?;
        Ok(self.hooks.insert(hooks))
    }

    fn with_samples<T>(&self, unchanged: &Executable, work: impl FnOnce(&dyn Samples) -> Result<T>) -> Result<T> {
        let Budget { seed, cases, constants, ops, inputs, .. } = &self.budget;
        let sides = [unchanged.clone(), unchanged.clone()];
        let budget = pinproof_core::Budget { cases: *cases, ..Default::default() };
        let plan = Plan { single_tree: true, seed: *seed, budget, constants, ops, inputs, ..Plan::of(&sides) };
        let samples = self.check.samples(&plan)?;
        if let Some(canary) = samples.failed_canary()? {
            let reason = format!("the suite {} must work on the unchanged code, but {canary}", self.check.name());
            return Err(Error::Baseline { reason, log: String::new() });
        }
        work(&*samples)
    }

    /// Runs `work` again for as long as it reaches code that the build left out.
    fn widening<T>(&mut self, mut work: impl FnMut(&mut Self, bool) -> Result<T>) -> Result<T> {
        let mut is_wider = false;
        loop {
            match work(self, is_wider) {
                Err(Error::Probe(ProbeError::Unbuilt { symbol, .. })) if self.builder.widen(&symbol) => is_wider = true,
                done => return done,
            }
        }
    }

    /// `work` gets a way to learn the fate of an edited tree, and whether to search.
    fn each_edited<Item: Sync, Done: Send>(
        &mut self,
        items: &[Item],
        trial: &Trial,
        work: impl Fn(&Item, &mut dyn FnMut(&Files, bool) -> Result<Fate>) -> Result<Done> + Sync,
    ) -> Result<Vec<Done>> {
        let (hooks, environment) = self.hooks(trial)?;
        hooks.begin(None)?;
        let environment = environment.clone();
        self.widening(|own, _| {
            let unchanged = match own.builder.build(&Files::new(), &environment) {
                Err(ScratchError::Build { first_error, log }) => {
                    Err(Error::Baseline { reason: format!("the unchanged code does not build: {first_error}"), log })
                }
                other => Ok(other?),
            }?;
            own.with_samples(&unchanged.executable, |samples| {
                let expected = Expected::new(samples, &own.budget)?;
                let (builder, name) = (own.builder, own.check.name());
                let mut probes = vec![Probe::new(&unchanged.executable); rayon::current_num_threads()];
                workers::each(&mut probes, items, |probe, item| {
                    work(item, &mut |files, searches| match builder.build(files, &environment) {
                        // The edits that make an oracle may not fit either.
                        Err(ScratchError::Build { first_error: error, .. } | ScratchError::Source(error)) => {
                            Ok(Fate::Unviable(error))
                        }
                        build => expected.fate(name, probe, &build?.executable, files, searches),
                    })
                })
            })
        })
    }
}

impl Killer for Suite<'_> {
    fn name(&self) -> String {
        self.check.name().into()
    }

    fn may_build(&self, path: &str) -> bool {
        self.builder.may_build(path)
    }

    /// A probe keeps its environment, and a path in the source would keep its build out of the cache.
    fn stray_board(&mut self, _: &Trial) -> Result<PathBuf> {
        Ok(PathBuf::new())
    }

    fn build_switched(&mut self, files: &Files, trial: &Trial) -> Result<Option<Vec<Diagnostic>>> {
        (self.switched, self.build, self.built) = (files.clone(), None, self.builder.switches(files)?);
        if self.built.as_ref().is_some_and(|built| built.is_empty()) {
            return Ok(None);
        }
        let builder = self.builder;
        let (hooks, environment) = self.hooks(trial)?;
        hooks.begin(Some(&PathBuf::new()))?;
        let build = match builder.build(files, environment) {
            Err(ScratchError::Build { log, .. }) => {
                return Ok(Some([hooks.take_errors(), Diagnostic::all_in(&log)].concat()));
            }
            Err(ScratchError::Source(_)) => return Ok(Some(Vec::new())),
            build => build?,
        };
        // A project may compile as its probe starts.
        if build.executable.lines.is_some() {
            let answers = |samples: &dyn Samples| {
                Ok(!Probe::new(&build.executable).ask(&samples.numbered(0).request)?.ending.is_fatal())
            };
            if !self.with_samples(&build.executable, answers).unwrap_or(false) {
                return Ok(Some(self.hooks(trial)?.0.take_errors()));
            }
        }
        self.build = Some(build);
        Ok(None)
    }

    fn try_switched(&mut self, numbers: &[usize], trial: &Trial) -> Result<()> {
        let unbuilt = match self.built.take() {
            Some(built) => numbers.iter().copied().filter(|number| !built.contains(number)).collect(),
            None => self.hooks(trial)?.0.unbuilt(numbers, trial.mutants),
        };
        unbuilt.into_iter().try_for_each(|number| trial.settle(number, Fate::NotBuilt))?;
        self.widening(|own, is_wider| {
            if is_wider {
                own.build = Some(own.builder.build(&own.switched, &[])?);
            }
            let Some(Build { executable, .. }) = &own.build else { return Ok(()) };
            let rig = |_| Ok(Rig::new(executable, Board::new(trial.cache.run_folder(), trial.mutants.len())?));
            let mut rigs = (0..rayon::current_num_threads()).map(rig).collect::<Result<Vec<_>>>()?;
            own.with_samples(executable, |samples| {
                switched::Hunt::new(own.check.name(), samples, &trial.unsettled(numbers), trial)
                    .run(&mut rigs, &own.budget)
            })
        })
    }

    fn try_edited(&mut self, numbers: &[usize], trial: &Trial) -> Result<()> {
        let search = self.budget.search;
        let settle = |number: &usize, fate_of: &mut dyn FnMut(&Files, bool) -> Result<Fate>| {
            // A wider build starts over.
            if trial.fate(*number).is_some() {
                return Ok(());
            }
            let mutant = &trial.mutants[*number];
            let searches = search.is_some_and(|is_hopeless| !is_hopeless(mutant));
            trial.settle(*number, fate_of(&rewrite::edited(mutant), searches)?)
        };
        self.each_edited(numbers, trial, settle).map(drop)
    }

    fn try_files(&mut self, trees: &[Files], trial: &Trial) -> Result<Vec<Fate>> {
        self.each_edited(trees, trial, |files, fate_of| fate_of(files, false))
    }
}
