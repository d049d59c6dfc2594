//! Reading many files of a repository at once.

use super::Repository;
use crate::{ContentId, Result};
use std::collections::BTreeMap;

impl Repository {
    /// The content of those blobs that the clone has and that are no larger than `limit`.
    pub(crate) fn small_blobs(&self, ids: &[ContentId], limit: u64) -> Result<BTreeMap<ContentId, Vec<u8>>> {
        let request = |ids: &mut dyn Iterator<Item = &ContentId>| ids.map(|id| format!("{id}\n")).collect::<String>();
        let sizes =
            self.run(&["cat-file", "--buffer", "--batch-check=%(objectsize)"], request(&mut ids.iter()).as_bytes())?;
        let sizes = String::from_utf8_lossy(&sizes);
        let sized = ids.iter().zip(sizes.lines()).filter_map(|(id, size)| Some((*id, size.parse::<usize>().ok()?)));
        let small: Vec<_> = sized.filter(|(_, size)| *size as u64 <= limit).collect();
        // With an empty format, each content stands between two line ends.
        let reply =
            self.run(&["cat-file", "--buffer", "--batch="], request(&mut small.iter().map(|(id, _)| id)).as_bytes())?;
        let mut rest = &reply[..];
        let blobs =
            small.into_iter().map_while(|(id, size)| Some((id, rest.split_off(..size + 2)?[1..=size].to_vec())));
        Ok(blobs.collect())
    }
}
