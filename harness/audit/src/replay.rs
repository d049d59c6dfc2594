//! `replay`: run one finding's case again on both sides.

use crate::output::{self, FindingFile, Output};
use crate::policy::{Local, Policy};
use crate::probes::Probes;
use crate::{Context, Error, Result, sides, stored};
use pinproof_reports::{Class, Finding};

use serde::Serialize;
use std::collections::BTreeSet;
use std::path::Path;

#[derive(Serialize)]
pub struct Replayed {
    pub reproduced: bool,
    /// Whether it shows again in a class that blocks, accepted or not.
    pub blocks: bool,
    /// With today's results if it is reproduced, else as it was recorded.
    pub finding: Finding,
    /// What else the case shows.
    pub others: Vec<Finding>,
}

/// `name` is a finding's file, or an id prefix from the last run.
pub fn replay(context: &Context, name: &str, out: Option<&Path>, named_config: Option<&Path>) -> Result<Replayed> {
    let file = if Path::new(name).is_file() {
        stored::read(Path::new(name), "a finding")?
    } else {
        let evidence = Output::read_evidence(&Output::of_last_run(out, context.cache)?)?;
        FindingFile::new(&evidence, output::find(&evidence, name)?)
    };
    let FindingFile { base, head, cmake_options, platform, config, approved, exact, mut finding, .. } = file;
    let is_check = base.is_none();
    context.progress.stage("reading the sources", 0);
    let (base, head) = rayon::join(
        || sides::as_it_is(context, "base", base.as_ref().unwrap_or(&head)),
        || sides::as_it_is(context, "head", &head),
    );
    let sides = [base?, head?];
    let policy = match context.check(&finding.suite) {
        Ok(_) => Policy::default(),
        Err(_) => {
            let local = named_config.or(config.as_deref()).map(|path| Local::find(context, Some(path))).transpose()?;
            Policy::choose(context, local.flatten(), true, &sides, approved)?
        }
    };
    if let (true, Some(lack)) =
        (policy.suites.is_empty(), sides.iter().find_map(|side| side.lack_of_subject(context, "the source")))
    {
        context.check(&finding.suite)?;
        return Err(Error::Usage(lack));
    }
    let toolchain = policy.toolchain(&sides, cmake_options, platform)?;
    let shown = context.with_suites(&policy.suites, |context| {
        let (check, trees) =
            (context.check(&finding.suite)?, [&sides[0].tree(context, "base")?, &sides[1].tree(context, "head")?]);
        let mut probes = Probes::new(context, &toolchain, BTreeSet::new());
        probes.build(&trees, &[check])?;
        let helper = probes.supply_helper(check, trees[1])?;
        probes.widening(|probes| {
            Ok(helper.clone().and_then(|()| probes.pair(trees, check)).map(|sides| check.replay(&finding, &sides)))
        })
    })?;
    let (same, others): (Vec<_>, Vec<_>) = shown
        .map_err(|failure| Error::Inconclusive(failure.reason))?
        .into_iter()
        .partition(|shown| shown.id == finding.id);
    let again = same.into_iter().min_by_key(|again| again.class);
    let reproduced = again.is_some();
    if let Some(again) = again {
        (finding.base, finding.head) = (again.base, again.head);
        // One run cannot tell whether a side has become stable, and a `check` has no base to share the blame.
        if finding.class != Class::Unstable && !is_check {
            finding.class = again.class;
        }
    }
    Ok(Replayed {
        reproduced,
        blocks: reproduced && finding.class.blocks(exact) && !finding.base_unstable,
        finding,
        others,
    })
}
