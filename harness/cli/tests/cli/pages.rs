//! Every block of commands in the manual, run by a shell in the order of its page.

use crate::shop::{BREAK, REFACTOR, push, shop};
use crate::sources::{commit_all, git};
use crate::support::{GGML, GRAMMAR, NEW, TOP, Workplace, example};
use crate::{fork, project, runtime};
use pinproof_llama::models::Model;
use std::collections::BTreeSet;
use std::fs;
use std::path::Path;
use std::process::Command;

/// These install programs. The benchmarks `installation`, `new-machine` and `slurm` run them.
const RUN_BY_BENCHMARKS: [&str; 3] = ["./dev ", "cargo install ", "SBATCH_"];

/// The id of the last audit's first finding.
const FINDING: &str = "$(grep -Em1 -o '(grammar|price)-[0-9a-f]{8}' pinproof-out/audit/report.md)";

/// The commands that take a budget get a small one, unless they name their own.
const PRELUDE: &str = r#"pinproof() {
    case " $* " in
    *" --cases "*) "$BINARY" "$@" ;;
    " audit "* | " check "* | " verify "* | " mutate "* | " fuzz "*) "$BINARY" "$@" $BUDGET ;;
    *) "$BINARY" "$@" ;;
    esac
}
"#;

fn commands(page: &Path) -> Vec<String> {
    let text = fs::read_to_string(page).unwrap().replace("\\\n", " ");
    let blocks = text.split("```sh\n").skip(1).flat_map(|rest| rest.split("```").next());
    let is_run = |line: &&str| !line.is_empty() && !RUN_BY_BENCHMARKS.iter().any(|start| line.starts_with(start));
    blocks.flat_map(str::lines).filter(is_run).map(String::from).collect()
}

/// `stand_ins` replace what only the reader can know, and hours. `codes` has each command's exit code.
fn follow(page: &str, place: &Workplace, budget: &str, stand_ins: &[(&str, &str)], codes: &str) {
    let steps = commands(&Path::new(TOP).join(page)).into_iter().map(|command| {
        let command = stand_ins.iter().fold(command, |command, (text, stand_in)| command.replace(text, stand_in));
        format!("{{ {command}\n}} >&2; printf %s $?\n")
    });
    let mut shell = Command::new("bash");
    shell.args(["-vc", &format!("{PRELUDE}{}", String::from_iter(steps))]).current_dir(place.path(""));
    shell.env("BINARY", env!("CARGO_BIN_EXE_pinproof")).env("BUDGET", budget).env("PINPROOF_CACHE_DIR", &place.cache);
    let output = shell.envs(place.environment.iter().cloned()).output().unwrap();
    assert_eq!(String::from_utf8_lossy(&output.stdout), codes, "{}", String::from_utf8_lossy(&output.stderr));
}

