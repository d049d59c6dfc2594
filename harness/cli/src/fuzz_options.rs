//! The options of `fuzz`.

use crate::run_options::{RunArguments, SplitArguments};
use anyhow::{Result, ensure};
use clap::Args;
use pinproof_audit::{Audit, Selection, Trees};
use std::hash::{BuildHasher, RandomState};

pub const FUZZ_HELP: &str = "\
It needs clang and its sanitizer runtime (Debian: clang and libclang-rt-dev). With no --base, a head that has no merge
base or equals it is fuzzed alone, and whatever it breaks blocks.

Exit codes: 0 clear, 1 blocked, 2 bad usage or source, 3 inconclusive.

Examples:
  pinproof fuzz --base v1.2 --time 6h
  pinproof fuzz --head origin/main --state nightly-state --time 6h
  pinproof fuzz --head pypi:llama-cpp-python@0.3.38 --suite grammar,sampler --time 10m";

#[derive(Args)]
#[command(
    mut_arg("time", |time| time.required_unless_present("build_only").help("How long to search, such as 10m or 6h. The suites share it")),
    mut_arg("suite", |suite| suite.help("Fuzz these suites, whatever changed: grammar, sampler, kernels, loader, state")),
    mut_arg("seed", |seed| seed.help("Chooses the cases [default: a new one in each run]")),
    mut_arg("cases", |cases| cases.help("Stop a suite sooner, after this many cases")),
    mut_arg("shard", |shard| shard.help("Be one of several machines, such as 3/16; `pinproof merge` joins the results")),
    mut_arg("target", |target| target.hide(true)),
    mut_arg("runner", |runner| runner.hide(true)),
    mut_arg("device", |device| device.hide(true)),
    mut_arg("model", |model| model.hide(true)),
)]
pub struct FuzzArguments {
    /// The baseline [default: the last head in --state, or head's merge base with the default branch if it differs]
    #[arg(long, value_name = "SRC")]
    base: Option<String>,
    /// The candidate [default: the working tree]
    #[arg(long, value_name = "SRC")]
    head: Option<String>,
    /// Let `fixed` and `benign` findings block too
    #[arg(long)]
    exact: bool,
    /// Count the acceptances in this commit of head
    #[arg(long, value_name = "SHA")]
    approve: Option<String>,
    /// Keep the corpus, the last head and the reported causes here, and fail only for a new or returning cause
    #[arg(long, value_name = "DIR")]
    state: Option<std::path::PathBuf>,
    #[command(flatten)]
    pub split: SplitArguments,
    #[command(flatten)]
    run: RunArguments,
}

impl FuzzArguments {
    pub fn request(&self) -> Result<Audit> {
        let trees = Trees::Two { base: self.base.clone(), head: self.head.clone() };
        let mut request = self.run.request(trees, Selection::Touched, false)?;
        let platform = &mut request.platform;
        ensure!(
            platform.target.is_none()
                && platform.runner.is_none()
                && platform.device.is_none()
                && request.model.is_none(),
            "`fuzz` runs its own small cases on this machine's CPU; leave out --target, --runner, --device and --model"
        );
        ensure!(request.budget.time.is_none_or(|time| !time.is_zero()), "--time must be more than zero");
        platform.sanitized = true;
        (request.state, request.budget.shard) = (self.state.clone(), self.split.shard);
        request.has_drawn_seed = self.run.seed.is_none();
        // Small enough for any reader of JSON to give it back exactly.
        let seed = self.run.seed.unwrap_or_else(|| RandomState::new().hash_one(()) >> 32);
        Ok(Audit { guided: true, seed, exact: self.exact, approve: self.approve.clone(), ..request })
    }
}
