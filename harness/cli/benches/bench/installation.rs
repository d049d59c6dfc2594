//! The ways to get pinproof, each up to its main job.

use crate::support::{NEW, OLD, TOP, Workplace};
use std::process::Command;

pub fn outside_the_checkout() {
    let packages = std::env::var("PINPROOF_PACKAGES").expect("./dev bench makes the packages");
    for (way, source) in [
        ("the packages", format!("--path '{packages}/pinproof-{}'", env!("CARGO_PKG_VERSION"))),
        ("a git URL", format!("--git \"file://$(realpath '{TOP}')\" pinproof")),
    ] {
        let place = Workplace::new();
        place.write("zip.json", r#"{"type": "string", "minLength": 5.0}"#);
        // Unoptimised, since what can be missing is a file or a dependency.
        let printed = place.shell(&format!(
            "CARGO_PROFILE_DEV_DEBUG=0 cargo install --quiet --locked --debug --root . {source}
             bin/pinproof audit --base {OLD} --head {NEW} --suite grammar,sampler --cases 200 --inputs zip.json || [ $? = 1 ]"
        ));
        assert!(printed.contains("regressed in: zip.json") && printed.contains("minLength"), "{printed}");
        println!("installed from {way}, it finds the bump's regression");
    }
}

pub fn on_a_new_machine() {
    let mut script = Command::new("unshare");
    script.args(["--mount", "--pid", "--fork", "harness/cli/benches/bench/new_machine.sh"]);
    assert!(script.current_dir(TOP).status().unwrap().success());
}
