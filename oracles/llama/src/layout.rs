//! Recognising llama.cpp in a tree.

use crate::server::is_installed_server;
use pinproof_scratch::build::{Linkage, ModelFile, Project, SUBJECT, is_build_file};
use pinproof_scratch::{Error, Manifest, Result, Subject};
use std::path::Path;

const PUBLIC_HEADER: &str = "include/llama.h";
pub(crate) const LIBRARY_FOLDERS: [&str; 2] = ["lib/", "lib64/"];

/// Folders that no library target reads. They hold most of the bytes.
const UNBUILT_FOLDERS: &[&str] = &["benches/", "docs/", "examples/", "gguf-py/", "media/", "models/", "tests/", "ui/"];

/// Options that a revision does not know are ignored by its CMake.
const OPTIONS_OFF: &[&str] = &[
    "BUILD_SHARED_LIBS",
    "GGML_CCACHE",
    "LLAMA_BUILD_APP",
    "LLAMA_BUILD_EXAMPLES",
    "LLAMA_BUILD_SERVER",
    "LLAMA_BUILD_TESTS",
    "LLAMA_BUILD_TOOLS",
    "LLAMA_CURL",
    "LLAMA_OPENSSL",
];

const LINKABLE: [&str; 3] = ["llama", "llama-common", "ggml"];

pub struct Llama;

pub(crate) fn is_library(path: &str) -> bool {
    let name = LIBRARY_FOLDERS.iter().find_map(|folder| path.strip_prefix(folder));
    name.is_some_and(|name| name.starts_with("libllama") || name.starts_with("libggml"))
}

impl Subject for Llama {
    fn name(&self) -> &'static str {
        "llama.cpp"
    }

    /// A source tree wins over an install prefix, and a shallow copy over a deep one.
    fn find(&self, files: &Manifest) -> Option<String> {
        let folders = files.paths().filter_map(|path| path.strip_suffix(PUBLIC_HEADER));
        let ranked = folders.filter(|folder| folder.is_empty() || folder.ends_with('/')).filter_map(|folder| {
            let is_source = files.has(&format!("{folder}CMakeLists.txt"));
            (is_source || files.below(folder).paths().any(is_library))
                .then(|| (!is_source, folder.matches('/').count(), folder))
        });
        ranked.min().map(|(.., folder)| folder.to_owned())
    }

    fn is_named_by(&self, path_or_url: &str) -> bool {
        path_or_url.to_lowercase().contains("llama")
    }

    fn build_inputs(&self, files: Manifest) -> Manifest {
        if !files.has("CMakeLists.txt") {
            let is_header = |path: &str| ["include/llama", "include/gg"].iter().any(|start| path.starts_with(start));
            return files.filtered(|path| is_header(path) || is_library(path) || is_installed_server(path));
        }
        let is_aside = |path: &str| path.starts_with('.') || path.ends_with(".md") || path.ends_with(".gguf");
        let is_unbuilt = |path: &str| UNBUILT_FOLDERS.iter().any(|folder| path.starts_with(folder));
        // The server is configured together with its web page, though without the page's assets.
        let configures_server = |path: &str| path.starts_with("ui/") && is_build_file(path);
        files.filtered(|path| !is_aside(path) && (!is_unbuilt(path) || configures_server(path)))
    }

    fn cmake_options(&self) -> Vec<String> {
        let on = ["-DCMAKE_BUILD_TYPE=Release", "-DLLAMA_BUILD_COMMON=ON"].map(String::from);
        on.into_iter().chain(OPTIONS_OFF.iter().map(|option| format!("-D{option}=OFF"))).collect()
    }

    fn link(&self, project: &Project, library: &str) -> Result<Linkage> {
        if !LINKABLE.contains(&library) || !project.tree.files.has("CMakeLists.txt") {
            let known = LINKABLE.join(", ");
            return Err(Error::Source(format!(
                "link = \"{library}\" needs the sources of llama.cpp, and one of {known}"
            )));
        }
        let reads = |path: &str| library != "ggml" || crate::is_ggml_input(path);
        let built = project.build_shared(library, &[], reads, "llama.cpp cannot be configured as shared libraries")?;
        Ok(Linkage {
            folder: project.path()?,
            include_folders: ["include", "ggml/include", "common", "vendor"]
                .map(|folder| format!("{SUBJECT}{folder}"))
                .into(),
            libraries: built.to_link,
            library_path: built.library_path,
        })
    }

    fn model(&self, path: &Path) -> Result<ModelFile> {
        crate::users_model::read(path)
    }

    fn version(&self, read: &dyn Fn(&str) -> Option<String>) -> Option<String> {
        let lists = read("CMakeLists.txt")?;
        let part = |name: &str| {
            let (_, rest) = lists.split_once(&format!("set(LLAMA_VERSION_{name} "))?;
            rest.split_once(')')?.0.trim().parse::<u32>().ok()
        };
        Some(format!("{}.{}.{}", part("MAJOR")?, part("MINOR")?, part("PATCH")?))
    }
}
