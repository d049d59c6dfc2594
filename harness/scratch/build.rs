//! The `cc` crate picks a compiler by target triple, which cargo tells only to build scripts.

#[expect(clippy::print_stdout, reason = "how a build script talks to cargo")]
fn main() {
    println!("cargo::rustc-env=PINPROOF_TARGET={}", std::env::var("TARGET").expect("cargo sets TARGET"));
}
