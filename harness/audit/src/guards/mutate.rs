//! `mutate`: every mutant that nothing kills blocks.

use super::targets::{self, Targets};
use super::{Campaign, Score};
use crate::file_kinds::is_test;
use crate::here::folder_below_top;
use crate::hints::numbers_in;
use crate::output::{Output, Written};
use crate::request::Claim;
use crate::review::{Review, review};
use crate::shards::{self, Work};
use crate::{Audit, Context, Error, Result, Selection, Trees, inputs};
use pinproof_core::Check;
use pinproof_mutate::{Language, Mutant};
use pinproof_reports::{self as reports, Evidence, GUARDS, MutantStatus, Shard, SuiteReport, SuiteStatus};
use pinproof_scratch::build::Toolchain;
use serde::{Deserialize, Serialize};
use std::num::NonZeroUsize;

/// What `mutate` adds to the options of an audit.
#[derive(Serialize)]
pub struct Mutation {
    /// With none, the changed lines are mutated.
    pub files: Vec<String>,
    /// Parts of the names of the functions to mutate; empty for all.
    pub functions: Vec<String>,
    pub test: Option<String>,
    pub env: Vec<String>,
    pub sample: Option<NonZeroUsize>,
    pub rebuilds: bool,
    pub searches: bool,
}

/// The results of `mutate`, in the form in which its shards are merged.
#[derive(Clone, Serialize, Deserialize)]
pub struct Tried {
    /// With the sides, the gates and the files that cannot be mutated.
    pub evidence: Evidence,
    pub score: Score,
}

pub fn mutate(context: &Context, request: &Audit, mutation: &Mutation, claim: &Claim) -> Result<Written> {
    review(context, request, |review| {
        let (tried, ids) = gather(review, mutation, &claim.output)?;
        if request.budget.shard.is_some() {
            shards::write(review, claim, &Work::Mutate(tried.clone()), (mutation, ids), None)?;
        }
        claim.output.write(tried.into_evidence())
    })
}

impl Tried {
    pub fn merge(&mut self, later: Self) {
        let (own, Score { report, mutants }) = (&mut self.score.report, later.score);
        (own.cases, own.seconds) = (own.cases + report.cases, own.seconds + report.seconds);
        report.features.into_iter().for_each(|(name, count)| *own.features.entry(name).or_default() += count);
        own.caveats.extend(Vec::from_iter(report.caveats.into_iter().filter(|caveat| !own.caveats.contains(caveat))));
        self.score.mutants.extend(mutants);
    }

    pub fn into_evidence(self) -> Evidence {
        let Self { mut evidence, mut score } = self;
        let is_void =
            |mutant: &reports::Mutant| matches!(mutant.status, MutantStatus::NotBuilt | MutantStatus::Unviable);
        if evidence.shard.is_none() && !score.mutants.is_empty() && score.mutants.iter().all(is_void) {
            (score.report.status, score.report.reason) =
                (SuiteStatus::Failed, "no mutant is both viable and in a build that was tested".into());
        }
        evidence.uncovered.splice(..0, score.unbuilt_files());
        (evidence.suites, evidence.mutants) = (vec![score.report], score.mutants);
        evidence.judge();
        evidence
    }
}

