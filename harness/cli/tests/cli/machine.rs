//! What this machine lacks is never taken for a fact about the subject.

use crate::support::{GGML, Workplace, example};
use pinproof_reports::Verdict;

const REPORTS: [&str; 2] = ["pinproof-out/audit/evidence.json", "pinproof-out/audit/report.md"];

/// A place where an audit has just been clear, and one that has to build.
fn after_a_clear() -> (Workplace, String) {
    let place = Workplace::new();
    assert_eq!(place.run(&format!("audit --base {GGML} --head {GGML}")).code, 0);
    assert!(REPORTS.iter().all(|file| place.path(file).exists()));
    (place, format!("audit --base {GGML} --head {GGML} --suite loader --cases 5"))
}

fn assert_fails(place: &Workplace, arguments: &str, cause: &str) {
    let run = place.run(arguments);
    assert!(run.code == 2 && run.stderr.contains(cause), "{}: {}{}", run.code, run.stdout, run.stderr);
    assert!(REPORTS.iter().all(|file| !place.path(file).exists()), "an earlier clear must not stay");
}

#[test]
fn a_missing_compiler_is_named() {
    let (mut place, audit) = after_a_clear();
    place.environment.push(("CXX", "absent-c++".into()));
    assert_fails(&place, &audit, "`absent-c++` is not installed");
}

#[test]
fn a_compiler_without_room_is_not_a_tree_that_does_not_build() {
    let (mut place, audit) = after_a_clear();
    let compiler = tempfile::tempdir().unwrap();
    let path = compiler.path().join("c++").display().to_string();
    let script = r#"#!/bin/sh
case "$*" in *probe/*) echo 'cc1plus: fatal error: No space left on device' >&2; exit 1 ;; esac
exec c++ "$@"
"#;
    place.write("script", script);
    place.shell(&format!("install script {path}"));
    place.environment.push(("CXX", path));
    assert_fails(&place, &audit, "this machine could not finish a build: cc1plus: fatal error: No space");
}

#[test]
fn a_report_that_cannot_be_written_leaves_no_verdict() {
    let (place, _) = after_a_clear();
    let audit = format!("audit --base {GGML} --head {GGML} --since pinproof-out/audit");
    let limited = format!("trap '' XFSZ; ulimit -f 1; '{}' {audit} 2>&1 || true", env!("CARGO_BIN_EXE_pinproof"));
    assert!(place.shell(&limited).contains("File too large"));
    assert!(REPORTS.iter().all(|file| !place.path(file).exists()));
    assert_eq!(place.path("pinproof-out/audit/earlier").read_dir().unwrap().count(), 1, "the evidence is kept");
}

#[test]
fn damaged_builds_are_made_again_by_two_runs_at_once() {
    let place = Workplace::with_empty_cache();
    place.shell(&format!("cp -R '{}/.' .", example("rust")));
    place.edit("after/src/lib.rs", "to_lowercase()", "to_ascii_lowercase()");
    let audit = |out| format!("audit --base before --head after --config audit/pinproof.toml --out {out}");
    let ids = |out| {
        let evidence = place.evidence(&audit(out));
        assert_eq!(evidence.verdict, Verdict::Blocked);
        Vec::from_iter(evidence.findings.into_iter().map(|finding| finding.id))
    };
    let sound = ids("first");
    place.shell("for file in own*/*/blobs/* own*/*/records/*; do echo damage >> \"$file\"; done");
    std::thread::scope(|scope| {
        let runs = ["a", "b"].map(|out| scope.spawn(move || ids(out)));
        runs.into_iter().for_each(|run| assert_eq!(run.join().unwrap(), sound));
    });
}

#[test]
fn a_read_only_cache_is_named() {
    let (place, audit) = after_a_clear();
    let cache = Workplace::with_empty_cache();
    assert_eq!(cache.run("cache").code, 0);
    cache.shell("chmod -R a-w own*");
    let place = place.with_cache(&cache.cache);
    let output = pinproof_process::obeying_modes(&mut place.command(&audit)).output().unwrap();
    cache.shell("chmod -R u+w own*");
    let told = String::from_utf8(output.stderr).unwrap();
    assert!(
        output.status.code() == Some(2) && told.contains("cannot open the cache") && told.contains("denied"),
        "{told}"
    );
    assert!(REPORTS.iter().all(|file| !place.path(file).exists()), "an earlier clear must not stay");
}
