//! `abi` on a real bump, and on each kind of change to a small library.

use crate::support::{NEW, OLD, Workplace, lines};
use pinproof_reports::{Class, Evidence, Finding, SuiteStatus, Verdict};

const HEADER: &str = "include/llama.h";
const SOURCE: &str = "src/llama.cpp";
const PLAIN: &str = "include/plain.h";
const FILES: [(&str, &str); 6] = [
    (
        PLAIN,
        "#pragma once\nstruct link { struct link * next; };\ntypedef struct bias { float by; } bias;\n\
         typedef int position;\ntypedef int sequence;\nstruct cell { position at; bias * biases; };\n\
         struct text { char * letters; };\n",
    ),
    ("include/outer.h", "#include \"plain.h\"\n"),
    (
        "CMakeLists.txt",
        "cmake_minimum_required(VERSION 3.14)\nproject(llama CXX)\nadd_library(llama src/llama.cpp src/threads.cpp)\n\
         target_include_directories(llama PUBLIC include)\n",
    ),
    (HEADER, include_str!("small_interface.h")),
    (
        SOURCE,
        "#include \"llama.h\"\nint threads();\nstatic const int context = 512;\n\
         llama_params llama_default_params() {\n    return {context, threads(), LLAMA_MODE_B, true, false, \"a\", 0.5f};\n}\n\
         int llama_range(int first, int last) { return last - first; }\nvoid llama_reset() {}\n",
    ),
    ("src/threads.cpp", "int threads() { return 4; }\n"),
];

/// A binding in `base` and in `head`, each with the library in `vendor/`.
fn small() -> Workplace {
    let place = Workplace::new();
    for side in ["base", "head"] {
        FILES.iter().for_each(|(path, text)| place.write(&format!("{side}/vendor/{path}"), text));
        place.write(
            &format!("{side}/bind.go"),
            "// llama_reset\np := C.llama_default_params()\np.n_ctx = 1\nC.llama_reset()\n",
        );
        place.write(&format!("{side}/README.md"), "Call llama_reset.\n");
    }
    place
}

/// Its function of defaults calls nothing.
fn self_contained() -> Workplace {
    let place = small();
    ["base", "head"].iter().for_each(|side| place.edit(&format!("{side}/vendor/{SOURCE}"), "threads(), ", "4, "));
    place
}

fn audit(edits: &[(&str, &str, &str)], flags: &str) -> Evidence {
    audit_in(small(), edits, flags)
}

fn audit_in(place: Workplace, edits: &[(&str, &str, &str)], flags: &str) -> Evidence {
    edits.iter().for_each(|(path, from, to)| place.edit(&format!("head/vendor/{path}"), from, to));
    place.evidence(&format!("audit --base base --head head --suite abi {flags}"))
}

fn at<'a>(evidence: &'a Evidence, kind: &str, name: &str) -> &'a Finding {
    let is_it = |finding: &&Finding| finding.signature.check == kind && finding.signature.site == name;
    evidence
        .findings
        .iter()
        .find(is_it)
        .unwrap_or_else(|| panic!("no {kind} {name} in {:#?}", lines(&evidence.findings)))
}

fn told(evidence: &Evidence) -> Vec<String> {
    let line = |found: &Finding| format!("{}: {} | {}", found.title, found.base.summary, found.head.summary);
    let mut lines: Vec<String> = evidence.findings.iter().map(line).collect();
    lines.sort();
    lines
}

#[test]
fn a_real_bump_shows_its_silent_breaks_and_the_lines_that_they_break() {
    let evidence = Workplace::new().evidence(&format!("audit --base {OLD} --head {NEW} --suite abi"));
    assert_eq!(evidence.verdict, Verdict::Blocked);
    let expected = [
        ("struct", "llama_sampler_i", ["80 bytes", "96 bytes"], "llama_sampler_i"),
        (
            "struct",
            "llama_model_params",
            ["use_mmap at 65, use_direct_io at 66, use_mlock at 67", "load_mode at 24"],
            "load_mode",
        ),
        ("struct", "llama_context_params", ["n_threads at 24", "n_threads at 28"], "n_outputs_max_per_seq"),
        (
            "function",
            "llama_sampler_init_penalties",
            ["(penalty_last_n, ", "(n_vocab, penalty_last_n, "],
            "init_penalties",
        ),
        ("constant", "LLAMA_SESSION_VERSION", ["9", "11"], "LLAMA_SESSION_VERSION"),
    ];
    for (kind, name, [base, head], used) in expected {
        let finding = at(&evidence, kind, name);
        assert!(finding.base.summary.contains(base) && finding.head.summary.contains(head), "{:?}", lines([finding]));
        assert_eq!((finding.class, finding.case["breaks"].as_str()), (Class::Changed, Some("silently")));
        assert_eq!(finding.places[0].file, "vendor/llama.cpp/include/llama.h");
        assert!(finding.places.iter().any(|place| place.file == "llama_cpp/llama_cpp.py" && place.text.contains(used)));
        assert!(finding.inputs.contains(&"llama_cpp/llama_cpp.py".into()));
    }
    assert_eq!(at(&evidence, "function", "llama_n_vocab").case["breaks"], "loudly");
    assert_eq!(at(&evidence, "function", "llama_decode").class, Class::Benign);
}

