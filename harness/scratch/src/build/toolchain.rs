//! The compilers, and what about this machine a build depends on.

use crate::{Error, Result};
use serde::Serialize;
use std::process::Command;

#[derive(Clone, Debug, Serialize)]
pub struct Toolchain {
    pub c: String,
    pub cxx: String,
    /// The first line of each compiler's `--version`, C++ first.
    pub versions: [String; 2],
    pub cpu: String,
    /// `-march=native` turns these into code.
    cpu_features: String,
    /// The subject's options, then the user's.
    pub cmake_options: Vec<String>,
}

impl Toolchain {
    /// Finds the compilers as cargo's build scripts do: `CC` and `CXX`, else the platform's own.
    pub fn detect(cmake_options: Vec<String>) -> Result<Self> {
        let (cxx, c) = (compiler(true)?, compiler(false)?);
        let cpu_info = std::fs::read_to_string("/proc/cpuinfo").unwrap_or_default();
        let field = |names: &[&str]| {
            let mut fields = cpu_info.lines().filter_map(|line| line.split_once(':'));
            fields.find(|(name, _)| names.contains(&name.trim())).map(|(_, value)| value.trim().to_owned())
        };
        Ok(Self {
            versions: [version(&cxx)?, version(&c)?],
            c,
            cxx,
            cpu: field(&["model name"]).unwrap_or(std::env::consts::ARCH.into()),
            cpu_features: field(&["flags", "Features"]).unwrap_or_default(),
            cmake_options,
        })
    }
}

fn compiler(is_cxx: bool) -> Result<String> {
    let target = env!("PINPROOF_TARGET");
    let mut build = cc::Build::new();
    build.cpp(is_cxx).target(target).host(target).opt_level(0).cargo_metadata(false).cargo_warnings(false);
    let tool = build.try_get_compiler().map_err(|cause| Error::Source(format!("no compiler: {cause}")))?;
    Ok(tool.path().to_string_lossy().into_owned())
}

fn version(compiler: &str) -> Result<String> {
    let output = pinproof_process::run(Command::new(compiler).arg("--version"), b"")?;
    Ok(String::from_utf8_lossy(&output.stdout).lines().next().unwrap_or_default().to_owned())
}
