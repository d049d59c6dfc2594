//! Any test command as a killer.

mod cargo;
mod control;
mod lane;
mod verdict;

use crate::blame::Diagnostic;
use crate::board::{Board, Marks, Seen};
use crate::hooks::Hooks;
use crate::lab::Trial;
use crate::{Fate, Files, Killer, Result, rewrite, workers};
use control::Rig;
use lane::Lane;
use pinproof_scratch::{Cache, Manifest};
use std::path::{Path, PathBuf};

/// Mutants between two runs of the unchanged code.
const BATCH: usize = 8;
/// Another lane costs a build, so there must be this many mutants for it.
const MUTANTS_PER_LANE: usize = 4;

pub struct TestCommand<'a> {
    pub command: &'a str,
    /// The whole tree, in the cache.
    pub files: &'a Manifest,
    /// Where in it the command runs.
    pub folder: String,
    /// More of the runner's variables that it gets.
    pub passed: &'a [String],
    pub cache: &'a Cache,
}

pub struct Tests<'a> {
    command: &'a TestCommand<'a>,
    lanes: Vec<Lane<'a>>,
    stray: Option<Board>,
    /// The files with switches in them, while those are tried.
    switched: Files,
    /// The tests have failed side by side.
    is_serial: bool,
}

/// The files that a lane holds when no mutant is in it.
#[derive(Clone, Copy)]
struct Ground<'a> {
    files: &'a Files,
    /// If they hold switches: the stray board, and the steps of one run.
    switches: Option<(&'a Path, u64)>,
}

const UNCHANGED: Ground = Ground { files: &Files::new(), switches: None };

impl<'a> Tests<'a> {
    pub fn new(command: &'a TestCommand<'a>) -> Self {
        Self { command, lanes: Vec::new(), stray: None, switched: Files::new(), is_serial: false }
    }

    fn stray(&self) -> &Board {
        self.stray.as_ref().expect("it was made for the switches")
    }

    /// Adds lanes, and keeps them if the tests pass in all at once.
    fn widen(&mut self, ground: Ground, mutants: usize, trial: &Trial) -> Result<()> {
        // cargo keeps several cores busy by itself.
        let cores = if ground.switches.is_none() && cargo::is_plain(self.command.command) { 2 } else { 1 };
        let (known, wanted) =
            (self.lanes.len(), (rayon::current_num_threads() / cores).min(mutants.div_ceil(MUTANTS_PER_LANE)));
        if self.is_serial || wanted <= known {
            return Ok(());
        }
        for _ in known..wanted {
            let mut lane = Lane::new(self.command, trial)?;
            lane.write(ground.files, ground.switches.map(|(stray, _)| stray))?;
            lane.borrow_target(&self.lanes[0])?;
            self.lanes.push(lane);
        }
        let mut passes = workers::at_once(&mut self.lanes[known..], |lane| Ok(lane.calibrate()?.is_none()))?;
        if !passes.contains(&false) {
            passes = workers::at_once(&mut self.lanes, |lane| {
                InLane { lane, ground, command: self.command, trial }.is_sound()
            })?;
        }
        self.is_serial = passes.contains(&false);
        self.lanes.truncate(if self.is_serial { 1 } else { wanted });
        Ok(())
    }

    fn settle(&mut self, numbers: &[usize], ground: Ground, trial: &Trial) -> Result<()> {
        self.widen(ground, numbers.len(), trial)?;
        let (batches, command) = (control::batches(numbers, self.lanes.len(), BATCH), self.command);
        let work = |lane: &mut Lane<'a>, batch: &&[usize]| {
            control::settle(&mut InLane { lane, ground, command, trial }, batch, trial)
        };
        workers::each(&mut self.lanes, &batches, work).map(drop)
    }

    /// Leaves at least one lane, and only lanes whose limits allow for a build.
    fn calibrate_unchanged(&mut self, trial: &Trial) -> Result<()> {
        if self.lanes.first().is_none_or(|lane| lane.usual.is_none()) {
            self.lanes = vec![fresh_lane(self.command, UNCHANGED, trial)?];
        }
        Ok(())
    }

    /// Settles those that need no run, and returns those that do. A guard that runs during the build, or in a process
    /// that has lost its environment, is left for an edited copy.
    fn select(
        numbers: &[usize],
        seen: &dyn Fn(usize) -> Seen,
        is_out_of_reach: &dyn Fn(usize) -> bool,
        unbuilt: &[usize],
        trial: &Trial,
    ) -> Result<Vec<usize>> {
        let mut changed = Vec::new();
        for number in numbers.iter().copied().filter(|number| !is_out_of_reach(*number)) {
            match seen(number) {
                Seen::Changed => changed.push(number),
                Seen::Nothing if unbuilt.binary_search(&number).is_ok() => trial.settle(number, Fate::NotBuilt)?,
                seen => trial.settle(number, Fate::seen(seen))?,
            }
        }
        Ok(changed)
    }
}

fn fresh_lane<'a>(command: &'a TestCommand<'a>, ground: Ground, trial: &Trial) -> Result<Lane<'a>> {
    let mut lane = Lane::new(command, trial)?;
    lane.write(ground.files, ground.switches.map(|(stray, _)| stray))?;
    lane.calibrate()?.map_or(Ok(lane), |(_, error)| Err(error))
}

