//! The run loop on a toy subject: one C++ function of a number, compiled for each side.

use pinproof_core::probe::{Probe, Reply, Request, SERVER_FILES};
use pinproof_core::{Check, Choices, Difference, Error, Examination, Hints, Outcome, Plan, Result, Sides, Suite};
use pinproof_reports::{Class, Observation, Signature};
use pinproof_scratch::build::{Executable, PROBE, Project, Recipe, Role, Toolchain, Unit, build_all};
use pinproof_scratch::source::SubjectTree;
use pinproof_scratch::{Cache, Manifest};
use std::time::Duration;

const DOUBLE: &str = "return 2 * n;";
/// Of results with the highest bit set.
const NOISE: &str = "noise";

struct Toy(&'static str);

impl Suite for Toy {
    type Case = u32;

    const BATCH: u64 = 20;

    fn name(&self) -> &'static str {
        "toy"
    }

    fn default_cases(&self) -> u64 {
        400
    }

    fn recipe(&self, project: &Project) -> pinproof_scratch::Result<Recipe> {
        let toy = format!(
            "#include \"probe.h\"\n#include <cstdio>\n#include <ctime>\n#include <unistd.h>\nextern int absent;\n\
             static uint32_t subject(uint32_t n) {{ {} }}\n\
             std::string pinproof::start(const std::vector<std::string> &) {{ return {{}}; }}\n\
             void pinproof::serve(reader & request) {{ write(subject(request.u32())); }}\n",
            self.0
        );
        let files = SERVER_FILES
            .iter()
            .map(|(name, text)| (*name, text.as_bytes().to_vec()))
            .chain([("toy.cpp", toy.into_bytes())]);
        let unit = |name| {
            (
                Role::Probe,
                Unit { sources: vec![format!("{PROBE}{name}")], command: vec![project.toolchain.cxx.clone()] },
            )
        };
        Ok(Recipe { files: files.collect(), units: vec![unit("server.cpp"), unit("toy.cpp")], ..Recipe::default() })
    }

    fn generate(&self, choices: &mut Choices, _: &Hints) -> u32 {
        choices.range(0..=99)
    }

    fn failed_canary(&self, probe: &mut Probe) -> Result<Option<String>> {
        Ok((probe.ask(&self.screen(&1))?.records::<u32>()? != [2]).then(|| "1 must give 2".into()))
    }

    fn screen(&self, case: &u32) -> Request {
        Request::new(case, Duration::from_millis(8))
    }

    fn is_spot_checked(&self, _: &u32, _: u64) -> bool {
        false
    }

    fn examine(&self, case: &u32, sides: &mut Sides) -> Result<Examination<u32>> {
        let replies = sides.ask(&self.screen(case))?;
        let [base, head] = replies.each_ref().map(|reply| reply.ending.describe());
        let observe = |reply: &Reply| Observation::new(format!("{:?}", reply.payload), "");
        let is_noise = replies.iter().any(|reply| reply.payload.last() == Some(&0x80));
        let (check, class) = if is_noise { (NOISE, Class::Benign) } else { ("value", Class::Changed) };
        let difference =
            Difference::new(Signature::new(check, "toy", &base, &head), class, *case, replies.each_ref().map(observe));
        Ok(Examination::of((!replies[0].same_as(&replies[1])).then_some(difference).into_iter().collect()))
    }

    fn kind(&self, _: &u32) -> &'static str {
        "number"
    }

    fn shrink_attempts(&self, _: usize) -> usize {
        200
    }

    fn may_vary(&self, signature: &Signature) -> bool {
        signature.check == NOISE
    }

    fn obscurity(&self, _: &u32) -> usize {
        0
    }

    fn title(&self, case: &u32) -> String {
        case.to_string()
    }
}

