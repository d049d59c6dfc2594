//! A change and the checks that count for it. Every command that judges one starts here.

use crate::change::Change;
use crate::inputs::{self, Inputs};
use crate::local_config::Local;
use crate::policy::Policy;
use crate::sides::{Resolved, Tree};
use crate::{Audit, Context, Error, Result, Selection, approvals, following, here, pair};
use pinproof_core::{Inspection, Scene};
use pinproof_reports::{Branch, Environment, Evidence, Gate, Model, SCHEMA_VERSION, Verdict};
use pinproof_scratch::build::{ModelFile, Platform, Toolchain};
use std::collections::BTreeSet;

pub struct Review<'a> {
    /// With the project's suites.
    pub context: &'a Context<'a>,
    pub request: &'a Audit,
    pub sides: &'a [Resolved; 2],
    pub onto: Option<Branch>,
    pub policy: &'a Policy,
    pub change: Change<'a>,
    /// Every changed file, by its path in head.
    pub changed: BTreeSet<String>,
}

/// Finds the sides and the pinproof.toml that counts for them, and runs `work` on these.
pub fn review<T>(context: &Context, request: &Audit, work: impl FnOnce(&Review) -> Result<T>) -> Result<T> {
    let request = &with_model_read(context, request.clone())?;
    let local = Local::find(context, request.config.as_deref())?;
    context.progress.stage("reading the sources", 0);
    let (sides, onto) = pair::resolve_both(context, request, local.as_ref())?;
    request.approve.iter().try_for_each(|approved| sides[1].check_approval(approved))?;
    let policy = Policy::choose(context, local, request.config.is_some(), &sides, request.approve.is_some())?;
    let sides = following::where_needed(context, request, &policy, sides)?;
    context.with_suites(&policy.suites, |context| {
        let change = Change::between(&sides, |path| policy.own_files.contains(path));
        let review =
            Review { context, request, sides: &sides, onto, policy: &policy, changed: change.in_project(), change };
        review.check_request()?;
        work(&review)
    })
}

fn with_model_read(context: &Context, mut request: Audit) -> Result<Audit> {
    if let Some(path) = request.model.take() {
        context.progress.stage("reading the model", 0);
        request.platform.model = Some(context.subject.model(&path)?);
    }
    Ok(request)
}

impl Review<'_> {
    fn check_request(&self) -> Result<()> {
        if let Selection::Named(names) = &self.request.selection {
            let mut others = names.iter().filter(|name| self.policy.inspection(name).is_none());
            others.try_for_each(|name| self.context.check(name).map(drop))?;
        }
        let mut lacks = self.sides.iter().zip(self.roles()).filter(|(side, _)| side.snapshot.subject_failure.is_some());
        match lacks.find_map(|(side, role)| side.lack_of_subject(self.context, role)) {
            Some(lack) if self.may_build() => Err(Error::Usage(lack)),
            _ => Ok(()),
        }
    }

    fn roles(&self) -> [&'static str; 2] {
        if self.request.is_single() { ["the tree"; 2] } else { ["--base", "--head"] }
    }

    /// For each side without the subject, a sentence that says so.
    pub fn lacks(&self) -> Vec<String> {
        self.sides
            .iter()
            .zip(self.roles())
            .filter_map(|(side, role)| side.lack_of_subject(self.context, role))
            .collect()
    }

    /// False if `--suite` names only checks that need no compiler.
    fn may_build(&self) -> bool {
        let builds = |name: &String| self.policy.inspection(name).is_none_or(|inspection| inspection.builds());
        !matches!(&self.request.selection, Selection::Named(names) if !self.request.guards && !names.iter().any(builds))
    }

    pub fn toolchain(&self) -> Result<Toolchain> {
        if !self.may_build() {
            return Ok(self.request.bare_toolchain());
        }
        let cmake_options = [self.context.subject.cmake_options(), self.request.cmake_args.clone()].concat();
        self.policy.toolchain(self.sides, cmake_options, self.request.platform.clone())
    }

    /// Puts what the suites are built from into the cache.
    pub fn trees(&self) -> Result<[Tree; 2]> {
        let base = self.sides[0].tree(self.context, if self.request.is_single() { "head" } else { "base" })?;
        Ok([base, self.sides[1].tree(self.context, "head")?])
    }

    /// The user's cases, by suite.
    pub fn inputs(&self) -> Result<Inputs> {
        let selected = self.context.checks.iter().copied().filter(|check| self.request.admits(check.name()));
        inputs::read(&self.request.inputs, &Vec::from_iter(selected))
    }

    pub fn scene<'b>(&'b self, check: &dyn Inspection, toolchain: &'b Toolchain) -> Scene<'b> {
        self.context.scene(check, self.sides, self.request.is_single(), toolchain)
    }

    /// For what head does to its checks, but for its acceptances.
    pub fn approvals(&self) -> Vec<Gate> {
        let of_files =
            approvals::for_files(self.policy, self.sides, self.request.approve.is_some(), self.context.cache);
        [self.policy.approvals.clone(), of_files].concat()
    }

    pub fn blank_evidence(&self, toolchain: &Toolchain) -> Evidence {
        let Platform { target, runner, device, model, sanitized } = toolchain.platform.clone();
        let environment = Environment {
            pinproof: env!("CARGO_PKG_VERSION").into(),
            compiler: toolchain.versions[0].clone(),
            flags: toolchain.cmake_options.clone(),
            cpu: toolchain.cpu.clone(),
            os: format!("{}-{}", std::env::consts::OS, std::env::consts::ARCH),
            target,
            runner,
            device,
            model: model.map(|ModelFile { path, sha256, architecture }| Model {
                path: path.display().to_string(),
                sha256,
                architecture,
            }),
            sanitized,
            config: self.policy.path.as_ref().map(|path| path.display().to_string()),
        };
        Evidence {
            schema_version: SCHEMA_VERSION,
            verdict: Verdict::Inconclusive,
            seed: self.request.seed,
            exact: self.request.exact,
            environment,
            base: (!self.request.is_single()).then(|| self.sides[0].record.clone()),
            head: self.sides[1].record.clone(),
            suites: Vec::new(),
            gates: Vec::new(),
            findings: Vec::new(),
            mutants: Vec::new(),
            uncovered: Vec::new(),
            change_unexamined: false,
            out_of_sight: Vec::new(),
            onto: self.onto.clone(),
            auditor: self.request.auditor.clone().or_else(here::git_user),
            asked: None,
            delta: None,
            shard: self.request.budget.shard,
        }
    }
}
