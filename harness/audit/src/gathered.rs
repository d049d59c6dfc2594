//! All that the checks of an audit have given, and the evidence that follows. Shards are merged in this form,
//! so a sharded audit and a whole one come to their evidence by the same steps.

use crate::checked::Checked;
use crate::reach::Coverage;
use crate::since::Since;
use crate::{Context, Error, Result};
use pinproof_reports::{Evidence, Gate, Move, SuiteReport};
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;

#[derive(Clone, Serialize, Deserialize)]
pub struct Gathered {
    /// With the sides, the options, the mutants and the project's gates.
    pub evidence: Evidence,
    pub checks: Vec<Checked>,
    /// The names of the checks without cases, which give their most urgent findings first.
    pub inspections: BTreeSet<String>,
    /// By their paths in head.
    pub changed: Vec<String>,
    /// There is nothing in them to examine. It is left false where changed code is sure to have been examined.
    pub is_only_wording: bool,
    pub by_gates: Coverage,
    /// The changed files that some check is about.
    pub seen: BTreeSet<String>,
    pub moves: Vec<Move>,
    /// By finding: what its acceptance needs, if that turns out to hold.
    pub approvals: Vec<(String, Gate)>,
}

impl Gathered {
    pub fn merge(&mut self, later: Self) -> Result<()> {
        let names = |own: &Self| Vec::from_iter(own.checks.iter().map(|checked| checked.report.name.clone()));
        if names(self) != names(&later) {
            return Err(Error::Usage("the shards have different suites, so they are not of one run".into()));
        }
        self.checks.iter_mut().zip(later.checks).try_for_each(|(own, more)| own.merge(more))?;
        self.seen.extend(later.seen);
        let known = BTreeSet::from_iter(self.moves.iter().map(|own| own.to.clone()));
        self.moves.extend(later.moves.into_iter().filter(|more| !known.contains(&more.to)));
        self.moves.retain(|own| !self.seen.contains(&own.to));
        self.approvals.extend(later.approvals);
        self.approvals.sort_by(|a, b| a.1.name.cmp(&b.1.name));
        self.approvals.dedup_by(|a, b| a.1.name == b.1.name);
        Ok(())
    }

    pub fn into_evidence(self, context: &Context, since: Option<&Since>) -> Result<Evidence> {
        let Self { mut evidence, checks, inspections, changed, by_gates: mut coverage, moves, approvals, .. } = self;
        let is_whole = evidence.shard.is_none();
        for mut checked in checks {
            checked.conclude(context, is_whole, evidence.exact)?;
            evidence.suites.push(SuiteReport { findings: checked.findings.len(), ..checked.report });
            evidence.findings.extend(checked.findings);
            evidence.gates.extend(checked.gates);
            coverage.add(checked.coverage);
        }
        evidence.uncovered = coverage.left_of(changed);
        evidence.change_unexamined =
            coverage.misses_all(&evidence.uncovered, || self.is_only_wording) || !moves.is_empty();
        evidence.out_of_sight = moves;
        evidence.findings.sort_by_cached_key(|finding| {
            let signature = (!inspections.contains(&finding.suite)).then(|| finding.signature.clone());
            (finding.inputs.is_empty(), finding.class, finding.suite.clone(), signature)
        });
        let accepted = BTreeSet::from_iter(evidence.findings.iter().filter(|own| own.accepted).map(|own| &own.id));
        evidence.gates.extend(approvals.into_iter().filter(|(id, _)| accepted.contains(id)).map(|(_, gate)| gate));
        evidence.delta = since.filter(|_| is_whole).map(|since| since.delta(&evidence));
        evidence.judge();
        Ok(evidence)
    }
}
