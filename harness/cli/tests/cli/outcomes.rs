//! Subjects that crash, hang or do not compile, and runs that are interrupted.

use crate::support::{NEW, SAMPLER, Workplace, lines};
use pinproof_reports::{SuiteStatus, Verdict};
use std::fs;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

#[test]
fn crashes_exceptions_and_hangs_are_outcomes() {
    let place = Workplace::new();
    place.unpack(NEW, "head");
    for (anchor, fault) in [
        ("struct llama_sampler * llama_sampler_init_top_k(int32_t k) {", "if (k == 2) *(volatile int *) nullptr = 0;"),
        ("struct llama_sampler * llama_sampler_init_temp(float temp) {", "if (temp == 2.0f) GGML_ABORT(\"planted\");"),
        (
            "struct llama_sampler * llama_sampler_init_top_n_sigma(float n) {",
            "if (n == 2.0f) throw std::length_error(\"planted\");",
        ),
        (
            "struct llama_sampler * llama_sampler_init_min_p(float p, size_t min_keep) {",
            "for (volatile bool on = p == 0.25f; on;) {}",
        ),
    ] {
        place.edit(&format!("head/{SAMPLER}"), anchor, &format!("{anchor} {fault}"));
    }
    let evidence = place.evidence(&format!("audit --base {NEW} --head head --suite sampler --cases 1500"));
    let found = lines(evidence.blocking());
    for (site, ending) in [
        ("top-k", "crashes (segfault)"),
        ("temp", "crashes (abort)"),
        ("top-n-sigma", "throws length_error"),
        ("min-p", "exhausts time or memory"),
    ] {
        assert!(
            found.iter().any(|line| line.contains(&format!("at {site}:")) && line.ends_with(ending)),
            "{site} in {found:#?}"
        );
    }
    assert!(evidence.findings.iter().any(|finding| finding.head.log.contains("planted")));
    assert!(evidence.suites[1].status == SuiteStatus::Ran && evidence.suites[1].cases > 1400);
}

#[test]
fn a_tree_that_does_not_compile_is_inconclusive_with_its_first_error() {
    let place = Workplace::new();
    place.unpack(NEW, "head");
    let file = format!("head/{SAMPLER}");
    place.write(&file, format!("int first = not_declared;\nint second = nor_this;\n{}", place.read(&file)));
    let run = place.run(&format!("audit --base {NEW} --head head"));
    assert_eq!(run.code, 3);
    assert!(
        run.stdout.contains("head does not build: src/llama-sampler.cpp:1:13: error: ")
            && !run.stdout.contains("nor_this"),
        "{}",
        run.stdout
    );
    assert!(place.read("pinproof-out/audit/logs/sampler-build.log").contains("nor_this"));

    place.write("head/CMakeLists.txt", "message(FATAL_ERROR \"no such backend\")");
    let run = place.run(&format!("audit --base {NEW} --head head"));
    assert!(run.code == 3 && run.stdout.contains("no such backend"), "{}", run.stdout);
}

/// The processes whose working folder or program lies in `folder`.
fn processes_in(folder: &std::path::Path) -> usize {
    let is_inside =
        |process: &fs::DirEntry| fs::read_link(process.path().join("cwd")).is_ok_and(|cwd| cwd.starts_with(folder));
    fs::read_dir("/proc").unwrap().flatten().filter(is_inside).count()
}

#[test]
fn ctrl_c_leaves_no_process_no_verdict_and_a_sound_cache() {
    let place = Workplace::with_empty_cache();
    place.unpack(NEW, "tree");
    assert_eq!(place.evidence("audit --base tree --head tree").verdict, Verdict::Clear);

    let mut child = place.command("audit --base tree --head tree --full").stdout(Stdio::null()).spawn().unwrap();
    let (runs, started) = (place.cache.join("pinproof-v1/runs"), Instant::now());
    let is_compiling = || {
        fs::read_dir(&runs)
            .unwrap()
            .flatten()
            .flat_map(|run| fs::read_dir(run.path()).unwrap())
            .flatten()
            .any(|file| file.path().extension().is_some_and(|extension| extension == "s"))
    };
    while !is_compiling() {
        assert!(started.elapsed() < Duration::from_secs(120), "no compiler started");
        std::thread::sleep(Duration::from_millis(20));
    }
    assert!(processes_in(&place.cache) > 0);
    assert_eq!(place.run("audit --base tree --head tree").code, 2, "the output folder is locked");
    assert_eq!(place.run("cache prune --all").code, 2, "the cache is in use");
    assert!(Command::new("sh").args(["-c", &format!("kill -INT {}", child.id())]).status().unwrap().success());
    assert_eq!(child.wait().unwrap().code(), Some(130));
    while processes_in(&place.cache) > 0 {
        assert!(started.elapsed() < Duration::from_secs(125), "a process was left behind");
    }
    assert!(!place.path("pinproof-out/audit/evidence.json").exists());
    assert_eq!(fs::read_dir(&runs).unwrap().count(), 0);
    for blob in fs::read_dir(place.cache.join("pinproof-v1/blobs")).unwrap().flatten() {
        assert_eq!(
            pinproof_scratch::ContentId::of(&fs::read(blob.path()).unwrap()).to_string(),
            blob.file_name().to_string_lossy()
        );
    }

    place.write("own cache/not ours.txt", "kept");
    assert!(place.run("cache prune --all").stdout.ends_with(": 0 files, 0 B\n"));
    assert_eq!(place.read("own cache/not ours.txt"), "kept");
}
