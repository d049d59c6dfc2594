//! The time and memory that a piece of work takes.

use crate::support::Workplace;
use std::time::{Duration, Instant};
use std::{fmt, fs};

const TICKS_A_SECOND: f64 = 100.0;
const LONGEST_PAUSE: Duration = Duration::from_millis(50);

pub fn seconds(work: impl FnOnce()) -> f64 {
    let started = Instant::now();
    work();
    started.elapsed().as_secs_f64()
}

/// Of one run of the binary with all that it starts. Times are in seconds.
pub struct Cost {
    pub wall: f64,
    pub cpu: f64,
    /// The part of `cpu` in pinproof itself.
    pub own_cpu: f64,
    pub peak_mib: u64,
    pub is_conclusive: bool,
}

impl Cost {
    /// The command must come to an answer: an error or a failed suite would be quick.
    pub fn of(place: &Workplace, arguments: &str) -> Self {
        let (started, mut peak) = (Instant::now(), 0);
        let printed = tempfile::NamedTempFile::new().unwrap();
        let mut child = place.command(arguments).stdout(printed.reopen().unwrap()).spawn().unwrap();
        // The kernel keeps its own and its children's times apart until the process is waited for.
        let fields = loop {
            let stat = fs::read_to_string(format!("/proc/{}/stat", child.id())).unwrap();
            let fields = Vec::from_iter(stat.rsplit(") ").next().unwrap().split(' ').map(String::from));
            if fields[0] == "Z" {
                break fields;
            }
            peak = peak.max(resident_kib(&child.id().to_string()));
            std::thread::sleep(LONGEST_PAUSE.min(started.elapsed() / 20));
        };
        let (wall, code) = (started.elapsed().as_secs_f64(), child.wait().unwrap().code());
        let printed = fs::read_to_string(printed).unwrap();
        assert!(matches!(code, Some(0 | 1 | 3)) && !printed.contains(": failed: "), "{arguments}: {code:?} {printed}");
        let ticks = |place: usize| fields[place].parse::<f64>().unwrap();
        let [own_cpu, of_children] = [11, 13].map(|user| (ticks(user) + ticks(user + 1)) / TICKS_A_SECOND);
        Self { wall, cpu: own_cpu + of_children, own_cpu, peak_mib: peak / 1024, is_conclusive: code != Some(3) }
    }
}

impl fmt::Display for Cost {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let Self { wall, cpu, own_cpu, peak_mib, .. } = self;
        write!(out, "{wall:.2} s, {cpu:.2} s of CPU ({own_cpu:.2} in pinproof), {peak_mib} MiB")
    }
}

/// The resident memory of a process and all its descendants. Shared pages count once for each.
pub fn resident_kib(pid: &str) -> u64 {
    let status = fs::read_to_string(format!("/proc/{pid}/status")).unwrap_or_default();
    let own = status.lines().find_map(|line| line.strip_prefix("VmRSS:")?.trim().strip_suffix(" kB")?.parse().ok());
    let threads = fs::read_dir(format!("/proc/{pid}/task")).into_iter().flatten().flatten();
    let children: String =
        threads.filter_map(|thread| fs::read_to_string(thread.path().join("children")).ok()).collect();
    own.unwrap_or(0) + children.split_whitespace().map(resident_kib).sum::<u64>()
}
