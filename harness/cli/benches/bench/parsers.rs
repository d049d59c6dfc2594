//! Each `cargo fuzz` target, briefly, from a few sound inputs.

use crate::support::Workplace;
use std::process::Command;

const SECONDS: u32 = 20;
const TOP: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");

/// Each target, with a script that writes its first inputs.
const TARGETS: [(&str, &str); 6] = [
    (
        "probe_replies",
        r#"echo '{"id":1,"output":{"a":[12345678901234567890123]}}' > a; echo '{"id":1,"error":"e"}' > b
           printf '\2\0\0\0\0\2\0\0\0\0\1\14\0\0\0report x;1f;' > c"#,
    ),
    ("evidence", "cp $top/reports/tests/*.json $top/reports/tests/rendering/*.json ."),
    (
        "configuration",
        r#"for each in $top/examples/*/audit; do sed 's|{config_dir}/||' $each/pinproof.toml > $(basename ${each%/*}); done"#,
    ),
    (
        "archives",
        "mkdir t; echo a > t/a; ln -s a t/b; tar cf a.tar -b1 t; tar czf a.tgz t; python3 -m zipfile -c a.zip t; rm -r t",
    ),
    ("gbnf", r#"printf '%s\n' 'root ::= ("a" | b)+ [^\x20-z]{1,3} # c' 'b ::= "\u00e9"? . <[1]> root*' > a"#),
    (
        "saved_cases",
        r#"echo '{"schema_version":1,"choices":"1 2","case":{}}' > a; echo 'root ::= "a"' > b
           echo '[{"type":"function","function":{"name":"f","parameters":{"type":"object"}}}]' > c"#,
    ),
];

pub fn briefly() {
    let (place, targets) = (Workplace::new(), format!("{TOP}/fuzz/targets"));
    let mut failed = Vec::new();
    for (name, script) in TARGETS {
        place.shell(&format!("top='{TOP}'; mkdir {name}; cd {name}; {script}"));
        let mut fuzz = Command::new("cargo");
        // Unoptimised: a short run would spend far longer on an optimised build than it gained.
        fuzz.env("CARGO_PROFILE_DEV_DEBUG", "false");
        fuzz.args(["fuzz", "run", "--dev", "--sanitizer", "none", "--fuzz-dir", &targets, name]).arg(place.path(name));
        let output = fuzz.args(["--", &format!("-max_total_time={SECONDS}"), "-timeout=60"]).output().unwrap();
        let log = String::from_utf8_lossy(&output.stderr);
        match log.lines().rfind(|line| line.contains("DONE")).filter(|_| output.status.success()) {
            Some(last) => println!("{name}: {last}"),
            None => {
                println!("{name}:\n{}", Vec::from_iter(log.lines().filter(|line| !line.starts_with('#'))).join("\n"));
                failed.push(name);
            }
        }
    }
    assert!(failed.is_empty(), "{failed:?}");
}
