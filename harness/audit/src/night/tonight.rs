//! A night's trees. They are resolved once for all its shards, to sources that will give the same tomorrow.

use super::memory::Memory;
use super::state::State;
use crate::local_config::Local;
use crate::sides::{self, Resolved};
use crate::{Audit, Context, Error, Result, Trees, pair, stored};
use pinproof_reports::{SCHEMA_VERSION, Side};
use pinproof_scratch::IoContext;
use pinproof_scratch::source::Source;
use serde::{Deserialize, Serialize};
use std::fs;
use std::time::{Duration, SystemTime};

/// How long after `--time` a shard may still start and join a night that has not been merged.
const PATIENCE: Duration = Duration::from_secs(12 * 3600);

#[derive(Clone, Serialize, Deserialize)]
pub struct Tonight {
    schema_version: u32,
    /// Of the memory that it began from.
    pub stamp: String,
    /// `--base` and `--head` as they were given.
    named: [Option<String>; 2],
    pub began: SystemTime,
    open_until: SystemTime,
    pub base: Option<Side>,
    pub head: Side,
    /// Base is the remembered head, so it moves from night to night.
    pub follows: bool,
}

impl Tonight {
    /// The night that another shard has begun, if it is the one that this request is for.
    pub fn begun(state: &State, memory: &Memory, request: &Audit) -> Option<Self> {
        let begun: Self = stored::read(&state.tonight(), "a night's trees").ok()?;
        let is_same = begun.stamp == memory.stamp && begun.named == named(request);
        (is_same && SystemTime::now() < begun.open_until).then_some(begun)
    }

    pub fn resolve(context: &Context, state: &State, memory: &Memory, request: &Audit) -> Result<Self> {
        let remembered = match (&request.trees, &memory.head) {
            (Trees::Two { base: None, head }, Some(last)) => Some((head, last)),
            _ => None,
        };
        let trees = match remembered {
            Some((head, _)) => Trees::One(head.clone()),
            None => pair::for_fuzzer(context, request)?,
        };
        let (local, own) = (Local::find(context, request.config.as_deref())?, Audit { trees, ..request.clone() });
        let ([base, head], _) = pair::resolve_both(context, &own, local.as_ref())?;
        let base = match remembered {
            Some((_, last)) => {
                let lost = |cause| Error::Usage(format!("{cause}. To start from another tree, name it with --base"));
                sides::as_it_is(context, "the last night's head", last).map_err(lost)?;
                Some(Side { source: last.commit.as_ref().map_or(&*last.source, |id| &id[..12]).into(), ..last.clone() })
            }
            None => (!own.is_single()).then(|| lasting(context, state, &base)).transpose()?,
        };
        let open_for = PATIENCE.saturating_add(request.budget.time.unwrap_or_default());
        Ok(Self {
            schema_version: SCHEMA_VERSION,
            stamp: memory.stamp.clone(),
            named: named(request),
            began: SystemTime::now(),
            open_until: SystemTime::now().checked_add(open_for).unwrap_or_else(|| SystemTime::now() + PATIENCE),
            base,
            head: lasting(context, state, &head)?,
            follows: remembered.is_some(),
        })
    }

    #[cfg(test)]
    pub fn between(base: Option<Side>, head: Side, follows: bool) -> Self {
        let (stamp, named) = Default::default();
        let began = SystemTime::now();
        Self { schema_version: SCHEMA_VERSION, stamp, named, began, open_until: began, base, head, follows }
    }

    pub fn trees(&self) -> Trees {
        let head = Some(self.head.pinned.clone());
        match &self.base {
            Some(base) => Trees::Two { base: Some(base.pinned.clone()), head },
            None => Trees::One(head),
        }
    }
}

fn named(request: &Audit) -> [Option<String>; 2] {
    let named = match &request.trees {
        Trees::Two { base, head } => [base, head],
        Trees::One(head) => [&None, head],
    };
    named.map(|source| source.as_deref().map(Source::redacted))
}

/// The side, pinned to a source that does not change: its release, its commit, or else a copy in the state.
fn lasting(context: &Context, state: &State, side: &Resolved) -> Result<Side> {
    let Resolved { record, snapshot, .. } = side;
    if !matches!(sides::recorded("the source", record)?, Source::Folder(_) | Source::Archive(_)) {
        return Ok(record.clone());
    }
    let clean = record.commit.as_ref().filter(|_| !record.dirty).zip(snapshot.repository());
    let commits = clean.into_iter().flat_map(|(id, own)| [id.clone(), format!("git+{}#{id}", own.folder.display())]);
    for pinned in commits {
        let again =
            sides::parse("the commit", &pinned).and_then(|source| sides::resolve(context, "the commit", &source));
        if again.is_ok_and(|again| again.record.subject_tree == record.subject_tree) {
            return Ok(Side { pinned, ..record.clone() });
        }
    }
    let copy = std::path::absolute(state.trees().join(&record.tree)).at(state.folder())?;
    if !copy.exists() {
        fs::create_dir_all(state.trees()).at(state.trees())?;
        let unfinished = tempfile::TempDir::with_prefix_in(&record.tree, state.trees()).at(state.trees())?;
        snapshot.copy(|_| true, context.cache)?.lay_out(context.cache, unfinished.path())?;
        fs::rename(&unfinished, &copy).at(&copy)?;
    }
    Ok(Side { pinned: copy.display().to_string(), ..record.clone() })
}
