//! Audits: which suites run on which trees, what is accepted, and the evidence that results.

mod accept;
mod acceptance;
mod approvals;
mod attest;
mod attested_run;
mod audit;
mod bisect;
mod change;
mod checked;
mod cmake_code;
mod command_lines;
mod context;
mod corpus;
mod dry_run;
mod expected_fix;
mod file_kinds;
mod finding_file;
mod following;
mod fork;
mod fuzz;
mod gates;
mod gathered;
mod guards;
mod here;
mod hints;
mod inputs;
mod inspecting;
mod line_edits;
mod local_config;
mod night;
mod output;
mod pair;
mod policy;
mod prebuild;
mod probes;
mod project_run;
mod reach;
mod receipts;
mod replay;
mod request;
mod rerun;
mod reuse;
mod review;
mod selection;
mod session;
mod shards;
mod sides;
mod sight;
mod since;
mod stored;
mod suites;
mod traced_reach;
mod verify;

pub use accept::accept;
pub use attest::{Attestation, Attested, attest};
pub use audit::audit;
pub use bisect::{Bisected, Commit, bisect};
pub use context::{Context, DomainOf};
pub use dry_run::{DryRun, Intention, dry_run};
pub use fuzz::{fuzz, prebuild_fuzz};
pub use guards::{Mutation, mutate};
pub use output::Written;
pub use prebuild::{Prebuilt, prebuild};
pub use replay::{Replayed, replay};
pub use request::{Audit, Claim, Selection, Trees};
pub use shards::{Merge, merge};
pub use verify::{Flaw, Verification, Verified, verify};

use pinproof_reports::Evidence;
use pinproof_scratch::Cache;
use std::path::{Path, PathBuf};

pub type Result<T> = std::result::Result<T, Error>;

/// Why a command has no verdict to give.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0}")]
    Usage(String),
    #[error(transparent)]
    Scratch(#[from] pinproof_scratch::Error),
    #[error(transparent)]
    Mutate(#[from] pinproof_mutate::Error),
    /// A replay whose build or probe failed.
    #[error("{0}")]
    Inconclusive(String),
}

/// `init`: writes a pinproof.toml and a probe for the project here, and returns their paths.
pub fn init(context: &Context) -> Result<Vec<PathBuf>> {
    let top = here::project_top();
    let snapshot = pinproof_scratch::source::Source::Folder(top.clone()).resolve(context.subject, context.cache)?;
    let own = snapshot.outside_subject();
    Ok(pinproof_project::init::init(&top, &own, &|path| std::fs::read_to_string(top.join(path)).unwrap_or_default())?)
}

/// The named evidence, by its file or its folder, or else the last run's.
pub fn read_evidence(named: Option<&Path>, cache: &Cache) -> Result<Evidence> {
    output::Output::read_evidence(
        &named.map_or_else(|| output::Output::of_last_run(None, cache), |path| Ok(path.into()))?,
    )
}
