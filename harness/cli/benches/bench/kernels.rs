//! The kernels suite: its speed beside test-backend-ops, its recall, and its false alarms.

use crate::cost::{Cost, seconds};
use crate::recall::Fault;
use crate::speed::configure;
use crate::support::{GGML, NEW, OLD, OPS, Workplace, lines};
use pinproof_reports::{Evidence, SuiteStatus, Verdict};
use pinproof_scratch::Cache;
use pinproof_scratch::source::Source;
use regex::Regex;
use serde_json::{Value, json};
use std::collections::BTreeMap;

/// Upstream's own defects, which are no false alarm.
const KNOWN_SITES: [&str; 4] = ["NaN in masked rows, mask", "f16 v, long sums", "strided b, repacked", "one query"];

fn run_seconds(evidence: &Evidence) -> f64 {
    evidence.suites.iter().map(|suite| suite.seconds).sum()
}

pub fn faults() {
    let faults: BTreeMap<String, Fault> = toml::from_str(include_str!("kernel_faults.toml")).unwrap();
    let (place, file) = (Workplace::new(), format!("head/{OPS}"));
    ["base", "head"].into_iter().for_each(|side| place.unpack(GGML, side));
    let (original, mut missed) = (place.read(&file), Vec::new());
    for (name, fault) in &faults {
        place.write(&file, &original);
        place.edit(&file, &fault.from, &fault.to);
        let evidence = place.evidence("audit --base base --head head");
        let cases: u64 = evidence.blocking().map(|finding| finding.count).sum();
        let shown = lines(evidence.blocking());
        println!(
            "{name}: {} findings in {cases} cases, {:.0} s\n    {}",
            shown.len(),
            run_seconds(&evidence),
            shown.join("\n    ")
        );
        missed.extend(shown.is_empty().then_some(name));
    }
    assert!(missed.is_empty(), "missed {missed:?}");
}

pub fn alarms() {
    for (name, options) in [
        ("native", "--cases 100000"),
        ("AVX2", "--cases 100000 --cmake-arg=-DGGML_NATIVE=OFF"),
        ("aarch64", "--cases 3000 --target aarch64-linux-gnu --runner qemu-aarch64"),
    ] {
        let evidence = Workplace::new()
            .evidence(&format!("audit --base {GGML} --head {GGML} --suite kernels --seed 11 {options}"));
        let suite = evidence.suites.iter().find(|suite| suite.status == SuiteStatus::Ran).unwrap();
        let near = suite.features.iter().filter(|(fact, _)| fact.ends_with("half the bound"));
        println!("{name}: {} cases in {:.0} s; {:?}", suite.cases, suite.seconds, near.collect::<Vec<_>>());
        let others = evidence
            .findings
            .iter()
            .filter(|finding| !KNOWN_SITES.iter().any(|site| finding.signature.site.ends_with(site)));
        assert_eq!((evidence.verdict, lines(others)), (Verdict::Clear, Vec::new()));
    }
}

/// The default budget on two sides that are not the same program.
pub fn budget() {
    let place = Workplace::new();
    let audit = format!("audit --base {OLD} --head {NEW} --suite kernels");
    place.evidence(&format!("{audit} --cases 1"));
    let Cost { wall: time, peak_mib: peak, .. } = Cost::of(&place, &audit);
    println!("the default budget after the build: {time:.0} s (target 60), {peak} MiB (target 2048)");
}

