#![no_main]

use pinproof_project::config::{Config, FILE_NAME, Store};
use pinproof_scratch::source::Source;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let folder = |file: &std::path::Path| Source::Folder(file.with_file_name(""));
    pinproof_fuzz_targets::with_source(FILE_NAME, bytes, folder, |snapshot, cache| {
        if let Ok(Some(config)) = Config::read(&Store::Side(snapshot), FILE_NAME, FILE_NAME, cache) {
            config.scripts.iter().for_each(|script| drop(pinproof_project::suite::Declared::new(script, cache)));
        }
    });
});
