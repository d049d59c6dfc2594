//! Places that are there for the pin, and hold a branch.

use super::paths::{has_bare_words, is_manifest, is_markup};
use super::standing::Reader;
use super::text::{name_before, pattern};
use super::words::Words;
use super::{Standing, sole_value};
use crate::pins::revision::Revision;
use regex::Regex;
use std::ops::Range;
use std::sync::LazyLock;

pub struct Branch {
    /// The name that it is given; empty for a whole file.
    pub name: String,
    pub span: Range<usize>,
}

pub fn branches(path: &str, text: &str) -> Vec<Branch> {
    // Under most names, an unknown word is as likely a placeholder such as `unknown`. Git's own take only refs.
    static BRANCH: LazyLock<Regex> = LazyLock::new(|| {
        let usual =
            r"(?:origin|upstream|refs/heads|refs/pull)/[\w./-]+|master|main|dev|develop|trunk|latest|nightly|HEAD";
        pattern(&format!(r#"(?-u)\b(?:(?:(?i:GIT_TAG)\s+|ref:[ \t]+)["']?([A-Za-z][\w./-]*)|({usual})\b)"#))
    });
    let reader = Reader::new(path, text, None);
    // A lock file names the branch that its commit was taken from.
    if !reader.speaks_of_llama || is_markup(path) || path.ends_with(".lock") {
        return Vec::new();
    }
    let is_no_revision = |span: &Range<usize>| Revision::parse(&text[span.clone()]).is_none();
    let is_ref = |span: &Range<usize>| {
        let word = &text[span.clone()];
        word.starts_with(char::is_alphabetic) && word.chars().all(|c| c.is_alphanumeric() || "_./-".contains(c))
    };
    if let Some(span) = sole_value(text).filter(|span| is_manifest(path) && is_ref(span)) {
        return Vec::from_iter(is_no_revision(&span).then(|| Branch { name: String::new(), span }));
    }
    let branch = |span: Range<usize>| {
        let (before, after) = (&text[..span.start], &text[span.end..]);
        let is_whole = match before.ends_with(['"', '\'']) {
            true => after.starts_with(['"', '\'', '\\']),
            false => {
                has_bare_words(path) && after.chars().next().is_none_or(|c| c.is_whitespace() || ")},".contains(c))
            }
        };
        let name = is_whole.then(|| name_before(text, span.start)).flatten()?;
        // `"$NAME" = latest` only compares.
        let is_given = !text[..name.as_ptr().addr() - text.as_ptr().addr()].ends_with('$');
        let words = Words::of(name);
        let is_for_the_pin = is_given && words.names_a_revision() && !words.ends_with("branch build id");
        (is_for_the_pin && reader.standing(&span, name, &words).0 <= Standing::Firm)
            .then(|| Branch { name: name.into(), span })
    };
    let spans = BRANCH.captures_iter(text).filter_map(|found| Some(found.get(1).or(found.get(2))?.range()));
    spans.filter(is_no_revision).filter_map(branch).collect()
}
