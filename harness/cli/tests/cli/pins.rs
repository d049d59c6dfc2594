//! `pins`, on an app that has a stand-in for llama.cpp as a submodule.

use crate::sources::{commit_all, git, write_tree};
use crate::support::Workplace;
use pinproof_reports::{Evidence, SuiteStatus, Verdict};
use pinproof_scratch::Cache;
use pinproof_scratch::source::Source;

const SUBMODULE: &str = "third_party/llama.cpp";
const MANIFEST: &str = "native/llama-cpp-pin.json";
const BACKEND: &str = "native/src/main/kotlin/LlamaCppBackend.kt";
const TUNING: &str = "models/src/main/kotlin/Tuning.kt";
const TABLE: &str = r#"[pin.llama-cpp]
submodule = "third_party/llama.cpp"
copies = [
  { file = "**/llama-cpp-pin.json", key = "commit" },
  { file = "**/Tuning.kt", match = 'REVISION = "{commit}"' },
  { file = "**/*Backend.kt", match = 'revision: String = "{commit}"' },
]
"#;
const AUDIT: &str = "audit --suite pins --base main";

/// Its `main` pins build 101 of 100 to 103. Build 200 branches off 100.
struct App {
    place: Workplace,
    /// Outside the app's repository.
    remotes: Workplace,
}

impl App {
    fn new(table: &str) -> Self {
        let remotes = Workplace::with_empty_cache();
        write_tree(&remotes, "llama.cpp");
        for build in [100, 101, 102, 103, 200] {
            if build == 200 {
                git(&remotes, "llama.cpp", "checkout -q -b side b100");
            }
            remotes.write(&format!("llama.cpp/docs/{build}.md"), "words\n");
            commit_all(&remotes, "llama.cpp");
            git(&remotes, "llama.cpp", &format!("tag -a -m build b{build}"));
        }
        let mut app = Self { place: Workplace::new(), remotes };
        app.place.cache = app.remotes.cache.clone();
        app.place.environment.push(("GIT_ALLOW_PROTOCOL", "file".into()));
        app.git("init -q");
        app.git(&format!("submodule -q add '{}' {SUBMODULE}", app.remotes.path("llama.cpp").display()));
        let old = app.commit_of(101);
        app.place.write("CHANGELOG.md", format!("- Pinned owner/llama.cpp@{old}\n"));
        app.place.write("scripts/measure.sh", format!("# llama.cpp b101\nCONTROL_SHA={old}\n"));
        app.place.write("native/src/test/PinTest.kt", format!("val LLAMA_CPP_REVISION = \"{old}\"\n"));
        app.place.write("native/LlamaCppModels.kt", format!("val revision = \"{}\"\n", "c0ffee".repeat(5)));
        app.place.write("native/deps.toml", format!("[json]\nrev = \"{}\"\n", "facade".repeat(5)));
        app.place.write("pinproof.toml", table);
        app.pin(101);
        app.commit();
        app.git("checkout -q -b bump");
        app
    }

    fn git(&self, arguments: &str) -> String {
        git(&self.place, ".", arguments)
    }

    fn commit(&self) {
        commit_all(&self.place, ".");
    }

    fn commit_of(&self, build: u32) -> String {
        git(&self.remotes, "llama.cpp", &format!("rev-parse b{build}^{{commit}}"))
    }

    fn check_out(&self, build: u32) {
        git(&self.place, SUBMODULE, &format!("checkout -q b{build}"));
    }

    fn pin(&self, build: u32) {
        let commit = self.commit_of(build);
        self.check_out(build);
        self.place.write(MANIFEST, format!("{{\n  \"tag\": \"b{build}\",\n  \"commit\": \"{commit}\"\n}}\n"));
        self.place.write(
            BACKEND,
            format!("class LlamaCppBackend {{\n    override val revision: String = \"{commit}\"\n}}\n"),
        );
        self.place.write(TUNING, format!("const val LLAMA_CPP_REVISION = \"{commit}\"\n"));
    }

    /// Commits a correct move to a build with one more edit, and audits it.
    fn audit(&self, build: u32, edit: impl FnOnce()) -> Evidence {
        self.pin(build);
        edit();
        self.commit();
        self.place.evidence(AUDIT)
    }

    fn make_stale(&self, file: &str) {
        self.place.edit(file, &self.commit_of(103), &self.commit_of(101));
    }
}

/// "CLASS KIND FILE:LINE" for each finding that blocks.
fn blocking(evidence: &Evidence) -> Vec<String> {
    let line = |finding: &pinproof_reports::Finding| {
        let place = finding.places.first().filter(|place| place.file == finding.inputs[0]);
        let line = place.map(|place| format!(":{}", place.line)).unwrap_or_default();
        format!("{} {} {}{line}", finding.class.name(), finding.signature.head, finding.inputs[0])
    };
    evidence.blocking().map(line).collect()
}

