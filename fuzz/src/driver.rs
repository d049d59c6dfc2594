//! libFuzzer, run as a library. It calls back through plain functions and never returns, so a process has one.

#![expect(unsafe_code, reason = "libFuzzer is a C++ library")]

use libfuzzer_sys::{Corpus, fuzz_mutator, fuzz_target};
use std::cell::RefCell;
use std::ffi::{CString, c_char, c_int};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

/// Signals and limits are the worker's business. The comparisons that libFuzzer could see are only our own.
/// It searches its list of rare features for each one that an input has, so few may count as rare.
const FLAGS: &str = "-verbosity=0 -max_len=16384 -len_control=0 -mutate_depth=2 -cross_over=0 -reload=2 -use_cmp=0 \
    -use_memmem=0 -entropic=1 -entropic_scale_per_exec_time=1 -entropic_feature_frequency_threshold=4 \
    -timeout=0 -report_slow_units=86400 -rss_limit_mb=2048 \
    -handle_int=0 -handle_term=0 -handle_usr1=0 -handle_usr2=0 -handle_xfsz=0 -handle_segv=0 -handle_bus=0";

pub trait Target {
    /// Runs an input. Returns its counters, or `None` if it must not join the corpus.
    fn run(&mut self, input: &[u8]) -> Option<&[u8]>;
    /// The next input, given one of the corpus. The only place where the process may exit.
    fn vary(&mut self, input: &[u8]) -> Vec<u8>;
}

/// The target, and the start and size of the counters that libFuzzer reads.
type Driven = (Box<dyn Target>, *mut u8, usize);

thread_local! {
    static DRIVEN: RefCell<Option<Driven>> = const { RefCell::new(None) };
}

unsafe extern "C" {
    fn LLVMFuzzerRunDriver(count: *mut c_int, words: *mut *mut *mut c_char, run: RunInput) -> c_int;
    fn LLVMFuzzerTestOneInput(input: *const u8, size: usize) -> c_int;
    fn __sanitizer_cov_8bit_counters_init(start: *mut u8, end: *mut u8);
}

type RunInput = unsafe extern "C" fn(*const u8, usize) -> c_int;

// The hook that it sets would abort at a panic, where a worker counts the case and goes on.
fuzz_target!(init: drop(std::panic::take_hook()), |input: &[u8]| -> Corpus {
    DRIVEN.with_borrow_mut(|driven| {
        let (target, counters, size) = driven.as_mut().expect("only `drive` starts libFuzzer");
        let Some(own) = target.run(input) else { return Corpus::Reject };
        // SAFETY: `drive` leaked that many bytes, which libFuzzer uses only on this thread and between calls.
        unsafe { std::slice::from_raw_parts_mut(*counters, *size) }.copy_from_slice(own);
        Corpus::Keep
    })
});

fuzz_mutator!(|input: &mut [u8], size: usize, most: usize, _seed: u32| {
    let mut next = DRIVEN
        .with_borrow_mut(|driven| driven.as_mut().map(|(target, ..)| target.vary(&input[..size])))
        .unwrap_or_default();
    // It takes no empty input, and a missing choice is a zero anyway.
    next.resize(next.len().clamp(1, most), 0);
    input[..next.len()].copy_from_slice(&next);
    next.len()
});

/// Fuzzes a target that has this many counters. Workers that are given the same `corpus` folder share their inputs.
pub fn drive(target: Box<dyn Target>, counters: usize, corpus: &Path, seed: u32) -> ! {
    let shown = Vec::leak(vec![0u8; counters]).as_mut_ptr_range();
    DRIVEN.set(Some((target, shown.start, counters)));
    // Zero would ask for a random one.
    let seed = format!("-seed={}", seed >> 1 | 1);
    let words = ["pinproof", &seed].into_iter().chain(FLAGS.split_whitespace()).map(str::as_bytes);
    let words = words
        .chain([corpus.as_os_str().as_bytes()])
        .map(|word| CString::new(word).expect("a path has no NUL").into_raw());
    let words = Vec::leak(words.collect());
    let (mut count, mut words) = (words.len() as c_int, words.as_mut_ptr());
    // SAFETY: the counters and the words are leaked, so they outlive libFuzzer.
    let status = unsafe {
        __sanitizer_cov_8bit_counters_init(shown.start, shown.end);
        LLVMFuzzerRunDriver(&mut count, &mut words, LLVMFuzzerTestOneInput)
    };
    std::process::exit(status)
}

/// One of libFuzzer's own mutations. Only for use inside `Target::vary`.
pub fn mutate_bytes(bytes: &[u8], most: usize) -> Vec<u8> {
    let mut buffer = bytes.to_vec();
    buffer.resize(most.max(bytes.len()), 0);
    let most = buffer.len();
    let size = libfuzzer_sys::fuzzer_mutate(&mut buffer, bytes.len(), most);
    buffer.truncate(size);
    buffer
}
