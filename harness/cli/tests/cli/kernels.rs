//! The kernels suite on upstream's ggml.

use crate::support::{GGML, OPS, Workplace, lines};
use pinproof_reports::{Class, Evidence, SuiteReport, SuiteStatus, Verdict};

pub fn kernels(evidence: &Evidence) -> &SuiteReport {
    evidence.suites.iter().find(|suite| suite.name == "kernels").unwrap()
}

fn with_head() -> Workplace {
    let place = Workplace::new();
    ["base", "head"].into_iter().for_each(|side| place.unpack(GGML, side));
    place
}

fn sites(evidence: &Evidence, class: Class) -> Vec<String> {
    let own = evidence.findings.iter().filter(|finding| finding.class == class);
    own.map(|finding| format!("{}: {}", finding.signature.check, finding.signature.site)).collect()
}

#[test]
fn upstream_is_clear_against_itself_and_its_own_defects_are_told_once() {
    let place = Workplace::new();
    let evidence = place.evidence(&format!("audit --base {GGML} --head {GGML} --suite kernels --cases 3000"));
    assert_eq!(evidence.verdict, Verdict::Clear);
    let mut found = sites(&evidence, Class::Preexisting);
    // Which weights can be repacked depends on the processor.
    found.retain(|site| !site.ends_with("strided b, repacked"));
    assert_eq!(
        found,
        [
            "reference: flash_attn_ext, NaN in masked rows, mask",
            "reference: flash_attn_ext, f16 v, long sums",
            "threads: flash_attn_ext, one query"
        ]
    );
    let split = evidence.findings.iter().find(|finding| finding.signature.check == "threads").unwrap();
    assert_eq!(split.case["operands"][1]["shape"], serde_json::json!([1, 512, 1, 1]));
    assert!(place.run(&format!("replay {}", split.id)).stdout.contains("REPRODUCED: preexisting"));

    let suite = kernels(&evidence);
    for fact in
        ["flash_attn_ext: flat softmax", "flash_attn_ext: proof across threads", "mul_mat: decoded by the subject"]
    {
        assert!(suite.features[fact] > 20, "{fact}");
    }
    let [caveat] = &suite.caveats[..] else { panic!("{:?}", suite.caveats) };
    assert!(caveat.starts_with("only one thread worked") && caveat.contains("argmax") && !caveat.contains("flash"));
}

#[test]
fn faults_in_attention_are_found_with_small_shapes() {
    let faults: toml::Table = include_str!("../../benches/bench/kernel_faults.toml").parse().unwrap();
    let (place, file) = (with_head(), format!("head/{OPS}"));
    let original = place.read(&file);
    for (name, title) in [
        ("a dropped position", "k 1x301, v 1x301"),
        ("a wrong head map", "q 1x1x4, k 1x1x2, v 1x1x2"),
        ("a race on the scratch rows", "flash_attn_ext("),
    ] {
        place.write(&file, &original);
        place.edit(&file, faults[name]["from"].as_str().unwrap(), faults[name]["to"].as_str().unwrap());
        let evidence = place.evidence("audit --base base --head head --op flash_attn_ext --cases 100");
        assert!(
            evidence.blocking().any(|finding| finding.title.contains(title)),
            "{name}: {:#?}",
            lines(evidence.blocking())
        );
    }
}

#[test]
fn overruns_aborts_deadlocks_and_refusals_are_outcomes() {
    let place = with_head();
    let planner = "head/ggml/src/ggml-cpu/ggml-cpu.c";
    place.edit(
        planner,
        "cplan.work_size  = work_size;",
        "cplan.work_size  = cgraph->nodes[0]->op == GGML_OP_SOFT_MAX ? 0 : work_size;",
    );
    let dispatch = "    // extra_buffer op?";
    let planted = "if (tensor->op == GGML_OP_SCALE && tensor->ne[0] > 20) GGML_ABORT(\"long\");\n\
                   if (tensor->op == GGML_OP_RMS_NORM && params->ith == 2) { ggml_barrier(params->threadpool); ggml_barrier(params->threadpool); }\n";
    place.edit(planner, dispatch, &format!("{planted}{dispatch}"));
    let support = "    // check extra buffer types";
    place.edit(
        "head/ggml/src/ggml-cpu/ggml-cpu.cpp",
        support,
        &format!("if (op->op == GGML_OP_NORM && op->ne[1] > 2) return false;\n{support}"),
    );

    let evidence = place.evidence("audit --base base --head head --op soft_max,scale,norm,rms_norm --cases 60");
    let told: Vec<_> =
        evidence.blocking().map(|finding| (&*finding.signature.site, &*finding.signature.head)).collect();
    for expected in [
        ("soft_max", "overruns its work buffer"),
        ("scale", "crashes (abort)"),
        ("rms_norm", "crashes (deadlock)"),
        ("norm", "refuses"),
    ] {
        assert!(told.contains(&expected), "{expected:?} in {told:#?}");
    }
    assert!(evidence.blocking().any(|finding| finding.title.starts_with("scale(a 21,")));
    assert_eq!(place.run("accept --all --reason planted").code, 0);
    assert_eq!(
        place.evidence("audit --base base --head head --op scale,norm --cases 60 --seed 1").verdict,
        Verdict::Clear
    );
}

