//! `--since`: an earlier audit, kept as provenance and compared with today's.

use crate::Result;
use crate::output::Output;
use pinproof_core::Check;
use pinproof_reports::{Delta, Evidence, Finding, Side};
use serde_json::Value;
use std::path::Path;

pub struct Since {
    evidence: Evidence,
    /// Its copy, from the output folder.
    pub copy: String,
}

impl Since {
    /// The file may be the one that this run replaces.
    pub fn keep(path: &Path, output: &Output) -> Result<Self> {
        let file = Output::evidence_at(path);
        Ok(Self { evidence: Output::read_evidence(&file)?, copy: output.keep_earlier(&file)? })
    }

    pub fn findings_of<'a>(&'a self, check: &dyn Check) -> impl Iterator<Item = &'a Finding> {
        let name = check.name();
        self.evidence.findings.iter().filter(move |finding| finding.suite == name)
    }

    /// They are run again, so that no finding is gone merely because today's generated cases miss it.
    pub fn cases_of(&self, check: &dyn Check) -> Vec<Value> {
        let findings = self.findings_of(check).filter(|finding| finding.signature.check != pinproof_core::FEATURE);
        findings.map(|finding| finding.case.clone()).filter(|case| check.flaw_of(case).is_none()).collect()
    }

    pub fn head(&self) -> &Side {
        &self.evidence.head
    }

    pub fn delta(&self, now: &Evidence) -> Delta {
        Delta::between(&self.evidence, self.copy.clone(), now)
    }
}
