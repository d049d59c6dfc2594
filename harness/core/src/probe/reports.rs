//! A sanitizer's report as an outcome: its kind and the subject's function, which survive an edit elsewhere in the file.

use pinproof_scratch::build::{SourcePlace, Symbols};

/// How a crash's cause starts if `sanitizers.h` wrote it.
pub const MARK: &str = "report ";
const CALLERS_SHOWN: usize = 4;

const IN: &str = " in ";

/// The function that a kind of outcome names, if it is a sanitizer's report.
pub fn function_of(outcome: &str) -> Option<&str> {
    let (kind, function) = outcome.strip_prefix("crashes (")?.strip_suffix(')')?.split_once(IN)?;
    (!kind.contains(' ')).then_some(function)
}

/// The outcome, and the stacks with their lines for the log.
pub fn read(report: &str, symbols: Option<&Symbols>) -> (String, String) {
    let mut parts = report.split(';');
    let kind = parts.next().unwrap_or_default();
    let stack = |addresses: &str| -> Vec<SourcePlace> {
        let addresses = addresses.split_whitespace().filter_map(|address| u64::from_str_radix(address, 16).ok());
        // Each is where a call returns to, which may be another line.
        addresses.filter_map(|address| Some(symbols?.at(address.saturating_sub(1)))).flatten().flatten().collect()
    };
    let stacks = Vec::from_iter(parts.map(stack));
    let named = |stack: &Vec<SourcePlace>| {
        stack.iter().map(|place| place.function.clone()).find(|name| !name.is_empty() && !name.starts_with("operator"))
    };
    // Which of a race's two accesses comes first is chance.
    let outcome = stacks.iter().filter_map(named).min().map_or(kind.into(), |function| format!("{kind}{IN}{function}"));
    let lines = stacks.iter().flat_map(|stack| stack.iter().take(CALLERS_SHOWN).enumerate()).map(|(depth, place)| {
        format!("{} {} at {}:{}\n", if depth == 0 { kind } else { "  from" }, place.function, place.file, place.line)
    });
    (outcome, lines.collect())
}
