//! What each sampler must do, from its definition, in double precision.
//!
//! A result that rounding could tip either way passes. Hostile input has no definition and passes too.

use super::candidates::{Candidate, Candidates};
use super::case::Stage;
use std::collections::HashMap;

/// The slack for single-precision sums and transcendental functions.
const SLACK: f64 = 2e-4;
/// Beyond this, single precision loses the differences between logits.
const LARGEST_LOGIT: f32 = 1e4;

/// A rule that an apply broke.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Broken {
    Definition,
    /// The pick is not a surviving candidate.
    Pick,
    /// A token appeared that was not among the candidates.
    Invention,
    SortedFlag,
}

impl Broken {
    pub fn name(self) -> &'static str {
        match self {
            Self::Definition => "follows its definition",
            Self::Pick => "the pick is a surviving candidate",
            Self::Invention => "candidates are real tokens",
            Self::SortedFlag => "the sorted flag is true",
        }
    }
}

/// `history` gives the tokens that the stage has accepted since its last reset.
pub fn check(
    stage: &Stage,
    input: &Candidates,
    output: &Candidates,
    history: impl FnOnce() -> Vec<i32>,
) -> Option<Broken> {
    let is_tame = |item: &Candidate| item.is_masked() || item.logit.0.abs() <= LARGEST_LOGIT;
    let before: HashMap<i32, f64> = input.items.iter().map(|item| (item.id, item.logit.wide())).collect();
    if !input.items.iter().all(is_tame) || input.items.iter().all(Candidate::is_masked) || !input.is_truthful() {
        return None;
    }
    let survives = |item: &Candidate| before.get(&item.id).is_some_and(|logit| logit.is_finite());
    // Infill may answer with an end token that was no candidate.
    if !output.items.iter().all(|item| before.contains_key(&item.id) || (*stage == Stage::Infill && item.id >= 0)) {
        Some(Broken::Invention)
    } else if stage.selects() && !output.pick().is_some_and(survives) {
        Some(Broken::Pick)
    } else if !(Apply { before: input.survivors(), after: output.survivors() }).follows(stage, output, history) {
        Some(Broken::Definition)
    } else {
        (!output.is_truthful()).then_some(Broken::SortedFlag)
    }
}

/// Graphs leave out parameters and treat edges in their own way, so only the pick is held to a rule.
pub fn check_on_backend(stage: &Stage, input: &Candidates, output: &Candidates) -> Option<Broken> {
    if output.selected >= 0 && output.pick().is_none() {
        return Some(Broken::Pick);
    }
    (*stage == Stage::Greedy).then(|| check(stage, input, output, Vec::new)).flatten()
}

/// The survivors before and after one apply, by id.
struct Apply {
    before: Vec<Candidate>,
    after: Vec<Candidate>,
}