fn with_sides<T>(bodies: [&'static str; 2], work: impl FnOnce(&[Executable; 2]) -> T) -> T {
    let cache = Cache::open(std::path::Path::new(env!("CARGO_TARGET_TMPDIR"))).unwrap();
    let (toolchain, tree) = (
        Toolchain::detect(Vec::new(), Default::default()).unwrap(),
        SubjectTree { files: Manifest::default(), location: None },
    );
    work(&bodies.map(|body| {
        let project = Project::configure(&tree, &toolchain, &cache).unwrap();
        build_all(&[(&project, &Suite::recipe(&Toy(body), &project).unwrap())], &|_, _| ()).remove(0).unwrap()
    }))
}

fn run_on(sides: &[Executable; 2]) -> Result<Outcome> {
    Toy(DOUBLE).run(&Plan::of(sides))
}

fn run(base: &'static str, head: &'static str) -> Outcome {
    with_sides([base, head], run_on).unwrap()
}

#[test]
fn many_cases_of_one_cause_are_one_finding_with_the_smallest() {
    let outcome = run(DOUBLE, "return n < 37 ? 2 * n : 0;");
    let [finding] = &outcome.findings[..] else { panic!("{:#?}", outcome.findings) };
    assert_eq!((finding.class, finding.title.as_str(), outcome.failure), (Class::Changed, "37", None));
    assert!(finding.count > 200);
}

#[test]
fn a_subject_that_prints_does_not_disturb_the_protocol() {
    let outcome = run(DOUBLE, "std::puts(\"noise\"); std::fflush(stdout); return 2 * n;");
    assert_eq!((outcome.findings.len(), outcome.cases), (0, 400));
}

#[test]
fn every_way_to_stop_is_an_outcome() {
    let head = "if (n == 10) _exit(0); if (n == 20) throw 1; if (n == 30) __builtin_abort(); if (n == 40) pause(); \
                while (n == 50) std::memset(new char[1 << 26], 1, 1); return 2 * n;";
    let mut endings: Vec<String> =
        run(DOUBLE, head).findings.into_iter().map(|finding| finding.signature.head).collect();
    endings.sort();
    assert_eq!(endings, ["crashes (abort)", "crashes (exit 0)", "exhausts time or memory", "throws int"]);
}

#[test]
fn a_side_that_is_slow_is_still_compared() {
    let slow =
        "static bool is_ready; while (!is_ready && clock() < CLOCKS_PER_SEC / 20) {} is_ready = true; return 2 * n;";
    assert!(run(DOUBLE, slow).findings.is_empty());
    let slow_and_wrong =
        "for (auto from = clock(); n == 60 && clock() - from < CLOCKS_PER_SEC / 20;) {} return n == 60 ? 0 : 2 * n;";
    let findings = run(DOUBLE, slow_and_wrong).findings;
    assert!(matches!(&findings[..], [only] if only.title == "60" && only.signature.head == "returns"), "{findings:#?}");
}

#[test]
fn a_side_that_does_not_repeat_itself_is_unstable() {
    let random = "return n > 50 ? getpid() : 2 * n;";
    let in_head = run(DOUBLE, random);
    assert!(
        in_head.findings[0].class == Class::Unstable && in_head.findings[0].blocks(false) && in_head.failure.is_none()
    );
    let in_base = run(random, DOUBLE);
    assert!(in_base.findings[0].class == Class::Unstable && !in_base.findings[0].blocks(false));
    assert!(in_base.failure.unwrap().contains("does not repeat"));
}

#[test]
fn a_fault_that_never_shows_again_blocks_only_if_it_was_heads() {
    let once = "if (n == 60 && symlink(\"a\", \"once\") == 0) __builtin_trap(); return 2 * n;";
    let told =
        |outcome: Outcome| Vec::from_iter(outcome.findings.iter().map(|found| (found.class, found.blocks(false))));
    assert_eq!(told(run(DOUBLE, once)), [(Class::Unstable, true)]);
    assert_eq!(told(run(once, DOUBLE)), [(Class::Unstable, false)]);
}

#[test]
fn what_may_vary_is_not_unstable() {
    let findings = run(DOUBLE, "return n > 50 ? 1u << 31 | getpid() : 2 * n;").findings;
    assert!(matches!(&findings[..], [only] if only.class == Class::Benign), "{findings:#?}");
}

#[test]
fn state_kept_between_cases_is_confirmed_with_its_batch_and_replays() {
    with_sides([DOUBLE, "static int calls; return ++calls > 10 ? 0 : 2 * n;"], |sides| {
        let finding = run_on(sides).unwrap().findings.remove(0);
        assert!(finding.class == Class::Changed && finding.after.len() == 20);
        assert_eq!(Toy(DOUBLE).replay(&finding, sides).unwrap()[0].id, finding.id);
    });
}

#[test]
fn sides_that_are_wrong_together_fail_the_canary() {
    let outcome = run("return 0;", "return 0;");
    assert!(outcome.findings.is_empty() && outcome.failure.unwrap().contains("1 must give 2"));
}

#[test]
fn reading_unbuilt_data_asks_for_a_wider_build_and_is_no_finding() {
    let result = with_sides([DOUBLE, "return n == 60 ? absent : 2 * n;"], run_on);
    assert!(matches!(result, Err(Error::Unbuilt { symbol, .. }) if symbol == "absent"));
}
