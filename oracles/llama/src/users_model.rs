//! The model that `--model` names: checking its file, and building a probe that can load it.

use crate::ProbeBuild;
use crate::gguf::Header;
use pinproof_scratch::build::{Executable, ModelFile, Role, SUBJECT};
use pinproof_scratch::{Error, Result};
use std::fs::File;
use std::path::{Path, PathBuf};

/// Holds the model's path in a probe's environment.
const VARIABLE: &str = "PINPROOF_MODEL";
const FIRST_PART: &str = "-00001-of-";

pub(crate) fn read(named: &Path) -> Result<ModelFile> {
    let flawed = |cause: String| Error::Source(format!("--model {}: {cause}", named.display()));
    // Links stay as they are: a hub's cache has them lead to files whose names say nothing.
    let path = std::path::absolute(named).map_err(|cause| flawed(cause.to_string()))?;
    let first = header(&path).map_err(flawed)?;
    let text = path.to_str().ok_or_else(|| flawed("its path is not UTF-8".into()))?;
    let other_parts = other_parts(text, first.parts).map_err(flawed)?;
    let mut tensors = first.tensors;
    for part in &other_parts {
        tensors += header(part).map_err(|cause| flawed(format!("its part {}: {cause}", part.display())))?.tensors;
    }
    match (first.architecture, first.purpose.filter(|purpose| purpose != "model")) {
        (_, Some(purpose)) => Err(flawed(format!("it is no model, but has the type `{purpose}`"))),
        (None, _) => Err(flawed("it is no model: it names no architecture".into())),
        _ if tensors == 0 => Err(flawed("it is no model: it has no tensors".into())),
        (Some(architecture), _) => ModelFile::hashed(path, other_parts, architecture),
    }
}

fn header(path: &Path) -> std::result::Result<Header, String> {
    let facts = path.metadata().map_err(|cause| cause.to_string())?;
    if !facts.is_file() {
        let advice = "a folder; name a .gguf file, which convert_hf_to_gguf.py makes of a downloaded model";
        return Err(format!("it is {}", if facts.is_dir() { advice } else { "not a plain file" }));
    }
    Header::read(File::open(path).map_err(|cause| cause.to_string())?, facts.len()).map_err(|cause| cause.to_string())
}

/// By the names that llama.cpp looks for.
fn other_parts(first: &str, parts: u16) -> std::result::Result<Vec<PathBuf>, String> {
    let ending = format!("{FIRST_PART}{parts:05}.gguf");
    match first.strip_suffix(&ending) {
        _ if parts < 2 => Ok(Vec::new()),
        Some(stem) => Ok((2..=parts).map(|part| format!("{stem}-{part:05}-of-{parts:05}.gguf").into()).collect()),
        None => Err(format!("the model has {parts} parts; name the one that ends in {ending}")),
    }
}

/// The size of all its files.
pub fn model_bytes(path: &Path) -> u64 {
    let others = header(path).and_then(|first| other_parts(&path.to_string_lossy(), first.parts)).unwrap_or_default();
    [path]
        .into_iter()
        .chain(others.iter().map(PathBuf::as_path))
        .filter_map(|part| Some(part.metadata().ok()?.len()))
        .sum()
}

/// The error for a model that neither side can use, with what the subject printed.
pub fn unusable_model(log: &str) -> pinproof_core::Error {
    let reason = log.lines().map(str::trim).find(|line| !line.is_empty()).unwrap_or("llama.cpp gives no reason");
    pinproof_core::Error::Usage(format!("--model: neither side can load and run it: {reason}"))
}

/// The path that a probe was built to find.
pub fn users_model_of(probe: &Executable) -> Option<PathBuf> {
    probe.environment.iter().find(|(name, _)| name == VARIABLE).map(|(_, path)| path.into())
}

impl ProbeBuild<'_> {
    /// Lets the probe load the model of `--model`, whose path it finds in `PINPROOF_MODEL`. Does nothing without one.
    ///
    /// This adds the real tokenizers, and the architecture's own file. Whatever else an architecture takes, such as
    /// another kind of memory, is added when the probe reaches it. Call it after the library's other units are added.
    pub fn users_model(&mut self) {
        let Some(model) = &self.project.toolchain.platform.model else { return };
        self.recipe.environment.push((VARIABLE, model.path.clone().into()));
        self.recipe.variant = Some(self.recipe.variant.take().unwrap_or_default() + &model.sha256);
        if self.is_prebuilt() {
            return;
        }
        let architecture = format!("src/models/{}.cpp", model.architecture.replace('_', "-"));
        for (role, path) in [
            (Role::Support, "src/unicode.cpp"),
            (Role::Support, "src/unicode-data.cpp"),
            (Role::UnderTest, &architecture),
        ] {
            let source = format!("{SUBJECT}{path}");
            self.recipe.unrelated.remove(&source);
            if let (Some(command), false) = (self.project.command(&source), self.recipe.compiles(&source)) {
                self.add(role, vec![source], command, &[]);
            }
        }
        self.recipe.files.push(("wide_regex.cpp", include_bytes!("probe/wide_regex.cpp").into()));
        self.standalone("wide_regex.cpp");
    }
}