impl Apply {
    fn follows(&self, stage: &Stage, output: &Candidates, history: impl FnOnce() -> Vec<i32>) -> bool {
        let logits = sorted_logits(&self.before);
        let (all, top) = (logits.len(), logits[0]);
        let at_least = |floor: f64| logits.iter().filter(|logit| **logit >= floor).count();
        let slack = SLACK * (1.0 + top.abs().max(logits[all - 1].abs()));
        match stage {
            Stage::Greedy => output.pick().is_some_and(|pick| pick.logit.wide() == top),
            Stage::TopK { k } => self.keeps_best([if *k > 0 { *k as usize } else { all }; 2], 0),
            Stage::TopP { p, min_keep } if p.0 < 1.0 => {
                let probabilities = softmax(&logits);
                let reaching = |mass: f64| {
                    let sums = probabilities.iter().scan(0.0, |sum, p| Some(std::mem::replace(sum, *sum + p) + p));
                    sums.take_while(|sum| *sum < mass).count() + 1
                };
                let slack = SLACK + all as f64 * 1e-7;
                self.keeps_best([reaching(p.wide() - slack), reaching(p.wide() + slack)], *min_keep)
            }
            Stage::MinP { p, min_keep } if p.0 > 0.0 => {
                let floor = top + p.wide().ln();
                self.keeps_best([at_least(floor + slack), at_least(floor - slack)], *min_keep)
            }
            Stage::TopNSigma { n } if n.0 > 0.0 => {
                let mean = logits.iter().sum::<f64>() / all as f64;
                let deviation = (logits.iter().map(|logit| (logit - mean).powi(2)).sum::<f64>() / all as f64).sqrt();
                let (floor, slack) = (top - n.wide() * deviation, slack * (1.0 + n.wide()));
                self.keeps_best([at_least(floor + slack), at_least(floor - slack)], 0)
            }
            Stage::Typical { p, min_keep } if p.0 < 1.0 => self.is_typical(p.wide(), *min_keep as usize),
            Stage::TopP { .. } | Stage::MinP { .. } | Stage::TopNSigma { .. } | Stage::Typical { .. } => {
                self.keeps_best([all; 2], 0)
            }
            Stage::TempExt { t, delta, exponent } if delta.0 > 0.0 => {
                let (low, high) = ((t.wide() - delta.wide()).max(0.0), t.wide() + delta.wide());
                let share = entropy(&softmax(&logits)) / (output.items.len() as f64).ln();
                let t = low + (high - low) * share.powf(exponent.wide());
                // Near zero, and under a steep exponent, a rounding of the entropy moves the result far.
                !(t > 0.05 && share > 0.01 && exponent.0.abs() <= 4.0 && all > 1)
                    || self.maps(|_, logit| logit / t, 20.0)
            }
            Stage::Temp { t } | Stage::TempExt { t, .. } if t.0 <= 0.0 => self.keeps_best([1; 2], 0),
            Stage::Temp { t } | Stage::TempExt { t, .. } => t.0 < 1e-20 || self.maps(|_, logit| logit / t.wide(), 1.0),
            Stage::LogitBias(biases) => {
                let bias =
                    |id| biases.iter().filter(|(token, _)| *token == id).map(|(_, bias)| bias.wide()).sum::<f64>();
                self.maps(|id, logit| logit + bias(id), 1.0)
            }
            // A negative window and a factor that is not positive have meant different things over time.
            Stage::Penalties { last_n, repeat, frequency, presence } if *last_n >= 0 && repeat.0 > 1e-20 => {
                let history = history();
                let penalised =
                    |id, logit: f64| match last(&history, *last_n).iter().filter(|token| **token == id).count() {
                        0 => logit,
                        count => {
                            let scaled = if logit > 0.0 { logit / repeat.wide() } else { logit * repeat.wide() };
                            scaled - count as f64 * frequency.wide() - presence.wide()
                        }
                    };
                self.maps(penalised, 1.0)
            }
            Stage::Dry { multiplier, base, allowed_length, last_n, breakers }
                if *last_n >= 0 && breakers.is_empty() && base.0 >= 1.0 =>
            {
                let history = history();
                let penalty = |id| match longest_repeat(last(&history, *last_n), id) {
                    Some(length) if length >= *allowed_length => {
                        multiplier.wide() * base.wide().powi(length - allowed_length)
                    }
                    _ => 0.0,
                };
                let is_huge = self.before.iter().any(|item| penalty(item.id).abs() > 1e30);
                is_huge || self.maps(|id, logit| logit - penalty(id), 1.0)
            }
            _ => true,
        }
    }

    /// The best few survive unchanged: a number within `bounds`, raised to `min_keep` and to 1.
    fn keeps_best(&self, bounds: [usize; 2], min_keep: u32) -> bool {
        let [fewest, most] = bounds.map(|bound| bound.max(min_keep as usize).clamp(1, self.before.len()));
        (fewest..=most).contains(&self.after.len())
            && self.keeps_logits()
            && sorted_logits(&self.after) == sorted_logits(&self.before)[..self.after.len()]
    }

    fn keeps_logits(&self) -> bool {
        let was = |id| self.before.binary_search_by_key(&id, |item| item.id).map(|place| self.before[place].logit.0);
        self.after.iter().all(|item| was(item.id) == Ok(item.logit.0))
    }

    /// Every logit becomes `expected`, within `slacks` times the usual slack.
    fn maps(&self, expected: impl Fn(i32, f64) -> f64, slacks: f64) -> bool {
        let wanted = self.before.iter().map(|item| (item, expected(item.id, item.logit.wide())));
        let wanted: Vec<_> = wanted.filter(|(_, logit)| *logit != f64::NEG_INFINITY).collect();
        let is_close = |((old, logit), new): (&(&Candidate, f64), &Candidate)| {
            old.id == new.id
                && (new.logit.wide() - logit).abs() <= slacks * SLACK * (1.0 + logit.abs() + old.logit.wide().abs())
        };
        wanted.len() == self.after.len() && wanted.iter().zip(&self.after).all(is_close)
    }

    /// The tokens whose surprise is nearest the entropy survive, as few as hold more than `mass`.
    fn is_typical(&self, mass: f64, min_keep: usize) -> bool {
        let probabilities = softmax(&self.before.iter().map(|item| item.logit.wide()).collect::<Vec<_>>());
        let entropy = entropy(&probabilities);
        let is_kept = |item: &Candidate| self.after.binary_search_by_key(&item.id, |kept| kept.id).is_ok();
        let scored =
            self.before.iter().zip(&probabilities).map(|(item, p)| (is_kept(item), (-p.ln() - entropy).abs(), *p));
        let (kept, dropped): (Vec<_>, Vec<_>) = scored.partition(|(is_kept, ..)| *is_kept);
        let slack = 10.0 * SLACK + self.before.len() as f64 * 1e-6;
        let farthest = kept.iter().map(|(_, distance, _)| *distance).fold(0.0, f64::max);
        let last =
            kept.iter().filter(|(_, distance, _)| *distance >= farthest - slack).map(|(.., p)| *p).fold(0.0, f64::max);
        let held: f64 = kept.iter().map(|(.., p)| p).sum();
        self.keeps_logits()
            && dropped.iter().all(|(_, distance, _)| *distance >= farthest - slack)
            && (dropped.is_empty() || (held > mass - slack && kept.len() >= min_keep))
            && (kept.len() <= min_keep.max(1) || held - last <= mass + slack)
    }
}

