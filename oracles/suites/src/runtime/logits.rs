//! Whether the sides give the same tokens and logits.
//!
//! How far rounding moves logits depends on the model, so it is measured: each side also computes them in one batch,
//! with the other kind of attention. That is the same arithmetic in another order.

use super::run::{BATCHES, Row, Run};
use pinproof_reports::{Class, Observation, Signature};

/// The check of the findings that need no timed round.
pub const ANSWERS: &str = "answers";
/// The sides may differ by this many times what base differs from itself.
const ALLOWANCE: f64 = 3.0;
/// For a model that happens to round alike both ways.
const LEAST_BOUND: f64 = 0.01;
/// No rounding explains more.
pub const MOST_BOUND: f64 = 1.0;

pub struct Disagreement {
    pub class: Class,
    pub signature: Signature,
    pub title: String,
    pub sides: [Observation; 2],
}

pub struct Agreement {
    /// Between the sides.
    pub distance: f64,
    pub bound: f64,
    /// Of each side from itself.
    pub own: [f64; 2],
    /// The first batch after which the likeliest token differs.
    fork: Option<(usize, [i32; 2])>,
    is_exact: bool,
}

fn values(row: &Row) -> impl Iterator<Item = f64> + Clone {
    row.logits.as_chunks().0.iter().map(|bytes| f32::from_le_bytes(*bytes).into())
}

/// The largest difference in any logit, in standard deviations of its row. Infinite for a NaN.
pub fn distance(rows: &[Row], others: &[Row]) -> f64 {
    let of_pair = |(row, other): (&Row, &Row)| {
        let gaps = values(row).zip(values(other)).filter(|(one, other)| one != other);
        let gaps = gaps.map(|(one, other)| if (one - other).is_nan() { f64::INFINITY } else { (one - other).abs() });
        match gaps.fold(0.0, f64::max) {
            gap if gap == 0.0 || gap.is_infinite() => gap,
            gap => gap / deviation(row).max(deviation(other)),
        }
    };
    rows.iter().zip(others).map(of_pair).fold(0.0, f64::max)
}

/// A model may rule tokens out with an infinite logit.
fn deviation(row: &Row) -> f64 {
    let finite = values(row).filter(|value| value.is_finite());
    let count = finite.clone().count() as f64;
    let mean = finite.clone().sum::<f64>() / count;
    (finite.map(|value| (value - mean).powi(2)).sum::<f64>() / count).sqrt()
}

impl Agreement {
    /// `rearranged` lacks the run of a side that cannot compute the other way.
    pub fn of([base, head]: [&Run; 2], rearranged: [Option<&Run>; 2]) -> Self {
        let own = [(base, rearranged[0]), (head, rearranged[1])]
            .map(|(run, other)| distance(&run.rows, &other.unwrap_or(run).rows));
        let likeliest = base.rows.iter().zip(&head.rows).map(|(base, head)| [base.likeliest, head.likeliest]);
        Self {
            distance: distance(&base.rows, &head.rows),
            bound: (ALLOWANCE * own[0]).clamp(LEAST_BOUND, MOST_BOUND),
            own,
            fork: likeliest.enumerate().find(|(_, [base, head])| base != head),
            is_exact: base.repeats(head),
        }
    }

    pub fn disagreement(&self) -> Option<Disagreement> {
        let [base_is_wrong, head_is_wrong] = self.own.map(|own| own > self.bound);
        let (class, title, outcome) = match () {
            () if self.distance > self.bound => (
                Class::of_difference(base_is_wrong, head_is_wrong),
                "the logits differ by more than rounding",
                "other logits",
            ),
            () if head_is_wrong && !base_is_wrong => {
                (Class::Regressed, "head gives other logits in one batch than step by step", "disagrees with itself")
            }
            () if self.is_exact => return None,
            () if self.fork.is_some() => (Class::Benign, "rounding decides a near tie between tokens", "another token"),
            () => (Class::Benign, "the logits differ by rounding", "other rounding"),
        };
        let of_head = match self.distance <= self.bound && head_is_wrong {
            true => format!("{:.2e} from itself", self.own[1]),
            false => format!("{:.2e} from base", self.distance),
        };
        let told = [format!("rounds within {:.2e}", self.bound), of_head];
        let observe = |side: usize| {
            let fork = self.fork.map(|(batch, tokens)| {
                format!(
                    "\ngives token {} after {}",
                    tokens[side],
                    match batch.checked_sub(BATCHES) {
                        Some(decoded) => format!("decoding {} tokens", decoded + 1),
                        None => ["the prompt", "the warm prompt", "the prefill"][batch].into(),
                    }
                )
            });
            let own = format!("differs from itself in one batch by {:.2e} standard deviations", self.own[side]);
            Observation::new(&told[side], own + &fork.unwrap_or_default())
        };
        let signature = Signature::new(ANSWERS, "logits", "logits", outcome);
        Some(Disagreement { class, signature, title: title.into(), sides: [0, 1].map(observe) })
    }
}

/// Compares the tokens of the probe's text.
pub fn of_tokenizers([base, head]: [&Run; 2]) -> Option<Disagreement> {
    let observe = |run: &Run| {
        let lines = run.text.iter().map(|token| format!("{token}\n"));
        Observation::new(format!("{} tokens", run.text.len()), lines.collect::<String>())
    };
    (base.text != head.text).then(|| Disagreement {
        class: Class::Changed,
        signature: Signature::new(ANSWERS, "tokenizer", "tokens", "other tokens"),
        title: "the prompt is tokenised differently".into(),
        sides: [base, head].map(observe),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn run(logits: [f32; 4]) -> Run {
        let likeliest = (0..4).max_by(|a, b| logits[*a].total_cmp(&logits[*b])).unwrap() as i32;
        let logits = logits.map(f32::to_le_bytes).concat();
        let mut run = Run::default();
        run.rows.push(Row { likeliest, digest: pinproof_core::digest(&logits), logits });
        run
    }

    #[test]
    fn differences_are_classed_by_what_each_side_differs_from_itself() {
        let (base, rounded) = ([-1.0, -1.0, 1.0, 1.01], [-1.02, -1.0, 1.0, 1.01]);
        let judge = |head, head_rearranged| {
            let agreement = Agreement::of([&run(base), &run(head)], [Some(&run(rounded)), Some(&run(head_rearranged))]);
            agreement.disagreement().map(|own| (own.class, own.signature.head))
        };
        let (tie, far, broken) = ([-1.0, -1.0, 1.02, 1.01], [-0.9, -1.0, 1.0, 1.01], [-1.0, f32::NAN, 1.0, 1.01]);
        assert_eq!(judge(base, rounded), None);
        assert_eq!(judge(rounded, base), Some((Class::Benign, "other rounding".into())));
        assert_eq!(judge(tie, tie), Some((Class::Benign, "another token".into())));
        assert_eq!(judge(base, far), Some((Class::Regressed, "disagrees with itself".into())));
        assert_eq!(judge(far, far), Some((Class::Changed, "other logits".into())));
        assert_eq!(judge(far, base), Some((Class::Regressed, "other logits".into())));
        assert_eq!(judge(broken, broken), Some((Class::Regressed, "other logits".into())));
    }

    #[test]
    fn a_token_that_both_rule_out_is_no_difference() {
        let [one, other] = [1.0, 1.5].map(|last| run([f32::NEG_INFINITY, -1.0, 0.0, last]));
        assert!((0.4..0.6).contains(&distance(&one.rows, &other.rows)));
    }
}
