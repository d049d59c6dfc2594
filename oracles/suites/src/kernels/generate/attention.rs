//! Cases of flash attention, and of the fork's ops on packed keys.

use super::{CACHE_TYPES, Draft, Element, HALF, SINGLE};
use crate::kernels::case::{F16, F32, Fill, Operand, THREADS};
use crate::kernels::ops::{FUSED_ATTENTION, Op, QJL_SCORE};

const HEAD_SIZES: &[u32] = &[8, 16, 32, 40, 64, 64, 72, 80, 96, 112, 128, 128, 192, 256, 512, 576];
/// Deviations of the logits. A flat softmax would hide a kernel that ignores Q and K, and only the last
/// of these overflows one that forgets to subtract the maximum.
const SHARPNESS: &[f64] = &[2.0, 2.0, 1.3, 1.3, 3.5, 3.5, 2.7, 60.0];
/// Older trees want a multiple of this many rows in a mask.
const MASK_ROWS: u32 = 64;
/// The longest cache that leaves the last thread nothing, if each takes an equal share rounded up.
const STARVING: u32 = (THREADS[THREADS.len() - 1] - 1).pow(2);

/// Kernels have paths of their own for the two phases of a model's work, which free draws seldom meet with every
/// option. Cases of a phase have K and V of one float type, and small heads so that they cost little.
#[derive(Clone, Copy, PartialEq)]
enum Phase {
    Any,
    /// One query on a long cache.
    Decode,
    /// A batch of queries.
    Prefill,
}

#[derive(Clone, Copy, PartialEq)]
enum Data {
    Random,
    /// Q is 0 and V is 1 or -1, so sums are exact and one position among thousands shows.
    Counted,
    /// Q is 0 and V is 1, so the sum grows until a narrow accumulator stalls.
    Constant,
    /// Masked positions hold NaN, as the unused part of a cache may.
    Unused,
}

fn scale(sharpness: f64, length: u32) -> f64 {
    (1000.0 * sharpness / f64::from(length).sqrt()).round() / 1000.0
}

fn head_size(draft: &mut Draft, block: u32, phase: Phase) -> u32 {
    let blocks = draft.choices.shaped(1..=576 / block, |choices| match choices.weighted(&[55, 35, 10]) {
        _ if phase != Phase::Any => choices.range(1..=24),
        0 => choices.pick(HEAD_SIZES) / block,
        1 => choices.range(1..=40).div_ceil(block),
        _ => choices.range(1..=140).div_ceil(block),
    });
    blocks * block
}

fn cache_types<'a>(draft: &mut Draft<'a, '_>, data: Data, phase: Phase) -> [Element<'a>; 2] {
    let (weights, percent_mixed) = if phase == Phase::Any { ([27, 33, 6, 34], 33) } else { ([50, 50, 0, 0], 0) };
    let key = draft.element(weights, CACHE_TYPES);
    let (is_mixed, other) = (draft.choices.chance(percent_mixed), draft.element([25, 25, 15, 35], CACHE_TYPES));
    let value = if is_mixed { other } else { key };
    match data {
        Data::Counted | Data::Constant if value.is_quantised() => [key, HALF],
        Data::Unused if key.is_quantised() || value.is_quantised() => [SINGLE; 2],
        _ => [key, value],
    }
}

