//! From a source to a built probe: source, identity, scratch tree, cached build.
//!
//! Nothing here writes to the user's checkout. Files are known by their content, kept in one
//! [`Cache`], and laid out on disk only when a tool has to read them.

pub mod build;
mod cache;
mod credentials;
mod error;
pub mod fixture;
pub mod git;
mod id;
mod manifest;
mod registry;
pub mod source;
mod write;

pub use cache::{Cache, Usage};
pub use error::{Error, IoContext, Result};
pub use id::{ContentId, sha256};
pub use manifest::{Entry, Kind, Manifest};
pub use write::{remove_abandoned_writes, write_atomically, write_durably};

/// What the harness has to know about the project under test.
pub trait Subject: Sync {
    fn name(&self) -> &'static str;

    /// The folder that holds the subject: empty, or ending in `/`.
    fn find(&self, files: &Manifest) -> Option<String>;

    /// Whether a submodule's path or URL suggests that it holds the subject.
    fn is_named_by(&self, path_or_url: &str) -> bool;

    /// The files of the subject's folder that a build may read.
    fn build_inputs(&self, files: Manifest) -> Manifest;

    /// The options that every side is configured with.
    fn cmake_options(&self) -> Vec<String>;

    /// Builds one of the subject's libraries, with those that it needs, for a project's own probe.
    fn link(&self, project: &build::Project, library: &str) -> Result<build::Linkage>;

    /// Checks and hashes a model of the user's.
    fn model(&self, path: &std::path::Path) -> Result<build::ModelFile>;

    /// The version that the subject's own files declare.
    fn version(&self, read: &dyn Fn(&str) -> Option<String>) -> Option<String>;
}

/// For serde, to leave out a field that says nothing.
pub fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
