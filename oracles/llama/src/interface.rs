//! Where llama.cpp keeps its public headers, and how a caller compiles against them.

use crate::{ProbeBuild, layout};
use pinproof_scratch::build::{Project, Recipe, SUBJECT};
use pinproof_scratch::{ContentId, Kind, Result};
use std::collections::BTreeMap;

const PUBLIC_FOLDERS: [&str; 2] = ["include/", "ggml/include/"];
/// The last is what a backend plug-in is built against.
const OTHER_PUBLIC_HEADERS: [&str; 3] =
    ["tools/mtmd/mtmd.h", "tools/mtmd/mtmd-helper.h", "ggml/src/ggml-backend-impl.h"];
const MULTIMODAL: &str = "tools/mtmd/";
const LIBRARY_FOLDERS: [&str; 3] = ["src/", "ggml/src/", MULTIMODAL];
/// Only these make the headers mark what a shared library exports.
const SHARED: [&str; 3] = ["-DLLAMA_SHARED", "-DGGML_SHARED", "-DGGML_BACKEND_SHARED"];

fn is_header(path: &str) -> bool {
    path.ends_with(".h") || path.ends_with(".hpp")
}

pub fn is_public_header(path: &str) -> bool {
    OTHER_PUBLIC_HEADERS.contains(&path)
        || (is_header(path) && PUBLIC_FOLDERS.iter().any(|folder| path.starts_with(folder)))
}

/// Without it there is no interface to compare.
pub fn is_main_header(path: &str) -> bool {
    path == "include/llama.h"
}

/// Whether a public header may be that of an optional backend.
pub fn is_backend_header(path: &str) -> bool {
    path.contains("/ggml-")
}

/// Whether a public header only wraps the others for C++, which makes it slow to compile.
pub fn is_wrapper_header(path: &str) -> bool {
    path.ends_with("-cpp.h")
}

/// A file that a public header or a source of defaults may include.
pub fn is_library_header(path: &str) -> bool {
    let is_directly_in = |folder: &&str| path.strip_prefix(folder).is_some_and(|name| !name.contains('/'));
    PUBLIC_FOLDERS.iter().any(|folder| path.starts_with(folder))
        || ((is_header(path) || path.ends_with(".inc")) && LIBRARY_FOLDERS.iter().any(is_directly_in))
}

/// A file that may define a public function, for any backend.
pub fn is_library_source(path: &str) -> bool {
    [".c", ".cc", ".cpp", ".cu", ".m", ".mm"].iter().any(|ending| path.ends_with(ending))
        && LIBRARY_FOLDERS.iter().any(|folder| path.starts_with(folder))
}

/// A library of an install prefix.
pub fn is_library(path: &str) -> bool {
    layout::is_library(path)
}

/// The text with which one of our files includes these of the subject's.
pub fn including<'a>(paths: impl Iterator<Item = &'a str>) -> String {
    paths.map(|path| format!("#include \"../{SUBJECT}{path}\"\n")).collect()
}

/// The C++ compiler and the flags of the `llama` library, or those of a plain release for an install prefix.
fn library_command(project: &Project) -> Vec<String> {
    let own =
        project.sources().find(|source| source.starts_with(&format!("{SUBJECT}src/")) && source.ends_with(".cpp"));
    let plain = || vec![project.toolchain.cxx.clone(), "-std=gnu++17".into(), "-DNDEBUG".into()];
    let mut command = own.and_then(|source| project.command(source)).map_or_else(plain, <[String]>::to_vec);
    command.extend(PUBLIC_FOLDERS.map(|folder| format!("-I{SUBJECT}{folder}")));
    command
}

pub fn caller_command(project: &Project) -> Vec<String> {
    library_command(project).into_iter().chain(SHARED.map(String::from)).collect()
}

/// The same for a caller in C. Older compilers only warn of a type that is not declared.
pub fn c_caller_command(project: &Project) -> Vec<String> {
    let is_shared =
        |flag: &String| ["-I", "-D", "-U", "--target=", "--sysroot="].iter().any(|start| flag.starts_with(start));
    let own = [project.toolchain.c.as_str(), "-std=gnu11", "-Werror=implicit-int"].map(String::from);
    own.into_iter().chain(caller_command(project).into_iter().filter(is_shared)).collect()
}

/// The sources of the libraries, by their path in the build, each with its command.
pub fn sources(project: &Project) -> BTreeMap<String, Vec<String>> {
    // Tools are not configured, so mtmd borrows the flags of the library that it links.
    let borrowed =
        [library_command(project), [MULTIMODAL, "vendor", ""].map(|folder| format!("-I{SUBJECT}{folder}")).into()]
            .concat();
    let multimodal = project.tree.files.paths().filter(|path| path.starts_with(MULTIMODAL) && path.ends_with(".cpp"));
    let configured =
        project.sources().filter_map(|source| Some((source.to_owned(), project.command(source)?.to_vec())));
    multimodal.map(|path| (format!("{SUBJECT}{path}"), borrowed.clone())).chain(configured).collect()
}

/// A recipe with no units, which links the libraries of an install prefix.
pub fn libraries(project: &Project) -> Result<Recipe> {
    let recipe = Recipe { environment: vec![("GGML_NO_BACKTRACE", "1".into())], ..Recipe::default() };
    let mut build = ProbeBuild { project, recipe };
    if build.is_prebuilt() {
        build.link_prebuilt(&["/libllama.so", "/libggml-base.so"])?;
    }
    Ok(build.finish())
}

/// The content of each library of an install prefix.
pub fn prebuilt_libraries(project: &Project) -> Vec<ContentId> {
    let files = project.tree.files.0.iter().filter(|(path, entry)| is_library(path) && entry.kind == Kind::File);
    files.map(|(_, entry)| entry.id).collect()
}
