//! Cached builds of probes against a subject's own code and flags.
//!
//! A build happens in a folder with three parts: `subject/`, `cmake/` (what configuring generates)
//! and `probe/`. Tools run there with relative paths, so results do not depend on where it is.

mod compile;
mod configure;
mod generated;
mod inputs;
mod link;
mod paths;
mod platform;
mod sanitize;
mod shared;
mod target;
mod toolchain;
mod trace;
mod widen;

pub use configure::{Project, configuration_id};
pub use inputs::Inputs;
pub use paths::{is_build_file, is_c_family, normalized};
pub use platform::{ModelFile, Platform};
pub use sanitize::{Sanitizer, SourcePlace, Symbols};
pub use shared::Linkage;
pub use target::Target;
pub use toolchain::{HOST, Toolchain};
pub use trace::{Function, Line, Traced};

use crate::{Cache, ContentId, Entry, Error, IoContext, Kind, Manifest, Result};
use compile::Object;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::ffi::OsString;
use std::path::PathBuf;
use std::process::Output;
use std::sync::Mutex;
use std::time::Duration;

/// The subject's folder in a build.
pub const SUBJECT: &str = "subject/";
/// The folder of a recipe's own files in a build.
pub const PROBE: &str = "probe/";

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
    fn is_optimised(&self) -> bool {
        self.command.iter().rfind(|flag| flag.starts_with("-O")).is_some_and(|flag| flag != "-O0")
    }
}

/// How to build and start one probe.
#[derive(Clone, Default)]
pub struct Recipe {
    /// Our files, by their name in [`PROBE`].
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
    /// The compiler and flags of each source that only [`Project::configure_target`] knows.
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
    fn prebuilt(&self) -> Option<&str> {
        self.service.as_ref()?.prebuilt.as_deref()
    }
}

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

/// Builds several probes on all cores, compiling what they share once. `progress` gets (done, total).
pub fn build_all(
    requests: &[(&Project, &Recipe)],
    progress: &(dyn Fn(usize, usize) + Sync),
) -> Vec<Result<Executable>> {
    let recipes = Vec::from_iter(requests.iter().map(|(project, recipe)| {
        if project.toolchain.platform.sanitized { Cow::Owned(recipe.sanitized()) } else { Cow::Borrowed(*recipe) }
    }));
    let requests = &Vec::from_iter(requests.iter().zip(&recipes).map(|((project, _), recipe)| (*project, &**recipe)));
    let prepared: Vec<Result<()>> = requests.iter().map(|(project, recipe)| project.add_files(&recipe.files)).collect();
    let jobs = schedule(requests);
    let (done, broken) = (Mutex::new(0), Mutex::new(HashSet::new()));
    jobs.iter().par_bridge().for_each(|(project, unit)| {
        // This pass only fills the cache. A failure is met again below, in an order that does not depend on timing.
        if !broken.lock().expect("no panics under the lock").contains(&project.id)
            && compile::unit(project, unit).is_err()
        {
            broken.lock().expect("no panics under the lock").insert(project.id);
        }
        let mut done = done.lock().expect("no panics under the lock");
        *done += 1;
        progress(*done, jobs.len());
    });
    let finish = |((project, recipe), prepared): (&(&Project, &Recipe), Result<()>)| {
        prepared.and_then(|()| assemble(project, recipe))
    };
    requests.par_iter().zip(prepared).map(finish).collect()
}

/// The longest jobs first. A job whose twin on another side may serve it goes last, so that no core waits.
fn schedule<'a>(requests: &[(&'a Project<'a>, &'a Recipe)]) -> Vec<(&'a Project<'a>, &'a Unit)> {
    let (mut listed, mut keys, mut jobs) = (HashSet::new(), HashSet::new(), Vec::new());
    for &(project, recipe) in requests {
        for (_, unit) in recipe.units.iter().filter(|(_, unit)| listed.insert((project.id, unit))) {
            let has_twin = !keys.insert(compile::key(project, unit));
            jobs.push((has_twin, std::cmp::Reverse(project.size_of(&unit.sources)), project, unit));
        }
    }
    jobs.sort_by_key(|(has_twin, size, ..)| (*has_twin, *size));
    jobs.into_iter().map(|(.., project, unit)| (project, unit)).collect()
}

