//! What a path in a build is, and where it leads.

use std::path::{Component, Path};

/// Without `.` and `..`, and relative.
pub fn normalized(path: &str) -> String {
    let mut parts = Vec::new();
    for component in Path::new(path).components() {
        match component {
            Component::ParentDir => _ = parts.pop(),
            Component::Normal(part) => parts.push(part.to_string_lossy()),
            _ => {}
        }
    }
    parts.join("/")
}

/// Whether `path` exists inside the canonical folder `top`, with every link followed.
pub(super) fn lies_within(top: &Path, path: &str) -> bool {
    top.join(path).canonicalize().is_ok_and(|real| real.starts_with(top))
}

pub fn is_c_family(path: &str) -> bool {
    let extension = Path::new(path).extension().and_then(|extension| extension.to_str());
    matches!(extension, Some("c" | "cc" | "cpp" | "cxx" | "cu" | "cuh" | "h" | "hh" | "hpp" | "hxx" | "inc" | "inl"))
}

pub fn is_build_file(path: &str) -> bool {
    is_cmake_script(path) || path.ends_with(".in")
}

pub fn is_cmake_script(path: &str) -> bool {
    path.ends_with("CMakeLists.txt") || path.ends_with(".cmake")
}
