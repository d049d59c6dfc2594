//! The cache: files by content, and small records by key.
//!
//! Entries appear by rename and are verified when read, so concurrent, killed and damaged runs cost
//! time and never a wrong result.

use crate::{ContentId, Error, IoContext, Result, fixture, write_atomically};
use serde::{Serialize, de::DeserializeOwned};
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};
use std::{env, io};
use tempfile::TempDir;
use walkdir::WalkDir;

const AREAS: [&str; 6] = ["blobs", "records", "downloads", "repositories", "locks", "runs"];

pub struct Cache {
    root: PathBuf,
    /// This run's temporary files, on the cache's filesystem so that they can be renamed into it.
    run: TempDir,
    /// Shared while a run uses the cache; pruning takes it alone.
    in_use: File,
}

/// A count of files and their size.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Usage {
    pub files: u64,
    pub bytes: u64,
}

impl Cache {
    /// Opens `PINPROOF_CACHE_DIR`, or `pinproof` in the user's cache folder.
    pub fn for_user() -> Result<Self> {
        let chosen = env::var_os("PINPROOF_CACHE_DIR").filter(|path| !path.is_empty()).map(PathBuf::from);
        let root = chosen.or_else(|| Some(dirs::cache_dir()?.join("pinproof")));
        Self::open(&root.ok_or_else(|| Error::Source("no home folder for the cache; set PINPROOF_CACHE_DIR".into()))?)
    }

