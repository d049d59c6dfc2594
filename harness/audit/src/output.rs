//! The output folder: `evidence.json`, `report.md`, `findings/`, `logs/` and `corpus/`.

use crate::{Error, Result, project_top, stored};
use pinproof_reports::{Environment, Evidence, FORMATS, Finding, GateKind, GateStatus, SCHEMA_VERSION, Side};
use pinproof_scratch::build::Platform;
use pinproof_scratch::source::OUTPUT_MARKER;
use pinproof_scratch::{Cache, IoContext, write_atomically};
use regex::Regex;
use serde::{Deserialize, Serialize};
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

const DEFAULT_TOP: &str = "pinproof-out";
const EVIDENCE: &str = "evidence.json";
const MUTATE: &str = "mutate";
const CORPUS: &str = "corpus";
/// Each with the names of the files that we put there.
const FOLDERS: [(&str, &str); 2] =
    [("findings", r"^[a-z0-9_-]+-[0-9a-f]{8}\.json$"), ("logs", r"^[a-z0-9_-]+-(build|tests)\.log$")];

/// Evidence, and where its report is.
pub struct Written {
    pub evidence: Evidence,
    pub report: PathBuf,
    /// The files that make head dirty, if this run read it.
    pub edited: Vec<PathBuf>,
}

/// A finding with all that a replay needs.
#[derive(Serialize, Deserialize)]
pub struct FindingFile {
    pub schema_version: u32,
    pub base: Option<Side>,
    pub head: Side,
    pub cmake_options: Vec<String>,
    #[serde(default)]
    pub platform: Platform,
    /// The runner's own pinproof.toml, if there was one.
    #[serde(default)]
    pub config: Option<PathBuf>,
    /// Whether head's changes to the suites were approved.
    #[serde(default)]
    pub approved: bool,
    pub exact: bool,
    pub finding: Finding,
}

impl FindingFile {
    pub fn new(evidence: &Evidence, finding: &Finding) -> Self {
        let Environment { flags, target, runner, device, config, .. } = evidence.environment.clone();
        Self {
            schema_version: SCHEMA_VERSION,
            base: evidence.base.clone(),
            head: evidence.head.clone(),
            cmake_options: flags,
            platform: Platform { target, runner, device },
            config: config.map(PathBuf::from),
            approved: evidence
                .gates
                .iter()
                .any(|gate| gate.kind == GateKind::Approval && gate.status == GateStatus::Passed),
            exact: evidence.exact,
            finding: finding.clone(),
        }
    }
}

/// Locked for as long as it lives.
pub struct Output {
    folder: PathBuf,
    _lock: File,
}

impl Output {
    /// Takes the folder for a new run. The old evidence goes first, so a run that dies leaves no verdict behind.
    pub(crate) fn begin(chosen: Option<&Path>, command: &str) -> Result<Self> {
        let folder = chosen.map_or_else(|| Path::new(DEFAULT_TOP).join(command), Path::to_owned);
        fs::create_dir_all(&folder).at(&folder)?;
        if fs::read_dir(&folder).at(&folder)?.next().is_none() {
            fs::write(folder.join(".gitignore"), "*\n").at(&folder)?;
        }
        let output = Self::lock(folder)?;
        let mut names = [EVIDENCE].into_iter().chain(FORMATS.iter().map(|format| format.file));
        names.try_for_each(|name| remove(&output.folder.join(name)))?;
        for (name, ours) in FOLDERS {
            // The folder may be one of the user's, so only files named as ours are touched.
            let ours = Regex::new(ours).expect("a valid pattern");
            let is_ours = |path: &PathBuf| ours.is_match(&path.file_name().unwrap_or_default().to_string_lossy());
            let files =
                fs::read_dir(output.folder.join(name)).into_iter().flatten().flatten().map(|entry| entry.path());
            files.filter(is_ours).try_for_each(|path| remove(&path))?;
        }
        Ok(output)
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

    pub(crate) fn read_evidence(folder: &Path) -> Result<Evidence> {
        stored::read(&folder.join(EVIDENCE), "pinproof's evidence")
    }

    pub(crate) fn write_log(&self, name: &str, text: &str) -> Result<PathBuf> {
        let path = self.subfolder(FOLDERS[1].0)?.join(format!("{name}.log"));
        Ok(write_atomically(&path, text.as_bytes()).map(|()| path)?)
    }

    /// Unlike the rest, it is kept from run to run.
    pub(crate) fn corpus(&self) -> PathBuf {
        self.folder.join(CORPUS)
    }

    pub(crate) fn default_corpus() -> PathBuf {
        [DEFAULT_TOP, MUTATE, CORPUS].iter().collect()
    }

    /// Where an unfinished run of mutants keeps its results.
    pub(crate) fn journal(&self) -> PathBuf {
        self.folder.join(".pinproof-journal")
    }

    /// The evidence is written last: if it is there, the rest is too.
    pub(crate) fn write(&self, evidence: Evidence) -> Result<Written> {
        for finding in &evidence.findings {
            stored::write(
                &self.subfolder(FOLDERS[0].0)?.join(format!("{}.json", finding.id)),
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

fn last_run_key() -> Result<(&'static str, String)> {
    Ok(("last run", project_top().canonicalize().at(".")?.display().to_string()))
}

fn remove(path: &Path) -> Result<()> {
    match fs::remove_file(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        result => Ok(result.at(path)?),
    }
}

/// The one finding whose id starts with `prefix`; the suite's name may be left out.
pub fn find<'a>(evidence: &'a Evidence, prefix: &str) -> Result<&'a Finding> {
    let matches = |finding: &&Finding| {
        finding.id.starts_with(prefix) || finding.id.rsplit('-').next().is_some_and(|hash| hash.starts_with(prefix))
    };
    match evidence.findings.iter().filter(matches).collect::<Vec<_>>()[..] {
        [only] if !prefix.is_empty() => Ok(only),
        [] => Err(Error::Usage(format!("the last run has no finding `{prefix}`, and no such file exists"))),
        ref several => {
            Err(Error::Usage(format!("`{prefix}` starts {} findings' ids; give more of the id", several.len())))
        }
    }
}
