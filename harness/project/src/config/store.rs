//! The folder that holds a pinproof.toml: on this machine, or in a side.

use crate::Result;
use pinproof_scratch::source::Snapshot;
use pinproof_scratch::{Cache, Entry, Error, IoContext, Kind, Manifest};
use std::fs;
use std::path::{Path, PathBuf};
use walkdir::WalkDir;

pub enum Store<'a> {
    Folder(PathBuf),
    Side(&'a Snapshot),
}

impl Store<'_> {
    /// The file at `path`, or all below it, copied into the cache.
    pub fn files_at(&self, path: &str, cache: &Cache) -> Result<Manifest> {
        let top = match self {
            Self::Side(side) => {
                let is_wanted = |other: &str| Path::new(other).starts_with(path);
                let copied = side.copy(is_wanted, cache)?;
                let mut listed = side.files.0.iter().filter(|(own, entry)| entry.kind == Kind::File && is_wanted(own));
                return match listed.find(|(own, _)| !copied.has(own)) {
                    Some((own, _)) => Err(Error::Source(format!("the clone lacks the content of {own}; fetch it"))),
                    None => Ok(copied),
                };
            }
            Self::Folder(top) if !top.join(path).exists() => return Ok(Manifest::default()),
            Self::Folder(top) => top,
        };
        let mut files = Manifest::default();
        for item in WalkDir::new(top.join(path)) {
            let item = item.at(top.join(path))?;
            let name = item.path().strip_prefix(top).unwrap_or(item.path()).to_string_lossy().into_owned();
            let (kind, content) = if item.path_is_symlink() && item.depth() > 0 {
                (Kind::Link, fs::read_link(item.path()).map(|target| target.into_os_string().into_encoded_bytes()))
            } else if item.path().is_file() {
                (Kind::File, fs::read(item.path()))
            } else {
                continue;
            };
            files.0.insert(name, Entry { kind, id: cache.store(&content.at(item.path())?)? });
        }
        Ok(files)
    }

    /// The paths in the folder that `path` would lie in.
    pub fn names_beside(&self, path: &str) -> Vec<String> {
        let folder = Path::new(path).parent().unwrap_or(Path::new(""));
        match self {
            Self::Side(side) => {
                side.files.paths().filter(|other| Path::new(other).starts_with(folder)).map(String::from).collect()
            }
            Self::Folder(top) => {
                let entries = fs::read_dir(top.join(folder)).into_iter().flatten().flatten();
                entries.map(|entry| folder.join(entry.file_name()).to_string_lossy().into_owned()).collect()
            }
        }
    }
}
