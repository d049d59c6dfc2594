//! Asking the subject's own CMake how each of its files is compiled.

use super::tool::succeeded;
use super::{Project, SUBJECT, Target, is_build_file, is_c_family};
use crate::{Cache, ContentId, Entry, Error, IoContext, Kind, Manifest, Result};
use regex::Regex;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::fs;
use std::sync::LazyLock;
use walkdir::WalkDir;

const GENERATED: &str = "cmake/";

#[derive(Serialize, Deserialize)]
pub(super) struct Configuration {
    pub commands: BTreeMap<String, Vec<String>>,
    pub generated: Manifest,
}

#[derive(Deserialize)]
struct CompileCommand {
    file: String,
    command: String,
}

impl Project<'_> {
    pub(super) fn configuration(&self, target: Option<Target>) -> Result<Configuration> {
        let Self { tree, toolchain, cache, .. } = self;
        let files = configuration_id(&tree.files, |path| tree.read_text(path, cache));
        let kind = if toolchain.platform.sanitized { "sanitized configuration" } else { "configuration" };
        let is_whole = |known: &Configuration| known.generated.0.values().all(|entry| cache.has(entry.id));
        cache.recall_or_make(&(kind, toolchain, files, target), is_whole, || self.run_cmake(target))
    }

    /// Configures into `folder`, with `options` after the toolchain's.
    pub(super) fn cmake(&self, folder: &str, options: &[String]) -> Result<()> {
        let mut command = ["cmake", "-S", SUBJECT, "-B", folder, "-G", "Ninja"].map(String::from).to_vec();
        command.push(format!("-DCMAKE_C_COMPILER={}", self.toolchain.c));
        command.push(format!("-DCMAKE_CXX_COMPILER={}", self.toolchain.cxx));
        if let Some(architecture) = self.toolchain.platform.foreign_architecture() {
            command.extend(["-DCMAKE_SYSTEM_NAME=Linux".into(), format!("-DCMAKE_SYSTEM_PROCESSOR={architecture}")]);
        }
        command.extend(self.toolchain.platform.sanitized.then(|| super::sanitize::WITHOUT_OPENMP.into()));
        command.extend(self.toolchain.cmake_options.iter().chain(options).cloned());
        // Without ninja, CMake's complaint would read as a fault of the subject.
        self.output_of(&["ninja".into(), "--version".into()])?;
        succeeded(&self.output_of(&command)?, 2)
    }

    /// Whatever folder it works in, the result names [`GENERATED`].
    fn run_cmake(&self, target: Option<Target>) -> Result<Configuration> {
        let folder = target.map_or(GENERATED.into(), |target| format!("cmake-{}/", target.name));
        let options = target.iter().flat_map(|target| target.options).chain(&["-DCMAKE_EXPORT_COMPILE_COMMANDS=ON"]);
        self.cmake(&folder, &Vec::from_iter(options.map(|option| (*option).to_owned())))?;
        target.map(|target| self.generate_sources(&folder, target)).transpose()?;
        let top = self.path()?;
        let relative = |text: &str| text.replace(&format!("{}/", top.display()), "").replace(&folder, GENERATED);
        let database = top.join(&folder).join("compile_commands.json");
        if !database.exists() {
            return Err(Error::Build { first_error: "its CMake project compiles nothing".into(), log: String::new() });
        }
        let entries: Vec<CompileCommand> = serde_json::from_slice(&fs::read(&database).at(&database)?).at(&database)?;
        let mut commands = BTreeMap::new();
        for entry in entries {
            // CMake ends each command with `-o OBJECT -c SOURCE`.
            let words = shlex::Shlex::new(&entry.command).take_while(|word| word != "-o");
            commands.entry(relative(&entry.file)).or_insert_with(|| words.map(|word| relative(&word)).collect());
        }
        let mut generated = Manifest::default();
        for item in WalkDir::new(top.join(&folder)).into_iter().flatten().filter(|item| item.file_type().is_file()) {
            let path = relative(&item.path().to_string_lossy());
            if is_c_family(&path) {
                let id = self.cache.store(&fs::read(item.path()).at(item.path())?)?;
                generated.0.insert(path, Entry { kind: Kind::File, id });
            }
        }
        let mut configuration = Configuration { commands, generated };
        configuration.split_unity_files(self.cache, &relative)?;
        Ok(configuration)
    }
}

impl Configuration {
    /// Gives the members of CMake's unity files a command each, so that a probe can take just one.
    fn split_unity_files(&mut self, cache: &Cache, relative: &dyn Fn(&str) -> String) -> Result<()> {
        for (path, entry) in self.generated.0.extract_if(.., |path, _| path.contains("/Unity/")) {
            let Some(command) = self.commands.remove(&path) else { continue };
            for line in String::from_utf8_lossy(&cache.read(entry.id)?).lines() {
                let member = line.strip_prefix("#include \"").and_then(|rest| rest.strip_suffix('"'));
                self.commands.extend(member.map(|member| (relative(member), command.clone())));
            }
        }
        Ok(())
    }
}

/// A hash of what configuring a tree can depend on. CMake sees which files exist and may read any of them, but C and
/// C++ only where a command names one.
pub fn configuration_id(files: &Manifest, read: impl Fn(&str) -> Option<String>) -> ContentId {
    static READING: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?i-u)\b(?:configure_file\s*\(|file\s*\(\s*(?:READ|STRINGS|COPY))(?u:[^)]*)")
            .expect("a valid pattern")
    });
    let scripts: String = files.paths().filter(|path| is_build_file(path)).filter_map(read).collect();
    let commands: String = READING.find_iter(&scripts).map(|command| command.as_str()).collect();
    let may_be_read =
        |path: &str| !is_c_family(path) || path.rsplit('/').next().is_some_and(|name| commands.contains(name));
    ContentId::of_value(&(files.paths().collect::<Vec<_>>(), files.filtered(may_be_read)))
}
