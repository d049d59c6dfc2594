//! Which switches a compiler's errors are about.

use crate::mutant::{Mutant, Shape};
use crate::rewrite::{Placed, Switched};
use pinproof_reports::Operator;
use regex::Regex;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::ops::Range;
use std::path::Path;
use std::sync::LazyLock;

/// Errors that a mutant's code can have because it stands beside the original.
const OF_THE_SWITCH: [&str; 3] = ["incompatible types", "move", "borrow"];

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Location {
    pub file: String,
    pub line: usize,
    /// In characters, from 1.
    pub column: usize,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Diagnostic {
    pub message: String,
    /// The error's own place, then those of its notes.
    pub locations: Vec<Location>,
}

impl Diagnostic {
    /// For a tool that failed without naming a place, such as the linker.
    pub fn unplaced(log: &str) -> Self {
        Self { message: log.lines().next().unwrap_or("the compiler failed").into(), locations: Vec::new() }
    }

    /// The errors in what GCC or Clang printed.
    pub fn all_in(log: &str) -> Vec<Self> {
        static LINE: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"(?m)^([^\s:][^:\n]*):(\d+):(\d+): +(?:fatal )?(error|note|required from|warning)(.*)")
                .expect("a valid pattern")
        });
        let (mut all, mut required_from) = (Vec::<Self>::new(), Vec::new());
        for found in LINE.captures_iter(log) {
            let number = |group: usize| found[group].parse().unwrap_or(0);
            let location = Location { file: found[1].into(), line: number(2), column: number(3) };
            match (&found[4], all.last_mut()) {
                ("error", _) => {
                    let locations = [location].into_iter().chain(required_from.drain(..)).collect();
                    all.push(Self { message: found[5].trim_start_matches([':', ' ']).into(), locations });
                }
                ("required from", _) => required_from.push(location),
                ("note", Some(last)) => last.locations.push(location),
                _ => {}
            }
        }
        all
    }
}

#[derive(Debug, PartialEq)]
pub enum Blame {
    /// Its own code does not compile.
    Unviable(String),
    /// A switch cannot express it.
    Switch,
}

/// By number, the mutants to take out before the next try. It is all of them if the errors point at none.
pub fn blame(errors: &[Diagnostic], files: &BTreeMap<String, Switched>, mutants: &[Mutant]) -> BTreeMap<usize, Blame> {
    let mut blamed = BTreeMap::new();
    let mut suspects = Vec::new();
    for error in errors {
        let places: Vec<(&Switched, usize)> =
            error.locations.iter().filter_map(|location| offset_of(location, files)).collect();
        match places.iter().find_map(|(file, offset)| Some((hit(file, *offset)?, *offset))) {
            Some(((number, placed), offset))
                if holds(&placed.own, offset) && !OF_THE_SWITCH.iter().any(|words| error.message.contains(words)) =>
            {
                blamed.entry(number).or_insert(Blame::Unviable(error.message.clone()));
            }
            Some(((number, _), _)) => _ = blamed.insert(number, Blame::Switch),
            None => suspects.extend(nearby(&places, mutants)),
        }
    }
    // Errors beside a switch often follow from those in one, and go with them.
    if blamed.is_empty() {
        let all = files.values().flat_map(|file| file.placed.keys().copied());
        let suspects = if suspects.is_empty() { all.collect() } else { suspects };
        blamed.extend(suspects.into_iter().map(|number| (number, Blame::Switch)));
    }
    blamed
}

fn holds(ranges: &[Range<usize>], offset: usize) -> bool {
    ranges.iter().any(|range| range.contains(&offset))
}

fn offset_of<'a>(location: &Location, files: &'a BTreeMap<String, Switched>) -> Option<(&'a Switched, usize)> {
    let named = pinproof_scratch::build::normalized(&location.file);
    let is_named = |path: &&String| Path::new(&named).ends_with(path) || Path::new(path).ends_with(&named);
    let file = &files[files.keys().filter(is_named).max_by_key(|path| path.len())?];
    let mut lines = file.text[file.start..].split_inclusive(|byte| *byte == b'\n');
    let before: usize = lines.by_ref().take(location.line.checked_sub(1)?).map(<[u8]>::len).sum();
    let line = String::from_utf8_lossy(lines.next()?);
    Some((file, file.start + before + line.char_indices().nth(location.column.checked_sub(1)?)?.0))
}

/// The switch whose own text is at `offset`.
fn hit(file: &Switched, offset: usize) -> Option<(usize, &Placed)> {
    file.placed.iter().map(|(number, placed)| (*number, placed)).find(|(_, placed)| holds(&placed.inserted, offset))
}

type Way<'a> = &'a dyn Fn(&(&Switched, usize)) -> Vec<usize>;

/// An exit between the places; else the switch around one; else those on its line; else those of its function, and first those that change its flow.
fn nearby(places: &[(&Switched, usize)], mutants: &[Mutant]) -> Vec<usize> {
    let around = |&(file, offset): &(&Switched, usize)| {
        let holders = file.placed.iter().filter(|(_, placed)| placed.whole.contains(&offset));
        Vec::from_iter(holders.min_by_key(|(_, placed)| placed.whole.len()).map(|(number, _)| *number))
    };
    let on_line = |&(file, offset): &(&Switched, usize)| {
        let is_level = |start: usize| !file.text[start.min(offset)..start.max(offset)].contains(&b'\n');
        file.placed.iter().filter(|(_, placed)| is_level(placed.whole.start)).map(|(number, _)| *number).collect()
    };
    let in_function = |&(file, offset): &(&Switched, usize)| {
        let earlier = file.placed.values().flat_map(|placed| &placed.inserted).filter(|range| range.end <= offset);
        let original = offset.saturating_sub(file.start + earlier.map(Range::len).sum::<usize>());
        let all: Vec<usize> =
            file.placed.keys().copied().filter(|number| mutants[*number].scope.contains(&original)).collect();
        let changes_flow = |number: &usize| matches!(mutants[*number].shape, Shape::Skip(_) | Shape::Binding { .. });
        Some(all.iter().copied().filter(changes_flow).collect::<Vec<_>>())
            .filter(|some| !some.is_empty())
            .unwrap_or(all)
    };
    // A value that was moved is now used again: the exit after the move is missing.
    let between = |&(file, offset): &(&Switched, usize)| {
        let is_between = |start: usize| offset <= start && places.iter().any(|(_, other)| start < *other);
        let exits = file.placed.iter().filter(|(number, placed)| {
            mutants[**number].operator == Operator::RemoveExit && is_between(placed.whole.start)
        });
        Vec::from_iter(exits.min_by_key(|(_, placed)| placed.whole.start).map(|(number, _)| *number))
    };
    let ways: [Way; 4] = [&between, &around, &on_line, &in_function];
    ways.into_iter().flat_map(|way| places.iter().map(way)).find(|found| !found.is_empty()).unwrap_or_default()
}
