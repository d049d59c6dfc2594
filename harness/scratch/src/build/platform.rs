//! Where probes run, if not on this machine's CPU, and the user's model that they find there.

use crate::{Error, IoContext, Result, sha256};
use serde::{Deserialize, Serialize};
use std::fs::File;
use std::io::{self, Read};
use std::path::PathBuf;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Platform {
    /// The triple to compile for.
    pub target: Option<String>,
    /// The command that probes are started with, such as an emulator.
    pub runner: Option<String>,
    /// The subject's name for an accelerator.
    pub device: Option<String>,
    pub model: Option<ModelFile>,
    /// Whether the code under test is built with clang's sanitizers.
    pub sanitized: bool,
}

/// A model of the user's. It is too large for the cache, so probes read it where it is.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ModelFile {
    /// Absolute. Of a model in several files, the first.
    pub path: PathBuf,
    /// Of all its files, one after another.
    pub sha256: String,
    pub architecture: String,
}

impl ModelFile {
    pub fn hashed(path: PathBuf, other_parts: Vec<PathBuf>, architecture: String) -> Result<Self> {
        let mut content: Box<dyn Read> = Box::new(io::empty());
        for part in [&path].into_iter().chain(&other_parts) {
            content = Box::new(content.chain(File::open(part).at(part)?));
        }
        Ok(Self { sha256: sha256(content).at(&path)?, path, architecture })
    }
}

impl Platform {
    /// The target's architecture, where it is not this machine's.
    pub(super) fn foreign_architecture(&self) -> Option<&str> {
        self.target.as_deref()?.split('-').next().filter(|name| *name != std::env::consts::ARCH)
    }

    /// The runner's program, as an absolute path, and its arguments.
    pub(super) fn runner_command(&self) -> Result<Vec<String>> {
        let Some(runner) = &self.runner else {
            return self.foreign_architecture().map_or(Ok(Vec::new()), |architecture| {
                Err(Error::Source(format!(
                    "this machine cannot run {architecture} programs; install qemu-user and pass --runner qemu-{architecture}"
                )))
            });
        };
        let mut words = shlex::split(runner)
            .filter(|words| !words.is_empty())
            .ok_or_else(|| Error::Source(format!("--runner `{runner}` is empty or has an open quote")))?;
        let program: PathBuf = which::which(&words[0]).map_err(|_| {
            let package = if words[0].contains("qemu") { "qemu-user" } else { "it, or for another --target qemu-user" };
            Error::Source(format!("--runner: `{}` is not installed, or not on PATH; install {package}", words[0]))
        })?;
        words[0] = program.to_string_lossy().into_owned();
        Ok(words)
    }
}
