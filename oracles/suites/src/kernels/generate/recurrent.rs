//! Cases of recurrent ops. They have no reference: sides and thread counts are compared.

use super::Draft;
use crate::kernels::case::{F32, Fill, Layout, Operand};

pub fn linear_attention(draft: &mut Draft) {
    // RWKV's kernels take heads to be whole vectors, as those of its models are.
    let size = if draft.op() == "rwkv_wkv7" {
        draft.choices.pick(&[64, 128])
    } else {
        draft.choices.pick(&[16, 64, 32, 20, 128])
    };
    draft.room = 600_000 / (size * size);
    let (heads, sequences) = (draft.few(9, 85), draft.few(3, 40));
    let tokens = draft.extent(5, 15, &[16, 32, 64], 70);
    let flat = |name| Operand::new(name, F32, [size, heads, tokens * sequences, 1]);
    let state = Operand::new("state", F32, [size * size * heads, sequences, 1, 1]);
    let decay = flat("decay").filled(Fill::Fraction);
    draft.case.operands = match draft.op() {
        "rwkv_wkv6" => {
            vec![flat("k"), flat("v"), flat("r"), Operand::new("first", F32, [size, heads, 1, 1]), decay, state]
        }
        "rwkv_wkv7" => vec![flat("r"), decay, flat("k"), flat("v"), flat("a").filled(Fill::Small), flat("b"), state],
        "gated_linear_attn" => {
            draft.set("scale", 0.3);
            vec![flat("k"), flat("v"), flat("q"), decay, state]
        }
        _ => {
            let by_token = |name, length, heads| Operand::new(name, F32, [length, heads, tokens, sequences]);
            let (key_heads, layout) = (draft.whole_or_one(heads), draft.row_layout(25));
            vec![
                by_token("q", size, key_heads).laid_out(layout),
                // Keys are short, as normalised ones are, or the state would grow without bound.
                by_token("k", size, key_heads).filled(Fill::Small).laid_out(layout),
                by_token("v", size, heads).laid_out(layout),
                by_token("decay", draft.whole_or_one(size), heads).filled(Fill::Negative),
                by_token("beta", 1, heads).filled(Fill::Fraction),
                Operand::new("state", F32, [size, size, heads, sequences]),
            ]
        }
    };
}

pub fn state_space(draft: &mut Draft) {
    draft.room = 200_000;
    let (tokens, sequences) = (draft.extent(5, 20, &[16, 32, 64], 70), draft.few(3, 40));
    if draft.op() == "ssm_conv" {
        let (width, channels) = (draft.choices.range(2..=9), draft.row(1, 520));
        draft.add(Operand::new("x", F32, [width - 1 + tokens, channels, sequences, 1]));
        return draft.add(Operand::new("kernel", F32, [width, channels, 1, 1]));
    }
    let states = draft.extent(20, 70, &[16, 32, 64, 128], 260);
    let (groups, sharing) = (draft.few(4, 60), draft.few(7, 80));
    // The first Mamba has a decay for each state and heads of one element; the second has one for each head.
    let (decays, size) = if draft.choices.chance(65) { (1, draft.few(17, 80)) } else { (states, 1) };
    let (heads, slots) = (groups * sharing, sequences + draft.choices.range(0..=2));
    let layout = draft.layout(30, &[Layout::Longer]);
    let by_token = |name, length, count| Operand::new(name, F32, [length, count, tokens, sequences]).laid_out(layout);
    draft.case.operands = vec![
        by_token("x", size, heads),
        Operand::new("state", F32, [states, size, heads, slots]),
        Operand::new("dt", F32, [heads, tokens, sequences, 1]).filled(Fill::Wide),
        Operand::new("a", F32, [decays, heads, 1, 1]).filled(Fill::Negative),
        by_token("b", states, groups),
        by_token("c", states, groups),
        Operand::indices("ids", [sequences, 1, 1, 1], slots).filled(Fill::Distinct),
    ];
}
