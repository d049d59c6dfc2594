//! What pinproof reports: the evidence types, the verdict they imply, and every renderer.

mod delta;
mod evidence;
mod finding;
mod gate;
pub mod markdown;
mod mutant;
pub mod terminal;
pub mod text;
mod verdict;

pub use delta::*;
pub use evidence::*;
pub use finding::*;
pub use gate::*;
pub use mutant::*;
pub use verdict::Verdict;

/// A report, which follows from the evidence alone.
pub struct Format {
    /// What `pinproof report --format` calls it.
    pub name: &'static str,
    /// Its name in the output folder.
    pub file: &'static str,
    pub render: fn(&Evidence) -> String,
}

pub const FORMATS: &[Format] = &[Format { name: "markdown", file: "report.md", render: markdown::report }];
