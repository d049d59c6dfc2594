//! Child processes: each in its own process group, with limits, and none left behind.
//!
//! Builds and probes run code under review. They get a scrubbed environment and resource limits,
//! which guard against accidents. This is not a sandbox.

#[cfg(not(target_os = "linux"))]
compile_error!("pinproof needs Linux: it limits and watches its probes through prctl and /proc");

mod bounded;
mod environment;
mod group;
mod limits;

pub use bounded::{Ended, Family, Usage, cpu_so_far};
pub use environment::project_environment;
pub use group::{Group, stop_on_signal};
pub use limits::{Limits, ending_with_this_thread, obeying_modes};

use std::ffi::OsStr;
use std::io::{self, Read, Write};
use std::process::{Command, Output, Stdio};
use std::{env, thread};

/// What a compiler needs to find itself. Tokens, proxies and compiler flags stay out.
const ALLOWED_VARIABLES: &[&str] = &["PATH", "LD_LIBRARY_PATH"];

/// Why a program could not be run at all.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("`{0}` is not installed, or not on PATH")]
    NotFound(String),
    #[error("cannot run `{program}`: {cause}")]
    Io { program: String, cause: io::Error },
}

impl Error {
    fn new(command: &Command, cause: io::Error) -> Self {
        let program = command.get_program().to_string_lossy().into_owned();
        match cause.kind() {
            io::ErrorKind::NotFound => Self::NotFound(program),
            _ => Self::Io { program, cause },
        }
    }
}

/// A command for code under review: an allow-listed environment, and the given limits.
pub fn confined(program: impl AsRef<OsStr>, limits: Limits) -> Command {
    let mut command = Command::new(program);
    command.env_clear().env("LC_ALL", "C");
    command.envs(ALLOWED_VARIABLES.iter().filter_map(|name| Some((name, env::var_os(name)?))));
    limits.apply(&mut command);
    command
}

/// Runs a command to its end with `input` on its standard input, and collects its output.
pub fn run(command: &mut Command, input: &[u8]) -> Result<Output, Error> {
    let mut group = Group::spawn(command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()))?;
    let (stdin, stdout, stderr) = group.take_pipes();
    thread::scope(|scope| {
        // A child may exit without reading its input; its status says whether that is a failure.
        scope.spawn(move || stdin.map(|mut pipe| pipe.write_all(input)));
        let stdout = scope.spawn(move || drain(stdout));
        let stderr = scope.spawn(move || drain(stderr));
        let status = group.wait()?;
        let joined = |reader: thread::ScopedJoinHandle<_>| reader.join().expect("reading a pipe does not panic");
        Ok(Output { status, stdout: joined(stdout)?, stderr: joined(stderr)? })
    })
    .map_err(|cause| Error::new(command, cause))
}

/// The line of a failed command's output that likeliest says why: its first error, or else its last.
pub fn telling_line(output: &str) -> &str {
    let mut lines = output.lines().map(str::trim).filter(|line| !line.is_empty());
    let error = lines.clone().find(|line| line.to_lowercase().contains("error"));
    error.or(lines.next_back()).unwrap_or("it printed nothing")
}

fn drain(pipe: Option<impl Read>) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    pipe.map(|mut pipe| pipe.read_to_end(&mut bytes)).transpose()?;
    Ok(bytes)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shell(script: &str) -> Output {
        run(confined("sh", Limits { cpu_seconds: Some(1) }).args(["-c", script]), b"given").unwrap()
    }

    #[test]
    fn input_and_both_outputs_are_carried() {
        let output = shell("cat; echo oops >&2; exit 7");
        assert_eq!((output.status.code(), &*output.stdout, &*output.stderr), (Some(7), &b"given"[..], &b"oops\n"[..]));
    }

    #[test]
    fn the_environment_is_scrubbed() {
        assert!(env::var_os("CARGO_MANIFEST_DIR").is_some());
        assert_eq!(shell("echo \"[$CARGO_MANIFEST_DIR$HOME]\"").stdout, b"[]\n");
    }

    #[test]
    fn a_grandchild_that_holds_the_pipes_is_stopped() {
        assert_eq!(shell("(sleep 20; echo late) & echo early").stdout, b"early\n");
    }

    #[test]
    fn a_spinning_child_meets_its_limit() {
        assert_eq!(shell("while :; do :; done").status.code(), None);
    }

    #[test]
    fn a_missing_program_is_named() {
        let error = run(&mut Command::new("no-such-program"), b"").unwrap_err();
        assert_eq!(error.to_string(), "`no-such-program` is not installed, or not on PATH");
    }
}
