//! Ten times the usual work must take no more than ten times as long.

use crate::cost::Cost;
use crate::project::add_suite;
use crate::review::GIT;
use crate::support::{NEW, OLD, Workplace};
use serde_json::json;

/// `work` gets the usual amount, and then ten times that.
fn compare(what: &str, usual: usize, mut work: impl FnMut(usize) -> Cost) {
    let [once, tenfold] = [usual, 10 * usual].map(&mut work);
    println!(
        "{usual} {what}: {once}\n  ten times as many: {tenfold}; {:.1} times the CPU (target 10)",
        tenfold.cpu / once.cpu
    );
}

pub fn cases() {
    let place = Workplace::new();
    for (suite, usual) in
        [("loader", 3000), ("grammar", 5000), ("sampler", 30_000), ("state", 400), ("kernels", 12_000), ("slots", 300)]
    {
        let audit = format!("audit --base {OLD} --head {NEW} --seed 2027 --suite {suite} --cases");
        place.evidence(&format!("{audit} 10"));
        compare(&format!("cases of {suite}"), usual, |cases| Cost::of(&place, &format!("{audit} {cases}")));
    }
}

pub fn files() {
    let place = Workplace::new();
    let audit = format!("audit --base {OLD} --head {NEW} --seed 2027 --suite grammar --cases 1");
    place.evidence(&audit);
    compare("files of --inputs", 500, |files| {
        for number in 0..files {
            let properties = json!({
                format!("name_{number}"): { "type": "string", "maxLength": 1 + number % 40 },
                "count": { "type": "integer", "minimum": 0, "maximum": number },
                "mode": { "enum": ["fast", format!("mode {number}")] },
            });
            place.write(
                &format!("tools/{number}.json"),
                json!({ "type": "object", "properties": properties }).to_string(),
            );
        }
        Cost::of(&place, &format!("{audit} --inputs tools"))
    });
    compare("files in a repository, a tenth of them changed", 5000, |files| {
        let (cache, place) = (Workplace::new(), Workplace::new());
        let place = place.with_cache(&cache.path(""));
        let write = |step, text: &str| {
            for number in (0..files).step_by(step) {
                place.write(&format!("src/{}/{number}.py", number % 100), format!("value = {number}{text}\n"));
            }
        };
        write(1, "");
        add_suite(&place, "", "{ a = [1, 2] }");
        place.write("f.py", "def f(a): return a + 1\n");
        place.shell(&format!("git init -q -b main; git add -A; {GIT} commit -qm start"));
        place.write("f.py", "def f(a): return 1 + a\n");
        write(10, " + 1");
        Cost::of(&place, "audit")
    });
}

pub fn findings() {
    let audit = "audit --base base --head head --config audit";
    // Each field of an answer that differs is a finding.
    let with_findings = |findings: usize| {
        let place = Workplace::new();
        add_suite(&place, "audit/", &format!("{{ a = {{ range = [1, {findings}] }} }}"));
        place.write("base/f.py", "def f(a): return {f'field {a}': 0}");
        place.write("head/f.py", "def f(a): return {f'field {a}': 1}");
        assert_eq!(place.evidence(audit).findings.len(), findings);
        place
    };
    let places = [100, 1000].map(with_findings);
    for command in [audit, &format!("{audit} --since pinproof-out/audit"), "accept --all --reason intended", audit] {
        let mut places = places.iter();
        compare(&format!("findings, {command}"), 100, |_| Cost::of(places.next().unwrap(), command));
    }
}

pub fn mutants() {
    compare("guards of C, under a test command", 100, |guards| {
        let place = Workplace::new();
        let function = |n| format!("static int f{n}(int x) {{\n    if (x > {n}) return 1;\n    return 2;\n}}\n");
        let check = |n| format!("    bad |= f{n}({n}) != 2 || f{n}({n} + 1) != 1;\n");
        place.write("tree/guards.c", String::from_iter((0..guards).map(function)));
        let checks = String::from_iter((0..guards).map(check));
        place.write(
            "tree/test.c",
            format!("#include \"guards.c\"\nint main(void) {{\n    int bad = 0;\n{checks}    return bad;\n}}\n"),
        );
        place.write("tree/build.ninja", "rule cc\n  command = cc $in -o $out\nbuild t: cc test.c | guards.c\n");
        Cost::of(&place, "mutate --head tree --file guards.c --test 'ninja && ./t'")
    });
}
