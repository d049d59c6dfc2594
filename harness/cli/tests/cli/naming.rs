//! The worked example in Dart, from docs/naming.md.

use crate::support::{GGML, Workplace, example, lines};
use pinproof_reports::{Class, Evidence, GateStatus, Verdict};
use std::process::Stdio;

const CLASS: &str = "lib/src/native_library_candidates.dart";
const SERVICE: &str = "lib/src/llama_cpp_service.dart";

fn history() -> Workplace {
    let place = Workplace::new();
    place.shell(&format!("'{}' .", example("naming/make-history.sh")));
    place
}

fn config() -> String {
    format!("--config '{}'", example("naming/audit/pinproof.toml"))
}

/// The titles, which are regions, each with its site.
fn regions(evidence: &Evidence) -> Vec<String> {
    evidence.blocking().map(|finding| format!("{}: {}", finding.signature.site, finding.title)).collect()
}

#[test]
fn each_generation_has_one_difference_and_accepting_both_hides_no_other() {
    let place = history();
    let audit =
        |base: &str, head: &str| place.evidence(&format!("audit --base {base} --head {head} --cases 300 {}", config()));
    let first = audit("G0", "G1");
    assert_eq!(
        (first.findings.len(), regions(&first)),
        (1, vec!["backend: android, cpu, unlistable directory".into()])
    );
    assert_eq!(
        (&*first.findings[0].base.summary, first.findings[0].head.summary.starts_with('[')),
        ("throws UnsupportedError", true)
    );
    let suite = first.suites.last().unwrap();
    assert!(suite.cases >= 12_600 && suite.edits.iter().any(|edit| edit.diff.contains("+    if (injected.isWindows)")));
    assert_eq!(first.gates.iter().map(|gate| gate.status).collect::<Vec<_>>(), [GateStatus::Passed]);
    assert_eq!(place.run(&format!("replay {}", first.findings[0].id)).code, 1);
    assert_eq!(place.run("accept --all --reason 'it no longer throws'").code, 0);

    let second = audit("G1", "G2");
    let reordered =
        "backend: linux, linuxArm64, cpu, Linux variants and baseline|Linux variants|unlisted variants|near misses";
    assert_eq!((second.findings.len(), regions(&second)), (1, vec![reordered.into()]));
    assert!(second.suites.last().unwrap().caveats[0].ends_with("have retired"));
    assert_eq!(place.run("accept --all --reason 'faster variants first'").code, 0);
    assert_eq!(audit("G0", "G2").verdict, Verdict::Clear);

    place.edit(CLASS, "unlisted: 1500", "unlisted: 500");
    assert_eq!(
        regions(&audit("G0", ".")),
        ["backend: linux, linuxArm64, cpu, x64 variants|unlisted variants|Android variants"]
    );
}

#[test]
#[ignore = "long; ./dev bench runs it"]
fn a_service_that_passes_the_wrong_abi_directory_or_lister_is_found() {
    let place = history();
    let original = place.read(SERVICE);
    for (from, to, region) in [
        ("abi: Abi.current(),", "abi: Abi.linuxX64,", "backend: linux, linuxArm64, cpu"),
        (
            "moduleDirectory: _backendModuleDirectory,",
            "moduleDirectory: _backendModuleDirectory?.replaceAll('/dir', ''),",
            "mtmd: ",
        ),
        (
            "listFiles: listRegularFiles,",
            "listFiles: (path) => Directory(path).listSync().map((entry) => entry.path.split('/').last),",
            "links",
        ),
    ] {
        place.write(SERVICE, &original);
        place.edit(SERVICE, from, to);
        let found = regions(&place.evidence(&format!("audit --base G2 --cases 1 {}", config())));
        assert!(found.iter().any(|found| found.contains(region)), "{to}: {found:#?}");
    }
}

#[test]
#[ignore = "long; ./dev bench runs it"]
fn ggmls_own_loader_says_which_order_is_right() {
    let place = history();
    place.shell(&format!("cp -R '{}' pinproof-out", example("naming/audit")));
    place.write("pinproof-out/.gitignore", "*");
    place.edit(
        "pinproof-out/pinproof.toml",
        "[suite.naming]\n",
        &format!("[suite.naming]\nloader = '{GGML}'\nbuilders = ['backend']\n"),
    );
    place.edit(CLASS, "['linux_armv8.6_1', 'linux_armv8.2_2']", "['linux_armv8.2_2', 'linux_armv8.6_1']");
    let evidence = place.evidence("audit --base G2 --cases 50 --config pinproof-out");
    let told = lines(&evidence.findings);
    let [swapped, shared] = &evidence.findings[..] else { panic!("{told:#?}") };
    assert_eq!((swapped.class, shared.class), (Class::Regressed, Class::Preexisting));
    assert!(told[0].ends_with("ggml picks libggml-cpu-linux_armv8.6_1.so; 2 CPU backends result"), "{told:#?}");
    assert!(shared.title.contains("linuxX64, cpu, x64 variants"), "{told:#?}");
}

#[test]
fn the_checkout_is_untouched_also_after_ctrl_c() {
    let (place, elsewhere) = (history(), Workplace::new());
    place.write(SERVICE, place.read(SERVICE) + "// Not committed.\n");
    let state = || place.shell("find . -type f -exec cksum {} + -printf '%p %m %T@\\n' | sort");
    let (before, audit) =
        (state(), format!("audit --base G0 --cases 1 {} --out '{}'", config(), elsewhere.path("out").display()));
    assert_eq!(place.run(&audit).code, 1);
    let mut child = place.command(&audit.replace("--cases 1", "--time 1m")).stdout(Stdio::null()).spawn().unwrap();
    std::thread::sleep(std::time::Duration::from_millis(1500));
    place.shell(&format!("kill -INT {}", child.id()));
    assert_eq!((child.wait().unwrap().code(), state()), (Some(130), before));
    assert!(!elsewhere.path("out/evidence.json").exists());
}
