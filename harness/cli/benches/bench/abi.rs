//! `abi` beside building both trees' libraries with debug information and running abidiff.

use crate::cost::seconds;
use crate::speed::configure;
use crate::support::{NEW, OLD, Workplace, shared_cache};
use regex::Regex;
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

const SIDES: [(&str, &str); 2] = [("base", OLD), ("head", NEW)];
const LIBRARIES: [&str; 4] = ["llama", "ggml", "ggml-base", "ggml-cpu"];
const TICKS_PER_SECOND: f64 = 100.0;

#[derive(Clone, Copy, Serialize, Deserialize)]
struct Cost {
    wall: f64,
    cpu: f64,
}

fn cost(work: impl FnOnce()) -> Cost {
    let of_children = || {
        let status = fs::read_to_string("/proc/self/stat").unwrap();
        let fields = status.rsplit(')').next().unwrap().split_whitespace();
        fields.skip(13).take(2).map(|ticks| ticks.parse::<f64>().unwrap()).sum::<f64>() / TICKS_PER_SECOND
    };
    let before = of_children();
    Cost { wall: seconds(work), cpu: of_children() - before }
}

/// The cost of a step whose results stay in `kept`. It runs only if no earlier run finished it.
fn once(kept: &Path, step: &str, work: impl FnOnce()) -> Cost {
    let record = kept.join(format!("{step}.json"));
    if !record.exists() {
        fs::write(&record, serde_json::to_string(&cost(work)).unwrap()).unwrap();
    }
    let cost: Cost = serde_json::from_slice(&fs::read(record).unwrap()).unwrap();
    println!("{step}: {:.0} s, {:.0} CPU s", cost.wall, cost.cpu);
    cost
}

fn peer(place: &Workplace, kept: &Path) -> Cost {
    let folder = shlex::try_quote(kept.to_str().unwrap()).unwrap();
    let mut steps = Vec::new();
    for (side, _) in SIDES {
        steps.push(once(kept, &format!("build-{side}"), || {
            configure(place, side, &format!("{side}-build"));
            // Unoptimised, which is the quickest way to debug information.
            place.shell(&format!(
                "cmake {side}-build -DCMAKE_BUILD_TYPE=Debug
                 cmake --build {side}-build --parallel $(nproc) --target llama
                 mkdir -p {folder}/{side}/include
                 cp -L {side}-build/bin/*.so {folder}/{side}
                 cp {side}/include/*.h {side}/ggml/include/*.h {folder}/{side}/include"
            ));
        }));
    }
    for library in LIBRARIES {
        steps.push(once(kept, &format!("abidiff-{library}"), || {
            // Its two lowest bits mean a failure, and the others a difference.
            place.shell(&format!(
                "cd {folder}
                 abidiff --leaf-changes-only --harmless --drop-private-types --headers-dir1 base/include \
                     --headers-dir2 head/include base/lib{library}.so head/lib{library}.so >{library}.txt \
                     || [ $(($? & 3)) = 0 ]"
            ));
        }));
    }
    Cost { wall: steps.iter().map(|step| step.wall).sum(), cpu: steps.iter().map(|step| step.cpu).sum() }
}

/// The functions, variables and types that abidiff reports, where a public header declares them.
fn reported(kept: &Path) -> BTreeSet<String> {
    let names = |pattern: &str, text: &str| -> BTreeSet<String> {
        let pattern = Regex::new(pattern).unwrap();
        pattern.captures_iter(text).map(|found| found.iter().flatten().last().unwrap().as_str().to_owned()).collect()
    };
    let files = SIDES.iter().flat_map(|(side, _)| fs::read_dir(kept.join(side).join("include")).unwrap());
    let headers: String = files.map(|file| fs::read_to_string(file.unwrap().path()).unwrap()).collect();
    let code = Regex::new(r"(?s)/\*.*?\*/|//[^\n]*").unwrap().replace_all(&headers, "");
    let public = names(r"(\w+)\s*[({]|\}\s*(\w+);|\(\s*\*\s*(\w+)\s*\)|extern [^;({]*\b(\w+);", &code);
    let reports: String = LIBRARIES.map(|name| fs::read_to_string(kept.join(format!("{name}.txt"))).unwrap()).concat();
    let entry =
        r"(?m)^\s*\[[ADC]\] '(?:function [^(']*[ *&](\w+)\(|[^(']* (\w+)')|^'(?:struct|union|enum|typedef) (\w+)[ ']";
    &names(entry, &reports) & &public
}

pub fn against_abidiff() {
    let place = Workplace::with_empty_cache();
    SIDES.into_iter().for_each(|(side, source)| place.unpack(source, side));
    let kept = std::path::absolute(shared_cache()).unwrap().join("abidiff");
    fs::create_dir_all(&kept).unwrap();
    let theirs = peer(&place, &kept);

    let mut findings = Vec::new();
    let mut audit = || cost(|| findings = place.evidence("audit --base base --head head --suite abi").findings);
    let (cold, warm) = (audit(), audit());
    println!("build and abidiff: {:.0} s, {:.0} CPU s", theirs.wall, theirs.cpu);
    println!("abi: {:.1} s, {:.1} CPU s from an empty cache; {:.2} s again", cold.wall, cold.cpu, warm.wall);
    println!(
        "{:.0} times as fast, {:.0} times in CPU time (target 20)",
        theirs.wall / cold.wall,
        theirs.cpu / cold.cpu
    );

    let sites: BTreeSet<String> = findings.iter().map(|finding| finding.signature.site.clone()).collect();
    // What passes or contains a changed struct by value is named in that struct's finding.
    let holders = findings.iter().flat_map(|finding| finding.case["by_value_in"].as_array().unwrap());
    let ours = &sites | &holders.map(|name| name.as_str().unwrap().to_owned()).collect();
    let reported = reported(&kept);
    println!("abidiff reports {} public declarations, and abi {}", reported.len(), sites.len());
    println!("{} of abidiff's have no finding of their own", (&reported - &sites).len());
    assert!(!reported.is_empty(), "nothing was read from abidiff's reports");
    assert_eq!(&reported - &ours, BTreeSet::new(), "only abidiff reports these");
}
