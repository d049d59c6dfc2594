//! The suites that run cases: each is reused, found unchanged, or built and run.

use crate::Result;
use crate::acceptance::Acceptances;
use crate::checked::Checked;
use crate::corpus::{self, Corpus};
use crate::inputs::Inputs;
use crate::probes::Probes;
use crate::request::Claim;
use crate::reuse::Shelf;
use crate::review::Review;
use crate::selection::{Choice, MAY_DIFFER};
use crate::session::Session;
use pinproof_core::Check;
use pinproof_reports::SuiteStatus;
use pinproof_scratch::build::Toolchain;

/// A check that ran is reported with the reason for its choice.
pub fn carry_out(choice: Choice, run: impl FnOnce() -> Result<Checked>) -> Result<Checked> {
    let reason = match choice {
        Choice::Idle(report) => return Ok((*report).into()),
        Choice::Due(reason) => reason,
        Choice::Unsure => MAY_DIFFER.into(),
    };
    let mut checked = run()?;
    if checked.report.status == SuiteStatus::Ran {
        checked.report.reason = reason;
    }
    Ok(checked)
}

#[derive(Clone, Copy)]
pub struct Suites<'a> {
    pub review: &'a Review<'a>,
    pub claim: &'a Claim,
    pub toolchain: &'a Toolchain,
    pub inputs: &'a Inputs,
    pub acceptances: &'a Acceptances,
}

impl<'a> Suites<'a> {
    pub fn run(&self, mut choices: Vec<(&'a dyn Check, Choice)>) -> Result<Vec<Checked>> {
        let (Self { review, claim, toolchain, acceptances, .. }, mut plans) = (*self, Vec::new());
        let inputs_of = |check: &dyn Check| self.inputs.get(check.name()).map_or(&[][..], Vec::as_slice);
        for (check, choice) in &mut choices {
            let (mut corpus, mut shelf, mut reused) = (Corpus::default(), None, None);
            if !choice.is_idle() {
                corpus = corpus::read(*check, review.request, &claim.output)?;
                shelf = Shelf::of(review, *check, toolchain, (inputs_of(*check), &corpus.cases), acceptances);
            }
            if let (Some(_), Choice::Unsure) = (&claim.since, &choice)
                && let Some(report) = shelf.as_ref().and_then(Shelf::recall_unchanged)
            {
                (*choice, shelf) = (Choice::Idle(Box::new(report)), None);
            }
            if let (Some(since), false) = (&claim.since, choice.is_idle()) {
                let shows_all = |kept: &Checked| {
                    since.findings_of(*check).all(|old| kept.findings.iter().any(|own| own.id == old.id))
                };
                reused = shelf.as_ref().and_then(Shelf::recall).filter(shows_all);
                corpus.cases.extend(since.cases_of(*check));
            }
            if let Some(Checked { report, .. }) = &mut reused {
                report.reused = true;
                *choice = Choice::Idle(Box::new(report.clone()));
            }
            plans.push((corpus, shelf, reused));
        }

        let trees = choices.iter().any(|(_, choice)| !choice.is_idle()).then(|| review.trees()).transpose()?;
        let mut probes = Probes::new(review.context, toolchain, review.changed.clone());
        if let Some(trees) = trees.as_ref().map(<[_; 2]>::each_ref) {
            probes.build_due(trees, &review.change.in_subject, &mut choices)?;
        }
        let (mut all, due) = (Vec::new(), choices.iter().filter(|(_, choice)| !choice.is_idle()).count());
        for ((check, choice), (corpus, shelf, reused)) in choices.into_iter().zip(plans) {
            let run = || {
                let trees = trees.as_ref().expect("they are read if a suite is due").each_ref();
                Session { review, trees, acceptances, output: &claim.output, due }.run(
                    check,
                    inputs_of(check),
                    &corpus.cases,
                    &mut probes,
                )
            };
            let mut checked = reused.map_or_else(|| carry_out(choice, run), Ok)?;
            shelf.filter(|_| !checked.report.reused).map(|shelf| shelf.keep(&checked)).transpose()?;
            checked.report.caveats.extend(corpus.caveats);
            all.push(checked);
        }
        Ok(all)
    }
}