fn sorted_logits(items: &[Candidate]) -> Vec<f64> {
    let mut logits: Vec<f64> = items.iter().map(|item| item.logit.wide()).collect();
    logits.sort_by(|a, b| b.total_cmp(a));
    logits
}

fn softmax(logits: &[f64]) -> Vec<f64> {
    let top = logits.iter().copied().fold(f64::MIN, f64::max);
    let sum: f64 = logits.iter().map(|logit| (logit - top).exp()).sum();
    logits.iter().map(|logit| (logit - top).exp() / sum).collect()
}

fn entropy(probabilities: &[f64]) -> f64 {
    probabilities.iter().filter(|p| **p > 0.0).map(|p| -p * p.ln()).sum()
}

fn last(history: &[i32], count: i32) -> &[i32] {
    &history[history.len().saturating_sub(count as usize)..]
}

/// The length of the longest ending of `history` that `token` has followed before.
fn longest_repeat(history: &[i32], token: i32) -> Option<i32> {
    let shared = |end: usize| history[..end].iter().rev().zip(history.iter().rev()).take_while(|(a, b)| a == b).count();
    (1..history.len()).filter(|place| history[*place] == token).map(|place| shared(place) as i32).max()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::sampler::Real;

    fn list(items: &[(i32, f32)]) -> Candidates {
        let items = items.iter().map(|&(id, logit)| Candidate { id, logit: Real(logit), p: Real(0.0) });
        Candidates { selected: -1, sorted: false, items: items.collect() }
    }

    /// Each row has a right output and a nearly right one. The input's probabilities are 0.09, 0.24 and 0.67.
    #[test]
    fn each_definition_tells_right_from_nearly_right() {
        let input = list(&[(0, 0.0), (1, 1.0), (2, 2.0)]);
        let (best, two, all) = (&[(2, 2.0)][..], &[(2, 2.0), (1, 1.0)][..], &[(0, 0.0), (1, 1.0), (2, 2.0)][..]);
        let penalties = Stage::Penalties { last_n: 3, repeat: Real(2.0), frequency: Real(0.5), presence: Real(0.25) };
        let dry =
            Stage::Dry { multiplier: Real(1.0), base: Real(3.0), allowed_length: 1, last_n: 9, breakers: Vec::new() };
        let rows = [
            (Stage::TopK { k: 2 }, two, &[(2, 2.0), (0, 0.0)][..]),
            (Stage::TopP { p: Real(0.7), min_keep: 0 }, two, best),
            (Stage::TopP { p: Real(0.1), min_keep: 2 }, two, best),
            (Stage::MinP { p: Real(0.3), min_keep: 0 }, two, all),
            (Stage::TopNSigma { n: Real(1.0) }, best, two),
            (Stage::Typical { p: Real(0.7), min_keep: 0 }, two, all),
            (Stage::Temp { t: Real(2.0) }, &[(0, 0.0), (1, 0.5), (2, 1.0)], &[(0, 0.0), (1, 2.0), (2, 4.0)]),
            (Stage::LogitBias(vec![(0, Real(f32::NEG_INFINITY))]), two, all),
            (penalties, &[(0, 0.0), (1, -0.25), (2, -0.25)], &[(0, 0.0), (1, -0.75), (2, -0.25)]),
            (dry, &[(0, 0.0), (1, -2.0), (2, 2.0)], &[(0, 0.0), (1, 0.0), (2, 2.0)]),
        ];
        for (stage, right, wrong) in rows {
            let verdict = |output| check(&stage, &input, &list(output), || vec![1, 2, 1, 2]);
            assert_eq!((verdict(right), verdict(wrong)), (None, Some(Broken::Definition)), "{stage:?}");
        }
    }

    #[test]
    fn a_masked_or_invented_pick_is_broken() {
        let input = list(&[(0, f32::NEG_INFINITY), (1, 0.0)]);
        let picking =
            |selected| check(&Stage::Dist { seed: 0 }, &input, &Candidates { selected, ..input.clone() }, Vec::new);
        assert_eq!([picking(0), picking(1), picking(2)], [Some(Broken::Pick), None, Some(Broken::Pick)]);
        assert_eq!(check(&Stage::Infill, &input, &list(&[(-1, 1.0)]), Vec::new), Some(Broken::Invention));
    }
}
