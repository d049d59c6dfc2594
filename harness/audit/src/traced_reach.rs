//! Which changed lines a suite ran. One file of kernels holds dozens of ops and several processors' code, so
//! having compiled it says little.

use pinproof_scratch::build::{Function, Line, Traced};
use regex::{Captures, Regex};
use similar::{Algorithm, DiffOp};
use std::collections::{BTreeMap, BTreeSet};

/// A line of head; a condition, which has only its place; or lines that were removed.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Edit {
    Line(u32),
    GapBefore(u32),
    /// With the lines of code on either side, which tell whether this processor's build has the place.
    RemovalBefore(u32, [Option<u32>; 2]),
}

impl Edit {
    fn number(self) -> u32 {
        let (Self::Line(number) | Self::GapBefore(number) | Self::RemovalBefore(number, _)) = self;
        number
    }
}

pub struct ChangedLines(BTreeMap<String, Vec<(Edit, Line)>>);

#[derive(Default)]
pub struct Reach {
    /// Whether any changed function ran.
    pub has_run_some: bool,
    /// Traced files whose changed code all ran, or that changed only in comments.
    pub examined: BTreeSet<String>,
    /// The other traced files, each with its first changed line that did not run, if it has code at all.
    pub missed: Missed,
}

pub type Missed = BTreeMap<String, Option<u32>>;

pub fn caveat_of(missed: &Missed) -> Option<String> {
    let place = |(file, line): (&String, &Option<u32>)| line.map_or(file.clone(), |line| format!("{file}:{line}"));
    let places: Vec<String> = missed.iter().map(place).collect();
    (!places.is_empty()).then(|| format!("the cases were not seen to reach the changed code at: {}", places.join(", ")))
}

impl ChangedLines {
    /// `texts` gives a file's text in base and in head.
    pub fn of(traced: &Traced, texts: impl Fn(&str) -> [String; 2]) -> Self {
        let lines = |file: &String| {
            let locate = |edit| match edit {
                Edit::Line(number) => (edit, traced.line(file, number)),
                Edit::RemovalBefore(_, beside)
                    if beside.iter().flatten().all(|line| traced.line(file, *line) == Line::Excluded) =>
                {
                    (edit, Line::Excluded)
                }
                Edit::GapBefore(number) | Edit::RemovalBefore(number, _) => (edit, traced.gap_before(file, number)),
            };
            (file.clone(), edits(&texts(file)).into_iter().map(locate).collect())
        };
        Self(traced.files().map(lines).collect())
    }

    fn all(&self) -> impl Iterator<Item = &Line> {
        self.0.values().flatten().map(|(_, line)| line)
    }

    /// Whether running more cases could change the reach.
    pub fn awaits_more(&self, entered: &BTreeSet<Function>) -> bool {
        self.all().any(|line| matches!(line, Line::In(functions) if functions.is_disjoint(entered)))
    }

    /// Declarations, tables and macros count as examined only together with changed code that ran.
    pub fn reach(&self, entered: &BTreeSet<Function>) -> Reach {
        let has_run = |line: &Line| matches!(line, Line::In(functions) if !functions.is_disjoint(entered));
        // A condition around code for another processor lies in a function that runs, and proves nothing.
        let counts =
            |edit: &Edit| !matches!(edit, Edit::GapBefore(_)) || !self.all().any(|line| *line == Line::Excluded);
        let has_run_some = self.0.values().flatten().any(|(edit, line)| has_run(line) && counts(edit));
        let mut reach = Reach { has_run_some, ..Reach::default() };
        for (file, lines) in &self.0 {
            let missed = lines.iter().find(|(_, line)| *line != Line::Outside && !has_run(line));
            if missed.is_none() && (reach.has_run_some || lines.is_empty()) {
                reach.examined.insert(file.clone());
            } else {
                reach.missed.insert(file.clone(), missed.map(|(edit, _)| edit.number()));
            }
        }
        reach
    }
}

/// The lines of the second text that are new or changed, and those that follow a removal.
pub fn own_lines(texts: &[String; 2]) -> BTreeSet<u32> {
    edits(texts).into_iter().map(Edit::number).collect()
}

/// Each line that is not blank, without comments and spacing, and with its number.
fn code_lines(text: &str) -> (Vec<u32>, Vec<String>) {
    let token =
        Regex::new(r#""(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|(//.*|/\*(?s:.*?)\*/)"#).expect("a valid pattern");
    let blank = |found: &Captures| {
        found.get(1).map_or(found[0].to_owned(), |comment| comment.as_str().replace(|c| c != '\n', " "))
    };
    let code = token.replace_all(text, blank);
    let lines = (1..).zip(code.lines().map(|line| line.split_whitespace().collect::<Vec<_>>().join(" ")));
    lines.filter(|(_, line)| !line.is_empty()).unzip()
}

fn edits([base, head]: &[String; 2]) -> Vec<Edit> {
    let ((_, before), (numbers, after)) = (code_lines(base), code_lines(head));
    let number = |place: usize| numbers.get(place).copied().unwrap_or(u32::MAX);
    // The preprocessor gives a macro as its first line, and keeps no trace of another directive.
    let line = |place: usize| {
        let first = (0..=place).rev().find(|own| *own == 0 || !after[own - 1].ends_with('\\'))?;
        let text = after.get(first)?;
        text.strip_prefix('#')
            .is_none_or(|directive| directive.trim_start().starts_with("define"))
            .then(|| number(first))
    };
    let edits_of = |step: &DiffOp| match *step {
        DiffOp::Equal { .. } => Vec::new(),
        DiffOp::Delete { new_index, .. } => {
            vec![Edit::RemovalBefore(number(new_index), [new_index.checked_sub(1).and_then(line), line(new_index)])]
        }
        _ => step.new_range().map(|place| line(place).map_or(Edit::GapBefore(number(place)), Edit::Line)).collect(),
    };
    similar::capture_diff_slices(Algorithm::Patience, &before, &after).iter().flat_map(edits_of).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn between(base: &str, head: &str) -> Vec<Edit> {
        edits(&[base.into(), head.into()])
    }

    #[test]
    fn comments_and_spacing_are_no_edit() {
        assert_eq!(between("a = 1;\nb = \"//x\";\n", "/* one\ntwo */\na  = 1; // it's\r\n\n  b = \"//x\";"), []);
    }

    #[test]
    fn edits_have_the_line_numbers_of_head() {
        assert_eq!(between("a;\nb = \"//x\";\n", "// new\na;\nb = \"//y\";\n"), [Edit::Line(3)]);
        assert_eq!(between("a;\nb;\nc;\n", "a;\n\nc;\n"), [Edit::RemovalBefore(3, [Some(1), Some(3)])]);
        assert_eq!(
            between("#if A\n#define B \\\n1\n", "#if C\n#define B \\\n2\n"),
            [Edit::GapBefore(1), Edit::Line(2)]
        );
    }
}
