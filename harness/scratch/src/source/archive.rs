//! Tar and zip archives. They are streamed into the cache by content and never unpacked by name.

use crate::{Cache, ContentId, Entry, Error, IoContext, Kind, Manifest, Result};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, HashSet};
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

const MAX_ENTRIES: usize = 1_000_000;
const MAX_UNPACKED_BYTES: u64 = 8 << 30;
/// A file that a build reads is held in memory once.
const MAX_BUILD_INPUT_BYTES: u64 = 512 << 20;

#[derive(Clone)]
pub struct Archive {
    path: PathBuf,
    id: ContentId,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Listing {
    /// The archive's one top folder, which `files` leaves out; empty if there are several.
    top: String,
    pub files: Manifest,
    /// By folder, the commits of the submodules whose git data the archive holds.
    pub commits: BTreeMap<String, String>,
}

enum Content<'a> {
    Stream {
        kind: Kind,
        size: u64,
        reader: &'a mut dyn Read,
    },
    /// A tar hard link to an earlier entry.
    SameAs(String),
}

impl Archive {
    pub fn open(path: &Path) -> Result<Self> {
        let file = File::open(path).at(path)?;
        Ok(Self { path: path.to_owned(), id: ContentId::of_stream(file.metadata().at(path)?.len(), file).at(path)? })
    }

    pub fn listing(&self, cache: &Cache) -> Result<Listing> {
        let key = ("archive", self.id);
        if let Some(listing) = cache.recall(&key) {
            return Ok(listing);
        }
        let mut listing = Listing::default();
        self.visit(&mut |path, content| listing.add(path, content))?;
        let first = listing.files.paths().next().and_then(|path| path.split_inclusive('/').next()).unwrap_or_default();
        if first.ends_with('/') && listing.files.paths().all(|path| path.starts_with(first)) {
            listing.top = first.to_owned();
            listing.files = listing.files.below(&listing.top);
        }
        cache.remember(&key, &listing)?;
        Ok(listing)
    }

    pub fn copy(&self, files: &Manifest, cache: &Cache) -> Result<()> {
        let listing = self.listing(cache)?;
        let mut wanted: HashSet<ContentId> = files.0.values().map(|entry| entry.id).collect();
        let mut stored = Ok(());
        self.visit(&mut |path, content| {
            let entry = path.strip_prefix(&listing.top).and_then(|path| listing.files.0.get(path));
            if let (Some(entry), Content::Stream { reader, size, .. }) = (entry, content)
                && wanted.contains(&entry.id)
                && stored.is_ok()
            {
                if size > MAX_BUILD_INPUT_BYTES {
                    return Err(io::Error::other(format!("`{path}` is needed, and has over 512 MiB")));
                }
                let mut bytes = Vec::new();
                reader.take(size).read_to_end(&mut bytes)?;
                stored = cache.store(&bytes).map(|id| _ = wanted.remove(&id));
            }
            Ok(())
        })?;
        stored
    }

    fn visit(&self, visitor: &mut dyn FnMut(String, Content) -> io::Result<()>) -> Result<()> {
        let (mut entries, mut bytes) = (0, 0u64);
        let mut checked = |name: &str, content: Content| {
            entries += 1;
            if let Content::Stream { size, .. } = content {
                bytes = bytes.saturating_add(size);
            }
            if entries > MAX_ENTRIES || bytes > MAX_UNPACKED_BYTES {
                return Err(io::Error::other("it holds over a million files, or over 8 GiB"));
            }
            visitor(inside_path(name)?, content)
        };
        let mut file = BufReader::new(File::open(&self.path).at(&self.path)?);
        match file.fill_buf().at(&self.path)? {
            [b'P', b'K', 3, 4, ..] => visit_zip(file, &mut checked),
            [0x1f, 0x8b, ..] => visit_tar(flate2::bufread::MultiGzDecoder::new(file), &mut checked),
            start if start.get(257..262) == Some(b"ustar") => visit_tar(file, &mut checked),
            _ => return Err(Error::Source("not a tar, tar.gz or zip archive".into())),
        }
        .map_err(|cause| Error::Source(format!("cannot read the archive: {cause}")))
    }
}

impl Listing {
    fn add(&mut self, path: String, content: Content) -> io::Result<()> {
        let in_git_data = path.split('/').any(|part| part == ".git");
        match content {
            Content::Stream { reader, .. } if in_git_data => {
                let module = path.split_once(".git/modules/").and_then(|(_, rest)| rest.strip_suffix("HEAD"));
                if let Some(folder) = module {
                    let head = io::read_to_string(reader.take(40)).unwrap_or_default();
                    self.commits.extend(head.parse::<ContentId>().ok().map(|_| (folder.to_owned(), head)));
                }
            }
            Content::Stream { kind, size, reader } => {
                self.files.0.insert(path, Entry { kind, id: ContentId::of_stream(size, reader.take(size))? });
            }
            Content::SameAs(earlier) => {
                let entry = self.files.0.get(&earlier).copied().filter(|_| !in_git_data);
                self.files.0.extend(entry.map(|entry| (path, entry)));
            }
        }
        Ok(())
    }
}

fn inside_path(name: &str) -> io::Result<String> {
    let parts: Vec<&str> = name.split('/').filter(|part| !matches!(*part, "" | ".")).collect();
    if name.starts_with('/') || parts.contains(&"..") {
        return Err(io::Error::other(format!("the path `{name}` leads out of it")));
    }
    Ok(parts.join("/"))
}

fn visit_tar(reader: impl Read, visitor: &mut dyn FnMut(&str, Content) -> io::Result<()>) -> io::Result<()> {
    let mut archive = tar::Archive::new(reader);
    for entry in archive.entries()? {
        let mut entry = entry?;
        let name = String::from_utf8_lossy(&entry.path_bytes()).into_owned();
        let target = entry.link_name_bytes().unwrap_or_default().into_owned();
        match entry.header().entry_type() {
            tar::EntryType::Regular | tar::EntryType::GNUSparse => {
                visitor(&name, Content::Stream { kind: Kind::File, size: entry.size(), reader: &mut entry })?;
            }
            tar::EntryType::Symlink => {
                let size = target.len() as u64;
                visitor(&name, Content::Stream { kind: Kind::Link, size, reader: &mut &target[..] })?;
            }
            tar::EntryType::Link => visitor(&name, Content::SameAs(inside_path(&String::from_utf8_lossy(&target))?))?,
            _ => {}
        }
    }
    // gzip's checksum comes after the last entry. Some tars pad their output behind that.
    match io::copy(&mut archive.into_inner().take(MAX_BUILD_INPUT_BYTES), &mut io::sink()) {
        Err(cause) if cause.to_string() != "invalid gzip header" => Err(cause),
        _ => Ok(()),
    }
}

fn visit_zip(file: BufReader<File>, visitor: &mut dyn FnMut(&str, Content) -> io::Result<()>) -> io::Result<()> {
    let mut archive = zip::ZipArchive::new(file)?;
    for index in 0..archive.len() {
        let mut entry = archive.by_index(index)?;
        let name = String::from_utf8_lossy(entry.name_raw()).into_owned();
        if !entry.is_dir() && !name.starts_with("__MACOSX/") {
            let kind = if entry.is_symlink() { Kind::Link } else { Kind::File };
            visitor(&name, Content::Stream { kind, size: entry.size(), reader: &mut entry })?;
        }
    }
    Ok(())
}
