//! The files that differ between the two sides.

use crate::file_kinds::is_prose;
use crate::sides::Resolved;
use crate::{acceptance, cmake_code, corpus};
use pinproof_core::c_tokens;
use pinproof_scratch::build::{is_c_family, is_cmake_script};
use pinproof_scratch::{Cache, Manifest};
use std::collections::BTreeSet;

pub struct Change<'a> {
    sides: &'a [Resolved; 2],
    /// Relative to the subject, wherever each side keeps it.
    pub in_subject: BTreeSet<String>,
    outside: BTreeSet<String>,
}

impl<'a> Change<'a> {
    /// Files that `is_policy` say how to audit, and are no part of the change.
    pub fn between(sides: &'a [Resolved; 2], is_policy: impl Fn(&str) -> bool) -> Self {
        let snapshots = sides.each_ref().map(|side| &side.snapshot);
        let inner = snapshots
            .map(|side| side.subject_folder.as_ref().map(|folder| side.files.below(folder)).unwrap_or_default());
        let outer = snapshots.map(|side| side.outside_subject());
        let changed = |[base, head]: [Manifest; 2]| {
            let paths = base.changed_paths(&head).into_iter().filter(|path| {
                ![acceptance::FOLDER, corpus::FOLDER].iter().any(|own| path.starts_with(own)) && !is_policy(path)
            });
            paths.map(str::to_owned).collect()
        };
        let (in_subject, mut outside): (BTreeSet<String>, BTreeSet<String>) = (changed(inner), changed(outer));
        // Trees do not keep modes, so only two commits can tell of those.
        if let (Some(repository), [Some(base), Some(head)]) =
            (snapshots[1].repository(), snapshots.map(|side| side.commit.as_ref()))
        {
            let is_unedited = |path: &String| snapshots[0].files.0.get(path) == snapshots[1].files.0.get(path);
            outside.extend(repository.mode_changes(base, head).into_iter().flatten().filter(is_unedited));
        }
        Self { sides, in_subject, outside }
    }

    pub fn in_head(&self, path_in_subject: &str) -> String {
        format!("{}{path_in_subject}", self.sides[1].snapshot.subject_folder.as_deref().unwrap_or_default())
    }

    /// Every changed file, by its path in head.
    pub fn in_project(&self) -> BTreeSet<String> {
        self.paths().into_iter().collect()
    }

    /// The text in base and in head of a file of the subject; empty where it is missing.
    pub fn texts(&self, path: &str, cache: &Cache) -> [String; 2] {
        self.sides.each_ref().map(|side| side.snapshot.subject.read_text(path, cache).unwrap_or_default())
    }

    /// What base calls a file of head.
    pub fn in_base(&self, path: &str) -> String {
        let [base, head] =
            self.sides.each_ref().map(|side| side.snapshot.subject_folder.as_deref().unwrap_or_default());
        let inner = path.strip_prefix(head).filter(|inner| self.in_subject.contains(*inner));
        inner.map_or_else(|| path.to_owned(), |inner| format!("{base}{inner}"))
    }

    /// Every changed file by its path in head, the subject's first.
    pub fn paths(&self) -> Vec<String> {
        self.in_subject.iter().map(|path| self.in_head(path)).chain(self.outside.iter().cloned()).collect()
    }

    /// Whether nothing changed but prose, and the comments and spacing of the subject's C, C++ and CMake.
    pub fn is_only_wording(&self, cache: &Cache) -> bool {
        let keeps_its_code = |path: &String| {
            let texts = self.sides.each_ref().map(|side| {
                let whole = format!("{}{path}", side.snapshot.subject_folder.as_deref()?);
                // Bytes that are not UTF-8 would all read alike.
                side.snapshot.read_text(&whole, cache).filter(|text| !text.contains(char::REPLACEMENT_CHARACTER))
            });
            let are_same_code = if is_c_family(path) { c_tokens::are_same_code } else { cmake_code::are_same_code };
            matches!(&texts, [Some(base), Some(head)] if are_same_code([base, head]))
        };
        let code = || self.in_subject.iter().filter(|path| !is_prose(path));
        self.outside.iter().all(|path| is_prose(path))
            && code().all(|path| is_c_family(path) || is_cmake_script(path))
            && code().all(keeps_its_code)
    }
}
