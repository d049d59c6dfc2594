//! What a file's path says of the revisions in it.

use super::words::Words;

const MARKUP: [&str; 6] = ["md", "mdx", "markdown", "rst", "adoc", "html"];
const FROZEN_KINDS: [&str; 7] = ["patch", "diff", "log", "snap", "csv", "tsv", "jsonl"];
const DATA: [&str; 6] = ["", "json", "txt", "xml", "yaml", "yml"];
/// Folders and files that are kept as they are, whatever they hold.
const KEPT: &str =
    "baseline baselines experiment experiments fixture fixtures frozen golden patches snapshots testdata";
const TESTS: &str = "test tests";
/// These tell of the past in the path of a document or of data. In that of source code, they may name a feature.
const RECORDS: &str = "adr adrs archive archived archives blog changelog changelogs changes changeset compare \
    comparison decisions evidence history news notes plan plans postmortem results rfc rfcs roadmap versioned";
const MEASUREMENTS: &str = "bench benches benchmark benchmarks measurements results";
/// Where a word without quotes or `$` is text, and not a variable.
const BARE_WORDS: [&str; 13] =
    ["", "bash", "bat", "cfg", "cmake", "cmd", "env", "ini", "mk", "properties", "sh", "yaml", "yml"];

/// A path's folder, its file's name, and the extension of that.
pub fn parts(path: &str) -> (&str, &str, &str) {
    let (folders, file) = path.rsplit_once('/').unwrap_or(("", path));
    let (stem, extension) = file.rsplit_once('.').filter(|(stem, _)| !stem.is_empty()).unwrap_or((file, ""));
    (folders.rsplit('/').next().unwrap_or_default(), stem, extension)
}

pub fn is_markup(path: &str) -> bool {
    MARKUP.contains(&parts(path).2)
}

pub fn has_bare_words(path: &str) -> bool {
    let (_, stem, extension) = parts(path);
    BARE_WORDS.contains(&extension) || [stem, extension].iter().any(|part| is_build_script(part))
}

fn is_build_script(name: &str) -> bool {
    ["CMakeLists", "Containerfile", "Dockerfile", "GNUmakefile", "Makefile"].contains(&name)
}

/// Whether a file is a log, a patch or another project's, so that nothing in it is worth a word.
pub fn is_inert_file(path: &str) -> bool {
    FROZEN_KINDS.contains(&parts(path).2)
        || path.starts_with(".pinproof/")
        || path.split('/').any(|part| part == "node_modules")
}

/// Whether a file records the past, a test or an experiment.
pub fn is_frozen_file(path: &str) -> bool {
    if is_inert_file(path) || path.starts_with(".github/workflows/") {
        return is_inert_file(path);
    }
    // In `com/example/test/`, the folders are a package's name.
    let package = ["/main/kotlin/", "/main/java/"].iter().find_map(|sources| path.find(sources));
    let folders: Vec<Words> = path[..package.or(path.rfind('/')).unwrap_or(0)].split('/').map(Words::of).collect();
    let (_, stem, extension) = parts(path);
    let name = Words::of(stem);
    let all = || folders.iter().chain([&name]);
    let is_test = all().any(|part| part.ends_with(TESTS))
        || name.starts_with(TESTS)
        || stem.ends_with(".spec")
        || stem.ends_with("_spec");
    let is_experiment = all().any(|part| part.is(KEPT) || part.has("ab abtest") || part.has_pair(["a", "b"]));
    let is_data = DATA.contains(&extension) && !is_build_script(stem) && !is_manifest(path);
    is_test
        || is_experiment
        || is_markup(path) && all().any(|part| part.has(RECORDS) || part.has(KEPT))
        || is_data && all().any(|part| part.is(RECORDS) || part.has_pair(["release", "notes"]))
        || is_data
            && extension == "json"
            && (name.has(MEASUREMENTS) || name.has(KEPT) || all().any(|part| part.is(MEASUREMENTS)))
}

/// Whether a file's name says that it is there to hold the pin: `LLAMA_CPP_VERSION`, or `llama-cpp/pin.json`.
pub fn is_manifest(path: &str) -> bool {
    let (folder, stem, extension) = parts(path);
    let name = match extension {
        "json" | "toml" | "yaml" | "yml" | "txt" | "properties" | "env" => Words::of(stem),
        "" => Words::of(stem),
        _ if Words::of(extension).is_generic() => Words::of(&format!("{stem} {extension}")),
        _ => return false,
    };
    let is_in_llama =
        || name.is_generic() && Words::of(folder).names_only_llama() && Words::of(folder).names_llama_cpp();
    name.names_only_llama() && (name.names_llama_cpp() || name.names_a_revision()) || is_in_llama()
}
