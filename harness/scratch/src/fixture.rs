//! Real directories for a case, from a description that is plain data.

use crate::{IoContext, Result, is_default};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
use std::path::{Component, Path};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Place {
    #[default]
    Directory,
    /// A path at which there is nothing.
    Missing,
    /// A regular file where the directory should be.
    File,
    /// A link to itself.
    Loop,
    /// No path at all.
    None,
}

/// Permission bits, written in octal.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Mode(pub u32);

impl TryFrom<String> for Mode {
    type Error = String;

    fn try_from(text: String) -> std::result::Result<Self, String> {
        let bits = u32::from_str_radix(&text, 8).ok().filter(|bits| *bits <= 0o777);
        bits.map(Self).ok_or_else(|| format!("`{text}` is not a mode; write three octal digits, such as \"000\""))
    }
}

impl From<Mode> for String {
    fn from(mode: Mode) -> Self {
        format!("{:03o}", mode.0)
    }
}

/// A relative path that stays inside its folder.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct Inside(String);

impl TryFrom<String> for Inside {
    type Error = String;

    fn try_from(path: String) -> std::result::Result<Self, String> {
        let relative = path.trim_start_matches("./");
        let stays = Path::new(relative).components().all(|part| matches!(part, Component::Normal(_)));
        if stays && !relative.is_empty() && !relative.contains('\0') {
            Ok(Self(relative.into()))
        } else {
            Err(format!("`{path}` leads out of its folder; write a relative path without `..`"))
        }
    }
}

impl std::ops::Deref for Inside {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Fixture {
    #[serde(skip_serializing_if = "is_default")]
    pub is: Place,
    /// Empty files, and folders if they end in a slash.
    #[serde(skip_serializing_if = "is_default")]
    pub files: Vec<Inside>,
    /// Files with their text.
    #[serde(skip_serializing_if = "is_default")]
    pub texts: BTreeMap<Inside, String>,
    /// Links with their targets, which need not exist.
    #[serde(skip_serializing_if = "is_default")]
    pub links: BTreeMap<Inside, String>,
    #[serde(skip_serializing_if = "is_default")]
    pub modes: BTreeMap<Inside, Mode>,
    /// Of the directory itself.
    #[serde(skip_serializing_if = "is_default")]
    pub mode: Option<Mode>,
}

impl Fixture {
    /// Whether a path is given at which listing fails.
    pub fn is_unlistable(&self) -> bool {
        matches!(self.is, Place::Missing | Place::File | Place::Loop)
            || self.mode.is_some_and(|mode| mode.0 & 0o400 == 0)
    }

    pub fn has_modes(&self) -> bool {
        self.mode.is_some() || !self.modes.is_empty()
    }

    /// Makes it at `path`, whose parent exists.
    pub fn make(&self, path: &Path) -> Result<()> {
        match self.is {
            Place::Missing | Place::None => return Ok(()),
            Place::Loop => return symlink(path.file_name().unwrap_or_default(), path).at(path),
            Place::File => fs::write(path, "").at(path)?,
            Place::Directory => self.fill(path)?,
        }
        self.mode.map_or(Ok(()), |mode| fs::set_permissions(path, Permissions::from_mode(mode.0)).at(path))
    }

    fn fill(&self, top: &Path) -> Result<()> {
        fs::create_dir(top).at(top)?;
        let files =
            || self.files.iter().map(|name| (name, "")).chain(self.texts.iter().map(|(name, text)| (name, &**text)));
        // Every folder and file comes before any link, so that nothing is written through one.
        for name in files().map(|(name, _)| name).chain(self.links.keys()) {
            name.rsplit_once('/')
                .map_or(Ok(()), |(folder, _)| fs::create_dir_all(top.join(folder)).at(top.join(folder)))?;
        }
        for (name, text) in files().filter(|(name, _)| !name.ends_with('/')) {
            fs::write(top.join(&**name), text).at(top.join(&**name))?;
        }
        // The deepest first, while their folders can still be entered.
        let own = self.modes.iter().rev().map(|(name, mode)| (top.join(&**name), mode));
        let modes: Vec<_> =
            own.map(|(path, mode)| fs::metadata(&path).at(&path).map(|_| (path, mode))).collect::<Result<_>>()?;
        self.links.iter().try_for_each(|(name, target)| symlink(target, top.join(&**name)).at(top.join(&**name)))?;
        modes
            .into_iter()
            .try_for_each(|(path, mode)| fs::set_permissions(&path, Permissions::from_mode(mode.0)).at(&path))
    }
}

/// Calls `visit` for a folder and all that is below it, each before what it holds. Links are not followed.
fn walk(path: &Path, visit: &mut impl FnMut(&Path, &fs::Metadata)) {
    let Ok(facts) = fs::symlink_metadata(path) else { return };
    visit(path, &facts);
    if facts.is_dir() {
        fs::read_dir(path).into_iter().flatten().flatten().for_each(|entry| walk(&entry.path(), visit));
    }
}

/// Changes when anything below `path` is added, removed, written or given another mode.
pub fn stamp(path: &Path) -> Vec<(u64, u32, u64, i64, i64)> {
    let mut stamps = Vec::new();
    walk(path, &mut |_, facts| {
        stamps.push((facts.ino(), facts.mode(), facts.len(), facts.ctime(), facts.ctime_nsec()))
    });
    stamps
}

/// Lets the owner into every folder at or below `path`.
pub(crate) fn open_up(path: &Path) {
    walk(path, &mut |path, facts| {
        if facts.is_dir() && facts.mode() & 0o700 != 0o700 {
            let _ = fs::set_permissions(path, Permissions::from_mode(0o700));
        }
    });
}

/// Removes a folder whatever the modes in it. What cannot be removed stays.
pub fn remove(path: &Path) {
    open_up(path);
    let _ = fs::remove_dir_all(path);
}
