//! The stand-ins for rustc and for cargo's test runner.

use super::{BUILT, Compiled, ERRORS, Hooks, TESTS, value_of};
use crate::board;
use crate::diagnostic::{Diagnostic, Location};
use crate::language::RUST_SWITCH;
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;
use std::env;
use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Write};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};

const LIBRARY: &str = "libpinproof_switch.rlib";
const LIBRARIES: &str = "libraries";
/// Set for a test, so that the tests which it runs itself are not taken for the project's.
const IN_TEST: &str = "PINPROOF_IN_TEST";

/// One test program, as cargo started it.
#[derive(Serialize, Deserialize)]
pub struct TestRun {
    pub program: PathBuf,
    pub arguments: Vec<String>,
    pub folder: PathBuf,
    pub environment: Vec<(OsString, OsString)>,
    pub is_doctest: bool,
    /// A doctest may be meant to fail.
    pub succeeded: bool,
}

#[derive(Deserialize)]
struct Message {
    message: String,
    level: String,
    spans: Vec<Span>,
    rendered: Option<String>,
}

#[derive(Deserialize)]
struct Span {
    file_name: String,
    line_start: usize,
    column_start: usize,
    is_primary: bool,
    text: Vec<SpanLine>,
    expansion: Option<Box<Expansion>>,
}

#[derive(Deserialize)]
struct SpanLine {
    text: String,
    highlight_end: usize,
}

#[derive(Deserialize)]
struct Expansion {
    span: Span,
}

impl Message {
    /// The number of the switch that this warning is about.
    fn switch(&self) -> Option<usize> {
        let line = self.spans.first().filter(|_| self.message.ends_with(": pinproof"))?.text.first()?;
        line.text.chars().skip(line.highlight_end).take_while(char::is_ascii_digit).collect::<String>().parse().ok()
    }

    fn diagnostic(mut self, folder: &Path) -> Diagnostic {
        self.spans.sort_by_key(|span| !span.is_primary);
        let spans = self
            .spans
            .iter()
            .flat_map(|span| std::iter::successors(Some(span), |span| Some(&span.expansion.as_ref()?.span)));
        let locate = |span: &Span| Location {
            file: folder.join(&span.file_name).to_string_lossy().into(),
            line: span.line_start,
            column: span.column_start,
        };
        Diagnostic { locations: spans.map(locate).collect(), message: self.message }
    }
}

/// Whether the user's own settings send all of cargo's builds to one folder, where mutants must not land.
pub fn has_shared_target() -> bool {
    let home = env::var_os("CARGO_HOME").map(PathBuf::from).or_else(|| Some(env::home_dir()?.join(".cargo")));
    let settings =
        home.iter().flat_map(|home| ["config", "config.toml"].map(|name| fs::read_to_string(home.join(name))));
    settings.flatten().any(|text| text.contains("target-dir") || text.contains("build-dir"))
}