impl Killer for Tests<'_> {
    fn name(&self) -> String {
        "tests".into()
    }

    fn may_build(&self, _: &str) -> bool {
        true
    }

    fn stray_board(&mut self, trial: &Trial) -> Result<PathBuf> {
        if self.stray.is_none() {
            self.stray = Some(Board::new(trial.cache.run_folder(), trial.mutants.len())?);
        }
        Ok(self.stray().path.clone())
    }

    fn build_switched(&mut self, files: &Files, trial: &Trial) -> Result<Option<Vec<Diagnostic>>> {
        if self.lanes.is_empty() {
            let mut lane = Lane::new(self.command, trial)?;
            let has_runner =
                self.command.files.0.iter().filter(|(path, _)| path.contains(".cargo/config")).any(|(_, entry)| {
                    trial
                        .cache
                        .read(entry.id)
                        .is_ok_and(|settings| String::from_utf8_lossy(&settings).contains("runner"))
                });
            lane.environment.extend((cargo::is_plain(self.command.command) && !has_runner).then(Hooks::test_runner));
            [&lane.board, self.stray()].into_iter().try_for_each(|board| board.watch(0..trial.mutants.len()))?;
            self.lanes.push(lane);
        }
        let stray = self.stray().path.clone();
        self.switched = files.clone();
        self.lanes[0].write(files, Some(&stray))?;
        Ok(self.lanes[0].calibrate()?.map(|(errors, _)| errors))
    }

    fn try_switched(&mut self, numbers: &[usize], trial: &Trial) -> Result<()> {
        let (files, stray) =
            (std::mem::take(&mut self.switched), self.stray.take().expect("it was made for the switches"));
        let lane = &mut self.lanes[0];
        let (cold, unbuilt) = (lane.board.read()?, lane.hooks.unbuilt(numbers, trial.mutants));
        let is_in = |marks: &Marks, number: usize| marks.of(number) != Seen::Nothing;
        let select = |seen: &dyn Fn(usize) -> Seen| {
            let strayed = stray.read()?;
            Self::select(numbers, seen, &|number| is_in(&cold, number) || is_in(&strayed, number), &unbuilt, trial)
        };
        let is_settled = cargo::settle(lane, trial.cache.run_folder(), select, trial)?;
        lane.environment.retain(|variable| *variable != Hooks::test_runner());
        if is_settled {
            return Ok(());
        }
        let with_build = lane.usual.take();
        lane.board.count(u64::MAX)?;
        if lane.calibrate()?.is_none() {
            let (warm, strayed) = (lane.board.read()?, stray.read()?);
            let is_out_of_reach = |number| (is_in(&cold, number) && !is_in(&warm, number)) || is_in(&strayed, number);
            let changed = Self::select(numbers, &|number| warm.of(number), &is_out_of_reach, &unbuilt, trial)?;
            self.settle(&changed, Ground { files: &files, switches: Some((&stray.path, warm.steps)) }, trial)?;
        }
        self.lanes[0].usual = with_build;
        Ok(())
    }

    fn try_edited(&mut self, numbers: &[usize], trial: &Trial) -> Result<()> {
        self.calibrate_unchanged(trial)?;
        self.settle(numbers, UNCHANGED, trial)
    }

    fn try_files(&mut self, trees: &[Files], trial: &Trial) -> Result<Vec<Fate>> {
        self.calibrate_unchanged(trial)?;
        workers::each(&mut self.lanes, trees, |lane, files| lane.write(files, None).and_then(|()| lane.attempt(trial)))
    }
}

/// The whole command, in one lane.
struct InLane<'a, 'b> {
    lane: &'b mut Lane<'a>,
    ground: Ground<'b>,
    command: &'a TestCommand<'a>,
    trial: &'b Trial<'b>,
}

impl Rig for InLane<'_, '_> {
    fn attempt(&mut self, number: usize) -> Result<Fate> {
        let mut run = || match self.ground.switches {
            Some((_, steps)) => {
                self.lane.board.activate(number, Some(steps))?;
                let fate = self.lane.attempt(self.trial)?;
                Ok(if fate == Fate::Survived(None) { Fate::seen(Seen::Changed) } else { fate })
            }
            None => {
                self.lane.board.watch([])?;
                self.lane.write(&rewrite::edited(&self.trial.mutants[number]), None)?;
                self.lane.attempt(self.trial)
            }
        };
        match run()? {
            Fate::Killed(kill) if !kill.is_runaway => run(),
            fate => Ok(fate),
        }
    }

    fn is_sound(&mut self) -> Result<bool> {
        self.lane.board.watch([])?;
        if self.ground.switches.is_none() {
            self.lane.write(self.ground.files, None)?;
        }
        Ok(self.lane.attempt(self.trial)? == Fate::Survived(None))
    }

    fn renew(&mut self) -> Result<()> {
        fresh_lane(self.command, self.ground, self.trial).map(|fresh| *self.lane = fresh)
    }
}
