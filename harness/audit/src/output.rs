//! The output folder: the evidence, its reports, findings and logs, and what is kept from run to run.

use crate::finding_file::FindingFile;
use crate::here::project_top;
use crate::{Error, Result, shards, stored};
use pinproof_reports::{Evidence, FORMATS};
use pinproof_scratch::source::OUTPUT_MARKER;
use pinproof_scratch::{Cache, ContentId, IoContext, write_atomically, write_durably};
use regex::Regex;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

const DEFAULT_TOP: &str = "pinproof-out";
const EVIDENCE: &str = "evidence.json";
const MUTATE: &str = "mutate";
const FUZZ: &str = "fuzz";
pub(crate) const MERGE: &str = "merge";
const EARLIER: &str = "earlier";
pub(crate) const RECEIPTS: &str = "receipts";
const CORPUS: &str = "corpus";
const FINDINGS: &str = "findings";
const LOGS: &str = "logs";
/// Each with the names of the files that we put there.
const FOLDERS: [(&str, &str); 2] =
    [(FINDINGS, r"^[a-z0-9_-]+-[0-9a-f]{8}\.json$"), (LOGS, r"^[a-z0-9_-]+-(build|tests|gate)\.log$")];

/// Evidence, and where its report is.
pub struct Written {
    pub evidence: Evidence,
    pub report: PathBuf,
    /// The files that make head dirty, if this run read it.
    pub edited: Vec<PathBuf>,
}

/// Locked for as long as it lives.
pub struct Output {
    folder: PathBuf,
    _lock: File,
}

impl Output {
    /// Takes the chosen folder, or else the command's own.
    pub(crate) fn open(chosen: Option<&Path>, command: &str) -> Result<Self> {
        let folder = chosen.map_or_else(|| Self::default_folder(command), Path::to_owned);
        create_ignored(&folder)?;
        Self::lock(folder)
    }

    pub(crate) fn default_folder(command: &str) -> PathBuf {
        Path::new(DEFAULT_TOP).join(command)
    }

    /// Removes the old evidence, so that a run that dies leaves no verdict behind.
    pub(crate) fn clear(&self) -> Result<()> {
        let mut names = [EVIDENCE, shards::FILE].into_iter().chain(FORMATS.iter().map(|format| format.file));
        names.try_for_each(|name| remove(&self.folder.join(name)))?;
        for (name, ours) in FOLDERS {
            // The folder may be one of the user's, so only files named as ours are touched.
            let ours = Regex::new(ours).expect("a valid pattern");
            let is_ours = |path: &PathBuf| ours.is_match(&path.file_name().unwrap_or_default().to_string_lossy());
            let files = fs::read_dir(self.folder.join(name)).into_iter().flatten().flatten().map(|entry| entry.path());
            files.filter(is_ours).try_for_each(|path| remove(&path))?;
        }
        Ok(())
    }

    /// Copies evidence to where no run removes it, and returns its path from this folder.
    pub(crate) fn keep_earlier(&self, file: &Path) -> Result<String> {
        let content = fs::read(file).at(file)?;
        let name = name_among_earlier(&content);
        write_atomically(&self.subfolder(EARLIER)?.join(&name), &content)?;
        Ok(format!("{EARLIER}/{name}"))
    }

    /// Moves this folder's own evidence, if it has any, among the earlier. That needs no room on the disk.
    fn set_aside(&self) -> Result<()> {
        let file = self.folder.join(EVIDENCE);
        let Ok(content) = fs::read(&file) else { return Ok(()) };
        Ok(fs::rename(&file, self.subfolder(EARLIER)?.join(name_among_earlier(&content))).at(&file)?)
    }

    /// The files of all the evidence here, the latest first.
    pub(crate) fn all_evidence(&self) -> impl Iterator<Item = PathBuf> {
        let mut earlier: Vec<_> = fs::read_dir(self.folder.join(EARLIER)).into_iter().flatten().flatten().collect();
        earlier.sort_by_key(|entry| entry.metadata().and_then(|data| data.modified()).ok());
        let files = [self.folder.join(EVIDENCE)].into_iter().chain(earlier.into_iter().rev().map(|entry| entry.path()));
        files.filter(|file| file.exists())
    }

    /// What a new run finds of ours in an output folder.
    pub(crate) fn kept_in(folder: &Path) -> [PathBuf; 4] {
        [OUTPUT_MARKER, EARLIER, RECEIPTS, CORPUS].map(|name| folder.join(name))
    }

    pub(crate) fn folder(&self) -> &Path {
        &self.folder
    }

    pub(crate) fn remember_as_last_run(&self, cache: &Cache) -> Result<()> {
        Ok(cache.remember(&last_run_key()?, &self.folder.canonicalize().at(&self.folder)?)?)
    }

    pub(crate) fn lock(folder: PathBuf) -> Result<Self> {
        let lock = File::create(folder.join(OUTPUT_MARKER)).at(&folder)?;
        lock.try_lock().map_err(|_| {
            Error::Usage(format!("another run is writing to {}; choose another --out", folder.display()))
        })?;
        Ok(Self { folder, _lock: lock })
    }

