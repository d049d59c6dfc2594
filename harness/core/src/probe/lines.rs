//! A project's own probe, in any language: one line of JSON in, and one out.

use super::fixtures::Fixtures;
use super::{Ending, LOG_BYTES, Reply, Request};
use crate::{Error, Result};
use pinproof_process::{Group, Limits, confined, obeying_modes};
use pinproof_scratch::build::{Executable, LineProtocol};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use std::io::{self, Read, Write};
use std::path::PathBuf;
use std::process::{ChildStderr, ChildStdin, ChildStdout, Stdio};
use std::time::Instant;

const MAX_LINE_BYTES: usize = 16 << 20;
/// The first answer may have to wait for a compiler or a virtual machine.
const STARTING_FACTOR: u32 = 6;
/// An exit is a result to compare, but a probe that exits this often, or this often before any answer, is broken.
const MOST_EXITS: u32 = 50;
const MOST_EXITS_UNANSWERED: u32 = 3;
const SHOWN_CHARACTERS: usize = 200;

struct Child {
    group: Group,
    input: ChildStdin,
    output: ChildStdout,
    errors: Option<ChildStderr>,
    unread: Vec<u8>,
    /// How much of `unread` is known to hold no line's end.
    searched: usize,
    has_answered: bool,
}

pub struct LineProbe {
    executable: Executable,
    protocol: LineProtocol,
    child: Option<Child>,
    fixtures: Fixtures,
    next_id: u64,
    exits: u32,
    answers: u64,
    log: Vec<u8>,
}

impl LineProbe {
    pub fn start(executable: &Executable, protocol: &LineProtocol) -> Result<Self> {
        let fixtures = Fixtures::new(&protocol.scratch)?;
        let (executable, protocol) = (executable.clone(), protocol.clone());
        let mut probe =
            Self { executable, protocol, child: None, fixtures, next_id: 1, exits: 0, answers: 0, log: Vec::new() };
        probe.restart()?;
        Ok(probe)
    }

    /// Starts at once, so that both sides boot together.
    pub fn restart(&mut self) -> Result<()> {
        self.log.clear();
        if self.child.as_ref().is_none_or(|child| child.has_answered) {
            self.child = Some(self.spawn()?);
        }
        Ok(())
    }

    fn spawn(&self) -> Result<Child> {
        let Executable { path, arguments, environment, folder, .. } = &self.executable;
        let mut command = confined(path, Limits { cpu_seconds: None });
        obeying_modes(&mut command).args(arguments).envs(environment.iter().cloned()).current_dir(folder);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut group = Group::spawn(&mut command)?;
        let (Some(input), Some(output), errors) = group.take_pipes() else { unreachable!("all were asked for") };
        rustix::io::ioctl_fionbio(&input, true).map_err(io::Error::from)?;
        Ok(Child { group, input, output, errors, unread: Vec::new(), searched: 0, has_answered: false })
    }

    /// The end of what it printed to its standard error.
    pub fn log(&self) -> String {
        self.without_paths(String::from_utf8_lossy(&self.log).trim())
    }

    /// Cases that need the same directory share it, for as long as the probe is seen to leave it as it is.
    pub fn exchange(&mut self, requests: &[Request]) -> Result<Vec<Reply>> {
        if !self.fixtures.were_changed {
            self.fixtures.provide(requests)?;
            let replies = self.converse(requests)?;
            if self.fixtures.are_intact() {
                return Ok(replies);
            }
        }
        let mut replies = Vec::new();
        for request in requests.chunks(1) {
            self.fixtures.provide(request)?;
            replies.extend(self.converse(request)?);
        }
        Ok(replies)
    }

    fn converse(&mut self, requests: &[Request]) -> Result<Vec<Reply>> {
        let mut replies = Vec::with_capacity(requests.len());
        while replies.len() < requests.len() {
            let mut child = self.child.take().map_or_else(|| self.spawn(), Ok)?;
            if self.until_done_or_gone(&mut child, requests, &mut replies)? {
                self.child = Some(child);
            } else {
                replies.push(self.exited(child, &requests[replies.len()])?);
            }
        }
        Ok(replies)
    }