#[test]
fn fields_that_move_at_equal_size_are_found() {
    let evidence =
        Workplace::new().evidence(&format!("audit --base {OLD} --head pypi:llama-cpp-python@0.3.35 --suite abi"));
    for (name, size) in [("llama_model_params", 72), ("llama_context_params", 160)] {
        let finding = at(&evidence, "struct", name);
        assert!(finding.head.summary.starts_with(&format!("still {size} bytes, ")), "{:?}", lines([finding]));
    }
}

#[test]
fn each_kind_of_break_is_one_finding() {
    let edits = [
        (HEADER, "LLAMA_VERSION 2", "LLAMA_VERSION 3"),
        (HEADER, "+ 7) & ~7", "+ 15) & ~15"),
        (HEADER, "LLAMA_MODE_A,", "LLAMA_MODE_A, LLAMA_MODE_NEW,"),
        (HEADER, "typedef int32_t llama_token", "typedef int64_t llama_token"),
        (HEADER, "bool use_mlock", "bool locks"),
        (HEADER, "low : 3", "low : 4"),
        (HEADER, "(*apply)(llama_token token)", "(*apply)(void * state, llama_token token)"),
        (HEADER, "int first, int last", "int last, int first"),
        (HEADER, "LLAMA_API extern const int llama_level", "extern const int llama_level"),
        (HEADER, "return 2 * x", "return 3 * x"),
        (PLAIN, "struct link * next", "link * next"),
        (PLAIN, "struct bias {", "struct bias_s {"),
        (PLAIN, "position at", "sequence at"),
        (PLAIN, "char * letters", "const char * letters"),
        (SOURCE, "context = 512", "context = 256"),
        (SOURCE, "void llama_reset() {}", ""),
        ("src/threads.cpp", "4", "8"),
    ];
    let evidence = audit(&edits, "");
    let expected = [
        "constant LLAMA_NEXT_VERSION breaks bindings silently: 3 | 4",
        "constant LLAMA_VERSION breaks bindings silently: 2 | 3",
        "defaults llama_default_params breaks bindings silently: n_ctx = 512, n_threads = 4 | n_ctx = 256, n_threads = 8",
        "enum llama_mode breaks bindings silently: LLAMA_MODE_B = 1 | LLAMA_MODE_B = 2, LLAMA_MODE_NEW = 1",
        "function llama_range breaks bindings silently: (first, last) | (last, first)",
        "function llama_reset breaks bindings loudly: defined | declared, and no longer defined",
        "header plain.h breaks source bindings loudly: compiles as C | does not compile as C",
        "inline LLAMA_PAD breaks bindings silently: the old code | other code",
        "inline llama_twice breaks bindings silently: the old code | other code",
        "struct bias breaks source bindings loudly: bias | bias_s",
        "struct cell breaks bindings silently: position at | sequence at",
        "struct llama_flags breaks bindings silently: 4 bytes, uint32_t:3 low, high at 0 bit 3 | still 4 bytes, uint32_t:4 low, high at 0 bit 4",
        "struct llama_params breaks source bindings loudly: use_mlock at 13 | locks at 13",
        "struct llama_table breaks bindings silently: apply(token) | apply(state, token)",
        "struct text breaks source bindings loudly: char * letters | const char * letters",
        "typedef llama_token breaks bindings silently: int32_t | int64_t",
        "variable llama_level breaks bindings loudly: exported | not exported",
    ];
    assert_eq!(told(&evidence), expected);
    let places = |kind, name| {
        Vec::from_iter(at(&evidence, kind, name).places.iter().map(|at| format!("{}:{}", at.file, at.line)))
    };
    assert_eq!(places("defaults", "llama_default_params"), ["vendor/src/llama.cpp:4", "bind.go:3", "bind.go:2"]);
    assert_eq!(
        at(&evidence, "struct", "llama_params").case["by_value_in"],
        serde_json::json!(["llama_default_params"])
    );
    assert_eq!(places("function", "llama_reset")[1..], ["bind.go:4"]);
    assert_eq!(evidence.uncovered, ["vendor/src/llama.cpp", "vendor/src/threads.cpp"]);
}

