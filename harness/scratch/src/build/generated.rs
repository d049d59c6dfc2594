//! Compiling sources that are written during a run.

use super::{PROBE, Project, Unit, compile};
use crate::{ContentId, Result};

impl Project<'_> {
    /// Adds a file that is named after its content, and returns its path in the build.
    pub fn add_source(&self, extension: &str, text: &str) -> Result<String> {
        self.add_named_by_content("generated", extension, text)
    }

    pub(super) fn add_named_by_content(&self, kind: &str, extension: &str, text: &str) -> Result<String> {
        let name = format!("{kind}-{}.{extension}", ContentId::of(text.as_bytes()));
        self.add_files(&[(&name, text.as_bytes().to_vec())])?;
        Ok(format!("{PROBE}{name}"))
    }

    /// The object file of a unit with one source.
    pub fn object(&self, unit: &Unit) -> Result<Vec<u8>> {
        self.cache.read(compile::unit(self, unit)?[0].id)
    }
}
