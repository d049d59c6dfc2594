//! A generated model that is large enough to time: ten million random weights, in the types that real files mix.

use crate::gguf::{self, Tensor, Value};
use crate::vocabulary;

const SEED: u64 = 1;
const LAYERS: usize = 4;
const WIDTH: usize = 512;
const INNER: usize = 1024;
const HEADS: usize = 8;
const KEY_HEADS: usize = 4;

/// A quantised type. Any bytes are a valid block, once its half-precision scales are set.
struct Format {
    kind: u32,
    values: usize,
    bytes: usize,
    /// The place of each scale in a block, and its power of two relative to the first.
    scales: &'static [(usize, i32)],
    /// About the standard deviation of a random block's values, in units of the first scale.
    spread: f32,
}

const Q4_0: Format = Format { kind: 2, values: 32, bytes: 18, scales: &[(0, 0)], spread: 4.6 };
const Q8_0: Format = Format { kind: 8, values: 32, bytes: 34, scales: &[(0, 0)], spread: 74.0 };
const Q4_K: Format = Format { kind: 12, values: 256, bytes: 144, scales: &[(0, 0), (2, 3)], spread: 265.0 };
const Q6_K: Format = Format { kind: 14, values: 256, bytes: 210, scales: &[(208, 0)], spread: 1370.0 };

const MATRICES: [(&str, Format, [usize; 2]); 7] = [
    ("attn_q", Q4_K, [WIDTH, WIDTH]),
    ("attn_k", Q4_K, [WIDTH, WIDTH / HEADS * KEY_HEADS]),
    ("attn_v", Q6_K, [WIDTH, WIDTH / HEADS * KEY_HEADS]),
    ("attn_output", Q4_0, [WIDTH, WIDTH]),
    ("ffn_gate", Q4_K, [WIDTH, INNER]),
    ("ffn_up", Q4_K, [WIDTH, INNER]),
    ("ffn_down", Q6_K, [INNER, WIDTH]),
];

pub(crate) fn to_gguf() -> Vec<u8> {
    let mut random = fastrand::Rng::with_seed(SEED);
    let per_token = [WIDTH, vocabulary::SIZE];
    let mut tensors = vec![
        matrix("token_embd".into(), &Q8_0, per_token, 1.0, &mut random),
        matrix("output".into(), &Q8_0, per_token, (WIDTH as f32).sqrt().recip(), &mut random),
        norm("output".into()),
    ];
    for layer in 0..LAYERS {
        tensors.extend(["attn", "ffn"].map(|name| norm(format!("blk.{layer}.{name}"))));
        for (name, format, shape) in &MATRICES {
            let size = (shape[0] as f32).sqrt().recip();
            tensors.push(matrix(format!("blk.{layer}.{name}"), format, *shape, size, &mut random));
        }
    }
    let counts = [
        ("context_length", 1 << 16),
        ("embedding_length", WIDTH),
        ("feed_forward_length", INNER),
        ("block_count", LAYERS),
        ("attention.head_count", HEADS),
        ("attention.head_count_kv", KEY_HEADS),
    ];
    let mut metadata = vocabulary::metadata("llama", true);
    metadata.extend(counts.map(|(key, count)| (format!("llama.{key}"), Value::U32(count as u32))));
    metadata.push(("llama.attention.layer_norm_rms_epsilon".into(), Value::F32(1e-5)));
    gguf::write(&metadata, &tensors)
}

fn norm(name: String) -> Tensor {
    Tensor { name: name + "_norm.weight", shape: vec![WIDTH], kind: 0, data: 1f32.to_le_bytes().repeat(WIDTH) }
}

/// Its weights are about as large as `size`. Each block's sign is random, which cancels the bias of its type.
fn matrix(name: String, format: &Format, shape: [usize; 2], size: f32, random: &mut fastrand::Rng) -> Tensor {
    let mut data = vec![0; shape[0] * shape[1] / format.values * format.bytes];
    random.fill(&mut data);
    let exponent = (size / format.spread).log2().round() as i32;
    for block in data.chunks_mut(format.bytes) {
        let sign = u16::from(random.bool()) << 15;
        for (place, shift) in format.scales {
            block[*place..][..2].copy_from_slice(&(sign | half_power_of_two(exponent + shift)).to_le_bytes());
        }
    }
    Tensor { name: name + ".weight", shape: shape.into(), kind: format.kind, data }
}

fn half_power_of_two(exponent: i32) -> u16 {
    if exponent < -14 { 1 << (exponent + 24) } else { ((exponent + 15) as u16) << 10 }
}
