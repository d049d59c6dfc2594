//! Running the first cases again on a traced probe, to learn which code they reach.

use super::Run;
use crate::probe::Probe;
use crate::{Result, Suite};
use pinproof_scratch::build::Executable;
use rayon::prelude::*;

/// The cases that are run before each look at what has been reached. Code that only later ones reach counts as missed.
const ROUNDS: [u64; 4] = [200, 800, 2000, 5000];

impl<S: Suite> Run<'_, S> {
    pub fn rehearse(&self, traced: &Executable, cases: u64, is_enough: &dyn Fn() -> bool) -> Result<()> {
        self.plan.progress.stage(&format!("{}: tracing the changed code", self.suite.name()), 0);
        let mut start = 0;
        for end in ROUNDS.map(|generated| cases.min(generated + self.inputs.len() as u64)) {
            let requests: Vec<_> = (start..end).map(|index| self.suite.rehearsal(&self.case(index).0)).collect();
            let share = requests.len().div_ceil(rayon::current_num_threads()).max(1);
            requests.par_chunks(share).try_for_each(|requests| {
                let mut probe = Probe::new(traced);
                probe.refresh(true)?;
                requests.chunks(S::BATCH as usize).try_for_each(|batch| probe.ask_all(batch).map(drop))
            })?;
            start = end;
            if is_enough() {
                break;
            }
        }
        Ok(())
    }
}
