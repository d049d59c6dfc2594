//! The `slots` suite: histories of requests to each side's real llama-server, against cold runs of the same prompts.

pub mod case;
mod completion;
mod disk;
mod generate;
mod judge;
mod ledger;
mod play;
mod run;
mod seen;
mod server;

use case::{Ask, Case, Prompt, Scales, Settings, Step};
use pinproof_core::probe::{Probe, Reply, Request};
use pinproof_core::{Choices, Conclusion, Examination, Hints, Result, Sides, Suite};
use pinproof_llama::models::Family;
use pinproof_llama::server::{self as subject, USERS_MODEL};
use pinproof_scratch::build::{Project, Recipe, Toolchain};
use pinproof_scratch::source::SubjectTree;
use seen::Seen;
use std::collections::BTreeMap;

/// A real model is slow, so it gets only this many histories.
const USERS_HISTORIES: u64 = 8;

/// A run with this many that restores or reuses nothing is broken, and not just short.
const ENOUGH_RESTORES: u64 = 20;

pub struct Slots;

impl Suite for Slots {
    type Case = Case;

    /// Each history has servers of its own anyway.
    const BATCH: u64 = 4;
    const IS_TRACED: bool = true;

    fn name(&self) -> &'static str {
        "slots"
    }

    fn default_cases(&self) -> u64 {
        300
    }

    fn may_read(&self, path: &str) -> bool {
        subject::is_input(path)
    }

    fn is_called_for_by(&self, path: &str) -> bool {
        subject::is_about_slots(path)
    }

    fn obstacle(&self, tree: &SubjectTree, toolchain: &Toolchain) -> Option<&'static str> {
        let is_elsewhere = toolchain.is_cross() || toolchain.platform.device.is_some();
        ((!subject::is_in(tree)).then_some("it needs llama-server or its sources"))
            .or(is_elsewhere.then_some("it runs only on this machine's CPU"))
    }

    fn uses_model(&self) -> bool {
        true
    }

    fn recipe(&self, project: &Project) -> pinproof_scratch::Result<Recipe> {
        subject::recipe(project)
    }

    fn generate(&self, choices: &mut Choices, _: &Hints) -> Case {
        generate::case(choices)
    }

    fn standing_cases(&self, hints: &Hints) -> Result<Vec<Case>> {
        let numbers = (0..USERS_HISTORIES).filter(|_| hints.has(USERS_MODEL));
        Ok(numbers.map(|number| generate::of_model(&mut Choices::seeded(0, number), None)).collect())
    }

    fn input_extensions(&self) -> &'static [&'static str] {
        &["history"]
    }

    fn read_input(&self, _: &str, content: &[u8]) -> std::result::Result<Vec<Case>, String> {
        let text = encoding_rs::UTF_8.decode(content).0;
        Ok(vec![serde_json::from_str(&text).map_err(|cause| format!("not a history: {cause}"))?])
    }

    /// Another adapter and another prompt must each move the probabilities, or a wrong cache could not show.
    fn failed_canary(&self, probe: &mut Probe) -> Result<Option<String>> {
        let ask =
            |conversation, lora| Step::Ask(Ask { conversation, prompt: Prompt::Again, lora: Some(lora), ..Ask::PLAIN });
        let (steps, server) = (
            vec![ask(0, Scales::A), ask(0, Scales::B), ask(1, Scales::A)],
            Settings { adapters: true, ..Settings::PLAIN },
        );
        let case = Case { model: Some(Family::Plain), server, steps, upgrade: false };
        let (_, seen) = play::read(&probe.ask(&play::request(&case, &[]))?)?;
        let cold = seen.iter().filter_map(|seen| if let Seen::Turn(turn) = seen { turn.cold.as_deref() } else { None });
        Ok(match &Vec::from_iter(cold)[..] {
            [first, others @ ..] if others.len() == 2 => {
                let is_deaf = others.iter().any(|other| seen::distance(first, other) <= 2.0 * case.bound());
                is_deaf.then(|| format!("{case} must give three unlike replies"))
            }
            _ => {
                let outcomes = ledger::outcomes(&case, &seen);
                let worst =
                    outcomes.iter().rev().max_by_key(|outcome| outcome.standing).expect("a server's start is seen");
                Some(format!("at {}, the server {}. Its log ends: {}", worst.site, worst.summary, probe.log()))
            }
        })
    }

    fn screen(&self, case: &Case) -> Request {
        play::request(case, &[])
    }

    /// The replies hold probabilities, whose last bits depend on which requests shared a batch.
    fn are_alike(&self, replies: &[Reply; 2]) -> bool {
        run::are_alike(replies).unwrap_or(false)
    }

    fn is_spot_checked(&self, _: &Case, _: u64) -> bool {
        true
    }

    fn examine(&self, case: &Case, sides: &mut Sides) -> Result<Examination<Case>> {
        run::examine(case, sides)
    }

    fn conclude(&self, counts: &BTreeMap<String, u64>) -> Conclusion {
        let count = |name: &str| counts.get(name).copied().unwrap_or(0);
        let never = [run::REUSED, run::RESTORED].into_iter().filter(|name| count(name) == 0);
        let caveats: Vec<String> = never.map(|name| format!("head had no {name}")).collect();
        Conclusion {
            failure: caveats.first().filter(|_| count(run::RESTORES_TRIED) >= ENOUGH_RESTORES).cloned(),
            caveats,
        }
    }

    fn kind(&self, case: &Case) -> &'static str {
        case.model.map_or("your model", Family::name)
    }

    fn simpler(&self, case: &Case) -> Vec<Case> {
        case.simpler()
    }

    /// Each attempt would start two servers, and `simpler` gets further with fewer.
    fn shrink_attempts(&self, _: usize) -> usize {
        0
    }

    fn obscurity(&self, case: &Case) -> usize {
        100 * case.steps.len() + 30 * case.server.unusual().len() + if case.model.is_none() { 2000 } else { 0 }
    }

    fn title(&self, case: &Case) -> String {
        case.to_string()
    }
}
