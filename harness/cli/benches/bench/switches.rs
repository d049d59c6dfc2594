//! The run-time switch: its statuses beside those of a rebuild for each mutant, and its speed beside its peers'.

use crate::cost::seconds;
use crate::support::{GRAMMAR, NEW, Workplace, shared_cache};
use pinproof_reports::{Evidence, MutantStatus};
use pinproof_scratch::Cache;
use pinproof_scratch::source::Source;
use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::SystemTime;

const CRATES: [&str; 3] = ["semver@1.0.28", "strsim@0.11.1", "shlex@1.3.0"];
const LIKE_OURS: &str =
    "--mutators cond,logical,relational,loop,match_guard,stmt.delete_call,literal.int_increment,literal.bool_flip";
const CARGO_TEST: &str = "mutate --file src --test 'cargo test --tests'";

/// Without its benchmarks, whose dependencies would be most of every contender's time.
fn unpacked(release: &str) -> Workplace {
    let (place, cache) = (Workplace::new(), Cache::open(&shared_cache()).unwrap());
    let snapshot = Source::parse(&format!("crate:{release}")).unwrap().resolve(&pinproof_llama::Llama, &cache).unwrap();
    let files = snapshot.copy(|path| !path.starts_with("benches/") && path != "Cargo.lock", &cache).unwrap();
    files.lay_out(&cache, &place.path("")).unwrap();
    let mut manifest: toml::Table = place.read("Cargo.toml").parse().unwrap();
    manifest.retain(|key, _| !["bench", "target"].contains(&key));
    place.write("Cargo.toml", manifest.to_string());
    place.shell("cargo fetch --quiet");
    place
}

fn timed(place: &Workplace, arguments: &str) -> (Evidence, f64) {
    let mut evidence = None;
    let time = seconds(|| evidence = Some(place.evidence(arguments)));
    (evidence.unwrap(), time)
}

fn statuses(evidence: &Evidence) -> BTreeMap<&String, MutantStatus> {
    evidence.mutants.iter().map(|mutant| (&mutant.id, mutant.status)).collect()
}

fn while_busy<T>(work: impl FnOnce() -> T) -> T {
    let is_done = AtomicBool::new(false);
    std::thread::scope(|scope| {
        for _ in 0..2 * rayon::current_num_threads() {
            scope.spawn(|| {
                while !is_done.load(Ordering::Relaxed) {
                    std::hint::spin_loop()
                }
            });
        }
        let done = std::panic::catch_unwind(std::panic::AssertUnwindSafe(work));
        is_done.store(true, Ordering::Relaxed);
        done.unwrap()
    })
}

fn compare(place: &Workplace, mutate: &str) {
    let (switched, time) = timed(place, mutate);
    assert_eq!(statuses(&switched), statuses(&while_busy(|| place.evidence(mutate))));
    let (rebuilt, rebuild_time) = timed(place, &format!("{mutate} --rebuild --sample 100"));
    let rates = [switched.mutants.len() as f64 / time, 100.0 / rebuild_time];
    println!(
        "{} mutants in {time:.1} s, 100 rebuilt in {rebuild_time:.0} s: {:.0} times the rate",
        switched.mutants.len(),
        rates[0] / rates[1]
    );
    // A rebuild cannot tell whether a survivor's guard ran.
    let plain = |status| if status == MutantStatus::Unreached { MutantStatus::Survived } else { status };
    let all = statuses(&switched);
    let unlike: Vec<_> = rebuilt
        .mutants
        .iter()
        .filter(|mutant| plain(all[&mutant.id]) != mutant.status)
        .map(|mutant| (all[&mutant.id], mutant))
        .collect();
    assert!(unlike.is_empty(), "{unlike:#?}");
    println!("the 100 statuses are equal, and so are all on a busy machine");
}

pub fn against_rebuilds_of_rust() {
    compare(&unpacked(CRATES[0]), CARGO_TEST);
}

pub fn against_rebuilds_of_cpp() {
    let place = Workplace::new();
    place.unpack(NEW, "head");
    place.evidence("check head --suite grammar --cases 1");
    // So that none of this file's builds is in the cache.
    let file = format!("head/{GRAMMAR}");
    place.write(&file, format!("{}// {:?}\n", place.read(&file), SystemTime::now()));
    compare(&place, &format!("mutate --head head --file {GRAMMAR} --suite grammar --no-search"));
}

pub fn against_peers() {
    for release in CRATES {
        let place = unpacked(release);
        let (ours, time) = timed(&place, CARGO_TEST);
        let rate = ours.mutants.len() as f64 / time;
        println!("{release}: {} mutants in {time:.1} s", ours.mutants.len());
        for (name, target, list, run) in [
            ("cargo-mutants", 15, "mutants --list", "mutants --jobs $(nproc) --timeout 1 -C --tests"),
            (
                "cargo-gamma",
                3,
                &format!("gamma list mutants {LIKE_OURS}"),
                &format!("gamma run {LIKE_OURS} --incremental no --memory off --no-relaunch"),
            ),
        ] {
            let count = place.shell(&format!("cargo {list}")).lines().filter(|line| line.starts_with("src/")).count();
            let settings = "unset CARGO_TARGET_DIR; export CARGO_PROFILE_DEV_DEBUG=0 CARGO_PROFILE_TEST_DEBUG=0";
            // Each exits with 2 or 3 where mutants survive or hang.
            let time = seconds(|| {
                _ = place.shell(&format!(
                    "{settings}; cargo {run} >{name}.log 2>&1 || case $? in 2 | 3) ;; *) false ;; esac"
                ))
            });
            let summary = place
                .read(&format!("{name}.log"))
                .lines()
                .rfind(|line| line.contains("mutants"))
                .unwrap_or_default()
                .to_owned();
            println!(
                "    {name}: {count} in {time:.1} s; we have {:.1} times its rate (target {target}). It says: {summary}",
                rate * time / count as f64
            );
        }
    }
}
