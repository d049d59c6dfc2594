//! Whether a list of CPU candidates agrees with ggml's own loader. If the first one that loads is not the file
//! that ggml picks, loading it and then all backends registers two CPU backends, and the slower stays in use.

use pinproof_core::probe::Probe;
use pinproof_core::{Error, Result};
use pinproof_llama::backends::{Content, Played, Scene, Step, Stub};

const FOLDER: &str = "given";
const BASELINE: &str = "libggml-cpu.so";

/// A variant's score is 1 and the weights of the features that it was built for. These weights are bits.
const ARM_SCORES: &[(&str, i32)] = &[
    ("armv8.0_1", 1),
    ("armv8.2_1", 3),
    ("armv8.2_2", 7),
    ("armv8.2_3", 15),
    ("armv8.6_1", 31),
    ("armv8.6_2", 63),
    ("armv9.2_1", 95),
    ("armv9.2_2", 127),
    ("linux_armv8.2_2", 7),
    ("linux_armv8.6_1", 23),
    ("android_armv8.0_1", 1),
    ("android_armv8.2_1", 3),
    ("android_armv8.2_2", 7),
    ("android_armv8.6_1", 23),
    ("android_armv9.0_1", 55),
    ("android_armv9.2_1", 95),
    ("android_armv9.2_2", 127),
];
const X64_SCORES: &[(&str, i32)] = &[
    ("x64", 1),
    ("sse42", 5),
    ("sandybridge", 21),
    ("haswell", 64),
    ("alderlake", 128),
    ("skylakex", 192),
    ("icelake", 1472),
    ("zen4", 1984),
];
/// Processors, each with the score of a variant that uses all its features.
const ARM_PROCESSORS: &[(&str, i32)] = &[("Cortex-A53", 1), ("Neoverse-N1", 7), ("Neoverse-V1", 31), ("Armv9.2", 127)];
const X64_PROCESSORS: &[(&str, i32)] = &[("Haswell", 64), ("Zen 4", 1984)];

/// The systems whose files this machine's loader names as they do.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Machine {
    Arm,
    X64,
}

impl Machine {
    pub fn of(os: &str, abi: &str) -> Option<Self> {
        match (os, abi) {
            ("linux", "linuxX64") => Some(Self::X64),
            ("linux", "linuxArm64") | ("android", "androidArm64") => Some(Self::Arm),
            _ => None,
        }
    }
}

/// The baseline has no score. A file that is no known variant of this machine's is no library here.
fn library(name: &str, scores: &[(&str, i32)], processor: i32) -> Content {
    let variant = name.strip_prefix("libggml-cpu-").and_then(|rest| rest.strip_suffix(".so"));
    match scores.iter().find(|(known, _)| Some(*known) == variant) {
        Some((_, score)) => {
            let is_supported = (score - 1) & !(processor - 1) == 0;
            Content::Stub(Stub { score: Some(if is_supported { *score } else { 0 }), ..Stub::default() })
        }
        None if name == BASELINE => Content::Stub(Stub::default()),
        None => Content::Text,
    }
}

pub fn objection(
    loader: &mut Probe,
    machine: Machine,
    files: &[String],
    candidates: &[String],
) -> Result<Option<String>> {
    let (scores, processors) =
        if machine == Machine::Arm { (ARM_SCORES, ARM_PROCESSORS) } else { (X64_SCORES, X64_PROCESSORS) };
    let paths: Vec<String> = candidates.iter().map(|name| format!("/{FOLDER}/{name}")).collect();
    for (processor, features) in processors {
        let entries: Vec<_> =
            files.iter().map(|name| (format!("{FOLDER}/{name}"), library(name, scores, *features))).collect();
        let score = |number: i32| {
            entries
                .get(usize::try_from(number).ok()?)
                .and_then(|(_, own)| if let Content::Stub(stub) = own { Some(stub.score) } else { None })
        };
        let steps = vec![Step::LoadFirst(paths.clone()), Step::LoadAllFrom(format!("/{FOLDER}"))];
        let reply = loader.ask(&Scene { entries: entries.clone(), steps, ..Scene::default() }.request())?;
        let [explicit, both] = &Played::read(&reply)?.registries[..] else {
            return Err(Error::Probe(format!("ggml's loader {} on {files:?}", reply.ending.describe())));
        };
        // Between equal scores ggml goes by the order of the listing, which no candidate list can know.
        if let Some(pick) = both.backends.iter().find(|number| score(**number) != score(explicit.returned)) {
            let first = usize::try_from(explicit.returned).map_or("none", |place| &files[place]);
            let (pick, count) = (&files[*pick as usize], both.backends.len());
            return Ok(Some(format!(
                "on {processor} {first} loads first, but ggml picks {pick}; {count} CPU backends result"
            )));
        }
    }
    Ok(None)
}
