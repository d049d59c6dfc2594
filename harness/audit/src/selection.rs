//! Which suites and gates a change calls for, and why. Nothing here builds, so `verify` can ask too.

use crate::review::Review;
use crate::{Error, Result, Selection};
use pinproof_core::{Check, Inspection, Need};
use pinproof_project::config::{DeclaredGate, any_matches};
use pinproof_reports::{GUARDS, SuiteReport, SuiteStatus};
use pinproof_scratch::build::Toolchain;

pub const UNCHANGED: &str = "it is built from the same files on both sides";
pub const MAY_DIFFER: &str = "it may be built from files that changed";
const NOT_FUZZED: &str = "it is not fuzzed";
const ONLY_ON_REQUEST: &str = "it runs only if --suite or a rule names it";
const NOT_NAMED: &str = "not named by --suite";

pub enum Choice {
    Idle(Box<SuiteReport>),
    /// It runs, for this reason.
    Due(String),
    /// It runs if its probe is built from other files on the two sides, which only the compiler can tell.
    Unsure,
}

/// The checks in the order of the evidence.
pub struct Choices<'a> {
    pub suites: Vec<(&'a dyn Check, Choice)>,
    pub inspections: Vec<(&'a dyn Inspection, Choice)>,
    pub guards: Choice,
    pub gates: Vec<(&'a DeclaredGate, String)>,
}

impl Choice {
    pub fn idle(name: &str, status: SuiteStatus, reason: impl Into<String>) -> Self {
        Self::Idle(Box::new(SuiteReport::idle(name, status, reason)))
    }

    pub fn is_idle(&self) -> bool {
        matches!(self, Self::Idle(_))
    }
}

impl Choices<'_> {
    pub fn named(&self) -> impl Iterator<Item = (&'static str, &Choice)> {
        let suites = self.suites.iter().map(|(check, choice)| (check.name(), choice));
        let inspections = self.inspections.iter().map(|(check, choice)| (check.name(), choice));
        suites.chain(inspections).chain([(GUARDS, &self.guards)])
    }
}

/// "a changed", or "a and 3 more changed"; `None` for no path.
pub fn changed<'a>(mut paths: impl Iterator<Item = &'a String>) -> Option<String> {
    let first = paths.next()?;
    Some(match paths.count() {
        0 => format!("{first} changed"),
        more => format!("{first} and {more} more changed"),
    })
}

