//! What the harness adds to a project's own probe.

use crate::cost::{Cost, seconds};
use crate::support::{Workplace, example};
use pinproof_core::probe::FIXTURE_KEY;
use pinproof_core::{Choices, Hints, Suite};
use pinproof_project::config::{Config, FILE_NAME, Store};
use pinproof_project::suite::ProjectSuite;
use pinproof_project::{Prepared, Tree};
use pinproof_scratch::Cache;
use pinproof_scratch::fixture::{Fixture, Place};
use pinproof_scratch::source::Source;
use serde_json::{Value, json};
use std::collections::HashMap;
use std::fs::File;
use std::process::{Command, Stdio};

const ROUNDS: usize = 3;

fn best(mut work: impl FnMut()) -> f64 {
    (0..ROUNDS).map(|_| seconds(&mut work)).fold(f64::MAX, f64::min)
}

/// Every case of the matrix as the probe gets it, with its directories made beforehand.
fn requests(suite: &ProjectSuite, place: &Workplace) -> Vec<String> {
    let mut made = HashMap::new();
    let mut path_of = |value: &mut Value| {
        let fixture: Fixture = serde_json::from_value(value[FIXTURE_KEY].take()).unwrap();
        let path = place.path(&format!("fixture-{}", made.len()));
        let path = made.entry(fixture.clone()).or_insert_with(|| fixture.make(&path).map(|()| path).unwrap());
        *value = json!((fixture.is != Place::None).then_some(path));
    };
    let request = |index| {
        let mut case = suite.generate(&mut Choices::replaying(&suite.listed_choices(index)), &Hints::default());
        path_of(&mut case["dir"]);
        case.get_mut("lookup").and_then(Value::as_array_mut).into_iter().flatten().for_each(&mut path_of);
        format!("{}\n", json!({ "id": index, "input": case }))
    };
    (0..suite.listed_cases()).map(request).collect()
}

pub fn matrix() {
    let place = Workplace::new();
    for (side, tag) in [("base", "G1"), ("head", "G2")] {
        place.shell(&format!("'{}' {side} && git -C {side} checkout -q {tag}", example("naming/make-history.sh")));
    }
    let cache = Cache::open(&place.cache).unwrap();
    let config = Config::read(&Store::Folder(example("naming/audit").into()), FILE_NAME, FILE_NAME, &cache).unwrap();
    let script = config.unwrap().scripts.remove(0);
    let domain = pinproof_suites::domain_of(&script).unwrap().unwrap();
    let suite = ProjectSuite::new(script, domain);
    let requests = requests(&suite, &place);
    place.write("all", requests.concat());
    place.write("one", &requests[0]);

    let prepare = |side| {
        let files = Source::Folder(place.path(side))
            .resolve(&pinproof_llama::Llama, &cache)
            .unwrap()
            .copy(|_| true, &cache)
            .unwrap();
        Prepared::new(
            &suite.script,
            &Tree { files: &files, side, linkage: None, environment: &[] },
            &Default::default(),
            &cache,
        )
        .unwrap()
        .executable
    };
    let probes = ["base", "head"].map(prepare);
    let feed = |input: &str| {
        for probe in &probes {
            let mut command = Command::new(&probe.path);
            command.args(&probe.arguments).current_dir(&probe.folder).stdin(File::open(place.path(input)).unwrap());
            assert!(command.stdout(Stdio::piped()).output().unwrap().status.success());
        }
    };
    let (alone, one_case) = (best(|| feed("all")), best(|| feed("one")));
    let audit = format!("audit --base base --head head --cases 1 --config '{}'", example("naming/audit"));
    let ours = best(|| assert_eq!(place.run(&audit).code, 1));
    println!(
        "{} cases: the two probes alone {alone:.2} s; the whole audit {ours:.2} s, {:.2} times that (target 1.5)",
        requests.len(),
        ours / alone
    );
    let per_case = one_case * requests.len() as f64;
    println!(
        "a process for each case: {per_case:.0} s by one case's time; the audit is {:.0} times as fast (target 50)",
        per_case / ours
    );
}

/// A suite whose probe calls `f` of f.py with each case of `matrix`.
pub fn add_suite(place: &Workplace, folder: &str, matrix: &str) {
    let template = include_str!("../../../project/src/templates/probe.py");
    place.write(&format!("{folder}probe.py"), template.replace("return case", "return __import__('f').f(**case)"));
    let suite = format!("[suite.f]\nrun = 'python3 {{config_dir}}/probe.py'\nmatrix = {matrix}\n");
    place.write(&format!("{folder}pinproof.toml"), suite);
}

pub fn million() {
    let place = Workplace::new();
    add_suite(&place, "audit/", "{ a = { range = [1, 1000] }, b = { range = [1, 1000] } }");
    place.write("base/f.py", "def f(a, b): return [a, b]");
    for (name, code) in [("few differ", "[a, b] if a != 7 else []"), ("all differ", "[a, b, 0]")] {
        place.write("head/f.py", format!("def f(a, b): return {code}"));
        let Cost { wall: time, peak_mib: peak, .. } = Cost::of(&place, "audit --base base --head head --config audit");
        assert!(place.read("pinproof-out/audit/evidence.json").contains("\"cases\": 1000000"));
        println!("a million cases, {name}: {time:.0} s, {peak} MiB with the probes (target 500)");
    }
}
