//! The timed A/B, on a stand-in for the library. Nothing here depends on time: the planted cost is memory.

use crate::sources::commit_all;
use crate::support::{NEW, Workplace, lines};
use pinproof_reports::{Class, Evidence, Metric, SuiteReport, SuiteStatus, Verdict};
use pinproof_scratch::Cache;
use pinproof_scratch::source::Source;

const AUDIT: &str = "audit --suite runtime --cases 12";
const THRESHOLD: &str = "[runtime]\nthreshold = { peak-memory = '50%' }\n";

/// A repository that is an install prefix, on a branch that has yet to change it.
pub fn library(config: &str) -> Workplace {
    let place = Workplace::new();
    let cache = Cache::open(&place.cache).unwrap();
    let snapshot = Source::parse(NEW).unwrap().resolve(&pinproof_llama::Llama, &cache).unwrap();
    for (path, entry) in snapshot
        .subject
        .files
        .0
        .iter()
        .filter(|(path, _)| path.starts_with("include/") || path.starts_with("ggml/include/"))
    {
        place.write(path.trim_start_matches("ggml/"), cache.read(entry.id).unwrap());
    }
    place.write("pinproof.toml", config);
    place.write("stand-in.cpp", include_str!("small_library.cpp"));
    place.write(".gitignore", "*.o\n*.gguf\n");
    push(&place, "");
    place.shell(
        "git config user.name auditor; git config user.email auditor@example.invalid; git checkout -q -b change",
    );
    place
}

/// Commits the library as these definitions make it.
pub fn push(place: &Workplace, definitions: &str) {
    place
        .shell(&format!("mkdir -p lib; c++ -Iinclude {definitions} -c stand-in.cpp; ar rcD lib/libllama.a stand-in.o"));
    commit_all(place, ".");
}

fn runtime(evidence: &Evidence) -> &SuiteReport {
    evidence.suites.iter().find(|suite| suite.name == "runtime").unwrap()
}

#[test]
fn a_difference_is_reported_and_does_not_block() {
    let place = library("");
    push(&place, "-DMEBIBYTES=12");
    let run = place.run(&format!("{AUDIT} --runner env"));
    assert!(run.code == 0 && run.stdout.contains("larger"), "{}{}", run.stdout, run.stderr);
    let evidence: Evidence = serde_json::from_str(&place.read("pinproof-out/audit/evidence.json")).unwrap();
    let comparison = evidence.comparison().unwrap();
    let memory = comparison.metrics.iter().find(|measured| measured.metric == Metric::PeakMemory).unwrap();
    assert!(memory.differs && (10.0..12.0).contains(&(memory.head - memory.base)), "{memory:?}");
    assert_eq!((comparison.rounds, comparison.settings["model SHA-256"].len(), evidence.findings.len()), (12, 64, 0));
    assert!(place.read("pinproof-out/audit/report.md").contains("| `peak memory` |"));
    assert_eq!(place.read("pinproof-out/audit/report.html").matches("class=\"interval\"").count(), Metric::ALL.len());
    assert_eq!(place.run("verify --suite runtime --cases 12").code, 0);
}

#[test]
fn it_runs_only_when_asked_for() {
    let place = library("[[rule]]\npaths = ['lib']\nsuites = ['runtime']\n");
    let plan = |options: &str| {
        let plan: serde_json::Value = place.run(&format!("audit --dry-run --json {options}")).stdout.parse().unwrap();
        plan["suites"].as_array().unwrap().iter().find(|suite| suite["name"] == "runtime").unwrap()["status"].clone()
    };
    place.write("notes.md", "more");
    assert_eq!(["--full", "--suite runtime"].map(plan), ["not-selected", "selected"]);
    push(&place, "-DMEBIBYTES=2");
    assert_eq!(["", "--suite pins"].map(plan), ["selected", "not-selected"]);
    place.evidence("audit --suite pins");
    assert!(place.run("verify").stdout.contains("the suite runtime did not run, and had to"));
}

