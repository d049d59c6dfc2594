//! The ops of the QJL fork, and dispatch evidence, on a small fork of our own.

use crate::kernels::kernels;
use crate::support::{GGML, Workplace, lines};
use pinproof_reports::{Class, Verdict};
use serde_json::{Value, json};

const FORK: &str = "fork/ggml/src/ggml-cpu/hbm.cpp";
const PUBLISHED: &str = "--op attn_score_qjl,fused_attn_qjl_tbq --cases 40";

/// Its types take the ids of retired ones, which no release of the real fork uses.
pub fn with_fork() -> Workplace {
    let place = Workplace::new();
    place.unpack(GGML, "fork");
    let source = include_str!("small_fork.cpp");
    place.write(FORK, source);
    let types = [(4, "qjl1_256", 128, 34), (5, "tbq3_0", 32, 14), (36, "tbq4_0", 32, 18), (37, "q4_polar", 128, 82)];
    let (table, mut text) = ("fork/ggml/src/ggml.c", place.read("fork/ggml/src/ggml.c"));
    for (id, name, block, bytes) in types {
        let entry = regex::Regex::new(&format!(r"(?s)\n    \[{id}\] = \{{.*?\}}")).unwrap();
        let new = format!(
            "\n[{id}] = {{ .type_name = \"{name}\", .blck_size = {block}, .type_size = {bytes}, .is_quantized = true }}"
        );
        text = entry.replace(&text, new).into();
    }
    place.write(table, text);
    let builders = regex::Regex::new(r"(?s)\nggml_tensor \* ggml_\w+\(.*?\)").unwrap();
    let declarations: String = builders.find_iter(source).map(|found| format!("{};", found.as_str())).collect();
    let header = "fork/ggml/include/ggml-cpu.h";
    place.write(
        header,
        format!("{}\n#ifdef __cplusplus\nextern \"C\" {{{declarations}\n}}\n#endif\n", place.read(header)),
    );
    place
}

fn dispatch(place: &Workplace) -> (Verdict, Value) {
    let verdict = place.evidence(&format!("check fork {PUBLISHED} --dispatch-evidence verify/cpu.json")).verdict;
    (verdict, serde_json::from_str(&place.read("verify/cpu.json")).unwrap())
}

#[test]
fn added_ops_are_judged_although_base_lacks_them() {
    let place = with_fork();
    let audit = format!(
        "audit --base {GGML} --head fork {PUBLISHED} --op attn_score_tbq,attn_score_polar,attn_score_polar_preht"
    );
    let evidence = place.evidence(&audit);
    assert_eq!(evidence.verdict, Verdict::Clear, "{:#?}", lines(evidence.blocking()));
    assert!(evidence.findings.iter().all(|finding| finding.class == Class::Benign));
    assert_eq!(kernels(&evidence).measurements.keys().filter(|name| name.contains("attn")).count(), 5);

    place.edit(FORK, "head / (q->ne[1] / k->ne[2])", "head % k->ne[2]");
    let evidence = place.evidence(&format!("audit --base {GGML} --head fork --op attn_score_qjl --cases 20"));
    assert_eq!(lines(evidence.blocking()).len(), 1, "{:#?}", lines(evidence.blocking()));
}

#[test]
fn dispatch_evidence_keeps_its_prose_and_follows_the_measurements() {
    let place = with_fork();
    let stale = json!({
        "schemaVersion": 1, "backend": "cpu", "sourceOfTruth": "Ours, in é.", "runtimeReady": false, "smokeTarget": "ours",
        "kernels": { "fused_attn": { "runtimeCapabilityKey": "fused_attn", "note": "Kept.", "maxDiff": 7, "anyNaN": true } }
    });
    place.write("verify/cpu.json", format!("\u{feff}{stale:#}").replace('\n', "\r\n"));
    let (verdict, file) = dispatch(&place);
    assert_eq!(
        (verdict, &file["runtimeReady"], &file["sourceOfTruth"]),
        (Verdict::Clear, &json!(true), &stale["sourceOfTruth"])
    );
    for (key, capability, outputs) in [("qjl", "qjl_full", 24_576), ("fused_attn", "fused_attn", 32_768)] {
        let entry = &file["kernels"][key];
        let fields =
            ["runtimeCapabilityKey", "smokeOutputs", "bitMismatchesST_vs_MT", "anyNaN", "status", "smokeTarget"];
        assert_eq!(
            json!(fields.map(|field| &entry[field])),
            json!([capability, outputs, 0, false, "runtime-ready", "ours"])
        );
        assert!((1e-9..1e-3).contains(&entry["maxDiff"].as_f64().unwrap()) && entry["threadsThatWorked"] == 24);
    }
    assert_eq!(file["kernels"]["fused_attn"]["note"], "Kept.");

    let original = place.read(FORK);
    for (from, to, verdict, objection) in [
        (
            "work = thread; work < ggml_nrows(q); work += threads",
            "work = 0; work < ggml_nrows(q) && !thread && threads; work++",
            Verdict::Inconclusive,
            "only one thread worked",
        ),
        (
            "v ? mixed : scores;",
            "v ? mixed : scores;\nif (v) static_cast<float *>(result->data)[ggml_nelements(result)] = 1;",
            Verdict::Blocked,
            "writes outside its buffers",
        ),
        (
            "total += score = std::exp(score - top);",
            "total += score = k->ne[1] < 20 ? 1 : std::exp(score - top);",
            Verdict::Blocked,
            "are wrong",
        ),
    ] {
        place.write(FORK, &original);
        place.edit(FORK, from, to);
        let (given, file) = dispatch(&place);
        let entry = &file["kernels"]["fused_attn"];
        assert!(
            given == verdict && file["runtimeReady"] == false && entry["runtimeReady"] == false,
            "{given:?}: {file:#}"
        );
        assert!(entry["notReadyBecause"].to_string().contains(objection), "{entry:#}");
    }
}

#[test]
fn a_dispatch_file_that_cannot_be_updated_is_left_as_it_is() {
    let place = Workplace::new();
    for (content, cause) in [
        ("{\"backend\": \"cpu\",", "not a JSON object"),
        ("{\"schemaVersion\": 2}", "schemaVersion is 2"),
        ("{\"backend\": \"metal\"}", "for the backend \"metal\""),
        ("{\"kernels\": []}", "not an object of objects"),
    ] {
        place.write("file.json", content);
        let run = place.run(&format!("check {GGML} --dispatch-evidence file.json"));
        assert!(run.code == 2 && run.stderr.contains(cause), "{}", run.stderr);
        assert_eq!(place.read("file.json"), content);
    }
}
