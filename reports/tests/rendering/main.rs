//! What the reports say, read back by parsers of their formats.

mod content;
mod hostile;
mod sample;
mod size;
