//! Programs of the subject's own, which its usual configuration leaves out.

use super::Project;
use super::paths::lies_within;
use crate::{Error, IoContext, Result};
use serde::Serialize;
use std::collections::BTreeMap;
use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

/// A CMake target, and the options that make it exist.
#[derive(Clone, Copy, Serialize)]
pub struct Target {
    pub name: &'static str,
    pub options: &'static [&'static str],
}

impl Project<'_> {
    /// The compiler and flags of each source that the target's options add. What it generates joins the build.
    pub fn configure_target(&self, target: Target) -> Result<BTreeMap<String, Vec<String>>> {
        let mut configuration = self.configuration(Some(target))?;
        let mut folder = self.folder();
        let new = configuration.generated.filtered(|path| !folder.files.has(path));
        folder.files.mount("", &new);
        configuration.commands.retain(|source, _| self.command(source).is_none());
        Ok(configuration.commands)
    }

    /// Runs the steps that the subject's build takes before it compiles the target, such as embedding files. If one
    /// fails, the compiler will name what is missing, unless the recipe does without it. What a failing machine left
    /// half done must not be kept.
    pub(super) fn generate_sources(&self, folder: &str, target: Target) -> Result<()> {
        let plan = self.path()?.join(folder).join("build.ninja");
        fs::write(&plan, without_waits_for_libraries(&fs::read_to_string(&plan).at(&plan)?)).at(&plan)?;
        let before_objects = format!("cmake_object_order_depends_target_{}", target.name);
        match self.run(&["ninja", "-C", folder, "-j1", "-k0", &before_objects].map(String::from)) {
            Err(Error::Build { .. }) => Ok(()),
            result => result,
        }
    }

    /// Where a ready-made program of the subject can be started. Trees do not keep modes.
    pub(super) fn runnable(&self, program: &str) -> Result<PathBuf> {
        let top = self.path()?;
        let path = top.join(program);
        if !lies_within(&top, program) {
            return Err(Error::Source(format!("{program} is a link that leaves its source")));
        }
        fs::set_permissions(&path, Permissions::from_mode(0o755)).at(&path)?;
        Ok(path)
    }
}

/// CMake orders a target's own steps after all that it links, so embedding a file would build the whole subject.
fn without_waits_for_libraries(plan: &str) -> String {
    let is_library = |name: &str| name.ends_with(".a") || name.ends_with(".so") || name.contains(".so.");
    let line = |line: &str| match line.split_once(" || ").filter(|(step, _)| step.contains(": CUSTOM_COMMAND")) {
        Some((step, waits)) => {
            format!("{step} || {}\n", Vec::from_iter(waits.split(' ').filter(|name| !is_library(name))).join(" "))
        }
        None => format!("{line}\n"),
    };
    plan.lines().map(line).collect()
}

#[test]
fn a_generated_file_waits_for_its_tools_and_for_no_library() {
    let plan = "build a.hpp: CUSTOM_COMMAND a libb.so || bin/libc.so.0 tool libd.a\nbuild e: LINK f || libd.a\n";
    assert_eq!(without_waits_for_libraries(plan), plan.replace("bin/libc.so.0 tool libd.a", "tool"));
}
