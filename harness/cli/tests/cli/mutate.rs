//! `mutate` with test commands, on small projects in several languages.

use crate::project::{COMMIT, project};
use crate::support::{Workplace, fates};
use pinproof_reports::{MutantStatus, Verdict};
use std::process::Stdio;
use std::time::Duration;

const VERIFIER: &str = r#"#!/bin/sh
pin=$(cat "$1")
if [ -z "$pin" ]; then
    echo "no pin" >&2
    exit 1
fi
[ "$pin" = "$2" ] || exit 1
"#;
const VERIFIER_TESTS: &str =
    "set -e\necho abc >pin\n./verify.sh pin abc\nif ./verify.sh pin abd; then echo 'FAIL: a stale pin'; exit 1; fi\n";

const LIMITS_PY: &str = "def clamp(n, most):\n    if n > most:\n        return most\n    return n\n\n\n\
                         def unused(n):\n    return n < 0\n";
const LIMITS_TEST: &str = "python3 -S -c 'from limits import *; assert (clamp(9, 5), clamp(2, 5)) == (5, 2)'";

const COUNT_C: &str = r#"#define LIMIT 4
int count(const char *text) {
	int n = 0;
	while (*text) {
		if (n >= LIMIT) return -1;
		n += skip(&text, n);
	}
#ifdef _WIN32
	if (n == 2) return 0;
#endif
	return n;
}
"#;
const COUNT_TEST_C: &str = r#"static int skip(const char **text, int n) { ++*text; return 1; }
#include "count.c"
int main(void) { return !(count("ab") == 2 && count("abcd") == 4 && count("abcde") == -1); }
"#;

const LIB_RS: &str = r#"#![deny(warnings)]
const MOST: u32 = 100;

/// ```
/// assert_eq!(toy::half(Some(7)), 3);
/// ```
pub fn half(n: Option<u32>) -> u32 {
    if let Some(n) = n { n / 2 } else { 0 }
}

pub fn digits(mut n: u64, base: u32) -> u32 {
    let mut count = 1;
    while n >= u64::from(base) {
        shift(&mut n, base);
        count += 1;
    }
    pick(count, n).min(MOST)
}

fn shift(n: &mut u64, base: u32) {
    *n /= u64::from(base);
}

fn pick(count: u32, _: u64) -> u32 {
    count
}

#[cfg(windows)]
pub fn elsewhere(n: u32) -> bool {
    n == 0
}

#[test]
fn ten_has_two() {
    assert_eq!(digits(10, 10), 2);
}
"#;

fn place(files: &[(&str, &str)]) -> Workplace {
    let place = Workplace::new();
    files.iter().for_each(|(name, text)| place.write(name, text));
    place
}

fn assert_has(fates: &[String], expected: &[&str]) {
    for line in expected {
        assert!(fates.iter().any(|fate| fate.starts_with(line)), "{line} is not in {fates:#?}");
    }
}

#[test]
fn a_fail_closed_check_that_no_test_covers_is_reported() {
    let place = place(&[("verify.sh", VERIFIER), ("test.sh", VERIFIER_TESTS)]);
    let evidence = place.evidence("mutate --file verify.sh --test 'sh test.sh'");
    assert_eq!(evidence.verdict, Verdict::Blocked);
    assert_has(
        &fates(&evidence),
        &[
            "3 [ -z \"$pin\" ] -> false: survived, never-changed",
            "5 exit 1 -> nothing: unreached",
            "7 [ \"$pin\" = \"$2\" ] -> true: killed by a stale pin",
            "7 exit 1 -> exit 0: killed by a stale pin",
        ],
    );
    assert!(place.read("pinproof-out/mutate/report.md").contains("`verify.sh:3`, force-false"));
    assert_eq!(place.shell("ls"), "pinproof-out\ntest.sh\nverify.sh\n");
    assert_eq!(place.read("verify.sh"), VERIFIER);
}

#[test]
fn survivors_get_an_answer_and_a_declaration_survives_moved_lines() {
    let place = place(&[("limits.py", LIMITS_PY)]);
    let mutate = format!("mutate --file limits.py --function clamp --test \"{LIMITS_TEST}\"");
    let evidence = place.evidence(&mutate.replace("--function clamp", ""));
    assert_has(
        &fates(&evidence),
        &[
            "2 n > most -> n >= most: survived, never-changed",
            "3 return most -> nothing: killed",
            "8 n < 0 -> n <= 0: unreached",
        ],
    );
    let survivor = evidence.mutants.iter().find(|mutant| mutant.status == MutantStatus::Survived).unwrap();
    place.write(
        "pinproof.toml",
        format!("[[guards.equivalent]]\nreason = 'both give it'\nmutants = ['{}']\n", survivor.id),
    );
    place.write("limits.py", format!("\u{feff}# Moved.\n\n{LIMITS_PY}").replace('\n', "\r\n"));
    let evidence = place.evidence(&mutate);
    assert_has(&fates(&evidence), &["4 n > most -> n >= most: equivalent"]);
    assert_eq!(evidence.verdict, Verdict::Clear);
}