#[test]
fn additions_are_benign_and_block_only_when_exact() {
    let edits = [
        (HEADER, "LLAMA_MODE_B,", "LLAMA_MODE_B, LLAMA_MODE_C, LLAMA_NEXT_VERSION,"),
        (HEADER, "#define LLAMA_NEXT_VERSION (LLAMA_VERSION + 1)", ""),
        (
            HEADER,
            "void llama_reset(void);",
            "void llama_reset(void) __attribute__((deprecated(\"no\")));\nvoid llama_new(void);",
        ),
        (HEADER, "int first, int last", "int32_t from, int to"),
    ];
    let evidence = audit(&edits, "");
    let expected = [
        "constant LLAMA_NEXT_VERSION breaks no binding: 3 | 3, in an enum",
        "enum llama_mode breaks no binding: has no such member | LLAMA_MODE_C = 2, LLAMA_NEXT_VERSION = 3",
        "function llama_new breaks no binding: absent | declared",
        "function llama_range breaks no binding: int from | int32_t from",
        "function llama_reset breaks no binding: not deprecated | deprecated",
    ];
    assert_eq!((told(&evidence), evidence.verdict), (expected.map(String::from).into(), Verdict::Clear));
    assert_eq!(audit(&edits, "--exact").verdict, Verdict::Blocked);
}

#[test]
fn comments_spacing_and_names_of_parameters_are_no_change() {
    let place = small();
    let header = format!("head/vendor/{HEADER}");
    let text = place
        .read(&header)
        .replace("int first", "int  /* from */ start")
        .replace("(x)", "(y)")
        .replace("(int x)", "(int y)");
    place.write(&header, format!("\u{feff}// New words.\n{}", text.replace("2 * x", "2*y")).replace('\n', "\r\n"));
    let evidence = place.evidence("audit --base base --head head --suite abi --exact");
    assert_eq!((told(&evidence), evidence.verdict, evidence.uncovered), (vec![], Verdict::Clear, vec![]));
}

#[test]
fn a_comment_in_the_real_header_is_clear() {
    let place = Workplace::new();
    ["base", "head"].into_iter().for_each(|side| place.unpack(NEW, side));
    // A header that no probe includes, so that no other suite runs.
    place.edit("head/ggml/include/ggml-rpc.h", "#pragma once", "// Remote devices.\n#pragma  once");
    let evidence = place.evidence("audit --base base --head head --exact");
    assert_eq!((told(&evidence), evidence.verdict, evidence.uncovered), (vec![], Verdict::Clear, vec![]));
}

#[test]
fn what_was_not_judged_is_never_examined() {
    let edits = [
        (HEADER, "llama_only_there(int)", "llama_only_there(long)"),
        (HEADER, "void llama_reset(void)", "void LLAMA_CALL llama_reset(void)"),
        (HEADER, "llama_reset();", "llama_reset(); llama_reset();"),
        (SOURCE, "last - first", "last + first"),
        (SOURCE, "    return {", "#ifdef _WIN32\n    return {};\n#endif\n    return {"),
        (SOURCE, "true, false", "true, !__builtin_return_address(0)"),
    ];
    for edit in edits {
        let evidence = audit_in(self_contained(), &[edit], "");
        let expected = (vec![], Verdict::Inconclusive, vec![format!("vendor/{}", edit.0)]);
        assert_eq!((told(&evidence), evidence.verdict, evidence.uncovered), expected, "{edit:?}");
    }
}

#[test]
fn a_comment_does_not_vouch_for_the_code_beside_it() {
    let evidence = audit(&[(HEADER, "// One", "// Just one"), (SOURCE, "last - first", "last + first")], "");
    assert_eq!(evidence.verdict, Verdict::Inconclusive);
}

#[test]
fn a_change_inside_a_function_of_defaults_is_all_examined() {
    let evidence = audit_in(self_contained(), &[(SOURCE, "\"a\", 0.5f", "\"b\\n\", 0.25f")], "");
    let expected = r#"name = "a", scale = 0.5 | name = "b\x0a", scale = 0.25"#;
    assert_eq!(told(&evidence), [format!("defaults llama_default_params breaks bindings silently: {expected}")]);
    assert_eq!(evidence.uncovered, [""; 0]);
}

