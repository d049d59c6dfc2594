//! Running the checks that generate no cases.

use crate::acceptance::Acceptances;
use crate::checked::Checked;
use crate::file_kinds::is_prose;
use crate::output::Output;
use crate::probes::{Built, contained};
use crate::reach::Coverage;
use crate::review::Review;
use crate::traced_reach::Missed;
use crate::{Result, sides};
use pinproof_core::{Inspected, Inspection, Outcome, Scene};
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
        let Inspected { mut findings, cases, counts, measurements, caveats, failure, mut examined } =
            match inspect(check, &scene)? {
                Ok(inspected) => inspected,
                Err(failure) => return Checked::of_failure(check.name(), failure, output),
            };
        findings.iter_mut().for_each(|finding| acceptances.cover_if_shown_alike(finding));
        // A pin that moves, or a declaration that is added, says nothing of the code that comes with it. Where that
        // code is out of reach, the pin's own files have to stand for it.
        let (is_all_asked, has_subject) = (self.request.names_suites(), head.snapshot.subject_folder.is_some());
        examined.retain(|_| is_all_asked || has_subject);
        let has_run_some = is_all_asked && examined.iter().any(|path| !is_prose(path));
        let mut checked = Checked {
            coverage: Coverage { files: examined, has_run_some },
            ..Checked::ran(check.name(), started.elapsed(), [base, head].map(|side| side.record.tree.clone()))
        };
        let (unusable_inputs, share) = Default::default();
        let outcome = Outcome { findings, cases, counts, unusable_inputs, measurements, caveats, failure, share };
        checked.take(outcome, &Missed::new());
        Ok(checked)
    }
}
