//! No kill counts until the unchanged code has passed in the same place after it.

use crate::lab::Trial;
use crate::{Fate, Result};

/// A place where mutants are tried.
pub trait Rig {
    /// Tries a mutant, and a second time if that kills it.
    fn attempt(&mut self, number: usize) -> Result<Fate>;

    /// Whether the tests that have killed since the last call pass with no mutant.
    fn is_sound(&mut self) -> Result<bool>;

    /// Starts afresh. It is an error if the unchanged code fails even then.
    fn renew(&mut self) -> Result<()>;
}

/// If the control fails, one of the mutants has damaged the rig, and each is tried with a control of its own.
pub fn settle(rig: &mut impl Rig, numbers: &[usize], trial: &Trial) -> Result<()> {
    let fates = numbers.iter().map(|number| rig.attempt(*number)).collect::<Result<Vec<_>>>()?;
    // A whole run that passed is as good as a control.
    let unchecked = fates.iter().rev().take_while(|fate| **fate != Fate::Survived(None));
    if unchecked.into_iter().any(|fate| matches!(fate, Fate::Killed(_) | Fate::Unviable(_))) && !rig.is_sound()? {
        rig.renew()?;
        if numbers.len() > 1 {
            return numbers.chunks(1).try_for_each(|one| settle(rig, one, trial));
        }
        // The failure may have been the machine's, and have passed.
        let again = rig.attempt(numbers[0])?;
        return rig.renew().and_then(|()| trial.settle(numbers[0], again));
    }
    numbers.iter().zip(fates).try_for_each(|(number, fate)| trial.settle(*number, fate))
}

/// Short enough that every thread has some, and an interrupted run loses little. Neighbours go to different batches,
/// since they tend to hang together.
pub fn batches(numbers: &[usize], threads: usize, longest: usize) -> Vec<Vec<usize>> {
    let count = numbers.len().div_ceil(longest).max(threads).min(numbers.len());
    (0..count).map(|first| numbers[first..].iter().step_by(count).copied().collect()).collect()
}
