//! Shared libraries, made by the subject's own build. For code that needs more than a compiler for each file.

use super::{Project, failure};
use crate::{Entry, Error, IoContext, Kind, Manifest, Result};
use std::ffi::OsString;
use std::path::PathBuf;
use std::{env, fs};
use walkdir::WalkDir;

const WORK: &str = "whole/";
const BUILT: &str = "built/";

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
        let _lock = self.cache.lock(&key)?;
        let libraries = match self.cache.recall(&key).filter(|known| self.cache.holds(known)) {
            Some(known) => known,
            None => {
                match self.cmake(WORK, &[options, &["-DBUILD_SHARED_LIBS=ON".into()]].concat()) {
                    Err(Error::Build { first_error, .. }) => Err(Error::Source(format!("{advice} ({first_error})"))),
                    other => other,
                }?;
                let fresh = self.run_ninja(target)?;
                self.cache.remember(&key, &fresh)?;
                fresh
            }
        };
        self.folder().files.mount(BUILT, &libraries);
        let to_link = libraries.paths().filter(|name| name.ends_with(".so")).map(|name| format!("{BUILT}{name}"));
        let (folder, inherited) = (self.path()?.join(BUILT), env::var_os("LD_LIBRARY_PATH").unwrap_or_default());
        let folders =
            [folder.clone()].into_iter().chain(env::split_paths(&inherited).filter(|path| path.is_absolute()));
        let library_path = env::join_paths(folders).map_err(std::io::Error::other).at(folder)?;
        Ok(SharedLibraries { to_link: to_link.collect(), library_path })
    }

    fn run_ninja(&self, target: &str) -> Result<Manifest> {
        let jobs = format!("-j{}", rayon::current_num_threads());
        let output = self.run(&["ninja", "-C", WORK, &jobs, target].map(String::from))?;
        if !output.status.success() {
            return Err(failure(&output, 0));
        }
        let mut libraries = Manifest::default();
        for item in WalkDir::new(self.path()?.join(WORK)).into_iter().flatten() {
            let name = item.file_name().to_string_lossy().into_owned();
            if name.split('.').any(|part| part == "so") && item.path().is_file() {
                let id = self.cache.store(&fs::read(item.path()).at(item.path())?)?;
                libraries.0.insert(name, Entry { kind: Kind::File, id });
            }
        }
        Ok(libraries)
    }
}