#[test]
fn a_threshold_is_base_s_and_an_acceptance_covers_no_more_than_was_accepted() {
    let place = library(THRESHOLD);
    place.write("pinproof.toml", THRESHOLD.replace("50%", "5000%"));
    push(&place, "-DMEBIBYTES=8");
    let evidence = place.evidence(AUDIT);
    let [finding] = &evidence.findings[..] else { panic!("{:#?}", lines(&evidence.findings)) };
    assert_eq!((finding.class, &*finding.signature.site), (Class::Regressed, "peak memory"));
    assert_eq!(evidence.gates[0].name, "pinproof.toml: runtime");
    assert_eq!(place.run(&format!("replay {}", finding.id)).code, 1);

    place.write("pinproof.toml", THRESHOLD);
    commit_all(&place, ".");
    assert_eq!(place.evidence("audit --suite runtime --cases 3").verdict, Verdict::Inconclusive, "no interval");
    place.evidence(AUDIT);
    assert_eq!(place.evidence(&format!("accept {} --reason cache", finding.id)).verdict, Verdict::Clear);
    place.write(".git/info/exclude", ".pinproof\n");
    for (mebibytes, verdict) in [(9, Verdict::Clear), (24, Verdict::Blocked)] {
        push(&place, &format!("-DMEBIBYTES={mebibytes}"));
        assert_eq!(place.evidence(AUDIT).verdict, verdict, "{mebibytes}");
    }
}

#[test]
fn other_answers_are_findings_and_unlike_runs_are_not_compared() {
    let place = library("");
    for (fault, told, verdict) in [
        ("-DSHIFT=0.001", "benign at logits: the logits differ by rounding", Verdict::Clear),
        ("-DSHIFT=5", "changed at logits: the logits differ by more than rounding", Verdict::Blocked),
        ("'-DSHIFT=5*(batch.n_tokens==1)'", "regressed at logits", Verdict::Blocked),
        ("'-DSHIFT=getpid()%1000*1e-5'", "unstable at repetition", Verdict::Blocked),
        ("'-DIN_DECODE=if(batch.n_tokens==1)abort()'", "regressed at decode: running the model", Verdict::Blocked),
        ("-DTHREADS=2", "for threads, base first had `1`, and then head had `2`", Verdict::Inconclusive),
    ] {
        push(&place, fault);
        let evidence = place.evidence("audit --suite runtime --cases 2");
        let shown = lines(&evidence.findings).join("\n") + &runtime(&evidence).reason;
        assert!(evidence.verdict == verdict && shown.contains(told), "{fault}: {:?} {shown}", evidence.verdict);
    }
    place.write("own.toml", format!("[runtime]\nmodel_sha256 = '{}'\n", "a".repeat(64)));
    let evidence = place.evidence(&format!("{AUDIT} --config own.toml"));
    assert!(
        runtime(&evidence).status == SuiteStatus::Failed && runtime(&evidence).reason.contains("pass that as --model")
    );
    assert!(place.run(&format!("{AUDIT} --device CUDA0")).stderr.contains("no such device"));
}

#[test]
fn evidence_from_elsewhere_counts_only_if_it_is_a_pass_of_this_change() {
    let place = library("[gate.device]\nreceipt = 'A/B'\n");
    let elsewhere = |name: &str, options: &str| {
        place.evidence(&format!("audit --suite runtime --cases 1 {options} --out .git/{name}"))
    };
    push(&place, "-DSHIFT=5");
    elsewhere("blocked", "");
    let attest = |name: &str| place.run(&format!("attest device .git/{name}/evidence.json --out .git/here"));
    assert!(attest("blocked").stderr.contains("is blocked; record that with --fail"));
    push(&place, "-DMEBIBYTES=2");
    assert!(attest("blocked").stderr.contains(", and not of "));

    assert_eq!(elsewhere("passed", "").verdict, Verdict::Pending);
    elsewhere("other", "--base HEAD");
    assert_eq!(attest("other").code, 0, "no audit here says what base is");
    assert!(elsewhere("here", "").gates[0].detail.contains("a receipt is for a run against another base"));
    assert!(attest("other").stderr.contains("comes from a run against another base"));
    place.write(".git/cut/evidence.json", &place.read(".git/passed/evidence.json")[..1500]);
    assert!(attest("cut").stderr.contains("is not evidence"));
    assert!(attest("passed").stdout.contains("CLEAR"));
}

#[test]
fn mistakes_in_the_table_are_named() {
    let place = Workplace::new();
    for (text, told) in [
        ("threshold = 5", "line 2: 5 is no threshold"),
        ("threshold = '-5%'", "write a percentage above 0"),
        ("threshold = { decoding = '5%' }", "did you mean `decode`?"),
        ("threads = 0", "line 2: write a number from 1"),
        ("model_sha256 = 'abc'", "64 digits"),
    ] {
        place.write("pinproof.toml", format!("[runtime]\n{text}\n"));
        let run = place.run("audit --base . --head .");
        assert!(run.code == 2 && run.stderr.contains(told), "{text}: {}", run.stderr);
    }
}
