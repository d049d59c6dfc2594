//! Which pins there are to check.

use super::find::is_llama_cpp;
use pinproof_project::config::Pin;
use pinproof_scratch::source::Snapshot;
use pinproof_scratch::{Cache, Kind, Result};

pub const UPSTREAM: &str = "https://github.com/ggml-org/llama.cpp";

/// One pin to check: llama.cpp's, or another that pinproof.toml declares.
#[derive(Clone, Copy)]
pub struct Target<'a> {
    /// Whether it is llama.cpp's, whose places are found without being declared.
    pub is_llama: bool,
    pub declared: Option<&'a Pin>,
    pub all: &'a [Pin],
}

impl<'a> Target<'a> {
    /// llama.cpp's comes first.
    pub fn all(pins: &'a [Pin], head: &Snapshot) -> Vec<Self> {
        let is_subject = |path: &str| head.subject_submodule().map_or(is_llama_cpp(path), |subject| subject == path);
        let by_path = pins.iter().find(|pin| pin.submodule.as_deref().is_some_and(is_subject));
        let is_foreign = |pin: &Pin| pin.submodule.is_some() && head.subject_submodule().is_some();
        let by_name = || pins.iter().filter(|pin| !is_foreign(pin) && (pins.len() == 1 || pin.name.contains("llama")));
        let llama = by_path.or_else(|| by_name().min_by_key(|pin| pin.name.len()));
        let others = pins.iter().filter(|pin| Some(*pin) != llama);
        let others = others.map(|pin| Self { is_llama: false, declared: Some(pin), all: pins });
        [Self { is_llama: true, declared: llama, all: pins }].into_iter().chain(others).collect()
    }

    pub fn name(&self) -> &'a str {
        self.declared.filter(|_| !self.is_llama).map_or("llama.cpp", |pin| &pin.name)
    }

    pub fn is_frozen(&self, path: &str) -> bool {
        path.ends_with(pinproof_project::config::FILE_NAME)
            || self.all.iter().flat_map(|pin| &pin.frozen).any(|files| files.0.matches(path))
    }

    pub fn submodule(&self, snapshot: &Snapshot, cache: &Cache) -> Result<Option<String>> {
        let declared = self.declared.and_then(|pin| pin.submodule.as_deref());
        if let Some(path) = declared.or(snapshot.subject_submodule().filter(|_| self.is_llama)) {
            return Ok(Some(path.into()));
        }
        // A submodule that cannot be had is known only by its names.
        let is_lost = self.is_llama && snapshot.subject_folder.is_none();
        for (path, _) in snapshot.files.0.iter().filter(|(_, entry)| is_lost && entry.kind == Kind::Submodule) {
            if is_llama_cpp(path) || snapshot.submodule_url(path, cache)?.is_some_and(|url| is_llama_cpp(&url)) {
                return Ok(Some(path.clone()));
            }
        }
        Ok(None)
    }
}
