//! A tree as a list of paths and content ids.

use crate::{Cache, ContentId, Error, IoContext, Result};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Component, Path};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Kind {
    File,
    /// The content is the link's target.
    Link,
    /// The id is a commit of another repository.
    Submodule,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Entry {
    pub kind: Kind,
    pub id: ContentId,
}

/// Paths use `/` and are relative. File modes are left out, because archives do not keep them alike.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Manifest(pub BTreeMap<String, Entry>);

impl FromIterator<(String, Entry)> for Manifest {
    fn from_iter<I: IntoIterator<Item = (String, Entry)>>(entries: I) -> Self {
        Self(entries.into_iter().collect())
    }
}

impl Manifest {
    pub fn id(&self) -> ContentId {
        ContentId::of_value(self)
    }

    pub fn has(&self, path: &str) -> bool {
        self.0.contains_key(path)
    }

    pub fn paths(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str)
    }

    pub fn filtered(&self, keep: impl Fn(&str) -> bool) -> Self {
        self.0.iter().filter(|(path, _)| keep(path)).map(|(path, entry)| (path.clone(), *entry)).collect()
    }

    /// The entries below `folder` (empty, or ending in `/`), relative to it.
    pub fn below(&self, folder: &str) -> Self {
        self.0.iter().filter_map(|(path, entry)| Some((path.strip_prefix(folder)?.to_owned(), *entry))).collect()
    }

    /// Adds another tree below `folder`.
    pub fn mount(&mut self, folder: &str, other: &Self) {
        self.0.extend(other.0.iter().map(|(path, entry)| (format!("{folder}{path}"), *entry)));
    }

    /// The tree with this content in some of its files.
    pub fn with_files(&self, files: &BTreeMap<String, Vec<u8>>, cache: &Cache) -> Result<Self> {
        let mut tree = self.clone();
        for (path, content) in files {
            tree.0.insert(path.clone(), Entry { kind: Kind::File, id: cache.store(content)? });
        }
        Ok(tree)
    }

    /// Paths that were added, removed or edited between the two trees.
    pub fn changed_paths<'a>(&'a self, other: &'a Self) -> BTreeSet<&'a str> {
        self.paths().chain(other.paths()).filter(|path| self.0.get(*path) != other.0.get(*path)).collect()
    }

    /// Writes the tree below `root`, from the cache.
    pub fn lay_out(&self, cache: &Cache, root: &Path) -> Result<()> {
        // Every folder is made before any link, so no entry can be written through a link.
        let mut folders = BTreeSet::new();
        for path in self.paths().map(Path::new) {
            if !path.components().all(|component| matches!(component, Component::Normal(_))) {
                return Err(Error::Source(format!("the path `{}` leads out of its tree", path.display())));
            }
            folders.extend(path.parent());
        }
        folders.into_iter().try_for_each(|folder| fs::create_dir_all(root.join(folder)).at(root.join(folder)))?;
        self.0.iter().try_for_each(|(path, entry)| {
            let path = root.join(path);
            match entry.kind {
                Kind::Submodule => Ok(()),
                Kind::Link => symlink(OsStr::from_bytes(&cache.read(entry.id)?), &path).at(&path),
                Kind::File => {
                    let content = cache.read(entry.id)?;
                    fs::write(&path, &content).at(&path)?;
                    let mode = if content.starts_with(b"#!") { 0o755 } else { 0o644 };
                    fs::set_permissions(&path, fs::Permissions::from_mode(mode)).at(&path)
                }
            }
        })
    }
}
