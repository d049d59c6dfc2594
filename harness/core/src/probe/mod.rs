//! Probes: small programs, compiled against one side, that only run cases.
//!
//! Every probe is `server.cpp` and a suite's `serve` function. The server forks a worker, which
//! handles batches of requests until it is replaced or dies; a death is the reply to the request
//! that was being served.

mod process;
mod reply;

pub use reply::{Ending, Reply};

use crate::{Result, digest};
use borsh::BorshSerialize;
use pinproof_scratch::build::Executable;
use process::Process;
use std::collections::{BTreeSet, HashMap};
use std::sync::{Arc, Mutex};
use std::time::Duration;

/// The files that every C++ probe is built with.
pub const SERVER_FILES: [(&str, &str); 2] =
    [("probe.h", include_str!("probe.h")), ("server.cpp", include_str!("server.cpp"))];

/// Searching keeps limits short, because hangs dominate its cost. Confirming multiplies them by this.
const PATIENCE: u32 = 20;
/// A runner may be an emulator.
const RUNNER_SLOWDOWN: u32 = 40;

#[derive(Clone, Debug)]
pub struct Request {
    bytes: Vec<u8>,
    cpu_limit: Duration,
}

impl Request {
    /// `cpu_limit` should be at least ten times what a sound subject needs.
    pub fn new(message: &impl BorshSerialize, cpu_limit: Duration) -> Self {
        Self { bytes: borsh::to_vec(message).expect("writing to memory cannot fail"), cpu_limit }
    }
}

/// One side's probe. Its process starts on first use. A clone is a separate process.
pub struct Probe {
    executable: Arc<Executable>,
    process: Option<Process>,
    is_patient: bool,
    /// Requests known to exhaust their limit, shared among clones so that each is waited for once.
    hangs: Arc<Mutex<HashMap<u64, Reply>>>,
    exhaustions: u64,
}

impl Clone for Probe {
    fn clone(&self) -> Self {
        Self {
            executable: self.executable.clone(),
            hangs: self.hangs.clone(),
            process: None,
            is_patient: false,
            exhaustions: 0,
        }
    }
}

impl Probe {
    pub fn new(executable: &Executable) -> Self {
        let executable = Arc::new(executable.clone());
        Self { executable, process: None, is_patient: false, hangs: Arc::default(), exhaustions: 0 }
    }

    fn process(&mut self) -> Result<&mut Process> {
        Ok(match &mut self.process {
            Some(process) => process,
            none => none.insert(Process::start(&self.executable)?),
        })
    }

    /// The optional parts of the subject that this probe found when it was compiled.
    pub fn features(&mut self) -> Result<BTreeSet<String>> {
        Ok(self.process()?.features.clone())
    }

    pub fn ask(&mut self, request: &Request) -> Result<Reply> {
        let key = digest(&(&request.bytes, request.cpu_limit, self.is_patient));
        let known = self.hangs.lock().expect("no panics under the lock").get(&key).cloned();
        self.exhaustions += u64::from(known.is_some());
        known.map_or_else(|| Ok(self.ask_all(std::slice::from_ref(request))?.remove(0)), Ok)
    }

    /// Asks in one exchange, which costs far less than one for each request.
    pub fn ask_all(&mut self, requests: &[Request]) -> Result<Vec<Reply>> {
        let emulation = if self.executable.runner.is_empty() { 1 } else { RUNNER_SLOWDOWN };
        let factor = emulation * if self.is_patient { PATIENCE } else { 1 };
        let replies = self.process()?.exchange(requests, factor)?;
        for (request, reply) in requests.iter().zip(&replies).filter(|(_, reply)| reply.ending == Ending::Exhausted) {
            self.exhaustions += 1;
            let key = digest(&(&request.bytes, request.cpu_limit, self.is_patient));
            self.hangs.lock().expect("no panics under the lock").insert(key, reply.clone());
        }
        Ok(replies)
    }

    pub(crate) fn is_same_program_as(&self, other: &Self) -> bool {
        self.executable.path == other.executable.path && self.executable.inputs == other.executable.inputs
    }

    /// Makes the next request meet a process that has served nothing.
    pub(crate) fn refresh(&mut self, is_patient: bool) -> Result<()> {
        self.is_patient = is_patient;
        self.process.as_mut().map_or(Ok(()), Process::replace_worker)
    }

    /// How many requests have exhausted a limit.
    pub(crate) fn exhaustions(&self) -> u64 {
        self.exhaustions
    }

    /// The start of what the subject printed since the last refresh.
    pub(crate) fn log(&self) -> String {
        self.process.as_ref().map(Process::log).unwrap_or_default()
    }
}
