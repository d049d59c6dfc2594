//! The command line.

use anyhow::{Result, ensure};
use clap::{Args, Parser, Subcommand};
use pinproof_audit::{Audit, Mutation, Selection, Trees};
use pinproof_core::{Budget, Check as _};
use pinproof_reports::GUARDS;
use pinproof_scratch::build::Platform;
use pinproof_suites::kernels::{Kernels, Op};
use std::num::{NonZeroU16, NonZeroU64, NonZeroUsize};
use std::path::PathBuf;
use std::time::Duration;

const AFTER_HELP: &str = "\
SRC is a revision of the current repository, a folder (source tree or install prefix), an archive,
git+URL#REV, crate:NAME@VERSION or pypi:NAME@VERSION.

Exit codes: 0 clear, 1 blocked, 2 bad usage or source, 3 inconclusive, 4 pending.

Examples:
  pinproof audit --base pypi:llama-cpp-python@0.3.29 --head pypi:llama-cpp-python@0.3.38
  pinproof audit --base v1.2 --inputs tools/
  pinproof check --op flash_attn_ext --target aarch64-linux-gnu --runner qemu-aarch64 --cases 500
  pinproof mutate --base main --test \"cargo test\"
  pinproof replay grammar-4a1f
  pinproof accept grammar-4a1f --reason \"we never send trailing whitespace\"";

const MUTATE_HELP: &str = "\
Exit codes: 0 all killed, 1 a mutant survived or was not reached, 2 bad usage or failing tests, 3 no mutant to try.

Examples:
  pinproof mutate --base main
  pinproof mutate --test \"cargo test\"
  pinproof mutate --file scripts/verify-pin.sh --test \"sh tests/verify-pin.sh\"
  pinproof mutate --head pypi:llama-cpp-python@0.3.38 --file src/llama-grammar.cpp --suite grammar";

/// Says what a change does: to llama.cpp's grammars, samplers, kernels and loader, or to any code with a probe.
#[derive(Parser)]
#[command(name = "pinproof", version, after_help = AFTER_HELP)]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Command,
    /// Print JSON instead of the summary
    #[arg(long, global = true)]
    pub json: bool,
    /// Compilers and probes to run at once [default: one for each core]
    #[arg(long, short, global = true, value_name = "N")]
    pub jobs: Option<NonZeroU16>,
}

#[derive(Subcommand)]
pub enum Command {
    /// Compare two trees and report each difference once
    #[command(after_help = AFTER_HELP)]
    Audit(AuditArguments),
    /// Judge one tree against the references; whatever it breaks blocks
    Check(CheckArguments),
    /// Break each guard in turn, and report the breaks that nothing notices
    #[command(after_help = MUTATE_HELP)]
    Mutate(MutateArguments),
    /// Run a finding's case again on both sides and show both results
    Replay {
        /// An id prefix from the last run, or a finding's file
        finding: String,
        /// The project's suites [default: those of the run]
        #[arg(long, value_name = "FILE")]
        config: Option<PathBuf>,
        /// The folder of the run [default: the last run's]
        #[arg(long, value_name = "DIR")]
        out: Option<PathBuf>,
    },
    /// Declare differences intended, and judge the last run again
    Accept {
        /// Id prefixes from the last run, or findings' files
        #[arg(value_name = "FINDING", required_unless_present = "all")]
        findings: Vec<String>,
        /// Accept every finding that blocks
        #[arg(long, conflicts_with = "findings")]
        all: bool,
        /// Why the difference is intended
        #[arg(long)]
        reason: String,
        /// The folder of the run [default: the last run's]
        #[arg(long, value_name = "DIR")]
        out: Option<PathBuf>,
    },
    /// Write a pinproof.toml and a probe to fill in, for the project here
    Init,
    /// Print the JSON Schema of evidence.json
    Schema,
    /// Show where the cache is and how large, or prune it
    Cache {
        #[command(subcommand)]
        command: Option<CacheCommand>,
    },
}

#[derive(Subcommand)]
pub enum CacheCommand {
    /// Remove what has not been used for a while
    Prune {
        /// How long an entry must have been unused
        #[arg(long, value_name = "DUR", default_value = "30days", value_parser = humantime::parse_duration)]
        older_than: Duration,
        /// Remove everything
        #[arg(long, conflicts_with = "older_than")]
        all: bool,
    },
}

impl CacheCommand {
    pub fn age(&self) -> Duration {
        let Self::Prune { older_than, all } = self;
        if *all { Duration::ZERO } else { *older_than }
    }
}

#[derive(Args)]
pub struct AuditArguments {
    /// The baseline [default: head's merge base with the default branch]
    #[arg(long, value_name = "SRC")]
    base: Option<String>,
    /// The candidate [default: the working tree]
    #[arg(long, value_name = "SRC")]
    head: Option<String>,
    /// Run every suite, also those whose inputs did not change
    #[arg(long, conflicts_with = "suite")]
    full: bool,
    /// Let `fixed` and `benign` findings block too
    #[arg(long)]
    exact: bool,
    /// Count the acceptances and the changes to suites in this commit of head
    #[arg(long, value_name = "SHA")]
    approve: Option<String>,
    #[command(flatten)]
    run: RunArguments,
}

#[derive(Args)]
pub struct CheckArguments {
    /// The tree [default: the working tree]
    #[arg(value_name = "SRC")]
    tree: Option<String>,
    /// Write or update a runtime-dispatch evidence file from the kernels' measurements
    #[arg(long, value_name = "FILE")]
    pub dispatch_evidence: Option<PathBuf>,
    #[command(flatten)]
    run: RunArguments,
}

