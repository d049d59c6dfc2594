//! Cases of matrix products.

use super::{Draft, Element, SINGLE};
use crate::kernels::case::{F32, Fill, Layout, Operand};

/// The types that some processor keeps in an interleaved form.
const REPACKED_TYPES: &[&str] = &["q4_0", "q8_0", "q4_K", "q2_K", "q5_K", "q6_K", "iq4_nl", "mxfp4"];
const TILES: &[u32] = &[4, 8, 16, 16, 32, 32, 48, 64, 64, 128, 256];
/// Repacking takes whole groups of rows.
const INTERLEAVED_ROWS: u32 = 8;
const LARGE: u32 = 32;
const MULTIPLICATIONS: u32 = 5_000_000;

struct Weights<'a> {
    element: Element<'a>,
    length: u32,
    rows: u32,
    is_repacked: bool,
    /// The fewest columns to meet them.
    least: u32,
}

fn weights<'a>(draft: &mut Draft<'a, '_>) -> Weights<'a> {
    let element = draft.element([12, 12, 6, 70], REPACKED_TYPES);
    let percent = if REPACKED_TYPES.contains(&element.name) { 45 } else { 3 };
    let is_repacked = element.is_quantised() && draft.maybe_set(percent, "repacked", &[1.0]);
    draft.room = MULTIPLICATIONS / element.cost();
    // Libraries and tiled kernels take over only when every extent is large.
    let least = if draft.choices.chance(15) { LARGE } else { 1 };
    let length = draft.row(element.block, 8200 / least.isqrt()).max(least);
    let rows = draft.extent(20, 60, TILES, 520 / least.isqrt()) + least - 1;
    Weights {
        element,
        length,
        rows: rows.next_multiple_of(if is_repacked { INTERLEAVED_ROWS } else { 1 }),
        is_repacked,
        least,
    }
}

pub fn product(draft: &mut Draft) {
    let Weights { element, length, rows, is_repacked, least } = weights(draft);
    // The output is measured element by element, so short rows must not make it huge.
    draft.room = draft.room.min(30_000 / rows);
    let columns = draft.extent(9, 50, TILES, 260) + least - 1;
    draft.room /= least.isqrt();
    let batches = if is_repacked { [1, 1] } else { [draft.few(3, 30), draft.few(3, 20)] };
    let repeats = [draft.few(3, 30), if is_repacked { 1 } else { draft.few(2, 20) }];
    let (a_layout, b_layout) = (if is_repacked { Layout::Plain } else { draft.row_layout(20) }, draft.row_layout(20));
    let activations = if draft.choices.chance(15) && !element.is_quantised() { element.name } else { F32 };
    let fill = draft.activations(element);
    draft.add(Operand::new("a", element.name, [length, rows, batches[0], batches[1]]).laid_out(a_layout));
    let shape = [length, columns, batches[0] * repeats[0], batches[1] * repeats[1]];
    draft.add(Operand::new("b", activations, shape).filled(fill).laid_out(b_layout));
}

pub fn experts(draft: &mut Draft) {
    let Weights { element, length, rows, .. } = weights(draft);
    draft.room = (draft.room / 2).min(30_000 / rows);
    let tokens = draft.extent(9, 35, TILES, 130);
    let used = draft.few(4, 70);
    let experts = used + draft.choices.range(0..=4);
    let (inputs, fill) = (draft.whole_or_one(used), draft.activations(element));
    let (b_layout, ids_layout) = (draft.row_layout(15), draft.layout(40, &[Layout::Padded]));
    draft.add(Operand::new("a", element.name, [length, rows, experts, 1]));
    draft.add(Operand::new("b", F32, [length, inputs, tokens, 1]).filled(fill).laid_out(b_layout));
    draft.add(Operand::indices("ids", [used, tokens, 1, 1], experts).filled(Fill::Distinct).laid_out(ids_layout));
}

pub fn outer(draft: &mut Draft) {
    let element = Some(draft.element([40, 0, 0, 60], &[])).filter(|element| element.is_for_weights()).unwrap_or(SINGLE);
    draft.room = 300_000;
    let rows = draft.row(element.block, 520);
    let (columns, shared) = (draft.extent(9, 40, TILES, 70), draft.extent(9, 40, TILES, 70));
    let (batches, repeats) = (draft.few(3, 30), if element.is_quantised() { 1 } else { draft.few(2, 30) });
    let layout = draft.layout(30, &[Layout::Transposed]);
    draft.add(Operand::new("a", element.name, [rows, shared, batches, 1]));
    draft.add(Operand::new("b", F32, [columns, shared, batches * repeats, 1]).laid_out(layout));
}
