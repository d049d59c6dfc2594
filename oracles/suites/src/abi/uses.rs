//! The lines of the repository's own bindings that use what changed.

use pinproof_reports::Place;
use pinproof_scratch::source::Snapshot;
use pinproof_scratch::{Cache, Kind, Result};
use rayon::prelude::*;
use regex::Regex;
use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::Path;

/// Prose, data and what is seldom text.
const SKIPPED_EXTENSIONS: &[&str] = &[
    "a",
    "aar",
    "adoc",
    "apk",
    "bin",
    "csv",
    "diff",
    "dll",
    "dylib",
    "exe",
    "gguf",
    "gif",
    "gz",
    "html",
    "ico",
    "ipynb",
    "jar",
    "jpeg",
    "jpg",
    "json",
    "jsonl",
    "lib",
    "lock",
    "log",
    "map",
    "md",
    "mdx",
    "mp3",
    "mp4",
    "o",
    "onnx",
    "patch",
    "pdf",
    "png",
    "rst",
    "safetensors",
    "so",
    "svg",
    "tsv",
    "ttf",
    "txt",
    "wasm",
    "wav",
    "webp",
    "whl",
    "woff2",
    "zip",
];
/// How cgo names C's types.
const GO_PREFIXES: [&str; 4] = ["sizeof_struct_", "struct_", "union_", "enum_"];
/// How many lines a binding may spend on each field, where it repeats a struct.
const LINES_PER_FIELD: usize = 4;

/// What to look for on behalf of one finding.
#[derive(Default)]
pub struct Query {
    /// Each of these is a use wherever it stands.
    pub names: Vec<String>,
    /// These are uses only in a file that has one of `names` or `owners`. One without an underscore could be
    /// anybody's, and must also follow closely.
    pub fields: Vec<String>,
    pub owners: Vec<String>,
    pub field_count: usize,
}

/// For each query, its lines: those with a field first.
pub fn find(side: &Snapshot, queries: &[Query], cache: &Cache) -> Result<Vec<Vec<Place>>> {
    let names = || queries.iter().flat_map(|query| query.names.iter().chain(&query.owners));
    let stems: BTreeSet<String> =
        names().filter_map(|name| name.split('_').find(|part| !part.is_empty())).map(regex::escape).collect();
    let mut found: Vec<Vec<(bool, Place)>> = queries.iter().map(|_| Vec::new()).collect();
    if let Some(stems) =
        Regex::new(&format!("(?i){}", Vec::from_iter(stems).join("|"))).ok().filter(|_| names().next().is_some())
    {
        let outside = side.outside_subject();
        let files = side
            .copy(|path| outside.0.get(path).is_some_and(|entry| entry.kind == Kind::File) && may_bind(path), cache)?;
        let wanted: HashSet<String> =
            names().chain(queries.iter().flat_map(|query| &query.fields)).map(|word| key(word)).collect();
        let search = |(path, entry): (&String, &pinproof_scratch::Entry)| {
            let text = decoded(&cache.read(entry.id)?);
            Ok(if stems.is_match(&text) && !text.contains('\0') {
                in_file(path, &text, queries, &wanted)
            } else {
                Vec::new()
            })
        };
        for (query, is_name, place) in files.0.par_iter().map(search).collect::<Result<Vec<_>>>()?.into_iter().flatten()
        {
            found[query].push((is_name, place));
        }
    }
    found.iter_mut().for_each(|places| places.sort());
    Ok(found.into_iter().map(|places| places.into_iter().map(|(_, place)| place).collect()).collect())
}

fn decoded(bytes: &[u8]) -> String {
    encoding_rs::UTF_8.decode(bytes).0.into_owned()
}

fn may_bind(path: &str) -> bool {
    let extension = Path::new(path).extension().map(|extension| extension.to_string_lossy().to_lowercase());
    !path.starts_with('.') && extension.is_some_and(|extension| !SKIPPED_EXTENSIONS.contains(&extension.as_str()))
}

