//! Cached builds of probes against a subject's own code and flags.
//!
//! A build happens in a folder with three parts: `subject/`, `cmake/` (what configuring generates)
//! and `probe/`. Tools run there with relative paths, so results do not depend on where it is.

mod assemble;
mod compile;
mod configure;
mod executable;
mod inputs;
mod link;
mod paths;
mod platform;
mod project;
mod recipe;
mod sanitize;
mod shared;
mod symbols;
mod target;
mod tool;
mod toolchain;
mod trace;
mod widen;

pub use assemble::build_all;
pub use configure::configuration_id;
pub use executable::{Executable, LineProtocol};
pub use inputs::Inputs;
pub use paths::{is_build_file, is_c_family, is_cmake_script, normalized};
pub use platform::{ModelFile, Platform};
pub use project::Project;
pub use recipe::{Recipe, Role, Service, Unit};
pub use sanitize::Sanitizer;
pub use shared::Linkage;
pub use symbols::{SourcePlace, Symbols};
pub use target::Target;
pub use toolchain::{HOST, Toolchain};
pub use trace::{Function, Line, Traced};

/// The subject's folder in a build.
pub const SUBJECT: &str = "subject/";
/// The folder of a recipe's own files in a build.
pub const PROBE: &str = "probe/";