macro_rules! pages {
    ($($(#[$long:meta])* $page:literal => $test:ident,)*) => {
        const PAGES: &[&str] = &[$($page),*];
        mod is_followed {
            $(#[test] $(#[$long])* fn $test() { super::$test($page) })*
        }
    };
}

pages! {
    "docs/gates.md" => gates,
    "docs/independent-audits.md" => independent_audits,
    "docs/naming.md" => naming,
    "docs/nightly.md" => nightly,
    "docs/project-suites.md" => project_suites,
    "docs/pull-requests.md" => pull_requests,
    "docs/reports.md" => reports,
    "docs/runtime.md" => timed,
    "docs/grammar.md" => grammar,
    #[ignore = "long; ./dev bench runs it"] "README.md" => readme,
    #[ignore = "long; ./dev bench runs it"] "docs/fuzz.md" => fuzz,
    #[ignore = "long; ./dev bench runs it"] "docs/kernels.md" => kernels,
    #[ignore = "long; ./dev bench runs it"] "docs/mutation.md" => mutation,
    #[ignore = "long; ./dev bench runs it"] "docs/state.md" => state,
}

#[test]
fn each_page_with_commands_is_followed() {
    let pages = fs::read_dir(Path::new(TOP).join("docs")).unwrap();
    let pages = pages.map(|page| format!("docs/{}", page.unwrap().file_name().display())).chain(["README.md".into()]);
    let with_commands = pages.filter(|page| !commands(&Path::new(TOP).join(page)).is_empty());
    assert_eq!(BTreeSet::from_iter(with_commands), PAGES.iter().map(|page| page.to_string()).collect());
}

const GATE: &str = "[gate.device-ab]\nreceipt = 'an A/B on the device'\n";

fn gates(page: &str) {
    let place = shop(GATE);
    push(&place, REFACTOR);
    place.shell("echo '*.log\nresults' > .git/info/exclude; mkdir results; echo {} | tee results/comparison.json results/device.log crash.log");
    assert_eq!(place.run("audit").code, 4);
    follow(page, &place, "", &[], "01");
}

fn independent_audits(page: &str) {
    let place = shop("");
    push(&place, REFACTOR);
    git(&place, ".", "branch -m their-branch");
    follow(page, &place, "", &[], "000");
}

fn naming(page: &str) {
    let place = Workplace::new();
    place.shell(&format!("mkdir checkout; ln -s '{}' checkout/examples", example("")));
    follow(page, &place, "--cases 50", &[("audit=", "cd checkout; audit=")], "0010100");
}

fn nightly(page: &str) {
    let place = Workplace::new();
    place.unpack(GGML, ".");
    place.write(".gitignore", "nightly\n");
    commit_all(&place, ".");
    git(&place, ".", "update-ref refs/remotes/origin/main main");
    place.write("NOTES.md", "A pull request.\n");
    follow(
        page,
        &place,
        "--suite loader --cases 20",
        &[("3/16", "1/1"), ("state nightly ", "state nightly --base main ")],
        "00300",
    );
}

fn project_suites(page: &str) {
    let mut place = project::project(&[("pyproject.toml", "")]);
    let home = Workplace::new();
    home.shell(&format!("mkdir audits; cp -R '{}' audits/postage", example("python/audit")));
    place.environment.push(("HOME", home.path("").display().to_string()));
    place.shell(&format!("git checkout -q main; cp -R '{}' .", example("python/before/shop")));
    commit_all(&place, ".");
    place.shell(&format!("git checkout -q -b postage; cp -R '{}' .", example("python/after/shop")));
    follow(page, &place, "", &[], "030");
}

fn pull_requests(page: &str) {
    let place = shop("");
    push(&place, BREAK);
    follow(page, &place, "", &[("grammar-4a1f", FINDING)], "1110");
}

fn reports(page: &str) {
    let place = shop("");
    push(&place, BREAK);
    let id = place.evidence("audit --out old").findings.remove(0).id;
    follow(page, &place, "", &[], "0");
    assert!(place.read("report.html").contains(&id));
}

fn timed(page: &str) {
    let mut place = runtime::library(GATE);
    runtime::push(&place, "-DMEBIBYTES=2");
    place.write("own.gguf", Model::ALL[0].to_gguf(1));
    place.environment.push(("commit", git(&place, ".", "rev-parse HEAD")));
    follow(page, &place, "--cases 2", &[], "4440");
}

fn grammar(page: &str) {
    let place = Workplace::new();
    let group = r#"[{"description": "a length", "schema": {"type": "string", "minLength": 2.0},
        "tests": [{"description": "short", "data": "a", "valid": false}]}]"#;
    place.write("JSON-Schema-Test-Suite/tests/draft2020-12/length.json", group);
    follow(page, &place, "", &[], "1");
}

const RANGE: &str = "pos->value <= chr && chr <= pos[1].value";
const BROKEN: &str = "pos->value <= chr && chr < pos[1].value";

/// A crate that holds llama.cpp. Since the tag v1.2, a branch has reworded a guard of the crate, and put `range` for `RANGE`.
fn app(range: &str) -> Workplace {
    let place = Workplace::new();
    place.unpack(NEW, "llama.cpp");
    place.write("Cargo.toml", "[package]\nname = 'app'\nedition = '2021'\n");
    let test = "#[test]\nfn edges() { assert_eq!([size(1), size(2)], [\"small\", \"large\"]); }\n";
    place.write(
        "src/lib.rs",
        format!(
            "pub fn size(n: u8) -> &'static str {{\n    if n >= 2 {{ \"large\" }} else {{ \"small\" }}\n}}\n{test}"
        ),
    );
    place.write("scripts/verify-pin.sh", "if [ -z \"$1\" ]; then\n    exit 1\nfi\n");
    place.write("tests/verify-pin.sh", "sh scripts/verify-pin.sh b1 && ! sh scripts/verify-pin.sh ''\n");
    place.write("tools/zip.json", r#"{"type": "string", "pattern": "^[0-9]{5}$"}"#);
    place.write(".gitignore", "*.gguf\n");
    ["m.gguf", "model.gguf"].into_iter().for_each(|name| place.write(name, Model::ALL[0].to_gguf(1)));
    commit_all(&place, ".");
    place.shell("git tag v1.2; git checkout -q -b change");
    place.edit("src/lib.rs", "n >= 2", "n > 1");
    place.edit(&format!("llama.cpp/{GRAMMAR}"), RANGE, range);
    commit_all(&place, ".");
    place
}

fn readme(page: &str) {
    follow(
        page,
        &app(BROKEN),
        "--cases 40",
        &[("grammar-98eb", FINDING), ("--time 6h", "--time 6h --suite grammar")],
        "111110113110",
    );
}

fn fuzz(page: &str) {
    follow(page, &app(BROKEN), "--cases 40", &[], "11");
}

fn kernels(page: &str) {
    let place = fork::with_fork();
    place.shell("mv fork/* .");
    commit_all(&place, ".");
    // Upstream's known defects block a check.
    follow(page, &place, "--cases 40", &[("SRC", GGML), ("--cases 1000", "--cases 40")], "011101");
}

fn mutation(page: &str) {
    // cargo's tests do not reach llama.cpp's guard.
    follow(page, &app("chr >= pos->value && chr <= pos[1].value"), "--cases 300 --sample 30", &[], "0101");
}

fn state(page: &str) {
    let place = app(RANGE);
    place.shell("git branch -f main; echo A change. > NOTES.md");
    follow(page, &place, "--cases 20", &[], "0");
}
