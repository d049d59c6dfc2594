//! Kernels on another processor, and on another backend.

use crate::kernels::kernels;
use crate::support::{GGML, Workplace, lines};
use pinproof_reports::Verdict;

#[test]
fn another_processor_is_emulated_and_its_findings_replay_there() {
    let place = Workplace::new();
    let target =
        if cfg!(target_arch = "aarch64") { "aarch64-linux-gnu" } else { "aarch64-linux-gnu --runner qemu-aarch64" };
    let operand = |name, length| format!(r#"{{"name": "{name}", "type": "f32", "shape": [8, {length}, 1, 1]}}"#);
    let operands = [operand("q", 1), operand("k", 600), operand("v", 600)].join(",");
    place.write("decode.kernels", format!(r#"{{"op": "flash_attn_ext", "operands": [{operands}]}}"#));
    let evidence =
        place.evidence(&format!("check {GGML} --target {target} --op norm,rope --cases 20 --inputs decode.kernels"));
    let [finding] = &evidence.findings[..] else { panic!("{:#?}", lines(&evidence.findings)) };
    assert_eq!(evidence.environment.target.as_deref(), Some("aarch64-linux-gnu"));
    assert!(kernels(&evidence).features["rope: proof across threads"] > 2);
    assert!(place.run(&format!("replay {}", finding.id)).stdout.contains(&finding.head.summary));
}

#[test]
fn another_backend_is_judged_against_the_same_reference() {
    let place = Workplace::new();
    let evidence =
        place.evidence(&format!("audit --base {GGML} --head {GGML} --device BLAS --op mul_mat,rope --cases 500"));
    assert_eq!(evidence.verdict, Verdict::Clear);
    assert!(
        evidence.findings.iter().all(|finding| finding.signature.check == "threads"),
        "{:#?}",
        lines(&evidence.findings)
    );
    assert!(kernels(&evidence).features["mul_mat: proof against the reference"] > 20);
    assert_eq!(kernels(&evidence).caveats, ["no case ran to its end in: rope"]);

    let run = place.run(&format!("check {GGML} --device BLAS7"));
    assert!(run.code == 2 && run.stderr.contains("only BLAS, CPU"), "{}", run.stderr);
}

#[test]
fn what_is_missing_is_named_with_what_to_install() {
    for (options, advice) in [
        ("--device Abacus0", "libopenblas-dev"),
        ("--target aarch64-linux-gnu --runner qemu-absent", "install qemu-user"),
        ("--target s390x-linux-gnu --runner true", "install g++-s390x-linux-gnu"),
        ("--target windows", "such as aarch64-linux-gnu"),
        ("--op attention", "the ops are flash_attn_ext"),
        ("--op attn_score_qjl", "this tree has no ggml_attn_score_qjl"),
        ("--op rope --suite sampler", "which --suite leaves out"),
    ] {
        let run = Workplace::new()
            .run(&format!("check {GGML} {options}{}", if options.contains("--op") { "" } else { " --suite kernels" }));
        assert!(run.code == 2 && run.stderr.contains(advice), "{options}: {}", run.stderr);
    }
}
