//! The gates that pinproof.toml declares: commands that must pass on head, and receipts from real hardware.

use crate::Result;
use crate::output::Output;
use crate::reach::Coverage;
use crate::receipts::{self, Receipts};
use crate::review::Review;
use pinproof_project::config::{DeclaredGate, Demand, any_matches};
use pinproof_reports::{AttestedRun, Gate, GateKind, GateStatus};
use std::collections::BTreeSet;

/// How many unchanged files are watched, to tell whether a command looks into its paths.
const WITNESSES: usize = 1000;

impl Review<'_> {
    fn as_run(&self) -> AttestedRun {
        AttestedRun {
            base: Some(self.sides[0].record.tree.clone()),
            policy: Some(self.policy.id.to_string()),
            model: self.request.platform.model.as_ref().map(|model| model.sha256.clone()),
        }
    }

    /// A gate vouches for the changed files in its `paths`; a command only for those that it opens.
    pub fn try_gate(&self, declared: &DeclaredGate, output: &Output) -> Result<(Gate, Coverage)> {
        let (name, [base, head]) = (&declared.name, self.sides);
        let vouches = !declared.after_merge && !self.policy.untrusted_gates.contains(name);
        let own: BTreeSet<String> =
            self.changed.iter().filter(|path| vouches && any_matches(&declared.paths, path)).cloned().collect();
        let (gate, examined) = match &declared.demand {
            Demand::Receipt(asks) => {
                let mut gate = Gate::new(name, GateKind::Receipt, GateStatus::Pending, asks);
                match receipts::name_of(&head.record) {
                    Some(head) => Receipts::around(output.folder())
                        .latest(name, head)?
                        .into_iter()
                        .for_each(|receipt| gate.settle_in(&self.as_run(), receipt)),
                    None => gate.detail += "; a receipt is for a commit, and head has edits that are not committed",
                }
                (gate, own)
            }
            Demand::Command(command) if declared.after_merge => {
                (Gate::new(name, GateKind::Command, GateStatus::Pending, &command.run), BTreeSet::new())
            }
            Demand::Command(command) => {
                self.context.progress.stage(&format!("gate {name}"), 0);
                let in_paths = head.own().files.paths().filter(|path| vouches && any_matches(&declared.paths, path));
                let watched = in_paths.take(WITNESSES).map(String::from).chain(own.iter().cloned()).collect();
                let ran = command.run(head.own(), base.record.commit.as_deref(), &watched, self.context.cache)?;
                let log = output.write_log(&format!("{name}-gate"), &ran.log)?;
                let failure = ran.failure.as_ref().map(|failure| format!(": {failure}. Log: {}", log.display()));
                let detail = format!("{}{}", command.run, failure.unwrap_or_default());
                // If it looks into its paths at all, it has also run without the files that head removes there.
                let is_seen = |path: &String| {
                    ran.opened.contains(path) || (!ran.opened.is_empty() && !head.snapshot.files.has(path))
                };
                let gate = Gate::new(name, GateKind::Command, GateStatus::of(ran.failure.is_none()), detail);
                (gate, own.into_iter().filter(is_seen).collect())
            }
        };
        Ok((Gate { after_merge: declared.after_merge, ..gate }, Coverage::of(examined)))
    }
}
