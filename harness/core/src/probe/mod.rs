//! Probes: small programs, compiled against one side, that only run cases.
//!
//! A probe of ours is `server.cpp` and a suite's `serve` function. The server forks a worker, which
//! handles batches of requests until it is replaced or dies; a death is the reply to the request
//! that was being served.

mod answer;
mod fixtures;
mod lines;
mod process;
mod reply;
mod reports;
mod service;

pub use fixtures::FIXTURE_KEY;
pub use reply::{Ending, Reply};
pub(crate) use reports::function_of;
pub use service::{Driver, SERVICE_FILES, unbuilt_symbol};

use crate::{Result, digest};
use borsh::BorshSerialize;
use lines::LineProbe;
use pinproof_scratch::build::{Executable, Sanitizer};
use pinproof_scratch::fixture::Fixture;
use process::Process;
use std::collections::{BTreeSet, HashMap};
use std::sync::{Arc, Mutex};
use std::time::Duration;

/// The files that every C++ probe is built with.
pub const SERVER_FILES: [(&str, &str); 5] = [
    ("probe.h", include_str!("probe.h")),
    ("server.cpp", include_str!("server.cpp")),
    ("feedback.h", include_str!("feedback.h")),
    ("sanitizers.h", include_str!("sanitizers.h")),
    ("unbuilt.h", include_str!("unbuilt.h")),
];

const LOG_BYTES: usize = 600;
/// Searching keeps limits short, because hangs dominate its cost. Confirming multiplies them by this.
const PATIENCE: u32 = 20;
/// A runner may be an emulator.
const RUNNER_SLOWDOWN: u32 = 40;

#[derive(Clone, Debug)]
pub struct Request {
    bytes: Vec<u8>,
    cpu_limit: Duration,
    fixtures: Vec<Fixture>,
    driver: Option<Driver>,
}

impl Request {
    /// `cpu_limit` should be at least ten times what a sound subject needs.
    pub fn new(message: &impl BorshSerialize, cpu_limit: Duration) -> Self {
        Self {
            bytes: borsh::to_vec(message).expect("writing to memory cannot fail"),
            cpu_limit,
            fixtures: Vec::new(),
            driver: None,
        }
    }

    /// For a service, which `driver` starts and asks. `limit` is for each of its answers, in wall time.
    pub fn driven(message: &impl BorshSerialize, limit: Duration, driver: Driver) -> Self {
        Self { driver: Some(driver), ..Self::new(message, limit) }
    }

    /// For a project's probe. Each fixture in `input` becomes the path of a real directory.
    pub fn line(mut input: serde_json::Value) -> Self {
        let mut fixtures = Vec::new();
        fixtures::extract(&mut input, &mut fixtures);
        Self { bytes: input.to_string().into(), cpu_limit: Duration::ZERO, fixtures, driver: None }
    }

    /// Whether a project's probe gave the case back as it was.
    pub(crate) fn is_echoed_by(&self, reply: &Reply) -> bool {
        let parse = |bytes| serde_json::from_slice::<serde_json::Value>(bytes).ok();
        self.bytes.len() == reply.payload.len()
            && parse(&self.bytes).is_some_and(|own| Some(own) == parse(&reply.payload))
    }

    /// Equal for requests that ask the same.
    pub fn digest(&self) -> u64 {
        digest(&self.bytes)
    }

    fn text(&self) -> std::borrow::Cow<'_, str> {
        String::from_utf8_lossy(&self.bytes)
    }
}

enum Running {
    Ours(Process),
    Projects(Box<LineProbe>),
    /// It runs only during a request, and this is the end of its last log.
    Service(String),
}

/// One side's probe. Its process starts on first use. A clone is a separate process.
pub struct Probe {
    executable: Arc<Executable>,
    process: Option<Running>,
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

    fn process(&mut self) -> Result<&mut Running> {
        Ok(match (&mut self.process, &self.executable.lines) {
            (Some(process), _) => process,
            (none, None) if self.executable.service.is_some() => none.insert(Running::Service(String::new())),
            (none, None) => none.insert(Running::Ours(Process::start(&self.executable)?)),
            (none, Some(protocol)) => {
                none.insert(Running::Projects(LineProbe::start(&self.executable, protocol)?.into()))
            }
        })
    }

    /// The optional parts of the subject that this probe found when it was compiled.
    pub fn features(&mut self) -> Result<BTreeSet<String>> {
        let declared = self.executable.service.as_ref().map(|service| service.features.clone()).unwrap_or_default();
        Ok(if let Running::Ours(process) = self.process()? { process.features.clone() } else { declared })
    }

    /// A project's probe may take seconds to start, where ours forks.
    pub fn is_slow_to_start(&self) -> bool {
        self.executable.lines.is_some()
    }

    fn hang_key(&self, request: &Request) -> u64 {
        digest(&(&request.bytes, request.cpu_limit, self.is_patient))
    }

    pub fn ask(&mut self, request: &Request) -> Result<Reply> {
        let key = self.hang_key(request);
        let known = self.hangs.lock().expect("no panics under the lock").get(&key).cloned();
        self.exhaustions += u64::from(known.is_some());
        known.map_or_else(|| Ok(self.ask_all(std::slice::from_ref(request))?.remove(0)), Ok)
    }

    /// Asks in one exchange, which costs far less than one for each request.
    pub fn ask_all(&mut self, requests: &[Request]) -> Result<Vec<Reply>> {
        let emulation = if self.executable.runner.is_empty() { 1 } else { RUNNER_SLOWDOWN };
        let factor = emulation
            * self.executable.sanitizer.map_or(1, Sanitizer::slowdown)
            * if self.is_patient { PATIENCE } else { 1 };
        let executable = self.executable.clone();
        let replies = match self.process()? {
            Running::Ours(process) => process.exchange(requests, factor).inspect_err(|_| self.process = None)?,
            Running::Projects(probe) => probe.exchange(requests)?,
            Running::Service(log) => service::exchange(&executable, requests, factor, log)?,
        };
        for (request, reply) in requests.iter().zip(&replies).filter(|(_, reply)| reply.ending == Ending::Exhausted) {
            self.exhaustions += 1;
            let key = self.hang_key(request);
            self.hangs.lock().expect("no panics under the lock").insert(key, reply.clone());
        }
        Ok(replies)
    }

    pub(crate) fn is_same_program_as(&self, other: &Self) -> bool {
        self.executable.path == other.executable.path && self.executable.inputs == other.executable.inputs
    }

    /// Makes the next request meet a process that has served nothing, unless that is slow.
    pub fn refresh(&mut self, is_patient: bool) -> Result<()> {
        self.is_patient = is_patient;
        if let Some(Running::Ours(process)) = &mut self.process { process.replace_worker() } else { Ok(()) }
    }

    /// The same, even if it is slow.
    pub fn restart(&mut self, is_patient: bool) -> Result<()> {
        if let Running::Projects(probe) = self.process()? {
            probe.restart()?;
        }
        self.refresh(is_patient)
    }

    /// How many requests have exhausted a limit.
    pub(crate) fn exhaustions(&self) -> u64 {
        self.exhaustions
    }

    /// Some of what the subject printed since the last refresh.
    pub fn log(&self) -> String {
        match &self.process {
            Some(Running::Ours(process)) => process.log(),
            Some(Running::Projects(probe)) => probe.log(),
            Some(Running::Service(log)) => log.clone(),
            None => String::new(),
        }
    }
}
