//! Which changed lines a suite ran. One file of kernels holds dozens of ops and several processors' code, so
//! having compiled it says little.

use crate::line_edits::{Edit, edits};
use pinproof_scratch::build::{Function, Line, Traced};
use std::collections::{BTreeMap, BTreeSet};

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
            (file.clone(), edits(texts(file).each_ref().map(String::as_str)).into_iter().map(locate).collect())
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
        let has_excluded = self.all().any(|line| *line == Line::Excluded);
        let counts = |edit: &Edit| !(has_excluded && matches!(edit, Edit::GapBefore(_)));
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
