//! The options that every command which runs suites has.

use anyhow::{Result, ensure};
use clap::Args;
use pinproof_audit::{Audit, Selection, Trees};
use pinproof_core::{Budget, Check as _};
use pinproof_reports::{GUARDS, Shard};
use pinproof_scratch::build::Platform;
use pinproof_suites::kernels::{Kernels, Op};
use pinproof_suites::runtime::Runtime;
use std::num::NonZeroU64;
use std::path::PathBuf;
use std::time::Duration;

#[derive(Args)]
pub struct SplitArguments {
    /// Run only this share of the cases, such as 3/16; `pinproof merge` joins the results
    #[arg(long, value_name = "K/N")]
    pub shard: Option<Shard>,
    /// Build the probes into the cache, for the shards that follow, and run nothing
    #[arg(long)]
    pub build_only: bool,
}

pub fn sharded(request: Audit, shard: Option<Shard>) -> Audit {
    Audit { budget: Budget { shard, ..request.budget }, ..request }
}

#[derive(Args)]
pub struct RunArguments {
    /// Run these suites, whatever changed: grammar, sampler, kernels, loader, state, slots, abi, pins, runtime, guards, and the project's own
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    suite: Vec<String>,
    /// Your own schemas, tool definitions, grammars and kernel cases: files or folders
    #[arg(long, value_name = "PATH", num_args = 1..)]
    inputs: Vec<PathBuf>,
    /// The project's suites, in place of those in the trees
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Chooses the generated cases [default: 0]
    #[arg(long, value_name = "N")]
    pub seed: Option<u64>,
    /// Generated cases for each suite, and rounds of runtime [default: the suite's own number]
    #[arg(long, value_name = "N")]
    cases: Option<NonZeroU64>,
    /// Generate cases for this long in each suite, such as 90s or 5m
    #[arg(long, value_name = "DUR", value_parser = humantime::parse_duration)]
    pub time: Option<Duration>,
    /// Your own model, for the suites that load one: state, slots and runtime
    #[arg(long, value_name = "GGUF")]
    model: Option<PathBuf>,
    /// An option for both sides' CMake, such as -DGGML_NATIVE=OFF
    #[arg(long, value_name = "ARG", allow_hyphen_values = true)]
    cmake_arg: Vec<String>,
    /// Run only these ops of the kernels suite, such as flash_attn_ext
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    pub op: Vec<Op>,
    /// Compile for another processor, such as aarch64-linux-gnu
    #[arg(long, value_name = "TRIPLE")]
    target: Option<String>,
    /// Start the probes with this command, such as qemu-aarch64
    #[arg(long, value_name = "CMD")]
    runner: Option<String>,
    /// Run the kernels and runtime suites on this ggml device, such as CUDA0 or BLAS [default: CPU]
    #[arg(long, value_name = "NAME")]
    device: Option<String>,
    /// Where the evidence goes [default: pinproof-out/COMMAND]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
}

impl RunArguments {
    /// `is_for_kernels` if an option was given that only that suite reads.
    pub fn request(&self, trees: Trees, otherwise: Selection, is_for_kernels: bool) -> Result<Audit> {
        let device = self.device.clone().filter(|device| !device.eq_ignore_ascii_case("cpu"));
        let is_timed = self.suite.iter().any(|name| name.trim() == Runtime.name());
        let is_for_kernels = is_for_kernels || !self.op.is_empty() || (device.is_some() && !is_timed);
        let (guards, named): (Vec<String>, _) =
            self.suite.iter().map(|name| name.trim().into()).partition(|name| name == GUARDS);
        let kernels = Kernels.name().to_owned();
        let selection = match otherwise {
            Selection::Touched if named.is_empty() && is_for_kernels => Selection::Named(vec![kernels]),
            _ if named.is_empty() => otherwise,
            _ => {
                ensure!(
                    !is_for_kernels || named.contains(&kernels),
                    "--op, --device and --dispatch-evidence are for the kernels suite, which --suite leaves out"
                );
                Selection::Named(named)
            }
        };
        Ok(Audit {
            trees,
            onto: None,
            selection,
            guards: !guards.is_empty(),
            inputs: self.inputs.clone(),
            seed: self.seed.unwrap_or(0),
            budget: Budget { cases: self.cases.map(u64::from), time: self.time, shard: None },
            guided: false,
            has_drawn_seed: false,
            state: None,
            exact: false,
            approve: None,
            cmake_args: self.cmake_arg.clone(),
            platform: Platform {
                target: self.target.clone(),
                runner: self.runner.clone(),
                device,
                ..Platform::default()
            },
            model: self.model.clone(),
            ops: self.op.iter().map(|op| op.name().into()).collect(),
            config: self.config.clone(),
            out: self.out.clone(),
            auditor: None,
            since: None,
            expect_fixed: Vec::new(),
        })
    }
}
