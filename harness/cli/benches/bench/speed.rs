//! Whole audits, beside the builds that they replace.

use crate::cost::{Cost, seconds};
use crate::support::{CONVERTER, GRAMMAR, NEW, OLD, SAMPLER, Workplace};

/// Configures `tree` for a Release build of its libraries alone, into `build`.
pub fn configure(place: &Workplace, tree: &str, build: &str) {
    let off = ["TESTS", "TOOLS", "EXAMPLES", "SERVER", "APP"].map(|part| format!("-DLLAMA_BUILD_{part}=OFF")).join(" ");
    let options = format!(
        "-DCMAKE_BUILD_TYPE=Release -DCMAKE_EXPORT_COMPILE_COMMANDS=ON -DGGML_CCACHE=OFF -DLLAMA_OPENSSL=OFF {off}"
    );
    place.shell(&format!("cmake -S {tree} -B {build} -G Ninja {options}"));
}

pub fn cold() {
    let place = Workplace::with_empty_cache();
    place.unpack(OLD, "base");
    place.unpack(NEW, "head");
    let audit = || seconds(|| assert_eq!(place.run("audit --base base --head head --suite grammar,sampler").code, 1));
    let (cold, warm) = (audit(), audit());
    println!("audit: {cold:.1} s from an empty cache, {warm:.1} s again");
    let stock = seconds(|| {
        for tree in ["base", "head"] {
            configure(&place, tree, &format!("{tree}-build"));
            place.shell(&format!("cmake --build {tree}-build --parallel $(nproc)"));
        }
    });
    println!("stock build of both trees: {stock:.0} s; the audit takes {:.3} of that (target 0.1)", cold / stock);
}

pub fn again() {
    let place = Workplace::new();
    ["base", "head"].into_iter().for_each(|side| place.unpack(NEW, side));
    configure(&place, "head", "build");
    place.evidence("audit --base base --head head --suite grammar,sampler --cases 1");
    let commands: Vec<serde_json::Value> = serde_json::from_str(&place.read("build/compile_commands.json")).unwrap();
    for file in [SAMPLER, GRAMMAR, CONVERTER, "common/sampling.cpp"] {
        let (path, original) = (format!("head/{file}"), place.read(&format!("head/{file}")));
        // The time makes the edit new to the cache, and the object new to the linker.
        place.write(
            &path,
            format!(
                "{original}\nextern const char edited[];\nconst char edited[] = \"{:?}\";\n",
                std::time::SystemTime::now()
            ),
        );
        let command = commands.iter().find(|entry| entry["file"].as_str().unwrap().ends_with(&path)).unwrap();
        let compile = seconds(|| _ = place.shell(&format!("cd build; {}", command["command"].as_str().unwrap())));
        let audit = seconds(|| assert_eq!(place.run("audit --base base --head head").code, 0));
        println!(
            "{file}: compiles in {compile:.1} s, audits in {audit:.1} s, {:.1} times that (target 3)",
            audit / compile
        );
        place.write(&path, original);
    }
}

pub fn memory() {
    let (place, audit) = (Workplace::new(), format!("audit --base {OLD} --head {NEW} --suite grammar,sampler"));
    place.evidence(&format!("{audit} --cases 1"));
    println!("peak of pinproof and its probes together: {} MiB (target 1024)", Cost::of(&place, &audit).peak_mib);
}

/// Of a whole command with its builds cached, so reading the trees, shrinking and confirming all count.
pub fn histories_a_minute(place: &Workplace, (base, head): (&str, &str), suite: &str, histories: f64) {
    let audit = format!("audit --base {base} --head {head} --suite {suite} --cases");
    place.evidence(&format!("{audit} 1"));
    let Cost { wall, cpu, own_cpu, is_conclusive, .. } = Cost::of(place, &format!("{audit} {histories}"));
    assert!(is_conclusive, "{audit}");
    println!(
        "{base} to {head}: {:.0} histories a minute, and {:.0} a minute of CPU; {:.0}% of the CPU in pinproof itself",
        60.0 * histories / wall,
        60.0 * histories / cpu,
        100.0 * own_cpu / cpu
    );
}
