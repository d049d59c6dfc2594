//! Telling a pin from its look-alikes, by what stands around it.

use super::paths::{is_manifest, is_markup, parts};
use super::text::{Block, Comments, line_at, name_before, pattern};
use super::words::Words;
use super::{Mention, Standing};
use crate::pins::revision::{Form, Revision};
use pinproof_reports::Place;
use regex::Regex;
use std::cell::OnceCell;
use std::ops::Range;
use std::sync::LazyLock;

/// How far around a value is looked. A generated file may be one line.
const NEAR: usize = 800;

/// The repository's own URL in one that may lead on into it, if the repository is llama.cpp or a fork of that name.
fn llama_cpp_url(url: &str) -> Option<&str> {
    static OWN: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?i-u)(?:^|[/:])llama[._-]cpp(?:\.git)?(?:$|[/@#?])"));
    Some(url[..OWN.find(url)?.end()].trim_end_matches(['/', '@', '#', '?']))
}

pub fn is_llama_cpp(path_or_url: &str) -> bool {
    llama_cpp_url(path_or_url).is_some_and(|own| own == path_or_url.trim_end_matches('/'))
}

pub struct Reader<'a> {
    path: &'a str,
    text: &'a str,
    sole_value: Option<Range<usize>>,
    is_markup: bool,
    is_manifest: bool,
    /// A file that never speaks of llama.cpp can hold only copies.
    pub speaks_of_llama: bool,
    comments: OnceCell<Comments>,
    fetched_variables: OnceCell<Vec<(&'a str, String)>>,
}

impl<'a> Reader<'a> {
    pub fn new(path: &'a str, text: &'a str, sole_value: Option<Range<usize>>) -> Self {
        static LLAMA: LazyLock<Regex> = LazyLock::new(|| pattern("(?i-u)llama"));
        Self {
            path,
            text,
            sole_value,
            is_markup: is_markup(path),
            is_manifest: is_manifest(path),
            speaks_of_llama: LLAMA.is_match(path) || LLAMA.is_match(text),
            comments: OnceCell::new(),
            fetched_variables: OnceCell::new(),
        }
    }

    pub fn mention(&self, span: Range<usize>) -> Option<Mention> {
        let (written, is_sole) = (&self.text[span.clone()], Some(&span) == self.sole_value.as_ref());
        let after = &self.text.as_bytes()[span.end..];
        let is_in_a_number = self.text[..span.start].ends_with('.') || matches!(after, [b'.', b'0'..=b'9', ..]);
        let revision = Revision::parse(written).filter(|_| !is_in_a_number)?;
        let name = if is_sole { "" } else { name_before(self.text, span.start).unwrap_or_default() };
        let words = Words::of(name);
        let is_bare = !written.starts_with(['b', 'v']) && revision.form != Form::Commit;
        let is_digits = written.len() < 40 && written.bytes().all(|byte| byte.is_ascii_digit());
        if (is_bare || is_digits) && !is_sole && !words.names_a_revision() && !self.text[..span.start].ends_with('@') {
            return None;
        }

        let (standing, url) = self.standing(&span, name, &words);

        // Other things have numbers and versions too, and far more often.
        let is_sure = standing <= Standing::Firm;
        let is_nix_version = self.path.ends_with(".nix") && name == "version" && self.is_nix_source();
        let counts = match revision.form {
            _ if is_nix_version => true,
            Form::Commit => true,
            Form::Build if !is_bare => true,
            Form::Build if is_sole => is_sure && written.len() > 2,
            Form::Build => words.has("number build") && written != "0" || is_sure && written.len() > 3,
            Form::Release if is_bare => is_sure && (is_sole || words.has("tag")),
            Form::Release => {
                is_sure || words.has("tag release") || self.line_near(&span).to_lowercase().contains("llama")
            }
        };
        let standing = match standing {
            Standing::Frozen => standing,
            _ if is_nix_version => Standing::Firm,
            // `version` beside llama.cpp's name is as often a wrapper's own.
            Standing::Likely if revision.form == Form::Release && !words.has("tag release") && !name.is_empty() => {
                Standing::Named
            }
            _ => standing,
        };
        let place = Place { file: String::new(), line: 0, text: written.into() };
        let name = if self.is_markup && !words.names_a_revision() { "" } else { name };
        counts.then(|| Mention { place, name: name.into(), revision, standing, url, span })
    }

    /// The text around a value, and the value's place in that.
    fn around(&self, span: &Range<usize>) -> (&'a str, usize) {
        let start = self.text.ceil_char_boundary(span.start.saturating_sub(NEAR));
        (&self.text[start..self.text.floor_char_boundary(span.end + NEAR)], span.start - start)
    }

    fn line_near(&self, span: &Range<usize>) -> &'a str {
        let (around, place) = self.around(span);
        &around[line_at(around, place)]
    }

    /// How sure it is that the pin belongs in a place, whatever it holds, and the repository beside it.
    pub fn standing(&self, span: &Range<usize>, name: &str, words: &Words) -> (Standing, Option<String>) {
        let (around, place) = self.around(span);
        let comments = self.comments.get_or_init(|| Comments::of(self.text, self.is_markup));
        if comments.hold(span.start) || !self.is_markup && words.is_frozen_name() || is_permalink(&around[..place]) {
            (Standing::Frozen, None)
        } else if self.is_markup {
            (in_prose(self.line_near(span), &around[..place], words), None)
        } else if Some(span) == self.sole_value.as_ref() {
            (if self.is_manifest { Standing::Manifest } else { Standing::Named }, None)
        } else {
            self.in_code(name, words, &around[..place], &Block::around(around, place))
        }
    }

    fn in_code(&self, name: &str, words: &Words, before: &str, block: &Block) -> (Standing, Option<String>) {
        let unsure = if words.names_a_revision() { Standing::Named } else { Standing::Loose };
        let is_frozen = |opener: &str| is_bare_key(opener) && Words::of(opener).is_frozen_name();
        if block.opener.is_some_and(is_frozen) || Words::of(block.lines[0]).has_pair(["release", "notes"]) {
            return (Standing::Frozen, None);
        }
        if !self.speaks_of_llama || words.names_a_neighbour() {
            return (unsure, None);
        }
        if let Some((_, url)) = self.fetched_variables().iter().find(|(variable, _)| *variable == name) {
            return (Standing::Firm, Some(url.clone()));
        }
        let repository = block.repository();
        let url = repository.as_deref().and_then(llama_cpp_url).map(String::from);
        let (folder, stem, _) = parts(self.path);
        let (folder, stem_words) = (Words::of(folder), Words::of(stem));
        let opener = block.opener.map(Words::of).unwrap_or_default();
        let is_plain = words.names_a_revision() && (words.is_generic() || name.starts_with("FETCH_"));
        let sure = if self.is_manifest { Standing::Manifest } else { Standing::Firm };
        let standing = if words.names_only_llama() && (words.names_a_revision() || words.names_llama_cpp()) {
            return (sure, url.or(repository.filter(|other| other.contains("llama") && other.contains(':'))));
        } else if words.names_llama_cpp() && words.names_a_revision() {
            Standing::Likely
        } else if url.is_some() && is_plain && !block.lines[0].contains("git clone") {
            sure
        } else if url.is_some() && (is_plain || is_fetched(before)) {
            Standing::Likely
        } else if is_plain && self.is_manifest && opener.is_generic() {
            return (sure, repository.filter(|other| other.contains(':')));
        } else if repository.is_some() && url.is_none() || !words.names_a_revision() {
            unsure
        } else if is_plain && opener.names_only_llama() && opener.names_llama_cpp() {
            sure
        } else if stem_words.names_a_neighbour() || opener.names_a_neighbour() {
            unsure
        } else if is_plain
            && (stem_words.names_llama_cpp() || folder.names_only_llama() && stem_words.names_a_revision())
            || words.has("binary binaries") && stem.to_lowercase().contains("llama")
        {
            Standing::Likely
        } else {
            unsure
        };
        (standing, url)
    }

    /// The variables that stand for the revision where this file fetches llama.cpp, each with the URL.
    fn fetched_variables(&self) -> &[(&'a str, String)] {
        static USE: LazyLock<Regex> =
            LazyLock::new(|| pattern(r#"(?i-u)(?:GIT_TAG|--branch|checkout)\s+"?\$[{(]?(\w+)"#));
        self.fetched_variables.get_or_init(|| {
            let uses = USE.captures_iter(self.text).filter_map(|found| found.get(1));
            let with_url = uses.filter_map(|variable| {
                let repository = Block::around(self.text, variable.start()).repository()?;
                Some((variable.as_str(), llama_cpp_url(&repository)?.to_owned()))
            });
            with_url.collect()
        })
    }

    /// Whether a Nix package makes llama.cpp's tag from its own version.
    fn is_nix_source(&self) -> bool {
        static TAG: LazyLock<Regex> =
            LazyLock::new(|| pattern(r#"(?-u)(?:tag|rev) *= *"(?:refs/tags/)?[bv]\$\{[\w.]*version\}"#));
        let is_llama = |tag: regex::Match| {
            Block::around(self.text, tag.start()).repository().is_some_and(|name| is_llama_cpp(&name))
        };
        TAG.find_iter(self.text).any(is_llama)
    }
}

/// A line such as `"previous": {` or `[control]`.
fn is_bare_key(line: &str) -> bool {
    !line.trim().trim_end_matches(['{', '[', ' ', '=']).contains([' ', '('])
}

/// Whether what follows is the revision that a git command or a download gets.
fn is_fetched(before: &str) -> bool {
    static FETCH: LazyLock<Regex> = LazyLock::new(|| {
        let in_url = r"/(?:archive|download|tarball|zipball|tar\.gz)/(?:refs/tags/)?|cpp(?:\.git)?[@#]";
        pattern(&format!(r#"(?-u)(?:{in_url}|(?:checkout|--detach|--hard| -b|--branch)[ =]+["']?)$"#))
    });
    FETCH.is_match(before)
}

/// A link to a commit or a file is meant to stay.
fn is_permalink(before: &str) -> bool {
    ["/blob/", "/commit/", "/commits/", "/compare/"].iter().any(|end| before.ends_with(end))
}

fn in_prose(line: &str, before: &str, name: &Words) -> Standing {
    let sentence = Words::of(line);
    let is_setting = name.names_a_revision() && before.trim_end_matches([' ', '"', '\'']).ends_with([':', '=']);
    let is_live = is_setting || before.ends_with('@') || sentence.speaks_of_the_present();
    if is_live && !sentence.speaks_of_the_past() { Standing::Loose } else { Standing::Prose }
}
