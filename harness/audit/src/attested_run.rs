//! Evidence among the files of a receipt. A log has to be taken on trust, but evidence says what it is of.

use crate::{Error, Result, receipts, stored};
use pinproof_reports::{AttestedRun, Evidence, Receipt, SuiteStatus, Verdict};
use pinproof_scratch::IoContext;
use serde::Deserialize;
use serde::de::IgnoredAny;
use std::fs::File;
use std::io::{BufReader, Read};
use std::path::Path;

/// Enough to hold the first keys of evidence.
const START_BYTES: u64 = 1024;

/// What tells evidence from other JSON.
#[derive(Deserialize)]
struct Marks {
    #[serde(rename = "schema_version")]
    _version: IgnoredAny,
    #[serde(rename = "change_unexamined")]
    _unexamined: IgnoredAny,
}

/// `None` for another kind of file. `audit` is the one that the receipt is for, if it has been made.
pub fn read(file: &Path, receipt: &Receipt, audit: Option<&Evidence>) -> Result<Option<AttestedRun>> {
    if !is_evidence(file)? {
        return Ok(None);
    }
    let mut evidence: Evidence = stored::read(file, "evidence")?;
    let (claimed, run) = (evidence.verdict, AttestedRun::of(&evidence));
    evidence.judge();
    let has = |status| evidence.suites.iter().any(|suite| suite.status == status);
    let unlike = audit.and_then(|audit| run.unlike(&AttestedRun::of(audit)));
    let flaw = match (receipts::name_of(&evidence.head), evidence.verdict) {
        (None, _) => "is of a head with edits; make that run again with --head and the commit".into(),
        (Some(head), _) if head != receipt.head => format!("is of {head:.12}, and not of {:.12}", receipt.head),
        _ if !receipt.passed => return Ok(Some(run)),
        (_, verdict) if verdict != claimed => "has a verdict that does not follow from the rest".into(),
        (_, Verdict::Blocked) => "is blocked; record that with --fail".into(),
        _ if evidence.shard.is_some() => "is one shard's; merge them first".into(),
        _ if has(SuiteStatus::Failed) => "has a suite that failed, so it shows no pass".into(),
        _ if !has(SuiteStatus::Ran) => "has no suite that ran".into(),
        // It need not be clear: the same gate is pending there too, and reach is for the audit here to judge.
        _ => match unlike {
            Some(how) => format!("comes from a run {how}"),
            None => return Ok(Some(run)),
        },
    };
    Err(Error::Usage(format!("the evidence {} {flaw}", file.display())))
}

/// One that was cut short on its way here is known by its start.
fn is_evidence(file: &Path) -> Result<bool> {
    let mut start = Vec::new();
    File::open(file).and_then(|opened| opened.take(START_BYTES).read_to_end(&mut start)).at(file)?;
    let start = String::from_utf8_lossy(&start);
    let keys = ["schema_version", "verdict", "exact", "environment", "pinproof"];
    if start.trim_start_matches('\u{feff}').starts_with('{')
        && keys.iter().all(|key| start.contains(&format!("\"{key}\"")))
    {
        return Ok(true);
    }
    Ok(serde_json::from_reader::<_, Marks>(BufReader::new(File::open(file).at(file)?)).is_ok())
}
