//! A worker process: libFuzzer's target, which decides how each next case is made, and reports to the campaign.

use crate::driver::{self, Target};
use crate::job::{Job, Report};
use crate::lab::Lab;
use crate::solve;
use crate::vary::{self, Material, Tools};
use arbitrary::Unstructured;
use fastrand::Rng;
use pinproof_core::{Check, Choices, Error, Result, Tape};
use pinproof_corpora::{Saved, Store};
use pinproof_process::cpu_so_far;
use std::io;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::{Duration, Instant};

/// The hidden first argument that makes `pinproof` a worker.
pub const WORKER_COMMAND: &str = "__fuzz-worker";

const REPORT_INTERVAL: Duration = Duration::from_millis(500);
/// A worker that computes this long on one case is stuck in a reference of ours, and is replaced. A busy machine
/// must not pass for that, so wall time only bounds the waits for probes.
const MOST_CPU_FOR_A_CASE: Duration = Duration::from_secs(60);
const LONGEST_SILENCE: Duration = Duration::from_secs(1200);
/// The generator alone makes this many cases first, and later one in so many.
const OPENING_CASES: u64 = 1000;
const GENERATED_ONE_IN: u8 = 8;
/// The solver runs one case in this many.
const SOLVED_ONE_IN: u64 = 3;

struct Worker {
    job: &'static Job,
    check: &'static dyn Check,
    /// Gone when the worker ends, so that its probes are stopped and counted.
    lab: Option<Lab<'static>>,
    rng: Rng,
    /// The input whose case the lab has drawn last, and its tape.
    drawn: Option<(Vec<u8>, Tape)>,
    solver_cases: u64,
    deadline: Instant,
    reported: Instant,
    heartbeat: Sender<()>,
}

/// Does the job on standard input. Returns only if it cannot.
pub fn work(checks: &'static [&'static dyn Check]) -> Error {
    let (heartbeat, heartbeats) = mpsc::channel();
    let fuzzing = std::thread::Builder::new().stack_size(pinproof_core::STACK_BYTES).spawn(move || {
        let job: &Job = Box::leak(serde_json::from_reader(io::stdin().lock())?);
        let check = checks.iter().find(|check| check.name() == job.suite);
        let worker =
            Worker::new(job, *check.ok_or_else(|| Error::Usage(format!("no suite {}", job.suite)))?, heartbeat)?;
        let counters = worker.lab.as_ref().map_or(0, |lab| lab.counters.len());
        driver::drive(Box::new(worker), counters, &job.inputs, job.seed as u32)
    });
    match fuzzing {
        Err(cause) => cause.into(),
        Ok(_) if gets_stuck(&heartbeats) => Error::Probe("one case took minutes to judge".into()),
        Ok(fuzzing) => fuzzing.join().ok().and_then(Result::<()>::err).unwrap_or(Error::Probe("a panic".into())),
    }
}

/// Waits until the heartbeats stop. False if their thread has ended.
fn gets_stuck(heartbeats: &Receiver<()>) -> bool {
    let mut silent_since = None;
    loop {
        match heartbeats.recv_timeout(10 * REPORT_INTERVAL) {
            Ok(()) => silent_since = None,
            Err(RecvTimeoutError::Disconnected) => return false,
            Err(RecvTimeoutError::Timeout) => {
                let (moment, cpu) = *silent_since.get_or_insert((Instant::now(), cpu_so_far()));
                if moment.elapsed() > LONGEST_SILENCE || cpu_so_far().saturating_sub(cpu) > MOST_CPU_FOR_A_CASE {
                    return true;
                }
            }
        }
    }
}

impl Worker {
    fn new(job: &'static Job, check: &'static dyn Check, heartbeat: Sender<()>) -> Result<Self> {
        let (started, explorer) = (Instant::now(), check.explorer(Box::leak(Box::new(job.plan())))?);
        let (lab, rng) = (Some(Lab::new(explorer, job)?), Rng::with_seed(job.seed));
        let deadline = started + job.time;
        let mut worker =
            Self { job, check, lab, rng, drawn: None, solver_cases: 0, deadline, reported: started, heartbeat };
        for saved in worker.saved() {
            worker.lab().replay(&saved);
            worker.lab().pending.extend(saved.entry.choices);
            worker.report_if_due();
        }
        Ok(worker)
    }

