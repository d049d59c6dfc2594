//! Which of a probe's branches are in the subject's own lines. The rest are the standard library's, compiled into it.

use crate::Feedback;
use pinproof_core::{Error, Result};
use pinproof_scratch::build::{Executable, Symbols};
use std::collections::BTreeMap;

/// The name of the measurement: for each file of head, the branches reached and all that it has.
pub const BRANCHES: &str = "branches";

pub fn line_table(probe: &Executable) -> Result<Symbols> {
    Symbols::of(&probe.path).map_err(|cause| Error::Probe(cause.to_string()))
}

/// By branch, its file.
pub struct Branches(Vec<Option<Box<str>>>);

impl Branches {
    /// Of a probe with feedback, which has been started.
    pub fn of(probe: &Executable, symbols: &Symbols) -> Result<Self> {
        let file = |address| Some(symbols.at(address).into_iter().next()??.file.into());
        Ok(Self(Feedback::of(probe)?.addresses()?.into_iter().map(file).collect()))
    }

    pub(crate) fn is_own(&self, branch: usize) -> bool {
        self.0.get(branch).is_some_and(Option::is_some)
    }

    /// For each file, how many of its branches were reached, and how many it has.
    pub fn by_file(&self, is_reached: impl Fn(usize) -> bool) -> BTreeMap<String, [u64; 2]> {
        let mut files = BTreeMap::<String, [u64; 2]>::new();
        for (branch, file) in self.0.iter().enumerate().filter_map(|(branch, file)| Some((branch, file.as_deref()?))) {
            let [reached, all] = files.entry(file.into()).or_default();
            (*reached, *all) = (*reached + u64::from(is_reached(branch)), *all + 1);
        }
        files
    }
}
