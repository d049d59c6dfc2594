//! Resource limits, set between fork and exec.

use rustix::process::{Resource, Rlimit, Signal, getrlimit, set_parent_process_death_signal, setrlimit};
use rustix::thread::{CapabilitySet, capabilities, remove_capability_from_bounding_set, set_capabilities};
use std::os::unix::process::CommandExt;
use std::process::Command;

/// The usual default, fixed so that deep recursion overflows at the same depth in every shell.
const STACK_BYTES: u64 = 8 << 20;

/// Limits for a child and each of its descendants.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// `None` for a child that keeps its own account of time.
    pub cpu_seconds: Option<u64>,
}

impl Limits {
    #[expect(unsafe_code, reason = "limits can only be set between fork and exec")]
    pub(crate) fn apply(self, command: &mut Command) {
        let prepare = move || {
            set(Resource::Core, 0)?;
            set(Resource::Stack, STACK_BYTES)?;
            self.cpu_seconds.map(|seconds| set(Resource::Cpu, seconds)).transpose()?;
            // Fixed addresses make overflows and stray reads repeat. Containers may refuse, which is harmless.
            // SAFETY: a plain system call that touches no memory.
            unsafe {
                libc::personality(libc::ADDR_NO_RANDOMIZE as libc::c_ulong);
            }
            Ok(())
        };
        // SAFETY: the closure makes only async-signal-safe system calls and does not allocate.
        unsafe { command.pre_exec(prepare) };
    }
}

/// Takes from a child of root the right to ignore file modes. It stays root, so it can still read root's own files.
#[expect(unsafe_code, reason = "capabilities can only be dropped between fork and exec")]
pub fn obeying_modes(command: &mut Command) -> &mut Command {
    let overriding = [CapabilitySet::DAC_OVERRIDE, CapabilitySet::DAC_READ_SEARCH];
    let drop_them = move || {
        // An ordinary user may not, and need not. Whether modes then hold is tested where it matters.
        for capability in overriding {
            let _ = remove_capability_from_bounding_set(capability);
            let _ = capabilities(None).and_then(|mut sets| {
                sets.inheritable.remove(capability);
                set_capabilities(None, sets)
            });
        }
        Ok(())
    };
    // SAFETY: the closure makes only async-signal-safe system calls and does not allocate.
    unsafe { command.pre_exec(drop_them) }
}

/// Has the kernel kill the child if the calling thread ends first, as it does when pinproof is killed outright.
/// For a child that reads no pipe of ours, and so would never learn of that.
#[expect(unsafe_code, reason = "it can only be asked for between fork and exec")]
pub fn ending_with_this_thread(command: &mut Command) -> &mut Command {
    // SAFETY: the closure makes one async-signal-safe system call and does not allocate.
    unsafe { command.pre_exec(|| Ok(set_parent_process_death_signal(Some(Signal::KILL))?)) }
}

fn set(resource: Resource, value: u64) -> rustix::io::Result<()> {
    let maximum = getrlimit(resource).maximum;
    setrlimit(resource, Rlimit { current: Some(maximum.map_or(value, |maximum| value.min(maximum))), maximum })
}
