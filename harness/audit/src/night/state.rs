//! The folder that `--state` names. Each file in it is replaced in one step, and flushed first.

use super::memory::{Memory, new_stamp};
use super::reckon::is_same;
use super::tonight::Tonight;
use crate::output::{create_ignored, remove};
use crate::{Error, Result, stored};
use pinproof_corpora::Store;
use pinproof_reports::Earlier;
use pinproof_scratch::source::OUTPUT_MARKER;
use pinproof_scratch::{IoContext, remove_abandoned_writes};
use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};

const MEMORY: &str = "memory.json";
const MEMORY_BEFORE: &str = "memory-before.json";
const WHAT: &str = "the memory of a fuzzer's nights";

pub struct State {
    folder: PathBuf,
    _in_use: File,
}

pub fn store_in(folder: &Path) -> Store {
    Store::at(folder.join("corpus"))
}

impl State {
    /// Shards use it side by side. Whatever changes the memory needs it alone.
    pub fn open(folder: &Path, is_shared: bool) -> Result<Self> {
        create_ignored(folder)?;
        // It keeps the state out of a source folder that contains it.
        File::options().append(true).create(true).open(folder.join(OUTPUT_MARKER)).at(folder)?;
        let in_use = File::create(folder.join("in-use.lock")).at(folder)?;
        match if is_shared { in_use.try_lock_shared() } else { in_use.try_lock() } {
            Err(TryLockError::WouldBlock) => Err(Error::Usage(format!(
                "another run is using --state {}; try again when it has ended",
                folder.display()
            ))),
            locked => Ok(locked.at(folder).map(|()| Self { folder: folder.to_owned(), _in_use: in_use })?),
        }
    }

    pub fn exists(folder: &Path) -> bool {
        folder.join(MEMORY).is_file()
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    pub fn store(&self) -> Store {
        store_in(&self.folder)
    }

    /// Where the trees of a sharded night are written down.
    pub fn tonight(&self) -> PathBuf {
        self.folder.join("tonight.json")
    }

    /// Where a tree is kept that no commit or release holds.
    pub fn trees(&self) -> PathBuf {
        self.folder.join("trees")
    }

    pub fn memory_before(&self) -> PathBuf {
        self.folder.join(MEMORY_BEFORE)
    }

    /// Held by one shard at a time, while it finds out what tonight's trees are.
    pub fn take_turn(&self) -> Result<File> {
        let turn = File::create(self.folder.join("turn.lock")).at(&self.folder)?;
        Ok(turn.lock().at(&self.folder).map(|()| turn)?)
    }

    /// A damaged memory is an error: to forget would turn every known regression into an old fault.
    pub fn memory(&self) -> Result<Memory> {
        if !Self::exists(&self.folder) {
            self.store().add_seeds()?;
            stored::write_durably(&self.folder.join(MEMORY), &Memory::blank())?;
        }
        stored::read(&self.folder.join(MEMORY), WHAT).map_err(|cause| match self.memory_before().exists() {
            true => Error::Usage(format!("{cause}; {MEMORY_BEFORE} beside it is that of the night before")),
            false => cause,
        })
    }

    /// The memory that a night's shards began from. It is the one before if that very night has been merged already.
    pub fn memory_at(&self, tonight: &Tonight) -> Result<Option<Memory>> {
        let now = self.memory()?;
        let is_tonight =
            |last: &Earlier| last.head.tree == tonight.head.tree && is_same(last.base.as_ref(), tonight.base.as_ref());
        let is_merged = now.last_night.as_ref().is_some_and(is_tonight);
        let before = stored::read::<Memory>(&self.memory_before(), WHAT).ok().filter(|_| is_merged);
        Ok([Some(now), before].into_iter().flatten().find(|memory| memory.stamp == tonight.stamp))
    }

    pub fn advance(&self, before: &Memory, after: Memory) -> Result<()> {
        stored::write_durably(&self.memory_before(), before)?;
        let after = Memory { stamp: new_stamp(), ..after };
        stored::write_durably(&self.folder.join(MEMORY), &after)?;
        remove(&self.tonight())?;
        remove_abandoned_writes(&self.folder);
        for tree in fs::read_dir(self.trees()).into_iter().flatten().flatten() {
            let name = tree.file_name().to_string_lossy().into_owned();
            let is_ours = name.len() >= 40 && name.bytes().take(40).all(|digit| digit.is_ascii_hexdigit());
            if is_ours && before.sides().chain(after.sides()).all(|side| side.tree != name) {
                fs::remove_dir_all(tree.path()).at(tree.path())?;
            }
        }
        Ok(())
    }
}
