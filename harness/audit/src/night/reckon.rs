//! Holding a night's findings against the memory: which causes are new, known or gone.
//!
//! Once base has moved on, yesterday's regression is on both sides. So each cause keeps the tree that it differs
//! from, and cases are replayed between that tree and tonight's head. Nothing is concluded from a replay that failed.

use super::memory::{Cause, Memory};
use super::tonight::Tonight;
use crate::acceptance::{Acceptance, shown_by};
use pinproof_reports::{Class, Evidence, Finding, Novelty, Remembered, Side, SuiteReport, SuiteStatus};

/// How often the case of an unstable cause must show nothing before that is gone.
const UNSTABLE_TRIES: usize = 5;

/// For each of some findings, all that its case shows between a base and a head; `None` if it could not be run.
/// Without a base, head is on both sides.
pub type Replay<'a> = &'a dyn Fn(Option<&Side>, &Side, &[&Finding]) -> Vec<Option<Vec<Finding>>>;

pub struct Reckoning<'a> {
    pub memory: &'a Memory,
    pub tonight: &'a Tonight,
    pub exact: bool,
    pub acceptance_of: &'a dyn Fn(&str) -> Option<&'a Acceptance>,
    pub replay: Replay<'a>,
}

#[derive(Default)]
pub struct Reckoned {
    /// Those that are new, returning or known say so.
    pub findings: Vec<Finding>,
    /// The causes from earlier nights, by what has become of them.
    pub standing: Vec<Cause>,
    pub unchecked: Vec<Cause>,
    pub gone: Vec<Cause>,
    /// Each with its suite.
    pub caveats: Vec<(String, String)>,
}

/// What tonight tells of a cause.
struct Traced<'a> {
    cause: &'a Cause,
    shown: Option<Finding>,
    was_replayed: bool,
}

pub fn is_same(one: Option<&Side>, other: Option<&Side>) -> bool {
    one.map(|side| &side.tree) == other.map(|side| &side.tree)
}

impl Cause {
    pub fn base(&self) -> Option<&Side> {
        self.remembered.base.as_ref()
    }

    /// A fault of one tree alone shows as one that both sides have.
    fn is_shown_by(&self, finding: &Finding, exact: bool) -> bool {
        finding.id == self.finding.id && (self.base().is_none() || finding.class.blocks(exact))
    }

    /// As it shows now. A single replay cannot tell that a side has become stable.
    fn shown_as(&self, shown: &Finding) -> Finding {
        let keeps_class = self.base().is_none() || self.finding.class == Class::Unstable;
        let remembered = Some(Remembered { novelty: Novelty::Known, ..self.remembered.clone() });
        Finding { class: if keeps_class { self.finding.class } else { shown.class }, remembered, ..shown.clone() }
    }
}

