//! What the changed lines tell a suite's generator and a fuzzer.

use crate::change::Change;
use crate::file_kinds::is_prose;
use crate::line_edits::{Edit, edits};
use crate::sides::Tree;
use pinproof_fuzz::OwnLines;
use pinproof_scratch::Cache;
use pinproof_scratch::build::Executable;
use regex::Regex;
use std::collections::HashSet;

/// The numbers in the changed lines of the files that these probes examine. For a fuzzer, it also fills in
/// `own_lines`: of base and of head, the lines that the other lacks and those that follow a removal.
pub fn in_subject(
    change: &Change,
    probes: &[Executable; 2],
    mut own_lines: Option<&mut [OwnLines; 2]>,
    cache: &Cache,
) -> Vec<f64> {
    let mut lines = Vec::new();
    for path in change.in_subject.iter().filter(|path| probes.iter().any(|probe| probe.examined.contains(*path))) {
        let [base, head] = change.texts(path, cache);
        if let Some([of_base, of_head]) = &mut own_lines {
            of_base.insert(path.clone(), edits([&head, &base]).into_iter().map(Edit::number).collect());
            of_head.insert(path.clone(), edits([&base, &head]).into_iter().map(Edit::number).collect());
        }
        lines.extend(lines_that_differ([base, head]));
    }
    numbers_in(lines.into_iter())
}

/// The numbers in the changed lines of the files of a project's suite.
pub fn in_project(change: &Change, trees: [&Tree; 2], is_own: impl Fn(&str) -> bool, cache: &Cache) -> Vec<f64> {
    let text = |tree: &Tree, path: &str| String::from_utf8(cache.read(tree.whole.0.get(path)?.id).ok()?).ok();
    let paths = change.paths().into_iter().filter(|path| is_own(path) && !is_prose(path));
    numbers_in(paths.flat_map(|path| lines_that_differ(trees.map(|tree| text(tree, &path).unwrap_or_default()))))
}

fn lines_that_differ(texts: [String; 2]) -> Vec<String> {
    let [base, head] = texts.each_ref().map(|text| text.lines().map(str::trim).collect::<HashSet<_>>());
    base.symmetric_difference(&head).map(|line| (*line).to_owned()).collect()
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
