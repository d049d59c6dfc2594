//! From recipes to probes, on all cores.

use super::compile::{self, Object};
use super::{Executable, Inputs, PROBE, Project, Recipe, Role, SUBJECT, Unit, link};
use crate::{ContentId, Result};
use rayon::prelude::*;
use std::borrow::Cow;
use std::collections::HashSet;
use std::sync::Mutex;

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
