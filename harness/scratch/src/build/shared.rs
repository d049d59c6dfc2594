//! Shared libraries, made by the subject's own build. For code that needs more than a compiler for each file.

use super::Project;
use crate::{ContentId, Entry, Error, IoContext, Kind, Manifest, Result};
use std::ffi::OsString;
use std::path::PathBuf;
use std::{env, fs};
use walkdir::WalkDir;

pub struct SharedLibraries {
    /// By their paths in the build.
    pub to_link: Vec<String>,
    /// The `LD_LIBRARY_PATH` that finds them, and what they need on this machine.
    pub library_path: OsString,
}

/// What a project's own probe needs to use the subject's libraries.
pub struct Linkage {
    /// The build's folder, which the other paths start from.
    pub folder: PathBuf,
    pub include_folders: Vec<String>,
    pub libraries: Vec<String>,
    pub library_path: OsString,
}

impl Project<'_> {
    /// Builds a CMake target whose files are those that `reads`. If CMake refuses `options`, this machine lacks
    /// something, and `advice` says what.
    pub fn build_shared(
        &self,
        target: &str,
        options: &[String],
        reads: impl Fn(&str) -> bool,
        advice: &str,
    ) -> Result<SharedLibraries> {
        let key = ("shared libraries", self.toolchain, target, options, self.tree.files.filtered(reads));
        // One project serves a device and a project's probes, whose libraries have the same names and other options.
        let variant = ContentId::of_value(&(target, options));
        let (work, built) = (format!("whole-{variant}/"), format!("built-{variant}/"));
        let build = || {
            match self.cmake(&work, &[options, &["-DBUILD_SHARED_LIBS=ON".into()]].concat()) {
                Err(Error::Build { first_error, .. }) => Err(Error::Source(format!("{advice} ({first_error})"))),
                other => other,
            }?;
            self.run_ninja(&work, target)
        };
        let is_whole = |known: &Manifest| known.0.values().all(|entry| self.cache.has(entry.id));
        let libraries = self.cache.recall_or_make(&key, is_whole, build)?;
        self.folder().files.mount(&built, &libraries);
        let to_link = libraries.paths().filter(|name| name.ends_with(".so")).map(|name| format!("{built}{name}"));
        let (folder, inherited) = (self.path()?.join(&built), env::var_os("LD_LIBRARY_PATH").unwrap_or_default());
        let folders =
            [folder.clone()].into_iter().chain(env::split_paths(&inherited).filter(|path| path.is_absolute()));
        let library_path = env::join_paths(folders).map_err(std::io::Error::other).at(folder)?;
        Ok(SharedLibraries { to_link: to_link.collect(), library_path })
    }

    fn run_ninja(&self, work: &str, target: &str) -> Result<Manifest> {
        let jobs = format!("-j{}", rayon::current_num_threads());
        self.run(&["ninja", "-C", work, &jobs, target].map(String::from))?;
        let mut libraries = Manifest::default();
        for item in WalkDir::new(self.path()?.join(work)).into_iter().flatten() {
            let name = item.file_name().to_string_lossy().into_owned();
            if name.split('.').any(|part| part == "so") && item.path().is_file() {
                let id = self.cache.store(&fs::read(item.path()).at(item.path())?)?;
                libraries.0.insert(name, Entry { kind: Kind::File, id });
            }
        }
        Ok(libraries)
    }
}
