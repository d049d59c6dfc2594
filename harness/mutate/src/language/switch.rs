//! The crate that mutated Rust code calls. The layout and the bits are those of board.rs.
//!
//! Each function is deprecated so that the compiler lists the calls that it builds.

use std::os::fd::AsRawFd;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU8, AtomicU64, Ordering::Relaxed};

const WATCHED: u8 = 1;
const COUNTED: u8 = 2;
const ACTIVE: u8 = 4;
const REACHED: u8 = 8;
const CHANGED: u8 = 16;
const PROFILING_SIGNAL: i32 = 27;

#[repr(C)]
struct Board {
    steps: AtomicU64,
    budget: AtomicU64,
    states: [AtomicU8; 1 << 24],
}

unsafe extern "C" {
    fn mmap(address: usize, length: usize, protection: i32, flags: i32, file: i32, offset: isize) -> isize;
    safe fn raise(signal: i32) -> i32;
}

fn attach() -> Option<&'static Board> {
    let path = std::env::var_os("PINPROOF_BOARD").unwrap_or(env!("PINPROOF_STRAY_BOARD").into());
    let file = std::fs::File::options().read(true).write(true).open(path).ok()?;
    let (readable_writable, shared) = (3, 1);
    // SAFETY: the mapping is never undone, and only the states that the file holds are touched.
    let address = unsafe { mmap(0, size_of::<Board>(), readable_writable, shared, file.as_raw_fd(), 0) };
    (address != -1).then(|| unsafe { &*(address as *const Board) })
}

#[deprecated(note = "pinproof")]
pub fn when(number: usize, differs: bool) -> bool {
    static BOARD: OnceLock<Option<&Board>> = OnceLock::new();
    let Some(board) = BOARD.get_or_init(attach) else { return false };
    let state = board.states[number].load(Relaxed);
    if state & (WATCHED | COUNTED | ACTIVE) == 0 {
        return false;
    }
    let news = if differs { REACHED | CHANGED } else { REACHED };
    if state & news != news {
        board.states[number].fetch_or(news, Relaxed);
    }
    if differs && state & WATCHED != 0 {
        board.states[number].fetch_and(!WATCHED, Relaxed);
    }
    if state & COUNTED != 0 {
        let steps = board.steps.load(Relaxed) + 1;
        board.steps.store(steps, Relaxed);
        if steps > board.budget.load(Relaxed) {
            raise(PROFILING_SIGNAL);
        }
    }
    differs && state & ACTIVE != 0
}

#[deprecated(note = "pinproof")]
pub fn force(number: usize, value: bool, forced: bool) -> bool {
    value != when(number, value != forced)
}
