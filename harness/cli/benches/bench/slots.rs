//! What the slots suite finds in real servers, what it leaves alone, and how fast.

use crate::cost::seconds;
use crate::server_patches::{ERASE, Patch, SIDECAR, TRUSTING, patched};
use crate::speed::histories_a_minute;
use crate::support::{NEW, OLD, Workplace, lines};
use pinproof_reports::{Evidence, SuiteReport, Verdict};

const FEW_STEPS: usize = 5;

/// One or more classes, a site and head's outcome.
type Expected<'a> = [&'a str; 3];

const DROPPED: &str = "a restored page under the same adapters";
const FOREIGN: &str = "a restored page under other adapters";
const WRONG: &str = "answers wrongly";
const RIGHT: &str = "answers rightly";

/// Each with the class and site that must be blamed.
const FAULTS: [(Patch, Expected); 5] = [
    (TRUSTING, ["regressed", FOREIGN, WRONG]),
    (
        &[("\n            && are_lora_equal(lora, other_slot.lora);", ";")],
        ["unstable|regressed", "two requests at once", WRONG],
    ),
    (&[("params_base.lora_adapters = new_loras;", "")], ["regressed", "", WRONG]),
    (
        &[(ERASE, "const size_t n_erased = 0; for (volatile int spin = 0;;) spin = 1;")],
        ["regressed", "an erasure", "exhausts"],
    ),
    (
        &[("        params_base = params;\n", "if (params.n_ctx > 0) return false;\n")],
        ["regressed", "starting", "crashes (exit 1)"],
    ),
];

fn report(evidence: &Evidence) -> &SuiteReport {
    evidence.suites.iter().find(|suite| suite.name == "slots").expect("every suite is listed")
}

fn expect(evidence: &Evidence, all: &[Expected]) {
    let SuiteReport { cases, seconds, .. } = report(evidence);
    println!("{cases} histories in {seconds:.0} s\n    {}", lines(&evidence.findings).join("\n    "));
    for expected @ [class, site, outcome] in all {
        let found = evidence.findings.iter().find(|finding| {
            class.contains(finding.class.name())
                && finding.signature.site.contains(site)
                && finding.signature.head.contains(outcome)
        });
        let steps = found.unwrap_or_else(|| panic!("missed {expected:?}")).case["steps"].as_array().map_or(0, Vec::len);
        assert!(steps <= FEW_STEPS + usize::from(site.contains("another page")), "{expected:?} has {steps} steps");
    }
}

/// conda-forge's build 9222 against 0.3.38.
pub fn releases() {
    let prefix = std::env::var("PINPROOF_OLD_SERVER").expect("./dev bench installs it");
    expect(
        &Workplace::new().evidence(&format!("audit --base '{prefix}' --head {NEW} --suite slots")),
        &[
            ["preexisting", DROPPED, "drops the cache"],
            ["preexisting", FOREIGN, WRONG],
            ["fixed", "an earlier turn under other adapters, with no lora field", RIGHT],
            ["fixed", "the RAM cache under other adapters", RIGHT],
        ],
    );
}

pub fn patches() {
    let audit = format!("audit --base {NEW} --head head --suite slots");
    let evidence = patched(SIDECAR).evidence(&audit);
    expect(
        &evidence,
        &[
            ["fixed", DROPPED, RIGHT],
            ["fixed", FOREIGN, RIGHT],
            ["changed", "a save", "PAGE.lora"],
            ["changed", "PAGE.lora is missing", "refuses it"],
            ["changed", "PAGE.lora is another page's", "refuses it"],
            ["changed", "a restore", "refuses it"],
        ],
    );
    assert!(lines(evidence.blocking()).iter().all(|line| line.starts_with("changed")));
    FAULTS.into_iter().for_each(|(patch, expected)| expect(&patched(patch).evidence(&audit), &[expected]));
}

pub fn alarms() {
    let place = patched(&[(ERASE, &format!("// Moves the later lines down.\n{ERASE}"))]);
    place.unpack(NEW, "base");
    for seed in 0..20 {
        let evidence =
            place.evidence(&format!("audit --base base --head head --suite slots --exact --cases 50 --seed {seed}"));
        assert_eq!(evidence.verdict, Verdict::Clear, "seed {seed}: {:#?}", lines(evidence.blocking()));
    }
    println!("clear on 20 seeds");
}

pub fn speed() {
    histories_a_minute(&patched(SIDECAR), (NEW, "head"), "slots", 300.0);
}

/// Without its web page, the stock build of 0.3.29 stops short of three files, which only counts against us.
pub fn cold() {
    let place = Workplace::with_empty_cache();
    place.unpack(OLD, "base");
    place.unpack(NEW, "head");
    let audit = seconds(|| expect(&place.evidence("audit --base base --head head --suite slots"), &[]));
    let stock = seconds(|| {
        let off = ["BUILD_TESTS", "BUILD_EXAMPLES", "BUILD_UI", "USE_PREBUILT_UI", "OPENSSL"]
            .map(|part| format!("-DLLAMA_{part}=OFF"));
        for tree in ["base", "head"] {
            let options = format!("-DCMAKE_BUILD_TYPE=Release -DGGML_CCACHE=OFF {}", off.join(" "));
            place.shell(&format!("cmake -S {tree} -B {tree}-build -G Ninja {options}"));
            place.shell(&format!(
                "cmake --build {tree}-build --target llama-server --parallel $(nproc) -- -k0 || [ {tree} = base ]"
            ));
        }
    });
    println!("audit: {audit:.0} s; stock build of both servers: {stock:.0} s; ratio {:.2} (target 0.5)", audit / stock);
}
