//! `replay`: run one finding's case again on both sides.

use crate::output::{self, FindingFile, Output};
use crate::probes::Probes;
use crate::{Context, Error, Result, sides, stored};
use pinproof_reports::{Class, Finding};
use pinproof_scratch::build::Toolchain;
use serde::Serialize;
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
pub fn replay(context: &Context, name: &str, out: Option<&Path>) -> Result<Replayed> {
    let file = if Path::new(name).is_file() {
        stored::read(Path::new(name), "a finding")?
    } else {
        let evidence = Output::read_evidence(&Output::of_last_run(out, context.cache)?)?;
        FindingFile::new(&evidence, output::find(&evidence, name)?)
    };
    let FindingFile { base, head, cmake_options, platform, exact, mut finding, .. } = file;
    let is_check = base.is_none();
    let check = context.check(&finding.suite)?;
    let toolchain = Toolchain::detect(cmake_options, platform)?;
    context.progress.stage("reading the sources", 0);
    let (base, head) = rayon::join(
        || sides::as_it_is(context, "base", base.as_ref().unwrap_or(&head)),
        || sides::as_it_is(context, "head", &head),
    );
    let trees = [&base?, &head?];

    let mut probes = Probes::new(context, &toolchain);
    probes.build(&trees, &[check])?;
    let shown = probes.widening(|probes| Ok(probes.pair(trees, check).map(|sides| check.replay(&finding, &sides))))?;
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
