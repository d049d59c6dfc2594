//! The `sampler` suite: every public sampler alone and in chains, and the high-level `common` sampler.

mod candidates;
pub mod case;
mod definitions;
mod generate;
mod judge;
mod misuse;
mod observed;
mod options;
mod real;
mod run;
mod title;
mod trace;

pub use misuse::Misuse;
pub use real::Real;

use case::{Case, Logits, Pipeline, Stage, Step};
use pinproof_core::probe::{Probe, Request};
use pinproof_core::{Choices, Examination, Hints, Result, Sides, Suite};
use pinproof_llama::ProbeBuild;
use pinproof_scratch::build::{Project, Recipe, SUBJECT};

const PROBE_FILES: [(&str, &str); 13] = [
    ("sampler.cpp", include_str!("probe/sampler.cpp")),
    ("stages.h", include_str!("probe/stages.h")),
    ("spy.h", include_str!("probe/spy.h")),
    ("logits.h", include_str!("probe/logits.h")),
    ("high_level.h", include_str!("probe/high_level.h")),
    ("from_backend.h", include_str!("probe/from_backend.h")),
    ("inputs.h", include_str!("probe/inputs.h")),
    ("user_stages.h", include_str!("probe/user_stages.h")),
    ("inspect.h", include_str!("probe/inspect.h")),
    ("misuse.h", include_str!("probe/misuse.h")),
    ("offloaded.h", include_str!("probe/offloaded.h")),
    ("device.h", include_str!("probe/device.h")),
    ("operations.h", include_str!("probe/operations.h")),
];

/// References cost many times a plain run, and where the sides agree they can only find what is preexisting.
const SPOT_CHECK_ONE_IN: u64 = 20;
const SPOT_CHECK_CANDIDATES: usize = 64;

pub struct Sampler;

impl Suite for Sampler {
    type Case = Case;

    const BATCH: u64 = 200;
    const IS_FUZZED: bool = true;

    fn name(&self) -> &'static str {
        "sampler"
    }

    fn default_cases(&self) -> u64 {
        30_000
    }

    fn listed_cases(&self) -> u64 {
        Misuse::ALL.len() as u64
    }

    fn listed_choices(&self, number: u64) -> Vec<u64> {
        vec![1, number]
    }

    fn may_read(&self, path: &str) -> bool {
        !pinproof_llama::is_backend_code(path)
    }

    fn recipe(&self, project: &Project) -> pinproof_scratch::Result<Recipe> {
        let mut build = ProbeBuild::new(project, &PROBE_FILES)?;
        // The one seam: the stages that `common` adds to its chain pass through the probe, which watches them.
        build.under_test(&["common/sampling"], &["-Dllama_sampler_chain_add=pinproof_chain_add"]);
        build.under_test(&["common/reasoning-budget", "common/trie"], &[]);
        build.support(&["src/llama.cpp"]);
        let high_level = format!("-DPINPROOF_COMMON={}", u8::from(build.has("common/sampling")));
        // Standing in for a context and a device takes their private headers.
        let [library, ggml] = ["src", "ggml/src"].map(|folder| format!("-idirafter{SUBJECT}{folder}"));
        build.probe("sampler.cpp", &["-O1", &high_level, &library, &ggml]);
        Ok(build.finish())
    }

    fn generate(&self, choices: &mut Choices, hints: &Hints) -> Case {
        generate::case(choices, hints)
    }

    fn failed_canary(&self, probe: &mut Probe) -> Result<Option<String>> {
        let logits = Logits::Given([1.0, 3.0, 2.0].map(Real).into());
        let ban = Stage::LogitBias(vec![(1, Real(f32::NEG_INFINITY))]);
        for (stages, expected) in
            [(vec![Stage::Greedy], 1), (vec![ban, Stage::TopK { k: 1 }, Stage::Dist { seed: 1 }], 2)]
        {
            let case = Case::new(Pipeline::Chain(stages), logits.clone(), vec![Step::Draw]);
            if trace::record(probe, &case, &[])?.picks() != [Some(expected)] {
                return Ok(Some(format!("{case} must pick token {expected}")));
            }
        }
        Ok(None)
    }

    fn screen(&self, case: &Case) -> Request {
        trace::request(case, None)
    }

    fn is_spot_checked(&self, case: &Case, index: u64) -> bool {
        index.is_multiple_of(SPOT_CHECK_ONE_IN) && case.logits.count() <= SPOT_CHECK_CANDIDATES
    }

    fn examine(&self, case: &Case, sides: &mut Sides) -> Result<Examination<Case>> {
        run::examine(case, sides)
    }

    fn kind(&self, case: &Case) -> &'static str {
        match &case.pipeline {
            _ if case.misuse().is_some() => "misuse",
            Pipeline::Offloaded { .. } => "chain on a backend",
            Pipeline::Alone(_) => "one sampler",
            Pipeline::Chain(_) => "chain",
            Pipeline::Wrapped(_) => "user-written wrapper",
            Pipeline::Common(_) => "common sampler",
        }
    }

    fn shrink_attempts(&self, _: usize) -> usize {
        450
    }

    fn obscurity(&self, case: &Case) -> usize {
        let logits = match &case.logits {
            Logits::Given(values) => {
                80 * values.iter().filter(|value| !value.0.is_finite() || value.0.abs() > 10.0).count()
            }
            Logits::Seeded { count, .. } => 40 + *count as usize,
        };
        // These steps run over the whole vocabulary, which the case does not show.
        let hides_candidates = matches!(case.pipeline, Pipeline::Common(_)) || case.steps.contains(&Step::Sample);
        let is_offloaded = matches!(case.pipeline, Pipeline::Offloaded { .. });
        logits + 400 * (usize::from(hides_candidates) + usize::from(is_offloaded))
    }

    fn title(&self, case: &Case) -> String {
        case.to_string()
    }
}
