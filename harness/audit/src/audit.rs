//! `audit` and `check`: from two sources to evidence.

use crate::acceptance::Acceptances;
use crate::guards::InAudit;
use crate::output::{Output, Written};
use crate::policy::{Local, Policy};
use crate::probes::Probes;
use crate::reach::Change;
use crate::session::Session;
use crate::sides::{self, Resolved, Tree};
use crate::{Context, Error, Result, inputs};
use pinproof_core::{Budget, Check};
use pinproof_reports::{Environment, Evidence, SCHEMA_VERSION, SuiteReport, SuiteStatus, Verdict};
use pinproof_scratch::build::{Platform, Toolchain};
use std::path::PathBuf;

const UNCHANGED: &str = "it is built from the same files on both sides";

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
    /// Whether the `guards` suite was asked for.
    pub guards: bool,
    pub inputs: Vec<PathBuf>,
    pub seed: u64,
    pub budget: Budget,
    pub exact: bool,
    pub approve: Option<String>,
    pub cmake_args: Vec<String>,
    pub platform: Platform,
    /// The ops that the run is narrowed to; empty for all.
    pub ops: Vec<String>,
    pub config: Option<PathBuf>,
    pub out: Option<PathBuf>,
}

impl Audit {
    /// Comes before all else, the cache included, so that no failure leaves an earlier run's verdict behind.
    pub fn claim_output(&self, command: &str) -> Result<Output> {
        Output::begin(self.out.as_deref(), command)
    }

    pub(crate) fn is_single(&self) -> bool {
        matches!(self.trees, Trees::One(_))
    }
}

pub fn audit(context: &Context, request: &Audit, output: &Output) -> Result<Written> {
    output.remember_as_last_run(context.cache)?;
    let (sides, policy) = open(context, request)?;
    let mut evidence =
        context.with_suites(&policy.suites, |context| gather(context, request, &sides, &policy, output))?;
    evidence.judge();
    Ok(Written { edited: sides[1].snapshot.edited.clone(), ..output.write(evidence)? })
}

/// The sides, and the pinproof.toml that counts for them.
pub(crate) fn open(context: &Context, request: &Audit) -> Result<([Resolved; 2], Policy)> {
    let local = Local::find(context, request.config.as_deref())?;
    context.progress.stage("reading the sources", 0);
    let sides = sides::resolve_both(context, &request.trees, local.as_ref())?;
    request.approve.iter().try_for_each(|approved| sides[1].check_approval(approved))?;
    let policy = Policy::choose(context, local, request.config.is_some(), &sides, request.approve.is_some())?;
    Ok((sides, policy))
}

pub(crate) fn toolchain(
    context: &Context,
    request: &Audit,
    sides: &[Resolved; 2],
    policy: &Policy,
) -> Result<Toolchain> {
    let cmake_options = [context.subject.cmake_options(), request.cmake_args.clone()].concat();
    policy.toolchain(sides, cmake_options, request.platform.clone())
}

