//! Breaking guards, for `mutate` and for the `guards` suite of an audit: from mutants and killers to evidence.

mod in_audit;
mod mutate;
mod project_builder;
mod targets;

pub use in_audit::InAudit;
pub use mutate::{Mutation, Tried, mutate};

use crate::checked::seconds;
use crate::inputs::Inputs;
use crate::output::Output;
use crate::sides::{Resolved, Tree};
use crate::{Audit, Context, Error, Result, corpus};
use pinproof_core::Check;
use pinproof_mutate::{
    self as runner, Budget, Builder, BuiltIn, Fate, Journal, Killer, Lab, Mutant, TestCommand, Tests,
};
use pinproof_project::config::Guards;
use pinproof_reports::{self as reports, GUARDS, MutantStatus, SuiteReport, SuiteStatus};
use pinproof_scratch::ContentId;
use pinproof_scratch::build::{Project, Toolchain};
use project_builder::ProjectBuilder;
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;
use std::time::Instant;

/// All that a run of mutants needs besides them.
struct Campaign<'a> {
    context: &'a Context<'a>,
    request: &'a Audit,
    head: &'a Resolved,
    tree: &'a Tree,
    toolchain: &'a Toolchain,
    guards: &'a Guards,
    output: &'a Output,
    inputs: &'a Inputs,
    /// The suites that kill, each with the numbers that its generators favour.
    suites: Vec<(&'a dyn Check, Vec<f64>)>,
    test: Option<&'a str>,
    /// Where in the tree it runs, and which of the runner's variables it gets.
    folder: String,
    passed: Vec<String>,
    searches: bool,
    rebuilds: bool,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Score {
    pub report: SuiteReport,
    pub mutants: Vec<reports::Mutant>,
}

impl Campaign<'_> {
    fn builder<'b>(&'b self, check: &'b dyn Check) -> runner::Result<Box<dyn Builder + 'b>> {
        let (cache, subject) = (self.context.cache, &self.tree.subject);
        let folder = self.head.snapshot.subject_folder.as_deref().unwrap_or_default();
        let Some(suite) = self.context.project_suite(check) else {
            return Ok(Box::new(BuiltIn::new(check, subject, folder, self.toolchain, cache)?));
        };
        let link =
            |library: &String| self.context.subject.link(&Project::configure(subject, self.toolchain, cache)?, library);
        let linkage = suite.script.definition.link.as_ref().map(link).transpose()?;
        Ok(Box::new(ProjectBuilder {
            script: &suite.script,
            files: &self.tree.whole,
            linkage,
            subject: &subject.files,
            subject_folder: folder,
            cache,
        }))
    }

    /// Of everything that a result depends on but the corpus, which the run itself adds to.
    fn identity(&self) -> ContentId {
        let script = |check: &dyn Check| self.context.project_suite(check).map(|suite| suite.script.id);
        let suites: Vec<_> =
            self.suites.iter().map(|(check, constants)| (check.name(), script(*check), constants)).collect();
        let inputs: Vec<_> = self.inputs.values().flatten().map(|input| &input.case).collect();
        let passed: Vec<_> = self.passed.iter().map(|name| (name, std::env::var_os(name))).collect();
        let Audit { seed, budget, ops, platform, .. } = self.request;
        let cases = (seed, budget.cases, budget.shard, ops, inputs, self.searches, self.rebuilds);
        ContentId::of_value(&(
            env!("CARGO_PKG_VERSION"),
            &self.head.record.tree,
            self.toolchain,
            platform,
            suites,
            cases,
            self.test,
            &self.folder,
            passed,
        ))
    }

    /// The inner error says why there is no score: a killer fails on the unchanged code.
    fn run(&self, mutants: &[Mutant], blocks: impl Fn(&Mutant) -> bool) -> Result<std::result::Result<Score, String>> {
        let (started, journal) = (Instant::now(), Journal::open(&self.output.journal(), self.identity())?);
        let (fates, rebuilt) = match self.fates(mutants, &journal) {
            Err(Error::Mutate(
                runner::Error::Baseline { reason, log }
                | runner::Error::Scratch(pinproof_scratch::Error::Build { first_error: reason, log }),
            )) => {
                journal.close()?;
                let path = self.output.write_log(&format!("{GUARDS}-tests"), &format!("{reason}\n\n{log}"))?;
                return Ok(Err(format!("{reason}. Log: {}", path.display())));
            }
            Err(Error::Mutate(runner::Error::Probe(cause))) => {
                return Ok(Err(format!("on the unchanged code, {cause}")));
            }
            other => other?,
        };
        let records = mutants.iter().zip(fates).map(|(mutant, fate)| self.record(mutant, fate, blocks(mutant)));
        let records = records.collect::<Result<Vec<_>>>()?;
        let disproved = records
            .iter()
            .filter(|mutant| mutant.status.is_caught() && self.guards.equivalent.contains_key(&mutant.id));
        let counts = [("rebuilt for one mutant", rebuilt), ("results of an interrupted run", journal.resumed as u64)];
        let killers: Vec<&str> = self.suites.iter().map(|(check, _)| check.name()).chain(self.test).collect();
        let report = SuiteReport {
            cases: records.len() as u64,
            seconds: seconds(started.elapsed()),
            features: counts
                .into_iter()
                .filter(|(_, count)| *count > 0)
                .map(|(name, count)| (name.into(), count))
                .collect(),
            caveats: disproved.map(|mutant| format!("{} is declared equivalent, and was killed", mutant.id)).collect(),
            ..SuiteReport::idle(GUARDS, SuiteStatus::Ran, format!("tried with {}", killers.join(", ")))
        };
        journal.close()?;
        Ok(Ok(Score { report, mutants: records }))
    }

    fn fates(&self, mutants: &[Mutant], journal: &Journal) -> Result<(Vec<Fate>, u64)> {
        let cache = self.context.cache;
        self.context.progress.stage("configuring", 0);
        let builders = self.suites.iter().map(|(check, _)| self.builder(*check)).collect::<runner::Result<Vec<_>>>()?;
        let is_hopeless = |mutant: &Mutant| self.guards.equivalent.contains_key(&mutant.id);
        let files = self.head.snapshot.copy(|_| self.test.is_some(), cache)?;
        let command = self.test.map(|command| TestCommand {
            command,
            files: &files,
            folder: self.folder.clone(),
            passed: &self.passed,
            cache,
        });
        let mut killers = Vec::<Box<dyn Killer>>::new();
        for ((check, constants), builder) in self.suites.iter().zip(&builders) {
            let budget = Budget {
                seed: self.request.seed,
                cases: self.request.budget.cases,
                constants: constants.clone(),
                ops: &self.request.ops,
                inputs: self.inputs.get(check.name()).map_or(&[], Vec::as_slice),
                corpus: corpus::read(*check, self.request, self.output)?.cases,
                search: self.searches.then_some(&is_hopeless),
            };
            killers.push(Box::new(runner::Suite::new(*check, &**builder, budget)));
        }
        killers.extend(command.iter().map(|command| Box::new(Tests::new(command)) as Box<dyn Killer>));
        Ok(Lab { journal, cache, progress: self.context.progress, rebuilds: self.rebuilds }.run(mutants, killers)?)
    }

    fn record(&self, mutant: &Mutant, fate: Fate, blocks: bool) -> Result<reports::Mutant> {
        let mut record = reports::Mutant {
            id: mutant.id.clone(),
            file: mutant.source.path.clone(),
            line: *mutant.lines.start(),
            column: mutant.column(),
            function: mutant.function.clone(),
            code: reports::text::line(&mutant.code(), 400),
            around: Default::default(),
            operator: mutant.operator,
            original: mutant.original.clone(),
            replacement: mutant.replacement.clone(),
            status: MutantStatus::NotBuilt,
            killed_by: None,
            saved: None,
            answer: None,
            reason: None,
            blocks: false,
        };
        match fate {
            Fate::NotBuilt => {}
            Fate::Unviable(error) => {
                (record.status, record.reason) = (MutantStatus::Unviable, Some(reports::text::line(&error, 400)))
            }
            Fate::Unreached => record.status = MutantStatus::Unreached,
            Fate::Survived(answer) => (record.status, record.answer) = (MutantStatus::Survived, answer),
            Fate::Killed(kill) => {
                record.status = if kill.is_runaway { MutantStatus::TimedOut } else { MutantStatus::Killed };
                record.saved = kill.found.map(|(suite, case)| corpus::save(&suite, case, self.output)).transpose()?;
                record.killed_by = Some(kill.by);
            }
        }
        if let Some(reason) = self.guards.equivalent.get(&mutant.id).filter(|_| record.status.is_missed()) {
            (record.status, record.reason) = (MutantStatus::Equivalent, Some(reason.clone()));
        }
        if record.status.is_missed() {
            (record.blocks, record.around) = (blocks, lines_around(mutant));
        }
        Ok(record)
    }
}

fn lines_around(mutant: &Mutant) -> [Vec<String>; 2] {
    const EACH_SIDE: usize = 3;
    let (text, own) = (String::from_utf8_lossy(&mutant.source.text), *mutant.lines.start() as usize - 1);
    [own.saturating_sub(EACH_SIDE)..own, own + 1..own + 1 + EACH_SIDE].map(|range| {
        text.lines().skip(range.start).take(range.len()).map(|line| line.chars().take(400).collect()).collect()
    })
}

impl Score {
    /// The files none of whose mutants is in a build.
    fn unbuilt_files(&self) -> BTreeSet<String> {
        let files = |is_built: bool| {
            self.mutants
                .iter()
                .filter(|mutant| (mutant.status != MutantStatus::NotBuilt) == is_built)
                .map(|mutant| mutant.file.clone())
                .collect::<BTreeSet<_>>()
        };
        &files(false) - &files(true)
    }
}