#[test]
fn c_is_compiled_once_and_has_the_statuses_of_a_rebuild() {
    let place = place(&[("count.c", COUNT_C), ("test.c", COUNT_TEST_C)]);
    let mutate =
        "mutate --file count.c --test 'cc -Wall -Werror=incompatible-pointer-types test.c -o t 2>/dev/null && ./t'";
    let (switched, rebuilt) = (place.evidence(mutate), place.evidence(&format!("{mutate} --rebuild")));
    assert_has(
        &fates(&switched),
        &[
            "1 4 -> 5: killed",
            "5 n >= LIMIT -> n > LIMIT: killed",
            "4 *text -> false: killed",
            "9 n == 2 -> true: not-built",
        ],
    );
    assert_eq!(switched.suites[0].features["rebuilt for one mutant"], 1);
    let statuses =
        |evidence: &pinproof_reports::Evidence| Vec::from_iter(evidence.mutants.iter().map(|mutant| mutant.status));
    assert_eq!(statuses(&switched), statuses(&rebuilt));
}

#[test]
fn cargo_tests_run_one_by_one_and_a_build_error_is_no_kill() {
    let manifest = "[package]\nname = 'toy'\nversion = '0.1.0'\nedition = '2021'\n";
    let place = place(&[("Cargo.toml", manifest), ("src/lib.rs", LIB_RS)]);
    assert_has(
        &fates(&place.evidence("mutate --file src --test 'cargo test'")),
        &[
            "2 100 -> 101: survived",
            "8 let Some(n) = n -> false: killed by the doctest at src/lib.rs",
            "13 n >= u64::from(base) -> n > u64::from(base): killed by ten_has_two",
            "14 shift(&mut n, base); -> nothing: timed-out by ten_has_two",
            "17 pick(count, n) -> pick(n, count): unviable",
            "30 n == 0 -> its opposite: not-built",
        ],
    );
}

#[test]
fn only_the_changed_lines_are_mutated() {
    let place = project(&[("grüße/limits.py", LIMITS_PY)]);
    place.edit("grüße/limits.py", "n < 0", "n < 1");
    place.write("test_limits.py", "if 1 < 2:\n    pass\n");
    place.write("main.go", "package main\n");
    place.shell(COMMIT);
    let evidence = place.evidence("mutate --test true");
    assert!(
        evidence.mutants.len() == 3
            && evidence.mutants.iter().all(|mutant| (&*mutant.file, mutant.line) == ("grüße/limits.py", 8))
    );
    assert_eq!(evidence.uncovered, ["main.go"]);
}

#[test]
fn what_cannot_be_scored_is_an_error() {
    let place = place(&[
        ("limits.py", LIMITS_PY),
        ("a.go", "package a\n"),
        ("plain.py", "x = y\n"),
        ("bad.c", "int f() { if (a) g(); }\n"),
    ]);
    for (arguments, cause) in [
        (
            "--file limits.py --test 'echo FAIL: it; false'",
            "must pass on the unchanged code, and it ends with exit status: 1: it fails",
        ),
        ("--file limits.py --test no-such-program", "not found"),
        ("--file bad.c --test 'cc -c bad.c'", "must pass on the unchanged code"),
        ("--file limits.py --test 'test $(wc -l <limits.py) = 8'", "it would kill any mutant"),
        ("--file limit.py --test true", "has no such file; did you mean `limits.py`?"),
        ("--file a.go --test true", "its language is not supported"),
        ("--file limits.py --function clump --test true", "no function with a guard"),
        ("--file limits.py", "name a command with --test"),
        ("--test true", "name one with --base"),
    ] {
        let run = place.run(&format!("mutate {arguments}"));
        assert!(run.code == 2 && run.stderr.contains(cause) && run.stdout.is_empty(), "{arguments}: {}", run.stderr);
        assert!(!place.path("pinproof-out/mutate/evidence.json").exists());
    }
    assert_eq!(place.evidence("mutate --file plain.py --test true").verdict, Verdict::Inconclusive);
}