fn gather(
    context: &Context,
    request: &Audit,
    sides: &[Resolved; 2],
    policy: &Policy,
    output: &Output,
) -> Result<Evidence> {
    let selected = match &request.selection {
        Selection::Named(names) => names.iter().map(|name| context.check(name)).collect::<Result<_>>()?,
        Selection::Touched | Selection::All => context.checks.to_vec(),
    };
    let roles = if request.is_single() { ["the tree"; 2] } else { ["--base", "--head"] };
    let lacks: Vec<String> =
        sides.iter().zip(roles).filter_map(|(side, role)| side.lack_of_subject(context, role)).collect();
    let needs_subject =
        policy.guards.test.is_none() && selected.iter().all(|check| context.project_suite(*check).is_none());
    if let (Some(lack), true) = (lacks.first(), needs_subject) {
        return Err(Error::Usage(format!("{lack}. For any other project, `pinproof init` writes a suite")));
    }
    let inputs = inputs::read(&request.inputs, &selected)?;
    let acceptances = Acceptances::load()?;
    let toolchain = toolchain(context, request, sides, policy)?;
    let trees =
        [&sides[0].tree(context, if request.is_single() { "head" } else { "base" })?, &sides[1].tree(context, "head")?];
    let change = Change::between(sides, |path| policy.owns(path));

    let is_forced = |check: &dyn Check| {
        request.is_single() || !matches!(request.selection, Selection::Touched) || inputs.contains_key(check.name())
    };
    // Why a suite need not even be built.
    let excuse = |check: &dyn Check| {
        let is_built_in = context.project_suite(check).is_none();
        let obstacle = trees.iter().find_map(|tree| check.obstacle(&tree.subject, &toolchain));
        let (status, reason) = match (&lacks[..], obstacle) {
            _ if selected.iter().all(|other| other.name() != check.name()) => {
                (SuiteStatus::NotSelected, "not named by --suite".into())
            }
            ([_, _], _) if is_built_in => {
                (SuiteStatus::NotApplicable, format!("neither side has {}", context.subject.name()))
            }
            ([lack], _) if is_built_in => (SuiteStatus::Failed, lack.clone()),
            (_, Some(obstacle)) if matches!(request.selection, Selection::Named(_)) => {
                (SuiteStatus::Failed, obstacle.into())
            }
            (_, Some(obstacle)) => (SuiteStatus::NotApplicable, obstacle.into()),
            _ if is_forced(check) || may_differ(context, check, trees, &change) => return None,
            _ if is_built_in => (SuiteStatus::Unchanged, UNCHANGED.into()),
            _ => (SuiteStatus::Unchanged, "nothing in its `paths` changed".into()),
        };
        Some(SuiteReport::idle(check.name(), status, reason))
    };
    let excuses: Vec<_> = context.checks.iter().map(|check| (*check, excuse(*check))).collect();
    let mut probes = Probes::new(context, &toolchain, change.in_project());
    probes.build(
        &trees,
        &Vec::from_iter(excuses.iter().filter(|(_, excuse)| excuse.is_none()).map(|(check, _)| *check)),
    )?;

    let (findings, gates) =
        (Vec::new(), [policy.gates.clone(), policy.probe_gates(sides, request.approve.is_some())].concat());
    let mut session = Session {
        context,
        request,
        trees,
        change,
        acceptances: &acceptances,
        output,
        findings,
        gates,
        ran: Vec::new(),
    };
    let mut suites = Vec::new();
    for (check, excuse) in excuses {
        suites.push(match excuse {
            Some(report) => report,
            None if !is_forced(check) && session.is_untouched(check, &probes) => {
                SuiteReport::idle(check.name(), SuiteStatus::Unchanged, UNCHANGED)
            }
            None => {
                let reason = if is_forced(check) { "asked for" } else { "its inputs changed" };
                session.run(check, reason, inputs.get(check.name()).map_or(&[], Vec::as_slice), &mut probes)?
            }
        });
    }

    let score = InAudit { session: &session, sides, policy, toolchain: &toolchain, inputs: &inputs }.run()?;
    suites.insert(context.checks.len() - context.project_suites.len(), score.report);

    let Session { mut findings, change, mut gates, .. } = session;
    findings.iter_mut().for_each(|finding| acceptances.explain(finding));
    findings.sort_by_cached_key(|finding| {
        (finding.inputs.is_empty(), finding.class, finding.suite.clone(), finding.signature.clone())
    });
    gates.extend(acceptances.gates(sides, &findings, request.approve.is_some())?);
    Ok(Evidence {
        suites,
        gates,
        findings,
        mutants: score.mutants,
        uncovered: change.uncovered(),
        change_unexamined: change.is_unexamined(),
        ..blank_evidence(request, sides, &toolchain, policy)
    })
}

pub(crate) fn blank_evidence(
    request: &Audit,
    sides: &[Resolved; 2],
    toolchain: &Toolchain,
    policy: &Policy,
) -> Evidence {
    Evidence {
        schema_version: SCHEMA_VERSION,
        verdict: Verdict::Inconclusive,
        seed: request.seed,
        exact: request.exact,
        environment: environment(toolchain, policy),
        base: (!request.is_single()).then(|| sides[0].record.clone()),
        head: sides[1].record.clone(),
        suites: Vec::new(),
        gates: Vec::new(),
        findings: Vec::new(),
        mutants: Vec::new(),
        uncovered: Vec::new(),
        change_unexamined: false,
        onto: None,
        auditor: None,
        asked: None,
        delta: None,
    }
}

fn may_differ(context: &Context, check: &dyn Check, [base, head]: [&Tree; 2], change: &Change) -> bool {
    match context.project_suite(check).map(|suite| &suite.script.definition) {
        Some(own) => {
            change.in_project().iter().any(|path| own.is_about(path))
                || (own.link.is_some() && base.subject_id != head.subject_id)
        }
        None => base.subject.files.changed_paths(&head.subject.files).iter().any(|path| check.may_read(path)),
    }
}

fn environment(toolchain: &Toolchain, policy: &Policy) -> Environment {
    let Platform { target, runner, device } = toolchain.platform.clone();
    Environment {
        pinproof: env!("CARGO_PKG_VERSION").into(),
        compiler: toolchain.versions[0].clone(),
        flags: toolchain.cmake_options.clone(),
        cpu: toolchain.cpu.clone(),
        os: format!("{}-{}", std::env::consts::OS, std::env::consts::ARCH),
        target,
        runner,
        device,
        config: policy.path.as_ref().map(|path| path.display().to_string()),
    }
}
