//! The crate that mutated Rust code calls. The bits are those of board.rs.
//!
//! Each function is deprecated so that the compiler lists the calls that it builds.

use std::os::fd::AsRawFd;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU8, Ordering::Relaxed};

const WATCHED: u8 = 1;
const ACTIVE: u8 = 2;
const REACHED: u8 = 4;
const CHANGED: u8 = 8;

type Board = [AtomicU8; 1 << 24];

unsafe extern "C" {
    fn mmap(address: usize, length: usize, protection: i32, flags: i32, file: i32, offset: isize) -> isize;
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
    let state = board[number].load(Relaxed);
    if state & (WATCHED | ACTIVE) == 0 {
        return false;
    }
    let news = if differs { REACHED | CHANGED } else { REACHED };
    if state & news != news {
        board[number].fetch_or(news, Relaxed);
    }
    if differs && state & WATCHED != 0 {
        board[number].fetch_and(!WATCHED, Relaxed);
    }
    differs && state & ACTIVE != 0
}

#[deprecated(note = "pinproof")]
pub fn force(number: usize, value: bool, forced: bool) -> bool {
    value != when(number, value != forced)
}
