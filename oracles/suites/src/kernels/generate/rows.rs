//! Cases of ops that take each row as a whole.

use super::Draft;
use crate::kernels::case::{F32, Fill, Layout, Operand};

const NEOX: f64 = 2.0;
const SECTIONS: f64 = 8.0;
const VISION: f64 = 24.0;
const INTERLEAVED: f64 = 40.0;

pub fn softmax(draft: &mut Draft) {
    let (length, rows) = (draft.row(1, 16_385), draft.extent(6, 20, &[8, 24, 32], 70));
    let shape = [length, rows, draft.few(13, 65), draft.few(3, 30)];
    let fill = draft.choices.pick(&[Fill::Normal, Fill::Wide]);
    draft.add(Operand::new("a", F32, shape).filled(fill));
    draft.set_one_of("scale", &[1.0, 2.5, 0.7, 4.0]);
    let fill =
        draft.choices.pick(&[None, Some(Fill::Causal), Some(Fill::MaskedRuns), Some(Fill::Biased), Some(Fill::Biased)]);
    if let Some(fill) = fill {
        let spare_rows = draft.choices.pick(&[0, 3]);
        let shape = [length, rows + spare_rows, draft.whole_or_one(shape[2]), draft.whole_or_one(shape[3])];
        let element = draft.single_or_half();
        draft.add(Operand::new("mask", element, shape).filled(fill));
        draft.maybe_set(45, "max_bias", &[8.0, 3.0]);
    }
    if draft.uses("sinks", 30) {
        draft.add(Operand::new("sinks", F32, [shape[2], 1, 1, 1]).filled(Fill::Wide));
    }
    draft.maybe_set(30, "in_place", &[1.0]);
}

pub fn rope(draft: &mut Draft) {
    let is_multi = draft.op() == "rope_multi";
    let mode = draft.choices.pick(if is_multi { &[SECTIONS, SECTIONS, VISION, INTERLEAVED] } else { &[0.0, NEOX] });
    let pairs = draft.extent(20, 50, &[8, 16, 32, 40, 64, 128], 130);
    let unrotated = if mode == VISION { 2 * pairs } else { 2 * draft.choices.pick(&[0, 0, 1, 8, 24]) };
    draft.room /= 8;
    let shape = [2 * pairs + unrotated, draft.few(9, 80), draft.extent(7, 15, &[16, 32], 40), draft.few(3, 25)];
    let (element, layout) = (draft.single_or_half(), draft.row_layout(30));
    draft.add(Operand::new("a", element, shape).laid_out(layout));
    // Where only the sides are compared, large angles would make a change of rounding look like a fault.
    let contexts: &[u32] = if mode > SECTIONS { &[20] } else { &[20, 500, 500, 8192, 131_072] };
    let context = draft.choices.pick(contexts);
    draft.add(Operand::indices("positions", [shape[2] * if is_multi { 4 } else { 1 }, 1, 1, 1], context));
    if draft.choices.chance(30) {
        draft.add(Operand::new("factors", F32, [shape[0] / 2, 1, 1, 1]).filled(Fill::Fraction));
    }
    draft.set("dims", 2 * pairs);
    draft.set("mode", mode);
    draft.set_one_of("base", &[10_000.0, 500_000.0, 100.0]);
    draft.maybe_set(30, "attn_factor", &[1.4]);
    if draft.maybe_set(50, "freq_scale", &[0.25, 0.7]) && draft.maybe_set(60, "ext_factor", &[1.0, 0.6]) {
        draft.set_one_of("context", &[4096.0, 256.0, 32_768.0]);
        draft.maybe_set(40, "beta_fast", &[20.0]);
        draft.maybe_set(40, "beta_slow", &[3.0]);
    }
    let mut left = pairs;
    for section in (0..4).filter(|_| is_multi) {
        let size = draft.choices.range(u32::from(section == 0)..=left.div_ceil(2));
        draft.set(&format!("section_{section}"), size);
        left -= size;
    }
    draft.maybe_set(30, "in_place", &[1.0]);
}

pub fn norm(draft: &mut Draft) {
    let mut shape = draft.shape(1);
    let fill = draft.choices.pick(&[Fill::Normal, Fill::Wide, Fill::Small, Fill::Shifted]);
    let layout = draft.row_layout(30);
    draft.set_one_of("eps", &[1e-5, 1e-6, 0.1, 3.0]);
    if draft.op() == "group_norm" {
        let groups = draft.choices.range(1..=3);
        shape[2] *= groups;
        draft.set("groups", groups);
        return draft.add(Operand::new("a", F32, shape));
    }
    draft.add(Operand::new("a", F32, shape).filled(fill).laid_out(layout));
    // The product that follows a norm in every model, which a backend may fuse with it.
    if draft.uses("weight", 45) {
        let shape =
            [shape[0], draft.whole_or_one(shape[1]), draft.whole_or_one(shape[2]), draft.whole_or_one(shape[3])];
        draft.add(Operand::new("weight", F32, shape));
    } else {
        draft.maybe_set(25, "in_place", &[1.0]);
    }
}

pub fn sort(draft: &mut Draft) {
    // Older trees sort in quadratic time.
    let length = draft.row(1, 1025);
    draft.room /= length.div_ceil(64);
    let rows = draft.extent(9, 20, &[8, 24, 32], 40);
    let batches = if draft.op() == "argmax" { 1 } else { draft.few(3, 30) };
    let fill = draft.choices.pick(&[Fill::Normal, Fill::Ties, Fill::Negative]);
    draft.add(Operand::new("a", F32, [length, rows, batches, 1]).filled(fill));
    if draft.op() == "top_k" {
        let kept = draft.choices.range(1..=length);
        draft.set("k", kept);
    } else if draft.op() == "argsort" {
        draft.maybe_set(50, "descending", &[1.0]);
    }
}

pub fn sum(draft: &mut Draft) {
    let (shape, layout) = (draft.shape(1), draft.row_layout(30));
    let layout = if draft.op() == "cumsum" { Layout::Plain } else { layout };
    draft.add(Operand::new("a", F32, shape).laid_out(layout));
}
