//! Sampler cases a second, beside the subject alone and beside Hypothesis.
//!
//! A case is a chain of six stages and eight draws. Each contender runs every case twice, once for
//! each side. Only pinproof can use more than one core, so it is timed both ways.

use crate::cost::seconds;
use crate::speed::configure;
use crate::support::{NEW, Workplace, shared_cache};
use pinproof_core::probe::{Probe, Request};
use pinproof_core::{Budget, Check, Choices, Examination, Hints, Plan, Result, Sides, Suite};
use pinproof_llama::Llama;
use pinproof_scratch::build::{Project, Recipe, Toolchain, build_all};
use pinproof_scratch::{Cache, Subject, source::Source};
use pinproof_suites::sampler::case::{Case, Logits, Pipeline, Shape, Stage, Step};
use pinproof_suites::sampler::{Real, Sampler};

const ROUNDS: usize = 3;

/// The sampler suite, with a generator that keeps to one vocabulary size.
struct Sized(u32);

/// Top-k's k, then top-p's, min-p's and the temperature's parameter in hundredths, then the seed.
fn parameters(choices: &mut Choices) -> [u32; 5] {
    [1..=100, 50..=100, 0..=20, 10..=200, 0..=9999].map(|range| choices.range(range))
}

impl Suite for Sized {
    type Case = Case;

    const BATCH: u64 = Sampler::BATCH;

    fn generate(&self, choices: &mut Choices, _: &Hints) -> Case {
        let ([k, top_p, min_p, t, seed], real) =
            (parameters(choices), |hundredths: u32| Real(hundredths as f32 / 100.0));
        let stages = vec![
            Stage::Penalties { last_n: 64, repeat: Real(1.1), frequency: Real(0.0), presence: Real(0.0) },
            Stage::TopK { k: k as i32 },
            Stage::TopP { p: real(top_p), min_keep: 1 },
            Stage::MinP { p: real(min_p), min_keep: 1 },
            Stage::Temp { t: real(t) },
            Stage::Dist { seed },
        ];
        Case::new(
            Pipeline::Chain(stages),
            Logits::Seeded { count: self.0, shape: Shape::Normal, scale: Real(2.0), seed },
            vec![Step::Draw; 8],
        )
    }

    fn name(&self) -> &'static str {
        Suite::name(&Sampler)
    }

    fn default_cases(&self) -> u64 {
        Suite::default_cases(&Sampler)
    }

    fn recipe(&self, project: &Project) -> pinproof_scratch::Result<Recipe> {
        Suite::recipe(&Sampler, project)
    }

    fn failed_canary(&self, probe: &mut Probe) -> Result<Option<String>> {
        Sampler.failed_canary(probe)
    }

    fn screen(&self, case: &Case) -> Request {
        Sampler.screen(case)
    }

    fn is_spot_checked(&self, case: &Case, index: u64) -> bool {
        Sampler.is_spot_checked(case, index)
    }

    fn examine(&self, case: &Case, sides: &mut Sides) -> Result<Examination<Case>> {
        Sampler.examine(case, sides)
    }

    fn kind(&self, case: &Case) -> &'static str {
        Sampler.kind(case)
    }

    fn shrink_attempts(&self, size: usize) -> usize {
        Sampler.shrink_attempts(size)
    }

    fn obscurity(&self, case: &Case) -> usize {
        Sampler.obscurity(case)
    }

    fn title(&self, case: &Case) -> String {
        Sampler.title(case)
    }
}

pub fn compare() {
    let place = Workplace::new();
    place.unpack(NEW, "tree");
    configure(&place, "tree", "build");
    place.write("limit.cpp", include_str!("limit.cpp"));
    place.write("peer.py", include_str!("peer.py"));
    place.shell("cmake --build build --target llama --parallel $(nproc)");
    place.shell("c++ -O3 -std=c++17 -Itree/include -Itree/ggml/include limit.cpp -Lbuild/bin -lllama -Wl,-rpath,build/bin -o limit",
    );

    let cache = Cache::open(&shared_cache()).unwrap();
    let toolchain = Toolchain::detect(Llama.cmake_options(), Default::default()).unwrap();
    let project =
        Project::configure(&Source::parse(NEW).unwrap().resolve(&Llama, &cache).unwrap().subject, &toolchain, &cache)
            .unwrap();
    let probe = build_all(&[(&project, &Suite::recipe(&Sampler, &project).unwrap())], &|_, _| ()).remove(0).unwrap();
    let sides = [probe.clone(), probe];

    let pin =
        |cores: &str| place.shell(&format!("taskset --all-tasks --cpu-list --pid {cores} {}", std::process::id()));
    let all_threads = rayon::ThreadPoolBuilder::new().build().unwrap();
    let all_cores = pin("0").lines().next().and_then(|line| line.rsplit(' ').next()).unwrap().to_owned();
    let one_thread = rayon::ThreadPoolBuilder::new().num_threads(1).build().unwrap();
    for (vocabulary, cases, peer_cases) in [(256, 30_000, 2000), (32_000, 600, 200)] {
        let lines = (0..cases)
            .map(|index| parameters(&mut Choices::seeded(0, index)).map(|number| number.to_string()).join(" ") + "\n");
        place.write("cases.txt", lines.collect::<String>());
        let budget = Budget { cases: Some(cases), ..Budget::default() };
        let plan = Plan { budget, ..Plan::of(&sides) };
        let timed = |script: String| place.shell(&script).trim().parse::<f64>().unwrap();
        let mut best = [0.0f64; 4];
        for _ in 0..ROUNDS {
            let ours = |pool: &rayon::ThreadPool| {
                seconds(|| assert_eq!(pool.install(|| Sized(vocabulary).run(&plan)).unwrap().cases, cases))
            };
            pin(&all_cores);
            let on_all_cores = ours(&all_threads);
            pin("0");
            let times = [on_all_cores, ours(&one_thread), timed(format!("./limit {vocabulary} < cases.txt"))];
            let peer = timed(format!("python3 peer.py build/bin/libllama.so {vocabulary} {peer_cases}"));
            let rates = times.map(|time| cases as f64 / time).into_iter().chain([f64::from(peer_cases) / peer]);
            best.iter_mut().zip(rates).for_each(|(best, rate)| *best = best.max(rate));
        }
        let [on_all_cores, ours, limit, peer] = best;
        println!("vocabulary {vocabulary}: in process {limit:.0}/s, Hypothesis {peer:.0}/s");
        println!(
            "  pinproof on one core {ours:.0}/s: {:.0}% of the limit, {:.1} times Hypothesis",
            100.0 * ours / limit,
            ours / peer
        );
        println!("  pinproof on all cores {on_all_cores:.0}/s: {:.1} times Hypothesis", on_all_cores / peer);
    }
    pin(&all_cores);
}
