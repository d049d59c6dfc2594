//! A compiler's errors, and their places.

use regex::Regex;
use serde::{Deserialize, Serialize};
use std::sync::LazyLock;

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
