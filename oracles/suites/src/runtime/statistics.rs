//! From paired measurements to a ratio and its interval.
//!
//! Which side runs first in a round is a coin's toss. So where the sides are alike, each round's difference is as
//! likely to have either sign, whatever else the machine does. That is all that Wilcoxon's signed-rank test needs, and
//! the interval is the set of shifts that it does not reject. The estimate is Hodges and Lehmann's.

/// The work grows with the cube of this. A longer run is cut into this many blocks of rounds.
const MOST_PAIRS: usize = 256;

pub struct Shift {
    pub estimate: f64,
    /// Absent if so few pairs cannot give that confidence.
    pub interval: Option<[f64; 2]>,
    /// What it was estimated from.
    pub differences: Vec<f64>,
}

impl Shift {
    /// The interval misses the true shift with a chance of at most `risk`. There must be a difference.
    pub fn of(differences: &[f64], risk: f64) -> Self {
        let blocks = differences.chunks(differences.len().div_ceil(MOST_PAIRS));
        let differences: Vec<f64> = blocks.map(|block| median(block.to_vec())).collect();
        let later = |place: usize| differences[place..].iter();
        let mut averages: Vec<f64> = (differences.iter().enumerate())
            .flat_map(|(place, one)| later(place).map(move |other| (one + other) / 2.0))
            .collect();
        averages.sort_by(f64::total_cmp);
        let interval = largest_rare_sum(differences.len(), risk / 2.0)
            .map(|outside| [averages[outside], averages[averages.len() - 1 - outside]]);
        Self { estimate: median(averages), interval, differences }
    }
}

pub fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    (values[(values.len() - 1) / 2] + values[values.len() / 2]) / 2.0
}

/// The largest total that a random subset of the ranks 1 to `pairs` stays within with a chance of at most `tail`.
fn largest_rare_sum(pairs: usize, tail: f64) -> Option<usize> {
    let mut chances = vec![0.0; pairs * (pairs + 1) / 4 + 1];
    chances[0] = 1.0;
    for rank in 1..=pairs {
        for sum in (0..chances.len()).rev() {
            chances[sum] = (chances[sum] + sum.checked_sub(rank).map_or(0.0, |without| chances[without])) / 2.0;
        }
    }
    let totals = chances.iter().scan(0.0, |total, chance| {
        *total += chance;
        Some(*total)
    });
    totals.take_while(|total| *total <= tail).count().checked_sub(1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn critical_values_are_those_of_the_published_tables() {
        let two_sided = |pairs, risk: f64| largest_rare_sum(pairs, risk / 2.0);
        assert_eq!(
            [5, 6, 10, 20, 30].map(|pairs| two_sided(pairs, 0.05)),
            [None, Some(0), Some(8), Some(52), Some(137)]
        );
        assert_eq!([7, 8, 20, 30].map(|pairs| two_sided(pairs, 0.01)), [None, Some(0), Some(37), Some(109)]);
    }

    /// One run in eight is disturbed, and whichever side runs second is 3% faster.
    fn noisy(shift: f64, pairs: usize, random: &mut fastrand::Rng) -> Vec<f64> {
        let mut noise = || 0.06 * random.f64() + if random.u8(..8) == 0 { 2.0 * random.f64() } else { 0.0 };
        let differences: Vec<f64> = (0..pairs).map(|_| shift + noise() - noise()).collect();
        differences.into_iter().map(|own| own + if random.bool() { 0.03 } else { -0.03 }).collect()
    }

    #[test]
    fn intervals_miss_as_often_as_they_say() {
        let mut random = fastrand::Rng::with_seed(1);
        let intervals = (0..1000).map(|_| Shift::of(&noisy(0.1, 24, &mut random), 0.1).interval.unwrap());
        let misses = intervals.filter(|[low, high]| !(*low..=*high).contains(&0.1)).count();
        assert!((65..=130).contains(&misses), "{misses}");
    }

    #[test]
    fn a_long_run_is_cut_into_blocks_and_stays_right() {
        let shift = Shift::of(&noisy(0.1, 5000, &mut fastrand::Rng::with_seed(2)), 0.01);
        let [low, high] = shift.interval.unwrap();
        assert!(shift.differences.len() <= MOST_PAIRS && 0.09 < low && low < 0.1 && 0.1 < high && high < 0.11);
    }
}
