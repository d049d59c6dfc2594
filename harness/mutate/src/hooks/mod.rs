//! Stand-ins for the compilers and for cargo's test runner, which a project's commands find on their PATH.
//!
//! They tell a build error from a failed test, list the switches that were built, and spare a second compile.
//! Each is a script that starts `pinproof hook`.

mod c;
mod rust;

use crate::diagnostic::Diagnostic;
use crate::language::RUST;
use crate::{Mutant, Result};
use pinproof_scratch::{ContentId, fixture};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;
use std::env;
use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};

pub(crate) use c::switches_in;
pub(crate) use rust::TestRun;

/// The first argument that makes the binary a stand-in.
pub const COMMAND: &str = "hook";
const RUSTC_WRAPPER: &str = "pinproof-rustc";
const TEST_RUNNER: &str = "pinproof-test";
const C_COMPILERS: [&str; 6] = ["cc", "c++", "gcc", "g++", "clang", "clang++"];
const ERRORS: &str = "errors";
const BUILT: &str = "built";
const SOURCES: &str = "sources";
const TESTS: &str = "tests";

/// The numbers of the switches that one run of a compiler built.
#[derive(Serialize, Deserialize)]
struct Compiled {
    is_rust: bool,
    numbers: BTreeSet<usize>,
}

/// The folder of one copy's stand-ins and of what they note.
pub struct Hooks {
    folder: PathBuf,
}

impl Hooks {
    /// Only for the languages of these mutants. Also returns the variables that put them to use.
    pub(crate) fn install(folder: PathBuf, mutants: &[Mutant]) -> Result<(Self, Vec<(String, OsString)>)> {
        let hooks = Self { folder };
        let languages = || mutants.iter().filter_map(|mutant| mutant.source.language);
        let (has_c, has_rust) = (languages().any(|own| own.is_c_family()), languages().any(|own| own.is(&RUST)));
        let compilers = C_COMPILERS.into_iter().filter(|_| has_c).chain(has_rust.then_some("rustc"));
        let names = compilers.filter(|name| which::which(name).is_ok()).chain([RUSTC_WRAPPER, TEST_RUNNER]);
        fs::create_dir_all(hooks.scripts())?;
        let program = env::current_exe()?;
        for name in names {
            let words = [&*program.to_string_lossy(), COMMAND, &hooks.folder.to_string_lossy(), name].map(String::from);
            let start = shlex::try_join(words.iter().map(String::as_str)).map_err(io::Error::other)?;
            let mut script =
                File::options().write(true).create(true).truncate(true).mode(0o755).open(hooks.scripts().join(name))?;
            script.write_all(format!("#!/bin/sh\nexec {start} \"$@\"\n").as_bytes())?;
        }
        let inherited = env::var_os("PATH").unwrap_or_default();
        let path = env::join_paths([hooks.scripts()].into_iter().chain(env::split_paths(&inherited)))
            .map_err(io::Error::other)?;
        let for_cargo = [
            ("RUSTC_WRAPPER", RUSTC_WRAPPER),
            ("CARGO_PROFILE_DEV_DEBUG", "0"),
            ("CARGO_PROFILE_TEST_DEBUG", "0"),
            ("CARGO_BUILD_RUSTDOCFLAGS", "--cap-lints=allow"),
        ];
        let own_target = ["CARGO_TARGET_DIR", "CARGO_BUILD_BUILD_DIR"].map(|name| (name, "target"));
        let own_target = own_target.into_iter().filter(|_| rust::has_shared_target());
        let for_cargo = for_cargo
            .into_iter()
            .chain(own_target)
            .filter(|_| has_rust)
            .map(|(name, value)| (name.into(), value.into()));
        Ok((hooks, [("PATH".into(), path)].into_iter().chain(for_cargo).collect()))
    }

    /// The variable that has cargo start its tests through the stand-in.
    pub(crate) fn test_runner() -> (String, OsString) {
        let triple = pinproof_scratch::build::HOST.to_uppercase().replace(['-', '.'], "_");
        (format!("CARGO_TARGET_{triple}_RUNNER"), TEST_RUNNER.into())
    }

    fn scripts(&self) -> PathBuf {
        self.folder.join("bin")
    }

    /// It exists while the sources hold switches, and so stay as they are from run to run.
    fn outputs(&self) -> PathBuf {
        self.folder.join("outputs")
    }

    /// Call it whenever the sources change. `stray_board` if they hold switches now.
    pub(crate) fn begin(&self, stray_board: Option<&Path>) -> io::Result<()> {
        fixture::remove(&self.outputs());
        self.take::<TestRun>(TESTS);
        stray_board.map_or(Ok(()), |board| {
            fs::write(self.folder.join("stray"), board.as_os_str().as_encoded_bytes())
                .and_then(|()| fs::create_dir(self.outputs()))
        })
    }

    pub(crate) fn take_errors(&self) -> Vec<Diagnostic> {
        self.take(ERRORS)
    }

