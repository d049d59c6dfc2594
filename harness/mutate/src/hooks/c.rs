//! The stand-in for C and C++ compilers.

use super::{BUILT, Compiled, ERRORS, Hooks, SOURCES, value_of};
use crate::diagnostic::Diagnostic;
use crate::language::is_c_file;
use regex::Regex;
use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};
use std::io::{self, Write};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{ExitStatus, Stdio};

/// A warning must not make a mutant unviable, and columns must count characters.
const FLAGS: [&str; 2] = ["-w", "-ftabstop=1"];

pub fn compile(hooks: &Hooks, compiler: &OsStr, arguments: &[OsString]) -> io::Result<ExitStatus> {
    let has = |flag: &str| arguments.iter().any(|word| word == flag);
    // A build system's own trials must fail as they always do.
    let is_source = |word: &&OsString| {
        let word = word.to_string_lossy();
        is_c_file(&word) && !["CMakeFiles/", "conftest"].iter().any(|part| word.contains(part))
    };
    let sources: Vec<&OsString> = arguments.iter().filter(is_source).collect();
    if sources.is_empty() || ["-E", "-M", "-MM"].into_iter().any(has) {
        return Err(hooks.real(compiler)?.args(arguments).exec());
    }
    sources.iter().flat_map(std::fs::canonicalize).try_for_each(|source| hooks.note(SOURCES, &source))?;
    let implied = match (has("-c") || has("-S"), &sources[..]) {
        (false, _) => Some(PathBuf::from("a.out")),
        (true, [only]) if has("-c") => Path::new(only).with_extension("o").file_name().map(PathBuf::from),
        _ => None,
    };
    let is_joined = arguments.iter().any(|word| word.len() > 2 && word.as_encoded_bytes().starts_with(b"-o"));
    let output = value_of(arguments, "-o").or(implied.as_deref().filter(|_| !is_joined));
    hooks.once(&[&[compiler.into()], arguments].concat(), output, || {
        let ended = hooks
            .real(compiler)?
            .args(arguments)
            .args(FLAGS)
            .stdin(Stdio::inherit())
            .stdout(Stdio::inherit())
            .output()?;
        io::stderr().write_all(&ended.stderr)?;
        if !ended.status.success() {
            let log = String::from_utf8_lossy(&ended.stderr);
            let mut errors = Diagnostic::all_in(&log);
            errors.extend(errors.is_empty().then(|| Diagnostic::unplaced(&log)));
            errors.iter().try_for_each(|error| hooks.note(ERRORS, error))?;
        } else if hooks.outputs().exists() {
            let preprocessed = hooks.real(compiler)?.args(without_outputs(arguments)).arg("-E").output()?;
            let text = String::from_utf8_lossy(&preprocessed.stdout);
            if preprocessed.status.success() {
                hooks.note(BUILT, &Compiled { is_rust: false, numbers: switches_in(&text) })?;
            }
            return Ok((ended.status, included_in(&text)));
        }
        Ok((ended.status, Vec::new()))
    })
}

/// The files that the preprocessor entered, but for the system's headers, whose markers have another flag.
fn included_in(preprocessed: &str) -> Vec<PathBuf> {
    let markers = preprocessed.lines().filter_map(|line| line.strip_prefix("# 1 \"")?.strip_suffix("\" 1"));
    markers.collect::<BTreeSet<_>>().into_iter().map(PathBuf::from).collect()
}

fn without_outputs(arguments: &[OsString]) -> impl Iterator<Item = &OsString> {
    let takes_value = |word: &OsString| ["-o", "-MF", "-MT", "-MQ"].iter().any(|option| word == option);
    let is_output = |word: &OsString| [b"-o", b"-M"].iter().any(|start| word.as_encoded_bytes().starts_with(*start));
    let is_kept = move |(place, word): &(usize, &OsString)| {
        !is_output(word) && (*place == 0 || !takes_value(&arguments[place - 1]))
    };
    arguments.iter().enumerate().filter(is_kept).map(|(_, word)| word)
}

/// The numbers of the switches that the preprocessor has left in.
pub fn switches_in(preprocessed: &str) -> BTreeSet<usize> {
    let switch = Regex::new(r"pinproof_(?:on|force|step)\(\s*(\d+)").expect("a valid pattern");
    switch.captures_iter(preprocessed).filter_map(|found| found[1].parse().ok()).collect()
}
