//! The hashes of a folder's large files, from one run to the next. Vocabularies and models are most of a checkout.

use crate::{Cache, ContentId, Result};
use std::collections::BTreeMap;
use std::fs::{File, Metadata};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::sync::Mutex;
use std::time::{Duration, SystemTime};

/// A smaller file is hashed about as fast as it is looked up.
const SMALLEST_BYTES: u64 = 32 << 10;
/// A file that is written again within one tick of the filesystem's clock keeps its time.
const LONGEST_TICK: Duration = Duration::from_secs(3);

/// By device, inode, size and the time of the last change. Unlike the time of modification, no program can set that.
type Hashes = BTreeMap<String, ContentId>;

#[derive(Default)]
pub struct KnownFiles {
    before: Hashes,
    now: Mutex<Hashes>,
}

impl KnownFiles {
    pub fn recall(top: &Path, cache: &Cache) -> Self {
        Self { before: cache.recall(&key(top)).unwrap_or_default(), now: Mutex::default() }
    }

    pub fn id_of(&self, path: &Path, facts: &Metadata) -> io::Result<ContentId> {
        let hash = || ContentId::of_stream(facts.len(), File::open(path)?);
        let changed = SystemTime::UNIX_EPOCH + Duration::from_secs(facts.ctime().unsigned_abs());
        if facts.len() < SMALLEST_BYTES || !changed.elapsed().is_ok_and(|age| age > LONGEST_TICK) {
            return hash();
        }
        let times = [facts.ctime(), facts.ctime_nsec(), facts.mtime(), facts.mtime_nsec()];
        let stamp = format!("{} {} {} {times:?}", facts.dev(), facts.ino(), facts.len());
        let id = self.before.get(&stamp).map_or_else(hash, |id| Ok(*id))?;
        self.now.lock().expect("no panics under the lock").insert(stamp, id);
        Ok(id)
    }

    pub fn remember(self, top: &Path, cache: &Cache) -> Result<()> {
        let now = self.now.into_inner().expect("no panics under the lock");
        if now == self.before { Ok(()) } else { cache.remember(&key(top), &now) }
    }
}

fn key(top: &Path) -> (&'static str, String) {
    ("known files", top.display().to_string())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_edit_that_keeps_the_size_and_the_time_is_seen() {
        let folder = tempfile::tempdir().unwrap();
        let (cache, path) = (Cache::open(folder.path()).unwrap(), folder.path().join("large"));
        let write = |byte: u8| {
            std::fs::write(&path, vec![byte; SMALLEST_BYTES as usize]).unwrap();
            File::open(&path).unwrap().set_modified(SystemTime::UNIX_EPOCH).unwrap();
        };
        let read = || {
            let known = KnownFiles::recall(folder.path(), &cache);
            let (count, id) = (known.before.len(), known.id_of(&path, &path.metadata().unwrap()).unwrap());
            known.remember(folder.path(), &cache).unwrap();
            assert_eq!(id, ContentId::of(&std::fs::read(&path).unwrap()));
            count
        };
        write(1);
        std::thread::sleep(LONGEST_TICK + Duration::from_millis(10));
        assert_eq!([read(), read()], [0, 1]);
        write(2);
        assert_eq!([read(), read()], [1, 0]);
    }
}