#[test]
fn a_failure_that_is_not_the_mutants_is_no_kill() {
    let place = place(&[("tree/limits.py", LIMITS_PY), ("tree/data", "kept")]);
    let runs = format!("\\\"{}\\\"", place.path("runs").display());
    let mutate = |test: &str| {
        place.write("runs", "");
        format!("mutate --head tree --file limits.py --jobs 1 --test \"echo >>{runs}; n=$(wc -l <{runs}); {test}\"")
    };
    // It fails now and then.
    let evidence = place.evidence(&mutate("[ $((n % 3)) != 0 ]"));
    assert!(evidence.mutants.iter().all(|mutant| mutant.status.is_missed()), "{:#?}", fates(&evidence));
    // It breaks for good.
    let run = place.run(&mutate("[ $n -lt 4 ]"));
    assert!(run.code == 2 && run.stderr.contains("must pass on the unchanged code"), "{}", run.stderr);
    // One mutant damages the copy.
    let evidence =
        place.evidence(&mutate("grep -q kept data && if grep -q 'or True' limits.py; then rm data; false; fi"));
    assert_eq!(evidence.mutants.iter().filter(|mutant| mutant.status.is_caught()).count(), 1);
}

#[test]
fn an_interrupted_run_resumes() {
    let guards: String = (0..6).map(|n| format!("[ $1 = {n} ] && exit {n}\n")).collect();
    let place = place(&[("pick.sh", &guards)]);
    let mutate = "mutate --file pick.sh --jobs 1 --test 'sleep 0.02; sh pick.sh 0'";
    let mut child = place.command(mutate).stdout(Stdio::null()).spawn().unwrap();
    let journal = place.path("pinproof-out/mutate/.pinproof-journal");
    while std::fs::read_to_string(&journal).unwrap_or_default().lines().count() < 2 {
        assert!(child.try_wait().unwrap().is_none());
        std::thread::sleep(Duration::from_millis(2));
    }
    child.kill().and_then(|()| child.wait()).unwrap();
    let (resumed, whole) = (place.evidence(mutate), place.evidence(mutate));
    assert!(resumed.suites[0].features["results of an interrupted run"] > 0 && whole.suites[0].features.is_empty());
    assert_eq!(fates(&resumed), fates(&whole));
}

#[test]
fn a_mutant_is_not_killed_by_its_own_wrapper() {
    let checked = "#define RC_CHECK(rc) do { if ((rc) != 0) __builtin_trap(); } while (0)\nstatic int n;\n\
                   static int step(void) { return n++; }\nint main(void) { RC_CHECK(step()); return n - 1; }\n";
    let place = place(&[("check.c", checked), ("here.sh", "if ! grep -q a <<EOT\n$1\nEOT\nthen echo bad; fi\n")]);
    assert_has(
        &fates(&place.evidence("mutate --file check.c --test 'cc check.c && ./a.out'")),
        &["4 RC_CHECK(step()); -> nothing: survived"],
    );
    let told = fates(&place.evidence("mutate --file here.sh --test 'test -z \"$(sh here.sh a 2>&1)\"'"));
    assert!(told.len() == 3 && told[1].ends_with("-> false: survived, never-changed"), "{told:#?}");
}

#[test]
fn a_stale_build_hides_nothing() {
    let place = place(&[
        (
            "a.c",
            "#define MOST 100\n#define LEVEL 1\n#if LEVEL > 1\nint more;\n#endif\nint ok(int n) { return n / MOST - 1; }\n",
        ),
        ("b.c", "int unused(int n) { return n < 0; }\n"),
        ("t.c", "#include \"a.c\"\n#include \"v.h\"\nint main(void) { return ok(100) + V; }\n"),
        (
            "g.c",
            "int puts(const char *);\nint main(int n, char **v) { return !puts(n ? \"#define V 0\" : \"#define V 1\"); }\n",
        ),
    ]);
    let only_if_newer = "cc g.c -o g; ./g >v.h; [ t -nt t.c ] || cc t.c -o t; ./t";
    assert_has(
        &fates(&place.evidence(&format!("mutate --file a.c --test '{only_if_newer}'"))),
        &["1 100 -> 101: killed", "2 1 -> 2: survived"],
    );
    let by_path = "cc g.c -o g && ./g >v.h && /usr/bin/cc -c b.c && cc t.c b.o -o t && ./t";
    assert_has(
        &fates(&place.evidence(&format!("mutate --file b.c g.c --test '{by_path}'"))),
        &["1 n < 0 -> n <= 0: unreached", "2 n -> false: killed"],
    );
}
