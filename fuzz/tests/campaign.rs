//! Campaigns on a toy subject: one C++ function of a number and a text. A worker is this very program, so it has its own `main`.

use pinproof_core::probe::{Probe, Reply, Request, SERVER_FILES};
use pinproof_core::{Budget, Check, Choices, Difference, Examination, Hints, Outcome, Plan, Result, Sides, Suite};
use pinproof_corpora::Store;
use pinproof_fuzz::{Campaign, WORKER_COMMAND};
use pinproof_reports::{Class, Observation, Signature};
use pinproof_scratch::build::{
    Executable, PROBE, Platform, Project, Recipe, Role, SUBJECT, Toolchain, Unit, build_all,
};
use pinproof_scratch::source::SubjectTree;
use pinproof_scratch::{Cache, Entry, Kind, Manifest};
use std::time::Duration;

const PROBE_TEXT: &str = "#include \"probe.h\"\nunsigned subject(unsigned, const char *);
    std::string pinproof::start(const std::vector<std::string> &) { return {}; }
    void pinproof::serve(reader & request) { const unsigned n = request.u32(); write(subject(n, request.text().c_str())); }";
const HELPERS: &str = "#include <pthread.h>\n#include <stdlib.h>\n#include <string.h>
    static int overflow(int n) { return n * 100000; }
    static int overrun(unsigned n) { volatile char * bytes = (char *) malloc(4); return bytes[4 + n % 2]; }
    static int total;
    static void * add(void *) { total++; return nullptr; }
    static int race() { pthread_t a, b; pthread_create(&a, 0, add, 0); pthread_create(&b, 0, add, 0);
        pthread_join(a, 0); pthread_join(b, 0); return total; }";
const SHARED_FAULT: &str = "if (n * 3 == 699993) return overflow(n) & 0;";
/// A worker that judges this answer dies, as of a stack overflow in a reference.
const FATAL_TO_JUDGE: u32 = 77;

struct Toy;

impl Suite for Toy {
    type Case = (u32, String);

    const BATCH: u64 = 100;

    fn name(&self) -> &'static str {
        "toy"
    }

    fn default_cases(&self) -> u64 {
        500
    }

    fn generate(&self, choices: &mut Choices, _: &Hints) -> Self::Case {
        (choices.pick_or_any(&Vec::from_iter(0..2000), 0..=u32::MAX), choices.or_any_text("a"))
    }

    fn failed_canary(&self, probe: &mut Probe) -> Result<Option<String>> {
        Ok((probe.ask(&self.screen(&(0, String::new())))?.records::<u32>()? != [1]).then(|| "0 must give 1".into()))
    }

    fn screen(&self, case: &Self::Case) -> Request {
        Request::new(case, Duration::from_millis(2))
    }

    fn is_spot_checked(&self, _: &Self::Case, _: u64) -> bool {
        false
    }

    fn examine(&self, case: &Self::Case, sides: &mut Sides) -> Result<Examination<Self::Case>> {
        let replies @ [base, head] = &sides.ask(&self.screen(case))?;
        if head.payload == FATAL_TO_JUDGE.to_le_bytes() && is_worker() {
            std::process::exit(1);
        }
        let class = match base.same_as(head) {
            true if !base.ending.is_fatal() => return Ok(Examination::of(Vec::new())),
            true => Class::Preexisting,
            false => Class::of_difference(base.ending.is_fatal(), head.ending.is_fatal()),
        };
        let signature = Signature::new("value", "toy", &base.ending.describe(), &head.ending.describe());
        let observe = |reply: &Reply| Observation::new(format!("{:?}", reply.payload), "");
        Ok(Examination::of(vec![Difference::new(signature, class, case.clone(), replies.each_ref().map(observe))]))
    }

    fn kind(&self, _: &Self::Case) -> &'static str {
        "pair"
    }

    fn shrink_attempts(&self, _: usize) -> usize {
        0
    }

    fn obscurity(&self, _: &Self::Case) -> usize {
        0
    }

    fn title(&self, case: &Self::Case) -> String {
        format!("{case:?}")
    }
}

fn probe(cache: &Cache, body: &str, sanitized: bool, is_threaded: bool) -> Executable {
    let text = format!(
        "{}{HELPERS}\nunsigned subject(unsigned n, const char * text) {{ {body} return 1; }}\n",
        "\n".repeat(body.len())
    );
    let file = Entry { kind: Kind::File, id: cache.store(text.as_bytes()).unwrap() };
    let tree = SubjectTree { files: Manifest([("toy.cpp".into(), file)].into()), location: None };
    let toolchain = Toolchain::detect(Vec::new(), Platform { sanitized, ..Platform::default() }).unwrap();
    let unit = |source| Unit { sources: vec![source], command: vec![toolchain.cxx.clone(), "-std=c++17".into()] };
    let ours = ["server.cpp", "main.cpp"].map(|name| (Role::Probe, unit(format!("{PROBE}{name}"))));
    let files =
        SERVER_FILES.iter().chain(&[("main.cpp", PROBE_TEXT)]).map(|(name, text)| (*name, text.as_bytes().into()));
    let units = ours.into_iter().chain([(Role::UnderTest, unit(format!("{SUBJECT}toy.cpp")))]).collect();
    let recipe = Recipe { files: files.collect(), units, is_threaded, ..Recipe::default() };
    build_all(&[(&Project::configure(&tree, &toolchain, cache).unwrap(), &recipe)], &|_, _| ()).remove(0).unwrap()
}