    pub fn open(folder: &Path) -> Result<Self> {
        // A folder of our own below the chosen one: pruning must never meet the user's files.
        let root = std::path::absolute(folder).at(folder)?.join("pinproof-v1");
        AREAS.iter().try_for_each(|area| fs::create_dir_all(root.join(area)).at(root.join(area)))?;
        let in_use = File::create(root.join("in-use")).at(&root)?;
        in_use.lock_shared().at(&root)?;
        // Keeps the cache out of a checkout's status, and out of any source folder that contains it.
        write_atomically(&root.join(".gitignore"), b"*\n")?;
        write_atomically(&root.join("CACHEDIR.TAG"), b"Signature: 8a477f597d28d172789f06886806bc55\n")?;
        Ok(Self { run: TempDir::new_in(root.join("runs")).at(&root)?, root, in_use })
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// The folder of this run's temporary files. It goes when the cache is dropped.
    pub fn run_folder(&self) -> &Path {
        self.run.path()
    }

    /// An empty folder inside this run's.
    pub fn new_folder(&self) -> Result<PathBuf> {
        Ok(TempDir::new_in(self.run.path()).at(self.run.path())?.keep())
    }

    pub(crate) fn area(&self, area: &str, key: impl ToString) -> PathBuf {
        self.root.join(area).join(key.to_string())
    }

    pub fn blob_path(&self, id: ContentId) -> PathBuf {
        self.area("blobs", id)
    }

    /// Whether the content is here and undamaged.
    pub fn has(&self, id: ContentId) -> bool {
        self.read(id).is_ok()
    }

    pub fn read(&self, id: ContentId) -> Result<Vec<u8>> {
        let path = self.blob_path(id);
        let content = read_and_touch(&path).at(&path)?;
        if ContentId::of(&content) == id { Ok(content) } else { Err(io::Error::other("damaged cache entry")).at(path) }
    }

    pub fn store(&self, content: &[u8]) -> Result<ContentId> {
        let id = ContentId::of(content);
        if !self.has(id) {
            write_atomically(&self.blob_path(id), content)?;
        }
        Ok(id)
    }

    /// Moves a file from the run folder into the cache, keeping its mode.
    pub(crate) fn adopt(&self, file: &Path) -> Result<ContentId> {
        let id = ContentId::of(&fs::read(file).at(file)?);
        fs::rename(file, self.blob_path(id)).at(file)?;
        Ok(id)
    }

    /// A record, or `None` if it is absent or damaged.
    pub fn recall<T: DeserializeOwned>(&self, key: &impl Serialize) -> Option<T> {
        let stored = read_and_touch(&self.area("records", ContentId::of_value(key))).ok()?;
        let (checksum, json) = str::from_utf8(&stored).ok()?.split_once('\n')?;
        (checksum.parse() == Ok(ContentId::of(json.as_bytes()))).then(|| serde_json::from_str(json).ok())?
    }

    pub fn remember(&self, key: &impl Serialize, value: &impl Serialize) -> Result<()> {
        let path = self.area("records", ContentId::of_value(key));
        let json = serde_json::to_string(value).at(&path)?;
        write_atomically(&path, format!("{}\n{json}", ContentId::of(json.as_bytes())).as_bytes())
    }

    /// The record if it `is_whole`, or else what `make` gives. Of several threads or runs, one makes it and the rest wait.
    ///
    /// Neither closure may use rayon: a thread that waits there takes other jobs, and one may want the same lock.
    pub(crate) fn recall_or_make<T: Serialize + DeserializeOwned>(
        &self,
        key: &impl Serialize,
        is_whole: impl FnOnce(&T) -> bool,
        make: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        let _lock = self.lock(key)?;
        if let Some(known) = self.recall(key).filter(is_whole) {
            return Ok(known);
        }
        let fresh = make()?;
        self.remember(key, &fresh).map(|()| fresh)
    }

    /// Held until the result is dropped, against other threads and other runs.
    pub(crate) fn lock(&self, key: &impl Serialize) -> Result<File> {
        let path = self.area("locks", ContentId::of_value(key));
        let file = File::create(&path).at(&path)?;
        file.lock().at(&path)?;
        Ok(file)
    }

    pub fn usage(&self) -> Usage {
        usage(AREAS.map(|area| self.root.join(area)))
    }

    /// Removes what was last used longer ago than `age`, and what killed runs left. Returns what went.
    pub fn prune(&self, age: Duration) -> Result<Usage> {
        self.in_use.try_lock().map_err(|_| Error::Source("another run is using the cache; try again later".into()))?;
        let mut stale = Vec::new();
        for area in AREAS {
            for entry in fs::read_dir(self.root.join(area)).at(&self.root)? {
                let path = entry.at(&self.root)?.path();
                let idle =
                    fs::metadata(&path).and_then(|data| data.modified()).at(&path)?.elapsed().unwrap_or_default();
                if path != self.run.path() && (idle >= age || matches!(area, "locks" | "runs")) {
                    stale.push(path);
                }
            }
        }
        // A killed run leaves its fixtures, whose modes may keep even their owner out.
        stale.iter().for_each(|path| fixture::open_up(path));
        let removed = usage(&stale);
        for path in stale {
            if path.is_dir() { fs::remove_dir_all(&path) } else { fs::remove_file(&path) }.at(&path)?;
        }
        Ok(removed)
    }
}

fn usage(paths: impl IntoIterator<Item = impl AsRef<Path>>) -> Usage {
    let files = paths.into_iter().flat_map(WalkDir::new).filter_map(|entry| entry.ok()?.metadata().ok());
    files
        .filter(fs::Metadata::is_file)
        .fold(Usage::default(), |sum, file| Usage { files: sum.files + 1, bytes: sum.bytes + file.len() })
}

/// Pruning goes by modification time, so a use renews it.
pub(crate) fn touch(file: &File) {
    let _ = file.set_modified(SystemTime::now());
}

fn read_and_touch(path: &Path) -> io::Result<Vec<u8>> {
    touch(&File::open(path)?);
    fs::read(path)
}

#[test]
fn pruning_removes_the_locked_fixture_of_a_killed_run() {
    let folder = tempfile::tempdir().unwrap();
    let cache = Cache::open(folder.path()).unwrap();
    let (left, files) = (cache.area("runs", "killed"), vec!["a".to_owned().try_into().unwrap()]);
    fixture::Fixture { files, mode: Some(fixture::Mode(0)), ..Default::default() }.make(&left).unwrap();
    assert_eq!(cache.prune(Duration::MAX).unwrap().files, 1);
    assert!(!left.exists());
}
