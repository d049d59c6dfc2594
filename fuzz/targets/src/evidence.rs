#![no_main]

use pinproof_reports::{Evidence, FORMATS, terminal};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(mut evidence) = serde_json::from_slice::<Evidence>(bytes) else { return };
    evidence.judge();
    FORMATS.iter().for_each(|format| drop((format.render)(&evidence)));
    let summary = terminal::summary(&evidence, "");
    assert!(!summary.contains('\x1b'), "a text of the evidence steers the terminal");
});
