//! What a worker's cases have reached so far, on one side: its branches, and how near each comparison came to equal.

use crate::aim::Sight;
use crate::feedback::{Comparison, Feedback};
use pinproof_core::digest;
use rustc_hash::FxHashMap;

/// A comparison that was equal in this many cases needs no more help.
const ENOUGH_HITS: u32 = 3;
/// The chance that a comparison is worked on halves after this many tries.
const PATIENCE: u32 = 12;
/// And this many times later in a changed line. There no number of hits is enough, since a second condition may
/// hold for only some of the solutions.
const ZEAL_FOR_A_CHANGE: u32 = 200;

pub struct Novelty {
    sight: Sight,
    reached: Vec<bool>,
    sites: FxHashMap<u32, Site>,
}

struct Site {
    is_changed: bool,
    hits: u32,
    tries: u32,
    /// The least distance of its operands so far: in the bits of their difference, and in bits that differ.
    nearest: [u32; 2],
}

/// What one case added.
#[derive(Default)]
pub struct News {
    pub branches: Vec<usize>,
    /// A comparison was equal for the first time.
    pub has_hit: bool,
    pub is_nearer: bool,
    /// The comparisons in changed lines that it made, new or not.
    pub changed: Vec<u32>,
}

impl News {
    pub fn is_notable(&self) -> bool {
        self.has_hit || !self.branches.is_empty()
    }
}

impl Novelty {
    pub fn new(sight: Sight) -> Self {
        Self { sight, reached: Vec::new(), sites: FxHashMap::default() }
    }

    /// `mark` gets a number for each comparison that the case brings as near as any has, so that libFuzzer keeps it.
    /// Rewarding every distance, as its value profile does, would fill the corpus with cases that moved away.
    pub fn learn(&mut self, feedback: &Feedback, mut mark: impl FnMut(u64)) -> News {
        self.reached.resize(feedback.counters().len(), false);
        let is_new = |branch: &usize| !std::mem::replace(&mut self.reached[*branch], true);
        let mut news = News { branches: feedback.taken().filter(is_new).collect(), ..News::default() };
        for comparison in feedback.comparisons() {
            let site = self.sites.entry(comparison.site).or_insert_with(|| {
                let is_changed = self.sight.is_changed(comparison.site);
                Site { is_changed, hits: 0, tries: 0, nearest: [u32::MAX; 2] }
            });
            news.changed.extend(site.is_changed.then_some(comparison.site));
            if comparison.was_equal {
                news.has_hit |= site.hits == 0;
                site.hits = site.hits.saturating_add(1);
                (site.hits <= ENOUGH_HITS).then(|| mark(digest(&comparison.site)));
            } else if let (0, Some([left, right]), Some(gap)) = (site.hits, comparison.miss, comparison.gap()) {
                let distances = [u128::BITS - gap.unsigned_abs().leading_zeros(), (left ^ right).count_ones()];
                for (measure, (distance, nearest)) in distances.into_iter().zip(&mut site.nearest).enumerate() {
                    news.is_nearer |= distance < *nearest;
                    *nearest = distance.min(*nearest);
                    (distance == *nearest).then(|| mark(digest(&(comparison.site, measure, distance))));
                }
            }
        }
        news
    }

    pub fn is_changed(&self, site: u32) -> bool {
        self.sites.get(&site).is_some_and(|site| site.is_changed)
    }

    pub fn is_open(&self, comparison: &Comparison) -> bool {
        self.sites.get(&comparison.site).is_none_or(|site| site.is_changed || site.hits < ENOUGH_HITS)
    }

    /// Whether to work on a comparison now. Most that were never equal cannot be, so each try makes the next rarer.
    pub fn deserves_a_try(&mut self, site: u32, rng: &mut fastrand::Rng) -> bool {
        let Some(site) = self.sites.get_mut(&site) else { return false };
        let zeal = if site.is_changed { ZEAL_FOR_A_CHANGE } else { 1 };
        let is_due = rng.u32(..PATIENCE.saturating_add(site.tries / zeal)) < PATIENCE;
        site.tries += u32::from(is_due);
        is_due
    }
}