    /// Sends the requests that have no reply yet. False if the probe's output ended before the last.
    fn until_done_or_gone(
        &mut self,
        child: &mut Child,
        requests: &[Request],
        replies: &mut Vec<Reply>,
    ) -> Result<bool> {
        let (mut text, mut expected) = (String::new(), self.next_id);
        for request in &requests[replies.len()..] {
            text += &format!("{{\"id\":{},\"input\":{}}}\n", self.next_id, self.fixtures.placed_in(&request.text()));
            self.next_id += 1;
        }
        let (mut unsent, mut since, mut buffer) = (text.as_bytes(), Instant::now(), vec![0; 1 << 16]);
        while let Some(request) = requests.get(replies.len()) {
            let limit = self.protocol.answer_limit * if child.has_answered { 1 } else { STARTING_FACTOR };
            let Some(left) = limit.checked_sub(since.elapsed()) else {
                let cause = format!(
                    "gave no answer in {limit:?}. It must print and flush one line for each line that it reads"
                );
                return Err(self.broken(request, &cause));
            };

            let mut watched = vec![PollFd::new(&child.output, PollFlags::IN)];
            watched.extend(child.errors.iter().map(|errors| PollFd::new(errors, PollFlags::IN)));
            let listened = watched.len();
            watched.extend((!unsent.is_empty()).then(|| PollFd::new(&child.input, PollFlags::OUT)));
            rustix::io::retry_on_intr(|| poll(&mut watched, Timespec::try_from(left).ok().as_ref()))
                .map_err(io::Error::from)?;
            let has_news = [0, 1].map(|place| place < listened && !watched[place].revents().is_empty());

            match child.input.write(unsent) {
                Ok(sent) => unsent = &unsent[sent..],
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => {}
                // It has stopped reading, and its output will tell why.
                Err(_) => unsent = &[],
            }
            if let (true, Some(errors)) = (has_news[1], &mut child.errors) {
                let size = errors.read(&mut buffer)?;
                self.keep_in_log(&buffer[..size]);
                child.errors.take_if(|_| size == 0);
            }
            if has_news[0] {
                let size = child.output.read(&mut buffer)?;
                if size == 0 {
                    return Ok(false);
                }
                child.unread.extend(&buffer[..size]);
                let before = replies.len();
                self.read_answers(child, requests, replies, &mut expected)?;
                since = if replies.len() > before { Instant::now() } else { since };
            }
        }
        Ok(true)
    }

    fn read_answers(
        &mut self,
        child: &mut Child,
        requests: &[Request],
        replies: &mut Vec<Reply>,
        expected: &mut u64,
    ) -> Result<()> {
        let current = |replies: &[Reply]| &requests[replies.len().min(requests.len() - 1)];
        let mut start = 0;
        while let Some(length) = child.unread[child.searched..].iter().position(|byte| *byte == b'\n') {
            let line = &child.unread[start..child.searched + length];
            let reply = Reply::of_line(line, *expected, |text| self.without_paths(text)).and_then(|reply| {
                (replies.len() < requests.len()).then_some(reply).ok_or("comes after the last answer".into())
            });
            replies.push(reply.map_err(|flaw| {
                let cause = format!(
                    "printed `{}`, which {flaw}. Print anything else to standard error, and NaN or infinity as text",
                    abridged(&String::from_utf8_lossy(line))
                );
                self.broken(current(replies), &cause)
            })?);
            start = child.searched + length + 1;
            (child.searched, child.has_answered, self.answers, *expected) =
                (start, true, self.answers + 1, *expected + 1);
        }
        child.unread.drain(..start);
        child.searched = child.unread.len();
        if child.unread.len() > MAX_LINE_BYTES {
            return Err(self.broken(
                current(replies),
                &format!("flooded its output: over {} MiB without a line's end", MAX_LINE_BYTES >> 20),
            ));
        }
        Ok(())
    }

    fn without_paths(&self, text: &str) -> String {
        let hide = |text: String, (path, name): &(PathBuf, &str)| text.replace(&*path.to_string_lossy(), name);
        self.protocol.hidden.iter().fold(self.fixtures.hidden_in(text), hide)
    }

    fn keep_in_log(&mut self, bytes: &[u8]) {
        self.log.extend(bytes);
        self.log.drain(..self.log.len().saturating_sub(LOG_BYTES));
    }

    fn exited(&mut self, mut child: Child, request: &Request) -> Result<Reply> {
        let status = child.group.stop_after(self.protocol.answer_limit)?;
        let mut rest = Vec::new();
        if let Some(errors) = &mut child.errors {
            // Something that left the group may still hold the pipe.
            rustix::io::ioctl_fionbio(&*errors, true).map_err(io::Error::from)?;
            let _ = errors.take(1 << 20).read_to_end(&mut rest);
        }
        self.keep_in_log(&rest);
        self.exits += 1;
        if self.exits >= if self.answers == 0 { MOST_EXITS_UNANSWERED } else { MOST_EXITS } {
            return Err(
                self.broken(request, &format!("exited without an answer ({status}), {} times so far", self.exits))
            );
        }
        Ok(Reply::new(Ending::Crashed(status.to_string()), Vec::new()))
    }

    fn broken(&self, request: &Request, cause: &str) -> Error {
        let log = self.log();
        let last_words = if log.is_empty() { log } else { format!(". Its standard error ends: {log}") };
        Error::Project(format!(
            "{}'s probe, on the case {}, {cause}{last_words}",
            self.protocol.side,
            abridged(&request.text())
        ))
    }
}

fn abridged(text: &str) -> String {
    text.char_indices().nth(SHOWN_CHARACTERS).map_or(text.into(), |(end, _)| format!("{}…", &text[..end]))
}