    fn lab(&mut self) -> &mut Lab<'static> {
        self.lab.as_mut().expect("it is there until the process exits")
    }

    fn saved(&self) -> Vec<Saved> {
        Store::at(&self.job.store).read(&self.job.suite, |case| self.check.flaw_of(case)).cases
    }

    fn report_if_due(&mut self) {
        if self.reported.elapsed() >= REPORT_INTERVAL {
            self.lab().take_report().send();
            self.reported = Instant::now();
            let _ = self.heartbeat.send(());
        }
    }

    fn is_done(&mut self) -> bool {
        self.lab().must_stop() || self.lab().cases >= self.job.cases || Instant::now() >= self.deadline
    }

    fn finish(&mut self) -> ! {
        if self.job.tidies && !self.lab().must_stop() {
            let (saved, heartbeat) = (self.saved(), self.heartbeat.clone());
            self.lab().minimise(&saved, || _ = heartbeat.send(()));
        }
        let report = self.lab().take_report();
        self.lab = None;
        Report { cpu: Some(cpu_so_far()), ..report }.send();
        std::process::exit(0)
    }

    /// The tape of an input, whose case is then the lab's.
    fn draw(&mut self, input: &[u8]) -> Option<Tape> {
        let known = self.drawn.take().filter(|(drawn, _)| drawn == input).map(|(_, tape)| tape);
        known.or_else(|| self.lab().draw(Choices::from_bytes(Unstructured::new(input))))
    }

    /// A case that has not run lately, drawn in the lab.
    fn next(&mut self, parent: &Tape) -> Option<Tape> {
        if let Some(values) = self.lab().pending.pop_front() {
            return self.lab().draw(Choices::replaying(&values));
        }
        let (cases, mut rng) = (self.lab().cases, self.rng.fork());
        let tape = if cases < OPENING_CASES || rng.u8(..GENERATED_ONE_IN) == 0 {
            self.lab().draw(Choices::continuing(&[], rng.u64(..)))?
        } else {
            let mut tape = None;
            for _ in 0..=rng.u32(..8).saturating_sub(5) {
                let values = vary::edit(tape.as_ref().unwrap_or(parent), self.lab(), &mut rng)?;
                tape = self.lab().draw(Choices::replaying(&values));
            }
            tape?
        };
        (!self.lab().is_repeated()).then_some(tape)
    }
}

impl Target for Worker {
    fn run(&mut self, input: &[u8]) -> Option<&[u8]> {
        self.report_if_due();
        let tape = self.draw(input).filter(|_| !self.is_done())?;
        self.lab().run(&tape)?;
        Some(&self.lab().counters)
    }

    fn vary(&mut self, input: &[u8]) -> Vec<u8> {
        let mut rng = self.rng.fork();
        let aimed = rng.bool().then(|| self.lab().aimed.pick(&mut rng)).flatten();
        let is_aimed = aimed.is_some();
        let parent = aimed.or_else(|| self.draw(input)).unwrap_or_default();
        let cases = self.lab().cases;
        if cases >= OPENING_CASES && self.solver_cases * SOLVED_ONE_IN < cases - OPENING_CASES {
            // Behind a condition that was just met lies the next one.
            let fresh = (!is_aimed).then(|| self.lab().unstudied.pop()).flatten();
            solve::study(self.lab(), fresh.as_ref().unwrap_or(&parent), &mut rng);
            self.solver_cases += self.lab().cases - cases;
        }
        loop {
            self.report_if_due();
            if self.is_done() {
                self.finish();
            }
            if let Some(tape) = self.next(&parent) {
                return self.drawn.insert((tape.to_bytes(), tape)).0.clone();
            }
        }
    }
}

impl Tools for Lab<'_> {
    fn generate(&mut self, choices: Choices) -> Option<Tape> {
        self.draw(choices)
    }

    fn mutate_bytes(&mut self, bytes: &[u8], most: usize) -> Vec<u8> {
        driver::mutate_bytes(bytes, most)
    }

    fn material(&self) -> &Material {
        &self.material
    }
}
