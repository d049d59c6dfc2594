//! The timed rounds: how many to run, and what their costs say.

use super::statistics::{Shift, median};
use pinproof_core::{Budget, Timing};
use pinproof_reports::{Measured, Metric};
use std::time::Duration;

/// A run that was given no budget has at least these, and goes on for as long as noise leaves an interval too wide.
pub const USUAL_ROUNDS: u64 = 48;
/// It ends after this long, once it has enough rounds for intervals.
const USUAL_TIME: Duration = Duration::from_secs(120);
const ENOUGH_ROUNDS: usize = 16;
/// An interval this wide hardly ever misses a change of the same size. A threshold may ask for a narrower one.
const USUAL_WIDTH: f64 = 0.1;
/// The chance that all intervals hold. Each metric gets an equal share of the risk (Bonferroni).
pub const CONFIDENCE: f64 = 0.99;

/// Base's costs and head's, in the order of `Metric::ALL`.
pub type Round = [[u64; Metric::ALL.len()]; 2];

pub fn wants_more(rounds: &[Round], elapsed: Duration, budget: Budget, timing: &Timing) -> bool {
    let done = rounds.len() as u64;
    match budget {
        Budget { cases: None, time: None, .. } if elapsed >= USUAL_TIME => rounds.len() < ENOUGH_ROUNDS,
        Budget { cases: None, time: None, .. } => {
            done < USUAL_ROUNDS
                || !rounds.len().is_multiple_of(ENOUGH_ROUNDS)
                || measure(rounds, timing).iter().any(is_vague)
        }
        Budget { cases, time, .. } => {
            done == 0 || (cases.is_none_or(|cases| done < cases) && time.is_none_or(|time| elapsed < time))
        }
    }
}

/// By its width alone. Stopping by where an interval lies would spoil its confidence.
fn is_vague(measured: &Measured) -> bool {
    let most = measured.threshold.map_or(USUAL_WIDTH, |threshold| threshold.min(USUAL_WIDTH));
    measured.interval.is_none_or(|[low, high]| (1.0 + high) / (1.0 + low) > 1.0 + most)
}

/// There must be a round.
pub fn measure(rounds: &[Round], timing: &Timing) -> Vec<Measured> {
    let risk = (1.0 - CONFIDENCE) / Metric::ALL.len() as f64;
    let of_metric = |(place, metric): (usize, Metric)| {
        let costs = [0, 1].map(|side| Vec::from_iter(rounds.iter().map(|round| round[side][place].max(1) as f64)));
        let ratios: Vec<f64> = costs[0].iter().zip(&costs[1]).map(|(base, head)| (head / base).ln()).collect();
        let Shift { estimate, interval, differences } = Shift::of(&ratios, risk);
        let [(base, unit), (head, _)] = costs.map(|costs| in_unit(metric, median(costs), timing));
        Measured {
            metric,
            base,
            head,
            unit: unit.into(),
            change: estimate.exp_m1(),
            interval: interval.map(|ends| ends.map(f64::exp_m1)),
            differs: interval.is_some_and(|[low, high]| low > 0.0 || high < 0.0),
            threshold: timing.thresholds.get(&metric).copied(),
            changes: differences.iter().map(|ratio| (ratio.exp_m1() * 1e4).round() / 1e4).collect(),
        }
    };
    Metric::ALL.into_iter().enumerate().map(of_metric).collect()
}

fn in_unit(metric: Metric, cost: f64, timing: &Timing) -> (f64, &'static str) {
    let rate = |tokens: u32| (f64::from(tokens) / cost * 1e9, "tokens/s");
    match metric {
        Metric::Load | Metric::ColdFirstToken | Metric::WarmFirstToken => (cost / 1e6, "ms"),
        Metric::Prefill => rate(timing.workload.prefill_tokens),
        Metric::Decode => rate(timing.workload.decode_tokens),
        Metric::PeakMemory => (cost / f64::from(1 << 20), "MiB"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Head's decoding takes from 8% to 12% longer.
    fn decode(rounds: u64, threshold: f64) -> Measured {
        let round = |number: u64| [[1_000_000; 6], [1_000_000, 1, 1, 1, 1_080_000 + 40_000 * number / rounds, 1]];
        let timing = Timing { thresholds: [(Metric::Decode, threshold)].into(), ..Timing::default() };
        let mut all = measure(&Vec::from_iter((0..rounds).map(round)), &timing);
        assert!(!all[0].differs && !all[0].is_undecided());
        all.remove(4)
    }

    #[test]
    fn noise_adds_rounds_until_the_time_is_up() {
        let rounds_with = |noise: u64, each: Duration| {
            let (mut random, mut rounds) = (fastrand::Rng::with_seed(1), Vec::<Round>::new());
            while wants_more(&rounds, each * rounds.len() as u32, Budget::default(), &Timing::default()) {
                rounds.push([(); 2].map(|()| [1000 + random.u64(..noise); 6]));
            }
            rounds.len()
        };
        assert_eq!(rounds_with(10, Duration::ZERO), 48);
        assert!((64..=160).contains(&rounds_with(450, Duration::ZERO)));
        assert_eq!([2, 60].map(|seconds| rounds_with(1000, Duration::from_secs(seconds))), [60, 16]);
    }

    #[test]
    fn a_threshold_is_passed_or_broken_only_by_the_whole_interval() {
        let judge =
            |rounds, threshold| [Measured::is_beyond, Measured::is_undecided].map(|is| is(&decode(rounds, threshold)));
        assert_eq!(judge(20, 0.05), [true, false]);
        assert_eq!(judge(20, 0.10), [false, true]);
        assert_eq!(judge(20, 0.15), [false, false]);
        assert_eq!(judge(10, 0.15), [false, true]);
        assert_eq!(decode(20, 0.05).medians()[0], "16000 tokens/s");
    }
}
