//! `replay`: run one finding's case again on both sides.

use crate::finding_file::FindingFile;
use crate::{Context, Error, Result, rerun};
use pinproof_reports::{Class, Finding};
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
pub fn replay(context: &Context, name: &str, out: Option<&Path>, named_config: Option<&Path>) -> Result<Replayed> {
    let file = FindingFile::named(name, out, context.cache)?;
    let shown = rerun::as_recorded(context, &file, named_config, |rerun, sides| rerun.on(sides))?;
    let FindingFile { base, exact, mut finding, .. } = file;
    let is_check = base.is_none();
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
