//! Process groups that die with their owner.

use crate::Error;
use rustix::process::{Pid, Signal, WaitId, WaitIdOptions, kill_process_group, waitid};
use std::io;
use std::os::unix::process::CommandExt;
use std::process::{Child, ChildStderr, ChildStdin, ChildStdout, Command, ExitStatus};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

const EXIT_INTERRUPTED: i32 = 130;

static LIVE: Mutex<Vec<Pid>> = Mutex::new(Vec::new());

fn live() -> MutexGuard<'static, Vec<Pid>> {
    LIVE.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A child and everything it starts. Dropping it kills them all.
pub struct Group {
    leader: Child,
}

impl Group {
    pub fn spawn(command: &mut Command) -> Result<Self, Error> {
        let mut live = live();
        let leader = command.process_group(0).spawn().map_err(|cause| Error::new(command, cause))?;
        live.push(Pid::from_child(&leader));
        Ok(Self { leader })
    }

    pub(crate) fn leader(&self) -> Pid {
        Pid::from_child(&self.leader)
    }

    pub fn take_pipes(&mut self) -> (Option<ChildStdin>, Option<ChildStdout>, Option<ChildStderr>) {
        (self.leader.stdin.take(), self.leader.stdout.take(), self.leader.stderr.take())
    }

    /// Waits for the child, then kills whatever it left running.
    pub fn wait(mut self) -> io::Result<ExitStatus> {
        // Left unreaped, the child keeps its id, so the kill cannot hit a stranger.
        let pid = self.leader();
        rustix::io::retry_on_intr(|| waitid(WaitId::Pid(pid), WaitIdOptions::EXITED | WaitIdOptions::NOWAIT))?;
        self.stop()
    }

    pub fn has_ended(&self) -> io::Result<bool> {
        let options = WaitIdOptions::EXITED | WaitIdOptions::NOWAIT | WaitIdOptions::NOHANG;
        Ok(waitid(WaitId::Pid(self.leader()), options)?.is_some())
    }

    /// Gives the child this long to end by itself, and then stops the group.
    pub fn stop_after(&mut self, patience: Duration) -> io::Result<ExitStatus> {
        let started = Instant::now();
        while !self.has_ended()? && started.elapsed() < patience {
            std::thread::sleep(Duration::from_millis(2));
        }
        self.stop()
    }

    /// Kills the group and returns how the child ended.
    pub fn stop(&mut self) -> io::Result<ExitStatus> {
        let pid = self.leader();
        let mut live = live();
        if let Some(position) = live.iter().position(|other| *other == pid) {
            live.swap_remove(position);
            let _ = kill_process_group(pid, Signal::KILL);
        }
        drop(live);
        self.leader.wait()
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        let _ = self.stop();
    }
}

/// On SIGINT, SIGTERM or SIGHUP: kills every group, runs `clean_up` and exits with 130.
pub fn stop_on_signal(clean_up: impl Fn() + Send + 'static) -> io::Result<()> {
    ctrlc::set_handler(move || {
        // The lock is never released: no thread starts a child, or reports one of these deaths as a result.
        let live = live();
        for &group in live.iter() {
            let _ = kill_process_group(group, Signal::KILL);
            let _ = waitid(WaitId::Pid(group), WaitIdOptions::EXITED | WaitIdOptions::NOWAIT);
        }
        clean_up();
        std::process::exit(EXIT_INTERRUPTED);
    })
    .map_err(io::Error::other)
}
