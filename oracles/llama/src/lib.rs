//! What pinproof knows of llama.cpp: how to find it, how to build a probe against any revision of
//! it, and the vocabulary and tiny models that probes load.

pub mod backends;
mod ggml;
mod gguf;
pub mod interface;
mod layout;
mod library;
pub mod models;
mod recipe;
pub mod server;
mod timed;
mod timed_model;
mod users_model;
pub mod vocabulary;

pub use ggml::{is_backend_code, is_ggml_input};
pub use layout::Llama;
pub use library::is_library_input;
pub use recipe::ProbeBuild;
pub use timed::MODEL_HASH_VARIABLE;
pub use users_model::{model_bytes, unusable_model, users_model_of};
