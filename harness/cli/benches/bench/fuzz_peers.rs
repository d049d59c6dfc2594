//! `fuzz` beside a byte-level libFuzzer target and beside our generators without a guide, at equal CPU time.
//!
//! All three run the same instrumented objects. A branch is one of their edges whose line is in a file of grammars or
//! samplers. The samplers' graphs for backends are left out, since the byte-level target has no device to give them.

use crate::fuzz::{SUITES, cpu_seconds, ran, seconds_or};
use crate::support::{NEW, Workplace, shared_cache};
use pinproof_core::probe::{Probe, Request};
use pinproof_core::{Check, Plan, Samples};
use pinproof_corpora::Store;
use pinproof_fuzz::Feedback;
use pinproof_llama::Llama;
use pinproof_process::{Family, Usage, cpu_so_far};
use pinproof_scratch::build::{Executable, PROBE, Platform, Project, Symbols, Toolchain, build_all};
use pinproof_scratch::{Cache, Subject, source::Source};
use std::collections::BTreeSet;
use std::process::Command;
use std::time::Duration;

/// Probes are replaced this often, so that their time is counted.
const ROUND: u64 = 1000;
/// For the byte-level target, which reads its numbers from the end.
const SEEDS: [&str; 4] = [
    "root ::= \"a\" item* [x-z]{1,3}\nitem ::= (\"b\" | .)?\n\x01\x02\x02\x00",
    "(a)\\ root ::= \"a\" [a-c]*\n\x01\x00\x01\x02\x02\x01",
    "{\"type\":\"object\",\"properties\":{\"a\":{\"type\":\"string\",\"pattern\":\"^a+$\"},\"b\":{\"type\":\"integer\",\"minimum\":1}}}\x00\x02",
    "{\"anyOf\":[{\"type\":\"array\",\"items\":{\"enum\":[1]}},{\"$ref\":\"#/$defs/a\"}],\"$defs\":{\"a\":{}}}\x00\x03",
];

fn count(suite: &str, program: &Executable, addresses: impl IntoIterator<Item = u64>) -> usize {
    let symbols = Symbols::of(&program.path).unwrap();
    let names = if suite == "grammar" { ["grammar", "json-schema"] } else { ["sampl", "reasoning-budget"] };
    let counts = |address: &u64| {
        let calls = symbols.at(*address);
        calls
            .first()
            .is_some_and(|own| own.as_ref().is_some_and(|own| names.iter().any(|name| own.file.contains(name))))
            && !calls.iter().flatten().any(|call| call.function.contains("backend"))
    };
    addresses.into_iter().filter(counts).count()
}

/// The addresses of the branches that requests take, for as long as `next` gives some.
fn taken(probe: &Executable, place: &Workplace, mut next: impl FnMut() -> Vec<Request>) -> Vec<u64> {
    let probe = Feedback::attach(probe, &place.path("feedback")).unwrap();
    let (mut feedback, mut taken) = (Feedback::of(&probe).unwrap(), BTreeSet::new());
    while let requests @ [_, ..] = &next()[..] {
        let mut probe = Probe::new(&probe);
        for request in requests {
            if !probe.ask(request).unwrap().ending.is_fatal() {
                feedback.update().unwrap();
                taken.extend(feedback.taken());
            }
        }
        retire(probe, &requests[0]);
    }
    let addresses = feedback.addresses().unwrap();
    taken.into_iter().map(|branch| addresses[branch]).collect()
}

/// A worker's time counts once its server has waited for it, which the reply of the next worker proves.
fn retire(mut probe: Probe, request: &Request) {
    probe.refresh(false).and_then(|()| probe.ask_all(std::slice::from_ref(request))).unwrap();
}

fn generated(samples: &dyn Samples, round: u64) -> Vec<Request> {
    (round * ROUND..(round + 1) * ROUND).map(|index| samples.numbered(index).request).collect()
}

