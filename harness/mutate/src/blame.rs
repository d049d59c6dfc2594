//! Which switches a compiler's errors are about.

use crate::diagnostic::{Diagnostic, Location};
use crate::mutant::{Mutant, Shape};
use crate::rewrite::Switched;
use pinproof_reports::Operator;
use std::collections::BTreeMap;
use std::ops::Range;
use std::path::Path;

/// Errors that a mutant's code can have because it stands beside the original.
const OF_THE_SWITCH: [&str; 3] = ["incompatible types", "move", "borrow"];

#[derive(Debug, PartialEq)]
pub enum Blame {
    /// Its own code does not compile.
    Unviable(String),
    /// A switch cannot express it.
    Switch,
}

/// By number, the mutants to take out before the next try. It is all of them if the errors point at none.
pub fn blame(errors: &[Diagnostic], files: &BTreeMap<String, Switched>, mutants: &[Mutant]) -> BTreeMap<usize, Blame> {
    let indices: BTreeMap<&str, Index> = files.iter().map(|(path, file)| (path.as_str(), Index::of(file))).collect();
    let (mut blamed, mut beside) = (BTreeMap::new(), Vec::new());
    for error in errors {
        let places = Vec::from_iter(error.locations.iter().filter_map(|location| offset_of(location, &indices)));
        match places.iter().find_map(|&(index, offset)| Some((index.switch_at(offset)?, index.file, offset))) {
            Some((number, file, offset))
                if file.placed[&number].own.iter().any(|own| own.contains(&offset))
                    && !OF_THE_SWITCH.iter().any(|words| error.message.contains(words)) =>
            {
                blamed.entry(number).or_insert(Blame::Unviable(error.message.clone()));
            }
            Some((number, ..)) => _ = blamed.insert(number, Blame::Switch),
            None => beside.push(Vec::from_iter(places.into_iter().map(|(index, offset)| (index.file, offset)))),
        }
    }
    // Errors beside a switch often follow from those in one, and go with them.
    if blamed.is_empty() {
        let suspects = Vec::from_iter(beside.iter().flat_map(|places| nearby(places, mutants)));
        let all = files.values().flat_map(|file| file.placed.keys().copied());
        let suspects = if suspects.is_empty() { all.collect() } else { suspects };
        blamed.extend(suspects.into_iter().map(|number| (number, Blame::Switch)));
    }
    blamed
}

/// Places an error without a pass over the file, since errors grow in number with it.
struct Index<'a> {
    file: &'a Switched,
    lines: Vec<Range<usize>>,
    /// The text of the switches, in order, each part with its mutant's number. No two parts overlap.
    inserted: Vec<(Range<usize>, usize)>,
}

impl<'a> Index<'a> {
    fn of(file: &'a Switched) -> Self {
        let lines = file.text[file.start..].split_inclusive(|byte| *byte == b'\n').scan(file.start, |end, line| {
            *end += line.len();
            Some(*end - line.len()..*end)
        });
        let parts =
            file.placed.iter().flat_map(|(number, placed)| placed.inserted.iter().map(|part| (part.clone(), *number)));
        let mut inserted = Vec::from_iter(parts);
        inserted.sort_by_key(|(part, _)| (part.start, part.end));
        Self { file, lines: lines.collect(), inserted }
    }

    fn switch_at(&self, offset: usize) -> Option<usize> {
        let (part, number) = self.inserted.get(self.inserted.partition_point(|(part, _)| part.end <= offset))?;
        part.contains(&offset).then_some(*number)
    }
}

fn offset_of<'i, 'a>(location: &Location, indices: &'i BTreeMap<&str, Index<'a>>) -> Option<(&'i Index<'a>, usize)> {
    let named = pinproof_scratch::build::normalized(&location.file);
    let is_named = |path: &str| Path::new(&named).ends_with(path) || Path::new(path).ends_with(&named);
    let (_, index) = indices.iter().filter(|(path, _)| is_named(path)).max_by_key(|(path, _)| path.len())?;
    let line = index.lines.get(location.line.checked_sub(1)?)?;
    let text = String::from_utf8_lossy(&index.file.text[line.clone()]);
    Some((index, line.start + text.char_indices().nth(location.column.checked_sub(1)?)?.0))
}

type Way<'a> = &'a dyn Fn(&(&Switched, usize)) -> Vec<usize>;

/// An exit between the places; else the switch around one; else those on its line;
/// else those of its function, and first those that change its flow.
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rewrite::{self, Places};
    use crate::{Source, find};
    use std::sync::Arc;

    #[test]
    fn an_error_in_the_text_of_a_switch_blames_that_one_alone() {
        let text = "int f(int n) {\n  if (n < 3 && g()) return 1;\n  h();\n  return 0;\n}\n";
        let mutants = find(&Arc::new(Source::new("a.c", "a.c", text.into()))).mutants;
        let numbered = Vec::from_iter(mutants.iter().enumerate());
        let files = rewrite::switched(&numbered, &Places { count: mutants.len(), outside: "".as_ref() });
        let file = &files["a.c"];
        assert!(file.placed.len() > 5);
        for (number, placed) in &file.placed {
            for offset in placed.inserted.iter().cloned().flatten() {
                let lines = Vec::from_iter(file.text[file.start..offset].split(|byte| *byte == b'\n'));
                let (line, column) = (lines.len(), lines[lines.len() - 1].len() + 1);
                let locations = vec![Location { file: "/tree/a.c".into(), line, column }];
                let blamed = blame(&[Diagnostic { message: "no".into(), locations }], &files, &mutants);
                let is_own = placed.own.iter().any(|own| own.contains(&offset));
                let expected = if is_own { Blame::Unviable("no".into()) } else { Blame::Switch };
                assert_eq!(Vec::from_iter(blamed), [(*number, expected)]);
            }
        }
    }
}
