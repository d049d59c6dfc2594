//! The project that the command runs in.

use pinproof_scratch::git::Repository;
use std::path::{Path, PathBuf};

pub fn repository() -> Option<Repository> {
    Repository::around(Path::new("."))
}

pub fn git_user() -> Option<String> {
    Repository { folder: ".".into() }.user()
}

/// The top of the repository that the command runs in, as a relative path; the current folder if there is none.
pub fn project_top() -> PathBuf {
    match folder_below_top().matches('/').count() {
        0 => ".".into(),
        depth => std::iter::repeat_n("..", depth).collect(),
    }
}

/// The current folder, from that top: empty, or ending in `/`.
pub fn folder_below_top() -> String {
    let below_top = || {
        let (top, here) = (repository()?.folder, Path::new(".").canonicalize().ok()?);
        Some(here.strip_prefix(top).ok()?.iter().map(|part| format!("{}/", part.display())).collect())
    };
    below_top().unwrap_or_default()
}
