//! Cases of ops that work element by element.

use super::{Draft, QUANTISED_ELEMENTS};
use crate::kernels::case::{BF16, F16, F32, Fill, Layout, Operand};

fn arguments(draft: &mut Draft) -> Fill {
    if draft.choices.chance(12) { Fill::Extreme } else { Fill::Wide }
}

pub fn scale(draft: &mut Draft) {
    let shape = draft.shape(1);
    draft.add(Operand::new("a", F32, shape));
    // Unlike each other, 0 and 1, so that swapped operands show.
    draft.set_one_of("scale", &[2.0, -0.3, 1.0, 0.0]);
    if draft.uses("bias", 60) {
        draft.set_one_of("bias", &[3.0, -0.7]);
    }
    draft.maybe_set(30, "in_place", &[1.0]);
}

pub fn unary(draft: &mut Draft) {
    let (shape, element, fill) = (draft.shape(1), draft.single_or_half(), arguments(draft));
    let layout = draft.layout(20, &[Layout::Padded]);
    let (fill, layout) = match draft.op() {
        "sqrt" | "log" if fill == Fill::Wide => (draft.choices.pick(&[Fill::Fraction, Fill::Shifted]), layout),
        // These take a tensor's rows to be evenly spaced from its start.
        "leaky_relu" | "clamp" => (fill, Layout::Plain),
        _ => (fill, layout),
    };
    draft.add(Operand::new("a", element, shape).filled(fill).laid_out(layout));
    let parameters: &[(&str, f64)] = match draft.op() {
        "leaky_relu" => &[("slope", 0.1)],
        "clamp" => &[("min", -0.75), ("max", 2.5)],
        "xielu" => &[("alpha_n", 0.8), ("alpha_p", 0.3), ("beta", 0.5), ("eps", -1e-3)],
        _ => &[],
    };
    parameters.iter().for_each(|(name, value)| draft.set(name, *value));
    draft.maybe_set(25, "in_place", &[1.0]);
}

pub fn gated(draft: &mut Draft) {
    let (mut shape, fill) = (draft.shape(1), arguments(draft));
    let is_limited = draft.op().starts_with("swiglu_");
    let element = if is_limited { F32 } else { draft.single_or_half() };
    let is_split = draft.choices.chance(50) || is_limited;
    shape[0] *= if is_split { 1 } else { 2 };
    for name in &["a", "b"][..1 + usize::from(is_split)] {
        let layout = draft.layout(25, &[Layout::Padded]);
        draft.add(Operand::new(name, element, shape).filled(fill).laid_out(layout));
    }
    if is_limited {
        draft.set_one_of("limit", &[7.0, 2.0]);
    }
    if draft.op() == "swiglu_oai" {
        draft.set_one_of("alpha", &[1.702, 0.5]);
    }
    if !is_split {
        draft.maybe_set(50, "swapped", &[1.0]);
    }
}

/// As an adapter is merged into weights: the sum is quantised again.
pub fn sum(draft: &mut Draft) {
    let (is_quantised, element) = (draft.choices.chance(80), draft.quantised(&[]));
    if !is_quantised || !element.is_quantised_by_row() {
        return binary(draft);
    }
    draft.room = QUANTISED_ELEMENTS;
    let (shape, a_layout, b_layout) = (draft.shape(element.block), draft.row_layout(25), draft.row_layout(25));
    draft.add(Operand::new("a", element.name, shape).laid_out(a_layout));
    draft.add(Operand::new("b", F32, shape).laid_out(b_layout));
}

pub fn binary(draft: &mut Draft) {
    let shape = draft.shape(1);
    let elements = draft.choices.pick(&[[F32, F32], [F32, F32], [F16, F16], [F16, F32], [BF16, BF16], [BF16, F32]]);
    let repeated = shape.map(|extent| draft.whole_or_one(extent));
    let (a_layout, b_layout) = (draft.row_layout(25), draft.row_layout(25));
    let fill = if draft.op() == "div" { Fill::Negative } else { Fill::Normal };
    draft.add(Operand::new("a", elements[0], shape).laid_out(a_layout));
    draft.add(Operand::new("b", elements[1], repeated).filled(fill).laid_out(b_layout));
    draft.maybe_set(25, "in_place", &[1.0]);
}
