//! For the targets whose parser reads from a source.

use pinproof_scratch::Cache;
use pinproof_scratch::source::{Snapshot, Source};
use std::path::Path;

/// Writes a file into an empty folder, and runs `work` on the source that `source_of` makes of the file, if that opens.
pub fn with_source(name: &str, content: &[u8], source_of: fn(&Path) -> Source, work: impl FnOnce(&Snapshot, &Cache)) {
    let [folder, cached] = [(); 2].map(|()| tempfile::tempdir().unwrap());
    let (file, cache) = (folder.path().join(name), Cache::open(cached.path()).unwrap());
    std::fs::write(&file, content).unwrap();
    if let Ok(snapshot) = source_of(&file).list(&pinproof_llama::Llama, &cache) {
        work(&snapshot, &cache);
    }
}