fn assemble(project: &Project, recipe: &Recipe) -> Result<Executable> {
    // The linker keeps the first copy of an inline function, and the optimised copies should win.
    let mut units: Vec<&(Role, Unit)> = recipe.units.iter().collect();
    units.sort_by_key(|(role, _)| *role);
    let mut objects: Vec<(Role, Object)> = Vec::new();
    for (role, unit) in units {
        objects.extend(compile::unit(project, unit)?.into_iter().map(|object| (*role, object)));
    }
    let ids: Vec<ContentId> = objects.iter().map(|(_, object)| object.id).collect();
    let path = match recipe.prebuilt() {
        Some(program) => project.runnable(program)?,
        None => project.cache.blob_path(link::link(project, &ids, recipe)?),
    };

    let Inputs { id: inputs, read } = Inputs::of(project, recipe, objects.iter().map(|(_, object)| object));
    let examined =
        objects.iter().filter(|(role, _)| *role == Role::UnderTest).flat_map(|(_, object)| &object.dependencies);
    let examined = examined.chain(&recipe.libraries).filter_map(|path| Some(path.strip_prefix(SUBJECT)?.to_owned()));
    let arguments = recipe.arguments.iter().filter_map(|name| project.blob_path(&format!("{PROBE}{name}")));
    let plugins = recipe.plugins.iter().map(|unit| link::plugin(project, unit)).collect::<Result<Vec<_>>>()?;
    Ok(Executable {
        path,
        arguments: arguments.chain(plugins.into_iter().map(|id| project.cache.blob_path(id))).collect(),
        environment: recipe.environment.iter().map(|(name, value)| ((*name).into(), value.clone())).collect(),
        lines: None,
        sanitizer: recipe.sanitizer,
        service: recipe.service.clone(),
        folder: project.cache.run_folder().to_owned(),
        inputs,
        read,
        examined: examined.chain(recipe.library_sources.iter().cloned()).collect(),
        runner: project.toolchain.runner.clone(),
    })
}

/// The files of one build. They reach the disk only when a tool has to run.
#[derive(Default)]
struct Folder {
    files: Manifest,
    /// Where it is, and what has been written there.
    on_disk: Option<(PathBuf, Manifest)>,
}

impl Folder {
    fn add(&mut self, path: String, content: &[u8], cache: &Cache) -> Result<()> {
        self.files.0.insert(path, Entry { kind: Kind::File, id: cache.store(content)? });
        Ok(())
    }

    fn path(&mut self, cache: &Cache) -> Result<PathBuf> {
        let (path, written) = match &mut self.on_disk {
            Some(on_disk) => on_disk,
            empty => empty.insert((cache.new_folder()?.canonicalize().at(cache.root())?, Manifest::default())),
        };
        let new = self.files.filtered(|path| !written.has(path));
        new.lay_out(cache, path)?;
        written.mount("", &new);
        Ok(path.clone())
    }
}

/// The error of a tool that failed is its first error line, with `context` lines after it.
fn succeeded(output: &Output, context: usize) -> Result<()> {
    if output.status.success() {
        return Ok(());
    }
    let log =
        String::from_utf8_lossy(&[&output.stderr[..], &output.stdout].concat()).replace(&format!("./{SUBJECT}"), "");
    let log = log.replace(SUBJECT, "");
    let is_error = |line: &&str| ["error:", "Error", "multiple definition"].iter().any(|mark| line.contains(mark));
    let start = log.lines().position(|line| is_error(&line)).unwrap_or(0);
    let lines: Vec<&str> =
        log.lines().skip(start).map(str::trim).filter(|line| !line.is_empty()).take(1 + context).collect();
    let first_error = if lines.is_empty() { format!("the tool ended with {}", output.status) } else { lines.join(" ") };
    Err(Error::of_ended_tool(output.status, first_error, log))
}
