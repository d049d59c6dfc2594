//! What a project may say about a timed A/B.

use pinproof_reports::Metric;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Timing {
    pub workload: Workload,
    /// The largest share of base's time or memory that head may take in addition.
    pub thresholds: BTreeMap<Metric, f64>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Workload {
    pub threads: u32,
    pub flash_attention: bool,
    /// Before the first token.
    pub prompt_tokens: u32,
    /// Then, in one batch.
    pub prefill_tokens: u32,
    /// Then, one by one.
    pub decode_tokens: u32,
    /// The only model that counts.
    pub model_sha256: Option<String>,
}

impl Default for Timing {
    fn default() -> Self {
        Self::USUAL.clone()
    }
}

impl Timing {
    pub const USUAL: &'static Self = &Self {
        workload: Workload {
            threads: 1,
            flash_attention: true,
            prompt_tokens: 8,
            prefill_tokens: 32,
            decode_tokens: 16,
            model_sha256: None,
        },
        thresholds: BTreeMap::new(),
    };

    /// Whether `head` measures something else than this does, or asks less.
    pub fn is_weakened_by(&self, head: &Self) -> bool {
        let is_kept = |(metric, most): (&Metric, &f64)| head.thresholds.get(metric).is_some_and(|own| own <= most);
        self.workload != head.workload || !self.thresholds.iter().all(is_kept)
    }

    /// This, with the thresholds that `head` adds or lowers.
    pub fn tightened_by(mut self, head: &Self) -> Self {
        for (metric, most) in &head.thresholds {
            self.thresholds.entry(*metric).and_modify(|own| *own = own.min(*most)).or_insert(*most);
        }
        self
    }
}
