//! The files of the sides that name a revision. What the sides share is read once.

use super::find::{Document, Standing, is_frozen_file, is_inert_file, is_manifest};
use pinproof_scratch::source::Snapshot;
use pinproof_scratch::{Cache, ContentId, Entry, Error, Kind, Manifest, Result};
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;

/// Larger files are data or generated, and are read only if pinproof.toml names them.
const LARGEST_FILE: u64 = 512 << 10;
const MOST_REMEMBERED: usize = 100_000;
const BINARY_KINDS: [&str; 16] =
    ["a", "bin", "dll", "dylib", "gguf", "gif", "gz", "jar", "jpeg", "jpg", "pdf", "png", "so", "svg", "wasm", "zip"];

pub type Documents = BTreeMap<String, Arc<Document>>;

pub struct Library<'a> {
    cache: &'a Cache,
    /// By a hash of the path and the content.
    read: BTreeMap<ContentId, Arc<Document>>,
}

/// The files of a source that may hold a pin without pinproof.toml saying so.
pub fn searched(snapshot: &Snapshot, is_wanted: impl Fn(&str) -> bool) -> Manifest {
    snapshot.own_files(|path| is_wanted(path) && !is_binary(path) && !is_frozen_file(path))
}

/// The files that only their path keeps from being searched.
pub fn passed_over(snapshot: &Snapshot, is_wanted: impl Fn(&str) -> bool) -> Manifest {
    snapshot.own_files(|path| is_wanted(path) && !is_binary(path) && !is_inert_file(path) && is_frozen_file(path))
}

fn is_binary(path: &str) -> bool {
    path.rsplit_once('.').is_some_and(|(_, kind)| BINARY_KINDS.contains(&kind))
}

impl<'a> Library<'a> {
    pub fn new(cache: &'a Cache) -> Self {
        Self { cache, read: BTreeMap::new() }
    }

    /// Those of `files` that name a revision, or are meant to.
    pub fn search(&mut self, snapshot: &Snapshot, files: &Manifest) -> Result<Documents> {
        let id = |path: &str| ContentId::of(format!("{} {path}", files.0[path].id).as_bytes());
        let ids: Vec<_> = files.paths().map(|path| (path, id(path))).collect();
        // Most files name none, and the cache keeps a list of those for each repository.
        let home = snapshot.repository().map_or(Path::new(&snapshot.pinned), |repository| &repository.folder);
        let key = ("files without a revision or a branch", env!("CARGO_PKG_VERSION"), home.to_string_lossy());
        let mut barren: BTreeSet<ContentId> =
            if ids.is_empty() { BTreeSet::new() } else { self.cache.recall(&key).unwrap_or_default() };
        let unread: Vec<_> = ids.iter().filter(|(_, id)| !barren.contains(id) && !self.read.contains_key(id)).collect();
        let wanted = unread.iter().map(|(path, _)| ((*path).to_owned(), files.0[*path])).collect();
        let read = snapshot.skim(&wanted, LARGEST_FILE, self.cache, |path, content| {
            let document = Document::read(path, content);
            let names_one = !document.mentions.is_empty() || !document.branches.is_empty();
            (id(path), (names_one || is_manifest(path)).then(|| Arc::new(document)))
        })?;
        let known = barren.len();
        if known > MOST_REMEMBERED {
            barren.clear();
        }
        for (id, document) in read {
            match document {
                Some(document) => _ = self.read.insert(id, document),
                None => _ = barren.insert(id),
            }
        }
        if barren.len() != known {
            self.cache.remember(&key, &barren)?;
        }
        Ok(ids.into_iter().filter_map(|(path, id)| Some((path.to_owned(), self.read.get(&id)?.clone()))).collect())
    }

    /// Every file that is wanted, whatever it holds.
    pub fn open(&self, snapshot: &Snapshot, is_wanted: impl Fn(&str) -> bool) -> Result<Documents> {
        let is_file = |path: &str| snapshot.files.0[path].kind != Kind::Submodule && is_wanted(path);
        let held = snapshot.copy(is_file, self.cache)?;
        if let Some(path) = snapshot.files.paths().find(|path| !held.has(path) && is_file(path)) {
            return Err(Error::Source(format!("this clone lacks the content of `{path}`; fetch it")));
        }
        let read = |(path, entry): (String, Entry)| {
            let document = Document::read(&path, &self.cache.read(entry.id)?);
            Ok((path, Arc::new(document)))
        };
        held.0.into_iter().map(read).collect()
    }

    /// Whether any of `files` names llama.cpp's revision. The usual places are tried first.
    pub fn finds_a_pin(&mut self, snapshot: &Snapshot, files: &Manifest) -> Result<bool> {
        let is_usual = |path: &str| !path.contains('/') || is_manifest(path) || path.ends_with("CMakeLists.txt");
        Ok(holds_a_pin(&self.search(snapshot, &files.filtered(is_usual))?)
            || holds_a_pin(&self.search(snapshot, files)?))
    }
}

fn holds_a_pin(documents: &Documents) -> bool {
    documents.iter().any(|(path, document)| {
        document.mentions.iter().any(|mention| mention.standing <= Standing::Likely)
            || !document.branches.is_empty()
            || document.flaw.is_some() && is_manifest(path)
    })
}
