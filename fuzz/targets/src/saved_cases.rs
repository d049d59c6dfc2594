#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let entry = pinproof_corpora::Entry::parse(bytes);
    for check in pinproof_suites::ALL {
        entry.iter().for_each(|entry| drop(check.flaw_of(&entry.case)));
        check.input_extensions().iter().for_each(|extension| drop(check.read_input(extension, bytes)));
    }
});
