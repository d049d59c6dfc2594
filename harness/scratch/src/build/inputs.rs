//! Which of the subject's files a probe is built from.

use super::compile::{self, Object};
use super::{PROBE, Project, Recipe, Role, SUBJECT, Unit, is_build_file};
use crate::{ContentId, Result};
use rayon::prelude::*;
use std::collections::{BTreeSet, HashSet};

pub struct Inputs {
    /// A hash of those files and of the flags, build files included.
    pub id: ContentId,
    /// Relative to the subject.
    pub read: BTreeSet<String>,
}

impl Inputs {
    /// Asks the compiler what each unit includes, which takes a fraction of compiling it.
    pub fn find(project: &Project, recipe: &Recipe) -> Result<Self> {
        project.add_files(&recipe.files)?;
        let objects = |(_, unit): &(Role, Unit)| match compile::known(project, unit) {
            Some(object) => Ok(vec![object]),
            None => {
                compile::unit(project, &Unit { command: [&unit.command[..], &["-M".into()]].concat(), ..unit.clone() })
            }
        };
        let objects = recipe.units.par_iter().map(objects).collect::<Result<Vec<_>>>()?;
        Ok(Self::of(project, recipe, objects.iter().flatten()))
    }

    pub(super) fn of<'a>(project: &Project, recipe: &'a Recipe, objects: impl Iterator<Item = &'a Object>) -> Self {
        let read = objects.flat_map(|object| &object.dependencies).chain(&recipe.libraries);
        let read: HashSet<&str> = read.map(String::as_str).chain(recipe.prebuilt()).collect();
        let is_input = |path: &str| !path.starts_with(PROBE) && (read.contains(path) || is_build_file(path));
        let files = project.folder().files.filtered(is_input);
        // Without the compiler's own path, which differs between machines.
        let flags: Vec<_> = recipe
            .units
            .iter()
            .filter(|(role, _)| *role == Role::UnderTest)
            .map(|(_, unit)| &unit.command[1..])
            .collect();
        let more = project.toolchain.platform.foreign_architecture().into_iter().chain(recipe.variant.as_deref());
        Self {
            id: more.fold(ContentId::of_value(&(&files, flags)), |id, part| ContentId::of_value(&(id, part))),
            read: files.below(SUBJECT).0.into_keys().chain(recipe.library_sources.iter().cloned()).collect(),
        }
    }
}
