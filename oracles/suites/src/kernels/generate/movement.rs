//! Cases of ops that move or convert data, which is how a cache is filled and read.

use super::{CACHE_TYPES, Draft, QUANTISED_ELEMENTS, SINGLE};
use crate::kernels::case::{F32, Fill, Layout, Operand, WIDE_INDEX};

pub fn copy(draft: &mut Draft) {
    let (one, other) = (draft.element([20, 20, 10, 50], CACHE_TYPES), draft.element([50, 30, 20, 0], &[]));
    let other = if one.is_quantised() { SINGLE } else { other };
    let (source, target) = if draft.choices.chance(65) { (other, one) } else { (one, other) };
    draft.room = if target.is_quantised() { QUANTISED_ELEMENTS } else { draft.room };
    let shape = draft.shape(one.block);
    let (layout, is_transposed) = (draft.row_layout(35), draft.choices.chance(15));
    let layout = if is_transposed && !one.is_quantised() { Layout::Transposed } else { layout };
    let fill = draft.choices.pick(&[Fill::Normal, Fill::Wide, Fill::Zeros]);
    let fill = if source.is_quantised() { Fill::Normal } else { fill };
    draft.add(Operand::new("a", source.name, shape).filled(fill).laid_out(layout));
    draft.add(Operand::new("target", target.name, shape));
}

pub fn by_index(draft: &mut Draft) {
    let element = if draft.op() == "add_id" { SINGLE } else { draft.element([20, 20, 10, 50], CACHE_TYPES) };
    draft.room = QUANTISED_ELEMENTS * if element.is_quantised() && draft.op() == "set_rows" { 1 } else { 10 };
    let [length, chosen, i2, i3] = draft.shape(element.block);
    let (stored, layout) = (chosen + draft.choices.range(0..=5), draft.row_layout(25));
    let ids_layout = draft.layout(25, &[Layout::Padded]);
    let (operands, ids) = match draft.op() {
        "get_rows" => (
            vec![Operand::new("a", element.name, [length, stored, i2, i3]).laid_out(layout)],
            Operand::indices("ids", [chosen, i2, i3, 1], stored),
        ),
        "set_rows" => (
            vec![
                Operand::new("a", F32, [length, chosen, i2, i3]).laid_out(layout),
                Operand::new("target", element.name, [length, stored, i2, i3]),
            ],
            Operand::indices("ids", [chosen, draft.whole_or_one(i2), draft.whole_or_one(i3), 1], stored)
                .filled(Fill::Distinct),
        ),
        _ => (
            vec![Operand::new("a", F32, [length, chosen, i2, 1]), Operand::new("b", F32, [length, stored, 1, 1])],
            Operand::indices("ids", [chosen, i2, 1, 1], stored),
        ),
    };
    draft.case.operands = operands;
    // llama.cpp writes its cache with wide indices.
    let is_wide = draft.choices.chance(70) && draft.op() == "set_rows";
    draft.add(Operand { element: if is_wide { WIDE_INDEX.into() } else { ids.element }, ..ids }.laid_out(ids_layout));
}

pub fn rearrange(draft: &mut Draft) {
    draft.room /= 8;
    let (shape, element, layout) = (draft.shape(1), draft.single_or_half(), draft.row_layout(40));
    match draft.op() {
        "cont" => {
            let layout = if draft.choices.chance(40) { Layout::Transposed } else { layout };
            draft.add(Operand::new("a", element, shape).laid_out(layout));
        }
        "concat" => {
            let (axis, mut other) = (draft.choices.range(0..=3), shape);
            other[axis as usize] = draft.choices.range(1..=5);
            let other_layout = draft.layout(30, &[Layout::Padded, Layout::Permuted, Layout::Transposed]);
            draft.add(Operand::new("a", element, shape).laid_out(layout));
            draft.add(Operand::new("b", element, other).laid_out(other_layout));
            draft.set("axis", axis);
        }
        "repeat" => {
            let whole = shape.map(|extent| extent * draft.choices.range(1..=2));
            draft.add(Operand::new("a", element, shape).laid_out(layout));
            draft.add(Operand::new("b", element, whole));
        }
        "diag_mask_inf" => {
            draft.add(Operand::new("a", F32, shape));
            draft.set_one_of("past", &[0.0, 1.0, 5.0]);
        }
        op => {
            draft.add(Operand::new("a", F32, shape));
            for (axis, extent) in shape.into_iter().enumerate() {
                let amount = f64::from(draft.choices.range(0..=if op == "pad" { 2 } else { extent - 1 }));
                let is_backwards = op == "roll" && draft.choices.chance(50);
                draft.set(&format!("p{axis}"), if is_backwards { 0.0 - amount } else { amount });
            }
        }
    }
}
