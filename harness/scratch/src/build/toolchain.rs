//! The compilers, and what about this machine a build depends on.

use super::Platform;
use crate::{Error, Result};
use serde::Serialize;
use std::process::Command;

/// The triple of this machine.
pub const HOST: &str = env!("PINPROOF_TARGET");

#[derive(Clone, Debug, Default, Serialize)]
pub struct Toolchain {
    pub c: String,
    pub cxx: String,
    /// The first line of each compiler's `--version`, C++ first.
    pub versions: [String; 2],
    pub cpu: String,
    /// `-march=native` turns these into code.
    pub(super) cpu_features: String,
    /// The subject's options, then the user's.
    pub cmake_options: Vec<String>,
    /// All that a build depends on of this shows in the compilers.
    #[serde(skip)]
    pub platform: Platform,
    #[serde(skip)]
    pub(super) runner: Vec<String>,
}

impl Toolchain {
    /// Finds the compilers as cargo's build scripts do: `CC` and `CXX`, else the target's usual ones.
    pub fn detect(cmake_options: Vec<String>, platform: Platform) -> Result<Self> {
        let [cxx, c] = if platform.sanitized {
            super::sanitize::compilers()?
        } else {
            [compiler(true, &platform)?, compiler(false, &platform)?]
        };
        let versions = [first_line(&cxx, "--version")?, first_line(&c, "--version")?];
        let runner = platform.runner_command()?;
        Ok(Self { versions, c, cxx, cmake_options, runner, platform, ..Self::without_compilers() })
    }

    /// Only what is known of this machine.
    pub fn without_compilers() -> Self {
        let cpu_info = std::fs::read_to_string("/proc/cpuinfo").unwrap_or_default();
        let field = |names: &[&str]| {
            let mut fields = cpu_info.lines().filter_map(|line| line.split_once(':'));
            fields.find(|(name, _)| names.contains(&name.trim())).map(|(_, value)| value.trim().to_owned())
        };
        Self {
            cpu: field(&["model name"]).unwrap_or(std::env::consts::ARCH.into()),
            cpu_features: field(&["flags", "Features"]).unwrap_or_default(),
            ..Self::default()
        }
    }

    pub fn is_cross(&self) -> bool {
        self.platform.foreign_architecture().is_some()
    }
}

fn compiler(is_cxx: bool, platform: &Platform) -> Result<String> {
    let named = platform.target.as_deref().unwrap_or(HOST);
    // Debian's triples leave out the vendor.
    let target = match named.split('-').collect::<Vec<_>>()[..] {
        [architecture, "linux", abi] => format!("{architecture}-unknown-linux-{abi}"),
        [_, _, "linux", _] => named.to_owned(),
        _ => return Err(Error::Source(format!("--target {named}: name a Linux triple, such as aarch64-linux-gnu"))),
    };
    let mut build = cc::Build::new();
    build.cpp(is_cxx).target(&target).host(HOST).opt_level(0).cargo_metadata(false).cargo_warnings(false);
    let tool = build.try_get_compiler().map_err(|cause| Error::Source(format!("no compiler for {named}: {cause}")))?;
    let program = tool.path().to_string_lossy().into_owned();
    // For a target whose compiler it does not know or find, `cc` gives this machine's.
    let builds_for = |architecture| first_line(&program, "-dumpmachine").is_ok_and(|own| own.starts_with(architecture));
    if platform.foreign_architecture().is_some_and(|architecture| !builds_for(architecture)) {
        let package = target.replace("-unknown", "").replace('_', "-");
        return Err(Error::Source(format!(
            "--target {named}: no compiler for it; install g++-{package}, or set CC and CXX"
        )));
    }
    Ok(program)
}

fn first_line(compiler: &str, question: &str) -> Result<String> {
    let output = pinproof_process::run(Command::new(compiler).arg(question), b"")?;
    Ok(String::from_utf8_lossy(&output.stdout).lines().next().unwrap_or_default().to_owned())
}
