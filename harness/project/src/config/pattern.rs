//! The globs of pinproof.toml.

use globset::{GlobBuilder, GlobMatcher};
use serde::Deserialize;
use std::path::Path;

/// A glob over the paths of a tree. One that matches a folder matches all in it.
#[derive(Clone, Deserialize)]
#[serde(try_from = "String")]
pub struct Pattern(GlobMatcher);

pub fn any_matches(patterns: &[Pattern], path: &str) -> bool {
    patterns.iter().any(|pattern| pattern.matches(path))
}

impl Pattern {
    pub fn matches(&self, path: &str) -> bool {
        Path::new(path).ancestors().any(|part| !part.as_os_str().is_empty() && self.0.is_match(part))
    }

    pub fn text(&self) -> &str {
        self.0.glob().glob()
    }
}

impl TryFrom<String> for Pattern {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let glob = GlobBuilder::new(text.trim_start_matches("./").trim_matches('/')).literal_separator(true).build();
        glob.map(|glob| Self(glob.compile_matcher()))
            .map_err(|cause| format!("{cause}; write one such as \"src/**/*.rs\""))
    }
}
