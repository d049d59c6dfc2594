//! The C++ of the probes.

use crate::support::{NEW, OLD, Workplace};
use pinproof_reports::Verdict;
use std::path::Path;
use std::process::Command;

#[test]
fn probes_compile_without_warnings() {
    let place = Workplace::new();
    place.unpack(NEW, "tree");
    let top = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let folders = [
        "harness/core/src/probe",
        "oracles/llama/src/probe",
        "oracles/suites/src/grammar/probe",
        "oracles/suites/src/runtime/probe",
        "oracles/suites/src/sampler/probe",
        "oracles/suites/src/state/probe",
        "oracles/suites/src/kernels/probe",
        "oracles/suites/src/kernels/reference",
        "harness/scratch/src/build",
        "harness/project/src/templates",
        "harness/cli/benches/bench",
        "harness/cli/tests/cli",
    ];
    let files = folders.iter().flat_map(|folder| top.join(folder).read_dir().unwrap()).map(|file| file.unwrap().path());
    let sources: Vec<_> = files.filter(|file| file.extension().is_some_and(|extension| extension == "cpp")).collect();
    assert!(sources.len() >= 8);
    let mut compiler = Command::new("c++");
    compiler.args(
        "-std=c++17 -fsyntax-only -Wall -Wextra -Wpedantic -Werror -DPINPROOF_COMMON=1 -DPINPROOF_CONVERTER=1 -DPINPROOF_DEVICE"
            .split(' '),
    );
    folders.iter().for_each(|folder| _ = compiler.arg("-I").arg(top.join(folder)));
    ["include", "ggml/include", "ggml/src", "src", "common", "vendor"]
        .iter()
        .for_each(|folder| _ = compiler.arg("-isystem").arg(place.path("tree").join(folder)));
    // For libFuzzer's header, which the byte-level peer uses.
    compiler.arg("-idirafter").arg(format!("{}/include", place.shell("clang++ -print-resource-dir").trim()));
    let output = compiler.args(sources).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}

#[test]
fn the_reference_compiles_without_warnings_and_without_ggml() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../oracles/suites/src/kernels/reference");
    let script = "cc -std=c11 -fsyntax-only -Wall -Wextra -Wpedantic -Werror *.c";
    let output = Command::new("sh").args(["-c", script]).current_dir(folder).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}

#[test]
#[ignore = "long; ./dev bench runs it"]
fn the_oldest_supported_api_is_detected_at_compile_time() {
    let evidence = Workplace::new().evidence(&format!(
        "audit --base crate:llama-cpp-sys-2@0.1.112 --head {OLD} --suite grammar,sampler --cases 400"
    ));
    assert_eq!(evidence.verdict, Verdict::Blocked);
    assert!(evidence.suites[..2].iter().all(|suite| suite.cases > 350), "{:#?}", evidence.suites);
    let feature = |name: &str| {
        evidence.findings.iter().find(|finding| finding.signature.site == name).map(|finding| finding.class.name())
    };
    assert_eq!([feature("softmax"), feature("adaptive-p")], [Some("changed"), Some("benign")]);
}
