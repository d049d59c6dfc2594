//! Saved cases, which every run of their suite replays before the generated ones.

use crate::output::Output;
use crate::{Error, Result, project_top};
use pinproof_core::Check;
use pinproof_corpora::{Entry, Purpose, Store};
use serde_json::Value;
use std::collections::BTreeMap;

/// Where a project keeps those that it commits.
pub const FOLDER: &str = ".pinproof/corpus/";

/// The project's cases, those that `mutate` has left in its default folder, and this output's. In a fixed order.
pub fn read(check: &dyn Check, output: &Output) -> Result<Vec<Value>> {
    let mut cases = BTreeMap::new();
    for store in [project_top().join(FOLDER), Output::default_corpus(), output.corpus()].map(Store::at) {
        let contents = store.read(check.name(), |case| check.flaw_of(case));
        if let Some(damaged) = contents.damaged.first() {
            return Err(Error::Usage(damaged.to_string()));
        }
        cases.extend(contents.cases.into_iter().map(|saved| (saved.entry.id(), saved.entry.case)));
    }
    Ok(cases.into_values().collect())
}

/// Returns the file's path.
pub fn save(suite: &str, case: Value, output: &Output) -> Result<String> {
    let path = Store::at(output.corpus()).save(suite, Purpose::Regression, &Entry { case, choices: None })?;
    Ok(path.display().to_string())
}