fn fuzz(sides: &[Executable; 2], store: &Store, workers: usize, cases: u64) -> Outcome {
    let plan = Plan { budget: Budget { cases: Some(cases), ..Budget::default() }, ..Plan::of(sides) };
    let outcome = Campaign::new(store.clone(), 1, workers, Duration::from_secs(3600)).run(&Toy, &plan).unwrap();
    assert_eq!(outcome.failure, None);
    outcome
}

fn found(outcome: &Outcome) -> Vec<String> {
    let line = |finding: &pinproof_reports::Finding| {
        format!("{} {}: {}", finding.class.name(), finding.title, finding.signature.head)
    };
    let mut lines = Vec::from_iter(outcome.findings.iter().map(line));
    lines.sort();
    lines
}

fn every_kind_of_fault_is_found_shrunk_and_saved(cache: &Cache) {
    let head = format!(
        "{SHARED_FAULT} if (n * 7 + 3 == 55436) overrun(n); if (!strcmp(text, \"open sesame\")) return 2;
        if ((n ^ 0x5bd1e995) == 0x12345678) for (volatile bool stuck = true; stuck;) {{}}"
    );
    let (folder, bodies) = (tempfile::tempdir().unwrap(), [SHARED_FAULT, &head]);
    let store = Store::at(folder.path());
    let outcome = fuzz(&bodies.map(|body| probe(cache, body, true, false)), &store, 2, 8000);
    let expected = [
        "changed (0, \"open sesame\"): returns",
        "preexisting (233331, \"\"): crashes (signed-integer-overflow in overflow)",
        "regressed (1239793645, \"\"): exhausts time or memory",
        "regressed (7919, \"\"): crashes (heap-buffer-overflow in overrun)",
    ];
    assert_eq!(found(&outcome), expected);
    assert!(
        outcome.findings.iter().any(|finding| finding.head.log.contains("heap-buffer-overflow overrun at toy.cpp:"))
    );

    let plain = bodies.map(|body| probe(cache, body, false, false));
    assert!(Toy.run(&Plan::of(&plain)).unwrap().findings.is_empty());
    let corpus = Vec::from_iter(store.read("toy", |_| None).cases.into_iter().map(|saved| saved.entry.case));
    let again = Toy.run(&Plan { corpus: &corpus, ..Plan::of(&plain) }).unwrap();
    assert!(again.findings.iter().any(|finding| finding.case[1] == "open sesame"), "{:?}", found(&again));
}

fn a_race_is_an_outcome_and_a_store_that_cannot_be_written_is_told(cache: &Cache) {
    let file = tempfile::NamedTempFile::new().unwrap();
    let sides = ["", "if (n * 5 == 50005) race();"].map(|body| probe(cache, body, true, true));
    let outcome = fuzz(&sides, &Store::at(file.path()), 1, 2500);
    assert_eq!(found(&outcome), ["regressed (10001, \"\"): crashes (data-race in add)"]);
    assert!(outcome.caveats.iter().any(|caveat| caveat.contains("could not be saved")), "{:?}", outcome.caveats);
}

fn a_difference_that_kills_its_judge_is_not_passed_over(cache: &Cache) {
    let (folder, head) = (tempfile::tempdir().unwrap(), format!("if (n % 8 == 5) return {FATAL_TO_JUDGE};"));
    let sides = ["", &head].map(|body| probe(cache, body, true, false));
    let plan = Plan { budget: Budget { cases: Some(500), ..Budget::default() }, ..Plan::of(&sides) };
    let ended = Campaign::new(Store::at(folder.path()), 1, 1, Duration::from_secs(3600)).run(&Toy, &plan);
    assert!(ended.unwrap().failure.unwrap().contains("could not be judged"));
}

fn is_worker() -> bool {
    std::env::args().nth(1).as_deref() == Some(WORKER_COMMAND)
}

fn main() {
    if is_worker() {
        panic!("{}", pinproof_fuzz::work(&[&Toy]));
    }
    // A filter names other tests.
    if std::env::args().skip(1).all(|word| word.starts_with('-') && word != "--list") {
        let cache = Cache::open(env!("CARGO_TARGET_TMPDIR").as_ref()).unwrap();
        every_kind_of_fault_is_found_shrunk_and_saved(&cache);
        a_race_is_an_outcome_and_a_store_that_cannot_be_written_is_told(&cache);
        a_difference_that_kills_its_judge_is_not_passed_over(&cache);
    }
}
