//! A folder to work in, copies of llama.cpp to edit, and runs of the binary.

use pinproof_reports::{Evidence, Finding, Mutant};
use pinproof_scratch::Cache;
use pinproof_scratch::source::Source;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use tempfile::TempDir;

/// Of the checkout.
pub const TOP: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");
pub const OLD: &str = "pypi:llama-cpp-python@0.3.29";
pub const NEW: &str = "pypi:llama-cpp-python@0.3.38";
/// The tree that the kernels are tested on.
pub const GGML: &str = "crate:llama-cpp-sys-2@0.1.161";
pub const OPS: &str = "ggml/src/ggml-cpu/ops.cpp";
pub const SAMPLER: &str = "src/llama-sampler.cpp";
pub const GRAMMAR: &str = "src/llama-grammar.cpp";
pub const CONVERTER: &str = "common/json-schema-to-grammar.cpp";

pub fn shared_cache() -> PathBuf {
    std::env::var_os("PINPROOF_CACHE_DIR").map_or(Path::new(env!("CARGO_TARGET_TMPDIR")).join("cache"), PathBuf::from)
}

pub fn example(path: &str) -> String {
    format!("{TOP}/examples/{path}")
}

pub struct Workplace {
    folder: TempDir,
    pub cache: PathBuf,
    pub environment: Vec<(&'static str, String)>,
}

pub struct Run {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Workplace {
    pub fn new() -> Self {
        let folder = tempfile::Builder::new().prefix("pin proof é").tempdir().unwrap();
        Self { folder, cache: shared_cache(), environment: Vec::new() }
    }

    pub fn with_empty_cache() -> Self {
        let place = Self::new();
        let own = place.path("own cache");
        place.with_cache(&own)
    }

    pub fn with_cache(self, cache: &Path) -> Self {
        Self { cache: cache.into(), ..self }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// Replaces a text that occurs exactly once.
    pub fn edit(&self, name: &str, from: &str, to: &str) {
        let text = self.read(name);
        assert_eq!(text.matches(from).count(), 1, "{from:?} in {name}");
        self.write(name, text.replace(from, to));
    }

    /// Writes the llama.cpp of a source into `folder`.
    pub fn unpack(&self, source: &str, folder: &str) {
        let cache = Cache::open(&shared_cache()).unwrap();
        let snapshot = Source::parse(source).unwrap().resolve(&pinproof_llama::Llama, &cache).unwrap();
        for (path, entry) in &snapshot.subject.files.0 {
            self.write(&format!("{folder}/{path}"), cache.read(entry.id).unwrap());
        }
    }

    /// Runs a script that must succeed, and returns what it prints.
    pub fn shell(&self, script: &str) -> String {
        let output = Command::new("sh").args(["-ec", script]).current_dir(self.folder.path()).output().unwrap();
        assert!(output.status.success(), "{script}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }

    /// The binary, with arguments as a shell would split them.
    pub fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_pinproof"));
        command.args(shlex::split(arguments).unwrap()).current_dir(self.folder.path());
        // A pin in a test must never lead to a real host.
        command.env("GIT_ALLOW_PROTOCOL", "file");
        command.env("PINPROOF_CACHE_DIR", &self.cache).envs(self.environment.iter().cloned());
        command
    }

    pub fn run(&self, arguments: &str) -> Run {
        let output = self.command(arguments).output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Run { code: output.status.code().unwrap(), stdout: text(output.stdout), stderr: text(output.stderr) }
    }

    /// Runs a command that must end in a verdict.
    pub fn evidence(&self, arguments: &str) -> Evidence {
        let run = self.run(&format!("{arguments} --json"));
        let evidence: Evidence =
            serde_json::from_str(&run.stdout).unwrap_or_else(|_| panic!("{arguments}: {}", run.stderr));
        assert_eq!(run.code, i32::from(evidence.verdict.exit_code()));
        evidence
    }
}

/// One line for each finding, for messages and for matching.
pub fn lines<'a>(findings: impl IntoIterator<Item = &'a Finding>) -> Vec<String> {
    let line = |finding: &Finding| {
        let Finding { class, signature, title, base, head, .. } = finding;
        format!("{} at {}: {title} | {} | {}", class.name(), signature.site, base.summary, head.summary)
    };
    findings.into_iter().map(line).collect()
}

/// One line for each mutant: "LINE CHANGE: STATUS", then its answer or its killer.
pub fn fates(evidence: &Evidence) -> Vec<String> {
    let line = |mutant: &Mutant| {
        let Mutant { line, original, replacement, killed_by, .. } = mutant;
        let words = serde_json::json!([mutant.status, mutant.answer]);
        let status: Vec<&str> = [0, 1].into_iter().filter_map(|place| words[place].as_str()).collect();
        let killer = killed_by.as_ref().map(|killer| format!(" by {killer}")).unwrap_or_default();
        format!("{line} {original} -> {replacement}: {}{killer}", status.join(", "))
    };
    evidence.mutants.iter().map(line).collect()
}
