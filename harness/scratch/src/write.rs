//! Replacing a file in one step: a reader sees the old content or the new, never a part.

use crate::{IoContext, Result};
use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::time::Duration;

const UNFINISHED: &str = ".pinproof-unfinished-";
/// No write takes this long.
const ABANDONED_AFTER: Duration = Duration::from_secs(3600);

pub fn write_atomically(path: &Path, content: &[u8]) -> Result<()> {
    replace(path, content, |_| Ok(())).at(path)
}

/// For what cannot be made again. Some file systems tell of a full disk only when asked to flush.
pub fn write_durably(path: &Path, content: &[u8]) -> Result<()> {
    replace(path, content, File::sync_data).at(path)
}

fn replace(path: &Path, content: &[u8], flush: fn(&File) -> io::Result<()>) -> io::Result<()> {
    let (folder, mode) = (path.parent().unwrap_or(Path::new(".")), fs::Permissions::from_mode(0o666));
    let mut file = tempfile::Builder::new().prefix(UNFINISHED).permissions(mode).tempfile_in(folder)?;
    file.as_file_mut().write_all(content)?;
    flush(file.as_file())?;
    Ok(file.persist(path).map(drop)?)
}

/// Removes what killed writers left in a folder. They harm nothing, so a failure is ignored.
pub fn remove_abandoned_writes(folder: &Path) {
    for file in fs::read_dir(folder).into_iter().flatten().flatten() {
        let age = || file.metadata().ok()?.modified().ok()?.elapsed().ok();
        if file.file_name().to_string_lossy().starts_with(UNFINISHED) && age() > Some(ABANDONED_AFTER) {
            let _ = fs::remove_file(file.path());
        }
    }
}