fn suite(evidence: &Evidence) -> &pinproof_reports::SuiteReport {
    evidence.suites.iter().find(|suite| suite.name == "pins").unwrap()
}

#[test]
fn a_correct_bump_passes_and_each_stale_copy_is_named() {
    for table in ["", TABLE] {
        let app = App::new(table);
        let evidence = app.audit(103, || {});
        assert_eq!((evidence.verdict, blocking(&evidence)), (Verdict::Clear, vec![]));
        assert_eq!(evidence.findings[0].title, "llama.cpp moves forward by 2 commits (2 files)");
        assert_eq!(
            suite(&evidence).measurements["llama.cpp"]["move"]["files"],
            serde_json::json!(["docs/102.md", "docs/103.md"])
        );
        assert!(evidence.uncovered.iter().all(|path| path.starts_with(SUBMODULE)), "{:?}", evidence.uncovered);

        for (file, line) in [(MANIFEST, 3), (BACKEND, 2), (TUNING, 1)] {
            assert_eq!(
                blocking(&app.audit(103, || app.make_stale(file))),
                [format!("regressed disagrees {file}:{line}")]
            );
        }
        assert_eq!(blocking(&app.audit(103, || app.check_out(101))), [format!("regressed disagrees {SUBMODULE}")]);
        let evidence = app.audit(103, || app.place.edit(MANIFEST, "b103", "b102"));
        assert_eq!(blocking(&evidence), [format!("regressed another commit's {MANIFEST}:2")]);
        let evidence = app.audit(103, || app.place.edit(MANIFEST, "}", ""));
        assert_eq!(blocking(&evidence), [format!("regressed unreadable {MANIFEST}")]);
    }
}

#[test]
fn a_submodule_that_is_off_is_named() {
    let app = App::new("");
    app.pin(103);
    let found = || blocking(&app.place.evidence(AUDIT));
    assert!(found().contains(&format!("regressed elsewhere {SUBMODULE}")), "{:?}", found());
    app.git("add -A");
    assert_eq!(found(), [""; 0], "a bump may be staged as a whole");
    app.git(&format!("commit -q -m copies {MANIFEST} {BACKEND} {TUNING}"));
    assert_eq!(found(), [format!("regressed disagrees {SUBMODULE}")]);
    app.commit();

    app.place.write(&format!("{SUBMODULE}/docs/103.md"), "edited\n");
    assert_eq!(found(), [format!("regressed dirty {SUBMODULE}")]);
    app.git(&format!("submodule -q deinit -f {SUBMODULE}"));
    assert_eq!(found(), [format!("regressed missing {SUBMODULE}")]);
    assert_eq!(blocking(&app.place.evidence(&format!("{AUDIT} --head HEAD"))), [""; 0], "a commit has no checkout");
    app.place.shell("rm -r .git/modules");
    std::fs::remove_dir_all(app.remotes.path("llama.cpp")).unwrap();
    assert_eq!(found(), [format!("regressed missing {SUBMODULE}")]);
}

#[test]
fn only_a_forward_move_from_the_target_branch_passes() {
    let app = App::new("");
    let evidence = app.audit(100, || {});
    assert_eq!(blocking(&evidence), [format!("regressed backward {SUBMODULE}")]);
    assert_eq!(evidence.findings[0].title, "llama.cpp moves backward by 1 commit (1 file)");
    let evidence = app.audit(200, || {});
    assert_eq!(blocking(&evidence), [format!("changed sideways {SUBMODULE}")]);
    assert_eq!(evidence.findings[0].title, "llama.cpp moves sideways, losing 1 commit and gaining 1 (2 files)");

    assert_eq!(app.audit(102, || {}).verdict, Verdict::Clear);
    app.git("checkout -q main");
    app.pin(103);
    app.commit();
    app.git("checkout -q bump");
    app.check_out(102);
    let evidence = app.place.evidence("audit --suite pins");
    assert_eq!(blocking(&evidence), [format!("regressed backward {SUBMODULE}")]);
    assert_eq!(evidence.findings[0].title, "llama.cpp does not descend from the target branch's pin");
}

