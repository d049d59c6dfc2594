//! The options of the commands that judge trees, and the requests that they make.

use crate::run_options::{RunArguments, SplitArguments, sharded};
use anyhow::{Result, ensure};
use clap::Args;
use clap::builder::NonEmptyStringValueParser;
use pinproof_audit::{Attestation, Audit, Mutation, Selection, Trees, Verification};
use pinproof_reports::Shard;
use pinproof_suites::kernels::Op;
use std::num::NonZeroUsize;
use std::path::PathBuf;

#[derive(Args)]
pub struct AuditArguments {
    #[command(flatten)]
    change: ChangeArguments,
    /// Say which findings of this earlier evidence are gone, and reuse the results whose inputs are identical
    #[arg(long, value_name = "EVIDENCE")]
    since: Option<PathBuf>,
    /// Block unless the change fixes these findings: id prefixes from earlier runs, or their files
    #[arg(long, value_name = "FINDING", num_args = 1..)]
    expect_fixed: Vec<String>,
    /// Replay the cases that `fuzz --state` has saved in this folder
    #[arg(long, value_name = "DIR")]
    state: Option<PathBuf>,
    /// Who runs the audit [default: git's user]
    #[arg(long, value_name = "NAME", env = "PINPROOF_AUDITOR", value_parser = NonEmptyStringValueParser::new())]
    auditor: Option<String>,
    /// Say which suites and gates would run and why, and run none
    #[arg(long, conflicts_with = "build_only")]
    pub dry_run: bool,
    #[command(flatten)]
    pub split: SplitArguments,
}

#[derive(Args)]
pub struct VerifyArguments {
    /// The file or its folder [default: the last audit's]
    evidence: Option<PathBuf>,
    /// Run the audit again, and refuse evidence that hides anything it shows
    #[arg(long)]
    rerun: bool,
    /// Require an auditor who is no author of the change's commits
    #[arg(long)]
    independent: bool,
    /// One more author, such as the pull request's. Implies --independent
    #[arg(long, value_name = "NAME", value_parser = NonEmptyStringValueParser::new())]
    author: Vec<String>,
    #[command(flatten)]
    change: ChangeArguments,
}

#[derive(Args)]
pub struct AttestArguments {
    /// A gate of pinproof.toml that has `receipt`
    gate: String,
    /// The logs and results of the run. They are hashed and copied
    #[arg(value_name = "FILE", required = true)]
    files: Vec<PathBuf>,
    /// Record a failure
    #[arg(long)]
    fail: bool,
    /// Who attests it [default: git's user]
    #[arg(long, value_name = "NAME")]
    by: Option<String>,
    /// What was run, and on what
    #[arg(long, value_name = "TEXT")]
    note: Option<String>,
    /// What was tested [default: the commit that is checked out]
    #[arg(long, value_name = "SRC")]
    head: Option<String>,
    /// The project's gates, in place of those in the tree
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// The folder of the audit [default: the last audit's]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
}

#[derive(Args)]
struct ChangeArguments {
    /// The baseline [default: head's merge base with the default branch]
    #[arg(long, value_name = "SRC")]
    base: Option<String>,
    /// The candidate [default: the working tree]
    #[arg(long, value_name = "SRC")]
    head: Option<String>,
    /// The branch that head is to be merged into [default: pinproof.toml's `base`, or the default branch]
    #[arg(long, value_name = "BRANCH")]
    onto: Option<String>,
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
    #[arg(long, value_name = "FILE", conflicts_with_all = ["shard", "build_only"])]
    pub dispatch_evidence: Option<PathBuf>,
    #[command(flatten)]
    pub split: SplitArguments,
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
    #[arg(long, value_name = "CMD", value_parser = NonEmptyStringValueParser::new())]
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
    /// Try only this slice of the mutants, such as 3/16; `pinproof merge` joins the results
    #[arg(long, value_name = "K/N")]
    shard: Option<Shard>,
    /// Count the changes to pinproof.toml in this commit of head
    #[arg(long, value_name = "SHA")]
    approve: Option<String>,
    #[command(flatten)]
    run: RunArguments,
}

impl AuditArguments {
    pub fn request(&self) -> Result<Audit> {
        let (since, expect_fixed, auditor) = (self.since.clone(), self.expect_fixed.clone(), self.auditor.clone());
        Ok(Audit {
            since,
            expect_fixed,
            auditor,
            state: self.state.clone(),
            ..sharded(self.change.request()?, self.split.shard)
        })
    }
}

impl VerifyArguments {
    pub fn request(&self) -> Result<(Audit, Verification)> {
        let (evidence, authors) = (self.evidence.clone(), self.author.clone());
        let independent = self.independent || !authors.is_empty();
        Ok((self.change.request()?, Verification { evidence, rerun: self.rerun, independent, authors }))
    }
}

impl AttestArguments {
    pub fn request(&self) -> Attestation {
        Attestation {
            gate: self.gate.clone(),
            files: self.files.clone(),
            passed: !self.fail,
            author: self.by.clone(),
            note: self.note.clone(),
            head: self.head.clone(),
            config: self.config.clone(),
            out: self.out.clone(),
        }
    }
}

impl ChangeArguments {
    fn request(&self) -> Result<Audit> {
        let trees = Trees::Two { base: self.base.clone(), head: self.head.clone() };
        let request = self.run.request(trees, if self.full { Selection::All } else { Selection::Touched }, false)?;
        Ok(Audit { onto: self.onto.clone(), exact: self.exact, approve: self.approve.clone(), ..request })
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
        let request = sharded(self.run.request(trees, Selection::Touched, false)?, self.shard);
        Ok((Audit { approve: self.approve.clone(), ..request }, mutation))
    }
}

impl CheckArguments {
    /// With one tree, every suite counts as touched.
    pub fn request(&self) -> Result<Audit> {
        let request =
            self.run.request(Trees::One(self.tree.clone()), Selection::Touched, self.dispatch_evidence.is_some())?;
        ensure!(!request.guards, "`guards` is about a change; for one tree, use `pinproof mutate --file`");
        Ok(sharded(request, self.split.shard))
    }

    pub fn ops(&self) -> &[Op] {
        &self.run.op
    }
}