#[test]
fn other_rounding_is_benign_and_another_order_of_ties_is_not() {
    let (place, file) = (with_head(), format!("head/{OPS}"));
    let scale = "const float scale = 1.0f/fmaxf(sqrtf(sum), eps);";
    place.edit(&file, scale, "const float scale = 1.0/fmax(sqrt(sum), (double) eps);");
    place.edit(&file, "std::sort(dst_data, dst_data + ne0, cmp_argsort<GGML_SORT_ORDER_ASC>{src_data});", "std::sort(std::reverse_iterator(dst_data + ne0), std::reverse_iterator(dst_data), cmp_argsort<GGML_SORT_ORDER_DESC>{src_data});");
    place.edit("head/ggml/src/ggml-cpu/unary-ops.cpp", "return -x;", "return std::isnan(x) ? x : -x;");
    let evidence = place.evidence("audit --base base --head head --op l2_norm,argsort,neg --cases 400");
    assert_eq!(sites(&evidence, Class::Benign), ["bits: l2_norm"]);
    assert_eq!((sites(&evidence, Class::Changed), evidence.blocking().count()), (vec!["values: argsort".into()], 1));
}

#[test]
fn changed_code_that_no_case_runs_is_not_examined() {
    let (place, file) = (with_head(), "head/ggml/src/ggml-cpu/vec.cpp");
    let audit = || place.evidence("audit --base base --head head --op soft_max --cases 30");
    let original = place.read(file);
    let edited = |function: &str, text: &str| {
        let (start, source) = (place.read(file).find(function).unwrap(), place.read(file));
        let body = start + source[start..].find("{\n").unwrap() + 2;
        place.write(file, format!("{}{text}\n{}", &source[..body], &source[body..]));
    };
    edited("void ggml_vec_dot_bf16(", "if (n < 0) return;");
    let evidence = audit();
    assert_eq!(evidence.verdict, Verdict::Inconclusive);
    assert!(kernels(&evidence).caveats.iter().any(|caveat| caveat.contains("ggml/src/ggml-cpu/vec.cpp:")));

    edited("ggml_float ggml_vec_soft_max_f32(", "if (n < 0) return 0;");
    let evidence = audit();
    assert_eq!((evidence.verdict, evidence.uncovered.len()), (Verdict::Clear, 1));

    place.write(file, &original);
    edited("ggml_float ggml_vec_soft_max_f32(", "#ifdef OTHER_PROCESSOR\nreturn 0;\n#endif");
    assert_eq!(audit().verdict, Verdict::Inconclusive);

    place.write(file, &original);
    place.edit(
        file,
        "svst1_f32(pg, y + i, val);\n        sum += (ggml_float)svaddv_f32(pg, val);",
        "svst1_f32(pg, y + i, val);",
    );
    assert_eq!(audit().verdict, Verdict::Inconclusive);

    place.write(file, format!("// A comment.\n{original}"));
    let evidence = audit();
    assert_eq!((evidence.verdict, evidence.uncovered.len()), (Verdict::Clear, 0));
}

#[test]
fn a_users_own_cases_run_however_they_were_saved() {
    let place = Workplace::new();
    let case = r#"{"op": "GGML_OP_FLASH_ATTN_EXT", "parameters": {"scale": 0.25}, "threads": [1, 5], "operands": [
        {"name": "q", "type": "f32", "shape": [64, 1, 1, 1]},
        {"name": "k", "type": "f16", "shape": [64, 700, 1, 1]}, {"name": "v", "type": "f16", "shape": [64, 700, 1, 1]}]}"#;
    let refused = case.replace("[64, 1, 1, 1]", "[32, 1, 1, 1]");
    place.write("mine/decode.kernels", format!("\u{feff}{}\r\n", case.replace('\n', "\r\n")));
    place.write("mine/unlike sizes.kernels", refused);
    let evidence = place.evidence(&format!("check {GGML} --op add --cases 20 --inputs mine"));
    let [finding] = &evidence.findings[..] else { panic!("{:#?}", lines(&evidence.findings)) };
    assert!(finding.inputs == ["mine/decode.kernels"] && finding.head.summary.contains("5 threads"));
    assert_eq!(kernels(&evidence).unusable_inputs, ["mine/unlike sizes.kernels"]);

    for (from, to, cause) in [
        ("700", "0", "case 1: `k` has an extent of 0"),
        ("700", "4000000000", "past the limit"),
        ("scale", "logit_softcap", "has no `logit_softcap`, only k, mask, max_bias"),
        ("[1, 5]", "[]", "`threads` needs counts"),
        ("FLASH_ATTN_EXT", "FLASH", "there is no op"),
        ("\"shape\"", "\"ne\"", "unknown field `ne`"),
    ] {
        place.write("bad.kernels", case.replace(from, to));
        let run = place.run(&format!("check {GGML} --inputs bad.kernels"));
        assert!(run.code == 2 && run.stderr.contains(cause), "{}", run.stderr);
    }
}

#[test]
fn a_run_that_proves_nothing_is_not_clear() {
    let evidence = Workplace::new().evidence(&format!("check {GGML} --op sum_rows --cases 30"));
    assert_eq!((evidence.verdict, kernels(&evidence).status), (Verdict::Inconclusive, SuiteStatus::Failed));
}
