//! `--dry-run`: what an audit would run, and why.

use crate::probes::Probes;
use crate::review::review;
use crate::selection::Choice;
use crate::{Audit, Context, Result};
use pinproof_reports::Side;
use serde::Serialize;

#[derive(Serialize)]
pub struct DryRun {
    pub base: Option<Side>,
    pub head: Side,
    pub changed: Vec<String>,
    pub suites: Vec<Intention>,
    pub gates: Vec<Intention>,
}

#[derive(Serialize)]
pub struct Intention {
    pub name: String,
    /// For a suite, `selected` or the status that it would have. For a gate, its kind.
    pub status: &'static str,
    pub reason: String,
}

pub fn dry_run(context: &Context, request: &Audit) -> Result<DryRun> {
    review(context, request, |review| {
        let (toolchain, inputs) = (review.toolchain()?, review.inputs()?);
        let mut choices = review.choose(&toolchain, |name| inputs.contains_key(name))?;
        if choices.suites.iter().any(|(_, choice)| matches!(choice, Choice::Unsure)) {
            let mut probes = Probes::new(review.context, &toolchain, Default::default());
            probes.settle(review.trees()?.each_ref(), &review.change.in_subject, &mut choices.suites)?;
        }
        let suite = |(name, choice): (&str, &Choice)| {
            let (status, reason) = match choice {
                Choice::Idle(report) => (report.status.name(), report.reason.as_str()),
                Choice::Due(reason) => ("selected", reason.as_str()),
                Choice::Unsure => unreachable!("it is settled above"),
            };
            Intention { name: name.into(), status, reason: reason.into() }
        };
        let declared = choices.gates.iter().map(|(gate, reason)| {
            let when = if gate.after_merge { "after the merge; " } else { "" };
            Intention { name: gate.name.clone(), status: gate.kind().name(), reason: format!("{when}{reason}") }
        });
        let approvals = review.approvals().into_iter();
        let approvals =
            approvals.map(|gate| Intention { name: gate.name, status: gate.kind.name(), reason: gate.detail });
        Ok(DryRun {
            base: (!request.is_single()).then(|| review.sides[0].record.clone()),
            head: review.sides[1].record.clone(),
            changed: review.changed.iter().cloned().collect(),
            suites: choices.named().map(suite).collect(),
            gates: approvals.chain(declared).collect(),
        })
    })
}
