//! One copy of the tree, in which the test command runs.

use super::TestCommand;
use super::verdict::{self, UNBOUNDED};
use crate::board::{self, Board};
use crate::diagnostic::Diagnostic;
use crate::hooks::Hooks;
use crate::lab::Trial;
use crate::language::is_c_file;
use crate::{Error, Fate, Files, Language, Result};
use pinproof_process::{Ended, Family, Limits, Usage, confined, project_environment};
use pinproof_scratch::{Cache, Manifest, fixture};
use std::collections::{BTreeSet, HashMap};
use std::ffi::OsString;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::SystemTime;
use walkdir::WalkDir;

/// A file's size and time; `None` for a folder.
type Stamp = Option<(u64, SystemTime)>;

pub struct Lane<'a> {
    tests: &'a TestCommand<'a>,
    cache: &'a Cache,
    /// It holds the copy, its temporary files and the stand-ins.
    folder: PathBuf,
    top: PathBuf,
    pub hooks: Hooks,
    pub board: Board,
    pub environment: Vec<(String, OsString)>,
    family: Family,
    /// The files that differ from the tree's.
    edits: Files,
    /// C files whose edit alone has no compiler run on them. A makefile need not know what includes them.
    untracked: BTreeSet<String>,
    /// What was there after the last run of the unchanged code.
    sound: HashMap<PathBuf, Stamp>,
    /// What that run used, printed, and had compilers refuse.
    pub usual: Option<(Ended, Vec<Diagnostic>)>,
}

impl<'a> Lane<'a> {
    pub fn new(tests: &'a TestCommand<'a>, trial: &Trial) -> Result<Self> {
        let folder = tests.cache.new_folder()?.canonicalize()?;
        let (top, temporary) = (folder.join("tree"), folder.join("tmp"));
        tests.files.lay_out(tests.cache, &top)?;
        fs::create_dir(&temporary)?;
        let (hooks, for_hooks) = Hooks::install(folder.join("hooks"), trial.mutants)?;
        let board = Board::new(&folder, trial.mutants.len())?;
        let mut environment =
            project_environment(&top.join(&tests.folder), &temporary, tests.cache.root(), tests.passed);
        environment.extend(for_hooks);
        // Python would take a mutant of the same size, written in the same second, for the file that it has compiled.
        environment.extend([
            ("PYTHONDONTWRITEBYTECODE".into(), "1".into()),
            (board::VARIABLE.into(), board.path.clone().into()),
        ]);
        let (family, edits, untracked, sound) = Default::default();
        Ok(Self {
            tests,
            cache: tests.cache,
            folder,
            top,
            hooks,
            board,
            environment,
            family,
            edits,
            untracked,
            sound,
            usual: None,
        })
    }

    /// Takes over what cargo has built in another lane, so that dependencies are built once.
    pub fn borrow_target(&self, other: &Self) -> Result<()> {
        let target = Path::new(&self.tests.folder).join("target");
        if other.top.join(&target).join("CACHEDIR.TAG").exists() {
            pinproof_process::run(
                std::process::Command::new("cp").arg("-a").args([other.top.join(&target), self.top.join(&target)]),
                b"",
            )?;
            self.touch(|_| true)?;
        }
        Ok(())
    }

    /// Makes the copy the tree with these files. `stray_board` if they hold switches.
    pub fn write(&mut self, files: &Files, stray_board: Option<&Path>) -> Result<()> {
        let before = std::mem::replace(&mut self.edits, files.clone());
        let changed: Vec<&String> =
            before.keys().chain(files.keys()).filter(|path| before.get(*path) != files.get(*path)).collect();
        changed.iter().try_for_each(|path| self.restore(path))?;
        if changed.iter().any(|path| self.untracked.contains(*path)) {
            self.touch(is_c_file)?;
        }
        Ok(self.hooks.begin(stray_board)?)
    }

    fn touch(&self, is_wanted: impl Fn(&str) -> bool) -> Result<()> {
        let files = self.tests.files.paths().filter(|path| is_wanted(path)).map(|path| self.top.join(path));
        Ok(files
            .filter(|path| !path.is_symlink() && path.is_file())
            .try_for_each(|path| File::open(path)?.set_modified(SystemTime::now()))?)
    }

    fn restore(&mut self, path: &str) -> Result<()> {
        let place = self.top.join(path);
        let _ = fs::remove_file(&place);
        let entry = self.tests.files.0.get(path).map(|entry| (path.to_owned(), *entry));
        let edit = self.edits.get_key_value(path).map(|(path, text)| (path.clone(), text.clone()));
        Manifest::from_iter(entry)
            .with_files(&edit.into_iter().collect(), self.cache)?
            .lay_out(self.cache, &self.top)?;
        // The clock that stamps files is coarser, and could make this one look no newer than what was just built.
        if !place.is_symlink() {
            File::open(&place)?.set_modified(SystemTime::now())?;
        }
        self.sound.insert(place.clone(), stamp(&place));
        Ok(())
    }

