//! `audit` and `check`: from two sources to evidence.

use crate::acceptance::Acceptances;
use crate::output::{Output, Written};
use crate::probes::{Attempt, Failure, Probes};
use crate::reach::Change;
use crate::traced_reach::{ChangedLines, Reach};
use crate::{Context, Result, inputs, sides};
use pinproof_core::{Budget, Check, Outcome, Plan, UserCase};
use pinproof_reports::{
    Environment, Evidence, Finding, InputHashes, SCHEMA_VERSION, SuiteReport, SuiteStatus, Verdict,
};
use pinproof_scratch::build::{Executable, Platform, Toolchain};
use pinproof_scratch::source::SubjectTree;
use std::collections::BTreeSet;
use std::path::PathBuf;
use std::time::Instant;

/// Sources as the user named them; `None` is the default.
pub enum Trees {
    Two { base: Option<String>, head: Option<String> },
    One(Option<String>),
}

pub enum Selection {
    /// The suites whose inputs the change touches.
    Touched,
    All,
    Named(Vec<String>),
}

pub struct Audit {
    pub trees: Trees,
    pub selection: Selection,
    pub inputs: Vec<PathBuf>,
    pub seed: u64,
    pub budget: Budget,
    pub exact: bool,
    pub approve: Option<String>,
    pub cmake_args: Vec<String>,
    pub platform: Platform,
    /// The ops that the run is narrowed to; empty for all.
    pub ops: Vec<String>,
    pub out: Option<PathBuf>,
}

struct Session<'a> {
    context: &'a Context<'a>,
    request: &'a Audit,
    trees: [&'a SubjectTree; 2],
    change: Change<'a>,
    acceptances: &'a Acceptances,
    output: &'a Output,
    findings: Vec<Finding>,
}

impl Audit {
    /// Comes before all else, the cache included, so that no failure leaves an earlier run's verdict behind.
    pub fn claim_output(&self, checks: &[&dyn Check]) -> Result<Output> {
        let command = if matches!(self.trees, Trees::One(_)) { "check" } else { "audit" };
        Output::begin(self.out.as_deref(), command, &checks.iter().map(|check| check.name()).collect::<Vec<_>>())
    }
}

pub fn audit(context: &Context, request: &Audit, output: &Output) -> Result<Written> {
    let is_single = matches!(request.trees, Trees::One(_));
    output.remember_as_last_run(context.cache)?;
    let selected = match &request.selection {
        Selection::Named(names) => names.iter().map(|name| context.check(name)).collect::<Result<_>>()?,
        Selection::Touched | Selection::All => context.checks.to_vec(),
    };
    let inputs = inputs::read(&request.inputs, &selected)?;
    let acceptances = Acceptances::load()?;
    let cmake_options = [context.subject.cmake_options(), request.cmake_args.clone()].concat();
    let toolchain = Toolchain::detect(cmake_options, request.platform.clone())?;
    context.progress.stage("reading the sources", 0);
    let sides = sides::resolve_both(context, &request.trees)?;

    let trees = sides.each_ref().map(|side| &side.snapshot.subject);
    let is_forced = |check: &dyn Check| {
        is_single || !matches!(request.selection, Selection::Touched) || inputs.contains_key(check.name())
    };
    let changed = trees[0].files.changed_paths(&trees[1].files);
    let may_differ = |check: &dyn Check| changed.iter().any(|path| check.may_read(path));
    let to_build: Vec<_> = selected.iter().copied().filter(|check| is_forced(*check) || may_differ(*check)).collect();
    let mut probes = Probes::new(context, &toolchain);
    if !to_build.is_empty() {
        probes.build(&trees, &to_build)?;
    }
    let change = Change::between(&sides);
    let mut session =
        Session { context, request, trees, change, acceptances: &acceptances, output, findings: Vec::new() };
    let mut suites = Vec::new();
    for &check in context.checks {
        let is_among = |checks: &[&dyn Check]| checks.iter().any(|other| other.name() == check.name());
        suites.push(if !is_among(&selected) {
            SuiteReport::idle(check.name(), SuiteStatus::NotSelected, "not named by --suite")
        } else if !is_among(&to_build) || (!is_forced(check) && session.is_untouched(check, &probes)) {
            SuiteReport::idle(check.name(), SuiteStatus::Unchanged, "it is built from the same files on both sides")
        } else {
            let reason = if is_forced(check) { "asked for" } else { "its inputs changed" };
            session.run(check, reason, inputs.get(check.name()).map_or(&[], Vec::as_slice), &mut probes)?
        });
    }

    let Session { mut findings, change, .. } = session;
    findings.iter_mut().for_each(|finding| acceptances.explain(finding));
    findings.sort_by_cached_key(|finding| {
        (finding.inputs.is_empty(), finding.class, finding.suite.clone(), finding.signature.clone())
    });
    let mut evidence = Evidence {
        schema_version: SCHEMA_VERSION,
        verdict: Verdict::Inconclusive,
        seed: request.seed,
        exact: request.exact,
        environment: environment(&toolchain),
        base: (!is_single).then(|| sides[0].record.clone()),
        head: sides[1].record.clone(),
        suites,
        gates: acceptances.gates(&sides, &findings, request.approve.as_deref())?,
        findings,
        mutants: Vec::new(),
        uncovered: change.uncovered(),
        change_unexamined: change.is_unexamined(),
    };
    evidence.judge();
    output.write(evidence)
}

