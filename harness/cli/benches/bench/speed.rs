//! Whole audits, beside the builds that they replace.

use crate::support::{CONVERTER, GRAMMAR, NEW, OLD, SAMPLER, Workplace};
use std::fs;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

pub fn seconds(work: impl FnOnce()) -> f64 {
    let started = Instant::now();
    work();
    started.elapsed().as_secs_f64()
}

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

/// The resident memory of a process and all its descendants. Shared pages count once for each.
pub fn resident_kib(pid: &str) -> u64 {
    let status = fs::read_to_string(format!("/proc/{pid}/status")).unwrap_or_default();
    let own = status.lines().find_map(|line| line.strip_prefix("VmRSS:")?.trim().strip_suffix(" kB")?.parse().ok());
    let threads = fs::read_dir(format!("/proc/{pid}/task")).into_iter().flatten().flatten();
    let children: String =
        threads.filter_map(|thread| fs::read_to_string(thread.path().join("children")).ok()).collect();
    own.unwrap_or(0) + children.split_whitespace().map(resident_kib).sum::<u64>()
}

pub fn peak_mib(mut command: Command) -> u64 {
    let (mut child, mut peak) = (command.stdout(Stdio::null()).spawn().unwrap(), 0);
    while child.try_wait().unwrap().is_none() {
        peak = peak.max(resident_kib(&child.id().to_string()));
        std::thread::sleep(Duration::from_millis(50));
    }
    peak / 1024
}

pub fn memory() {
    let (place, audit) = (Workplace::new(), format!("audit --base {OLD} --head {NEW} --suite grammar,sampler"));
    place.evidence(&format!("{audit} --cases 1"));
    println!("peak of pinproof and its probes together: {} MiB (target 1024)", peak_mib(place.command(&audit)));
}

/// Of a whole command with its builds cached, so reading the trees, shrinking and confirming all count.
pub fn histories_a_minute(place: &Workplace, (base, head): (&str, &str), suite: &str, histories: f64) {
    let audit = format!("audit --base {base} --head {head} --suite {suite} --cases");
    place.evidence(&format!("{audit} 1"));
    let started = Instant::now();
    let [own, subject] = cpu_seconds(place, &format!("{audit} {histories}"));
    let (wall, cpu) = (started.elapsed().as_secs_f64(), own + subject);
    println!(
        "{base} to {head}: {:.0} histories a minute, and {:.0} a minute of CPU; {:.0}% of the CPU in pinproof itself",
        60.0 * histories / wall,
        60.0 * histories / cpu,
        100.0 * own / cpu
    );
}

/// Of pinproof and of its children. The kernel keeps them apart until the process is waited for.
fn cpu_seconds(place: &Workplace, arguments: &str) -> [f64; 2] {
    const TICKS_A_SECOND: f64 = 100.0;
    let mut child = place.command(arguments).stdout(Stdio::null()).spawn().unwrap();
    let fields = loop {
        let stat = std::fs::read_to_string(format!("/proc/{}/stat", child.id())).unwrap();
        let fields = Vec::from_iter(stat.rsplit(") ").next().unwrap().split(' ').map(String::from));
        if fields[0] == "Z" {
            break fields;
        }
        std::thread::sleep(Duration::from_millis(20));
    };
    assert!(matches!(child.wait().unwrap().code(), Some(0 | 1)));
    let ticks = |place: usize| fields[place].parse::<f64>().unwrap();
    [11, 13].map(|user| (ticks(user) + ticks(user + 1)) / TICKS_A_SECOND)
}