impl Reckoning<'_> {
    /// A cause that has been accepted is followed no further.
    pub fn of_night(&self, evidence: &Evidence) -> Reckoned {
        let mut open = Vec::from_iter(self.memory.causes.iter().filter(|cause| !self.is_accepted(&cause.finding)));
        let mut reckoned = Reckoned::default();
        for suite in &evidence.suites {
            let findings = Vec::from_iter(evidence.findings.iter().filter(|own| own.suite == suite.name).cloned());
            if suite.status == SuiteStatus::Ran || !findings.is_empty() {
                let causes = Vec::from_iter(open.extract_if(.., |cause| cause.finding.suite == suite.name));
                self.add_suite(suite, findings, &causes, &mut reckoned);
            }
        }
        reckoned.unchecked.extend(open.into_iter().cloned());
        reckoned.findings.sort_by_key(|finding| (finding.inputs.is_empty(), finding.class));
        reckoned
    }

    /// An acceptance is no waiver for its id: the accepted trees must give the same on this case.
    fn is_accepted(&self, finding: &Finding) -> bool {
        let Some(Acceptance { shown, base, head, .. }) = (self.acceptance_of)(&finding.id) else { return false };
        let is_alike = |then: &Finding| then.id == finding.id && then.head.summary == finding.head.summary;
        *shown == Some(shown_by(finding))
            || (self.replay)(Some(base), head, &[finding]).iter().flatten().flatten().any(is_alike)
    }

    fn add_suite(&self, suite: &SuiteReport, mut findings: Vec<Finding>, causes: &[&Cause], reckoned: &mut Reckoned) {
        recognise_undone(suite, causes, &mut findings);
        let mut bases = Vec::<Option<&Side>>::new();
        let origin = self.memory.origin.as_ref().filter(|_| self.tonight.follows);
        for base in causes.iter().map(|cause| cause.base()).chain(origin.map(Some)) {
            bases.extend(bases.iter().all(|other| !is_same(*other, base)).then_some(base));
        }
        // The oldest comes last, once it is known which causes still stand.
        bases.sort_by_key(|base| is_same(*base, origin));
        let traced = causes.iter().map(|cause| Traced {
            cause,
            shown: self.met_again(cause, &mut findings),
            was_replayed: false,
        });
        let mut traced = Vec::from_iter(traced);
        for base in bases {
            let standing = Vec::from_iter(traced.iter().filter_map(|traced| Some(traced.shown.as_ref()?.id.clone())));
            let mut own = Vec::from_iter(traced.iter_mut().filter(|traced| is_same(traced.cause.base(), base)));
            self.replay_causes(base, &mut own);
            if let Some(base) = base.filter(|_| !is_same(base, self.tonight.base.as_ref())) {
                let caveat = self.recognise_old(
                    base,
                    is_same(Some(base), origin).then_some(&standing[..]),
                    &mut own,
                    &mut findings,
                );
                reckoned.caveats.extend(caveat.map(|caveat| (suite.name.clone(), caveat)));
            }
        }
        for finding in findings.iter_mut().filter(|finding| finding.remembered.is_none() && finding.blocks(self.exact))
        {
            finding.remembered = Some(self.first_report(finding, self.tonight.base.as_ref()));
        }
        for Traced { cause, shown, was_replayed } in traced {
            let Some(finding) = shown else {
                if was_replayed { &mut reckoned.gone } else { &mut reckoned.unchecked }.push(cause.clone());
                continue;
            };
            reckoned.standing.push(Cause { finding: Finding { remembered: None, ..finding.clone() }, ..cause.clone() });
            findings.retain(|other| other.id != finding.id || other.remembered.is_some());
            findings.extend(findings.iter().all(|other| other.id != finding.id).then_some(finding));
        }
        reckoned.findings.extend(findings);
    }

    fn first_report(&self, finding: &Finding, base: Option<&Side>) -> Remembered {
        let novelty = if self.memory.gone.contains(&finding.id) { Novelty::Returning } else { Novelty::New };
        let first_head = self.tonight.head.clone();
        Remembered { novelty, base: base.cloned(), first_head, commit: None, origin: String::new() }
    }

    /// Takes the finding that is this cause itself. Against a base that already has the cause, the same id is
    /// another change at the same site; and one that has grown worse is news too.
    fn met_again(&self, cause: &Cause, findings: &mut Vec<Finding>) -> Option<Finding> {
        let base_has_it = self.tonight.follows && !is_same(cause.base(), self.tonight.base.as_ref());
        let is_it = |finding: &Finding| {
            let is_no_news = finding.base_unstable
                || !finding.class.blocks(self.exact)
                || (!base_has_it && finding.class >= cause.finding.class);
            cause.is_shown_by(finding, self.exact) && is_no_news
        };
        Some(cause.shown_as(&findings.remove(findings.iter().position(is_it)?)))
    }

    fn replay_causes(&self, base: Option<&Side>, causes: &mut [&mut Traced]) {
        let tries = |cause: &Cause| if cause.finding.class == Class::Unstable { UNSTABLE_TRIES } else { 1 };
        let unseen = Vec::from_iter(causes.iter_mut().filter(|traced| traced.shown.is_none()));
        let cases = Vec::from_iter(unseen.iter().flat_map(|traced| vec![&traced.cause.finding; tries(traced.cause)]));
        let mut replays = (self.replay)(base, &self.tonight.head, &cases).into_iter();
        for traced in unseen {
            let (cause, own) = (traced.cause, Vec::from_iter(replays.by_ref().take(tries(traced.cause))));
            let again = own.iter().flatten().flatten().find(|other| cause.is_shown_by(other, self.exact));
            traced.shown = again.map(|again| cause.shown_as(&with_case_of(&cause.finding, again)));
            traced.was_replayed = own.iter().all(Option::is_some);
        }
    }

    /// A fault on both of tonight's sides that an older tree lacks is a cause that is known, or one that earlier
    /// nights have missed. Only the oldest tree tells of the latter, and comes with the ids of the `standing` causes.
    /// Returns a caveat if a case could not be tried.
    fn recognise_old(
        &self,
        base: &Side,
        standing: Option<&[String]>,
        causes: &mut [&mut Traced],
        findings: &mut Vec<Finding>,
    ) -> Option<String> {
        let old = Vec::from_iter(findings.extract_if(.., |finding| finding.class == Class::Preexisting));
        let replays = (self.replay)(Some(base), &self.tonight.head, &Vec::from_iter(&old));
        let untried = replays.iter().filter(|replay| replay.is_none()).count();
        for (finding, replay) in old.into_iter().zip(replays) {
            let (replay, mut is_explained) = (replay.unwrap_or_default(), false);
            for other in &replay {
                let again = Finding { count: finding.count, after: finding.after.clone(), ..other.clone() };
                let is_known = standing.is_some_and(|ids| ids.contains(&other.id));
                if let Some(traced) = causes.iter_mut().find(|traced| traced.cause.is_shown_by(other, self.exact)) {
                    traced.shown.get_or_insert(traced.cause.shown_as(&again));
                } else if standing.is_none() || other.class != Class::Regressed || self.is_accepted(other) {
                    continue;
                } else if !is_known && findings.iter().all(|own| own.id != other.id) {
                    findings.push(Finding { remembered: Some(self.first_report(other, Some(base))), ..again });
                }
                is_explained = true;
            }
            let is_older = replay.iter().any(|other| other.id == finding.id);
            findings.extend((is_older || !is_explained).then_some(finding));
        }
        let name = base.name();
        (untried > 0)
            .then(|| format!("{untried} preexisting findings could not be tried on {name:.12}, which may lack them"))
    }
}

/// To take a change back is a change from last night's head too, and must not fail the night. A finding's case
/// cannot tell that, since it may stand for a second change at its site; only the suite's files can.
fn recognise_undone(suite: &SuiteReport, causes: &[&Cause], findings: &mut [Finding]) {
    let Some(inputs) = &suite.input_hashes else { return };
    for finding in findings.iter_mut().filter(|own| own.class == Class::Changed && own.blocks(false)) {
        let is_undone = |cause: &&&Cause| {
            cause.base_inputs.as_ref() == Some(&inputs.head) && cause.finding.signature.site == finding.signature.site
        };
        if let Some(cause) = causes.iter().find(is_undone) {
            (finding.class, finding.note) = (Class::Fixed, Some(format!("it undoes {}", cause.finding.id)));
        }
    }
}

/// A remembered finding, with the results of its replay.
fn with_case_of(remembered: &Finding, again: &Finding) -> Finding {
    Finding { class: again.class, base: again.base.clone(), head: again.head.clone(), ..remembered.clone() }
}