/// The branches of the byte-level target, and how often it had to be started again.
fn byte_level(project: &Project, check: &dyn Check, cpu: Duration, place: &Workplace) -> (usize, u32) {
    let mut recipe = check.recipe(project).unwrap();
    let is_file = |unit: &pinproof_scratch::build::Unit, name: &str| unit.sources == [format!("{PROBE}{name}.cpp")];
    recipe.units.retain(|(_, unit)| !is_file(unit, "server"));
    let (_, main) = recipe.units.iter_mut().find(|(_, unit)| is_file(unit, check.name())).unwrap();
    main.sources = vec![format!("{PROBE}byte_target.cpp")];
    main.command.push(format!("-DGRAMMAR={}", u8::from(check.name() == "grammar")));
    recipe.files.push(("byte_target.cpp", include_bytes!("byte_target.cpp").into()));
    let runtime = format!("{} --print-runtime-dir", project.toolchain.cxx);
    recipe
        .libraries
        .push(place.shell(&format!("ls $({runtime})/libclang_rt.fuzzer[-.]*a | grep -v i386")).trim().into());
    let target = build_all(&[(project, &recipe)], &|_, _| ()).remove(0).unwrap();

    SEEDS.iter().enumerate().for_each(|(number, seed)| place.write(&format!("bytes/{number}"), seed));
    let command = || {
        let mut command = Command::new(&target.path);
        command
            .envs(["VOCABULARY", "OTHER_VOCABULARY"].into_iter().zip(&target.arguments))
            .envs(target.environment.clone());
        command.args(["bytes", "-handle_abrt=0", "-max_len=1024"]).current_dir(place.path(""));
        command
    };
    let (mut left, mut restarts) = (cpu, 0);
    loop {
        let mut command = command();
        command.arg("-close_fd_mask=3");
        let most = Usage { cpu: left, idle: Duration::MAX, memory_bytes: u64::MAX, processes: usize::MAX };
        let ended = Family::default().run(command, &most).unwrap();
        let Some(rest) = left.checked_sub(ended.usage.cpu) else { break };
        (left, restarts) = (rest, restarts + 1);
    }
    let tally = command().arg("-runs=0").env("TALLY", "1").output().unwrap();
    assert!(tally.status.success(), "{}", String::from_utf8_lossy(&tally.stderr));
    let addresses = String::from_utf8(tally.stdout).unwrap();
    (count(check.name(), &target, addresses.lines().map(|address| address.parse().unwrap())), restarts)
}

pub fn compare() {
    let cache = Cache::open(&shared_cache()).unwrap();
    let toolchain =
        Toolchain::detect(Llama.cmake_options(), Platform { sanitized: true, ..Platform::default() }).unwrap();
    let tree = Source::parse(NEW).unwrap().resolve(&Llama, &cache).unwrap().subject;
    let project = Project::configure(&tree, &toolchain, &cache).unwrap();
    for check in pinproof_suites::ALL.iter().filter(|check| SUITES.contains(&check.name())) {
        let (place, suite) = (Workplace::new(), check.name());
        let evidence =
            place.evidence(&format!("fuzz --head {NEW} --suite {suite} --time {}s --jobs 1", seconds_or(120)));
        let (cases, cpu) = (ran(&evidence, suite).cases, cpu_seconds(ran(&evidence, suite)));

        let probe = build_all(&[(&project, &check.recipe(&project).unwrap())], &|_, _| ()).remove(0).unwrap();
        let sides = [probe.clone(), probe.clone()];
        let plan = Plan::of(&sides);
        let samples = check.samples(&plan).unwrap();
        // Of ours, only what the run has saved counts.
        let mut saved = Store::at(place.path("pinproof-out/fuzz/corpus")).read(suite, |_| None).cases;
        let ours = taken(&probe, &place, || {
            saved.drain(..).map(|saved| samples.given(&saved.entry.case).unwrap().request).collect()
        });
        let (until, mut rounds) = (cpu_so_far() + Duration::from_secs_f64(cpu), 0..);
        let unguided = taken(&probe, &place, || {
            if cpu_so_far() < until { generated(&*samples, rounds.next().unwrap()) } else { Vec::new() }
        });
        let (bytes, restarts) = byte_level(&project, *check, Duration::from_secs_f64(cpu), &place);
        let [ours, unguided] = [ours, unguided].map(|addresses| count(suite, &probe, addresses));
        println!(
            "{suite}, {cpu:.0} s of CPU each: {ours} branches guided, {unguided} unguided, {bytes} by bytes ({restarts} restarts)"
        );

        let batches = Vec::from_iter((0..10).map(|round| generated(&*samples, round)));
        let (started, mut alone) = (cpu_so_far(), Probe::new(&probe));
        batches.iter().for_each(|batch| _ = alone.ask_all(batch).unwrap());
        retire(alone, &batches[0][0]);
        let (rate, limit) = (cases as f64 / cpu, (10 * ROUND) as f64 / (cpu_so_far() - started).as_secs_f64());
        println!(
            "    cases in a second of CPU: {rate:.0} guided, {limit:.0} in the probe alone: {:.2} (target 0.5)",
            rate / limit
        );
    }
}
