//! A finding by itself: its file, and how a user names one.

use crate::output::Output;
use crate::{Error, Result, stored};
use pinproof_reports::{Environment, Evidence, Finding, GateKind, GateStatus, Model, SCHEMA_VERSION, Side};
use pinproof_scratch::Cache;
use pinproof_scratch::build::{ModelFile, Platform};
use serde::{Deserialize, Serialize};
use std::path::{Path, PathBuf};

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
    pub config: Option<PathBuf>,
    /// Whether head's changes to the suites were approved.
    #[serde(default)]
    pub approved: bool,
    pub exact: bool,
    pub finding: Finding,
}

impl FindingFile {
    /// `name` is a finding's file, or an id prefix from the run in `out` or else the last one.
    pub(crate) fn named(name: &str, out: Option<&Path>, cache: &Cache) -> Result<Self> {
        if Path::new(name).is_file() {
            return stored::read(Path::new(name), "a finding");
        }
        let evidence = Output::read_evidence(&Output::of_last_run(out, cache)?)?;
        Ok(Self::new(&evidence, find(&evidence, name)?))
    }

    pub fn new(evidence: &Evidence, finding: &Finding) -> Self {
        let Environment { flags, target, runner, device, config, model, sanitized, .. } = evidence.environment.clone();
        let model =
            model.map(|Model { path, sha256, architecture }| ModelFile { path: path.into(), sha256, architecture });
        Self {
            schema_version: SCHEMA_VERSION,
            base: finding.remembered.as_ref().map_or(&evidence.base, |remembered| &remembered.base).clone(),
            head: evidence.head.clone(),
            cmake_options: flags,
            platform: Platform { target, runner, device, model, sanitized },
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
