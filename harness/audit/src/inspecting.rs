//! Running the checks that generate no cases.

use crate::acceptance::Acceptances;
use crate::checked::Checked;
use crate::output::Output;
use crate::probes::{Built, contained};
use crate::reach::{Coverage, is_prose};
use crate::review::Review;
use crate::{Result, sides};
use pinproof_core::{Inspected, Inspection, Scene};
use pinproof_reports::{InputHashes, SuiteReport, SuiteStatus};
use pinproof_scratch::build::Toolchain;
use std::time::Instant;

pub fn inspect(check: &dyn Inspection, scene: &Scene) -> Result<Built<Inspected>> {
    scene.progress.stage(check.name(), 0);
    if check.builds() {
        scene.sides.iter().try_for_each(|side| side.load_subject(scene.cache))?;
    }
    contained(check.inspect(scene))
}

impl Review<'_> {
    pub fn inspect(
        &self,
        check: &dyn Inspection,
        toolchain: &Toolchain,
        acceptances: &Acceptances,
        output: &Output,
    ) -> Result<Checked> {
        let (started, [base, head]) = (Instant::now(), self.sides);
        let moved_on =
            self.onto.as_ref().filter(|onto| !check.builds() && Some(&onto.commit) != base.record.commit.as_ref());
        let onto =
            moved_on.map(|onto| sides::resolve(self.context, &onto.name, &sides::parse("--onto", &onto.commit)?));
        let onto = onto.transpose()?;
        let scene = Scene { onto: onto.as_ref().map(|onto| &onto.snapshot), ..self.scene(check, toolchain) };
        let mut inspected = match inspect(check, &scene)? {
            Ok(inspected) => inspected,
            Err(failure) => return Checked::of_failure(check.name(), failure, output),
        };
        inspected.findings.iter_mut().for_each(|finding| acceptances.cover_if_shown_alike(finding));
        let status = if inspected.failure.is_some() { SuiteStatus::Failed } else { SuiteStatus::Ran };
        // A pin that moves, or a declaration that is added, says nothing of the code that comes with it. Where that
        // code is out of reach, the pin's own files have to stand for it.
        let (is_all_asked, has_subject) = (self.request.names_suites(), head.snapshot.subject_folder.is_some());
        inspected.examined.retain(|_| status == SuiteStatus::Ran && (is_all_asked || has_subject));
        let has_run_some = is_all_asked && inspected.examined.iter().any(|path| !is_prose(path));
        let coverage = Coverage { files: inspected.examined, has_run_some };
        let report = SuiteReport {
            cases: inspected.cases,
            seconds: started.elapsed().as_millis() as f64 / 1000.0,
            features: inspected.counts,
            measurements: inspected.measurements,
            caveats: inspected.caveats,
            input_hashes: Some(InputHashes { base: base.record.tree.clone(), head: head.record.tree.clone() }),
            ..SuiteReport::idle(check.name(), status, inspected.failure.unwrap_or_default())
        };
        Ok(Checked { findings: inspected.findings, coverage, ..report.into() })
    }
}
