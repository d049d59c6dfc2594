//! `abi`: the public headers and defaults of both sides, declaration by declaration.

mod c;
mod change;
mod compare;
mod definitions;
mod differences;
mod need;
mod read;
mod report;
mod surface;
mod tags;
mod typing;
mod uses;

use change::Breaks;
use pinproof_core::{Inspected, Inspection, Need, Scene};
use pinproof_llama::interface;
use pinproof_scratch::{Error, Result};
use std::collections::{BTreeMap, BTreeSet};
use surface::{Declaration, Shape, Surface, file_name};

const NAME: &str = "abi";
const SIDES: [&str; 2] = ["base", "head"];

pub struct Abi;

impl Inspection for Abi {
    fn name(&self) -> &'static str {
        NAME
    }

    fn builds(&self) -> bool {
        true
    }

    fn need(&self, scene: &Scene) -> Result<Need> {
        need::of(scene)
    }

    fn inspect(&self, scene: &Scene) -> Result<Inspected> {
        scene.progress.stage("abi: reading the headers", 0);
        let (base, head) = rayon::join(|| surface_of(scene, 0), || surface_of(scene, 1));
        let mut surfaces = [base?, head?];
        let failure =
            (0..2).filter(|side| scene.sides[*side].subject_folder.is_some()).find_map(|side| canary(&surfaces, side));
        let mut caveats = drop_incomparable(&mut surfaces);
        let retagged = tags::align(&mut surfaces);
        let [base, head] = &surfaces;
        let (differing, cases) = differences::between(base, head, &undefined(scene, base, head)?, &retagged);
        let findings = report::findings(&differing, base, scene.sides[1], scene.cache)?;

        caveats.extend(head.declarations.iter().filter_map(|found| match &found.shape {
            Shape::Defaults(Err(ending)) => {
                Some(format!("{} {ending} on head, so its defaults are unknown", found.name))
            }
            _ => None,
        }));
        let examined = examined(scene, base, head, !findings.is_empty());
        let mut counts = BTreeMap::new();
        head.declarations.iter().for_each(|found| *counts.entry(found.shape.kind().to_owned()).or_default() += 1);
        let silent = differing.iter().filter(|differing| differing.breaks() == Breaks::Silently);
        counts.insert("silent breaks".into(), silent.count() as u64);
        Ok(Inspected { findings, cases, counts, caveats, failure, examined, ..Inspected::default() })
    }
}

fn surface_of(scene: &Scene, side: usize) -> Result<Surface> {
    if scene.sides[side].subject_folder.is_none() {
        return Ok(Surface::default());
    }
    read::surface(&scene.sides[side].subject, scene.toolchain, scene.cache).map_err(|error| match error {
        Error::Build { first_error, log } => {
            Error::Build { first_error: format!("{}: {first_error}", SIDES[side]), log }
        }
        other => other,
    })
}

/// What any llama.cpp must show, so that a reading which is broken on both sides cannot pass.
fn canary(surfaces: &[Surface; 2], side: usize) -> Option<String> {
    let own = || surfaces[side].declarations.iter().filter(|found| found.name.starts_with("llama_"));
    let lacks = |kind: &str| !own().any(|found| found.shape.kind() == kind);
    let problem = if lacks("function") {
        "no llama_* function was found in its headers".into()
    } else if !lacks("defaults") && !own().any(|found| matches!(found.shape, Shape::Defaults(Ok(_)))) {
        "none of its functions of defaults could be run".into()
    } else {
        // A new backend may need a development kit that this machine lacks.
        let is_newly_unread = |(path, _): &(&String, &String)| {
            let is_owed = surfaces[0].residues.contains_key(*path) || !interface::is_backend_header(path);
            side == 1 && !surfaces[0].unread.contains_key(*path) && is_owed
        };
        surfaces[side].unread.iter().find(is_newly_unread)?.1.clone()
    };
    Some(format!("{}: {problem}", SIDES[side]))
}

