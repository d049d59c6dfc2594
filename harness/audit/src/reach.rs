//! What changed between the trees, and how much of it the suites examined.

use crate::sides::{Resolved, Tree};
use crate::traced_reach::{Reach, own_lines};
use crate::{acceptance, corpus};
use pinproof_core::c_tokens::are_same_code;
use pinproof_fuzz::OwnLines;
use pinproof_scratch::build::{Executable, is_c_family};
use pinproof_scratch::{Cache, Manifest};
use regex::Regex;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeSet, HashSet};
use std::path::Path;

const PROSE_EXTENSIONS: &[&str] = &["md", "rst", "adoc", "png", "jpg", "jpeg", "gif", "svg", "pdf"];
const PROSE_NAMES: &[&str] =
    &["README", "LICENSE", "LICENCE", "COPYING", "NOTICE", "AUTHORS", "CHANGELOG", "CODEOWNERS", "PKG-INFO"];

pub struct Change<'a> {
    sides: &'a [Resolved; 2],
    /// Relative to the subject, wherever each side keeps it.
    pub in_subject: BTreeSet<String>,
    outside: BTreeSet<String>,
}

/// How much of a change some checks examined.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Coverage {
    /// The changed files that were examined whole, by their paths in head.
    pub files: BTreeSet<String>,
    /// Some changed code was examined, if only a part of a file.
    pub has_run_some: bool,
}

impl Coverage {
    pub fn add(&mut self, other: Self) {
        self.files.extend(other.files);
        self.has_run_some |= other.has_run_some;
    }

    /// The changed files that were not examined.
    pub fn left_of(&self, mut changed: Vec<String>) -> Vec<String> {
        changed.retain(|path| !self.files.contains(path));
        changed
    }

    /// Code changed that nothing examined, and none changed that something did.
    pub fn misses_all(&self, left: &[String]) -> bool {
        !self.has_run_some && left.iter().any(|path| !is_prose(path))
    }

    /// For checks whose word on a file is a word on code.
    pub fn of(files: BTreeSet<String>) -> Self {
        Self { has_run_some: files.iter().any(|path| !is_prose(path)), files }
    }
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

    /// What a suite examined that ran these probes to its end. Of a file that was not traced, a header counts only if
    /// it is an examined source's own: most of any other is about other code.
    pub fn examined_by(&self, probes: &[Executable; 2], traced: Reach) -> Coverage {
        let read = || probes.iter().flat_map(|probe| &probe.examined);
        let stem = |path: &str| Path::new(path).with_extension("");
        let own: HashSet<_> =
            read().filter(|path| !path.ends_with(".h") && !path.ends_with(".hpp")).map(|path| stem(path)).collect();
        let is_traced = |path: &String| traced.examined.contains(path) || traced.missed.contains_key(path);
        let whole: BTreeSet<String> =
            read().filter(|path| own.contains(&stem(path)) && !is_traced(path)).cloned().collect();
        let has_run_some = traced.has_run_some || !whole.is_disjoint(&self.in_subject);
        let files = whole.iter().chain(&traced.examined).filter(|path| self.in_subject.contains(*path));
        Coverage { files: files.map(|path| self.in_head(path)).collect(), has_run_some }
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

    pub fn is_unexamined(&self, coverage: &Coverage, cache: &Cache) -> bool {
        coverage.misses_all(&coverage.left_of(self.paths())) && !self.is_only_wording(cache)
    }

    /// Whether nothing changed but prose, and the comments and spacing of the subject's C and C++.
    pub fn is_only_wording(&self, cache: &Cache) -> bool {
        let keeps_its_code = |path: &String| {
            let texts = self.sides.each_ref().map(|side| {
                let whole = format!("{}{path}", side.snapshot.subject_folder.as_deref()?);
                // Bytes that are not UTF-8 would all read alike.
                side.snapshot.read_text(&whole, cache).filter(|text| !text.contains(char::REPLACEMENT_CHARACTER))
            });
            matches!(&texts, [Some(base), Some(head)] if are_same_code([base, head]))
        };
        let code = || self.in_subject.iter().filter(|path| !is_prose(path));
        self.outside.iter().all(|path| is_prose(path))
            && code().all(|path| is_c_family(path))
            && code().all(keeps_its_code)
    }

    fn examined<'b>(&'b self, probes: &'b [Executable; 2]) -> impl Iterator<Item = &'b String> {
        self.in_subject.iter().filter(|path| probes.iter().any(|probe| probe.examined.contains(*path)))
    }

    /// The changed lines of base and of head, in the files that these probes examine.
    pub fn own_lines(&self, probes: &[Executable; 2], cache: &Cache) -> [OwnLines; 2] {
        [0, 1].map(|side| {
            let lines = |path: &String| {
                let mut texts = self.texts(path, cache);
                texts.swap(side, 1);
                (path.clone(), own_lines(&texts))
            };
            self.examined(probes).map(lines).collect()
        })
    }

    /// The numbers in those lines.
    pub fn constants(&self, probes: &[Executable; 2], cache: &Cache) -> Vec<f64> {
        numbers_that_differ(self.examined(probes).map(|path| self.texts(path, cache)))
    }

    /// The same for the files of a project's suite.
    pub fn constants_in(&self, trees: [&Tree; 2], is_own: impl Fn(&str) -> bool, cache: &Cache) -> Vec<f64> {
        let text = |tree: &Tree, path: &str| String::from_utf8(cache.read(tree.whole.0.get(path)?.id).ok()?).ok();
        let paths = self.in_project().into_iter().filter(|path| is_own(path) && !is_prose(path));
        numbers_that_differ(paths.map(|path| trees.map(|tree| text(tree, &path).unwrap_or_default())))
    }
}

fn numbers_that_differ(files: impl Iterator<Item = [String; 2]>) -> Vec<f64> {
    numbers_in(files.flat_map(|texts| {
        let [base, head] = texts.each_ref().map(|text| text.lines().map(str::trim).collect::<HashSet<_>>());
        base.symmetric_difference(&head).map(|line| (*line).to_owned()).collect::<Vec<_>>()
    }))
}

pub fn numbers_in(lines: impl Iterator<Item = String>) -> Vec<f64> {
    let number = Regex::new(r"\b(?:0x([[:xdigit:]]+)|(\d+(?:_\d+)*(?:\.\d+)?(?:e-?\d+)?))").expect("a valid pattern");
    let mut constants = Vec::new();
    for line in lines {
        for found in number.captures_iter(&line) {
            let hex = found.get(1).and_then(|digits| u32::from_str_radix(digits.as_str(), 16).ok());
            constants.extend(hex.map(f64::from).or_else(|| found.get(2)?.as_str().replace('_', "").parse().ok()));
        }
    }
    constants.retain(|value| value.is_finite());
    constants.sort_by(f64::total_cmp);
    constants.dedup();
    constants
}

/// Anything that is not known to be prose or a picture counts as code.
pub fn is_prose(path: &str) -> bool {
    let (name, extension) = (Path::new(path).file_stem(), Path::new(path).extension());
    let is_among = |part: Option<&std::ffi::OsStr>, known: &[&str]| {
        part.is_some_and(|part| known.iter().any(|known| part == *known))
    };
    is_among(extension, PROSE_EXTENSIONS)
        || (is_among(name, PROSE_NAMES) && extension.is_none_or(|extension| extension == "txt"))
}
