//! Reading many of a source's own files once, which is quicker without the cache.

use super::Snapshot;
use super::origin::Origin;
use crate::{Cache, IoContext, Kind, Manifest, Result};
use rayon::prelude::*;
use std::fs;

/// How many blobs are held in memory at a time, for each core.
const BATCH: usize = 400;

impl Snapshot {
    /// Whether it is an archive or comes from a registry, and so has no history.
    pub fn is_release(&self) -> bool {
        matches!(self.outermost(), Origin::Archive(_)) || super::Source::names_release(&self.pinned)
    }

    /// The files that are the source's own: none of the subject's, and none of a submodule's.
    pub fn own_files(&self, is_wanted: impl Fn(&str) -> bool) -> Manifest {
        let mounts = self.origins.iter().map(|(mount, _)| mount).filter(|mount| !mount.is_empty());
        let foreign: Vec<&String> = mounts.chain(&self.subject_folder).collect();
        self.files.filtered(|path| !foreign.iter().any(|folder| path.starts_with(*folder)) && is_wanted(path))
    }

    /// What `read` makes of each of `files`, which lie in no submodule. Files of over `limit` bytes are passed over.
    pub fn skim<T: Send>(
        &self,
        files: &Manifest,
        limit: u64,
        cache: &Cache,
        read: impl Fn(&str, &[u8]) -> T + Sync,
    ) -> Result<Vec<T>> {
        let plain: Vec<_> = files.0.iter().filter(|(_, entry)| entry.kind == Kind::File).collect();
        let origin = self.outermost();
        if let Origin::Archive(_) = origin {
            origin.copy(files, cache)?;
        }
        let batches = plain.par_chunks(BATCH).map(|batch| -> Result<Vec<T>> {
            if let Origin::Commit { repository, .. } = origin {
                let blobs =
                    repository.small_blobs(&batch.iter().map(|(_, entry)| entry.id).collect::<Vec<_>>(), limit)?;
                return Ok(batch.iter().filter_map(|(path, entry)| Some(read(path, blobs.get(&entry.id)?))).collect());
            }
            let mut results = Vec::new();
            for (path, entry) in batch {
                let file = origin.location().map_or_else(|| cache.blob_path(entry.id), |top| top.join(path));
                if fs::metadata(&file).at(&file)?.len() <= limit {
                    results.push(read(path, &fs::read(&file).at(&file)?));
                }
            }
            Ok(results)
        });
        Ok(batches.collect::<Result<Vec<_>>>()?.into_iter().flatten().collect())
    }
}
