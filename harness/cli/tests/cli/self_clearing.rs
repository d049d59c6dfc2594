//! A pull request must not clear itself.

use crate::shop::{BREAK, PRICE, REFACTOR, gates, push, push_to_main, shop};
use crate::sources::git;
use pinproof_reports::{GateStatus, Verdict};

const CHECKS: &str = "[gate.lint]
run = 'sh tools/lint.sh app/main.sh'
[gate.device]
receipt = 'A/B'
paths = ['firmware']
[[rule]]
paths = ['data']
suites = ['price']
";

#[test]
fn weakening_a_check_waits_for_approval() {
    let mut place = shop(CHECKS);
    place.environment = vec![("TOKEN", "secret".into())];
    let case = "{\"schema_version\":1,\"case\":{\"amount\":7}}";
    let saved = ".pinproof/corpus/price/a.json";
    push_to_main(
        &place,
        &format!("mkdir -p tools .pinproof/corpus/price; echo 'sh -n $1' > tools/lint.sh; echo '{case}' > {saved}"),
    );
    let ident = "echo 'pinproof.toml ident' > .gitattributes; echo '# $Id: x $' > pinproof.toml; echo '[gate.a]\nrun = \"true\"' >> pinproof.toml";
    for (script, waiting) in [
        ("sed -i 's/, 100,/,/' pinproof.toml", "pinproof.toml: suite.price"),
        ("git rm -q pinproof.toml", "pinproof.toml: gate.lint"),
        ("sed -i s/firmware/nothing/ pinproof.toml", "pinproof.toml: gate.device"),
        ("sed -i \"s/^receipt/when = 'after-merge'\\n&/\" pinproof.toml", "pinproof.toml: gate.device"),
        ("sed -i s/data/other/ pinproof.toml", "pinproof.toml: rule"),
        ("echo \"gates = ['lint']\" >> pinproof.toml", "pinproof.toml: gate.lint"),
        ("echo '# quiet' >> audit/probe.sh", "pinproof.toml: suite.price"),
        ("echo 'exit 0' > tools/lint.sh", "tools/lint.sh"),
        ("git rm -q -r .pinproof", saved),
        (
            "printf \"[gate.new]\\nrun = 'echo \\$TOKEN'\\nenv = ['TOKEN']\\n\" >> pinproof.toml",
            "pinproof.toml: gate.new",
        ),
        (ident, "pinproof.toml: suite.price"),
    ] {
        git(&place, ".", "reset -q --hard main");
        place.shell(&format!("{REFACTOR}; {script}; git add -A; git commit -q -m weaken; git checkout -q main; git checkout -q -f feature"));
        let evidence = place.evidence("audit");
        assert!(
            evidence.verdict == Verdict::Pending && gates(&evidence, GateStatus::Pending).contains(&waiting),
            "{script}: {:?}",
            evidence.gates
        );
        assert_eq!(place.shell("grep -rl secret pinproof-out || true"), "");
    }

    git(&place, ".", "reset -q --hard main");
    let head = push(&place, &format!("{BREAK}; sed -i 's/, 100,/,/' pinproof.toml"));
    assert_eq!(place.evidence("audit").verdict, Verdict::Blocked, "base's suite runs");
    assert_eq!(place.evidence(&format!("audit --approve {head}")).verdict, Verdict::Clear);
    assert_eq!((place.run("verify").code, place.run("verify --rerun").code), (0, 2));
    push(&place, "echo '# quiet' >> audit/probe.sh");
    git(&place, ".", &format!("checkout -q {head}"));
    assert_eq!(place.run(&format!("audit --head feature --approve {head}")).code, 2, "it approves one push");
}

#[test]
fn code_that_nothing_examines_is_never_clear() {
    let place = shop("");
    let edit = "echo 'echo other' > app/main.sh";
    let add = |table: &str| format!("{edit}; printf \"{table}\" >> pinproof.toml");
    for script in [
        edit.into(),
        "chmod +x app/main.sh; echo more >> README.md".into(),
        add("[gate.own]\\nrun = 'cat app/main.sh'\\npaths = ['app']\\n"),
        add("[gate.own]\\nrun = 'sh {config_dir}/app/main.sh'\\n"),
        add("[[guards.mutant]]\\nname = 'own'\\npatch = 'app/main.sh'\\n"),
        format!("mkdir lib; sed s/-gt/-ge/ {PRICE} > lib/price.sh; echo '. ./lib/price.sh' > app/main.sh; {REFACTOR}"),
        format!("mkdir lib; mv {PRICE} lib; echo '. ./lib/price.sh' > {PRICE}"),
    ] {
        git(&place, ".", "reset -q --hard main");
        push(&place, &script);
        let evidence = place.evidence("audit");
        assert_eq!(evidence.verdict, Verdict::Inconclusive, "{script}");
        assert_eq!(evidence.out_of_sight.len(), usize::from(script.contains("lib")), "{script}");
    }
    let head = push(&place, "sed -i \"s/'src'/'src', 'lib'/\" pinproof.toml");
    assert_eq!(place.evidence(&format!("audit --approve {head}")).verdict, Verdict::Clear);

    git(&place, ".", "reset -q --hard main");
    push(&place, &format!("mv {PRICE} src/moved.sh; echo '. ./src/moved.sh' > {PRICE}; {edit}"));
    assert_eq!(place.evidence("audit").verdict, Verdict::Clear, "a move within sight");
}

#[test]
fn a_probe_that_head_edits_holds_a_run_of_mutants_too() {
    let place = shop("");
    push_to_main(&place, "sed -i 's|{config_dir}/||' pinproof.toml");
    git(&place, ".", "merge -q main");
    push(&place, "sed -i 's/-gt 100/-gt 0100/' src/price.sh; echo '# quiet' >> audit/probe.sh");
    assert_eq!(gates(&place.evidence("mutate --sample 1"), GateStatus::Pending), ["audit/probe.sh"]);
}

#[test]
fn a_pin_that_cannot_be_followed_is_not_cleared_by_its_copies_agreeing() {
    let place = shop("");
    push_to_main(&place, "echo \"const llamaCppTag = 'b100-1';\" > pins.dart");
    git(&place, ".", "merge -q main");
    push(&place, "sed -i s/b100/b101/ pins.dart");
    assert_eq!(place.evidence("audit --suite pins").verdict, Verdict::Clear);
    assert_eq!(place.evidence("audit").verdict, Verdict::Inconclusive);
}

#[test]
fn checks_that_only_another_branch_has_are_not_taken_for_heads_own() {
    let place = shop("");
    push_to_main(&place, "git rm -q pinproof.toml");
    git(&place, ".", "merge -q main");
    push(&place, "(echo \"base = 'dev'\"; git show main~1:pinproof.toml) > pinproof.toml");
    git(&place, ".", "branch dev");
    push(&place, &format!("{BREAK}; sed -i 's/, 100,/,/' pinproof.toml"));
    assert!(place.run("audit").stderr.contains("pass --onto dev"));
    assert_eq!(place.evidence("audit --onto dev").verdict, Verdict::Blocked);
}

#[test]
fn a_broken_pinproof_toml_can_be_repaired() {
    let place = shop("[gate]]\n");
    let head = push(&place, "sed -i '$d' pinproof.toml");
    assert_eq!([place.run("audit").code, place.run(&format!("audit --approve {head}")).code], [2, 0]);
}
