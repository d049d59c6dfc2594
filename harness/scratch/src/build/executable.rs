//! What a build gives: a probe, and how to start it.

use super::{Sanitizer, Service};
use crate::ContentId;
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

/// How to talk to a probe that reads and prints lines of JSON.
#[derive(Clone, Debug)]
pub struct LineProtocol {
    /// Whose probe it is, for messages.
    pub side: String,
    pub answer_limit: Duration,
    /// Where its fixtures are made.
    pub scratch: PathBuf,
    /// Paths that differ between runs, each with what stands for it in answers.
    pub hidden: Vec<(PathBuf, &'static str)>,
}

/// A probe that is ready to start.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Executable {
    pub path: PathBuf,
    /// The command to start it with; empty to start it directly.
    pub runner: Vec<String>,
    pub arguments: Vec<PathBuf>,
    pub environment: Vec<(String, OsString)>,
    /// For a project's own probe. Ours speak in frames.
    #[serde(skip)]
    pub lines: Option<LineProtocol>,
    pub sanitizer: Option<Sanitizer>,
    pub service: Option<Service>,
    /// A temporary folder to run it in.
    pub folder: PathBuf,
    /// A hash of the subject's files and flags that went into it, build files included.
    pub inputs: ContentId,
    /// Those files, relative to the subject.
    pub read: BTreeSet<String>,
    /// The code under test and all that it includes, relative to the subject.
    pub examined: BTreeSet<String>,
}
