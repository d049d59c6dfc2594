//! What must block, and what must not.

use crate::support::{CONVERTER, GRAMMAR, NEW, SAMPLER, Workplace, lines};
use pinproof_reports::{Class, SuiteStatus, Verdict};

fn two_copies() -> Workplace {
    let place = Workplace::new();
    ["base", "head"].into_iter().for_each(|side| place.unpack(NEW, side));
    place
}

#[test]
#[ignore = "long; ./dev bench runs it"]
fn comments_and_private_names_are_clear() {
    let place = two_copies();
    for (file, name) in [(SAMPLER, "cum_sum"), (GRAMMAR, "last_sym_start"), (CONVERTER, "_add_primitive")] {
        let file = format!("head/{file}");
        place.write(
            &file,
            format!("// 4096 more words\n\n{}", place.read(&file).replace(name, &format!("{name}_renamed"))),
        );
    }
    let evidence = place.evidence("audit --base base --head head --exact --seed 7");
    assert_eq!(evidence.verdict, Verdict::Clear, "{:#?}", lines(evidence.blocking()));
    assert!(evidence.suites[..2].iter().all(|suite| suite.status == SuiteStatus::Ran && suite.cases > 4000));
}

#[test]
fn a_fault_lands_on_its_stage_and_a_fix_ends_its_replay() {
    let place = two_copies();
    let (file, right, wrong) = (format!("head/{SAMPLER}"), "ctx->token_count.clear();", "/* forgotten */");
    place.edit(&file, right, wrong);
    let evidence = place.evidence("audit --base base --head head --suite sampler --cases 3000");
    assert!(
        evidence.blocking().all(|finding| finding.signature.site == "penalties"),
        "{:#?}",
        lines(evidence.blocking())
    );
    let finding = evidence.blocking().next().unwrap();
    assert_eq!((finding.class, &*finding.signature.check), (Class::Regressed, "a reset repeats"));
    assert!(finding.case["steps"].as_array().unwrap().len() <= 3, "{}", finding.case);

    let reversed = place.evidence("audit --base head --head base --suite sampler --cases 3000 --out reversed");
    assert_eq!(reversed.verdict, Verdict::Clear);
    assert!(reversed.findings.iter().any(|other| other.id == finding.id && other.class == Class::Fixed));
    assert_eq!(
        place.evidence("audit --base head --head base --suite sampler --cases 3000 --out reversed --exact").verdict,
        Verdict::Blocked
    );

    place.edit(&file, wrong, right);
    let replay = place.run(&format!("replay pinproof-out/audit/findings/{}.json", finding.id));
    assert!(replay.code == 0 && replay.stdout.contains("NOT REPRODUCED"), "{}", replay.stdout);
}

