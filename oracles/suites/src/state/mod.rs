//! The `state` suite: histories of calls on a context's memory, against a cold run of the same tokens.

pub mod case;
mod cause;
mod exchange;
mod generate;
mod judge;
mod run;
mod step;
mod trace;

use case::{Case, Options, Subject, USERS_MODEL};
use pinproof_core::probe::{Probe, Reply, Request};
use pinproof_core::{Choices, Conclusion, Examination, Hints, Result, Sides, Suite};
use pinproof_llama::ProbeBuild;
use pinproof_llama::models::{Family, Model};
use pinproof_reports::{Class, Signature};
use pinproof_scratch::build::{Project, Recipe, Toolchain};
use pinproof_scratch::source::SubjectTree;
use std::collections::BTreeMap;
use step::{Clearing, Step};
use trace::Event;

const PROBE_FILES: [(&str, &str); 11] = [
    ("state.cpp", include_str!("probe/state.cpp")),
    ("case.h", include_str!("probe/case.h")),
    ("events.h", include_str!("probe/events.h")),
    ("drift.h", include_str!("probe/drift.h")),
    ("model.h", include_str!("probe/model.h")),
    ("context.h", include_str!("probe/context.h")),
    ("cold.h", include_str!("probe/cold.h")),
    ("history.h", include_str!("probe/history.h")),
    ("decoding.h", include_str!("probe/decoding.h")),
    ("editing.h", include_str!("probe/editing.h")),
    ("saving.h", include_str!("probe/saving.h")),
];

/// About the size of such a case.
const THREE_PLAIN_STEPS: usize = 400;

pub struct State;

impl Suite for State {
    type Case = Case;

    const BATCH: u64 = 25;
    const IS_FUZZED: bool = true;
    const IS_TRACED: bool = true;

    fn name(&self) -> &'static str {
        "state"
    }

    fn default_cases(&self) -> u64 {
        400
    }

    fn may_read(&self, path: &str) -> bool {
        pinproof_llama::is_library_input(path)
    }

    fn obstacle(&self, tree: &SubjectTree, toolchain: &Toolchain) -> Option<&'static str> {
        let is_elsewhere = toolchain.is_cross() || toolchain.platform.device.is_some();
        let lacks_library = !tree.files.paths().any(|path| path == "CMakeLists.txt" || path.contains("/libllama."));
        (lacks_library.then_some("it needs libllama or its sources"))
            .or(is_elsewhere.then_some("it runs only on this machine's CPU"))
    }

    fn uses_model(&self) -> bool {
        true
    }

    fn recipe(&self, project: &Project) -> pinproof_scratch::Result<Recipe> {
        let mut build = ProbeBuild::with_models_and_any_library(project, &PROBE_FILES)?;
        build.users_model();
        build.probe("state.cpp", &["-O0"]);
        let mut recipe = build.finish();
        let size =
            project.toolchain.platform.model.as_ref().map(|model| pinproof_llama::model_bytes(&model.path) >> 20);
        recipe.environment.extend(size.map(|size| ("PINPROOF_MODEL_MIB", size.to_string().into())));
        // Older revisions fill over 100 MB in each new worker, which huge pages make cheap.
        recipe.environment.push(("GLIBC_TUNABLES", "glibc.malloc.hugetlb=1".into()));
        Ok(recipe)
    }

    fn standing_cases(&self, hints: &Hints) -> Result<Vec<Case>> {
        Ok(generate::for_users_model(hints))
    }

    fn generate(&self, choices: &mut Choices, hints: &Hints) -> Case {
        generate::case(choices, hints)
    }

    /// With each model, a restore must bring back the logits, and other tokens or an adapter must move them.
    fn failed_canary(&self, probe: &mut Probe) -> Result<Option<String>> {
        let decode = |tokens| Step::Decode { sequence: 0, sequences: 1, tokens };
        let (save, clear) = (Step::Save { sequence: Some(0), file: false }, Step::Clear(Clearing::WithData));
        let restore = Step::Restore { sequence: 0, fresh: false, percent: 100, poisoned: false };
        for model in Model::ALL {
            let plain = Case { model: Subject::Tiny(model), options: Options::PLAIN, steps: vec![decode(3)] };
            let Some(expected) = last_logits(probe, &plain)? else {
                return Ok(Some(format!("{plain} must give logits")));
            };
            for (steps, is_same) in [
                (vec![decode(3), save, clear, restore], true),
                (vec![decode(2), clear, decode(1)], false),
                (vec![Step::Adapters([Some(4); 2]), decode(3)], false),
            ] {
                let case = plain.with_steps(steps);
                let is_near =
                    last_logits(probe, &case)?.map(|logits| trace::distance(&logits, &expected) <= case.bound());
                if is_near != Some(is_same) {
                    let kind = if is_same { "the same logits as" } else { "other logits than" };
                    return Ok(Some(format!("{case} must give {kind} {}", plain.steps[0])));
                }
            }
        }
        Ok(None)
    }

    fn screen(&self, case: &Case) -> Request {
        trace::request(case)
    }

    /// A fault that both have may leave them with unlike rubbish.
    fn are_alike(&self, replies: &[Reply; 2]) -> bool {
        trace::read(replies).is_ok_and(|[base, head]| {
            judge::compare([&base, &head]).iter().all(|contrast| contrast.class == Class::Preexisting)
        })
    }

    fn is_spot_checked(&self, _: &Case, _: u64) -> bool {
        true
    }

    fn examine(&self, case: &Case, sides: &mut Sides) -> Result<Examination<Case>> {
        run::examine(case, sides)
    }

    fn conclude(&self, counts: &BTreeMap<String, u64>) -> Conclusion {
        run::conclude(counts)
    }

    fn kind(&self, case: &Case) -> &'static str {
        let Some(model) = case.tiny_model() else { return USERS_MODEL };
        match (model.family, case.is_quantised()) {
            (family, false) => family.name(),
            (Family::Plain, true) => "plain model, quantised",
            (Family::SlidingWindow, true) => "sliding-window model, quantised",
            (Family::Recurrent, true) => "recurrent model, quantised",
        }
    }

    /// A case comes narrowed, and a common finding's smallest one is often as short as it can be.
    fn shrink_attempts(&self, size: usize) -> usize {
        (size.saturating_sub(THREE_PLAIN_STEPS) / 3).min(60)
    }

    /// Some revisions save logits that were never written.
    fn may_vary(&self, signature: &Signature) -> bool {
        signature.check == cause::SAVED_BYTES
    }

    fn obscurity(&self, case: &Case) -> usize {
        let tokens = |step: &Step| match step {
            Step::Decode { sequences, tokens, .. } => usize::from(*sequences) * usize::from(*tokens),
            Step::Fill { .. } => 100,
            _ => 0,
        };
        let unusual =
            case.options.settings().len() + usize::from(case.tiny_model().is_none_or(|model| model.quantised));
        20 * unusual + case.steps.iter().map(tokens).sum::<usize>()
    }

    fn title(&self, case: &Case) -> String {
        case.to_string()
    }
}

/// Those of the closing decode, if the history gets there and breaks no rule.
fn last_logits(probe: &mut Probe, case: &Case) -> Result<Option<Vec<f32>>> {
    Ok(match trace::events(&probe.ask(&trace::request(case))?)?.pop() {
        Some(Event::Logits { error: Some(..=1.0), sample, .. }) => Some(sample),
        _ => None,
    })
}