impl<'a> Review<'a> {
    /// `has_inputs` tells the suites that the user has given cases for.
    pub fn choose(&self, toolchain: &Toolchain, has_inputs: impl Fn(&str) -> bool) -> Result<Choices<'a>> {
        let suites =
            self.context.checks.iter().map(|check| (*check, self.suite(*check, toolchain, has_inputs(check.name()))));
        let inspections =
            self.policy.inspections.iter().map(|check| Ok((&**check, self.inspection(&**check, toolchain)?)));
        let mut choices = Choices {
            suites: suites.collect(),
            inspections: inspections.collect::<Result<_>>()?,
            guards: self.guards(),
            gates: self.policy.gates.iter().filter_map(|gate| Some((gate, self.need_of_gate(gate)?))).collect(),
        };
        if self.request.guided {
            self.narrow_to_fuzzed(&mut choices);
        }
        let applies = |choice: &Choice| !matches!(choice, Choice::Idle(report) if matches!(report.status, SuiteStatus::NotApplicable | SuiteStatus::NotSelected));
        let has_own_checks = self.policy.guards.test.is_some()
            || (!self.policy.gates.is_empty() && !self.request.names_suites())
            || self.policy.suites.iter().any(|suite| self.request.admits(suite.name()))
            || choices.inspections.iter().any(|(check, choice)| !check.builds() && applies(choice));
        self.check_use_of_model(&choices)?;
        match self.lacks().first() {
            Some(lack) if self.request.guided => Err(Error::Usage(lack.clone())),
            Some(lack) if !has_own_checks && self.sides.iter().any(|side| side.fetch_failure.is_some()) => {
                Err(Error::Usage(lack.clone()))
            }
            Some(lack) if !has_own_checks => {
                Err(Error::Usage(format!("{lack}. For any other project, `pinproof init` writes a suite")))
            }
            _ => Ok(choices),
        }
    }

    /// Leaves only the suites that are fuzzed. Between equal subjects, nothing would be due, so all of those are.
    fn narrow_to_fuzzed(&self, choices: &mut Choices<'a>) {
        let left_out = |name: &str| Choice::idle(name, SuiteStatus::NotSelected, NOT_FUZZED);
        let is_same = self.sides[0].record.subject_tree == self.sides[1].record.subject_tree;
        for (check, choice) in &mut choices.suites {
            match choice {
                _ if !check.is_fuzzed() => *choice = left_out(check.name()),
                Choice::Idle(report) if is_same && report.status == SuiteStatus::Unchanged => {
                    *choice = Choice::Due("the tree is fuzzed against itself".into())
                }
                _ => {}
            }
        }
        choices.inspections.iter_mut().for_each(|(check, choice)| *choice = left_out(check.name()));
        (choices.guards, choices.gates) = (left_out(GUARDS), Vec::new());
    }

    fn check_use_of_model(&self, choices: &Choices) -> Result<()> {
        let users = Vec::from_iter(choices.suites.iter().filter(|(check, _)| check.uses_model()));
        let is_left_out =
            |choice: &Choice| matches!(choice, Choice::Idle(report) if report.status != SuiteStatus::Failed);
        if self.request.platform.model.is_none() || users.iter().any(|(_, choice)| !is_left_out(choice)) {
            return Ok(());
        }
        let names = Vec::from_iter(users.iter().map(|(check, _)| check.name())).join(", ");
        Err(Error::Usage(format!("--model would not be used: this run has none of the suites that load one ({names})")))
    }

    /// Why a suite runs whatever its inputs are.
    fn force(&self, name: &str) -> Option<String> {
        self.request.forces_suites().then(|| "asked for".into()).or_else(|| self.rule_for(name))
    }

    fn rule_for(&self, name: &str) -> Option<String> {
        let rules: Vec<_> = self.policy.rules.iter().filter(|rule| rule.suites.iter().any(|own| own == name)).collect();
        let paths = self.changed.iter().filter(|path| rules.iter().any(|rule| any_matches(&rule.paths, path)));
        changed(paths).map(|changed| format!("a rule adds it: {changed}"))
    }

    /// What keeps a check of the subject from running.
    fn without_subject(&self, name: &str) -> Option<Choice> {
        let reason = format!("neither side has {}", self.context.subject.name());
        match &self.lacks()[..] {
            [] => None,
            [lack] => Some(Choice::idle(name, SuiteStatus::Failed, lack)),
            [_, lack] if self.sides[1].fetch_failure.is_some() => Some(Choice::idle(name, SuiteStatus::Failed, lack)),
            _ => Some(Choice::idle(name, SuiteStatus::NotApplicable, reason)),
        }
    }

    fn suite(&self, check: &dyn Check, toolchain: &Toolchain, has_inputs: bool) -> Choice {
        let (name, own) = (check.name(), self.context.project_suite(check).map(|suite| &suite.script.definition));
        let [base, head] = self.sides.each_ref().map(|side| &side.snapshot.subject);
        let is_requested = self.request.admits(name) && (self.request.names_suites() || self.rule_for(name).is_some());
        if check.is_timed() && !is_requested {
            return Choice::idle(name, SuiteStatus::NotSelected, ONLY_ON_REQUEST);
        }
        if !self.request.admits(name) {
            return Choice::idle(name, SuiteStatus::NotSelected, NOT_NAMED);
        }
        if let Some(choice) = self.without_subject(name).filter(|_| own.is_none()) {
            return choice;
        }
        if let Some(obstacle) = check.obstacle(base, toolchain).or(check.obstacle(head, toolchain)) {
            let is_lost = check.obstacle(base, toolchain).is_none();
            let status =
                if self.request.names_suites() || is_lost { SuiteStatus::Failed } else { SuiteStatus::NotApplicable };
            return Choice::idle(name, status, obstacle);
        }
        let has_model = check.uses_model() && self.request.platform.model.is_some();
        if let Some(reason) = self.force(name).or((has_inputs || has_model).then(|| "asked for".into())) {
            return Choice::Due(reason);
        }
        let in_subject = base.files.changed_paths(&head.files);
        let Some(own) = own else {
            let may_differ = in_subject.iter().any(|path| check.may_read(path));
            return match (may_differ, in_subject.iter().any(|path| check.is_called_for_by(path))) {
                (false, _) => Choice::idle(name, SuiteStatus::Unchanged, UNCHANGED),
                (true, false) => {
                    Choice::idle(name, SuiteStatus::NotSelected, "what changed is for other suites to examine")
                }
                (true, true) => Choice::Unsure,
            };
        };
        let linked =
            own.link.as_ref().filter(|_| !in_subject.is_empty()).map(|name| format!("it links {name}, which changed"));
        let reason = changed(self.changed.iter().filter(|path| own.is_about(path))).or(linked);
        reason.map_or_else(|| Choice::idle(name, SuiteStatus::Unchanged, "nothing in its `paths` changed"), Choice::Due)
    }

    fn inspection(&self, check: &dyn Inspection, toolchain: &Toolchain) -> Result<Choice> {
        let name = check.name();
        if !self.request.admits(name) {
            return Ok(Choice::idle(name, SuiteStatus::NotSelected, NOT_NAMED));
        }
        if let Some(choice) = self.without_subject(name).filter(|_| check.builds()) {
            return Ok(choice);
        }
        Ok(match (check.need(&self.scene(check, toolchain))?, self.force(name)) {
            (Need::NotApplicable(reason), _) => Choice::idle(name, SuiteStatus::NotApplicable, reason),
            (Need::Due(reason), _) | (_, Some(reason)) => Choice::Due(reason),
            (Need::Unchanged(reason), None) => Choice::idle(name, SuiteStatus::Unchanged, reason),
        })
    }

    /// Whether guards are broken also where survivors only advise.
    pub fn samples_guards(&self) -> bool {
        self.request.guards || (!self.request.names_suites() && self.rule_for(GUARDS).is_some())
    }

    fn guards(&self) -> Choice {
        let blocking = || changed(self.changed.iter().filter(|path| self.policy.guards.blocks_in(path)));
        let by_policy = || self.rule_for(GUARDS).or_else(blocking).filter(|_| !self.request.names_suites());
        let reason = self.request.guards.then(|| "asked for".into()).or_else(by_policy);
        reason.map_or_else(|| Choice::idle(GUARDS, SuiteStatus::NotSelected, NOT_NAMED), Choice::Due)
    }

    fn need_of_gate(&self, gate: &DeclaredGate) -> Option<String> {
        match &gate.paths[..] {
            _ if self.request.is_single() => None,
            [] => Some("it applies to every change".into()),
            _ if matches!(self.request.selection, Selection::All) => Some("asked for".into()),
            paths => changed(self.changed.iter().filter(|path| any_matches(paths, path))),
        }
    }
}
