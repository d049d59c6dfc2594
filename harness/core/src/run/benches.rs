//! Idle benches. Starting a probe costs more than a batch does, so threads share them.

use super::bench::Bench;
use crate::{Result, Suite};
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::{Condvar, Mutex};

pub struct Benches<'a, S> {
    idle: Mutex<Vec<Bench<'a, S>>>,
    returned: Condvar,
}

impl<'a, S: Suite> Benches<'a, S> {
    /// A bench starts its probes when it is first used, and the last one returned is used first.
    pub fn new(first: Bench<'a, S>) -> Self {
        // Probes that are slow to start run side by side instead, which takes half as many processes.
        let count = rayon::current_num_threads().div_ceil(if first.is_slow_to_start() { 2 } else { 1 });
        Self { idle: Mutex::new((0..count).map(|_| first.twin()).collect()), returned: Condvar::new() }
    }

    /// Stops the probes of the idle benches. They start again when they are used.
    pub fn retire(&self) {
        self.idle.lock().expect("no panics under the lock").iter_mut().for_each(|bench| *bench = bench.twin());
    }

    pub fn with<T>(&self, work: impl FnOnce(&mut Bench<'a, S>) -> Result<T>) -> Result<T> {
        let idle =
            self.returned.wait_while(self.idle.lock().expect("no panics under the lock"), |idle| idle.is_empty());
        let mut bench = idle.expect("no panics under the lock").pop().expect("it was waited for");
        let result = catch_unwind(AssertUnwindSafe(|| work(&mut bench)));
        // After a failure its probes are in no known state.
        let bench = if matches!(result, Ok(Ok(_))) { bench } else { bench.twin() };
        self.idle.lock().expect("no panics under the lock").push(bench);
        self.returned.notify_one();
        result.unwrap_or_else(|panic| resume_unwind(panic))
    }
}
