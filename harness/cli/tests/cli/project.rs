//! A project's own suites, in several languages.

use crate::support::{GGML, Workplace, example, lines};
use pinproof_reports::{Class, GateStatus, Verdict};

pub const COMMIT: &str = "git add -A && git -c user.name=a -c user.email=a@example.invalid commit -qm x";

/// A repository whose main has `files`, on a branch of its own.
pub fn project(files: &[(&str, &str)]) -> Workplace {
    let place = Workplace::new();
    files.iter().for_each(|(name, text)| place.write(name, text));
    place.shell(&format!("git init -qb main && {COMMIT} && git checkout -qb change"));
    place
}

pub const PRICES: &str = "def total(count, member):\n    return count * 5 - (count >= 137) * 20 - member\n";
pub const PRICE_SUITE: &str =
    "[suite.prices]\nrun = 'python3 {config_dir}/probe.py'\nmatrix = { count = [1, 2, 137], member = [false, true] }\n";

/// The template, with this body for its `answer`.
pub fn python_probe(body: &str) -> String {
    include_str!("../../../project/src/templates/probe.py").replace("return case", body)
}

pub fn prices() -> Workplace {
    project(&[
        ("prices.py", PRICES),
        ("pinproof.toml", PRICE_SUITE),
        ("probe.py", &python_probe("return __import__('prices').total(**case)")),
    ])
}

#[test]
fn the_documented_refactors_in_python_and_rust_are_audited_in_under_30_lines() {
    for (language, file, from, to, title) in [
        ("python", "shop/postage.py", "grams > 2000", "grams >= 2000", "\"grams\":2000"),
        ("rust", "src/lib.rs", "to_lowercase()", "to_ascii_lowercase()", "text Élan Vital"),
    ] {
        let place = Workplace::new();
        place.shell(&format!("cp -R '{}/.' .", example(language)));
        let length: usize = place.shell("cat audit/* | wc -l").trim().parse().unwrap();
        assert!(length < 30, "{language}: {length} lines");
        let audit = "audit --base before --head after --config audit/pinproof.toml";
        let evidence = place.evidence(audit);
        assert_eq!(
            (evidence.verdict, &evidence.uncovered),
            (Verdict::Clear, &Vec::new()),
            "{:#?}",
            evidence.suites.last()
        );
        place.edit(&format!("after/{file}"), from, to);
        let evidence = place.evidence(audit);
        let [finding] = &evidence.findings[..] else { panic!("{:#?}", lines(&evidence.findings)) };
        assert!(finding.title.contains(title), "{}", finding.title);
    }
}

#[test]
#[ignore = "long; ./dev bench runs it"]
fn init_writes_a_suite_that_runs_and_is_not_clear_until_it_is_filled_in() {
    for files in [
        &[("pyproject.toml", ""), ("a.py", "")][..],
        &[("pubspec.yaml", "name: a\nenvironment:\n  sdk: ^3.0.0\n"), ("lib/a.dart", "")],
        &[("CMakeLists.txt", ""), ("a.cpp", "")],
        &[
            ("Cargo.toml", "[workspace]\nmembers = ['a']\n"),
            ("a/Cargo.toml", "[package]\nname = 'a'\nedition = '2021'\n"),
            ("a/src/lib.rs", ""),
        ],
    ] {
        let place = project(files);
        assert_eq!(place.run("init").code, 0);
        place.write(files.last().unwrap().0, "\n");
        let evidence = place.evidence("audit");
        let suite = evidence.suites.last().unwrap();
        assert_eq!(
            (evidence.verdict, suite.reason.contains("fill in"), suite.cases),
            (Verdict::Inconclusive, true, 12),
            "{}",
            suite.reason
        );
        assert!(place.run("init").stderr.contains("exists already"));
    }
}