#[test]
fn history_is_fetched_into_the_cache_or_the_check_fails() {
    let app = App::new("");
    app.audit(103, || {});
    let url = format!("file://{}", app.remotes.path("llama.cpp").display());
    app.place.shell(&format!("rm -rf .git/modules {SUBMODULE}"));
    app.git(&format!("clone -q --depth 1 --branch b103 '{url}' {SUBMODULE}"));
    let evidence = app.place.evidence(AUDIT);
    assert_eq!(evidence.findings[0].title, "llama.cpp moves forward by 2 commits (2 files)");
    assert_eq!(git(&app.place, SUBMODULE, "rev-list --count --all"), "1");

    let cache = Cache::open(&app.remotes.path("second cache")).unwrap();
    let snapshot = Source::Folder(app.place.path(".")).resolve(&pinproof_llama::Llama, &cache).unwrap();
    let history = snapshot.subject_history(&app.commit_of(101), &app.commit_of(103), &cache).unwrap();
    assert!(history.list(&app.commit_of(102)).unwrap().has("docs/102.md"));

    std::fs::remove_dir_all(app.remotes.path("llama.cpp")).unwrap();
    std::fs::remove_dir_all(&app.place.cache).unwrap();
    let evidence = app.place.evidence(AUDIT);
    assert_eq!((evidence.verdict, suite(&evidence).status), (Verdict::Inconclusive, SuiteStatus::Failed));
    assert!(suite(&evidence).reason.contains("fetch --unshallow"), "{}", suite(&evidence).reason);
}

#[test]
fn an_old_disagreement_is_quiet_only_while_the_pin_stays() {
    let app = App::new("");
    app.audit(103, || app.make_stale(TUNING));
    app.git("branch -f main");
    assert_eq!(blocking(&app.place.evidence("check --suite pins")), [format!("regressed disagrees {TUNING}:1")]);
    app.place.write("README.md", "An app.\n");
    assert_eq!(suite(&app.place.evidence("audit")).status, SuiteStatus::Unchanged);
    let evidence = app.place.evidence(AUDIT);
    assert_eq!((evidence.findings[0].class.name(), blocking(&evidence)), ("preexisting", vec![]));
    let evidence = app.audit(102, || app.place.edit(TUNING, &app.commit_of(102), &app.commit_of(101)));
    assert!(blocking(&evidence).contains(&format!("changed disagrees {TUNING}:1")), "{:?}", blocking(&evidence));
}

#[test]
fn a_copy_that_cannot_be_read_fails_closed() {
    let app = App::new(TABLE);
    let evidence = app.audit(103, || app.place.write(TUNING, app.place.read(TUNING).repeat(2)));
    assert_eq!(blocking(&evidence), [format!("regressed unreadable {TUNING}:1")]);
    let evidence = app.audit(103, || app.place.edit(TUNING, &app.commit_of(103), "master"));
    assert_eq!(blocking(&evidence), [format!("regressed unmatched {TUNING}")]);
    let evidence = app.audit(103, || std::fs::remove_file(app.place.path(TUNING)).unwrap());
    assert_eq!(blocking(&evidence), ["regressed missing **/Tuning.kt"]);
    app.git("branch -f main");
    app.place.write("README.md", "An app.\n");
    assert_eq!(app.place.evidence("audit").verdict, Verdict::Inconclusive, "that base has the same gap is no excuse");

    for (from, to, complaint) in
        [("{commit}", "{comit}", "line 5: `match` needs"), ("key =", "kye =", "line 4: unknown field `kye`")]
    {
        app.place.write("pinproof.toml", TABLE.replacen(from, to, 1));
        let run = app.place.run("check --suite pins");
        assert!(run.code == 2 && run.stderr.contains(complaint), "{}", run.stderr);
    }

    let app = App::new("");
    let evidence = app.audit(103, || app.place.edit(BACKEND, &app.commit_of(103), "master"));
    assert_eq!(blocking(&evidence), [format!("regressed floats {BACKEND}:2")]);
    app.audit(103, || app.place.edit(MANIFEST, &app.commit_of(103), "master"));
    assert_eq!(blocking(&app.place.evidence("check --suite pins")), [format!("regressed floats {MANIFEST}:3")]);
    let evidence = app.audit(103, || std::fs::remove_file(app.place.path(MANIFEST)).unwrap());
    assert!(blocking(&evidence).contains(&format!("regressed gone {MANIFEST}")));
    let evidence =
        app.audit(103, || app.place.edit(BACKEND, &format!("\"{}\"", app.commit_of(103)), "Tuning.REVISION"));
    assert_eq!((blocking(&evidence), evidence.uncovered.contains(&BACKEND.into())), (vec![], true));
}