/// One of the peer's cases, from the line that it prints.
fn case_of(line: &str) -> Value {
    let field = Regex::new(r"(\w+)=(\[[^\]]*\]|[^,)]+)").unwrap();
    let fields: BTreeMap<&str, &str> = field.captures_iter(line).map(|found| found.extract().1.into()).collect();
    let number = |name: &str| fields[name].parse::<f64>().unwrap();
    let [key_size, value_size, key_heads, positions, queries] =
        ["hsk", "hsv", "nh", "kv", "nb"].map(|name| number(name) as u32);
    let [sharing, sequences] = serde_json::from_str::<[u32; 2]>(fields["nr23"]).unwrap();
    let (heads, is_permuted) = (key_heads * sharing, fields["permute"] != "[0,1,2,3]");
    let padded = |size: u32, element: &str| match element {
        "f32" | "f16" | "bf16" | "f8_e4m3" => size,
        "q1_0" => size.next_multiple_of(128),
        "q2_0" => size.next_multiple_of(64),
        _ => size.next_multiple_of(32),
    };
    let (key_size, value_size) = (padded(key_size, fields["type_K"]), padded(value_size, fields["type_V"]));
    let operand = |name, element, shape: [u32; 4], layout| json!({ "name": name, "type": element, "shape": shape, "layout": layout });
    let [own, cache] = if is_permuted { ["permuted"; 2] } else { ["plain", "longer"] };
    let mut operands = vec![
        operand("q", "f32", [key_size, queries, heads, sequences], own),
        operand("k", fields["type_K"], [key_size, positions, key_heads, sequences], cache),
        operand("v", fields["type_V"], [value_size, positions, key_heads, sequences], cache),
    ];
    // As in the peer's masks, most positions are open and biased.
    let mask = json!({ "name": "mask", "type": "f16", "shape": [positions, queries, number("mask_heads") as u32, sequences], "fill": "biased" });
    operands.extend((fields["mask"] == "1").then_some(mask));
    operands.extend((fields["sinks"] == "1").then(|| operand("sinks", "f32", [heads, 1, 1, 1], "plain")));
    let parameters = json!({ "scale": 2.0 / f64::from(key_size).sqrt(), "max_bias": number("max_bias"), "softcap": number("logit_softcap") });
    // The peer gives the backend under test half of the cores.
    let threads = (std::thread::available_parallelism().unwrap().get() / 2).max(1);
    json!({ "op": "flash_attn_ext", "operands": operands, "parameters": parameters, "threads": [threads] })
}

pub fn throughput() {
    let place = Workplace::new();
    place.unpack(NEW, "tree");
    let cache = Cache::open(&place.cache).unwrap();
    let whole = Source::parse(NEW).unwrap().resolve(&pinproof_llama::Llama, &cache).unwrap();
    let peer = whole.copy(|path| path.ends_with("/test-backend-ops.cpp"), &cache).unwrap();
    place.write("peer.cpp", cache.read(peer.0.values().next().unwrap().id).unwrap());
    configure(&place, "tree", "build");
    place.shell("ninja -C build ggml");
    place.shell("c++ -O3 -DNDEBUG -std=c++17 -Itree/ggml/include peer.cpp -Lbuild/bin -lggml -lggml-base -lggml-cpu -Wl,-rpath,build/bin -pthread -o peer",
    );

    let mut printed = String::new();
    let peer = seconds(|| printed = place.shell("./peer -b CPU -o FLASH_ATTN_EXT"));
    let cases: Vec<_> =
        printed.lines().filter(|line| line.contains("hsk=") && line.contains("OK")).map(case_of).collect();
    for (number, part) in cases.chunks(2000).enumerate() {
        place
            .write(&format!("cases/{number}.kernels"), part.iter().map(|case| format!("{case}\n")).collect::<String>());
    }
    place.evidence(&format!("check {NEW} --op flash_attn_ext --cases 1"));
    println!("test-backend-ops: {} cases, {:.1} a second", cases.len(), cases.len() as f64 / peer);
    for jobs in ["--jobs 1", ""] {
        let check = format!("check {NEW} --op flash_attn_ext --cases 1 --inputs cases {jobs}");
        let ours =
            seconds(|| assert!(place.evidence(&check).suites.iter().any(|suite| suite.cases > cases.len() as u64)));
        println!(
            "pinproof {jobs}: {:.1} a second, {:.1} times as many (target 10)",
            cases.len() as f64 / ours,
            peer / ours
        );
    }
}
