//! What pinproof reports: the evidence types, the verdict they imply, and every renderer.

mod evidence;
mod finding;
pub mod markdown;
pub mod terminal;
pub mod text;
mod verdict;

pub use evidence::*;
pub use finding::*;
pub use verdict::Verdict;
