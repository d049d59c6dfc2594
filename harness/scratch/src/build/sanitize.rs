//! Probes whose code under test is built with clang's sanitizers, and tells a fuzzer what it ran and compared.

use super::{PROBE, Recipe, Role};
use crate::{Error, Result};
use serde::{Deserialize, Serialize};
use std::process::Command;

const ADVICE: &str = "sanitizers need clang and its runtime; on Debian, install clang and libclang-rt-dev";
/// clang's own OpenMP runtime is optional, and ThreadSanitizer cannot see into it.
pub(super) const WITHOUT_OPENMP: &str = "-DCMAKE_DISABLE_FIND_PACKAGE_OpenMP=ON";
/// Checks of pointers would double the build and the run, and a bad pointer is caught where it is used.
const LEFT_OUT: &str = "-fno-sanitize=alignment,null,pointer-overflow,object-size,vptr,function";
/// The branches of regular expressions and of the JSON parser are not the subject's.
const UNWATCHED: (&str, &str) =
    ("unwatched.txt", "fun:_ZNSt8__detail*\nfun:_ZNKSt8__detail*\nfun:_ZN8nlohmann*\nfun:_ZNK8nlohmann*\n");

/// A program can have only one of these. Either comes with UndefinedBehaviorSanitizer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Sanitizer {
    Address,
    Thread,
}

impl Sanitizer {
    pub(super) fn flag(self) -> &'static str {
        match self {
            Self::Address => "-fsanitize=address,undefined",
            Self::Thread => "-fsanitize=thread,undefined",
        }
    }

    /// What time limits are multiplied by.
    pub fn slowdown(self) -> u32 {
        match self {
            Self::Address => 5,
            Self::Thread => 40,
        }
    }
}

impl Recipe {
    /// The same probe with its code under test instrumented.
    pub(super) fn sanitized(&self) -> Self {
        let sanitizer = if self.is_threaded { Sanitizer::Thread } else { Sanitizer::Address };
        let mut recipe = Self { sanitizer: Some(sanitizer), keeps_addresses: true, ..self.clone() };
        recipe.files.push((UNWATCHED.0, UNWATCHED.1.into()));
        let unwatched = format!("-fsanitize-coverage-ignorelist={PROBE}{}", UNWATCHED.0);
        let mut flags = vec!["-w", "-gline-tables-only", sanitizer.flag(), LEFT_OUT, "-fsanitize=fuzzer-no-link"];
        flags.extend([&unwatched, "-fdebug-compilation-dir=.", "-fno-sanitize-coverage=stack-depth,indirect-calls"]);
        if sanitizer == Sanitizer::Thread {
            // Counters that are raised in line would themselves be reported as races.
            flags.extend(["-fno-sanitize-coverage=inline-8bit-counters", "-fsanitize-coverage=trace-pc-guard"]);
        }
        for (role, unit) in &mut recipe.units {
            if *role == Role::UnderTest {
                // More would take longer to compile, and merge the branches that a fuzzer has to tell apart.
                let level = unit.is_optimised().then_some("-O1");
                unit.command.extend(flags.iter().copied().chain(level).map(String::from));
            } else if unit.sources == [format!("{PROBE}server.cpp")] {
                unit.command.extend(["-O2", "-DPINPROOF_SANITIZED"].map(String::from));
            }
        }
        recipe
    }
}

/// The C++ compiler and the C compiler: those of `CXX` and `CC` if they are clang, or else the ones on `PATH`.
pub(super) fn compilers() -> Result<[String; 2]> {
    let ask = |program: &str, question| {
        let output = pinproof_process::run(Command::new(program).arg(question), b"");
        let output = output.map_err(|cause| Error::Source(format!("{cause}: {ADVICE}")))?;
        Ok::<_, Error>(String::from_utf8_lossy(&output.stdout).trim().to_owned())
    };
    let [cxx, c] = [("CXX", "clang++"), ("CC", "clang")].map(|(variable, usual)| {
        let is_clang = |named: &String| ask(named, "--version").is_ok_and(|version| version.contains("clang"));
        std::env::var(variable).ok().filter(is_clang).unwrap_or(usual.into())
    });
    let runtimes = std::fs::read_dir(ask(&cxx, "--print-runtime-dir")?).into_iter().flatten().flatten();
    if !runtimes.into_iter().any(|file| file.file_name().to_string_lossy().starts_with("libclang_rt.asan")) {
        return Err(Error::Source(format!("{cxx} is installed without its runtime: {ADVICE}")));
    }
    Ok([cxx, c])
}
