//! Building a probe that runs the tiny models through the library's public interface.

use crate::models::Model;
use crate::recipe::SHARED_FILES;
use crate::{ProbeBuild, is_backend_code};
use pinproof_scratch::Result;
use pinproof_scratch::build::{Project, Role, is_build_file};

/// Each list is one unoptimised unit: this code only arranges the kernels' work, and optimising it would take minutes.
const LIBRARY: [&[&str]; 3] = [
    &[
        "src/llama-kv-cache.cpp",
        "src/llama-kv-cache-iswa.cpp",
        "src/llama-kv-cache-unified.cpp",
        "src/llama-kv-cache-unified-iswa.cpp",
        "src/llama-memory.cpp",
        "src/llama-memory-recurrent.cpp",
        "src/llama-io.cpp",
        "src/llama-hparams.cpp",
        "src/llama-cparams.cpp",
    ],
    &["src/llama-context.cpp", "src/llama-graph.cpp", "src/llama-adapter.cpp"],
    &[
        // It specialises templates that the others use, so it comes first.
        "src/llama-model-loader.cpp",
        "src/llama-model.cpp",
        "src/llama-mmap.cpp",
        "src/llama.cpp",
        "src/models/llama.cpp",
        "src/models/gemma2.cpp",
        "src/models/gemma2-iswa.cpp",
        "src/models/mamba.cpp",
        "src/models/mamba-base.cpp",
        "src/models/graph-context-mamba.cpp",
    ],
];

const SUPPORT: [&[&str]; 3] = [
    &["src/llama-arch.cpp", "src/llama-impl.cpp", "src/llama-vocab.cpp"],
    // A unit takes the flags of its first file, and these say which backends to register.
    &["ggml/src/ggml-backend-reg.cpp", "ggml/src/gguf.cpp", "ggml/src/ggml-backend-dl.cpp", "ggml/src/ggml-opt.cpp"],
    &["ggml/src/ggml-alloc.c"],
];

/// How the paths start of what loading and decoding the tiny models never reaches, but for their own files.
const UNRELATED: [&str; 6] = [
    "src/llama-sampl",
    "src/llama-grammar",
    "src/llama-chat",
    "src/llama-quant",
    "src/llama-model-saver",
    "src/models/",
];

impl<'a> ProbeBuild<'a> {
    /// The probe server, and what it takes to load and decode. Its arguments are the files of the models.
    pub fn with_models(project: &'a Project<'a>, files: &[(&'static str, &str)]) -> Self {
        let mut build = Self::bare(project, &[&SHARED_FILES, files].concat());
        // The same objects as the kernels' probe has, but they are examined there.
        build.cpu_backend();
        for (role, _) in build.recipe.units.iter_mut().filter(|(role, _)| *role == Role::UnderTest) {
            *role = Role::Support;
        }
        // Unoptimised, its tables of sequences would take half of a history's time.
        build.together(Role::UnderTest, &["src/llama-batch.cpp"], None, &["-O1"]);
        LIBRARY.iter().for_each(|paths| build.together(Role::UnderTest, paths, None, &[]));
        SUPPORT.iter().for_each(|paths| build.support(paths));
        let unrelated = UNRELATED.iter().flat_map(|start| build.sources(start)).map(|(source, _)| source.to_owned());
        build.recipe.unrelated = unrelated.filter(|source| !build.recipe.compiles(source)).collect();
        build.standalone("regex_once.cpp");
        build.without_unicode_tables();
        build.with_model_files()
    }

    /// The same, or for an install prefix, against the libraries that it holds.
    pub fn with_models_and_any_library(project: &'a Project<'a>, files: &[(&'static str, &str)]) -> Result<Self> {
        let mut build = Self::bare(project, &[&SHARED_FILES, files].concat());
        if !build.is_prebuilt() {
            return Ok(Self::with_models(project, files));
        }
        build.link_prebuilt(&["/libllama.so", "/libggml.so", "/libggml-base.so"])?;
        Ok(build.with_model_files())
    }

    fn with_model_files(mut self) -> Self {
        for (name, content) in Model::files() {
            self.recipe.files.push((name, content.clone()));
            self.recipe.arguments.push(name);
        }
        self
    }
}

/// Whether a build of the library with its CPU backend may read this file.
pub fn is_library_input(path: &str) -> bool {
    let is_other_backend = is_backend_code(path) && !path.starts_with("ggml/src/ggml-cpu/");
    let is_above = ["common/", "tools/"].iter().any(|folder| path.starts_with(folder)) && !is_build_file(path);
    !is_other_backend && !is_above
}
