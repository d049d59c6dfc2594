//! What the nights so far have reported.

use pinproof_reports::{Earlier, Finding, Remembered, SCHEMA_VERSION, Side};
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;
use std::hash::{BuildHasher, RandomState};

#[derive(Clone, Serialize, Deserialize)]
pub struct Memory {
    pub schema_version: u32,
    /// Drawn anew each time that it is written, so a shard can tell which memory it began from.
    pub stamp: String,
    /// The last head that built, and that can serve as a base.
    pub head: Option<Side>,
    /// The oldest tree of all the nights. What it does not have is a regression, however late it is found.
    pub origin: Option<Side>,
    pub last_night: Option<Earlier>,
    /// Reported, and not seen to be gone. One id can be here twice, as differences from two trees.
    pub causes: Vec<Cause>,
    /// The ids of those that have been reported gone.
    pub gone: BTreeSet<String>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Cause {
    pub finding: Finding,
    pub remembered: Remembered,
    /// The hash of what its suite is built from, in the tree that it differs from.
    pub base_inputs: Option<String>,
}

impl Memory {
    pub fn blank() -> Self {
        let (head, origin, last_night, causes, gone) = Default::default();
        Self { schema_version: SCHEMA_VERSION, stamp: new_stamp(), head, origin, last_night, causes, gone }
    }

    /// Every tree that a later night may need.
    pub fn sides(&self) -> impl Iterator<Item = &Side> {
        self.head
            .iter()
            .chain(&self.origin)
            .chain(self.causes.iter().filter_map(|cause| cause.remembered.base.as_ref()))
    }
}

pub fn new_stamp() -> String {
    format!("{:016x}", RandomState::new().hash_one(()))
}