#[test]
fn a_side_that_cannot_be_read_fails_the_check() {
    let broken = [
        ("int first", "no_such_type first", "no_such_type"),
        (
            "#pragma once",
            "#pragma once\n#define llama_range other\n#define llama_reset another\n#define llama_default_params more",
            "no llama_* function",
        ),
    ];
    for (from, to, reason) in broken {
        let evidence = audit(&[(HEADER, from, to)], "");
        let suite = evidence.suites.iter().find(|suite| suite.name == "abi").unwrap();
        assert!(suite.status == SuiteStatus::Failed && suite.reason.contains(reason), "{}", suite.reason);
        assert_ne!(evidence.verdict, Verdict::Clear);
    }
}

#[test]
fn layouts_and_defaults_are_those_of_the_target() {
    // A plain char has a sign on x86-64, and none on AArch64.
    let edits = [(SOURCE, "context = 512", "context = char(-1) < 0 ? 512 : 64")];
    let evidence = audit(&edits, "--target aarch64-linux-gnu --runner qemu-aarch64");
    assert_eq!(told(&evidence), ["defaults llama_default_params breaks bindings silently: n_ctx = 512 | n_ctx = 64"]);
}

#[test]
fn install_prefixes_are_compared_by_their_headers_and_libraries() {
    let place = small();
    place.edit(&format!("head/vendor/{SOURCE}"), "void llama_reset() {}", "");
    place.edit("head/vendor/src/threads.cpp", "4", "8");
    place.shell(
        "for side in base head; do
             cd $side/vendor && mkdir lib
             c++ -shared -fPIC -Wl,-soname,libllama.so -Iinclude src/*.cpp -o lib/libllama.so
             rm -r src CMakeLists.txt && cd ../..
         done",
    );
    let expected = [
        "defaults llama_default_params breaks bindings silently: n_threads = 4 | n_threads = 8",
        "function llama_reset breaks bindings loudly: defined | declared, and no longer defined",
    ];
    assert_eq!(told(&place.evidence("audit --base base --head head --suite abi")), expected);
}

#[test]
fn an_unset_default_and_a_crash_are_results() {
    let body = "return {context, threads(), LLAMA_MODE_B, true, false, \"a\", 0.5f};";
    let unset = audit(
        &[
            (HEADER, "float scale;", "float scale; float spare;"),
            (SOURCE, body, "llama_params p; p.n_ctx = 512; return p;"),
        ],
        "",
    );
    let defaults = at(&unset, "defaults", "llama_default_params");
    assert!(defaults.head.detail.contains("n_ctx = 512,") && defaults.head.detail.contains("spare = uninitialised,"));
    let crash = audit(&[("src/threads.cpp", "return 4;", "__builtin_abort();")], "");
    assert!(at(&crash, "defaults", "llama_default_params").head.summary.contains("SIGABRT"));
    assert_eq!(crash.verdict, Verdict::Blocked);
}

#[test]
fn it_is_selected_by_what_can_reach_the_interface() {
    let is_due = |edit: (&str, &str, &str)| {
        let place = small();
        place.edit(&format!("head/{}", edit.0), edit.1, edit.2);
        let evidence = place.evidence("audit --base base --head head");
        evidence.suites.iter().any(|suite| suite.name == "abi" && suite.status == SuiteStatus::Ran)
    };
    assert!(is_due(("vendor/src/llama.cpp", "512", "256")));
    assert!(!is_due(("bind.go", "= 1", "= 2")));
}

#[test]
fn a_header_for_another_system_is_left_out_unless_head_brings_it() {
    let (foreign, text) = ("include/scheduling.h", "int parallelism(qos_class_t qos, int flags);\n");
    let with_it = |sides: &[&str]| {
        let place = small();
        sides.iter().for_each(|side| place.write(&format!("{side}/vendor/{foreign}"), text));
        place
    };
    let evidence =
        audit_in(with_it(&["base", "head"]), &[(HEADER, "#pragma once", "#pragma once\n#define LLAMA_SPARE 1")], "");
    assert_eq!((evidence.verdict, evidence.findings.len()), (Verdict::Clear, 1));
    assert!(evidence.suites.iter().flat_map(|suite| &suite.caveats).any(|caveat| caveat.starts_with("scheduling.h")));

    let edited = audit_in(with_it(&["base", "head"]), &[(foreign, "int flags", "long flags")], "");
    assert_eq!((edited.verdict, edited.uncovered), (Verdict::Inconclusive, vec![format!("vendor/{foreign}")]));
    for evidence in
        [audit_in(with_it(&["head"]), &[], ""), audit(&[("include/outer.h", "\n", "\nqos_class_t qos;\n")], "")]
    {
        assert!(
            evidence
                .suites
                .iter()
                .any(|suite| suite.status == SuiteStatus::Failed && suite.reason.contains("qos_class_t"))
        );
    }
}
