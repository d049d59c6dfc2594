//! The result of a timed A/B, and its words in the reports.

use crate::{Evidence, SuiteReport};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// The name of the measurement that holds a `Comparison`.
pub const COMPARISON: &str = "comparison";
pub(crate) const COLUMNS: [&str; 6] = ["Metric", "Base", "Head", "Change", "Interval", "Head is"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Metric {
    Load,
    ColdFirstToken,
    WarmFirstToken,
    Prefill,
    Decode,
    PeakMemory,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Comparison {
    /// What both sides were found to run with.
    pub settings: BTreeMap<String, String>,
    pub rounds: u64,
    /// The chance that all intervals hold at once.
    pub confidence: f64,
    pub metrics: Vec<Measured>,
}

/// A change is the share of base's time or memory that head takes in addition: 0.1 is 10% slower, also for a rate.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Measured {
    pub metric: Metric,
    /// Each side's median, in `unit`.
    pub base: f64,
    pub head: f64,
    pub unit: String,
    pub change: f64,
    /// Absent if the rounds are too few.
    pub interval: Option<[f64; 2]>,
    /// Whether the interval leaves out 0.
    pub differs: bool,
    /// The largest change that the project allows.
    pub threshold: Option<f64>,
    /// The change in each round; in a long run, in each block of rounds.
    pub changes: Vec<f64>,
}

impl Metric {
    pub const ALL: [Self; 6] =
        [Self::Load, Self::ColdFirstToken, Self::WarmFirstToken, Self::Prefill, Self::Decode, Self::PeakMemory];

    pub fn name(self) -> &'static str {
        match self {
            Self::Load => "load",
            Self::ColdFirstToken => "cold first token",
            Self::WarmFirstToken => "warm first token",
            Self::Prefill => "prefill",
            Self::Decode => "decode",
            Self::PeakMemory => "peak memory",
        }
    }
}

/// "+4.2%".
pub fn percent(change: f64) -> String {
    format!("{:+.1}%", 100.0 * change)
}

impl Measured {
    /// Whether the whole interval lies beyond the threshold.
    pub fn is_beyond(&self) -> bool {
        self.threshold.zip(self.interval).is_some_and(|(threshold, [low, _])| low > threshold)
    }

    /// Whether there is a threshold, and the interval does not tell on which side of it head lies.
    pub fn is_undecided(&self) -> bool {
        !self.is_beyond() && self.threshold.is_some_and(|most| self.interval.is_none_or(|[_, high]| high > most))
    }

    /// Base's median and head's.
    pub fn medians(&self) -> [String; 2] {
        [self.base, self.head].map(|value| {
            let decimals = [10.0, 1000.0].iter().filter(|limit| value < **limit).count();
            format!("{value:.decimals$} {}", self.unit)
        })
    }

    pub fn range(&self) -> String {
        self.interval.map_or("none".into(), |[low, high]| format!("{} to {}", percent(low), percent(high)))
    }

    pub(crate) fn standing(&self) -> String {
        let words = if self.metric == Metric::PeakMemory { ["smaller", "larger"] } else { ["faster", "slower"] };
        let word = if self.differs { words[usize::from(self.change > 0.0)] } else { "not shown to differ" };
        let place = match () {
            () if self.is_beyond() => "beyond",
            () if self.is_undecided() => "perhaps beyond",
            () => "within",
        };
        self.threshold.map_or(word.into(), |threshold| format!("{word}, {place} {}", percent(threshold)))
    }

    /// In the order of `COLUMNS`.
    pub(crate) fn cells(&self) -> [String; 6] {
        let [base, head] = self.medians();
        [self.metric.name().into(), base, head, percent(self.change), self.range(), self.standing()]
    }
}

impl Comparison {
    pub(crate) fn shown(&self) -> &[Measured] {
        &self.metrics[..self.metrics.len().min(Metric::ALL.len())]
    }

    pub(crate) fn caption(&self) -> String {
        format!(
            "Change is head's extra time or memory, over {} round{}. The intervals hold together at {:.0}% confidence.",
            self.rounds,
            if self.rounds == 1 { "" } else { "s" },
            100.0 * self.confidence
        )
    }
}

impl SuiteReport {
    pub fn comparison(&self) -> Option<Comparison> {
        Deserialize::deserialize(self.measurements.get(COMPARISON)?).ok()
    }
}

impl Evidence {
    pub fn comparison(&self) -> Option<Comparison> {
        self.suites.iter().find_map(SuiteReport::comparison)
    }
}
