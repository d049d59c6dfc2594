//! A probe with switches, and its board.

use super::duel::{Known, Pair, ask};
use crate::Result;
use crate::board::{self, Board, Marks};
use pinproof_core::Sample;
use pinproof_core::probe::Probe;
use pinproof_scratch::build::Executable;

pub struct Rig {
    probe: Probe,
    board: Board,
    /// The process has started with a mutant on.
    is_tainted: bool,
}

/// The rig with one mutant.
pub struct Switch<'a> {
    pub rig: &'a mut Rig,
    pub number: usize,
    /// It takes effect only once in a process, such as in a static's initialiser.
    pub is_lasting: bool,
}

impl Rig {
    pub fn new(executable: &Executable, board: Board) -> Self {
        let mut executable = executable.clone();
        executable.environment.push((board::VARIABLE.into(), board.path.clone().into()));
        Self { probe: Probe::new(&executable), board, is_tainted: false }
    }

    /// The marks that starting the probe leaves.
    pub fn start(&mut self, watched: &[usize]) -> Result<Marks> {
        self.board.watch(watched.iter().copied())?;
        self.probe = self.probe.clone();
        self.probe.features()?;
        Ok(self.board.read()?)
    }

    /// With no mutant on, in a worker that has served nothing.
    pub fn rest(&mut self, is_patient: bool) -> Result<&mut Probe> {
        self.board.watch([])?;
        if std::mem::take(&mut self.is_tainted) || self.probe.refresh(is_patient).is_err() {
            self.probe = self.probe.clone();
            self.probe.refresh(is_patient)?;
        }
        Ok(&mut self.probe)
    }

    /// Call `rest` first.
    pub fn trace(&mut self, sample: Sample, watched: &[usize]) -> Result<(Known, Marks)> {
        self.board.watch(watched.iter().copied())?;
        let reply = ask(&mut self.probe, &sample.request)?;
        Ok((Known { sample, reply }, self.board.read()?))
    }
}

impl Pair for Switch<'_> {
    fn mutated(&mut self, is_patient: bool) -> Result<&mut Probe> {
        let rig = &mut *self.rig;
        // The process has to be up before the mutant is on, or else after.
        rig.rest(is_patient)?.features()?;
        rig.board.activate(self.number)?;
        rig.is_tainted = self.is_lasting || rig.probe.is_slow_to_start();
        if self.is_lasting {
            rig.probe = rig.probe.clone();
            rig.probe.refresh(is_patient)?;
        }
        Ok(&mut rig.probe)
    }

    fn unchanged(&mut self, is_patient: bool) -> Result<&mut Probe> {
        self.rig.rest(is_patient)
    }
}
