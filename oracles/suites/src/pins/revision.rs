//! The ways to write a revision of llama.cpp.

use regex::Regex;
use std::cmp::Ordering;
use std::sync::LazyLock;

/// Git's shortest abbreviation. A `b` and six digits is a commit too, since build numbers are far below that.
const SHORTEST_COMMIT: usize = 7;

/// One revision has a name of each form, and they cannot be compared as text.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Form {
    Commit,
    /// `b9637`, or the bare `9637`.
    Build,
    /// `v0.3.0`.
    Release,
}

impl Form {
    pub const ALL: [Self; 3] = [Self::Commit, Self::Build, Self::Release];

    pub fn name(self) -> &'static str {
        match self {
            Self::Commit => "commit",
            Self::Build => "build",
            Self::Release => "release",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Revision {
    pub form: Form,
    /// What git calls it in llama.cpp.
    pub name: String,
    /// The suffix of another repository's repackaging, such as `-3`.
    pub rebuild: String,
}

impl Revision {
    pub fn commit(id: &str) -> Self {
        Self { form: Form::Commit, name: id.to_ascii_lowercase(), rebuild: String::new() }
    }

    pub fn parse(text: &str) -> Option<Self> {
        static TAG: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"(?-u)^(?:b?(\d{1,18})|v?(\d{1,18}\.\d{1,18}\.\d{1,18}))(-(?:[a-z]+\.)?\d{1,18})?$")
                .expect("a valid pattern")
        });
        if (SHORTEST_COMMIT..=40).contains(&text.len()) && text.bytes().all(|byte| byte.is_ascii_hexdigit()) {
            return Some(Self::commit(text));
        }
        let parts = TAG.captures(text.trim_start_matches("refs/tags/"))?;
        let (form, name) = match parts.get(1) {
            Some(number) => (Form::Build, format!("b{}", number.as_str())),
            None => (Form::Release, format!("v{}", &parts[2])),
        };
        Some(Self { form, name, rebuild: parts.get(3).map_or("", |suffix| suffix.as_str()).into() })
    }

    /// Whether both can be true of one pin.
    pub fn agrees_with(&self, other: &Self) -> bool {
        let is_same_rebuild = self.rebuild == other.rebuild || self.rebuild.is_empty() || other.rebuild.is_empty();
        self.form == other.form
            && match self.form {
                Form::Commit => self.name.starts_with(&other.name) || other.name.starts_with(&self.name),
                _ => self.name == other.name && is_same_rebuild,
            }
    }

    /// Whether a place that named `self` and now names `other` has not moved.
    pub fn is_same(&self, other: &Self) -> bool {
        self.agrees_with(other) && self.rebuild == other.rebuild
    }

    pub fn build_number(&self) -> Option<u64> {
        self.name.strip_prefix('b').filter(|_| self.form == Form::Build)?.parse().ok()
    }

    /// The order of two tags of one form. A repackaging comes after what it repackages.
    pub fn order(&self, other: &Self) -> Option<Ordering> {
        let numbers = |tag: &Self| -> Vec<u64> {
            tag.to_string().split(|c: char| !c.is_ascii_digit()).filter_map(|digits| digits.parse().ok()).collect()
        };
        (self.form == other.form && self.form != Form::Commit).then(|| numbers(self).cmp(&numbers(other)))
    }

    pub fn short(&self) -> String {
        if self.form == Form::Commit { self.name.chars().take(9).collect() } else { self.to_string() }
    }
}

impl std::fmt::Display for Revision {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(formatter, "{}{}", self.name, self.rebuild)
    }
}