#[derive(Args)]
pub struct MutateArguments {
    /// Mutate the lines that differ from this [default: head's merge base with the default branch]
    #[arg(long, value_name = "SRC")]
    base: Option<String>,
    /// The tree to mutate [default: the working tree]
    #[arg(long, value_name = "SRC")]
    head: Option<String>,
    /// Mutate these files, folders or globs whole, and need no base
    #[arg(long, value_name = "PATH", num_args = 1..)]
    file: Vec<String>,
    /// Mutate only the functions that have one of these in their name
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    function: Vec<String>,
    /// A shell command that passes on the unchanged code, and kills a mutant by failing
    #[arg(long, value_name = "CMD", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    test: Option<String>,
    /// More of your environment's variables for that command
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    env: Vec<String>,
    /// Try only this many mutants, drawn by the seed
    #[arg(long, value_name = "N")]
    sample: Option<NonZeroUsize>,
    /// Build each mutant by itself, with no run-time switch
    #[arg(long)]
    rebuild: bool,
    /// Run only the cases that an audit would, and search for no others
    #[arg(long)]
    no_search: bool,
    /// Count the changes to pinproof.toml in this commit of head
    #[arg(long, value_name = "SHA")]
    approve: Option<String>,
    #[command(flatten)]
    run: RunArguments,
}

#[derive(Args)]
struct RunArguments {
    /// Run these suites, whatever changed: grammar, sampler, kernels, loader, guards, and the project's own
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    suite: Vec<String>,
    /// Your own schemas, tool definitions, grammars and kernel cases: files or folders
    #[arg(long, value_name = "PATH", num_args = 1..)]
    inputs: Vec<PathBuf>,
    /// The project's suites, in place of those in the trees
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Chooses the generated cases
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// Generated cases for each suite [default: the suite's own number]
    #[arg(long, value_name = "N")]
    cases: Option<NonZeroU64>,
    /// Generate cases for this long in each suite, such as 90s or 5m
    #[arg(long, value_name = "DUR", value_parser = humantime::parse_duration)]
    time: Option<Duration>,
    /// An option for both sides' CMake, such as -DGGML_NATIVE=OFF
    #[arg(long, value_name = "ARG", allow_hyphen_values = true)]
    cmake_arg: Vec<String>,
    /// Run only these ops of the kernels suite, such as flash_attn_ext
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    op: Vec<Op>,
    /// Compile for another processor, such as aarch64-linux-gnu
    #[arg(long, value_name = "TRIPLE")]
    target: Option<String>,
    /// Start the probes with this command, such as qemu-aarch64
    #[arg(long, value_name = "CMD")]
    runner: Option<String>,
    /// Run the kernels on this ggml device, such as CUDA0 or BLAS [default: CPU]
    #[arg(long, value_name = "NAME")]
    device: Option<String>,
    /// Where the evidence goes [default: pinproof-out/COMMAND]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
}

impl RunArguments {
    /// `is_for_kernels` if an option was given that only that suite reads.
    fn request(&self, trees: Trees, otherwise: Selection, is_for_kernels: bool) -> Result<Audit> {
        let device = self.device.clone().filter(|device| !device.eq_ignore_ascii_case("cpu"));
        let is_for_kernels = is_for_kernels || !self.op.is_empty() || device.is_some();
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
            selection,
            guards: !guards.is_empty(),
            inputs: self.inputs.clone(),
            seed: self.seed,
            budget: Budget { cases: self.cases.map(u64::from), time: self.time },
            exact: false,
            approve: None,
            cmake_args: self.cmake_arg.clone(),
            platform: Platform { target: self.target.clone(), runner: self.runner.clone(), device },
            ops: self.op.iter().map(|op| op.name().into()).collect(),
            config: self.config.clone(),
            out: self.out.clone(),
        })
    }
}

impl AuditArguments {
    pub fn request(&self) -> Result<Audit> {
        let trees = Trees::Two { base: self.base.clone(), head: self.head.clone() };
        let request = self.run.request(trees, if self.full { Selection::All } else { Selection::Touched }, false)?;
        Ok(Audit { exact: self.exact, approve: self.approve.clone(), ..request })
    }
}

impl MutateArguments {
    pub fn request(&self) -> Result<(Audit, Mutation)> {
        ensure!(self.run.time.is_none(), "--time would make statuses depend on the machine; use --cases or --sample");
        let trees = match (self.base.clone(), self.head.clone()) {
            (None, head) if !self.file.is_empty() => Trees::One(head),
            (base, head) => Trees::Two { base, head },
        };
        let mutation = Mutation {
            files: self.file.clone(),
            functions: self.function.clone(),
            test: self.test.clone(),
            env: self.env.clone(),
            sample: self.sample,
            rebuilds: self.rebuild,
            searches: !self.no_search,
        };
        Ok((Audit { approve: self.approve.clone(), ..self.run.request(trees, Selection::Touched, false)? }, mutation))
    }
}

impl CheckArguments {
    /// With one tree, every suite counts as touched.
    pub fn request(&self) -> Result<Audit> {
        let request =
            self.run.request(Trees::One(self.tree.clone()), Selection::Touched, self.dispatch_evidence.is_some())?;
        ensure!(!request.guards, "`guards` is about a change; for one tree, use `pinproof mutate --file`");
        Ok(request)
    }

    pub fn ops(&self) -> &[Op] {
        &self.run.op
    }
}
