//! `mutate`: every mutant that nothing kills blocks.

use super::targets::{self, Targets};
use super::{Campaign, Score};
use crate::output::{Output, Written};
use crate::reach::numbers_in;
use crate::request::Claim;
use crate::review::{Review, review};
use crate::{Audit, Context, Error, Result, Selection, Trees, folder_below_top, inputs};
use pinproof_core::Check;
use pinproof_mutate::{Language, Mutant};
use pinproof_reports::{Evidence, GUARDS, MutantStatus, SuiteReport, SuiteStatus};
use pinproof_scratch::build::Toolchain;
use std::num::NonZeroUsize;

/// What `mutate` adds to the options of an audit.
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

pub fn mutate(context: &Context, request: &Audit, mutation: &Mutation, claim: &Claim) -> Result<Written> {
    let mut evidence = review(context, request, |review| gather(review, mutation, &claim.output))?;
    evidence.judge();
    claim.output.write(evidence)
}

fn gather(review: &Review, mutation: &Mutation, output: &Output) -> Result<Evidence> {
    let Review { context, request, sides, policy, .. } = *review;
    let head = &sides[1];
    let is_elsewhere = matches!(request.trees, Trees::One(Some(_)) | Trees::Two { head: Some(_), .. })
        && (head.snapshot.is_folder() || !head.is_of_this_project());
    let here = if is_elsewhere { String::new() } else { folder_below_top() };
    let targets = match &mutation.files[..] {
        [] => Targets::changed(context, sides, &review.change, |path| {
            policy.guards.blocks_in(path) || !targets::is_test(path)
        })?,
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
            .or(check.obstacle(&head.snapshot.subject, &toolchain).map(String::from));
        match obstacle.filter(|_| context.project_suite(check).is_none()) {
            Some(obstacle) if is_chosen => return Err(Error::Usage(format!("--suite {}: {obstacle}", check.name()))),
            Some(_) => {}
            None => suites.push((check, constants.clone())),
        }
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
    let mut score = match mutants[..] {
        [] => Score {
            report: SuiteReport::idle(GUARDS, SuiteStatus::Failed, "there is no guard to mutate"),
            mutants: Vec::new(),
        },
        _ => campaign.run(&mutants, |_| true)?.map_err(Error::Usage)?,
    };
    if !mutants.is_empty()
        && score.mutants.iter().all(|mutant| matches!(mutant.status, MutantStatus::NotBuilt | MutantStatus::Unviable))
    {
        (score.report.status, score.report.reason) =
            (SuiteStatus::Failed, "no mutant is both viable and in a build that was tested".into());
    }
    score.report.caveats.extend(caveats);
    Ok(Evidence {
        uncovered: score.unbuilt_files().into_iter().chain(targets.unsupported).collect(),
        suites: vec![score.report],
        mutants: score.mutants,
        gates: review.approvals(),
        ..review.blank_evidence(&toolchain)
    })
}
