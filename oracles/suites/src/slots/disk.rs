//! The files under a server: its model, its adapters, and whatever its saves write.

use super::case::Damage;
use super::seen::Files;
use super::server::{ADAPTERS, PAGES};
use pinproof_llama::models::{Family, Model};
use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::time::{Duration, SystemTime};
use tempfile::TempDir;
use walkdir::WalkDir;

const SEED: u64 = 1;
/// Stands for the page's name in a file whose name does not start with it.
const PAGE: &str = "PAGE";
/// An adapter's file has the same time in every run, since a sidecar may record it.
const FIRST_WRITTEN: Duration = Duration::from_secs(1_700_000_000);
const FAMILIES: [Family; 3] = [Family::Plain, Family::SlidingWindow, Family::Recurrent];

static MODELS: LazyLock<[Vec<u8>; 3]> =
    LazyLock::new(|| FAMILIES.map(|family| Model { family, quantised: false }.to_gguf(SEED)));

pub struct Disk {
    folder: TempDir,
    family: Option<Family>,
    /// How often each adapter's file has been rewritten.
    pub versions: [u8; 2],
    /// The names of each page's files.
    names: [BTreeSet<String>; 2],
}

pub fn page_name(page: u8) -> String {
    format!("page-{}.bin", page % 2)
}

impl Disk {
    pub fn new(within: &Path, family: Option<Family>) -> io::Result<Self> {
        let disk = Self { folder: TempDir::new_in(within)?, family, versions: [0; 2], names: Default::default() };
        fs::create_dir(disk.path().join(PAGES))?;
        if let Some(family) = family {
            fs::write(disk.tiny_model(), &MODELS[family as usize])?;
        }
        (0..2).try_for_each(|adapter| disk.write_adapter(adapter))?;
        Ok(disk)
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }

    pub fn tiny_model(&self) -> PathBuf {
        self.path().join("model.gguf")
    }

    fn write_adapter(&self, adapter: usize) -> io::Result<()> {
        let Some(family) = self.family else { return Ok(()) };
        let (version, mut file) =
            (u64::from(self.versions[adapter]), File::create(self.path().join(ADAPTERS[adapter]))?);
        file.write_all(&family.adapter(adapter, SEED + 2 * version))?;
        file.set_modified(SystemTime::UNIX_EPOCH + FIRST_WRITTEN + Duration::from_secs(60 * version))
    }

    pub fn rewrite_adapter(&mut self, adapter: u8) -> io::Result<()> {
        let adapter = usize::from(adapter % 2);
        self.versions[adapter] = self.versions[adapter].wrapping_add(1);
        self.write_adapter(adapter)
    }

    fn file(&self, page: u8, name: &str) -> PathBuf {
        let own = page_name(page);
        self.path()
            .join(PAGES)
            .join(name.strip_prefix('/').map_or(format!("{own}{name}"), |name| name.replace(PAGE, &own)))
    }

    /// Every file among the pages, by its path there.
    pub fn contents(&self) -> io::Result<BTreeMap<String, Vec<u8>>> {
        let (top, mut contents) = (self.path().join(PAGES), BTreeMap::new());
        for item in WalkDir::new(&top) {
            let item = item?;
            if let (true, Ok(path)) = (item.file_type().is_file(), item.path().strip_prefix(&top)) {
                contents.insert(path.to_string_lossy().into_owned(), fs::read(item.path())?);
            }
        }
        Ok(contents)
    }

    /// The files that carry the page's name, and any other that is not as it was `before` the save.
    pub fn saved(&mut self, page: u8, before: &BTreeMap<String, Vec<u8>>) -> io::Result<Files> {
        let own = page_name(page);
        let is_of_save = |(path, content): &(String, Vec<u8>)| path.contains(&own) || before.get(path) != Some(content);
        let name =
            |path: String| path.strip_prefix(&own).map_or(format!("/{}", path.replace(&own, PAGE)), str::to_owned);
        let files: Files =
            self.contents()?.into_iter().filter(is_of_save).map(|(path, content)| (name(path), content)).collect();
        self.names[usize::from(page % 2)] = files.keys().cloned().collect();
        Ok(files)
    }

    /// Puts what another server saved in place of this one's page.
    pub fn replace(&mut self, page: u8, files: &Files) -> io::Result<()> {
        let names = std::mem::replace(&mut self.names[usize::from(page % 2)], files.keys().cloned().collect());
        names.iter().try_for_each(|name| fs::remove_file(self.file(page, name)))?;
        files.iter().try_for_each(|(name, content)| {
            let path = self.file(page, name);
            fs::create_dir_all(path.parent().expect("it lies among the pages"))?;
            fs::write(path, content)
        })
    }

    /// The name of the file that was harmed, if there is such a one.
    pub fn damage(&self, page: u8, file: u8, how: Damage) -> io::Result<Option<String>> {
        let name = self.names[usize::from(page % 2)].iter().nth(file.into());
        let Some(name) = name.filter(|name| self.file(page, name).exists()) else { return Ok(None) };
        let (own, other) = (self.file(page, name), self.file(page % 2 + 1, name));
        match how {
            Damage::Remove => fs::remove_file(own)?,
            Damage::Truncate(percent) => {
                let file = File::options().write(true).open(own)?;
                file.set_len(file.metadata()?.len() * u64::from(percent.min(99)) / 100)?;
            }
            Damage::Swap if other.exists() && own != other => {
                let content = fs::read(&own)?;
                fs::rename(&other, own)?;
                fs::write(other, content)?;
            }
            Damage::Swap => return Ok(None),
        }
        Ok(Some(name.clone()))
    }
}

/// For reports.
pub fn shown(name: &str) -> String {
    name.strip_prefix('/').map_or(format!("{PAGE}{name}"), str::to_owned)
}
