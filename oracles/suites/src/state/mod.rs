//! The `state` suite: histories of calls on a context's memory, against a cold run of the same tokens.

pub mod case;
mod generate;
mod judge;
mod run;
mod trace;

use case::{Case, Clearing, Options, Step};
use pinproof_core::probe::{Probe, Reply, Request};
use pinproof_core::{Choices, Examination, Hints, Result, Sides, Suite};
use pinproof_llama::ProbeBuild;
use pinproof_llama::models::{Family, Model};
use pinproof_reports::Class;
use pinproof_scratch::build::{Project, Recipe, Toolchain};
use pinproof_scratch::source::SubjectTree;
use trace::{Blobs, Event};

const PROBE_FILES: [(&str, &str); 8] = [
    ("state.cpp", include_str!("probe/state.cpp")),
    ("case.h", include_str!("probe/case.h")),
    ("events.h", include_str!("probe/events.h")),
    ("drift.h", include_str!("probe/drift.h")),
    ("library.h", include_str!("probe/library.h")),
    ("cold.h", include_str!("probe/cold.h")),
    ("history.h", include_str!("probe/history.h")),
    ("saving.h", include_str!("probe/saving.h")),
];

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
        let lacks_sources = !tree.files.has("CMakeLists.txt");
        (lacks_sources.then_some("it needs the library's sources"))
            .or(is_elsewhere.then_some("it runs only on this machine's CPU"))
    }

    fn recipe(&self, project: &Project) -> pinproof_scratch::Result<Recipe> {
        let mut build = ProbeBuild::with_models(project, &PROBE_FILES);
        build.probe("state.cpp", &["-O0"]);
        Ok(build.finish())
    }

    fn generate(&self, choices: &mut Choices, hints: &Hints) -> Case {
        generate::case(choices, hints)
    }

    /// With each model, a restore must bring back the logits, and other tokens or an adapter must move them.
    fn failed_canary(&self, probe: &mut Probe) -> Result<Option<String>> {
        let decode = |tokens| Step::Decode { sequence: 0, sequences: 1, tokens };
        let (save, clear) = (Step::Save { sequence: Some(0), file: false }, Step::Clear(Clearing::WithData));
        let restore = Step::Restore { sequence: 0, fresh: false, percent: 100 };
        for model in Model::ALL {
            let plain = Case { model, options: Options::PLAIN, steps: vec![decode(3)] };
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
        trace::request(case, Blobs::Own)
    }

    /// A fault that both have may leave them with unlike rubbish.
    fn are_alike(&self, replies: &[Reply; 2]) -> bool {
        run::read(replies).is_ok_and(|[base, head]| {
            judge::compare([&base, &head]).iter().all(|contrast| contrast.class == Class::Preexisting)
        })
    }

    fn is_spot_checked(&self, _: &Case, _: u64) -> bool {
        true
    }

    fn examine(&self, case: &Case, sides: &mut Sides) -> Result<Examination<Case>> {
        run::examine(case, sides)
    }

    fn kind(&self, case: &Case) -> &'static str {
        match (case.model.family, case.is_quantised()) {
            (family, false) => family.name(),
            (Family::Plain, true) => "plain model, quantised",
            (Family::SlidingWindow, true) => "sliding-window model, quantised",
            (Family::Recurrent, true) => "recurrent model, quantised",
        }
    }

    fn shrink_attempts(&self, _: usize) -> usize {
        60
    }

    fn obscurity(&self, case: &Case) -> usize {
        let tokens = |step: &Step| match step {
            Step::Decode { sequences, tokens, .. } => usize::from(*sequences) * usize::from(*tokens),
            Step::Fill { .. } => 100,
            _ => 0,
        };
        let unusual = case.options.settings().len() + usize::from(case.model.quantised);
        20 * unusual + case.steps.iter().map(tokens).sum::<usize>()
    }

    fn title(&self, case: &Case) -> String {
        case.to_string()
    }
}

/// Those of the closing decode, if the history gets there and breaks no rule.
fn last_logits(probe: &mut Probe, case: &Case) -> Result<Option<Vec<f32>>> {
    Ok(match trace::events(&probe.ask(&trace::request(case, Blobs::Own))?)?.pop() {
        Some(Event::Logits { error: ..=1.0, first, .. }) => Some(first),
        _ => None,
    })
}
