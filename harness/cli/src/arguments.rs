//! The command line.

use crate::fuzz_options::{FUZZ_HELP, FuzzArguments};
use crate::options::{AttestArguments, AuditArguments, CheckArguments, MutateArguments, VerifyArguments};
use clap::builder::PossibleValuesParser;
use clap::{Args, Parser, Subcommand};
use pinproof_reports::FORMATS;
use std::num::NonZeroU16;
use std::path::PathBuf;
use std::time::Duration;

const AFTER_HELP: &str = "\
SRC is a revision of the current repository, a folder (source tree or install prefix), an archive,
git+URL#REV, crate:NAME@VERSION or pypi:NAME@VERSION.

Exit codes: 0 clear, 1 blocked, 2 bad usage or source, 3 inconclusive, 4 pending.

Examples:
  pinproof audit --base pypi:llama-cpp-python@0.3.29 --head pypi:llama-cpp-python@0.3.38
  pinproof audit --base v1.2 --inputs tools/
  pinproof audit --since pinproof-out/audit/evidence.json && pinproof verify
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

const MERGE_HELP: &str = "\
A shard by itself is never clear: it exits with 1 if something blocks, and otherwise with 3.

Exit codes: 2 if a shard is missing, repeated or of another run, and otherwise those of the verdict.

Example:
  pinproof audit --shard 1/2 --out shard-1; pinproof audit --shard 2/2 --out shard-2
  pinproof merge shard-* --out whole";

const VERIFY_HELP: &str = "\
The options say which audit the evidence has to be, as they would for `pinproof audit`.

Exit codes: 1 if the evidence is refused, 2 if it cannot be read, and otherwise those of its verdict.

Examples:
  pinproof verify
  pinproof verify evidence.json --onto origin/dev --independent --author \"$PR_AUTHOR\"
  pinproof verify --rerun";

const ATTEST_HELP: &str = "\
Exit codes: those of the verdict if the output folder holds this head's audit; else 0, or 1 with --fail.

Examples:
  pinproof attest device-ab results/comparison.json results/device.log
  pinproof attest device-ab crash.log --fail --note \"aborts while loading\"";

const CHECK_HELP: &str = "\
Examples:
  pinproof check pypi:llama-cpp-python@0.3.38 --suite grammar --inputs tools/
  pinproof check --op flash_attn_ext";

const COMPLETIONS_HELP: &str = "\
Examples:
  pinproof completions bash > ~/.local/share/bash-completion/completions/pinproof
  pinproof completions fish > ~/.config/fish/completions/pinproof.fish";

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
    #[command(after_help = CHECK_HELP)]
    Check(CheckArguments),
    /// Break each guard in turn, and report the breaks that nothing notices
    #[command(after_help = MUTATE_HELP)]
    Mutate(MutateArguments),
    /// Search for a while with coverage as the guide, under sanitizers, and save what is found for later audits
    #[command(after_help = FUZZ_HELP)]
    Fuzz(FuzzArguments),
    /// Join the shards of a run, and give its verdict
    #[command(after_help = MERGE_HELP)]
    Merge {
        /// The output folder of each shard
        #[arg(value_name = "DIR", required = true)]
        shards: Vec<PathBuf>,
        /// The state that the shards of `fuzz --state` began from [default: where they had it]
        #[arg(long, value_name = "DIR")]
        state: Option<PathBuf>,
        /// Where the evidence goes [default: pinproof-out/merge]
        #[arg(long, value_name = "DIR")]
        out: Option<PathBuf>,
    },
    /// Run a finding's case again on both sides and show both results
    #[command(after_help = "Example:\n  pinproof replay grammar-4a1f")]
    Replay(FindingArguments),
    /// Name the commit behind a finding
    #[command(after_help = "Example:\n  pinproof bisect grammar-4a1f")]
    Bisect(FindingArguments),
    /// Check that evidence is whole, current and sufficient for this head and base
    #[command(after_help = VERIFY_HELP)]
    Verify(VerifyArguments),
    /// Record a pass or a failure from real hardware, for one commit
    #[command(after_help = ATTEST_HELP)]
    Attest(AttestArguments),
    /// Print a report of some evidence
    #[command(after_help = "Example:\n  pinproof report pinproof-out/audit --format sarif > pinproof.sarif")]
    Report {
        /// The file or its folder [default: the last run's]
        evidence: Option<PathBuf>,
        /// Which report
        #[arg(long, default_value = FORMATS[0].name, value_parser = PossibleValuesParser::new(FORMATS.iter().map(|format| format.name)))]
        format: String,
    },
    /// Declare differences intended, and judge the last run again
    #[command(after_help = "Example:\n  pinproof accept grammar-4a1f --reason \"we never send trailing whitespace\"")]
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
    #[command(after_help = "Example:\n  pinproof init && pinproof audit")]
    Init,
    /// Print the JSON Schema of evidence.json
    #[command(after_help = "Example:\n  pinproof schema > evidence.schema.json")]
    Schema,
    /// Print a script that completes pinproof's commands and options in a shell
    #[command(after_help = COMPLETIONS_HELP)]
    Completions { shell: clap_complete::Shell },
    /// Show where the cache is and how large, or prune it
    #[command(after_help = "Example:\n  pinproof cache prune --older-than 7days")]
    Cache {
        #[command(subcommand)]
        command: Option<CacheCommand>,
    },
}

#[derive(Args)]
pub struct FindingArguments {
    /// An id prefix from the last run, or a finding's file
    pub finding: String,
    /// The project's suites [default: those of the run]
    #[arg(long, value_name = "FILE")]
    pub config: Option<PathBuf>,
    /// The folder of the run [default: the last run's]
    #[arg(long, value_name = "DIR")]
    pub out: Option<PathBuf>,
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

#[cfg(test)]
mod tests {
    use super::*;
    use clap::CommandFactory;

    fn commands_in(text: &str) -> Vec<Vec<String>> {
        let text = text.replace("\\\n", " ");
        let commands = text.lines().flat_map(|line| line.split([';', '>', '&'])).map(str::trim);
        commands
            .filter(|command| command.starts_with("pinproof "))
            .map(|command| shlex::split(command).unwrap())
            .collect()
    }

    #[test]
    fn each_command_has_examples_that_it_accepts() {
        for command in Arguments::command().get_subcommands() {
            let examples = commands_in(&command.get_after_help().map(ToString::to_string).unwrap_or_default());
            assert!(examples.iter().any(|words| words[1] == command.get_name()), "{}", command.get_name());
            for words in examples {
                Arguments::try_parse_from(&words).unwrap_or_else(|error| panic!("{words:?}: {error}"));
            }
        }
    }
}
