//! Saved cases, which every run of their suite replays before the generated ones.

use crate::output::Output;
use crate::{Error, Result, project_top, stored};
use pinproof_core::Check;
use pinproof_reports::SCHEMA_VERSION;
use pinproof_scratch::{ContentId, IoContext};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::collections::BTreeMap;
use std::fs;

/// Where a project keeps those that it commits.
pub const FOLDER: &str = ".pinproof/corpus/";

#[derive(Serialize, Deserialize)]
struct SavedCase {
    schema_version: u32,
    case: Value,
}

/// The project's cases, those that `mutate` has left in its default folder, and this output's. In a fixed order.
pub fn read(check: &dyn Check, output: &Output) -> Result<Vec<Value>> {
    let folders = [project_top().join(FOLDER), Output::default_corpus(), output.corpus()];
    let entries = folders.iter().flat_map(|folder| fs::read_dir(folder.join(check.name()))).flatten().flatten();
    let mut cases = BTreeMap::new();
    for path in entries.map(|entry| entry.path()).filter(|path| path.extension().is_some_and(|own| own == "json")) {
        let SavedCase { case, .. } = stored::read(&path, "a saved case")?;
        if let Some(flaw) = check.flaw_of(&case) {
            return Err(Error::Usage(format!("{} is not a case of {}: {flaw}", path.display(), check.name())));
        }
        cases.insert(ContentId::of_value(&case), case);
    }
    Ok(cases.into_values().collect())
}

/// Returns the file's path.
pub fn save(suite: &str, case: Value, output: &Output) -> Result<String> {
    let folder = output.corpus().join(suite);
    fs::create_dir_all(&folder).at(&folder)?;
    let path = folder.join(format!("{}.json", &ContentId::of_value(&case).to_string()[..12]));
    stored::write(&path, &SavedCase { schema_version: SCHEMA_VERSION, case })?;
    Ok(path.display().to_string())
}