/// Leaves out the headers that one side cannot show, and says which. An install prefix has only some.
fn drop_incomparable(surfaces: &mut [Surface; 2]) -> Vec<String> {
    let names = |surface: &Surface| -> BTreeSet<String> {
        surface.declarations.iter().map(|found| file_name(&found.header).to_owned()).collect()
    };
    let mut dropped: BTreeSet<String> =
        surfaces.iter().flat_map(|side| side.unread.keys()).map(|path| file_name(path).to_owned()).collect();
    let prefixes: Vec<usize> = (0..2).filter(|side| surfaces[*side].unexported.is_some()).collect();
    if let [prefix] = prefixes[..] {
        dropped.extend(&names(&surfaces[1 - prefix]) - &names(&surfaces[prefix]));
    }
    surfaces.iter_mut().for_each(|side| side.declarations.retain(|found| !dropped.contains(file_name(&found.header))));
    dropped
        .iter()
        .map(|name| format!("{name} was not compared: one side lacks it, or it does not compile here"))
        .collect()
}

/// The symbols that base provides, and head only declares.
fn undefined(scene: &Scene, base: &Surface, head: &Surface) -> Result<BTreeSet<String>> {
    let trees = scene.sides.map(|side| &side.subject);
    match (&base.unexported, &head.unexported) {
        (Some(before), Some(now)) => return Ok(now - before),
        (None, None) => {}
        _ => return Ok(BTreeSet::new()),
    }
    let key = ("abi definitions", read::version(), trees.map(|tree| tree.files.id()));
    if let Some(known) = scene.cache.recall(&key) {
        return Ok(known);
    }
    let changed = trees[0].files.changed_paths(&trees[1].files);
    let texts = |side: usize, is_changed: bool| {
        let paths = trees[side].files.paths().filter(|path| interface::is_library_source(path));
        let changed = &changed;
        paths
            .filter(move |path| changed.contains(path) == is_changed)
            .filter_map(move |path| trees[side].read_text(path, scene.cache))
    };
    let declared = [base, head].map(Surface::by_key);
    let arity = |side: usize, name: &str| match &declared[side].get(&(name, "function"))?.shape {
        Shape::Symbol { of, .. } => Some(of.call.as_ref()?.parameters.len()),
        _ => None,
    };
    let [before, now] = [0, 1].map(|side| texts(side, true).collect::<Vec<_>>());
    let mut lost = definitions::lost(&before, &now, |name, had| arity(1, name).filter(|_| arity(0, name) == Some(had)));
    if !lost.is_empty() {
        texts(1, false).for_each(|text| definitions::strike_defined(&mut lost, &text));
    }
    let lost: BTreeSet<String> = lost.into_iter().map(|(name, _)| name).collect();
    scene.cache.remember(&key, &lost).map(|()| lost)
}

/// The changed files in which nothing differs but the declarations, and those stand under the same conditions.
fn examined(scene: &Scene, base: &Surface, head: &Surface, has_findings: bool) -> BTreeSet<String> {
    let old = base.by_key();
    let before = |found: &Declaration| old.get(&(found.name.as_str(), found.shape.kind())).copied();
    let pairs = head.declarations.iter().filter_map(|found| Some([before(found)?, found]));
    let moved: BTreeSet<&str> = pairs
        .filter(|[old, new]| old.conditions != new.conditions)
        .flatten()
        .map(|found| found.header.as_str())
        .collect();
    let is_judged = |path: &&str| {
        head.residues.get(*path).is_some_and(|now| base.residues.get(*path) == Some(now)) && !moved.contains(path)
    };
    let [old_files, new_files] = scene.sides.map(|side| &side.subject.files);
    let folder = scene.sides[1].subject_folder.as_deref().unwrap_or_default();
    let (judged, others): (Vec<&str>, Vec<&str>) = old_files.changed_paths(new_files).into_iter().partition(is_judged);
    // A reworded comment must not pass for an examination of the code that changed with it.
    let judged = if has_findings || others.is_empty() { judged } else { Vec::new() };
    judged.into_iter().map(|path| format!("{folder}{path}")).collect()
}
