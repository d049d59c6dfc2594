//! Any test command as a killer.

mod cargo;
mod control;
mod lane;
mod verdict;

use crate::board::{Board, Marks, Seen};
use crate::diagnostic::Diagnostic;
use crate::hooks::Hooks;
use crate::lab::Trial;
use crate::{Error, Fate, Files, Killer, Result, rewrite, workers};
use control::Rig;
use lane::Lane;
use pinproof_scratch::{Cache, Manifest};
use std::collections::BTreeSet;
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
    /// The files that the tests have passed with in another form.
    bears_edits: BTreeSet<String>,
    /// The tests have failed side by side.
    is_serial: bool,
}

/// The files that a lane holds when no mutant is in it.
#[derive(Clone, Copy)]
struct Ground<'a> {
    files: &'a Files,
    /// The stray board, if they hold switches.
    switches: Option<&'a Path>,
}

const UNCHANGED: Ground = Ground { files: &Files::new(), switches: None };

impl<'a> Tests<'a> {
    pub fn new(command: &'a TestCommand<'a>) -> Self {
        Self {
            command,
            lanes: Vec::new(),
            stray: None,
            switched: Files::new(),
            bears_edits: BTreeSet::new(),
            is_serial: false,
        }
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
            lane.write(ground.files, ground.switches)?;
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
        let work = |lane: &mut Lane<'a>, batch: &Vec<usize>| {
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

    /// A formatter or a checksum among the tests would kill every mutant.
    fn refuse_if_any_edit_kills(&mut self, numbers: &[usize], trial: &Trial) -> Result<()> {
        let sources = numbers.iter().map(|number| &trial.mutants[*number].source);
        let untried =
            sources.filter(|source| source.language.is_some() && self.bears_edits.insert(source.path.clone()));
        let padded: Files =
            untried.map(|source| (source.path.clone(), [&source.text[..], b"\n \n\n"].concat())).collect();
        for _ in 0..2 {
            if padded.is_empty() || self.try_files(std::slice::from_ref(&padded), trial)? == [Fate::Survived(None)] {
                return Ok(());
            }
        }
        self.lanes = vec![fresh_lane(self.command, UNCHANGED, trial)?];
        let reason = format!(
            "`{}` fails when only blank lines are added to the code, so it would kill any mutant; leave formatters and checksums out of it",
            self.command.command
        );
        Err(Error::Baseline { reason, log: String::new() })
    }

    /// A C file that no stand-in has seen may have been built by a compiler that was called by its path.
    fn confirm_unbuilt(&mut self, numbers: &[usize], trial: &Trial) -> Result<()> {
        let source = |number: &usize| &trial.mutants[*number].source;
        for own in numbers.chunk_by(|one, other| source(one).path == source(other).path) {
            let is_c = source(&own[0]).language.is_some_and(|language| language.is_c_family());
            if is_c && own.iter().all(|number| trial.fate(*number) == Some(Fate::NotBuilt)) {
                let broken = Files::from([(source(&own[0]).path.clone(), b"#error\n".into())]);
                if self.try_files(&[broken], trial)? != [Fate::Survived(None)] {
                    own.iter().try_for_each(|number| trial.settle(*number, Fate::Unreached))?;
                }
            }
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
    lane.write(ground.files, ground.switches)?;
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
            [&lane.board, self.stray()].into_iter().try_for_each(|board| board.watch_all())?;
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
        self.bears_edits.extend(files.keys().cloned());
        if is_settled {
            return self.confirm_unbuilt(numbers, trial);
        }
        let with_build = lane.usual.take();
        lane.board.watch_all()?;
        if lane.calibrate()?.is_none() {
            let (warm, strayed) = (lane.board.read()?, stray.read()?);
            let is_out_of_reach = |number| cold.of(number) > warm.of(number) || is_in(&strayed, number);
            let changed = Self::select(numbers, &|number| warm.of(number), &is_out_of_reach, &unbuilt, trial)?;
            self.settle(&changed, Ground { files: &files, switches: Some(&stray.path) }, trial)?;
        }
        self.lanes[0].usual = with_build;
        self.confirm_unbuilt(numbers, trial)
    }

    fn try_edited(&mut self, numbers: &[usize], trial: &Trial) -> Result<()> {
        self.calibrate_unchanged(trial)?;
        self.refuse_if_any_edit_kills(numbers, trial)?;
        self.settle(numbers, UNCHANGED, trial)
    }

    fn try_files(&mut self, trees: &[Files], trial: &Trial) -> Result<Vec<Fate>> {
        self.calibrate_unchanged(trial)?;
        workers::each(&mut self.lanes, trees, |lane, files| lane.attempt_with(files))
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
            Some(_) => {
                self.lane.board.activate(number)?;
                let fate = self.lane.attempt()?;
                Ok(if fate == Fate::Survived(None) { Fate::seen(Seen::Changed) } else { fate })
            }
            None => self.lane.attempt_with(&rewrite::edited(&self.trial.mutants[number])),
        };
        match run()? {
            Fate::Killed(kill) if !kill.is_runaway => run(),
            fate => Ok(fate),
        }
    }

    fn is_sound(&mut self) -> Result<bool> {
        self.lane.board.watch([])?;
        let fate = if self.ground.switches.is_some() {
            self.lane.attempt()
        } else {
            self.lane.attempt_with(self.ground.files)
        };
        Ok(fate? == Fate::Survived(None))
    }

    fn renew(&mut self) -> Result<()> {
        fresh_lane(self.command, self.ground, self.trial).map(|fresh| *self.lane = fresh)
    }
}
