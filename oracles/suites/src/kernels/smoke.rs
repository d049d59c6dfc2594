//! The fixed case of each attention op, at the size of a real model's layer, and its measurements.

use super::case::{Case, F16, F32, Fill, Operand};
use super::generate::attention::Packed;
use super::ops::{FLASH_ATTENTION, FUSED_ATTENTION, Op, QJL_SCORE};
use super::report::{Damage, Outcome, Report};
use serde::{Deserialize, Serialize};

/// That of the fork's published check.
const SHAPE: Packed = Packed { tokens: 96, key_heads: 8, heads: 32, queries: 4, sequences: 2 };
const THREADS: [u32; 2] = [1, 24];
/// These give the logits a deviation near 2.
const SKETCH_SCALE: f64 = 0.125;
const FLASH_SCALE: f64 = 0.18;

pub fn case(op: Op) -> Option<Case> {
    let Packed { tokens, key_heads, heads, queries, sequences } = SHAPE;
    let cache = |name| Operand::new(name, F16, [128, tokens, key_heads, sequences]);
    let (operands, scale) = match op.name() {
        _ if op == FLASH_ATTENTION => {
            let q = Operand::new("q", F32, [128, queries, heads, sequences]).filled(Fill::Grid);
            (vec![q, cache("k"), cache("v")], Some(FLASH_SCALE))
        }
        _ if op == QJL_SCORE => (SHAPE.operands(op, "qjl1_256", Fill::Sketch), None),
        _ if op == FUSED_ATTENTION => (SHAPE.operands(op, "qjl1_256", Fill::Sketch), Some(SKETCH_SCALE)),
        "attn_score_tbq" => (SHAPE.operands(op, "tbq3_0", Fill::Normal), None),
        "attn_score_polar" => (SHAPE.operands(op, "q4_polar", Fill::Normal), None),
        "attn_score_polar_preht" => (SHAPE.operands(op, "q4_polar", Fill::Rotated), None),
        _ => return None,
    };
    let parameters = scale.map(|scale| ("scale".to_owned(), scale)).into_iter().collect();
    Some(Case { op, operands, parameters, seed: 0, threads: THREADS.into() })
}

/// A figure that is not finite is absent.
#[derive(Debug, Serialize, Deserialize)]
pub struct Measurement {
    pub outputs: u32,
    pub threads: [u32; 2],
    /// 0 on a device whose threads cannot be counted.
    pub threads_that_worked: u32,
    pub bit_mismatches: u32,
    pub largest_thread_difference: Option<f64>,
    pub not_finite: u32,
    pub all_zero: bool,
    pub flat_softmax: bool,
    pub largest_error: Option<f64>,
    pub beyond_bound: u32,
    pub overrun: bool,
}

impl Measurement {
    /// `None` if the case is no smoke case, or did not run to its end.
    pub fn of(ran: &Case, report: &Report) -> Option<Self> {
        let is_whole = report.outcome == Outcome::Runs && case(ran.op).as_ref() == Some(ran);
        let (Some(inputs), [one, many], true) = (report.inputs, &report.runs[..], is_whole) else { return None };
        let finite = |figure: f64| figure.is_finite().then_some(figure);
        Some(Self {
            outputs: inputs.outputs,
            threads: THREADS,
            threads_that_worked: report.workers(),
            bit_mismatches: many.measures.unlike_first,
            largest_thread_difference: finite(many.measures.largest_change),
            not_finite: one.measures.not_finite.max(many.measures.not_finite),
            all_zero: one.measures.not_zero == 0,
            flat_softmax: inputs.is_flat,
            largest_error: finite(one.measures.largest_error.max(many.measures.largest_error)),
            beyond_bound: one.measures.beyond_bound.max(many.measures.beyond_bound),
            overrun: one.damage != Damage::None || many.damage != Damage::None,
        })
    }

    /// Each reason why this is not a pass.
    pub fn objections(&self) -> Vec<&'static str> {
        let all = [
            (self.bit_mismatches > 0, "the bits depend on the thread count"),
            (self.threads_that_worked == 1, "only one thread worked"),
            (self.not_finite > 0, "outputs are not finite"),
            (self.all_zero, "the outputs are all zero"),
            (self.flat_softmax, "the softmax is flat"),
            (self.beyond_bound > 0, "outputs are beyond the reference's error bound"),
            (self.overrun, "it writes outside its buffers"),
        ];
        all.into_iter().filter(|(holds, _)| *holds).map(|(_, objection)| objection).collect()
    }
}