    fn listing(&self) -> HashMap<PathBuf, Stamp> {
        let is_own =
            |item: &walkdir::DirEntry| !item.file_type().is_dir() || !item.path().join("CACHEDIR.TAG").exists();
        let items = [&self.top, &self.folder.join("tmp")]
            .map(WalkDir::new)
            .into_iter()
            .flat_map(|walk| walk.into_iter().filter_entry(is_own));
        items.flatten().map(|item| (item.path().to_owned(), stamp(item.path()))).collect()
    }

    /// Undoes what a mutant did to the copy, so that the next one is not blamed for it.
    pub fn tidy(&mut self) -> Result<()> {
        let now = self.listing();
        for (path, stamp) in now.iter().filter(|(path, _)| !self.sound.contains_key(*path)) {
            if stamp.is_some() { _ = fs::remove_file(path) } else { fixture::remove(path) }
        }
        let is_damaged = |path: &&str| {
            let place = self.top.join(path);
            self.sound.get(&place).is_some_and(|stamp| now.get(&place) != Some(stamp))
        };
        let damaged: Vec<&str> = self.tests.files.paths().filter(is_damaged).collect();
        fs::create_dir_all(self.folder.join("tmp"))?;
        damaged.into_iter().try_for_each(|path| self.restore(path))
    }

    fn run(&self, most: &Usage) -> Result<(Ended, Vec<Diagnostic>)> {
        let mut shell = confined("/bin/sh", Limits { cpu_seconds: None });
        shell
            .args(["-c", self.tests.command])
            .envs(self.environment.iter().cloned())
            .current_dir(self.top.join(&self.tests.folder));
        let mut ended = self.family.run(shell, most)?;
        ended.output = ended.output.replace(&format!("{}/", self.top.display()), "");
        Ok((ended, self.hooks.take_errors()))
    }

    /// Runs code that should pass, and sets the limits by it. If it does not pass, returns the compilers' errors and why.
    pub fn calibrate(&mut self) -> Result<Option<(Vec<Diagnostic>, Error)>> {
        let (ended, mut errors) = self.run(&UNBOUNDED)?;
        self.hooks.take_sources();
        // A command may go on after a compiler has failed.
        if ended.status.is_ok_and(|status| status.success()) && !errors.iter().any(|error| self.is_in_edits(error)) {
            (self.sound, self.usual) = (self.listing(), Some((ended, errors)));
            return Ok(None);
        }
        errors.extend(errors.is_empty().then(|| Diagnostic::all_in(&ended.output)).into_iter().flatten());
        let reason =
            format!("`{}` must pass on the unchanged code, and {}", self.tests.command, verdict::complaint(&ended));
        Ok(Some((errors, Error::Baseline { reason, log: ended.output })))
    }

    fn is_edited(&self, file: &str) -> bool {
        self.edits.keys().any(|path| Path::new(file).file_name() == Path::new(path).file_name())
    }

    fn is_in_edits(&self, error: &Diagnostic) -> bool {
        error.locations.iter().any(|location| self.is_edited(&location.file))
    }

    /// What one run says of the code as it is now.
    pub fn attempt(&mut self) -> Result<Fate> {
        let (usual, usual_errors) = self.usual.as_ref().expect("a lane is calibrated first");
        let (ended, errors) = self.run(&verdict::bounds(&usual.usage))?;
        let test = || verdict::failed_test(&ended.output).unwrap_or(self.tests.command.into());
        let kill = verdict::kill(&ended, true, test);
        let is_new = |error: &Diagnostic| usual_errors.iter().all(|usual| usual.message != error.message);
        let noted = errors.into_iter().find(|error| is_new(error) && (kill.is_some() || self.is_in_edits(error)));
        let printed = || {
            let language = self.edits.iter().find_map(|(path, text)| Language::of(path, text))?;
            language
                .build_error_in(&ended.output, |file| self.is_edited(file))
                .filter(|line| !usual.output.contains(line))
        };
        let fate = match (noted.map(|error| error.message), kill) {
            (Some(error), _) => Fate::Unviable(error),
            (None, Some(kill)) => printed().map_or(Fate::Killed(kill), |error| Fate::Unviable(error.into())),
            (None, None) => Fate::Survived(None),
        };
        self.tidy().map(|()| fate)
    }

    /// The same with these edits, which hold no switch.
    pub fn attempt_with(&mut self, files: &Files) -> Result<Fate> {
        let is_new = self.edits != *files;
        self.board.watch([])?;
        self.write(files, None)?;
        let (fate, compiled) = (self.attempt()?, self.hooks.take_sources());
        let is_missed = |path: &&String| is_new && is_c_file(path) && !compiled.contains(&self.top.join(path));
        if files.keys().filter(is_missed).filter(|path| self.untracked.insert((*path).clone())).count() == 0 {
            return Ok(fate);
        }
        self.touch(is_c_file)?;
        self.attempt()
    }
}

impl Drop for Lane<'_> {
    fn drop(&mut self) {
        fixture::remove(&self.folder);
    }
}

fn stamp(path: &Path) -> Stamp {
    fs::symlink_metadata(path)
        .ok()
        .filter(|data| !data.is_dir())
        .and_then(|data| Some((data.len(), data.modified().ok()?)))
}
