//! The files beside pinproof.toml that a suite or a gate names.

use super::{Store, nearest};
use crate::{Error, Result};
use pinproof_scratch::fixture::Inside;
use pinproof_scratch::{Cache, Manifest};
use regex::Regex;
use std::sync::LazyLock;

/// Quoted as a whole or after the slash, or else up to the end of the word.
static REFERENCE: LazyLock<Regex> = LazyLock::new(|| {
    let reference = r#"["']\{config_dir\}/([^"']+)["']|\{config_dir\}["']?/(?:["']([^"']+)["']|([^\s"';&|<>()]+))"#;
    Regex::new(reference).expect("a valid pattern")
});

/// The paths that follow `{config_dir}` in a command.
pub fn named_in(command: &str) -> impl Iterator<Item = &str> {
    REFERENCE.captures_iter(command).filter_map(|found| Some(found.iter().skip(1).flatten().next()?.as_str()))
}

/// Copies them into the cache. `mistake` makes an error from a path and what is wrong with it.
pub fn gather<'a>(
    paths: impl Iterator<Item = &'a str>,
    store: &Store,
    cache: &Cache,
    mistake: impl Fn(&str, String) -> Error,
) -> Result<Manifest> {
    let mut gathered = Manifest::default();
    for path in paths {
        let inside = Inside::try_from(path.to_owned()).map_err(|cause| mistake(path, cause))?;
        let files = store.files_at(inside.trim_end_matches('/'), cache)?;
        if files.0.is_empty() {
            let advice = nearest(path, store.names_beside(&inside).iter().map(String::as_str))
                .map_or("add it, or commit it if it is new".into(), |meant| format!("did you mean `{meant}`?"));
            return Err(mistake(path, format!("there is no `{path}` beside this file; {advice}")));
        }
        gathered.mount("", &files);
    }
    Ok(gathered)
}
