//! What pinproof reports: the evidence types, the verdict they imply, and every renderer.

mod evidence;
mod finding;
pub mod markdown;
mod mutant;
pub mod terminal;
pub mod text;
mod verdict;

pub use evidence::*;
pub use finding::*;
pub use mutant::*;
pub use verdict::Verdict;
