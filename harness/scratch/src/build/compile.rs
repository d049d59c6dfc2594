//! Compiling one unit, or finding that it was compiled before.
//!
//! A record is keyed by the command and the sources. It lists each earlier result with the files
//! that it read, so a result serves any tree in which those files are the same.

use super::paths::{lies_within, normalized};
use super::{PROBE, Project, SUBJECT, Unit};
use crate::{ContentId, Error, IoContext, Manifest, Result};
use serde::{Deserialize, Serialize};
use std::collections::HashSet;
use std::fs;

/// Results kept for one key: one for each set of headers that it was recently compiled against.
const KEPT_RESULTS: usize = 32;

#[derive(Clone, Serialize, Deserialize)]
pub struct Object {
    pub id: ContentId,
    /// Paths in the build, and the absolute paths of system headers.
    pub dependencies: Vec<String>,
    fingerprint: ContentId,
}

pub fn key(project: &Project, unit: &Unit) -> ContentId {
    let folder = project.folder();
    let sources: Vec<_> = unit.sources.iter().map(|path| (path, folder.files.0.get(path))).collect();
    let is_native = unit.command.iter().any(|flag| flag.contains("=native"));
    let machine = is_native.then_some((&project.toolchain.cpu, &project.toolchain.cpu_features));
    ContentId::of_value(&("object", &project.toolchain.versions, machine, &unit.command, sources))
}

pub fn unit(project: &Project, unit: &Unit) -> Result<Vec<Object>> {
    let clash = ("sources apart", key(project, unit));
    let parts: Vec<Vec<String>> = match project.cache.recall(&clash).filter(|_| unit.sources.len() > 1) {
        Some(parts) => parts,
        None => match object(project, unit) {
            Err(Error::Build { log, .. }) if unit.sources.len() > 1 => apart(&unit.sources, &log),
            result => return result.map(|object| vec![object]),
        },
    };
    let mut objects = Vec::new();
    for sources in &parts {
        objects.extend(self::unit(project, &Unit { sources: sources.clone(), command: unit.command.clone() })?);
    }
    project.cache.remember(&clash, &parts)?;
    Ok(objects)
}

/// Sources that failed as one file, in smaller groups. Of two that clash, the compiler blames the later.
fn apart(sources: &[String], log: &str) -> Vec<Vec<String>> {
    let errors: Vec<&str> = log.lines().filter(|line| line.contains("error:")).collect();
    let is_blamed = |source: &String| {
        let place = format!("{}:", source.trim_start_matches(SUBJECT));
        errors.iter().any(|line| line.contains(&place))
    };
    let (blamed, rest): (Vec<_>, Vec<_>) = sources.iter().cloned().partition(is_blamed);
    if blamed.is_empty() || rest.is_empty() {
        return sources.chunks(sources.len().div_ceil(2)).map(Vec::from).collect();
    }
    vec![blamed, rest]
}

/// What an earlier compilation of the unit recorded, if it read the same files. The object itself may be gone.
pub fn known(project: &Project, unit: &Unit) -> Option<Object> {
    source(project, unit).ok()?;
    current(project, &project.cache.recall::<Vec<_>>(&key(project, unit))?).next().cloned()
}

fn current<'a>(project: &Project, known: &'a [Object]) -> impl Iterator<Item = &'a Object> {
    known.iter().filter(|object| fingerprint(&project.folder().files, &object.dependencies) == object.fingerprint)
}

/// The one file to give the compiler.
fn source(project: &Project, unit: &Unit) -> Result<String> {
    if let [only] = &unit.sources[..] {
        return Ok(only.clone());
    }
    let text: String = unit.sources.iter().map(|path| format!("#include \"../{path}\"\n")).collect();
    project.add_named_by_content("together", "cpp", &text)
}

fn object(project: &Project, unit: &Unit) -> Result<Object> {
    let (cache, key) = (project.cache, key(project, unit));
    let source = source(project, unit)?;
    let _lock = cache.lock(&key)?;
    let mut known: Vec<Object> = cache.recall(&key).unwrap_or_default();
    if let Some(object) = current(project, &known).find(|object| cache.has(object.id)) {
        return Ok(object.clone());
    }

    let (output, depfile) = (format!("{key}.o"), format!("{key}.d"));
    let ending = ["-MD", "-MF", &depfile, "-o", &output, "-c", &source].map(String::from);
    project.run(&[&unit.command[..], &ending].concat())?;
    let top = project.path()?;
    let dependencies = parse_depfile(&fs::read_to_string(top.join(&depfile)).at(top.join(&depfile))?);
    if let Some(path) = dependencies.iter().find(|path| !path.starts_with('/') && !lies_within(&top, path)) {
        let first_error = format!("{path} lies behind a link that leaves the source, so its content is unknown");
        return Err(Error::Build { first_error, log: String::new() });
    }
    let fingerprint = fingerprint(&project.folder().files, &dependencies);
    let object = Object { id: cache.adopt(&top.join(output))?, dependencies, fingerprint };
    known.insert(0, object.clone());
    known.truncate(KEPT_RESULTS);
    cache.remember(&key, &known)?;
    Ok(object)
}

/// Hashes every file of the build that has a dependency's name, wherever it lies: a new header that
/// shadows an old one must count. System headers go by size and time.
fn fingerprint(files: &Manifest, dependencies: &[String]) -> ContentId {
    fn name(path: &str) -> &str {
        path.rsplit('/').next().unwrap_or(path)
    }
    let names: HashSet<&str> = dependencies.iter().map(|path| name(path)).collect();
    let (system, own): (Vec<_>, Vec<_>) = dependencies.iter().partition(|path| path.starts_with('/'));
    // A file that was reached through a link is not in the list under that path, so then all files count.
    let is_direct = |path: &&String| files.0.get(*path).is_some_and(|entry| entry.kind == crate::Kind::File);
    let all_direct = own.iter().all(is_direct);
    let stamp = |path: &String| fs::metadata(path).ok().map(|data| (data.len(), data.modified().ok()));
    let stamps: Vec<_> = system.into_iter().map(stamp).collect();
    // A unit that reads nothing of the subject's has none of its folders on its include path.
    let is_ours = own.iter().all(|path| path.starts_with(PROBE));
    let counts = |path: &str| (!all_direct || names.contains(name(path))) && (!is_ours || path.starts_with(PROBE));
    ContentId::of_value(&(files.filtered(counts), stamps))
}

/// The prerequisites of a make rule, without `.` and `..` in relative paths.
fn parse_depfile(text: &str) -> Vec<String> {
    let prerequisites = text.split_once(": ").map_or("", |(_, rest)| rest).replace("\\\n", " ");
    // Make has the shell's backslashes, but no quotes.
    let prerequisites = prerequisites.replace('\'', "\\'").replace('"', "\\\"").replace("$$", "$");
    shlex::Shlex::new(&prerequisites).map(|path| if path.starts_with('/') { path } else { normalized(&path) }).collect()
}

#[test]
fn a_quote_in_a_dependency_is_part_of_its_name() {
    let rule = "a.o: /o'b/x.h \\\n subject/./a\\ b.h /o'b/\"$$.h\n";
    assert_eq!(parse_depfile(rule), ["/o'b/x.h", "subject/a b.h", "/o'b/\"$.h"]);
}
