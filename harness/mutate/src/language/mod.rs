//! The languages. Each is a tree-sitter query that tags its guards, and a few forms of text to change them with.
//!
//! In a form, `$0` is the code that it wraps, `$old` a copy of that, `$new` the mutated code, `$id` the mutant's
//! number and `$marks` the folder of marks.

mod table;

use regex::{Captures, Regex};
use std::path::Path;
use std::sync::OnceLock;
use tree_sitter::Query;

pub use table::{C, CPP, LANGUAGES, RUST, SHELL};

pub const RUST_SWITCH: &str = include_str!("switch.rs");

pub struct Language {
    pub name: &'static str,
    extensions: &'static [&'static str],
    /// Programs that a `#!` line may name.
    interpreters: &'static [&'static str],
    grammar: fn() -> tree_sitter::Language,
    tags: &'static str,
    /// The forms of one mutant in a copy of its own.
    pub(crate) plain: Forms,
    pub(crate) switch: Switch,
    /// What stands in for a stage of a pipeline or cascade.
    pub(crate) empty_stage: &'static str,
    /// Matches a line in which its compiler refuses a file. A group holds the file.
    pub(crate) build_error: Option<&'static str>,
}

pub(crate) struct Forms {
    /// To false, and to true. The condition is still evaluated, so only the decision changes.
    pub force: [&'static str; 2],
    pub negate: &'static str,
    pub choose: &'static str,
    pub skip: &'static str,
    pub rethrow: &'static str,
}

/// Forms that tell whether a guard was reached, and whether its mutant would have changed its value.
pub(crate) struct Switch {
    /// Whether they can also turn the mutant on. If not, they always act as the original and leave marks as files.
    pub is_live: bool,
    pub prelude: &'static str,
    /// `$on` in the forms: notes a change, and is true if the mutant is on.
    pub on: &'static str,
    /// `$at` in the forms: notes that the guard was reached, and is false.
    pub at: &'static str,
    /// Takes the place of `$on` for a comparison that can be evaluated twice.
    pub differs: &'static str,
    pub forms: Forms,
}

impl Language {
    /// By the file's extension, or else by its `#!` line.
    pub fn of(path: &str, content: &[u8]) -> Option<&'static Self> {
        let extension = Path::new(path).extension().map(|extension| extension.to_string_lossy().to_lowercase());
        let first_line = content.strip_prefix(b"#!").and_then(|rest| rest.split(|byte| *byte == b'\n').next());
        let first_line = String::from_utf8_lossy(first_line.unwrap_or_default());
        let programs: Vec<&str> = first_line.split(|c: char| !c.is_ascii_alphabetic()).collect();
        let by_extension = |language: &&Self| language.extensions.iter().any(|own| Some(*own) == extension.as_deref());
        let by_program = |language: &&Self| language.interpreters.iter().any(|own| programs.contains(own));
        LANGUAGES.into_iter().find(by_extension).or_else(|| LANGUAGES.into_iter().find(by_program))
    }

    /// "C, C++, … and shell".
    pub fn names() -> String {
        let names = LANGUAGES.map(|language| language.name);
        format!("{} and {}", names[..names.len() - 1].join(", "), names[names.len() - 1])
    }

    pub(crate) fn is(&self, other: &Self) -> bool {
        self.name == other.name
    }

    pub(crate) fn is_c_family(&self) -> bool {
        self.is(&C) || self.is(&CPP)
    }

    /// Nothing but its syntax is checked before it runs.
    pub(crate) fn is_script(&self) -> bool {
        !self.interpreters.is_empty()
    }

    pub(crate) fn parse(&self, text: &[u8]) -> tree_sitter::Tree {
        let mut parser = tree_sitter::Parser::new();
        parser.set_language(&(self.grammar)()).expect("the grammars are of one tree-sitter");
        parser.parse(text, None).expect("parsing has no time limit")
    }

    pub(crate) fn query(&self) -> &'static Query {
        static QUERIES: [OnceLock<Query>; LANGUAGES.len()] = [const { OnceLock::new() }; LANGUAGES.len()];
        let place = LANGUAGES.iter().position(|language| language.is(self)).expect("every language is listed");
        QUERIES[place].get_or_init(|| Query::new(&(self.grammar)(), self.tags).expect("a valid query"))
    }

    /// The first line of `output` in which a compiler refuses a file for which `is_source` holds.
    pub(crate) fn build_error_in<'a>(&self, output: &'a str, is_source: impl Fn(&str) -> bool) -> Option<&'a str> {
        let pattern = Regex::new(self.build_error?).expect("a valid pattern");
        let names_source = |found: &Captures| found.iter().skip(1).flatten().any(|file| is_source(file.as_str()));
        pattern.captures_iter(output).find(names_source).map(|found| found.get_match().as_str())
    }
}

/// Whether a C compiler may read this file. That takes in fragments, such as `.inc`, which only declared mutants change.
pub fn is_c_file(path: &str) -> bool {
    pinproof_scratch::build::is_c_family(&path.to_lowercase())
}