#[test]
fn renamed_rules_are_benign_and_other_text_without_a_witness_is_not() {
    let place = two_copies();
    let audit = "audit --base base --head head --cases 600";
    place.edit(&format!("head/{CONVERTER}"), "prop_name + \"-kv\"", "prop_name + \"-pair\"");
    let evidence = place.evidence(audit);
    assert_eq!(evidence.verdict, Verdict::Clear, "{:#?}", lines(evidence.blocking()));
    assert!(
        evidence
            .findings
            .iter()
            .any(|finding| finding.class == Class::Benign && finding.signature.site == "rule names")
    );
    assert_eq!(
        evidence.suites[..2].iter().map(|suite| suite.status).collect::<Vec<_>>(),
        [SuiteStatus::Ran, SuiteStatus::Unchanged]
    );

    place.edit(&format!("head/{CONVERTER}"), r#"(\"true\" | \"false\")"#, r#"(\"false\" | \"true\")"#);
    let evidence = place.evidence(audit);
    assert_eq!(evidence.blocking().map(|finding| &*finding.signature.site).collect::<Vec<_>>(), ["no witness found"]);
}

#[test]
fn a_change_that_nothing_examines_is_never_clear() {
    let place = two_copies();
    place.write("head/README.md", "prose");
    let evidence = place.evidence("audit --base base --head head");
    assert_eq!((evidence.verdict, &evidence.uncovered[..]), (Verdict::Clear, &["README.md".to_owned()][..]));
    assert!(evidence.suites[..4].iter().all(|suite| suite.status == SuiteStatus::Unchanged));

    let (header, original) = ("head/common/reasoning-budget.h", place.read("head/common/fit.h"));
    place.write("head/common/fit.h", format!("{original}// only a comment\n"));
    let audit = "audit --base base --head head --cases 50";
    assert_eq!(place.evidence(audit).verdict, Verdict::Clear);
    place.write("head/common/fit.h", format!("{original}int merely_included();\n"));
    assert_eq!(place.evidence(audit).verdict, Verdict::Inconclusive);
    let own = place.read(header);
    place.write(header, format!("{own}// the header of an examined source\n"));
    assert_eq!(place.evidence(audit).uncovered, ["README.md", "common/fit.h"]);
    place.write(header, own);
    place.write("head/common/fit.h", original);

    let kernel = "head/ggml/src/ggml-cuda/ggml-cuda.cu";
    place.write(kernel, place.read(kernel) + "int added;\n");
    assert_eq!(place.evidence("audit --base base --head head").verdict, Verdict::Inconclusive);
    assert_eq!(
        place.evidence("audit --base base --head head --suite grammar,sampler --cases 50").verdict,
        Verdict::Inconclusive
    );
}

#[test]
fn code_that_moves_to_a_new_file_is_followed() {
    let place = two_copies();
    place.edit(
        &format!("head/{SAMPLER}"),
        "static uint32_t get_rng_seed(uint32_t seed) {",
        "uint32_t moved(uint32_t);\nstatic uint32_t get_rng_seed(uint32_t seed) {\nseed = moved(seed);",
    );
    place.edit("head/src/CMakeLists.txt", "    unicode.cpp\n", "    unicode.cpp\n    elsewhere.cpp\n");
    place.write("head/src/elsewhere.cpp", "unsigned moved(unsigned seed) {\n    return seed;\n}\n");
    let evidence = place.evidence("audit --base base --head head --suite sampler --cases 1000");
    assert_eq!((evidence.verdict, &evidence.uncovered[..]), (Verdict::Clear, &["src/CMakeLists.txt".to_owned()][..]));

    std::fs::rename(place.path("head"), place.path("moved")).unwrap();
    assert!(
        std::process::Command::new("cp")
            .arg("-r")
            .args([place.path("moved"), place.path("head")])
            .status()
            .unwrap()
            .success()
    );
    place.edit("head/src/elsewhere.cpp", "return seed;", "return seed + 1;");
    let plan: serde_json::Value = place.run("audit --base moved --head head --dry-run --json").stdout.parse().unwrap();
    assert_eq!([&plan["suites"][1]["name"], &plan["suites"][1]["status"]], ["sampler", "selected"]);
    assert_eq!(place.evidence("audit --base moved --head head --suite sampler --cases 1000").verdict, Verdict::Blocked);
}

#[test]
fn check_blocks_on_what_one_tree_breaks() {
    let place = Workplace::new();
    let evidence = place.evidence(&format!("check {NEW} --suite sampler --cases 1500"));
    assert!(evidence.base.is_none() && evidence.verdict == Verdict::Blocked);
    let found = lines(evidence.blocking());
    assert!(
        found
            .iter()
            .any(|line| line.starts_with("regressed at adaptive-p") && line.contains("a clone continues alike")),
        "{found:#?}"
    );
    assert!(
        !found.iter().any(|line| line.contains("at top-k") || line.contains("at min-p") || line.contains("at temp")),
        "{found:#?}"
    );
}

#[test]
fn selection_follows_what_the_probes_are_built_from() {
    let place = two_copies();
    for (file, expected) in [
        (CONVERTER, ["which its probe compiles", "the same files"]),
        ("common/sampling.h", ["which its probe includes", "which its probe includes"]),
        ("common/chat.h", ["the same files", "the same files"]),
        ("src/llama-context.cpp", ["may have moved there", "may have moved there"]),
    ] {
        let (path, original) = (format!("head/{file}"), place.read(&format!("head/{file}")));
        place.write(&path, format!("{original}// more\n"));
        let plan: serde_json::Value =
            place.run("audit --base base --head head --dry-run --json").stdout.parse().unwrap();
        let reasons = [0, 1].map(|suite| plan["suites"][suite]["reason"].as_str().unwrap().to_owned());
        assert!(reasons.iter().zip(expected).all(|(reason, part)| reason.contains(part)), "{file}: {reasons:?}");
        place.write(&path, original);
    }
}

#[test]
fn the_common_sampler_goes_on_from_what_a_backend_has_left() {
    let place = two_copies();
    place.edit("head/common/sampling.cpp", "cur_p.selected = i;", "cur_p.selected = 0;");
    let evidence = place.evidence("audit --base base --head head --suite sampler --cases 3000");
    let sites = Vec::from_iter(evidence.blocking().map(|finding| &finding.signature.site));
    assert!(!sites.is_empty() && sites.iter().all(|site| *site == "common with from_backend"), "{sites:?}");
}
