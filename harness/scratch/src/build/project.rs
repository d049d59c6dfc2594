//! A configured subject, and the files of its build.

use super::{PROBE, Recipe, SUBJECT, Toolchain, Unit, compile};
use crate::source::SubjectTree;
use crate::{Cache, ContentId, Entry, IoContext, Kind, Manifest, Result};
use rayon::prelude::*;
use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard};

/// A configured subject.
pub struct Project<'a> {
    pub tree: SubjectTree,
    pub toolchain: &'a Toolchain,
    pub cache: &'a Cache,
    pub(super) id: ContentId,
    /// By source path in the build, the compiler and its flags. Empty for a prebuilt subject.
    commands: BTreeMap<String, Vec<String>>,
    folder: Mutex<Folder>,
}

impl<'a> Project<'a> {
    pub fn configure(tree: &SubjectTree, toolchain: &'a Toolchain, cache: &'a Cache) -> Result<Self> {
        let mut folder = Folder::default();
        folder.files.mount(SUBJECT, &tree.files);
        let (id, commands, folder) = (tree.files.id(), BTreeMap::new(), Mutex::new(folder));
        let mut project = Self { tree: tree.clone(), toolchain, cache, id, commands, folder };
        if !tree.files.has("CMakeLists.txt") {
            return Ok(project);
        }
        let configuration = project.configuration(None)?;
        project.folder().files.mount("", &configuration.generated);
        project.commands = configuration.commands;
        Ok(project)
    }

    /// The sources that the subject's build compiles, by their path in the build.
    pub fn sources(&self) -> impl Iterator<Item = &str> {
        self.commands.keys().map(String::as_str)
    }

    /// The compiler and flags that the subject's build uses for a source.
    pub fn command(&self, source: &str) -> Option<&[String]> {
        self.commands.get(source).map(Vec::as_slice)
    }

    pub fn read_text(&self, path: &str) -> Option<String> {
        Some(String::from_utf8_lossy(&fs::read(self.blob_path(path)?).ok()?).into_owned())
    }

    /// What the preprocessor makes of a unit, with the macros' definitions.
    pub fn preprocessed(&self, unit: &Unit) -> Result<String> {
        let command = [&unit.command[..], &["-E".into(), "-dD".into()]].concat();
        let objects = compile::unit(self, &Unit { command, sources: unit.sources.clone() })?;
        objects.iter().map(|object| Ok(String::from_utf8_lossy(&self.cache.read(object.id)?).into_owned())).collect()
    }

    /// The same for each unit of a recipe that `is_wanted`.
    pub fn preprocessed_all(&self, recipe: &Recipe, is_wanted: impl Fn(&Unit) -> bool + Sync) -> Result<Vec<String>> {
        self.add_files(&recipe.files)?;
        recipe.units.par_iter().filter(|(_, unit)| is_wanted(unit)).map(|(_, unit)| self.preprocessed(unit)).collect()
    }

    /// Takes the build's files off the disk before the run ends.
    pub fn clear(&self) {
        self.folder().on_disk.take().into_iter().for_each(|(path, _)| crate::fixture::remove(&path));
    }

    /// Where the build's files are. The first call writes them.
    pub fn path(&self) -> Result<PathBuf> {
        self.folder().path(self.cache)
    }

    pub(super) fn folder(&self) -> MutexGuard<'_, Folder> {
        self.folder.lock().expect("no panics under the lock")
    }

    pub(super) fn add_files(&self, files: &[(impl AsRef<str>, Vec<u8>)]) -> Result<()> {
        let mut folder = self.folder();
        files
            .iter()
            .try_for_each(|(name, content)| folder.add(format!("{PROBE}{}", name.as_ref()), content, self.cache))
    }

    pub(super) fn blob_path(&self, path: &str) -> Option<PathBuf> {
        Some(self.cache.blob_path(self.folder().files.0.get(path)?.id))
    }

    pub(super) fn size_of(&self, paths: &[String]) -> u64 {
        paths.iter().filter_map(|path| Some(fs::metadata(self.blob_path(path)?).ok()?.len())).sum()
    }

    /// Adds a file that is named after its content, and returns its path in the build.
    pub fn add_source(&self, extension: &str, text: &str) -> Result<String> {
        self.add_named_by_content("generated", extension, text)
    }

    pub(super) fn add_named_by_content(&self, kind: &str, extension: &str, text: &str) -> Result<String> {
        let name = format!("{kind}-{}.{extension}", ContentId::of(text.as_bytes()));
        self.add_files(&[(&name, text.as_bytes().to_vec())])?;
        Ok(format!("{PROBE}{name}"))
    }

    /// The object file of a unit with one source.
    pub fn object(&self, unit: &Unit) -> Result<Vec<u8>> {
        self.cache.read(compile::unit(self, unit)?[0].id)
    }
}

/// The files of one build. They reach the disk only when a tool has to run.
#[derive(Default)]
pub(super) struct Folder {
    pub files: Manifest,
    /// Where it is, and what has been written there.
    on_disk: Option<(PathBuf, Manifest)>,
}

impl Folder {
    fn add(&mut self, path: String, content: &[u8], cache: &Cache) -> Result<()> {
        self.files.0.insert(path, Entry { kind: Kind::File, id: cache.store(content)? });
        Ok(())
    }

    fn path(&mut self, cache: &Cache) -> Result<PathBuf> {
        let (path, written) = match &mut self.on_disk {
            Some(on_disk) => on_disk,
            empty => empty.insert((cache.new_folder()?.canonicalize().at(cache.root())?, Manifest::default())),
        };
        let new = self.files.filtered(|path| !written.has(path));
        new.lay_out(cache, path)?;
        written.mount("", &new);
        Ok(path.clone())
    }
}
