//! As much of C and C++ as it takes to tell declarations apart. What they mean is left to the compiler.

mod items;
mod preprocessed;

pub use items::{Form, Item, parameter_names, split_at_commas};
pub use pinproof_core::c_tokens::{Lexed, Token, closing, joined, lex};
pub use preprocessed::{Macro, Preprocessed};
