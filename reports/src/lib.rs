//! What pinproof reports: the evidence types, the verdict they imply, and every renderer.

mod delta;
mod diff;
mod evidence;
mod facts;
mod figure;
mod finding;
mod gate;
mod html;
mod junit;
pub mod markdown;
mod mutant;
mod remembered;
mod sarif;
mod shard;
pub mod terminal;
pub mod text;
mod timing;
mod verdict;

pub use delta::*;
pub use evidence::*;
pub use figure::*;
pub use finding::*;
pub use gate::*;
pub use mutant::*;
pub use remembered::{Novelty, Remembered};
pub use shard::Shard;
pub use timing::{COMPARISON, Comparison, Measured, Metric, percent};
pub use verdict::Verdict;

/// A report, which follows from the evidence alone.
pub struct Format {
    /// What `pinproof report --format` calls it.
    pub name: &'static str,
    /// Its name in the output folder.
    pub file: &'static str,
    pub render: fn(&Evidence) -> String,
}

pub const FORMATS: &[Format] = &[
    Format { name: "markdown", file: "report.md", render: markdown::report },
    Format { name: "comment", file: "comment.md", render: markdown::comment },
    Format { name: "html", file: "report.html", render: html::page },
    Format { name: "junit", file: "junit.xml", render: junit::report },
    Format { name: "sarif", file: "results.sarif", render: sarif::log },
];
