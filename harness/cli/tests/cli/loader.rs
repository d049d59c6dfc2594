//! ggml's backend loader.

use crate::support::{GGML, Workplace, lines};
use pinproof_reports::{Class, Verdict};

const REGISTRY: &str = "head/ggml/src/ggml-backend-reg.cpp";

#[test]
fn upstream_keeps_the_rules() {
    let evidence = Workplace::new().evidence(&format!("check {GGML} --suite loader --cases 600"));
    assert_eq!((evidence.verdict, lines(&evidence.findings)), (Verdict::Clear, Vec::new()));
}

#[test]
#[ignore = "long; ./dev bench runs it"]
fn one_line_faults_are_found() {
    let place = Workplace::new();
    place.unpack(GGML, "head");
    let original = place.read(REGISTRY);
    for (from, to, kind) in [
        ("if (s > best_score) {", "if (s >= best_score && s > 0) {", "loads another file"),
        ("if (score_fn && score_fn() == 0) {", "if (score_fn && score_fn() < 0) {", "loads more"),
        ("reg->api_version != GGML_BACKEND_API_VERSION", "reg->api_version > GGML_BACKEND_API_VERSION", "loads more"),
        (
            "filename.native().find(file_prefix) == 0",
            "filename.native().find(file_prefix) != std::string::npos",
            "loads another file",
        ),
        ("entry.is_regular_file(ec)", "entry.is_regular_file()", "throws"),
        (
            "if (entry.reg == reg) {",
            "if (std::string(ggml_backend_reg_name(entry.reg)) == ggml_backend_reg_name(reg)) {",
            "loads fewer",
        ),
    ] {
        place.write(REGISTRY, &original);
        place.edit(REGISTRY, from, to);
        let evidence = place.evidence(&format!("audit --base {GGML} --head head --suite loader --cases 400"));
        let is_told =
            evidence.blocking().any(|finding| finding.class == Class::Regressed && finding.signature.head == kind);
        assert!(is_told, "{to}: {:#?}", lines(&evidence.findings));
    }
}
