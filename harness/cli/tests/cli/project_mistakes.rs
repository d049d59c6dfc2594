//! Broken probes, and mistakes in pinproof.toml.

use crate::project::{PRICE_SUITE, prices, python_probe};
use pinproof_reports::Verdict;

#[test]
fn a_broken_probe_is_named_with_its_side_case_and_cause() {
    let place = prices();
    place.write("pinproof.toml", format!("{PRICE_SUITE}timeout = '500ms'\n"));
    place.write("prices.py", place.read("prices.py") + "IS_HEAD = True\n");
    let only_head = |action: &str| {
        format!("if case['count'] == 2 and hasattr(__import__('prices'), 'IS_HEAD'): {action}\n    return 1")
    };
    let case = r#"head's probe, on the case {"count":2,"member":false}, "#;
    for (body, told) in [
        (only_head("print('debug: 1')"), format!("{case}printed `debug: 1`, which is not an answer")),
        (only_head("print(json.dumps({'id': 1, 'output': 1}))"), format!("{case}printed")),
        (only_head("sys.stdout.buffer.write(b'\\xff\\n')"), "which is not UTF-8".into()),
        (only_head("[sys.stdout.write('x' * 9999) for _ in iter(int, 1)]"), format!("{case}flooded its output")),
        (only_head("[sys.stderr.write('x' * 9999) for _ in iter(int, 1)]"), format!("{case}gave no answer in 500ms")),
        (only_head("__import__('time').sleep(99)"), format!("{case}gave no answer in 500ms")),
        (
            "sys.exit('no licence')".into(),
            r#"base's probe, on the case {"count":2,"member":false}, exited without an answer (exit status: 1)"#.into(),
        ),
        (
            "return sys.exit(0) if case['count'] == 137 else 1".into(),
            r#"both base and head, on the case {"count":137"#.into(),
        ),
        ("return case.no_such_thing".into(), "both sides answer 6 of 6 cases with an error".into()),
    ] {
        place.write("probe.py", python_probe(&body));
        let evidence = place.evidence("audit");
        let reason = &evidence.suites.last().unwrap().reason;
        assert!(evidence.verdict == Verdict::Inconclusive && reason.contains(&told), "{body}: {reason}");
    }
    place.write("pinproof.toml", format!("{PRICE_SUITE}setup = 'echo error: no wheel >&2; false'\n"));
    assert!(
        place
            .run("audit")
            .stdout
            .contains("head does not build: its `setup` ended with exit status: 1: error: no wheel")
    );
}

#[test]
fn a_mistake_in_the_configuration_has_its_line_and_a_suggestion() {
    let place = prices();
    place.edit("prices.py", "* 5", "* 6");
    let edit = |edit: &str| format!("{PRICE_SUITE}[suite.prices.oracle]\nedits = [\n  {{ file = {edit} }},\n]\n");
    for (config, line, advice) in [
        (PRICE_SUITE.replace("run", "rnu"), 2, "did you mean `run`?"),
        (PRICE_SUITE.replace("[suite.", "[suites."), 1, "did you mean `suite`?"),
        (PRICE_SUITE.replace("config_dir", "configdir"), 2, "did you mean {config_dir}?"),
        (PRICE_SUITE.replace("probe.py", "prob.py"), 2, "did you mean `probe.py`?"),
        (PRICE_SUITE.replace("run = ", "# "), 1, "add the command that starts the probe"),
        (PRICE_SUITE.replace("[1, 2, 137]", "[]"), 3, "give it at least one"),
        (PRICE_SUITE.replace("[1, 2, 137]", "{ fixtures = { a = { fils = [] } } }"), 3, "did you mean `files`?"),
        (PRICE_SUITE.replace("[1, 2, 137]", "{ fixtures = { a = { files = ['../x'] } } }"), 3, "without `..`"),
        (PRICE_SUITE.replace("matrix", "# "), 1, "add a `matrix`"),
        (PRICE_SUITE.replace("prices", "grammar"), 1, "give yours another name"),
        (format!("{PRICE_SUITE}paths = 'src'"), 4, "square brackets"),
        (format!("{PRICE_SUITE}timeout = 'soon'"), 4, "such as \"30s\""),
        (format!("{PRICE_SUITE}setup = make"), 4, "put it in quotes"),
        (edit("'prices.py', replace = 'absent', with = ''"), 6, "on base, nothing matches the edit"),
        (edit("'price.py', append = ''"), 6, "did you mean `prices.py`?"),
        (edit("'prices.py', lift = ['totl'], to = 'o.py'"), 6, "did you mean `total`?"),
        (edit("'prices.py', replace = 'total(', with = ''"), 6, "put \\ before"),
        (edit("'prices.py', replace = '(t)otal', with = '$1otal'"), 6, "write ${1}"),
        (edit("'prices.py', add = ''"), 6, "exists already"),
        (edit("'prices.py', replace = 'a'"), 6, "`replace` and `with`"),
    ] {
        place.write("pinproof.toml", &config);
        let run = place.run("audit");
        let is_told = run.stderr.contains(&format!("pinproof.toml, line {line}: ")) && run.stderr.contains(advice);
        assert!(run.code == 2 && is_told, "{config}\n{}", run.stderr);
    }
}