#[test]
fn a_change_cannot_weaken_the_suite_that_judges_it() {
    let place = prices();
    place.edit("prices.py", ">= 137", "> 137");
    place.edit("pinproof.toml", ", 137]", "]");
    assert_eq!(place.evidence("audit").verdict, Verdict::Clear, "the runner's own edit counts at once");
    place.shell(COMMIT);
    let evidence = place.evidence("audit");
    assert_eq!((evidence.verdict, &*evidence.findings[0].title), (Verdict::Blocked, "count 137"));
    assert_eq!(place.run(&format!("replay {}", evidence.findings[0].id)).code, 1);

    place.edit("prices.py", "> 137", ">= 137 > 0");
    place.shell(COMMIT);
    assert_eq!(place.evidence("audit").verdict, Verdict::Pending);
    assert_eq!(
        place.evidence(&format!("audit --approve {}", place.shell("git rev-parse HEAD"))).verdict,
        Verdict::Clear
    );

    place.write("pinproof.toml", "base = 'HEAD~1'\n");
    place.shell(COMMIT);
    let evidence = place.evidence("audit");
    assert_eq!(
        (evidence.verdict, evidence.base.unwrap().commit),
        (Verdict::Pending, Some(place.shell("git rev-parse main").trim().into()))
    );
}

#[test]
fn a_stray_file_does_not_make_heads_suite_the_runners_and_an_edited_probe_in_the_tree_needs_approval() {
    let place = prices();
    place.write("helpers/a.py", "");
    place.write("pinproof.toml", PRICE_SUITE.replace("{config_dir}/", "") + "uses = ['helpers']\n");
    place.shell(&format!("git checkout -q main && {COMMIT} && git checkout -qB change"));
    place.edit("prices.py", ">= 137", "> 137");
    place.edit("pinproof.toml", ", 137]", "]");
    place.write("probe.py", place.read("probe.py") + "# Edited.\n");
    place.shell(COMMIT);
    place.write("helpers/__pycache__/a.pyc", "");
    let evidence = place.evidence("audit");
    assert_eq!((evidence.verdict, &*evidence.gates[1].name), (Verdict::Blocked, "probe.py"));
}

#[test]
fn an_acceptance_in_the_working_tree_counts_at_once_and_scratch_paths_are_hidden() {
    let place = prices();
    place.write(
        "my probe.py",
        python_probe(
            "return {'total': __import__('prices').total(**case), 'tmp': __import__('tempfile').gettempdir()}",
        ),
    );
    place.edit("pinproof.toml", "{config_dir}/probe.py", "\"{config_dir}/my probe.py\"");
    place.edit("prices.py", ">= 137", "> 137");
    assert_eq!(place.evidence("audit").findings.len(), 1);
    assert_eq!(place.run("accept --all --reason intended").code, 0);
    assert_eq!(place.evidence("audit").verdict, Verdict::Clear);
}

#[test]
fn a_probe_that_runs_an_installed_copy_examines_nothing() {
    let (place, installed) = (prices(), Workplace::new());
    installed.write("prices.py", PRICES);
    let body = format!("sys.path.insert(0, {:?}); return __import__('prices').total(**case)", installed.path(""));
    place.write("probe.py", python_probe(&body));
    place.edit("prices.py", "* 5", "* 6");
    let evidence = place.evidence("audit");
    assert_eq!((evidence.verdict, evidence.uncovered), (Verdict::Inconclusive, vec!["prices.py".into()]));
}