/// Long names also match in the camel case that bindings give them.
fn key(word: &str) -> String {
    let word = GO_PREFIXES.iter().find_map(|prefix| word.strip_prefix(prefix)).unwrap_or(word);
    let humps =
        word.as_bytes().windows(2).filter(|pair| pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase()).count();
    let is_long = word.matches('_').count() + humps >= 2 && word.contains(|letter: char| letter.is_ascii_lowercase());
    if is_long { word.replace('_', "").to_ascii_lowercase() } else { word.to_owned() }
}

/// A line without its comment. `#` starts one unless a directive of C or an attribute of Rust follows.
fn code(line: &str) -> &str {
    let line = line.trim();
    let is_code = ["#define", "#if", "#elif", "#["].iter().any(|start| line.starts_with(start));
    if !is_code && ["#", "//", "/*", "* ", "-- "].iter().any(|start| line.starts_with(start)) {
        // C's habit of naming a field before its value.
        return line.strip_prefix("/*").and_then(|rest| rest.split_once("*/")).map_or("", |(_, rest)| rest);
    }
    [" // ", " # "].iter().fold(line, |line, mark| line.split(mark).next().unwrap_or(line))
}

/// Each place with its query, and whether it has only the declaration's name.
fn in_file(path: &str, text: &str, queries: &[Query], wanted: &HashSet<String>) -> Vec<(usize, bool, Place)> {
    let lines: Vec<&str> = text.lines().collect();
    let mut index: HashMap<String, Vec<usize>> = HashMap::new();
    for (at, line) in lines.iter().enumerate() {
        let words =
            code(line).split(|letter: char| !letter.is_alphanumeric() && letter != '_').filter(|word| !word.is_empty());
        words.map(key).filter(|word| wanted.contains(word)).for_each(|word| index.entry(word).or_default().push(at));
    }
    let lines_of = |word: &String| index.get(&key(word)).into_iter().flatten().copied();
    let mut places = Vec::new();
    for (number, query) in queries.iter().enumerate() {
        let named: BTreeSet<usize> = query.names.iter().flat_map(lines_of).collect();
        let anchors: BTreeSet<usize> = query.owners.iter().flat_map(lines_of).chain(named.iter().copied()).collect();
        let is_near =
            |at: usize| anchors.range(at.saturating_sub(LINES_PER_FIELD * query.field_count)..=at).next().is_some();
        let of_field = |field| lines_of(field).filter(move |at| field.contains('_') || is_near(*at));
        let fields: BTreeSet<usize> = query.fields.iter().filter(|_| !anchors.is_empty()).flat_map(of_field).collect();
        places.extend(
            fields.union(&named).map(|at| (number, !fields.contains(at), place(path, *at as u32 + 1, lines[*at]))),
        );
    }
    places
}

pub fn place(file: &str, line: u32, text: &str) -> Place {
    const LONGEST: usize = 200;
    Place { file: file.to_owned(), line, text: text.trim().chars().take(LONGEST).collect() }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn lines(text: &str) -> Vec<u32> {
        let fields = ["type", "use_mmap"].map(String::from).into();
        let query = Query { names: vec!["llama_model_params".into()], fields, owners: Vec::new(), field_count: 1 };
        let wanted = query.names.iter().chain(&query.fields).map(|word| key(word)).collect();
        in_file("", text, &[query], &wanted).into_iter().map(|(.., place)| place.line).collect()
    }

    #[test]
    fn common_words_comments_and_parts_of_words_are_no_uses() {
        let text =
            "type(x)\nclass llama_model_params:\n  type: int\n# use_mmap\nreuse_mmap\n\n\ntype(y)\np.use_mmap = 1";
        assert_eq!(lines(text), [2, 3, 9]);
        assert_eq!(lines("other.use_mmap = 1\nllama_model_params_p"), [0; 0]);
    }

    #[test]
    fn names_are_found_as_other_languages_spell_them() {
        assert_eq!(lines("var p C.struct_llama_model_params\r\npublic struct LLamaModelParams {"), [1, 2]);
    }
}
