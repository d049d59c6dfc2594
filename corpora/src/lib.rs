//! The store of saved cases.
//!
//! A store is a folder with one file for each case, named by its content. A file appears by rename and
//! is never edited, so writers need no lock, and one that is killed or runs out of disk harms no other case.

mod entry;
mod exchange;
mod minimise;
mod seeds;
mod store;

pub use entry::{Damaged, Entry, Purpose, Saved};
pub use seeds::seeds;
pub use store::{Contents, Store};
