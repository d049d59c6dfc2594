//! Listing and reading a folder on disk.

use super::known_files::KnownFiles;
use crate::git::Repository;
use crate::{Cache, ContentId, Entry, IoContext, Kind, Manifest, Result};
use rayon::prelude::*;
use std::fs;
use std::io;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};
use walkdir::WalkDir;

/// The file that marks a folder as pinproof's output.
pub const OUTPUT_MARKER: &str = ".pinproof-lock";

/// A folder that holds one of these is the product of a tool, not source.
const PRODUCT_MARKERS: [&str; 3] = ["CMakeCache.txt", "CACHEDIR.TAG", OUTPUT_MARKER];

/// Hashes every file. In a checkout git says which files count, but never what is in them: its index
/// can be told to overlook an edit.
pub fn list(top: &Path, checkout: Option<&Repository>, known: &KnownFiles) -> Result<Manifest> {
    let (mut submodules, mut staged) = (Manifest::default(), Manifest::default());
    let paths = match checkout {
        None => walk(top, top)?,
        Some(checkout) => {
            let (index, untracked) = checkout.list_work_tree()?;
            let mut paths = Vec::new();
            for (path, entry) in index.0 {
                if entry.kind == Kind::Submodule {
                    let checked_out = Repository::at(&top.join(&path)).and_then(|r| r.commit("HEAD")?.parse().ok());
                    submodules.0.insert(path, Entry { id: checked_out.unwrap_or(entry.id), ..entry });
                } else {
                    staged.0.insert(path.clone(), entry);
                    paths.push(path);
                }
            }
            for path in untracked {
                // git lists a nested repository as one name that ends in a slash.
                if path.ends_with('/') { paths.extend(walk(top, &top.join(path))?) } else { paths.push(path) }
            }
            paths
        }
    };
    let hashed = paths.into_par_iter().filter_map(|path| {
        let full = on_disk(top, &path);
        entry(top, &full, known).at(&full).map(|entry| Some((path, entry?))).transpose()
    });
    let mut files = Manifest(hashed.collect::<Result<_>>()?);
    checkout.map(|checkout| undo_conversions(&mut files, &staged, checkout)).transpose()?;
    files.mount("", &submodules);
    Ok(files)
}

/// A file that git converted as it checked it out, as with `eol=crlf`, counts as what was committed.
fn undo_conversions(files: &mut Manifest, staged: &Manifest, checkout: &Repository) -> Result<()> {
    let seems_edited = |(path, entry): &(&String, &Entry)| {
        entry.kind == Kind::File && files.0.get(*path).is_some_and(|own| own.kind == Kind::File && own.id != entry.id)
    };
    let (paths, entries): (Vec<&str>, Vec<Entry>) =
        staged.0.iter().filter(seems_edited).map(|(path, entry)| (path.as_str(), *entry)).unzip();
    let converted = paths.iter().zip(entries).zip(checkout.ids_once_converted(&paths)?);
    files
        .0
        .extend(converted.filter(|((_, entry), id)| entry.id == *id).map(|((path, entry), _)| ((*path).into(), entry)));
    Ok(())
}

fn walk(top: &Path, start: &Path) -> Result<Vec<String>> {
    let is_product = |folder: &Path| {
        PRODUCT_MARKERS.iter().any(|marker| folder.join(marker).exists()) && !folder.join("CMakeLists.txt").exists()
    };
    let is_source = |item: &walkdir::DirEntry| {
        item.depth() == 0 || !(item.file_name() == ".git" || item.file_type().is_dir() && is_product(item.path()))
    };
    let mut paths = Vec::new();
    for item in WalkDir::new(start).into_iter().filter_entry(is_source) {
        let item = item.at(start)?;
        paths.extend(item.path().strip_prefix(top).map(|path| path.to_string_lossy().into_owned()));
    }
    Ok(paths)
}

/// The file behind a listed path, in which bytes that are not UTF-8 have been replaced.
fn on_disk(top: &Path, path: &str) -> PathBuf {
    path.split('/').fold(top.to_owned(), |folder, name| {
        let items = name.contains(char::REPLACEMENT_CHARACTER).then(|| fs::read_dir(&folder).ok()).flatten();
        let item = items.into_iter().flatten().flatten().find(|item| item.file_name().to_string_lossy() == name);
        item.map_or_else(|| folder.join(name), |item| item.path())
    })
}

/// `None` for a deleted file, a folder, or anything else without content.
fn entry(top: &Path, path: &Path, known: &KnownFiles) -> io::Result<Option<Entry>> {
    let metadata = match fs::symlink_metadata(path) {
        Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => {
            return Ok(None);
        }
        other => other?,
    };
    // A link to a file elsewhere stands for that file, or an edit there would go unseen.
    let outside = metadata
        .is_symlink()
        .then(|| path.canonicalize().ok())
        .flatten()
        .filter(|target| !target.starts_with(top) && target.is_file());
    let metadata = outside.map_or(Ok(metadata), fs::metadata)?;
    Ok(if metadata.is_symlink() {
        Some(Entry { kind: Kind::Link, id: ContentId::of(&link_target(path)?) })
    } else if metadata.is_file() {
        Some(Entry { kind: Kind::File, id: known.id_of(path, &metadata)? })
    } else {
        None
    })
}

fn link_target(path: &Path) -> io::Result<Vec<u8>> {
    Ok(fs::read_link(path)?.into_os_string().into_vec())
}

pub fn copy(top: &Path, files: &Manifest, cache: &Cache) -> Result<()> {
    files.0.par_iter().try_for_each(|(path, entry)| {
        let path = on_disk(top, path);
        let content = if entry.kind == Kind::Link { link_target(&path) } else { fs::read(&path) };
        cache.store(&content.at(&path)?).map(drop)
    })
}
