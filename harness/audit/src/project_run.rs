//! What a project's suite adds to an audit besides its findings: its edits, its reach, and head's tests on the oracle.

use crate::Result;
use crate::output::Output;
use crate::traced_reach::Reach;
use pinproof_project::oracle::Lifted;
use pinproof_project::suite::ProjectSuite;
use pinproof_project::{Prepared, Tree};
use pinproof_reports::{AppliedEdit, Gate, GateKind, GateStatus};
use pinproof_scratch::Cache;
use std::collections::BTreeSet;

pub struct ProjectRun<'a> {
    pub suite: &'a ProjectSuite,
    /// Base's scratch copy and head's.
    pub copies: [&'a Prepared; 2],
    pub head: Tree<'a>,
}

impl ProjectRun<'_> {
    pub fn edits(&self) -> Vec<AppliedEdit> {
        let sides = ["base", "head"].into_iter().zip(self.copies);
        let applied = sides.flat_map(|(side, copy)| copy.edited.applied.iter().map(move |applied| (side, applied)));
        applied
            .map(|(side, applied)| AppliedEdit {
                side: side.into(),
                description: applied.description.clone(),
                diff: applied.diff.clone(),
            })
            .collect()
    }

    pub fn caveats(&self) -> Vec<String> {
        let oracles = self.suite.script.definition.oracle.iter().zip(&self.copies[0].edited.has_seam);
        let retired =
            oracles.filter(|(_, has_seam)| **has_seam).filter_map(|(oracle, _)| oracle.unless_exists.as_ref());
        let retired =
            retired.map(|seam| format!("base has {}, so the edits that stand in for it have retired", seam.text()));
        let unset: BTreeSet<&String> =
            self.copies.iter().flat_map(|copy| &copy.edited.lifted).flat_map(|lifted| &lifted.unset).collect();
        retired
            .chain(unset.into_iter().map(|name| format!("`{name}` was lifted without a constructor that may set it")))
            .collect()
    }

    /// A changed file counts if the probe or its set-up opened it. One that was only lifted from counts if the
    /// lifted part changed, and in full only if nothing else in it did.
    pub fn reach(&self, changed: &BTreeSet<String>) -> Reach {
        let opened = self.copies.map(Prepared::opened);
        let lifted = |side: usize, path: &str| -> Vec<&Lifted> {
            self.copies[side]
                .edited
                .lifted
                .iter()
                .filter(|lifted| lifted.source == path && opened[side].contains(&lifted.to))
                .collect()
        };
        let mut reach = Reach::default();
        for path in changed.iter().filter(|path| self.suite.script.definition.is_about(path)) {
            let (parts, side) = ([lifted(0, path), lifted(1, path)], usize::from(self.head.files.has(path)));
            let is_opened_whole = opened[side].contains(path) && parts[side].iter().all(|part| part.to != *path);
            let pairs = || parts[0].iter().zip(&parts[1]);
            reach.has_run_some |= is_opened_whole || pairs().any(|(base, head)| base.kept != head.kept);
            if is_opened_whole || pairs().any(|(base, head)| base.left == head.left) {
                reach.examined.insert(path.clone());
            } else {
                reach.missed.insert(path.clone(), None);
            }
        }
        reach
    }

    /// One for each oracle with a test command that base needed.
    pub fn gates(&self, output: &Output, cache: &Cache) -> Result<Vec<Gate>> {
        let (script, base) = (&self.suite.script, self.copies[0]);
        let (mut gates, mut logs) = (Vec::new(), String::new());
        for (oracle, _) in script
            .definition
            .oracle
            .iter()
            .zip(&base.edited.has_seam)
            .filter(|(oracle, has_seam)| oracle.test.is_some() && !**has_seam)
        {
            // Where head lacks the seam too, its tests are not written against it.
            if oracle.unless_exists.is_none() || self.copies[1].edited.has_seam != base.edited.has_seam {
                let (passes, printed) = base.run_tests(script, oracle, &self.head, cache)?;
                logs += &printed;
                output.write_log(&format!("{}-tests", script.name), &logs)?;
                let name = format!("{}: head's tests on the oracle", script.name);
                gates.push(Gate::new(name, GateKind::Command, GateStatus::of(passes), ""));
            }
        }
        Ok(gates)
    }
}
