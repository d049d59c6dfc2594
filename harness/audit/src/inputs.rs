//! Reading the files and folders given with `--inputs`.

use crate::{Error, Result};
use pinproof_core::{Check, UserCase};
use pinproof_scratch::IoContext;
use pinproof_scratch::source::OUTPUT_MARKER;
use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};
use walkdir::{DirEntry, WalkDir};

const MAX_FILE_BYTES: u64 = 4 << 20;

/// The user's cases, by suite.
pub type Inputs = BTreeMap<&'static str, Vec<UserCase>>;

pub fn read(paths: &[PathBuf], checks: &[&dyn Check]) -> Result<Inputs> {
    let reader_of = |file: &Path| {
        let extension = file.extension()?.to_str()?.to_lowercase();
        checks.iter().find(|check| check.input_extensions().contains(&&*extension)).map(|check| (*check, extension))
    };
    let (mut cases, mut seen) = (BTreeMap::<_, Vec<_>>::new(), BTreeSet::new());
    for path in paths {
        let files: Vec<_> = files_in(path)?.into_iter().filter_map(|file| Some((reader_of(&file)?, file))).collect();
        if files.is_empty() {
            let known: Vec<String> =
                checks.iter().flat_map(|check| check.input_extensions()).map(|known| format!(".{known}")).collect();
            let reads = if known.is_empty() { "no files".into() } else { known.join(", ") };
            return Err(Error::Usage(format!(
                "--inputs {}: nothing to read; the selected suites take {reads}",
                path.display()
            )));
        }
        for ((check, extension), file) in files.into_iter().filter(|(_, file)| seen.insert(file.clone())) {
            let refuse = |cause: String| Error::Usage(format!("--inputs {}: {cause}", file.display()));
            if fs::metadata(&file).at(&file)?.len() > MAX_FILE_BYTES {
                return Err(refuse(format!("larger than the limit of {} MiB", MAX_FILE_BYTES >> 20)));
            }
            let read = check.read_input(&extension, &fs::read(&file).at(&file)?).map_err(refuse)?;
            cases
                .entry(check.name())
                .or_default()
                .extend(read.into_iter().map(|case| UserCase { file: file.display().to_string(), case }));
        }
    }
    Ok(cases)
}

/// In name order, without hidden files or our own output.
fn files_in(path: &Path) -> Result<Vec<PathBuf>> {
    let is_aside = |item: &DirEntry| {
        item.file_name().to_string_lossy().starts_with('.') || item.path().join(OUTPUT_MARKER).exists()
    };
    let walk = WalkDir::new(path)
        .follow_links(true)
        .sort_by_file_name()
        .into_iter()
        .filter_entry(|item| item.depth() == 0 || !is_aside(item));
    let items =
        walk.collect::<walkdir::Result<Vec<_>>>().map_err(|cause| Error::Usage(format!("--inputs: {cause}")))?;
    Ok(items.into_iter().filter(|item| item.file_type().is_file()).map(DirEntry::into_path).collect())
}
