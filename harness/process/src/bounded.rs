//! Running a command that may run away. Its whole family is measured, in ways that a busy machine does not change.

use crate::{Error, Group};
use procfs::process::{Process, Stat, all_processes};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::process::{Pid, PidfdFlags, Signal, kill_process, pidfd_open};
use std::ffi::{OsStr, OsString};
use std::io::{self, Read};
use std::process::{Command, ExitStatus, Stdio};
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

const MARKER: &str = "PINPROOF_FAMILY";
const INTERVAL: Duration = Duration::from_millis(40);
/// This much is kept of the output's start, and of its end.
const KEPT_BYTES: usize = 256 << 10;

/// What a command used, or may use.
#[derive(Clone, Copy, Debug, Default)]
pub struct Usage {
    pub cpu: Duration,
    /// Time in which none of its processes ran or waited for a processor.
    pub idle: Duration,
    pub memory_bytes: u64,
    pub processes: usize,
}

pub struct Ended {
    /// Or what it used too much of.
    pub status: Result<ExitStatus, &'static str>,
    /// Both of its outputs.
    pub output: String,
    pub usage: Usage,
}

/// Marks the processes of its commands, so that those that leave their group are found. Dropping it kills them.
pub struct Family(OsString);

impl Usage {
    fn excess(&self, most: &Self) -> Option<&'static str> {
        let excesses = [
            (self.cpu > most.cpu || self.idle > most.idle, "time"),
            (self.memory_bytes > most.memory_bytes, "memory"),
            (self.processes > most.processes, "processes"),
        ];
        excesses.into_iter().find(|(is_over, _)| *is_over).map(|(_, what)| what)
    }
}

impl Default for Family {
    fn default() -> Self {
        static COUNT: AtomicU64 = AtomicU64::new(0);
        Self(format!("{}-{}", std::process::id(), COUNT.fetch_add(1, Ordering::Relaxed)).into())
    }
}

impl Family {
    /// One command at a time.
    pub fn run(&self, mut command: Command, most: &Usage) -> Result<Ended, Error> {
        let (reader, writer) = io::pipe().map_err(|cause| Error::new(&command, cause))?;
        let errors = writer.try_clone().map_err(|cause| Error::new(&command, cause))?;
        let group = Group::spawn(command.env(MARKER, &self.0).stdin(Stdio::null()).stdout(writer).stderr(errors))?;
        command.stdout(Stdio::null()).stderr(Stdio::null());
        self.watch(group, reader, most).map_err(|cause| Error::new(&command, cause))
    }

    fn watch(&self, mut group: Group, mut reader: io::PipeReader, most: &Usage) -> io::Result<Ended> {
        let leader = group.leader();
        let exit = pidfd_open(leader, PidfdFlags::empty())?;
        rustix::io::ioctl_fionbio(&reader, true)?;
        let (mut usage, mut output, mut buffer) = (Usage::default(), Vec::new(), vec![0; 1 << 16]);
        let (mut measured, mut is_open, mut has_exited) = (Instant::now(), true, false);
        let excess = loop {
            let mut watched = vec![PollFd::new(&exit, PollFlags::IN)];
            watched.extend(is_open.then(|| PollFd::new(&reader, PollFlags::IN)));
            let left = Timespec::try_from(INTERVAL.saturating_sub(measured.elapsed())).ok();
            rustix::io::retry_on_intr(|| poll(&mut watched, left.as_ref()))?;
            let was_drained = has_exited && watched.get(1).is_none_or(|pipe| pipe.revents().is_empty());
            has_exited = !watched[0].revents().is_empty();
            if let Ok(size) = reader.read(&mut buffer) {
                is_open = size > 0;
                output.extend(&buffer[..size]);
                if output.len() > 3 * KEPT_BYTES {
                    output.drain(KEPT_BYTES..output.len() - KEPT_BYTES);
                }
            }
            let is_due = measured.elapsed() >= INTERVAL;
            if was_drained || (has_exited && (is_due || !is_open)) {
                break None;
            }
            if is_due {
                self.measure(leader, &mut usage, std::mem::replace(&mut measured, Instant::now()).elapsed());
                if let excess @ Some(_) = usage.excess(most) {
                    break excess;
                }
            }
        };
        let own = Process::new(leader.as_raw_nonzero().get()).and_then(|leader| leader.stat());
        usage.cpu = usage.cpu.max(own.as_ref().map(cpu).unwrap_or_default());
        let status = group.stop()?;
        // A look at every process costs as much as a short test does, so those are left for `drop`.
        if usage.processes > 0 {
            self.kill();
        }
        Ok(Ended { status: excess.map_or(Ok(status), Err), output: String::from_utf8_lossy(&output).into(), usage })
    }

