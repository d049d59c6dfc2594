//! A shard's file, and `merge`. Merging reads nothing but the shards' folders, unless they make up a night.
//!
//! The file has two lines of JSON: which shard of which run it is, and its results. So a wrong set of shards is
//! refused before any results are read, and only a few shards' results are in memory at once.

mod header;
mod merge;

pub use merge::{Merge, merge};

use crate::gathered::Gathered;
use crate::guards::Tried;
use crate::night::Shift;
use crate::request::Claim;
use crate::review::Review;
use crate::{Error, Result};
use header::Header;
use pinproof_reports::Evidence;
use pinproof_scratch::{IoContext, write_atomically};
use serde::{Deserialize, Serialize};

pub const FILE: &str = "pinproof-shard.jsonl";

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Work {
    Audit(Gathered),
    Mutate(Tried),
}

impl Work {
    fn evidence(&self) -> &Evidence {
        let (Self::Audit(Gathered { evidence, .. }) | Self::Mutate(Tried { evidence, .. })) = self;
        evidence
    }

    fn evidence_mut(&mut self) -> &mut Evidence {
        let (Self::Audit(Gathered { evidence, .. }) | Self::Mutate(Tried { evidence, .. })) = self;
        evidence
    }

    fn merged(mut self, later: Self) -> Result<Self> {
        match (&mut self, later) {
            (Self::Audit(own), Self::Audit(later)) => own.merge(later)?,
            (Self::Mutate(own), Self::Mutate(later)) => own.merge(later),
            _ => return Err(Error::Usage("the shards come from different commands".into())),
        }
        Ok(self)
    }
}

/// `options` are those of the command itself, which all shards must share.
pub fn write(review: &Review, claim: &Claim, work: &Work, options: impl Serialize, shift: Option<Shift>) -> Result<()> {
    let (header, path) = (Header::of(review, claim, work, options, shift)?, claim.output.folder().join(FILE));
    let lines = [serde_json::to_string(&header).at(&path)?, serde_json::to_string(work).at(&path)?, String::new()];
    Ok(write_atomically(&path, lines.join("\n").as_bytes())?)
}
