#![no_main]

use pinproof_scratch::source::Source;
use std::path::{Component, Path};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    pinproof_fuzz_targets::with_source(
        "archive",
        bytes,
        |file| Source::Archive(file.into()),
        |snapshot, cache| {
            let mut parts = snapshot.files.paths().flat_map(|path| Path::new(path).components());
            assert!(parts.all(|part| matches!(part, Component::Normal(_))), "a path leads out of the tree");
            let _ = snapshot.copy(|_| true, cache);
        },
    );
});
