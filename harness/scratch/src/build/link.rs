//! Linking a probe from a part of the subject.
//!
//! Each symbol that the part lacks is defined inside a guard page. A call or a read faults there,
//! and the probe reports the symbol, so that the build can be widened.

use super::tool::succeeded;
use super::{Project, Recipe, Sanitizer, Unit, compile};
use crate::{ContentId, Result};
use regex::Regex;
use std::collections::BTreeSet;
use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

/// Must equal `slot_bytes` in unbuilt.h.
const SLOT_BYTES: usize = 256;
const PAGE_BYTES: usize = 1 << 16;

pub fn link(project: &Project, objects: &[ContentId], recipe: &Recipe) -> Result<ContentId> {
    let (cache, libraries) = (project.cache, &recipe.libraries);
    let library_ids: Vec<_> = libraries.iter().map(|path| project.folder().files.0.get(path).copied()).collect();
    let key =
        ContentId::of_value(&("program", &project.toolchain.versions, objects, libraries, library_ids, form(recipe)));
    let link = || link_with_guard_page(project, objects, recipe, &key.to_string());
    let program = cache.recall_or_make(&key, |program| cache.has(*program), link)?;
    // A cache may have been copied without its modes. If it is another user's, starting the program will tell.
    let _ = fs::set_permissions(cache.blob_path(program), Permissions::from_mode(0o755));
    Ok(program)
}

fn form(recipe: &Recipe) -> &'static str {
    if recipe.keeps_addresses { "-no-pie" } else { "-s" }
}

/// Links again for as long as the linker names new symbols.
fn link_with_guard_page(project: &Project, objects: &[ContentId], recipe: &Recipe, name: &str) -> Result<ContentId> {
    let (cache, libraries) = (project.cache, &recipe.libraries);
    let undefined = Regex::new(r"undefined (?:reference to [`']|symbol: )([\w.$]+)").expect("a valid pattern");
    let mut missing = BTreeSet::new();
    loop {
        let mut command = vec![project.toolchain.cxx.clone(), "-o".into(), name.into()];
        let inputs = objects.iter().copied().chain([guard_page(project, &missing)?]);
        command.extend(inputs.map(|id| cache.blob_path(id).to_string_lossy().into_owned()));
        command.extend(["-Wl,--start-group".to_owned()].into_iter().chain(libraries.iter().cloned()));
        command.push("-Wl,--end-group,--gc-sections,--no-demangle,--allow-shlib-undefined".into());
        let runtime = recipe.sanitizer.map_or("-fopenmp", Sanitizer::flag);
        command.extend([form(recipe), "-pthread", runtime, "-ldl"].map(String::from));
        // An emulator then needs no copy of the target's libraries.
        let is_static = project.toolchain.is_cross() && libraries.iter().all(|path| path.ends_with(".a"));
        command.extend(is_static.then(|| "-static".to_owned()));
        let (output, known) = (project.output_of(&command)?, missing.len());
        missing
            .extend(undefined.captures_iter(&String::from_utf8_lossy(&output.stderr)).map(|found| found[1].to_owned()));
        if output.status.success() || missing.len() == known {
            succeeded(&output, 0)?;
            return cache.adopt(&project.path()?.join(name));
        }
    }
}

/// A shared library of one unit.
pub fn plugin(project: &Project, unit: &Unit) -> Result<ContentId> {
    let (cache, object) = (project.cache, compile::unit(project, unit)?[0].id);
    let key = ContentId::of_value(&("plugin", &project.toolchain.versions, object));
    let link = || {
        let (name, object) = (key.to_string(), cache.blob_path(object).to_string_lossy().into_owned());
        project.run(&[&project.toolchain.c, "-shared", "-s", "-o", &name, &object].map(String::from))?;
        cache.adopt(&project.path()?.join(name))
    };
    cache.recall_or_make(&key, |library| cache.has(*library), link)
}

/// An object that defines `symbols` in a page of their own, and lists their names in the same order.
fn guard_page(project: &Project, symbols: &BTreeSet<String>) -> Result<ContentId> {
    let mut text = format!(".section .note.GNU-stack,\"\",%progbits\n.bss\n.balign {PAGE_BYTES}\n");
    text += ".globl pinproof_unbuilt\npinproof_unbuilt:\n";
    text.extend(symbols.iter().map(|name| format!(".globl {name}\n{name}: .zero {SLOT_BYTES}\n")));
    text += &format!(".balign {PAGE_BYTES}\n.globl pinproof_unbuilt_end\npinproof_unbuilt_end: .zero 1\n");
    text += ".section .rodata\n.globl pinproof_unbuilt_names\npinproof_unbuilt_names:\n";
    text.extend(symbols.iter().map(|name| format!(".asciz \"{name}\"\n")));
    text += ".byte 0\n";
    // The capital S has it preprocessed, which is when the compiler writes a depfile.
    let source = project.add_named_by_content("unbuilt", "S", &text)?;
    let unit = Unit { sources: vec![source], command: vec![project.toolchain.c.clone()] };
    Ok(compile::unit(project, &unit)?[0].id)
}