impl Session<'_> {
    fn is_untouched(&self, check: &dyn Check, probes: &Probes) -> bool {
        let may_hide = |path: &String| self.trees.iter().any(|tree| probes.may_hide_code(tree, check, path));
        probes.pair(self.trees, check).is_ok_and(|[base, head]| base.inputs == head.inputs)
            && !self.change.in_subject.iter().any(may_hide)
    }

    /// Which changed code the run reached. A run with a finding that blocks has shown enough.
    fn trace(&self, check: &dyn Check, plan: &Plan, outcome: &Outcome, probes: &Probes) -> Result<Attempt<Reach>> {
        let is_settled = outcome.failure.is_some() || outcome.findings.iter().any(|finding| finding.blocks(plan.exact));
        let files = if check.is_traced() && !is_settled { &self.change.in_subject } else { &BTreeSet::new() };
        let traced = match probes.traced(self.trees[1], check, files)? {
            Ok(Some(traced)) => traced,
            other => return Ok(other.map(|_| Ok(Reach::default()))),
        };
        let lines = ChangedLines::of(&traced, |path| self.change.texts(path, self.context.cache));
        let is_enough = || traced.entered().is_ok_and(|entered| !lines.awaits_more(&entered));
        let rehearsed =
            if is_enough() { Ok(()) } else { check.rehearse(plan, &traced.executable, outcome.cases, &is_enough) };
        let entered = traced.entered()?;
        Ok(Ok(rehearsed.map(|()| lines.reach(&entered))))
    }

    fn run(
        &mut self,
        check: &dyn Check,
        reason: &str,
        inputs: &[UserCase],
        probes: &mut Probes,
    ) -> Result<SuiteReport> {
        let result = probes.widening(|probes| {
            let sides = match probes.pair(self.trees, check) {
                Ok(sides) => sides,
                Err(failure) => return Ok(Err(failure)),
            };
            let plan = Plan {
                sides: &sides,
                single_tree: matches!(self.request.trees, Trees::One(_)),
                seed: self.request.seed,
                budget: self.request.budget,
                exact: self.request.exact,
                constants: &self.change.constants(&sides, self.context.cache),
                ops: &self.request.ops,
                inputs,
                accepted: &self.acceptances.for_check(self.context, check, &sides, probes)?,
                progress: self.context.progress,
            };
            let started = Instant::now();
            let outcome = match check.run(&plan) {
                Ok(outcome) => outcome,
                Err(error) => return Ok(Ok(Err(error))),
            };
            let elapsed = started.elapsed();
            let reach = self.trace(check, &plan, &outcome, probes)?;
            Ok(reach.map(|reach| reach.map(|reach| (outcome, reach, elapsed, sides))))
        })?;
        let (mut outcome, reach, elapsed, sides) = match result {
            Ok(ran) => ran,
            Err(Failure { reason, log }) => {
                self.output.write_log(check.name(), &format!("{reason}\n\n{log}"))?;
                return Ok(SuiteReport::idle(check.name(), SuiteStatus::Failed, reason));
            }
        };
        outcome.caveats.extend(reach.caveat());
        if outcome.failure.is_none() {
            self.change.examined_by(&sides, reach);
        }
        self.findings.extend(outcome.findings);
        let status = if outcome.failure.is_some() { SuiteStatus::Failed } else { SuiteStatus::Ran };
        Ok(SuiteReport {
            cases: outcome.cases,
            seconds: elapsed.as_millis() as f64 / 1000.0,
            features: outcome.counts,
            measurements: outcome.measurements,
            caveats: outcome.caveats,
            unusable_inputs: outcome.unusable_inputs.into_iter().collect(),
            input_hashes: Some(input_hashes(&sides)),
            ..SuiteReport::idle(check.name(), status, outcome.failure.unwrap_or(reason.into()))
        })
    }
}

fn input_hashes([base, head]: &[Executable; 2]) -> InputHashes {
    InputHashes { base: base.inputs.to_string(), head: head.inputs.to_string() }
}

fn environment(toolchain: &Toolchain) -> Environment {
    let Platform { target, runner, device } = toolchain.platform.clone();
    Environment {
        target,
        runner,
        device,
        pinproof: env!("CARGO_PKG_VERSION").into(),
        compiler: toolchain.versions[0].clone(),
        flags: toolchain.cmake_options.clone(),
        cpu: toolchain.cpu.clone(),
        os: format!("{}-{}", std::env::consts::OS, std::env::consts::ARCH),
    }
}