pub fn flash(draft: &mut Draft) {
    // Every phase makes the same draws, so a case shrinks out of it.
    let phase = [Phase::Any, Phase::Decode, Phase::Prefill][draft.choices.weighted(&[76, 13, 11])];
    let weights = if phase == Phase::Prefill { [80, 5, 0, 15] } else { [80, 13, 3, 4] };
    let data = [Data::Random, Data::Counted, Data::Constant, Data::Unused][draft.choices.weighted(&weights)];
    let [key, value] = cache_types(draft, data, phase);
    let key_size = head_size(draft, key.block, phase);
    let (is_unlike, other_size) = (draft.choices.chance(30), head_size(draft, value.block, phase));
    let value_size = if is_unlike { other_size } else { key_size.next_multiple_of(value.block) };
    draft.room = 3_000_000 / (key_size * key.cost() + value_size * value.cost() + 32);
    let queries = match phase {
        Phase::Any => draft.extent(4, 25, &[8, 16, 32, 64, 64, 65, 70, 100, 128, 192], 200),
        Phase::Decode => draft.extent(1, 0, &[1], 200),
        Phase::Prefill => draft.extent(4, 100, &[65, 65, 70, 80], 200),
    };
    let positions = if data == Data::Constant {
        draft.extent(70, 100, &[512, 2048, 4096, 4096, 8192], 16_385)
    } else if phase == Phase::Decode {
        draft.extent(70, 100, &[512, STARVING, STARVING, 768], 16_385)
    } else if phase == Phase::Prefill && data == Data::Unused {
        // The used two thirds end with a tile, as a padded cache does.
        draft.extent(70, 100, &[96, 96, 192], 1025)
    } else if phase == Phase::Prefill {
        draft.extent(70, 50, &[64, 80, 128], 1025)
    } else if queries <= 4 {
        draft.extent(70, 60, &[16, 64, 128, 256, 512, 512, 600, 1000, 1024, 2048, 4096, 8192], 16_385)
    } else {
        draft.extent(70, 50, &[16, 32, 64, 128, 192, 256, 512], 1025)
    };
    let (key_heads, sharing) = (draft.few(4, 65), draft.few(if phase == Phase::Prefill { 3 } else { 8 }, 55));
    let sequences = draft.few(3, if phase == Phase::Any { 30 } else { 10 });
    let heads = key_heads * sharing;

    // Drawn for all data, or a case could not shrink to random data, which would take one more choice.
    let activations = draft.activations(key);
    let [q_fill, k_fill, v_fill] = match data {
        Data::Random => [activations, Fill::Normal, Fill::Normal],
        Data::Counted => [Fill::Zeros, Fill::Normal, Fill::Signs],
        Data::Constant => [Fill::Zeros, Fill::Normal, Fill::Ones],
        Data::Unused => [Fill::Normal, Fill::Normal, Fill::NanTail],
    };
    for operand in [
        Operand::new("q", F32, [key_size, queries, heads, sequences]).filled(q_fill),
        Operand::new("k", key.name, [key_size, positions, key_heads, sequences]).filled(k_fill),
        Operand::new("v", value.name, [value_size, positions, key_heads, sequences]).filled(v_fill),
    ] {
        let layout = draft.row_layout(30);
        draft.add(operand.laid_out(layout));
    }
    let sharpness = draft.choices.pick(SHARPNESS);
    draft.set("scale", scale(sharpness, key_size));
    draft.maybe_set(20, "softcap", &[1.5, 4.0, 30.0, 50.0]);

    let is_padded = draft.choices.chance(25) || !draft.hints.has("unpadded-mask");
    let rows = if is_padded { queries.next_multiple_of(MASK_ROWS) } else { queries };
    let shape = [positions, rows, draft.whole_or_one(heads), draft.whole_or_one(sequences)];
    let fills = [
        None,
        Some(Fill::Causal),
        Some(Fill::MaskedRuns),
        Some(Fill::MaskedTail),
        Some(Fill::Biased),
        Some(Fill::Window),
    ];
    let (biases, windows) = match phase {
        Phase::Any => (33, 8),
        Phase::Decode => (33, 45),
        Phase::Prefill => (70, 8),
    };
    let fill = fills[draft.choices.weighted(&[28, 18, 13, 5, biases, windows])];
    let fill = match data {
        Data::Unused => Some(Fill::MaskedTail),
        Data::Counted | Data::Constant if fill == Some(Fill::Biased) => Some(Fill::MaskedRuns),
        _ => fill,
    };
    if let Some(fill) = fill {
        draft.add(Operand::new("mask", F16, shape).filled(fill));
        draft.maybe_set(if fill == Fill::Biased { 70 } else { 5 }, "max_bias", &[8.0, 3.0, 0.5, -1.0]);
    }
    if draft.uses("sinks", 25) {
        draft.add(Operand::new("sinks", F32, [heads, 1, 1, 1]).filled(Fill::Wide));
    }
    if draft.uses("precise", 50) {
        draft.set("precise", 1);
    }
    if draft.uses("use_ref", 6) {
        draft.set("use_ref", 1);
    }
    draft.maybe_set(4, "twice", &[1.0]);
}

/// The extents that the fork's ops share.
pub struct Packed {
    pub tokens: u32,
    pub key_heads: u32,
    pub heads: u32,
    pub queries: u32,
    pub sequences: u32,
}

impl Packed {
    pub const SKETCH: u32 = 256;
    const HEAD: u32 = 128;

    /// Here the heads of Q come before its queries.
    pub fn operands(&self, op: Op, key_type: &str, reading: Fill) -> Vec<Operand> {
        let cache = [Self::HEAD, self.tokens, self.key_heads, self.sequences];
        let length = if reading == Fill::Sketch { Self::SKETCH } else { Self::HEAD };
        let mut operands = vec![
            Operand::new("q", F32, [length, self.heads, self.queries, self.sequences]),
            Operand::new("k", key_type, cache).filled(reading),
        ];
        operands.extend((op == FUSED_ATTENTION).then(|| Operand::new("v", "tbq3_0", cache)));
        operands
    }
}

pub fn packed(draft: &mut Draft) {
    let op = draft.case.op;
    draft.room = 8193;
    let tokens = draft.extent(40, 40, &[8, 16, 32, 64, 96, 256, 1024, 8192], 8193);
    let (key_heads, sharing) = (draft.few(4, 70), draft.few(5, 70));
    let shape = Packed {
        tokens,
        key_heads,
        heads: key_heads * sharing,
        queries: draft.few(4, 60),
        sequences: draft.few(3, 40),
    };
    let (key_type, reading) = match op.name() {
        _ if op == QJL_SCORE || op == FUSED_ATTENTION => ("qjl1_256", Fill::Sketch),
        "attn_score_tbq" => (draft.choices.pick(&["tbq3_0", "tbq4_0", "tbq3_tcq"]), Fill::Normal),
        name => {
            let readings = [[Fill::Normal, Fill::Residual], [Fill::Rotated, Fill::RotatedResidual]];
            let has_residual = draft.maybe_set(50, "residual", &[1.0]);
            ("q4_polar", readings[usize::from(name.ends_with("preht"))][usize::from(has_residual)])
        }
    };
    for operand in shape.operands(op, key_type, reading) {
        let layout = draft.row_layout(8);
        draft.add(operand.laid_out(layout));
    }
    if op == FUSED_ATTENTION {
        let sharpness = draft.choices.pick(SHARPNESS) * draft.choices.pick(&[1.0, 1.0, 1.0, 1.0, -1.0, -1.0, 0.0]);
        draft.set("scale", scale(sharpness, Packed::SKETCH));
    }
}
