//! What a suite asks to have built.

use super::Sanitizer;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    /// Code that the suite examines, compiled exactly as the subject would.
    UnderTest,
    /// Our own code.
    Probe,
    /// Code of the subject that only has to be there.
    Support,
}

/// One run of the compiler.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Unit {
    /// Several sources are compiled as one file, or in smaller groups if they clash.
    pub sources: Vec<String>,
    /// The compiler and its flags.
    pub command: Vec<String>,
}

impl Unit {
    pub(super) fn is_optimised(&self) -> bool {
        self.command.iter().rfind(|flag| flag.starts_with("-O")).is_some_and(|flag| flag != "-O0")
    }
}

/// How to build and start one probe.
#[derive(Clone, Default)]
pub struct Recipe {
    /// Our files, by their name in [`PROBE`](super::PROBE).
    pub files: Vec<(&'static str, Vec<u8>)>,
    pub units: Vec<(Role, Unit)>,
    /// Each becomes a shared library, whose path the probe is given after its other arguments.
    pub plugins: Vec<Unit>,
    /// Prebuilt libraries of the subject, by their path in the build.
    pub libraries: Vec<String>,
    /// The sources behind those libraries that count as examined, relative to the subject.
    pub library_sources: Vec<String>,
    /// Sources beside the code under test that are about something else, so that none of it moves there.
    pub unrelated: BTreeSet<String>,
    /// What else decides the probe's results, such as the device that it opens.
    pub variant: Option<String>,
    /// Link it with its symbols and line table, and to run at the addresses that they give.
    pub keeps_addresses: bool,
    /// A sanitized build looks for races in it, and not for bad addresses.
    pub is_threaded: bool,
    /// Set by the build, on a platform that is sanitized.
    pub sanitizer: Option<Sanitizer>,
    /// Files of ours that the probe is given as arguments.
    pub arguments: Vec<&'static str>,
    pub environment: Vec<(&'static str, OsString)>,
    /// The compiler and flags of each source that only [`Project::configure_target`](super::Project::configure_target) knows.
    pub more_commands: BTreeMap<String, Vec<String>>,
    pub service: Option<Service>,
}

/// A program of the subject's own, which a suite starts and talks to in place of a probe.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Service {
    /// Its path in the build, if the subject has it ready-made.
    pub prebuilt: Option<String>,
    /// What a probe would announce.
    pub features: BTreeSet<String>,
}

impl Recipe {
    pub(super) fn prebuilt(&self) -> Option<&str> {
        self.service.as_ref()?.prebuilt.as_deref()
    }
}
