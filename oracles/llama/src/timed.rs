//! Building a probe whose time counts: every file that it runs is compiled alone, with the subject's own flags.

use crate::ggml::{KERNELS, SUPPORT};
use crate::recipe::SHARED_FILES;
use crate::{ProbeBuild, timed_model};
use pinproof_scratch::build::{Project, Recipe};
use pinproof_scratch::{IoContext, Result, sha256};
use std::sync::LazyLock;

/// Holds the model's SHA-256 in a timed probe's environment.
pub const MODEL_HASH_VARIABLE: &str = "PINPROOF_MODEL_SHA256";
const GENERATED: &str = "timed.gguf";

/// What loading and decoding take of ggml beside its kernels.
const GGML: &[&str] = &[
    "ggml/src/ggml-alloc.c",
    "ggml/src/ggml-backend-dl.cpp",
    "ggml/src/ggml-backend-meta.cpp",
    "ggml/src/ggml-backend-reg.cpp",
    "ggml/src/ggml-opt.cpp",
    "ggml/src/gguf.cpp",
];

/// What a model with plain attention takes. Other kinds of memory are added when a model reaches them.
const LIBRARY: &[&str] = &[
    "src/llama.cpp",
    "src/llama-adapter.cpp",
    "src/llama-arch.cpp",
    "src/llama-batch.cpp",
    "src/llama-context.cpp",
    "src/llama-cparams.cpp",
    "src/llama-graph.cpp",
    "src/llama-hparams.cpp",
    "src/llama-impl.cpp",
    "src/llama-kv-cache.cpp",
    "src/llama-kv-cache-unified.cpp",
    "src/llama-memory.cpp",
    "src/llama-mmap.cpp",
    "src/llama-model.cpp",
    "src/llama-model-loader.cpp",
    "src/llama-vocab.cpp",
];

impl<'a> ProbeBuild<'a> {
    /// The library, and `probe`, one of `files`. Its argument is a generated model, unless the user has named one.
    pub fn timed(project: &'a Project<'a>, files: &[(&'static str, &str)], probe: &str) -> Result<Recipe> {
        static MODEL: LazyLock<Vec<u8>> = LazyLock::new(timed_model::to_gguf);
        let mut build = Self::bare(project, &[&SHARED_FILES, files].concat());
        if !build.link_device(&["/libllama.so"])? {
            build.under_test(&[KERNELS, SUPPORT, GGML].concat(), &[]);
        }
        build.under_test(LIBRARY, &[]);
        build.standalone("regex_once.cpp");
        let hash = match &project.toolchain.platform.model {
            Some(model) => {
                build.users_model();
                model.sha256.clone()
            }
            None => {
                build.under_test(&["src/models/llama.cpp"], &[]);
                build.without_unicode_tables();
                build.recipe.files.push((GENERATED, MODEL.clone()));
                build.recipe.arguments.push(GENERATED);
                sha256(&MODEL[..]).at(GENERATED)?
            }
        };
        build.recipe.environment.push((MODEL_HASH_VARIABLE, hash.into()));
        build.probe(probe, &["-O2"]);
        Ok(build.finish())
    }
}