/// Also gives the ids of the whole run's mutants.
fn gather(review: &Review, mutation: &Mutation, output: &Output) -> Result<(Tried, Vec<String>)> {
    let Review { context, request, sides, policy, .. } = *review;
    let head = &sides[1];
    let is_elsewhere = matches!(request.trees, Trees::One(Some(_)) | Trees::Two { head: Some(_), .. })
        && (head.snapshot.is_folder() || !head.is_of_this_project());
    let here = if is_elsewhere { String::new() } else { folder_below_top() };
    let targets = match &mutation.files[..] {
        [] => Targets::changed(context, sides, &review.change, |path| policy.guards.blocks_in(path) || !is_test(path))?,
        names => Targets::named(context, head, names, &here)?,
    };
    if let (true, Some(file)) = (targets.is_empty(), targets.unsupported.first()) {
        return Err(Error::Usage(format!(
            "the language of {file} is not supported, and no other code has changed; pinproof mutates {}",
            Language::names()
        )));
    }
    let (mut mutants, caveats) = targets.mutants(&policy.guards, head)?;
    let is_in = |mutant: &Mutant, part: &String| mutant.function.as_ref().is_some_and(|name| name.contains(part));
    if let Some(part) = mutation.functions.iter().find(|part| !mutants.iter().any(|mutant| is_in(mutant, part))) {
        return Err(Error::Usage(format!("--function {part}: no function with a guard has this in its name")));
    }
    mutants.retain(|mutant| mutation.functions.is_empty() || mutation.functions.iter().any(|part| is_in(mutant, part)));
    let constants = numbers_in(mutants.iter().map(Mutant::code));
    mutation.sample.into_iter().for_each(|size| targets::sample(&mut mutants, size.get(), request.seed, |_| false));

    let is_chosen = mutation.test.is_some() || matches!(request.selection, Selection::Named(_));
    let test = mutation.test.as_deref().or(policy.guards.test.as_deref().filter(|_| !is_chosen));
    let checks = match &request.selection {
        Selection::Named(names) => names.iter().map(|name| context.check(name)).collect::<Result<_>>()?,
        _ if is_chosen => Vec::new(),
        _ => context.checks.to_vec(),
    };
    let toolchain = if checks.is_empty() { Toolchain::without_compilers() } else { review.toolchain()? };
    let mut suites: Vec<(&dyn Check, _)> = Vec::new();
    for check in checks.iter().copied() {
        let obstacle = head
            .lack_of_subject(context, "--head")
            .or(check.is_timed().then(|| "it measures time, and kills no mutants".into()))
            .or(check.obstacle(&head.snapshot.subject, &toolchain).map(String::from));
        match obstacle.filter(|_| context.project_suite(check).is_none()) {
            Some(obstacle) if is_chosen => return Err(Error::Usage(format!("--suite {}: {obstacle}", check.name()))),
            Some(_) => {}
            None => suites.push((check, constants.clone())),
        }
    }
    if request.platform.model.is_some() && suites.iter().all(|(check, _)| !check.uses_model()) {
        return Err(Error::Usage("--model would not be used: no suite that loads one is among the killers".into()));
    }
    if suites.is_empty() && test.is_none() {
        return Err(Error::Usage("nothing here can kill a mutant; name a command with --test".into()));
    }
    let campaign = Campaign {
        context,
        request,
        head,
        tree: &head.tree(context, "head")?,
        toolchain: &toolchain,
        guards: &policy.guards,
        output,
        inputs: &inputs::read(&request.inputs, &checks)?,
        suites,
        test,
        folder: if mutation.test.is_some() { here } else { String::new() },
        passed: [&mutation.env[..], &policy.guards.env].concat(),
        searches: mutation.searches,
        rebuilds: mutation.rebuilds,
    };
    let idle = |status, reason| Score { report: SuiteReport::idle(GUARDS, status, reason), mutants: Vec::new() };
    // Neighbours stay together, so that a shard builds few files with switches.
    let mut score = match &mutants[request.budget.shard.unwrap_or(Shard::ALL).slice_of(mutants.len())] {
        [] if mutants.is_empty() => idle(SuiteStatus::Failed, "there is no guard to mutate"),
        [] => idle(SuiteStatus::NotSelected, "the other shards have all the mutants"),
        own => campaign.run(own, |_| true)?.map_err(Error::Usage)?,
    };
    score.report.caveats.extend(caveats);
    let uncovered = targets.unsupported.into_iter().collect();
    let evidence = Evidence { uncovered, gates: review.approvals(), ..review.blank_evidence(&toolchain) };
    Ok((Tried { evidence, score }, mutants.into_iter().map(|mutant| mutant.id).collect()))
}
