#![no_main]

use pinproof_core::probe::Reply;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let _ = Reply::of_line(bytes, 1, str::to_owned);
    let mut frames = bytes;
    while let Ok(reply) = Reply::of_frame(&mut frames) {
        reply.ending.describe();
        let _ = reply.records::<(u8, String, Vec<u32>)>();
    }
});