    fn measure(&self, leader: Pid, usage: &mut Usage, elapsed: Duration) {
        let members = self.members(Some(leader));
        let used: Duration = members.iter().map(|(_, stat)| cpu(stat)).sum();
        let wants_processor = |(process, _): &(Process, Stat)| {
            process
                .tasks()
                .into_iter()
                .flatten()
                .flatten()
                .any(|task| task.stat().is_ok_and(|stat| "RD".contains(stat.state)))
        };
        if used <= usage.cpu && !members.iter().any(wants_processor) {
            usage.idle += elapsed.min(2 * INTERVAL);
        }
        let memory = members.iter().map(|(_, stat)| stat.rss * procfs::page_size()).sum();
        usage.cpu = usage.cpu.max(used);
        usage.memory_bytes = usage.memory_bytes.max(memory);
        usage.processes = usage.processes.max(members.len());
    }

    fn members(&self, leader: Option<Pid>) -> Vec<(Process, Stat)> {
        let born = Process::myself().and_then(|own| own.stat()).map_or(0, |stat| stat.starttime);
        let is_marked =
            |process: &Process| process.environ().is_ok_and(|all| all.get(OsStr::new(MARKER)) == Some(&self.0));
        let all =
            all_processes().into_iter().flatten().flatten().filter_map(|process| Some((process.stat().ok()?, process)));
        let is_member = |stat: &Stat, process: &Process| {
            stat.starttime >= born
                && (leader.is_some_and(|leader| stat.pgrp == leader.as_raw_nonzero().get()) || is_marked(process))
        };
        all.filter(|(stat, process)| is_member(stat, process)).map(|(stat, process)| (process, stat)).collect()
    }

    /// Until none is left, since one may start another meanwhile. The dead have no environment.
    fn kill(&self) {
        let kill = |(_, stat): &&(Process, Stat)| {
            Pid::from_raw(stat.pid).is_some_and(|pid| kill_process(pid, Signal::KILL).is_ok())
        };
        while self.members(None).iter().filter(kill).count() > 0 {
            std::thread::sleep(Duration::from_millis(1));
        }
    }
}

impl Drop for Family {
    fn drop(&mut self) {
        self.kill();
    }
}

/// Of this process, and of the descendants that have been waited for.
pub fn cpu_so_far() -> Duration {
    Process::myself().and_then(|own| own.stat()).as_ref().map(cpu).unwrap_or_default()
}

/// With that of the children that it has waited for.
fn cpu(stat: &Stat) -> Duration {
    let ticks = stat.utime + stat.stime + (stat.cutime + stat.cstime).unsigned_abs();
    Duration::from_millis(ticks * 1000 / procfs::ticks_per_second())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shell(script: &str) -> Ended {
        let time = Duration::from_millis(300);
        let mut command = Command::new("sh");
        command.args(["-c", script]);
        Family::default()
            .run(command, &Usage { cpu: time, idle: time, memory_bytes: 100 << 20, processes: 20 })
            .unwrap()
    }

    #[test]
    fn a_sound_command_gives_its_status_and_output() {
        let ended = shell("echo one; echo two >&2; exit 3");
        assert_eq!((ended.status.unwrap().code(), ended.output.as_str()), (Some(3), "one\ntwo\n"));
    }

    #[test]
    fn each_kind_of_runaway_is_stopped() {
        assert_eq!(shell("while :; do :; done").status, Err("time"));
        assert_eq!(shell("sleep 30").status, Err("time"));
        assert_eq!(shell("tail /dev/zero").status, Err("memory"));
        assert_eq!(shell("for n in $(seq 30); do sleep 30 & done; wait").status, Err("processes"));
        assert!(shell("yes").output.len() <= 4 * KEPT_BYTES);
    }

    #[test]
    fn a_child_that_leaves_the_group_is_stopped() {
        let pid = shell("setsid sleep 30 & sleep 0.02; echo $!").output.trim().parse().unwrap();
        assert!(
            Process::new(pid).and_then(|child| child.stat()).ok().is_none_or(|stat| "ZX".contains(stat.state))
                || Process::new(pid).unwrap().environ().ok().is_none_or(|all| all.is_empty())
        );
    }
}