    /// The C files that compilers have been given.
    pub(crate) fn take_sources(&self) -> Vec<PathBuf> {
        self.take(SOURCES)
    }

    pub(crate) fn take_tests(&self) -> Vec<TestRun> {
        self.take(TESTS)
    }

    /// Of these mutants, those that no compiler built. Where it went round the stand-ins, that is not known of any.
    pub(crate) fn unbuilt(&self, numbers: &[usize], mutants: &[Mutant]) -> Vec<usize> {
        let compiled: Vec<Compiled> = self.read(BUILT);
        let built: BTreeSet<usize> = compiled.iter().flat_map(|compiled| &compiled.numbers).copied().collect();
        let has_run: BTreeSet<bool> = compiled.iter().map(|compiled| compiled.is_rust).collect();
        let is_known =
            |number: usize| has_run.contains(&mutants[number].source.language.is_some_and(|own| own.is(&RUST)));
        numbers.iter().copied().filter(|number| !built.contains(number) && is_known(*number)).collect()
    }

    fn read<T: DeserializeOwned>(&self, name: &str) -> Vec<T> {
        let notes = fs::read(self.folder.join(name)).unwrap_or_default();
        serde_json::Deserializer::from_slice(&notes).into_iter().map_while(|note| note.ok()).collect()
    }

    fn take<T: DeserializeOwned>(&self, name: &str) -> Vec<T> {
        let notes = self.read(name);
        let _ = fs::remove_file(self.folder.join(name));
        notes
    }

    /// In one write, since compilers run side by side.
    fn note(&self, name: &str, note: &impl Serialize) -> io::Result<()> {
        File::options().create(true).append(true).open(self.folder.join(name))?.write_all(&serde_json::to_vec(note)?)
    }

    /// The program that a stand-in hides.
    fn real(&self, name: impl AsRef<std::ffi::OsStr>) -> io::Result<Command> {
        let inherited = env::var_os("PATH").unwrap_or_default();
        let path = env::join_paths(env::split_paths(&inherited).filter(|folder| *folder != self.scripts()))
            .map_err(io::Error::other)?;
        let mut command = Command::new(name);
        command.env("PATH", path);
        Ok(command)
    }

    /// Runs `compile`, unless the same command has made `output` from the same files before. `compile` also
    /// returns the files that it read and that the command does not name.
    fn once(
        &self,
        words: &[OsString],
        output: Option<&Path>,
        compile: impl FnOnce() -> io::Result<(ExitStatus, Vec<PathBuf>)>,
    ) -> io::Result<ExitStatus> {
        let Some(output) = output.filter(|_| self.outputs().exists()) else { return Ok(compile()?.0) };
        let command = ContentId::of_value(&(env::current_dir()?.as_os_str(), words));
        let kept = |included: &[PathBuf]| {
            let named = words
                .iter()
                .map(Path::new)
                .filter(|path| *path != output && path.extension().is_none_or(|own| own != "d"));
            let contents = named
                .chain(included.iter().map(PathBuf::as_path))
                .map(|path| fs::read(path).map(|content| ContentId::of(&content)).ok());
            self.outputs().join(ContentId::of_value(&(command, Vec::from_iter(contents))).to_string())
        };
        let list = format!("outputs/{command}");
        let known = kept(&self.read::<Vec<PathBuf>>(&list).pop().unwrap_or_default());
        if known.exists() {
            let _ = fs::remove_file(output);
            return fs::copy(known, output).map(|_| ExitStatus::default());
        }
        let (status, included) = compile()?;
        if status.success() && output.is_file() {
            self.note(&list, &included)?;
            let copy = tempfile::NamedTempFile::new_in(self.outputs())?.into_temp_path();
            fs::copy(output, &copy).and_then(|_| Ok(copy.persist(kept(&included))?))?;
        }
        Ok(status)
    }
}

/// The word after `option`.
fn value_of<'a>(words: &'a [OsString], option: &str) -> Option<&'a Path> {
    words.windows(2).find(|pair| pair[0] == option).map(|pair| Path::new(&pair[1]))
}

/// What a stand-in does. `words` are its folder, its name and its own arguments. Returns the exit code.
pub fn stand_in(words: &[OsString]) -> io::Result<u8> {
    let [folder, name, arguments @ ..] = words else {
        return Err(io::Error::other("this command is for pinproof's own use"));
    };
    let hooks = Hooks { folder: folder.into() };
    let status = match (name.to_str(), arguments) {
        (Some(TEST_RUNNER), [program, arguments @ ..]) => rust::run_test(&hooks, program, arguments),
        (Some(RUSTC_WRAPPER), [rustc, arguments @ ..]) => rust::compile(&hooks, rustc, arguments),
        (Some("rustc"), _) => rust::compile(&hooks, name, arguments),
        _ => c::compile(&hooks, name, arguments),
    }?;
    Ok(status.code().unwrap_or_else(|| 128 + status.signal().unwrap_or_default()) as u8)
}