    /// The folder of the run that finding ids refer to: the chosen one, or that of the last run here.
    pub(crate) fn of_last_run(chosen: Option<&Path>, cache: &Cache) -> Result<PathBuf> {
        let modified = |folder: &PathBuf| fs::metadata(folder.join(EVIDENCE)).and_then(|data| data.modified()).ok();
        let defaults = fs::read_dir(DEFAULT_TOP).into_iter().flatten().flatten().map(|entry| entry.path());
        // A run of mutants has no findings.
        let defaults = defaults.filter(|folder| !folder.ends_with(MUTATE));
        let last = cache.recall::<PathBuf>(&last_run_key()?).into_iter().chain(defaults).max_by_key(modified);
        let folder = chosen.map(Path::to_owned).or(last).filter(|folder| modified(folder).is_some());
        folder.ok_or_else(|| {
            Error::Usage("no evidence of an earlier run here; run an audit, or name its folder with --out".into())
        })
    }

    /// The same, but a `check` in between does not hide the usual folder of audits.
    pub(crate) fn of_last_audit(chosen: Option<&Path>, cache: &Cache) -> Result<PathBuf> {
        let last = Self::of_last_run(chosen, cache)?;
        let is_audit = chosen.is_some() || !last.ends_with("check");
        if is_audit { Ok(last) } else { Self::of_last_run(Some(&Self::default_folder("audit")), cache) }
    }

    /// The file itself, given it or its folder.
    pub(crate) fn evidence_at(path: &Path) -> PathBuf {
        if path.is_dir() { path.join(EVIDENCE) } else { path.to_owned() }
    }

    /// `path` is the file or its folder.
    pub(crate) fn read_evidence(path: &Path) -> Result<Evidence> {
        stored::read(&Self::evidence_at(path), "pinproof's evidence")
    }

    pub(crate) fn write_log(&self, name: &str, text: &str) -> Result<PathBuf> {
        let path = self.subfolder(LOGS)?.join(format!("{name}.log"));
        Ok(write_atomically(&path, text.as_bytes()).map(|()| path)?)
    }

    /// Unlike the rest, it is kept from run to run.
    pub(crate) fn corpus(&self) -> PathBuf {
        Self::corpus_in(&self.folder)
    }

    pub(crate) fn corpus_in(folder: &Path) -> PathBuf {
        folder.join(CORPUS)
    }

    /// Where `fuzz` and `merge` leave their cases by default.
    pub(crate) fn nightly_corpora() -> [PathBuf; 2] {
        [FUZZ, MERGE].map(|command| Self::default_folder(command).join(CORPUS))
    }

    /// Copies a shard's logs, receipts and saved cases here.
    pub(crate) fn take_files_of(&self, shard: &Path) -> Result<()> {
        let tops = [LOGS, RECEIPTS, CORPUS].map(|name| shard.join(name));
        for file in tops.iter().filter(|top| top.is_dir()).flat_map(walkdir::WalkDir::new) {
            let file = file.at(shard)?;
            let own = self.folder.join(file.path().strip_prefix(shard).expect("it was found there"));
            if file.file_type().is_dir() {
                fs::create_dir_all(&own).at(&own)?;
            } else if file.file_type().is_file() && !own.exists() {
                write_durably(&own, &fs::read(file.path()).at(file.path())?)?;
            }
        }
        Ok(())
    }

    /// Where a case that a shard has saved as `SUITE/NAME` is, once it is copied here.
    pub(crate) fn own_copy_of_case(&self, saved: &Path) -> PathBuf {
        self.corpus().join(PathBuf::from_iter(saved.iter().skip(saved.iter().count().saturating_sub(2))))
    }

    pub(crate) fn default_corpus() -> PathBuf {
        Self::default_folder(MUTATE).join(CORPUS)
    }

    /// Where an unfinished run of mutants keeps its results.
    pub(crate) fn journal(&self) -> PathBuf {
        self.folder.join(".pinproof-journal")
    }

    /// The evidence is written last: if it is there, the rest is too. If that fails, no report is left to tell a verdict.
    pub(crate) fn write(&self, evidence: Evidence) -> Result<Written> {
        self.write_files(evidence).inspect_err(|_| _ = self.clear_aside())
    }

    /// Like `clear`, but the old evidence is kept among the earlier if it can be.
    pub(crate) fn clear_aside(&self) -> Result<()> {
        let kept = self.set_aside();
        self.clear().and(kept)
    }

    fn write_files(&self, evidence: Evidence) -> Result<Written> {
        for finding in &evidence.findings {
            stored::write(
                &self.subfolder(FINDINGS)?.join(format!("{}.json", finding.id)),
                &FindingFile::new(&evidence, finding),
            )?;
        }
        for format in FORMATS {
            write_atomically(&self.folder.join(format.file), (format.render)(&evidence).as_bytes())?;
        }
        let report = self.folder.join(FORMATS[0].file);
        stored::write(&self.folder.join(EVIDENCE), &evidence)?;
        Ok(Written { evidence, report, edited: Vec::new() })
    }

    fn subfolder(&self, name: &str) -> Result<PathBuf> {
        let folder = self.folder.join(name);
        fs::create_dir_all(&folder).at(&folder)?;
        Ok(folder)
    }
}

fn name_among_earlier(evidence: &[u8]) -> String {
    format!("{}.json", &ContentId::of(evidence).to_string()[..12])
}

/// A new or empty folder is hidden from git, so that it does not make head dirty.
pub(crate) fn create_ignored(folder: &Path) -> Result<()> {
    fs::create_dir_all(folder).at(folder)?;
    if fs::read_dir(folder).at(folder)?.next().is_none() {
        fs::write(folder.join(".gitignore"), "*\n").at(folder)?;
    }
    Ok(())
}

fn last_run_key() -> Result<(&'static str, String)> {
    Ok(("last run", project_top().canonicalize().at(".")?.display().to_string()))
}

pub(crate) fn remove(path: &Path) -> Result<()> {
    match fs::remove_file(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        result => Ok(result.at(path)?),
    }
}
