//! `fuzz --state`: a memory between nights, so that a night fails only for what no earlier one has reported.

mod close;
mod memory;
mod reckon;
mod state;
#[cfg(test)]
mod tests;
mod tonight;

pub use state::store_in;

use crate::audit::gather_and_share;
use crate::output::{Output, Written};
use crate::prebuild::{Prebuilt, prebuild};
use crate::request::Claim;
use crate::review::review;
use crate::{Audit, Context, Error, Result, Selection, stored};
use memory::Memory;
use pinproof_corpora::Store;
use pinproof_reports::{Evidence, Side};
use serde::{Deserialize, Serialize};
use state::State;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use tonight::Tonight;

/// A night, with its state locked.
pub struct Night {
    state: State,
    memory: Memory,
    tonight: Tonight,
}

/// What a shard tells `merge` of its night. It may have worked on a copy of the state.
#[derive(Clone, Serialize, Deserialize)]
pub struct Shift {
    state: PathBuf,
    tonight: Tonight,
    /// The cases that it added to the corpus, which are in its own folder too, and those that it minimised away.
    added: BTreeSet<PathBuf>,
    removed: BTreeSet<PathBuf>,
}

pub fn run(context: &Context, request: &Audit, folder: &Path, claim: &Claim) -> Result<Written> {
    claim.output.remember_as_last_run(context.cache)?;
    let is_shard = request.budget.shard.is_some();
    let night = Night::begin(context, request, folder, if is_shard { Role::Shard } else { Role::Whole })?;
    let (store, tonight) = (night.state.store(), &night.tonight);
    let before = store.paths();
    let shift = || {
        let after = store.paths();
        // A run of this shard that was killed has left its cases in the store.
        let is_tonights = |path: &&PathBuf| {
            let written = store.folder().join(path).metadata().and_then(|file| file.modified());
            !before.contains(*path) || written.is_ok_and(|written| written > tonight.began)
        };
        let (added, removed) = (BTreeSet::from_iter(after.iter().filter(is_tonights).cloned()), &before - &after);
        store.copy_to(&Store::at(claim.output.corpus()), &added)?;
        Ok(Some(Shift { state: folder.into(), tonight: tonight.clone(), added, removed }))
    };
    let mut evidence = review(context, &night.request(request), |review| gather_and_share(review, claim, shift))?;
    night.name_sides(&mut evidence);
    if is_shard { claim.output.write(evidence) } else { night.close(context, evidence, &claim.output) }
}

/// Resolves the trees afresh for the shards that follow, and builds them.
pub fn prepare(context: &Context, request: &Audit, folder: &Path) -> Result<Prebuilt> {
    prebuild(context, &Night::begin(context, request, folder, Role::Builder)?.request(request))
}

#[derive(PartialEq)]
enum Role {
    Whole,
    Builder,
    Shard,
}

impl Night {
    fn begin(context: &Context, request: &Audit, folder: &Path, role: Role) -> Result<Self> {
        let state = State::open(folder, role == Role::Shard)?;
        let _turn = state.take_turn()?;
        let memory = state.memory()?;
        if let Some(tonight) = Tonight::begun(&state, &memory, request).filter(|_| role == Role::Shard) {
            return Ok(Self { state, memory, tonight });
        }
        let tonight = Tonight::resolve(context, &state, &memory, request)?;
        if role != Role::Whole {
            stored::write_durably(&state.tonight(), &tonight)?;
        }
        Ok(Self { state, memory, tonight })
    }

    /// The night of some shards, each given with its folder. Their cases join the state's corpus.
    pub fn rejoin(named: Option<&Path>, shifts: &[(&Path, &Shift)]) -> Result<Self> {
        let Shift { state, tonight, .. } = shifts[0].1;
        let folder = named.unwrap_or(state);
        let refuse = |why: &str| Error::Usage(format!("{} {why}; name the shards' own with --state", folder.display()));
        if !State::exists(folder) {
            return Err(refuse("holds no state"));
        }
        let state = State::open(folder, false)?;
        let memory = state.memory_at(tonight)?;
        let memory = memory.ok_or_else(|| refuse("is another state than these shards began from, or has moved on"))?;
        for (folder, shift) in shifts {
            let own = Store::at(Output::corpus_in(folder));
            own.copy_to(&state.store(), own.paths().intersection(&shift.added))?;
        }
        state
            .store()
            .follow_minimised(&shifts.iter().flat_map(|(_, shift)| shift.removed.iter().cloned()).collect())?;
        Ok(Self { state, memory, tonight: tonight.clone() })
    }

    /// Unless suites are named all are fuzzed, since one whose code is the same tonight may hold a fault that was missed.
    fn request(&self, given: &Audit) -> Audit {
        let selection = if given.names_suites() { given.selection.clone() } else { Selection::All };
        Audit { trees: self.tonight.trees(), selection, ..given.clone() }
    }

    /// The run knew its trees only by the sources that they are pinned to.
    pub fn name_sides(&self, evidence: &mut Evidence) {
        let named = self.tonight.base.iter().chain([&self.tonight.head]);
        for (side, Side { source, commit, dirty, .. }) in
            evidence.base.iter_mut().chain([&mut evidence.head]).zip(named)
        {
            (side.source, side.commit, side.dirty) = (source.clone(), commit.clone(), *dirty);
        }
    }
}

impl Shift {
    /// Equal for shards that began from the same memory.
    pub fn stamp(&self) -> &str {
        &self.tonight.stamp
    }
}
