//! Saved cases, which every run of their suite replays before the generated ones.

use crate::here::project_top;
use crate::output::Output;
use crate::{Audit, Error, Result, night};
use pinproof_core::Check;
use pinproof_corpora::{Entry, Purpose, Store};
use serde_json::Value;
use std::collections::{BTreeMap, BTreeSet};

/// Where a project keeps those that it commits.
pub const FOLDER: &str = ".pinproof/corpus/";
const DAMAGED_SHOWN: usize = 10;

#[derive(Default)]
pub struct Corpus {
    /// In a fixed order.
    pub cases: Vec<Value>,
    /// They name the damaged files that were passed over.
    pub caveats: Vec<String>,
}

/// Where a fuzzer saves its cases.
pub fn of_fuzzer(request: &Audit, output: &Output) -> Store {
    request.state.as_deref().map_or_else(|| Store::at(output.corpus()), night::store_in)
}

/// The project's cases, those that other commands have left in their default folders, the state's and this output's.
/// Damage is an error where people look after the cases, but must not cost a night, nor an audit what a night has left.
pub fn read(check: &dyn Check, request: &Audit, output: &Output) -> Result<Corpus> {
    if let Some(state) = request.state.as_ref().filter(|state| !state.is_dir()) {
        return Err(Error::Usage(format!("--state {}: there is no such folder", state.display())));
    }
    let tended = [project_top().join(FOLDER), Output::default_corpus(), output.corpus()].map(Store::at);
    let nightly =
        Output::nightly_corpora().map(Store::at).into_iter().chain(request.state.as_deref().map(night::store_in));
    let stores = tended.into_iter().map(|store| (store, !request.guided)).chain(nightly.map(|store| (store, false)));
    let (mut cases, mut damaged) = (BTreeMap::new(), BTreeSet::new());
    for (store, is_strict) in stores {
        let contents = store.read(check.name(), |case| check.flaw_of(case));
        if let Some(first) = contents.damaged.first().filter(|_| is_strict) {
            return Err(Error::Usage(first.to_string()));
        }
        damaged.extend(contents.damaged.iter().map(|damaged| format!("passed over: {damaged}")));
        // A fuzzer's workers begin with the others.
        let wanted = contents.cases.into_iter().filter(|saved| !request.guided || saved.purpose == Purpose::Regression);
        cases.extend(wanted.map(|saved| (saved.entry.id(), saved.entry.case)));
    }
    let more =
        (damaged.len() > DAMAGED_SHOWN).then(|| format!("and {} more damaged cases", damaged.len() - DAMAGED_SHOWN));
    Ok(Corpus {
        cases: cases.into_values().collect(),
        caveats: damaged.into_iter().take(DAMAGED_SHOWN).chain(more).collect(),
    })
}

/// Returns the file's path.
pub fn save(suite: &str, case: Value, output: &Output) -> Result<String> {
    let path = Store::at(output.corpus()).save(suite, Purpose::Regression, &Entry { case, choices: None })?;
    Ok(path.display().to_string())
}
