//! The three places that files come from, behind one interface.

use super::known_files::KnownFiles;
use super::{archive::Archive, folder};
use crate::git::Repository;
use crate::{Cache, Error, Kind, Manifest, Result};
use rayon::prelude::*;
use std::path::{Path, PathBuf};

#[derive(Clone)]
pub enum Origin {
    /// Files on disk; `checkout` is set when the folder is the top of a git work tree.
    Folder {
        path: PathBuf,
        checkout: Option<Repository>,
    },
    /// `url` is set when the repository is our copy of a remote.
    Commit {
        repository: Repository,
        commit: String,
        url: Option<String>,
    },
    Archive(Archive),
}

impl Origin {
    pub fn folder(path: &Path) -> Self {
        Self::Folder { path: path.to_owned(), checkout: Repository::at(path).filter(|_| path.join(".git").exists()) }
    }

    pub fn archive(path: &Path) -> Result<Self> {
        Archive::open(path).map(Self::Archive)
    }

    pub fn at(path: &Path) -> Result<Self> {
        if path.is_dir() { Ok(Self::folder(path)) } else { Self::archive(path) }
    }

    pub fn list(&self, cache: &Cache) -> Result<Manifest> {
        match self {
            Self::Folder { path, checkout } => {
                let known = KnownFiles::recall(path, cache);
                let files = folder::list(path, checkout.as_ref(), &known)?;
                known.remember(path, cache).map(|()| files)
            }
            Self::Commit { repository, commit, .. } => repository.list(commit),
            Self::Archive(archive) => Ok(archive.listing(cache)?.files),
        }
    }

    /// Puts the content of `files` into the cache, and returns those that a git clone lacks.
    pub fn copy(&self, files: &Manifest, cache: &Cache) -> Result<Manifest> {
        let wanted = absent(files, cache);
        if wanted.0.is_empty() {
            return Ok(wanted);
        }
        let ids = |files: &Manifest| Vec::from_iter(files.0.values().map(|entry| entry.id));
        match self {
            Self::Folder { path, checkout } => {
                folder::copy(path, &wanted, cache)?;
                // What git converted on its way out is wanted as it was committed.
                checkout.iter().try_for_each(|checkout| checkout.copy_blobs(&ids(&absent(&wanted, cache)), cache))?;
            }
            Self::Archive(archive) => archive.copy(&wanted, cache)?,
            Self::Commit { repository, .. } => {
                repository.copy_blobs(&ids(&wanted), cache)?;
                return Ok(absent(&wanted, cache));
            }
        }
        match absent(&wanted, cache).paths().next() {
            Some(path) => Err(Error::Source(format!("`{path}` changed while it was being read"))),
            None => Ok(Manifest::default()),
        }
    }

    /// Those of `files` that `copy` could not give. Only an archive, which is slow to read twice, copies the rest now.
    pub fn lacking(&self, files: &Manifest, cache: &Cache) -> Result<Manifest> {
        match self {
            Self::Folder { .. } => Ok(Manifest::default()),
            Self::Commit { repository, .. } => Ok(absent(&repository.lacking(files)?, cache)),
            Self::Archive(_) => self.copy(files, cache),
        }
    }

    pub fn repository(&self) -> Option<&Repository> {
        match self {
            Self::Folder { checkout, .. } => checkout.as_ref(),
            Self::Commit { repository, .. } => Some(repository),
            Self::Archive(_) => None,
        }
    }

    pub fn location(&self) -> Option<&Path> {
        if let Self::Folder { path, .. } = self { Some(path) } else { None }
    }

    pub fn commit(&self) -> Option<String> {
        match self {
            Self::Folder { checkout, .. } => checkout.as_ref()?.commit("HEAD"),
            Self::Commit { commit, .. } => Some(commit.clone()),
            Self::Archive(_) => None,
        }
    }

    /// The commit of the repository whose top is `folder`, if there is one.
    pub fn commit_of(&self, folder: &str, cache: &Cache) -> Option<String> {
        match self {
            Self::Archive(archive) => archive.listing(cache).ok()?.commits.remove(folder),
            _ => self.commit().filter(|_| folder.is_empty()),
        }
    }

    /// Those of a checkout's `files` that differ from its commit. git is not asked, because it can be told to overlook an edit.
    pub fn edited(&self, files: &Manifest) -> Result<Vec<PathBuf>> {
        let Self::Folder { checkout: Some(checkout), path: top } = self else { return Ok(Vec::new()) };
        let committed = self.commit().map(|commit| checkout.list(&commit)).transpose()?.unwrap_or_default();
        Ok(committed.changed_paths(files).into_iter().map(|path| top.join(path)).collect())
    }
}

/// The files whose content the cache does not hold.
pub fn absent(files: &Manifest, cache: &Cache) -> Manifest {
    let entries = files.0.par_iter().filter(|(_, entry)| entry.kind != Kind::Submodule && !cache.has(entry.id));
    Manifest(entries.map(|(path, entry)| (path.clone(), *entry)).collect())
}