pub fn compile(hooks: &Hooks, rustc: &OsStr, arguments: &[OsString]) -> io::Result<ExitStatus> {
    let (mut command, folder) = (hooks.real(rustc)?, env::current_dir()?);
    command.args(arguments);
    let starts = |start: &str| arguments.iter().any(|word| word.as_encoded_bytes().starts_with(start.as_bytes()));
    // cargo caps the lints of what it fetched, and of nothing else.
    let source = arguments.iter().map(Path::new).find(|word| word.extension().is_some_and(|own| own == "rs"));
    let Some(source) = source.filter(|_| !starts("--cap-lints") && !starts("--print")) else {
        return Err(command.exec());
    };
    let (speaks_json, is_switched) = (starts("--error-format=json"), hooks.outputs().exists());
    command.arg("--cap-lints=allow").args((!starts("--error-format")).then_some("--error-format=json"));
    if is_switched {
        let library = switch_library(hooks, rustc, arguments)?;
        command.args(["--force-warn=deprecated", "--extern"]).arg(format!("pinproof_switch={}", library.display()));
        command.arg("-L").arg(library.parent().unwrap_or(&folder));
    }
    let is_program = !starts("--out-dir") && !starts("--crate-type") && !starts("--crate-name") && !starts("--emit");
    let output = value_of(arguments, "-o").or(source.file_stem().map(Path::new)).filter(|_| is_program);
    hooks.once(arguments, output, || {
        let mut child = command.stderr(Stdio::piped()).spawn()?;
        let (mut numbers, mut errors) = (BTreeSet::new(), Vec::new());
        // Line by line, since cargo starts on the next crate when it hears that this one's metadata is there.
        for line in BufReader::new(child.stderr.take().expect("it was asked for")).lines() {
            let line = line?;
            let message = serde_json::from_str::<Message>(&line).ok();
            if let Some(number) = message.as_ref().and_then(Message::switch) {
                numbers.insert(number);
                continue;
            }
            let rendered = message.as_ref().and_then(|message| message.rendered.as_deref()).filter(|_| !speaks_json);
            io::stderr().write_all(format!("{}\n", rendered.unwrap_or(&line)).as_bytes())?;
            errors
                .extend(message.filter(|message| message.level == "error").map(|message| message.diagnostic(&folder)));
        }
        let status = child.wait()?;
        errors.iter().try_for_each(|error| hooks.note(ERRORS, error))?;
        if is_switched && status.success() {
            hooks.note(BUILT, &Compiled { is_rust: true, numbers })?;
        }
        Ok((status, Vec::new()))
    })
}

/// It goes beside the crate's own output, where whatever uses that crate looks for its dependencies.
fn switch_library(hooks: &Hooks, rustc: &OsStr, arguments: &[OsString]) -> io::Result<PathBuf> {
    let dependencies = arguments.iter().filter_map(|word| word.to_str()?.strip_prefix("dependency=")).next();
    let library = std::path::absolute(dependencies.map_or(&*hooks.folder, Path::new))?.join(LIBRARY);
    let source = hooks.folder.join("pinproof_switch.rs");
    let lock = File::create(hooks.folder.join("lock"))?;
    lock.lock()?;
    // One that another run has left may be of another version.
    if !library.exists() || !hooks.read::<PathBuf>(LIBRARIES).contains(&library) {
        hooks.note(LIBRARIES, &library)?;
        fs::write(&source, RUST_SWITCH)?;
        let mut command = hooks.real(rustc)?;
        command
            .args([
                "--crate-type=rlib",
                "--edition=2021",
                "-Copt-level=1",
                "-Ccodegen-units=1",
                "--cap-lints=allow",
                "-o",
            ])
            .arg(&library)
            .arg(source);
        command.args(value_of(arguments, "--target").map(|target| format!("--target={}", target.display())));
        command.env("PINPROOF_STRAY_BOARD", fs::read_to_string(hooks.folder.join("stray"))?).status()?;
    }
    Ok(library)
}

/// Runs a test program with every switch off, and notes how to run it again.
pub fn run_test(hooks: &Hooks, program: &OsStr, arguments: &[OsString]) -> io::Result<ExitStatus> {
    let mut command = Command::new(program);
    command.args(arguments);
    if env::var_os(IN_TEST).is_some() {
        return Err(command.exec());
    }
    let is_doctest = Path::new(program).ends_with("rust_out");
    let mut program = std::path::absolute(program)?;
    // rustdoc removes a doctest once it has run.
    if is_doctest {
        let kept = tempfile::tempdir_in(&hooks.folder)?.keep().join("doctest");
        fs::hard_link(&program, &kept)?;
        program = kept;
    }
    // The second lets doctests that were merged into one program each have a process, as they do without a runner.
    let added = [(IN_TEST.into(), "1".into()), ("RUSTDOC_DOCTEST_BIN_PATH".into(), program.clone().into_os_string())];
    let environment: Vec<(OsString, OsString)> = env::vars_os().chain(added).collect();
    let status = command.envs(environment.iter().cloned()).env(board::VARIABLE, "").status()?;
    let arguments = arguments.iter().map(|word| word.to_string_lossy().into()).collect();
    let run = TestRun {
        program,
        arguments,
        folder: env::current_dir()?,
        environment,
        is_doctest,
        succeeded: status.success(),
    };
    hooks.note(TESTS, &run).map(|()| status)
}
