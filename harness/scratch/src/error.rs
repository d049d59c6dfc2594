//! Why a source could not be had, or a build could not be made.

use std::io;
use std::path::{Path, PathBuf};

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The user named something that is missing, malformed or not what it claims to be.
    #[error("{0}")]
    Source(String),
    /// The subject's own build fails. `first_error` is one line; `log` is all the tool printed.
    #[error("{first_error}")]
    Build { first_error: String, log: String },
    #[error("{}: {cause}", path.display())]
    Io { path: PathBuf, cause: io::Error },
    #[error(transparent)]
    Process(#[from] pinproof_process::Error),
}

/// Names the file in an I/O error.
pub trait IoContext<T> {
    fn at(self, path: impl AsRef<Path>) -> Result<T>;
}

impl<T, E: Into<io::Error>> IoContext<T> for std::result::Result<T, E> {
    fn at(self, path: impl AsRef<Path>) -> Result<T> {
        self.map_err(|cause| Error::Io { path: path.as_ref().to_owned(), cause: cause.into() })
    }
}
