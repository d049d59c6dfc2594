//! Reading git repositories through the git program. Only repositories in the cache are written to.

mod blobs;
mod branches;
mod history;
mod lend;

pub use history::{Distance, Extent, History};

use crate::credentials::without_credentials;
use crate::{Cache, ContentId, Entry, Error, IoContext, Kind, Manifest, Result};
use std::ffi::OsStr;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;

/// Set inside git hooks, where they would point every command at the hook's repository.
const REPOSITORY_VARIABLES: [&str; 5] =
    ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY"];

#[derive(Clone, Debug, PartialEq)]
pub struct Repository {
    /// The top of the work tree, or the folder of a bare repository.
    pub folder: PathBuf,
}

impl Repository {
    /// The repository that `folder` lies in.
    pub fn around(folder: &Path) -> Option<Self> {
        let inside = Self { folder: folder.to_owned() };
        let top = inside.text(&["rev-parse", "--show-toplevel"]);
        Some(Self { folder: top.or_else(|_| inside.text(&["rev-parse", "--absolute-git-dir"])).ok()?.into() })
    }

    /// The repository whose top is exactly `folder`.
    pub(crate) fn at(folder: &Path) -> Option<Self> {
        let folder = folder.canonicalize().ok()?;
        Self::around(&folder).filter(|repository| repository.folder == folder)
    }

    fn run(&self, arguments: &[impl AsRef<OsStr>], input: &[u8]) -> Result<Vec<u8>> {
        let mut command = Command::new("git");
        command.arg("-C").arg(&self.folder).args(["-c", "core.fsmonitor=false"]).args(arguments);
        command.envs([("GIT_OPTIONAL_LOCKS", "0"), ("GIT_TERMINAL_PROMPT", "0"), ("GIT_NO_REPLACE_OBJECTS", "1")]);
        REPOSITORY_VARIABLES.iter().for_each(|name| _ = command.env_remove(name));
        let output = pinproof_process::run(&mut command, input)?;
        if output.status.success() {
            return Ok(output.stdout);
        }
        let complaint = String::from_utf8_lossy(&output.stderr);
        Err(Error::Source(format!("git: {}", without_credentials(complaint.lines().next().unwrap_or("failed")))))
    }

    pub(crate) fn text(&self, arguments: &[&str]) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.run(arguments, b"")?).trim_end_matches('\n').to_owned())
    }

    /// The commit that a revision names, if this repository has it.
    pub fn commit(&self, revision: &str) -> Option<String> {
        self.text(&["rev-parse", "--verify", "--quiet", "--end-of-options", &format!("{revision}^{{commit}}")]).ok()
    }

    /// Whether a file in the work tree differs from `HEAD`'s, however git converts it on its way in or out.
    pub fn is_edited(&self, path: &str) -> bool {
        let committed = format!("HEAD:{path}");
        self.text(&["hash-object", "--", path]).ok() != self.text(&["rev-parse", &committed]).ok()
            && self.run(&["cat-file", "--filters", &committed], b"").ok() != fs::read(self.folder.join(path)).ok()
    }

    /// The ids that these files of the work tree would be committed under.
    pub(crate) fn ids_once_converted(&self, paths: &[&str]) -> Result<Vec<ContentId>> {
        let mut ids = Vec::new();
        for paths in paths.chunks(500) {
            let answer = self.text(&[&["hash-object", "--"], paths].concat())?;
            ids.extend(answer.lines().filter_map(|id| id.parse::<ContentId>().ok()));
        }
        Ok(ids)
    }

    /// The files of a commit. No file's content is read.
    pub fn list(&self, commit: &str) -> Result<Manifest> {
        let listing = self.text(&["ls-tree", "-r", "-z", "--full-tree", commit])?;
        listing.split_terminator('\0').map(|line| parse_entry(line, 2)).collect()
    }

    /// The index, and the untracked files that git does not ignore.
    pub(crate) fn list_work_tree(&self) -> Result<(Manifest, Vec<String>)> {
        let index = self.text(&["ls-files", "--stage", "-z"])?;
        let untracked = self.text(&["ls-files", "--others", "--exclude-standard", "-z"])?;
        let index = index.split_terminator('\0').map(|line| parse_entry(line, 1)).collect::<Result<_>>()?;
        Ok((index, untracked.split_terminator('\0').map(str::to_owned).collect()))
    }

    /// A bare repository in the cache, and the lock to hold while writing to it.
    fn in_cache(key: ContentId, cache: &Cache) -> Result<(Self, File)> {
        let lock = cache.lock(&key)?;
        let copy = Self { folder: cache.area("repositories", key) };
        fs::create_dir_all(&copy.folder).at(&copy.folder)?;
        // Under our lock, git's own can only be what a killed run left.
        let files = walkdir::WalkDir::new(&copy.folder).into_iter().flatten().map(walkdir::DirEntry::into_path);
        files
            .filter(|path| path.extension().is_some_and(|own| own == "lock"))
            .for_each(|path| _ = fs::remove_file(path));
        copy.text(&["init", "--quiet", "--bare", "."])?;
        crate::cache::touch(&File::open(&copy.folder).at(&copy.folder)?);
        Ok((copy, lock))
    }

    /// Fetches one revision of a remote into the cache, and returns its commit.
    pub(crate) fn fetch(url: &str, revision: &str, cache: &Cache) -> Result<(Self, String)> {
        let key = ContentId::of(without_credentials(url).as_bytes());
        let (copy, _lock) = Self::in_cache(key, cache)?;
        let fetch = |depth: &str, refspecs: &[&str]| {
            let options =
                ["-c", "gc.auto=0", "fetch", "--quiet", "--no-tags", "--prune", depth, "--end-of-options", url];
            copy.text(&[&options, refspecs].concat())
        };
        let held = revision.parse::<ContentId>().ok().and_then(|_| copy.commit(revision));
        let commit = match held {
            Some(commit) if copy.list(&commit).is_ok() => Some(commit),
            _ if fetch("--depth=1", &[revision]).is_ok() => copy.commit("FETCH_HEAD"),
            // A server gives a short id, or an expression such as `main~2`, only with the history.
            _ => fetch("--depth=2147483647", &["+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*"])
                .map(|_| copy.commit(revision))?,
        };
        let missing = || Error::Source(format!("{} has no revision `{revision}`", without_credentials(url)));
        Ok((copy, commit.ok_or_else(missing)?))
    }
}

/// One line of `ls-tree` or `ls-files --stage`: the mode, other fields, a tab and the path.
fn parse_entry(line: &str, id_field: usize) -> Result<(String, Entry)> {
    let parsed = line.split_once('\t').and_then(|(fields, path)| {
        let kind = match fields.get(..6)? {
            "120000" => Kind::Link,
            "160000" => Kind::Submodule,
            _ => Kind::File,
        };
        Some((path.to_owned(), Entry { kind, id: fields.split(' ').nth(id_field)?.parse().ok()? }))
    });
    parsed.ok_or_else(|| Error::Source("only git repositories with SHA-1 object ids are supported".into()))
}
