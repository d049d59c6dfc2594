//! The `cc` crate picks a compiler by target triple, which cargo tells only to build scripts.

fn main() {
    println!("cargo::rustc-env=PINPROOF_TARGET={}", std::env::var("TARGET").expect("cargo sets TARGET"));
}
