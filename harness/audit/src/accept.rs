//! `accept`: declare findings of the last run intended, and judge its evidence again without running.

use crate::acceptance::{Acceptance, shown_by};
use crate::finding_file::{self, FindingFile};
use crate::output::{Output, Written};
use crate::{Context, Error, Result, stored};
use pinproof_reports::{Evidence, Finding, SCHEMA_VERSION};
use std::collections::BTreeSet;
use std::path::Path;

/// With no `findings`, accepts every one that blocks.
pub fn accept(context: &Context, findings: &[String], reason: &str, out: Option<&Path>) -> Result<Written> {
    if reason.trim().is_empty() {
        return Err(Error::Usage("--reason must say why the difference is intended".into()));
    }
    // A finding's file lies in `findings/` of its run.
    let beside_file = findings
        .iter()
        .map(Path::new)
        .find(|path| path.is_file())
        .and_then(Path::parent)
        .map(|folder| folder.join(".."));
    let folder = Output::of_last_run(out.or(beside_file.as_deref()), context.cache)?;
    let output = Output::lock(folder.clone())?;
    let mut evidence = Output::read_evidence(&folder)?;

    // Everything is checked before anything is written.
    let chosen: Vec<&Finding> = match findings {
        [] => evidence.blocking().collect(),
        named => named.iter().map(|name| finding_named(name, &evidence)).collect::<Result<_>>()?,
    };
    let acceptances =
        chosen.into_iter().map(|finding| acceptance(&evidence, finding, reason)).collect::<Result<Vec<_>>>()?;
    acceptances.iter().try_for_each(Acceptance::write)?;
    let ids = BTreeSet::from_iter(acceptances.iter().map(|acceptance| &acceptance.id));
    for finding in evidence.findings.iter_mut().filter(|finding| ids.contains(&finding.id)) {
        (finding.accepted, finding.drifted, finding.reason, finding.note) = (true, false, Some(reason.into()), None);
    }
    evidence.judge();
    output.write(evidence)
}

fn finding_named<'a>(name: &str, evidence: &'a Evidence) -> Result<&'a Finding> {
    if !Path::new(name).is_file() {
        return finding_file::find(evidence, name);
    }
    let file: FindingFile = stored::read(Path::new(name), "a finding")?;
    let own = FindingFile::new(evidence, &file.finding);
    if (&file.base, &file.head) != (&own.base, &own.head) {
        return Err(Error::Usage(format!(
            "{name} comes from a run on other trees; audit them again and accept it there"
        )));
    }
    finding_file::find(evidence, &file.finding.id)
}

fn acceptance(evidence: &Evidence, finding: &Finding, reason: &str) -> Result<Acceptance> {
    let suite = evidence.suites.iter().find(|suite| suite.name == finding.suite);
    let input_hashes = suite.and_then(|suite| suite.input_hashes.clone());
    Ok(Acceptance {
        schema_version: SCHEMA_VERSION,
        id: finding.id.clone(),
        suite: finding.suite.clone(),
        title: finding.title.clone(),
        reason: reason.into(),
        base: evidence.base.as_ref().unwrap_or(&evidence.head).clone(),
        head: evidence.head.clone(),
        shown: Some(shown_by(finding)),
        input_hashes: input_hashes
            .ok_or_else(|| Error::Usage(format!("the evidence does not say what {} was found in", finding.id)))?,
    })
}
