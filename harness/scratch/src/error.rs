//! Why a source could not be had, or a build could not be made.

use std::io;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::ExitStatus;

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The user named something that is missing, malformed or not what it claims to be.
    #[error("{0}")]
    Source(String),
    /// The subject's own build fails. `first_error` is one line; `log` is all the tool printed.
    #[error("{first_error}")]
    Build { first_error: String, log: String },
    /// A tool lacked disk or memory. That says nothing of the subject, so no result may be drawn from it.
    #[error("this machine could not finish a build: {0}")]
    Machine(String),
    #[error("{}: {cause}", path.display())]
    Io { path: PathBuf, cause: io::Error },
    #[error(transparent)]
    Process(#[from] pinproof_process::Error),
}

const SIGKILL: i32 = 9;
const SHORTAGES: [&str; 6] = [
    "No space left on device",
    "Disk quota exceeded",
    "Cannot allocate memory",
    "out of memory allocating",
    "Killed signal terminated",
    "unable to execute command: Killed",
];

impl Error {
    /// For a tool that ended with `status` and printed `log`. The kernel kills one that takes too much memory.
    pub fn of_tool(status: ExitStatus, first_error: String, log: String) -> Self {
        if status.signal() == Some(SIGKILL) {
            return Self::Machine("a tool was killed".into());
        }
        // A compiler also quotes the source, whose texts may say the same.
        let is_shortage = |line: &&str| !line.contains('"') && SHORTAGES.iter().any(|words| line.contains(words));
        match log.lines().find(is_shortage) {
            Some(line) => Self::Machine(line.trim().into()),
            None => Self::Build { first_error, log },
        }
    }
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

#[test]
fn a_tool_that_was_killed_or_lacked_room_says_nothing_of_the_subject() {
    let error = |status, log: &str| Error::of_tool(ExitStatus::from_raw(status), String::new(), log.into());
    assert!(matches!(error(SIGKILL, ""), Error::Machine(_)));
    assert!(matches!(error(1 << 8, "a.o: No space left on device"), Error::Machine(_)));
    assert!(matches!(error(1 << 8, "puts(\"No space left on device\")"), Error::Build { .. }));
}
