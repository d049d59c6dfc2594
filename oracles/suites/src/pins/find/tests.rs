use super::Standing::{Firm, Frozen, Likely, Loose, Manifest, Named, Prose};
use super::*;
use pinproof_project::config::CopyShape;
use proptest::prelude::*;

const SHA: &str = "5f3a9c1e7b2d4680ace13579bdf02468a1b2c3d4";
const URL: &str = "https://example.invalid/fork/llama.cpp";

fn filled(text: &str) -> String {
    text.replace("<sha>", SHA).replace("<short>", &SHA[..7]).replace("<url>", URL)
}

/// A path, a text, and each mention's standing and revision.
type Shape = (&'static str, &'static str, &'static [(Standing, &'static str)]);

fn assert_shapes(shapes: &[Shape]) {
    let mut wrong = Vec::new();
    for (path, text, expected) in shapes {
        let expected: Vec<_> = expected.iter().map(|(standing, name)| (*standing, filled(name))).collect();
        let text = filled(text);
        let utf16: Vec<u8> = format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
        for saved in
            [text.clone().into_bytes(), format!("\u{feff}{}\r\n", text.replace('\n', "\r\n")).into_bytes(), utf16]
        {
            let mentions = Document::read(path, &saved).mentions;
            let found: Vec<_> =
                mentions.iter().map(|mention| (mention.standing, mention.revision.to_string())).collect();
            wrong.extend((found != expected || is_frozen_file(path)).then(|| format!("{path}: {text}\n  {found:?}")));
        }
    }
    wrong.dedup();
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn manifests_and_whole_files() {
    assert_shapes(&[
        (
            "native/llama-cpp-pin.json",
            r#"{"schema_version":1,"tag":"b9637","commit":"<sha>"}"#,
            &[(Manifest, "b9637"), (Manifest, "<sha>")],
        ),
        (
            "llama-cpp/pin.json",
            r#"{"commit": "<sha>", "previous": {"commit": "<short>"}}"#,
            &[(Manifest, "<sha>"), (Frozen, "<short>")],
        ),
        ("vendor/LLAMA_CPP_PIN", "<sha>\n", &[(Manifest, "<sha>")]),
        ("LLAMA_CPP_VERSION", "# read by CMake\nb11803", &[(Manifest, "b11803")]),
        (".llama-version", "5760\n", &[(Manifest, "b5760")]),
        (
            "llama/llama.cpp.info.json",
            r#"{"tag": "v0.9.0", "llamaCppGithubRepo": "fork/llama.cpp"}"#,
            &[(Manifest, "v0.9.0")],
        ),
        ("llama/binariesGithubRelease.json", r#"{"release": "v0.9.0"}"#, &[(Likely, "v0.9.0")]),
        (
            "deps.json",
            r#"{"llama.cpp": {"rev": "<sha>"}, "whisper.cpp": {"rev": "<short>"}}"#,
            &[(Firm, "<sha>"), (Named, "<short>")],
        ),
        (
            "deps.toml",
            "[zlib]\nrev = \"<short>\"\n[llama-cpp]\nrev = \"<sha>\"",
            &[(Named, "<short>"), (Firm, "<sha>")],
        ),
        ("VERSION", "v1.2.3\n", &[]),
    ]);
}

#[test]
fn constants() {
    assert_shapes(&[
        ("Tuning.kt", "const val LLAMA_CPP_REVISION =\n    \"<sha>\"", &[(Firm, "<sha>")]),
        ("LlamaCppBackend.kt", "override val revision: String = \"<sha>\"", &[(Likely, "<sha>")]),
        ("Backend.kt", "override val revision: String get() = \"<sha>\"", &[(Named, "<sha>")]),
        ("pins.dart", "const _llamaCppTag = 'b10514-1';", &[(Firm, "b10514-1")]),
        ("Package.swift", "let llamaCppTag = \"v0.8.0-3\"", &[(Firm, "v0.8.0-3")]),
        ("build.rs", "const LLAMA_CPP_TAG: &'static str = \"b42-repack.2\";", &[(Firm, "b42-repack.2")]),
        (
            "version.ts",
            "export const BUILD_NUMBER = '5760'\nexport const BUILD_COMMIT = '<short>'",
            &[(Named, "b5760"), (Named, "<short>")],
        ),
        (
            "build-info.cpp",
            "int LLAMA_BUILD_NUMBER = 5760;\nchar const *LLAMA_COMMIT = \"1234567\";",
            &[(Firm, "b5760"), (Firm, "1234567")],
        ),
        ("info.h", "#define LLAMA_CPP_TAG \"b7\" // was b600", &[(Firm, "b7"), (Frozen, "b600")]),
        (
            "LLama/LLamaWrap.csproj",
            "<BinaryReleaseId><short></BinaryReleaseId>\n<PackageReleaseNotes>to <sha></PackageReleaseNotes>",
            &[(Likely, "<short>"), (Frozen, "<sha>")],
        ),
        ("info.h", "#  define LLAMA_CPP_TAG \"b700\"\n# define it as b600", &[(Firm, "b700"), (Frozen, "b600")]),
        ("verify.sh", "expected_commit=\"<sha>\"", &[(Named, "<sha>")]),
        ("get.sh", "tag=${LLAMA_CPP_TAG:-b9637}", &[(Firm, "b9637")]),
    ]);
}

#[test]
fn build_files_and_packages() {
    assert_shapes(&[
        ("Makefile", "LLAMA_VERSION?=<sha>\nLLAMA_REPO?=<url>\n", &[(Firm, "<sha>")]),
        ("Makefile.sync", "UPSTREAM=<url>.git\nWORKDIR=vendor\nFETCH_HEAD=<sha>\n", &[(Firm, "<sha>")]),
        (
            "CMakeLists.txt",
            "target_compile_definitions(a PRIVATE -DAPP_LLAMA_CPP_TAG=\\\"b9637\\\")",
            &[(Likely, "b9637")],
        ),
        (
            "CMakeLists.txt",
            "fetchcontent_declare(a git_repository <url> git_tag b9637) # was b9000",
            &[(Firm, "b9637"), (Frozen, "b9000")],
        ),
        (
            "CMakeLists.txt",
            "FetchContent_Declare(a\n  GIT_TAG <sha>\n  GIT_SHALLOW ON\n  GIT_REPOSITORY <url>.git)\nFetchContent_Declare(b\n  GIT_REPOSITORY https://example.invalid/b/json\n  GIT_TAG <short>\n)",
            &[(Firm, "<sha>"), (Named, "<short>")],
        ),
        (
            "a.cmake",
            "set(ENGINE v0.3.0)\n\nFetchContent_Declare(a\n  GIT_REPOSITORY <url>\n  GIT_TAG ${ENGINE})",
            &[(Firm, "v0.3.0")],
        ),
        ("a.cmake", "FetchContent_Declare(a GIT_REPOSITORY <url> GIT_TAG master)", &[]),
        (
            "Dockerfile",
            "RUN git clone --branch b9637 <url>\nADD <url>/archive/<sha>.zip /",
            &[(Likely, "b9637"), (Likely, "<sha>")],
        ),
        (
            "ci.yml",
            "- uses: checkout@<sha>\n  with:\n    repository: fork/llama.cpp\n    ref: b9637",
            &[(Loose, "<sha>"), (Firm, "b9637")],
        ),
        (
            "package.nix",
            "{\n  version = \"5760\";\n\n  src = fetchFromGitHub {\n    repo = \"llama.cpp\";\n    tag = \"b${finalAttrs.version}\";\n  };\n}",
            &[(Firm, "b5760")],
        ),
        (
            "Formula/llama.cpp.rb",
            "class LlamaCpp < Formula\n  url \"<url>.git\",\n      tag:      \"b9637\",\n      revision: \"<sha>\"\n  revision 1\n  sha256 \"<sha>0123456789abcdef01234567\"",
            &[(Firm, "b9637"), (Firm, "<sha>")],
        ),
    ]);
}

#[test]
fn documents() {
    assert_shapes(&[
        ("README.md", "# Binaries of `owner/native@b10514-1`", &[(Loose, "b10514-1")]),
        ("install.md", "    native_tag: v0.8.0-3", &[(Loose, "v0.8.0-3")]),
        ("matrix.md", "The pinned runtime is b9637.", &[(Loose, "b9637")]),
        (
            "matrix.md",
            "The default was measured on b9637.\n\n| 1.0 | <short> |",
            &[(Prose, "b9637"), (Prose, "<short>")],
        ),
    ]);
}

#[test]
fn look_alikes() {
    assert_shapes(&[
        ("measure.sh", "LLAMA_CPP_CONTROL_SHA=<sha>\nMIN_LLAMA_CPP_BUILD=b100", &[(Frozen, "<sha>"), (Frozen, "b100")]),
        (
            "a.py",
            "LLAMA_CPP_PYTHON_REV = '<sha>'\nLLAMA_MODEL_REVISION = '<sha>'\nOLLAMA_COMMIT = '<sha>'",
            &[(Named, "<sha>"), (Named, "<sha>"), (Named, "<sha>")],
        ),
        ("requirements.txt", "llama-cpp-python==0.3.29\nllama_cpp_version = 0.3.2", &[]),
        (
            ".cargo_vcs_info.json",
            r#"{"git": {"sha1": "<sha>"}, "path_in_vcs": "llama-cpp-sys-2"}"#,
            &[(Named, "<sha>")],
        ),
        (
            "a.c",
            "/*\n LLAMA_CPP_TAG = b9637\n*/\nchar *s = \"<url>/blob/<sha>/a.c\"; int n = 1234567;",
            &[(Frozen, "b9637"), (Frozen, "<sha>")],
        ),
        ("a.cpp", "help(\"see <url>/pull/1#note-2868343055 or <url>/issues/<short>\");", &[(Loose, "<short>")]),
        ("build-info.h", "#define LLAMA_BUILD_NUMBER 999\n#define LLAMA_COMMIT \"WRAPPER\"", &[(Named, "b999")]),
    ]);
    for path in [
        "CHANGELOG.md",
        "docs/release-notes/1.md",
        "docs/plans/a.md",
        "src/test/A.kt",
        "JNITest.kt",
        "run-ab.sh",
        "a.patch",
        "app/src/androidTest/A.kt",
        "docs/history/2024.json",
        "bench.json",
        "benchmarks/pixel.json",
    ] {
        assert!(is_frozen_file(path), "{path}");
    }
    for path in [
        "app/src/main/kotlin/com/news/Latest.kt",
        "app/src/main/kotlin/ChatHistory.kt",
        "feature/history/src/main/kotlin/Engine.kt",
        "feature/history/CMakeLists.txt",
        "lib/news/Engine.kt",
        "tools/compare-backends/Dockerfile",
        "chat-history/deps.json",
        ".github/workflows/test.yml",
    ] {
        assert!(!is_frozen_file(path), "{path}");
    }
    assert_shapes(&[("pixel.json", r#"{"llama_cpp_commit": "<sha>", "tps": 3}"#, &[(Prose, "<sha>")])]);
}

#[test]
fn branches_in_the_places_of_a_pin() {
    let cases = [
        ("LLAMA_CPP_VERSION", "# ours\nfeature/x\n", "feature/x"),
        ("LLAMA_CPP_VERSION", "b9637\n", ""),
        ("llama-cpp-pin.json", r#"{"tag":"master","commit":"<sha>"}"#, "master"),
        ("Makefile", "LLAMA_VERSION?=develop\n", "develop"),
        ("a.cmake", "FetchContent_Declare(a GIT_REPOSITORY <url> GIT_TAG my-fix GIT_SHALLOW ON)", "my-fix"),
        ("a.cmake", "FetchContent_Declare(a\n  GIT_REPOSITORY <url>\n  GIT_TAG origin/master\n)", "origin/master"),
        ("a.cmake", "FetchContent_Declare(a GIT_REPOSITORY <url> GIT_TAG b9637)", ""),
        ("a.cmake", "FetchContent_Declare(llama_json GIT_REPOSITORY https://example.invalid/json GIT_TAG main)", ""),
        ("ci.yml", "with:\n  repository: fork/llama.cpp\n  ref: next", "next"),
        ("A.kt", "val LLAMA_CPP_REVISION = \"main\"\nval LLAMA_REF = main\nval LLAMA_COMMIT = \"unknown\"", "main"),
        ("a.sh", "# LLAMA_REF=main\n[ \"$LLAMA_VERSION\" = latest ] && make -C llama.cpp main", ""),
        (".gitmodules", "[submodule \"llama.cpp\"]\n\turl = <url>\n\tbranch = master", ""),
    ];
    for (path, text, expected) in cases {
        let document = Document::read(path, filled(text).as_bytes());
        let found: Vec<_> = document.branches.iter().map(|branch| &document.text[branch.span.clone()]).collect();
        assert_eq!(found.join(" "), expected, "{text}");
    }
}

#[test]
fn a_place_has_its_line_and_its_repository() {
    let text = filled("{\n\n\"a\": {\"rev\": \"<sha>\"},\n\"b\": {\"url\": \"<url>.git\",\n\"rev\": \"<sha>\"}}");
    let found = Document::read("deps.json", text.as_bytes()).mentions;
    let found: Vec<_> = found.into_iter().map(|mention| (mention.place.line, mention.url)).collect();
    assert_eq!(found, [(3, None), (5, Some(format!("{URL}.git")))]);
}

#[test]
fn declared_copies() {
    let (key, template) = (|key: &str| CopyShape::Key(key.into()), |text: &str| CopyShape::Match(text.into()));
    let cases = [
        ("a.json", r#"{"commit": "<short>", "llama.cpp": {"commit": "<sha>"}}"#, key("llama.cpp.commit"), "<sha>"),
        ("a.json", r#"{"build": 5760}"#, key("build"), "b5760"),
        ("a.json", r#"{"commit": "<sha>", "commit": "<sha>"}"#, key("commit"), "matches 2 times"),
        ("a.json", r#"{"commit": "main"}"#, key("commit"), "`main` is no revision"),
        ("a.json", r#"{"commit": "<sha>""#, key("commit"), "is not valid JSON"),
        ("a.json", r#"{"tag": "b1"}"#, key("commit"), ""),
        ("a.toml", "[engine]\ntag = 'v1.2.3'", key("engine.tag"), "v1.2.3"),
        ("a.env", "# PIN=b1\nMY_PIN=b2\nPIN=b3\n", key("PIN"), "b3"),
        ("a.kt", "// REV = \"<short>\"\nval X_REV =\n  \"<sha>\"", template("REV = \"{commit}\""), "<sha>"),
        ("a.kt", "REV = \"<sha>\"\nREV=\"<sha>\"", template("REV = \"{commit}\""), "matches 2 times"),
        ("a.kt", "REV = \"<sha>0\"", template("REV = \"{commit}"), ""),
        ("a.md", "# Built (b12-<short>)", template("(b{number}-{commit})"), "b12 <short>"),
        ("a", " v0.3.0 \n", CopyShape::WholeFile, "v0.3.0"),
    ];
    for (path, text, shape, expected) in cases {
        let read = read_declared(path, &Document::read(path, filled(text).as_bytes()), &shape);
        let names = |mentions: Vec<Mention>| {
            mentions.iter().map(|mention| mention.revision.to_string()).collect::<Vec<_>>().join(" ")
        };
        assert_eq!(read.map_or_else(|flaw| flaw.cause, names), filled(expected), "{text}");
    }
}

#[test]
fn tags_are_ordered_by_their_numbers() {
    let tag = |text| Revision::parse(text).unwrap();
    for ascending in [["b999", "b1000", "b1000-2", "b1000-10"], ["v0.9.0", "v0.9.0-3", "v0.10.0", "v1.0.0"]] {
        assert!(ascending.windows(2).all(|pair| tag(pair[0]).order(&tag(pair[1])).is_some_and(|order| order.is_lt())));
    }
    assert_eq!(tag("b9637").order(&tag("v0.3.0")), None);
    assert!(tag("9637").agrees_with(&tag("b9637-1")) && !tag("b9637-2").agrees_with(&tag("b9637-1")));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn any_commit_is_found_on_its_line_among_any_text(commit in "[0-9a-f]{7,40}", noise in "[a-zé€ =:\"(){}\n]{0,300}") {
        let text = format!("{noise}\n\nLLAMA_CPP_COMMIT = \"{commit}\"\n\n{noise}");
        let document = Document::read("a.py", text.as_bytes());
        let firm = document.mentions.iter().filter(|mention| mention.standing == Firm);
        let found: Vec<_> = firm.map(|mention| (mention.place.line as usize, mention.revision.name.clone())).collect();
        prop_assert_eq!(found, [(noise.matches('\n').count() + 3, commit)]);
    }
}
