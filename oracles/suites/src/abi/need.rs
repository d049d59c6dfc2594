//! Whether a change can reach the interface, told from the changed files alone.

use super::c::lex;
use super::definitions::{defined_in, lost};
use super::read::DEFAULTS_MARK;
use pinproof_core::{Need, Scene};
use pinproof_llama::{Llama, interface};
use pinproof_scratch::build::is_build_file;
use pinproof_scratch::source::Snapshot;
use pinproof_scratch::{Cache, Manifest, Result, Subject};
use std::collections::HashSet;

pub fn of(scene: &Scene) -> Result<Need> {
    if scene.sides.iter().all(|side| side.subject_folder.is_none()) {
        return Ok(Need::NotApplicable("neither side has llama.cpp".into()));
    }
    if scene.single_tree {
        return Ok(Need::NotApplicable("one tree has no interface to be compared with".into()));
    }
    let [base, head] = scene.sides.map(inputs);
    let changed = base.changed_paths(&head);
    let is_direct =
        |path: &&&str| interface::is_public_header(path) || is_build_file(path) || interface::is_library(path);
    let direct =
        changed.iter().find(is_direct).or_else(|| changed.iter().find(|path| interface::is_library_header(path)));
    if let Some(path) = direct {
        return Ok(Need::Due(format!("{path} changed")));
    }
    let is_source = |path: &str| changed.contains(path) && interface::is_library_source(path);
    let [base, head] = [texts(scene.sides[0], is_source, scene.cache)?, texts(scene.sides[1], is_source, scene.cache)?];
    let is_default = |name: &&str| name.contains(DEFAULTS_MARK);
    let [base_texts, head_texts] =
        [&base, &head].map(|side| side.iter().map(|(_, text)| text.clone()).collect::<Vec<_>>());
    let headers = if base.is_empty() && head.is_empty() {
        Vec::new()
    } else {
        texts(scene.sides[1], interface::is_public_header, scene.cache)?
    };
    let code: Vec<_> = headers.iter().flat_map(|(_, text)| lex(text, 1).code).collect();
    let public: HashSet<&str> = code.windows(2).filter(|pair| pair[1].text == "(").map(|pair| pair[0].text).collect();
    let defines_defaults =
        |text: &str| defined_in(text).into_iter().filter(is_default).any(|name| public.contains(name));
    if let Some((path, _)) = head.iter().chain(&base).find(|(_, text)| defines_defaults(text)) {
        return Ok(Need::Due(format!("{path} changed, which defines defaults")));
    }
    let wanted = |name: &str, arity| (name.contains('_') && public.contains(name)).then_some(arity);
    Ok(match lost(&base_texts, &head_texts, wanted).first() {
        Some((name, _)) => Need::Due(format!("the definition of {name} left its file")),
        None => Need::Unchanged("no public header, build file or source of defaults changed".into()),
    })
}

fn inputs(side: &Snapshot) -> Manifest {
    side.subject_folder.as_ref().map(|folder| Llama.build_inputs(side.files.below(folder))).unwrap_or_default()
}

/// Files of the subject, each with its path there.
fn texts(side: &Snapshot, is_wanted: impl Fn(&str) -> bool, cache: &Cache) -> Result<Vec<(String, String)>> {
    let Some(folder) = &side.subject_folder else { return Ok(Vec::new()) };
    let files = side.copy(|path| path.strip_prefix(folder).is_some_and(&is_wanted), cache)?.below(folder);
    let read = |(path, entry): (String, pinproof_scratch::Entry)| {
        Ok((path, String::from_utf8_lossy(&cache.read(entry.id)?).into_owned()))
    };
    files.0.into_iter().map(read).collect()
}