#[test]
fn fixtures_are_real_deny_access_and_are_whole_for_every_case() {
    let code = "import os\ndef clean(dir, n):\n    names = sorted(os.listdir(dir))\n    os.remove(dir + '/é x')\n    return [dir, __file__, names, os.path.exists(dir + '/loop'), open(dir + '/kept').read()]\n";
    let config = "\u{feff}[suite.clean]\r\nrun = 'python3 {config_dir}/probe.py'\r\nmatrix = { n = { range = [1, 3] }, dir = { fixtures = 'fixtures' } }\r\n";
    let place = project(&[
        ("clean.py", code),
        ("pinproof.toml", config),
        ("probe.py", &python_probe("return __import__('clean').clean(**case)")),
        ("fixtures/plain/é x", ""),
        ("fixtures/plain/kept", "text"),
        ("fixtures/looped.toml", "files = ['é x']\ntexts = { kept = 'a' }\nlinks = { loop = 'loop' }"),
        ("fixtures/locked.toml", "mode = '000'"),
    ]);
    place.edit("clean.py", "import os\n", "import os.path\n");
    let evidence = place.evidence("audit");
    assert_eq!(
        (evidence.verdict, evidence.suites.last().unwrap().features["output: both sides throw"]),
        (Verdict::Clear, 3)
    );

    place.edit(
        "clean.py",
        "sorted(os.listdir(dir))",
        "sorted(os.listdir(dir), reverse=n == 3) if os.access(dir, os.R_OK) else 1 / 0",
    );
    let told = lines(&place.evidence("audit").findings);
    assert!(
        told[0].contains(r#"n 3, dir not locked | ["<fixtures>/"#) && told[0].contains(r#""<tree>/clean.py""#),
        "{told:#?}"
    );
    assert!(told[1].ends_with("dir locked | throws PermissionError | throws ZeroDivisionError"), "{told:#?}");
}

#[test]
fn files_are_cases_and_each_field_is_a_site() {
    let place = project(&[
        ("f.py", "def f(c):\n    return {'size': len(str(c)), 'big': 2**70}\n"),
        ("probe.py", &python_probe("return __import__('f').f(case)")),
    ]);
    place.write("pinproof.toml", "[suite.f]\nrun = 'python3 {config_dir}/probe.py'\nfiles = 'cases'\n");
    place.write("cases/a.jsonl", "\u{feff}1\r\n\r\n[2]\r\n");
    place.write("cases/b.txt", "hello");
    place.edit("f.py", "len(str(c))", "len(str(c)) + isinstance(c, list)");
    assert_eq!(lines(place.evidence("audit").blocking()), ["changed at size: cases/a.jsonl#2 | 3 | 4"]);
    place.shell("git checkout -q f.py && sed -i 's/2\\*\\*70/&+1/' f.py");
    assert_eq!(place.evidence("audit").verdict, Verdict::Blocked, "a number that 64 bits cannot hold");
}

#[test]
fn an_exit_of_head_is_a_finding_and_a_failing_test_of_heads_blocks() {
    let place = prices();
    place.edit("prices.py", "    return", "    if count == 2 and member: __import__('os')._exit(7)\n    return");
    let evidence = place.evidence("audit");
    assert_eq!((evidence.findings[0].class, &*evidence.findings[0].title), (Class::Regressed, "count 2, member true"));

    place.write("prices.py", format!("{PRICES}VAT = 1\n"));
    place.write("test.py", "from prices import VAT");
    place.write(
        "pinproof.toml",
        format!("{PRICE_SUITE}oracle = {{ test = 'python3 test.py', test_files = ['test.py'] }}\n"),
    );
    let evidence = place.evidence("audit");
    assert_eq!((evidence.verdict, evidence.gates[0].status), (Verdict::Blocked, GateStatus::Failed));
    assert!(place.read("pinproof-out/audit/logs/prices-tests.log").contains("ImportError"));
}

#[test]
fn a_cpp_probe_links_its_sides_subject() {
    let place = Workplace::new();
    let probe = include_str!("../../../project/src/templates/probe.cpp")
        .replace("return input;", "return std::to_string(bytes(input.size()));");
    place.write("audit/probe.cpp", format!("#include \"wrapper.h\"\n{probe}"));
    let setup = "c++ -I. {cflags} {config_dir}/probe.cpp {libs} -o probe";
    place.write(
        "audit/pinproof.toml",
        format!("[suite.wrapper]\nlink = 'ggml'\nsetup = '{setup}'\nrun = './probe'\nmatrix = {{ n = [1] }}\n"),
    );
    for (side, element) in [("base", "F32"), ("head", "F16")] {
        place.unpack(GGML, &format!("{side}/llama.cpp"));
        place.write(&format!("{side}/wrapper.h"), format!("#include \"ggml.h\"\ninline size_t bytes(size_t n) {{ return ggml_row_size(GGML_TYPE_{element}, n); }}\n"));
    }
    assert_eq!(
        lines(place.evidence("audit --base base --head head --config audit").blocking()),
        ["changed at output: every case | 28 | 14"]
    );
}
