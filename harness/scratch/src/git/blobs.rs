//! Reading many files of a repository at once. A clone may lack some, and those are passed over.

use super::Repository;
use crate::{Cache, ContentId, Kind, Manifest, Result};
use std::collections::BTreeMap;

/// Bounds what is in memory while blobs are copied.
const COPIED_AT_ONCE: usize = 1000;

impl Repository {
    fn cat(&self, format: &str, ids: &[ContentId]) -> Result<Vec<u8>> {
        self.run(
            &["cat-file", "--buffer", format],
            String::from_iter(ids.iter().map(|id| format!("{id}\n"))).as_bytes(),
        )
    }

    fn sizes(&self, ids: &[ContentId]) -> Result<BTreeMap<ContentId, u64>> {
        let reply = self.cat("--batch-check=%(objectsize)", ids)?;
        let reply = String::from_utf8_lossy(&reply);
        Ok(ids.iter().zip(reply.lines()).filter_map(|(id, size)| Some((*id, size.parse().ok()?))).collect())
    }

    fn contents(&self, ids: &[ContentId]) -> Result<BTreeMap<ContentId, Vec<u8>>> {
        let reply = self.cat("--batch=%(objectsize)", ids)?;
        let mut rest = &reply[..];
        let next = |id: &ContentId| {
            let header = rest.split_off(..=rest.iter().position(|byte| *byte == b'\n')?)?;
            let size: usize = String::from_utf8_lossy(header).trim_end().parse().ok()?;
            Some((*id, rest.split_off(..=size)?[..size].to_vec()))
        };
        Ok(ids.iter().filter_map(next).collect())
    }

    /// Those of the files whose content the clone lacks.
    pub(crate) fn lacking(&self, files: &Manifest) -> Result<Manifest> {
        let blobs = files.0.iter().filter(|(_, entry)| entry.kind != Kind::Submodule);
        let present = self.sizes(&Vec::from_iter(blobs.clone().map(|(_, entry)| entry.id)))?;
        Ok(blobs
            .filter(|(_, entry)| !present.contains_key(&entry.id))
            .map(|(path, entry)| (path.clone(), *entry))
            .collect())
    }

    pub(crate) fn copy_blobs(&self, ids: &[ContentId], cache: &Cache) -> Result<()> {
        let copy = |ids| self.contents(ids)?.values().try_for_each(|content| cache.store(content).map(drop));
        ids.chunks(COPIED_AT_ONCE).try_for_each(copy)
    }

    /// The content of those that are no larger than `limit`.
    pub(crate) fn small_blobs(&self, ids: &[ContentId], limit: u64) -> Result<BTreeMap<ContentId, Vec<u8>>> {
        let small = self.sizes(ids)?.into_iter().filter(|(_, size)| *size <= limit);
        self.contents(&Vec::from_iter(small.map(|(id, _)| id)))
    }
}
