//! One finding's case, run again on any two trees.

use crate::finding_file::FindingFile;
use crate::inspecting::inspect;
use crate::local_config::Local;
use crate::policy::Policy;
use crate::probes::{Built, Failure, Probes};
use crate::sides::{self, Resolved};
use crate::{Context, Error, Result, following};
use pinproof_project::config::Config;
use pinproof_reports::Finding;
use pinproof_scratch::build::{Platform, Toolchain};
use std::collections::BTreeSet;
use std::path::Path;

pub struct Rerun<'a> {
    /// With the project's suites.
    pub context: &'a Context<'a>,
    pub policy: &'a Policy,
    pub toolchain: &'a Toolchain,
    pub finding: &'a Finding,
    pub single_tree: bool,
}

/// Runs `work` with the checks and the compilers of a finding's own run, and with its sides as they are now.
pub fn as_recorded<T>(
    context: &Context,
    file: &FindingFile,
    named_config: Option<&Path>,
    work: impl FnOnce(&Rerun, &[Resolved; 2]) -> Result<T>,
) -> Result<T> {
    let FindingFile { base, head, finding, .. } = file;
    context.progress.stage("reading the sources", 0);
    let sides = rayon::join(
        || sides::as_it_is(context, "base", base.as_ref().unwrap_or(head)),
        || sides::as_it_is(context, "head", head),
    );
    let sides = [sides.0?, sides.1?];
    let holds_subject = sides.iter().all(|side| side.snapshot.subject_folder.is_some());
    let policy = match context.check(&finding.suite) {
        Ok(_) if holds_subject => Policy::of(context, Config::default())?,
        _ => {
            let local =
                named_config.or(file.config.as_deref()).map(|path| Local::find(context, Some(path))).transpose()?;
            Policy::choose(context, local.flatten(), true, &sides, file.approved)?
        }
    };
    let platform = platform_of(context, file)?;
    let toolchain = match policy.inspection(&finding.suite) {
        Some(inspection) if !inspection.builds() => Toolchain::without_compilers(),
        _ if policy.is_of_subject(&finding.suite) => Toolchain::detect(file.cmake_options.clone(), platform)?,
        _ => policy.toolchain(&sides, file.cmake_options.clone(), platform)?,
    };
    context.with_suites(&policy.suites, |context| {
        work(&Rerun { context, policy: &policy, toolchain: &toolchain, finding, single_tree: base.is_none() }, &sides)
    })
}

/// A suite that ran the user's model needs that very model again. The others do without.
fn platform_of(context: &Context, file: &FindingFile) -> Result<Platform> {
    let is_used = context.check(&file.finding.suite).is_ok_and(|check| check.uses_model());
    let model = file.platform.model.clone().filter(|_| is_used);
    match &model {
        Some(then) if context.subject.model(&then.path)?.sha256 != then.sha256 => Err(Error::Usage(format!(
            "--model {} has changed since the finding was made, when its SHA-256 was {}",
            then.path.display(),
            then.sha256
        ))),
        _ => Ok(Platform { model, ..file.platform.clone() }),
    }
}

impl Rerun<'_> {
    pub fn is_of_subject(&self) -> bool {
        self.policy.is_of_subject(&self.finding.suite)
    }

    /// All that the case shows. For a check without cases, all that it finds at the same site.
    pub fn on(&self, sides: &[Resolved; 2]) -> Result<Built<Vec<Finding>>> {
        Ok(self.each_on(sides, &[self.finding])?.remove(0))
    }

    /// The same for each of some findings of that suite, with one build.
    pub fn each_on(&self, sides: &[Resolved; 2], findings: &[&Finding]) -> Result<Vec<Built<Vec<Finding>>>> {
        let Self { context, finding, .. } = *self;
        let inspection = self.policy.inspection(&finding.suite);
        let check = inspection.is_none().then(|| context.check(&finding.suite)).transpose()?;
        let followed =
            self.is_of_subject().then(|| following::follow(context, self.policy, sides.clone(), true)).transpose()?;
        let sides = followed.as_ref().unwrap_or(sides);
        let lack = sides.iter().find_map(|side| side.lack_of_subject(context, "the source"));
        if let Some(lack) = lack.filter(|_| self.is_of_subject()) {
            return Err(Error::Usage(lack));
        }
        if let Some(inspection) = inspection {
            let inspected = inspect(inspection, &context.scene(inspection, sides, self.single_tree, self.toolchain))?;
            let at_site = |finding: &&Finding| {
                let inspected = inspected.as_ref().map_err(Failure::clone)?;
                let found = inspected.findings.iter().filter(|other| other.signature.site == finding.signature.site);
                let found = Vec::from_iter(found.cloned());
                let failure = inspected.failure.clone().filter(|_| found.is_empty());
                failure.map_or(Ok(found), |reason| Err(Failure { reason, log: String::new() }))
            };
            return Ok(findings.iter().map(at_site).collect());
        }
        let check = check.expect("a check is one or the other");
        let trees = [&sides[0].tree(context, "base")?, &sides[1].tree(context, "head")?];
        let mut probes = Probes::new(context, self.toolchain, BTreeSet::new());
        probes.build(&trees, &[check])?;
        let helper = probes.supply_helper(check, trees[1])?;
        let replay = |finding: &&Finding| {
            probes.widening(|probes| {
                Ok(helper.clone().and_then(|()| probes.pair(trees, check)).map(|sides| check.replay(finding, &sides)))
            })
        };
        let shown = findings.iter().map(replay).collect();
        probes.clear();
        shown
    }
}
