//! A running probe and the frames that it speaks.

use super::{Ending, LOG_BYTES, Reply, Request, reports};
use crate::{Error, Result};
use borsh::{BorshDeserialize, BorshSerialize};
use pinproof_process::{Group, Limits, confined};
use pinproof_scratch::build::{Executable, Symbols};
use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs::File;
use std::io::{BufReader, Write};
use std::os::unix::fs::FileExt;
use std::path::PathBuf;
use std::process::{ChildStdin, ChildStdout, Stdio};

/// Mirrors `status` in server.cpp.
#[derive(BorshDeserialize)]
enum Status {
    Returned,
    Threw,
    Crashed,
    Exhausted,
    Unbuilt,
    Ready,
}

#[derive(BorshDeserialize)]
struct Frame {
    status: Status,
    cpu_micros: u32,
    payload: Vec<u8>,
    detail: String,
}

impl Frame {
    /// `limit` is the request's, in microseconds. `name` puts the cause of a crash into words.
    fn into_reply(self, limit: u32, name: impl FnOnce(String) -> String) -> Result<Reply> {
        let ending = match self.status {
            Status::Returned => Ending::Returned,
            Status::Threw => Ending::Threw(self.detail),
            Status::Crashed => Ending::Crashed(name(self.detail)),
            Status::Exhausted => Ending::Exhausted,
            Status::Unbuilt | Status::Ready => return Err(Error::Probe("it answered out of turn".into())),
        };
        Ok(Reply { ending, payload: self.payload, was_slow: self.cpu_micros >= limit / 10 })
    }
}

impl Reply {
    /// Reads the next frame of a built-in probe, without the probe's symbols.
    pub fn of_frame(bytes: &mut &[u8]) -> Result<Self> {
        let name =
            |cause: String| cause.strip_prefix(reports::MARK).map_or(cause.clone(), |own| reports::read(own, None).0);
        <Frame as BorshDeserialize>::deserialize(bytes)?.into_reply(u32::MAX, name)
    }
}

pub struct Process {
    group: Group,
    requests: ChildStdin,
    replies: BufReader<ChildStdout>,
    log: File,
    program: PathBuf,
    /// Read at a sanitizer's first report.
    symbols: Option<Box<Symbols>>,
    /// Whether the current worker has served a request.
    is_used: bool,
    pub features: BTreeSet<String>,
}

impl Process {
    pub fn start(executable: &Executable) -> Result<Self> {
        let log = tempfile::Builder::new().append(true).tempfile_in(&executable.folder)?.into_file();
        let mut words = executable.runner.iter().map(OsStr::new).chain([executable.path.as_os_str()]);
        let mut command = confined(words.next().expect("it ends with the probe"), Limits { cpu_seconds: None });
        command
            .args(words)
            .args(&executable.arguments)
            .envs(executable.environment.iter().cloned())
            .current_dir(&executable.folder);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(log.try_clone()?);
        let mut group = Group::spawn(&mut command)?;
        let (Some(requests), Some(replies), _) = group.take_pipes() else { unreachable!("both were asked for") };
        let (replies, program) = (BufReader::with_capacity(1 << 16, replies), executable.path.clone());
        let mut process =
            Self { group, requests, replies, log, program, symbols: None, is_used: false, features: BTreeSet::new() };
        process.features = process.read_frame()?.detail.split_whitespace().map(str::to_owned).collect();
        process.log.set_len(0)?;
        Ok(process)
    }

    /// One reply for each request, with limits multiplied by `factor`.
    pub fn exchange(&mut self, requests: &[Request], factor: u32) -> Result<Vec<Reply>> {
        let limit = |request: &Request| u32::try_from((request.cpu_limit * factor).as_micros()).unwrap_or(u32::MAX);
        let mut replies = Vec::with_capacity(requests.len());
        while replies.len() < requests.len() {
            let pending = &requests[replies.len()..];
            let mut batch = Vec::new();
            pending.iter().try_for_each(|request| (limit(request), &request.bytes).serialize(&mut batch))?;
            self.send(&batch)?;
            self.is_used = true;
            for request in pending {
                let reply = self.read_frame()?.into_reply(limit(request), |cause| self.named(cause))?;
                let worker_died = reply.ending.is_fatal();
                replies.push(reply);
                // The rest of the batch went with the worker, and is sent again.
                if worker_died {
                    break;
                }
            }
        }
        Ok(replies)
    }

    /// The cause of a crash, without the addresses of a sanitizer's report.
    fn named(&mut self, cause: String) -> String {
        let Some(report) = cause.strip_prefix(reports::MARK) else { return cause };
        self.symbols = self.symbols.take().or_else(|| Symbols::of(&self.program).ok().map(Box::new));
        let (outcome, stacks) = reports::read(report, self.symbols.as_deref());
        // The log is a courtesy, which a full disk may withhold.
        let _ = self.log.write_all(stacks.as_bytes());
        outcome
    }

    pub fn replace_worker(&mut self) -> Result<()> {
        if std::mem::take(&mut self.is_used) {
            self.send(&[])?;
        }
        Ok(self.log.set_len(0)?)
    }

    pub fn log(&self) -> String {
        let mut start = [0; LOG_BYTES];
        let length = self.log.read_at(&mut start, 0).unwrap_or(0);
        String::from_utf8_lossy(&start[..length]).trim().to_owned()
    }

    fn send(&mut self, batch: &[u8]) -> Result<()> {
        self.requests.write_all(&borsh::to_vec(batch)?).map_err(|_| self.died())
    }

    fn read_frame(&mut self) -> Result<Frame> {
        match Frame::deserialize_reader(&mut self.replies) {
            Ok(Frame { status: Status::Unbuilt, detail, .. }) => {
                Err(Error::Unbuilt { program: self.program.clone(), symbol: detail })
            }
            Ok(frame) => Ok(frame),
            Err(_) => Err(self.died()),
        }
    }

    fn died(&mut self) -> Error {
        let status = self.group.stop().map_or_else(|cause| cause.to_string(), |status| status.to_string());
        Error::Probe(format!("it stopped outside a case ({status}) {}", self.log()).trim_end().to_owned())
    }
}