#[test]
fn no_copy_slips_away_beside_a_correct_bump() {
    let app = App::new(TABLE);
    let [old, new] = [101, 103].map(|build| app.commit_of(build));
    let write = |first: &str, second: &str| {
        app.place.write("Makefile", format!("LLAMA_VERSION?={second}\n"));
        app.place.write("ci.yml", format!("a:\n  LLAMA_CPP_REF: {first}\nb:\n  LLAMA_CPP_REF: {second}\n"));
        app.place.write("other/Tuning.kt", format!("const val ENGINE_REVISION = \"{second}\"\n"));
    };
    write(&old, &old);
    app.place.write("bench.json", format!("{{\"llama_cpp_commit\": \"{old}\"}}"));
    app.commit();
    app.git("branch -f main");
    let evidence = app.audit(103, || {
        write(&new, "my-fix");
        app.place.write("LLAMA_CPP_VERSION", "master\n");
    });
    let mut found = blocking(&evidence);
    found.sort();
    let expected = ["floats LLAMA_CPP_VERSION:1", "floats Makefile:1", "floats ci.yml:4", "unmatched other/Tuning.kt"];
    assert_eq!(found, expected.map(|problem| format!("regressed {problem}")));
    for place in ["bench.json:1 still names", "PinTest.kt:1 still names"] {
        assert!(suite(&evidence).caveats.iter().any(|caveat| caveat.contains(place)), "{:?}", suite(&evidence).caveats);
    }
}

#[test]
fn a_tag_that_its_repository_lacks_is_no_move_forward() {
    let app = App::new("");
    let mut place = Workplace::new();
    (place.cache, place.environment) = (app.place.cache.clone(), app.place.environment.clone());
    place.write("pinproof.toml", format!("[pin.llama-cpp]\nurl = '{}'\n", app.remotes.path("llama.cpp").display()));
    let pin = |tag: &str| {
        place.write("LLAMA_CPP_VERSION", tag);
        commit_all(&place, ".");
    };
    pin("b101");
    git(&place, ".", "checkout -q -b bump");
    for (tag, expected) in [("b103", None), ("b1003", Some("regressed to a missing tag LLAMA_CPP_VERSION:1"))] {
        pin(tag);
        assert_eq!(blocking(&place.evidence(AUDIT)), Vec::from_iter(expected));
    }
}

#[test]
fn a_repackaged_release_is_ordered_without_history() {
    let mut place = Workplace::new();
    place.environment.push(("GIT_ALLOW_PROTOCOL", "file".into()));
    let write = |tag: &str, in_readme: &str| {
        place.write("lib/pins.dart", format!("const llamaCppTag = '{tag}';\nconst webBridgeLlamaCppTag = 'b900';\n"));
        place.write("README.md", format!("Binaries: `owner/native@{in_readme}`\n\nIt was measured on b1000-1.\n"));
        commit_all(&place, ".");
    };
    write("b1000-1", "b1000-1");
    git(&place, ".", "checkout -q -b bump");
    let cases = [
        ("b1000-2", "b1000-2", None),
        ("b1000-2", "b1000-1", Some("regressed disagrees README.md:1")),
        ("b999-4", "b999-4", Some("regressed backward lib/pins.dart:1")),
    ];
    for (tag, in_readme, expected) in cases {
        write(tag, in_readme);
        assert_eq!(blocking(&place.evidence(AUDIT)), Vec::from_iter(expected));
    }
}

#[test]
fn an_archive_has_no_pin() {
    let place = Workplace::new();
    write_tree(&place, "app/vendor/llama.cpp");
    place.write("app/LLAMA_CPP_VERSION", "b100\n");
    place.shell("tar cf old.tar app && echo b99 > app/LLAMA_CPP_VERSION && tar cf new.tar app");
    let evidence = place.evidence("audit --base old.tar --head new.tar");
    assert_eq!(suite(&evidence).status, SuiteStatus::NotApplicable);
}

#[test]
fn a_pin_file_names_what_to_fetch() {
    let fetched = "FetchContent_Declare(a GIT_REPOSITORY https://example.invalid/llama.cpp.git GIT_TAG v0.3.0)";
    let cases = [
        ("LLAMA_CPP_VERSION", "b9637\n", Some(("https://github.com/ggml-org/llama.cpp", "b9637"))),
        ("CMakeLists.txt", fetched, Some(("https://example.invalid/llama.cpp.git", "v0.3.0"))),
        ("CMakeLists.txt", &fetched.replace("v0.3.0", "master"), None),
        ("pins.dart", "const llamaCppTag = 'b10514-1';", None),
    ];
    for (file, text, expected) in cases {
        let place = Workplace::new();
        place.write(file, text);
        let cache = Cache::open(&place.cache).unwrap();
        let snapshot = Source::Folder(place.path(".")).resolve(&pinproof_llama::Llama, &cache).unwrap();
        let named = pinproof_suites::pins::named_revision(&snapshot, &[], &cache).unwrap();
        assert_eq!(named.as_ref().map(|(url, revision)| (&**url, &**revision)), expected);
    }
}
