//! The `[guards]` table: where survivors block, what kills, and the mutants that the user knows of.

use super::{Pattern, Store, Text, any_matches};
use crate::{Error, Result, decode};
use pinproof_scratch::Cache;
use pinproof_scratch::fixture::Inside;
use serde::Deserialize;
use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::sync::Arc;
use toml::Spanned;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Written {
    paths: Vec<Pattern>,
    test: Option<String>,
    env: Vec<String>,
    sample: Option<NonZeroUsize>,
    equivalent: Vec<Spanned<Equivalent>>,
    mutant: Vec<Spanned<WrittenMutant>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Equivalent {
    reason: String,
    mutants: Vec<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct WrittenMutant {
    name: String,
    file: Option<Inside>,
    replace: Option<String>,
    with: Option<String>,
    patch: Option<Inside>,
}

#[derive(Clone, Default)]
pub struct Guards {
    /// Where a survivor blocks an audit.
    pub paths: Vec<Pattern>,
    pub test: Option<String>,
    /// Variables that the test command gets from the runner's environment.
    pub env: Vec<String>,
    /// How many mutants an audit tries elsewhere.
    pub sample: Option<NonZeroUsize>,
    /// By a mutant's id, why nothing can kill it.
    pub equivalent: BTreeMap<String, String>,
    pub mutants: Vec<DeclaredMutant>,
}

#[derive(Clone)]
pub struct DeclaredMutant {
    pub name: String,
    pub fault: Fault,
    text: Arc<Text>,
    place: usize,
}

#[derive(Clone, PartialEq)]
pub enum Fault {
    Replace { file: String, from: String, to: String },
    Patch { path: String, diff: String },
}

impl DeclaredMutant {
    pub fn mistake(&self, flaw: &str) -> Error {
        self.text.mistake(self.place, &format!("the mutant `{}`: {flaw}", self.name))
    }
}

impl Guards {
    pub(super) fn read(written: Written, text: &Arc<Text>, store: &Store, cache: &Cache) -> Result<Self> {
        let Written { paths, test, env, sample, equivalent, mutant } = written;
        if let Some(silent) = equivalent.iter().find(|group| group.get_ref().reason.trim().is_empty()) {
            return Err(text.mistake(silent.span().start, "say in `reason` why nothing can kill these mutants"));
        }
        let declared = |written: Spanned<WrittenMutant>| {
            let (place, WrittenMutant { name, file, replace, with, patch }) =
                (written.span().start, written.into_inner());
            let unix = |text: String| text.replace("\r\n", "\n");
            let fault = match (file, replace, with, patch) {
                (Some(file), Some(from), Some(to), None) => {
                    Fault::Replace { file: file.to_string(), from: unix(from), to: unix(to) }
                }
                (None, None, None, Some(path)) => {
                    let entry = store.files_at(&path, cache)?.0.remove(&*path);
                    let entry = entry
                        .ok_or_else(|| text.mistake(place, &format!("there is no `{}` beside this file", &*path)))?;
                    Fault::Patch { path: path.to_string(), diff: unix(decode(&cache.read(entry.id)?)) }
                }
                _ => {
                    return Err(
                        text.mistake(place, "a mutant has `name`, and either `patch` or `file`, `replace` and `with`")
                    );
                }
            };
            Ok(DeclaredMutant { name, fault, text: text.clone(), place })
        };
        let equivalent = equivalent
            .iter()
            .map(Spanned::get_ref)
            .flat_map(|group| group.mutants.iter().map(|id| (id.clone(), group.reason.clone())))
            .collect();
        Ok(Self {
            paths,
            test,
            env,
            sample,
            equivalent,
            mutants: mutant.into_iter().map(declared).collect::<Result<_>>()?,
        })
    }

    pub fn is_empty(&self) -> bool {
        self.paths.is_empty()
            && self.test.is_none()
            && self.env.is_empty()
            && self.sample.is_none()
            && self.equivalent.is_empty()
            && self.mutants.is_empty()
    }

    pub fn blocks_in(&self, path: &str) -> bool {
        any_matches(&self.paths, path)
    }

    /// Whether `head` asks less than this does.
    pub fn is_weakened_by(&self, head: &Self) -> bool {
        let lacks_path = |own: &Pattern| head.paths.iter().all(|other| other.text() != own.text());
        let lacks_mutant = |own: &DeclaredMutant| head.mutants.iter().all(|other| other.fault != own.fault);
        // Another test command could fail on any edit, and so kill everything.
        (!self.paths.is_empty() && head.test != self.test)
            || self.paths.iter().any(lacks_path)
            || self.mutants.iter().any(lacks_mutant)
            || head.env.iter().any(|name| !self.env.contains(name))
            || head.equivalent.keys().any(|id| !self.equivalent.contains_key(id))
    }
}
