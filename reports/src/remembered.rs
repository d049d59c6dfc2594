//! What the memory between nights says of a finding.

use crate::Side;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Remembered {
    pub novelty: Novelty,
    /// The tree that it is a difference from, which may be older than the run's base. Absent if head was fuzzed alone.
    pub base: Option<Side>,
    /// The head on which it was first reported.
    pub first_head: Side,
    /// The commit that brought it in, if that was found.
    pub commit: Option<String>,
    /// That commit in words, or why there is none.
    pub origin: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Novelty {
    New,
    /// It had been reported gone.
    Returning,
    /// An earlier night has reported it, so it does not block.
    Known,
}
