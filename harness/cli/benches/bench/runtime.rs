//! What the timed A/B finds, and what it leaves alone.

use crate::support::{NEW, OLD, Workplace, lines};
use pinproof_reports::{Class, Comparison, Measured, Metric, Verdict, percent, terminal};

const TRIES: u64 = 20;
const CONTEXT: &str = "head/src/llama-context.cpp";
const COMPUTE: &str = "auto status = ggml_backend_sched_graph_compute_async(sched.get(), gf);";
/// Spins for a tenth of the CPU time that the graph took. Elapsed time would plant more on a busy machine.
const SLOWER: &str = "const auto cpu_time = [] { timespec now; clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
        return now.tv_sec * 1e9 + now.tv_nsec; };
    const double started = cpu_time();
    auto status = ggml_backend_sched_graph_compute_async(sched.get(), gf);
    for (const double end = started + 1.1 * (cpu_time() - started); cpu_time() < end;) {}";
const REAL_MODEL: &str = "HuggingFaceTB/SmolLM2-135M-Instruct";

fn tries(place: &Workplace, head: &str) -> Vec<Comparison> {
    let mut seconds = 0.0;
    let attempt = |seed| {
        let evidence = place.evidence(&format!("audit --base {NEW} --head {head} --suite runtime --seed {seed}"));
        assert_eq!((evidence.verdict, lines(&evidence.findings)), (Verdict::Clear, Vec::new()));
        seconds += evidence.suites.iter().map(|suite| suite.seconds).sum::<f64>();
        let comparison = evidence.comparison().expect("the suite ran");
        println!("seed {seed:2}: {}", Vec::from_iter(comparison.metrics.iter().map(told)).join("; "));
        comparison
    };
    let all = (0..TRIES).map(attempt).collect();
    println!("{:.1} s a try", seconds / TRIES as f64);
    all
}

fn told(measured: &Measured) -> String {
    let mark = if measured.differs { " *" } else { "" };
    format!("{} {} ({}){mark}", measured.metric.name(), percent(measured.change), measured.range())
}

pub fn alarms() {
    let all = tries(&Workplace::new(), NEW);
    let alarms = all.iter().filter(|own| own.metrics.iter().any(|measured| measured.differs)).count();
    println!("A/A: some metric differs in {alarms} of {TRIES} tries");
    assert!(alarms <= 1);
}

pub fn slowdown() {
    let place = Workplace::new();
    place.unpack(NEW, "head");
    place.edit(CONTEXT, COMPUTE, SLOWER);
    let all = tries(&place, "head");
    for metric in [Metric::ColdFirstToken, Metric::WarmFirstToken, Metric::Prefill, Metric::Decode] {
        let own = all.iter().flat_map(|own| &own.metrics).filter(|measured| measured.metric == metric);
        let shown = own.filter(|measured| measured.differs && measured.change > 0.0).count();
        println!("{}: slower in {shown} of {TRIES} tries", metric.name());
        assert!(shown >= 19);
    }
    place.write("slow.toml", "[runtime]\nthreshold = { decode = '3%' }\n");
    let evidence = place.evidence(&format!("audit --base {NEW} --head head --suite runtime --config slow.toml"));
    println!("{}", lines(evidence.blocking()).join("\n"));
    assert_eq!(Vec::from_iter(evidence.blocking().map(|finding| finding.class)), [Class::Regressed]);
}

/// `./dev bench` converts it, and names the file.
pub fn real_model() {
    let model = std::env::var("PINPROOF_BENCH_MODEL").unwrap_or_else(|_| panic!("./dev bench converts {REAL_MODEL}"));
    // With --exact the rounding blocks, which spares the traced build that only tells a clear verdict's reach.
    let model = shlex::try_quote(&model).unwrap();
    let evidence =
        Workplace::new().evidence(&format!("audit --base {OLD} --head {NEW} --suite runtime --exact --model {model}"));
    let suite = evidence.suites.iter().find(|suite| suite.comparison().is_some()).expect("the suite ran");
    println!("{}{:?}\nlogits: {}", terminal::summary(&evidence, ""), suite.features, suite.measurements["logits"]);
    assert!(evidence.findings.iter().all(|finding| finding.class == Class::Benign));
}
