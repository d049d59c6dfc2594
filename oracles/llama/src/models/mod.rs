//! Tiny models and their LoRA adapters, written from a seed.
//!
//! In the two families with attention, a token's keys and values depend only on the token, its position and the
//! adapters. So whatever was removed or shifted, decoding the remaining tokens afresh must give the same cache.
//! Keys and values read only the first half of the residual stream, layers write only to the second half, and the
//! norms' epsilon is so large that they do not couple the two.

mod weights;

use crate::gguf::{self, Value};
use crate::vocabulary;
use borsh::{BorshDeserialize, BorshSerialize};
use serde::{Deserialize, Serialize};
use std::sync::LazyLock;
use weights::{Matrix, Weights};

/// The positions that a sliding window spans.
pub const WINDOW: u32 = 8;
const SEED: u64 = 1;
const LAYERS: usize = 2;
const WIDTH: usize = 64;
const HEADS: usize = 2;
/// The root of the attention families' epsilon, which their norms' weights undo.
const NORM_SCALE: f32 = 32768.0;
const INNER: usize = 2 * WIDTH;
const CONVOLUTION: usize = 4;
const STATE: usize = 16;
const STEP_RANK: usize = 8;
const ADAPTER_RANK: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, BorshSerialize, BorshDeserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Family {
    Plain,
    SlidingWindow,
    Recurrent,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, BorshSerialize)]
#[serde(deny_unknown_fields)]
pub struct Model {
    pub family: Family,
    /// Its matrices hold the same values as Q4_0.
    pub quantised: bool,
}

impl Family {
    pub fn name(self) -> &'static str {
        match self {
            Self::Plain => "plain model",
            Self::SlidingWindow => "sliding-window model",
            Self::Recurrent => "recurrent model",
        }
    }

    fn architecture(self) -> &'static str {
        match self {
            Self::Plain => "llama",
            Self::SlidingWindow => "gemma2",
            Self::Recurrent => "mamba",
        }
    }

    /// A layer's matrices, each with the adapter that changes it. None has two: the library adds
    /// adapters in the order of their addresses, so the rounding would not repeat.
    fn matrices(self) -> Vec<(&'static str, Matrix, Option<usize>)> {
        let head_size = self.head_size();
        let (all_heads, from_tokens) = (HEADS * head_size, Matrix::new(WIDTH, head_size).reading_first_half());
        match self {
            Self::Recurrent => vec![
                ("ssm_in", Matrix::new(WIDTH, 2 * INNER), Some(0)),
                ("ssm_x", Matrix::new(INNER, STEP_RANK + 2 * STATE).times(2.0), None),
                ("ssm_dt", Matrix::new(STEP_RANK, INNER).times(0.25), None),
                ("ssm_out", Matrix::new(INNER, WIDTH), Some(1)),
            ],
            _ => vec![
                ("attn_q", Matrix::new(WIDTH, all_heads), Some(0)),
                ("attn_k", from_tokens, Some(0)),
                ("attn_v", from_tokens, Some(1)),
                ("attn_output", Matrix::new(all_heads, WIDTH).times(2.0).writing_second_half(), None),
                ("ffn_gate", Matrix::new(WIDTH, WIDTH).times(0.5), None),
                ("ffn_up", Matrix::new(WIDTH, WIDTH).times(0.5), Some(1)),
                ("ffn_down", Matrix::new(WIDTH, WIDTH).writing_second_half(), None),
            ],
        }
    }

    /// Some cache layouts are taken only from 64 on.
    fn head_size(self) -> usize {
        if self == Self::Plain { 64 } else { 32 }
    }

    fn hyperparameters(self) -> Vec<(&'static str, Value)> {
        let count = |count: usize| Value::U32(count as u32);
        let mut entries =
            vec![("context_length", count(4096)), ("embedding_length", count(WIDTH)), ("block_count", count(LAYERS))];
        entries.extend(match self {
            Self::Recurrent => vec![
                ("attention.layer_norm_rms_epsilon", Value::F32(1e-5)),
                ("feed_forward_length", count(0)),
                ("attention.head_count", count(0)),
                ("ssm.conv_kernel", count(CONVOLUTION)),
                ("ssm.inner_size", count(INNER)),
                ("ssm.state_size", count(STATE)),
                ("ssm.time_step_rank", count(STEP_RANK)),
            ],
            _ => vec![
                ("attention.layer_norm_rms_epsilon", Value::F32(NORM_SCALE * NORM_SCALE)),
                ("feed_forward_length", count(WIDTH)),
                ("attention.head_count", count(HEADS)),
                ("attention.head_count_kv", count(1)),
                ("attention.key_length", count(self.head_size())),
                ("attention.value_length", count(self.head_size())),
                // So low that one position more turns most of a key.
                ("rope.freq_base", Value::F32(20.0)),
            ],
        });
        entries.extend((self == Self::SlidingWindow).then_some(("attention.sliding_window", Value::U32(WINDOW))));
        entries
    }

    /// The GGUF file of adapter 0 or 1, which fits the float and the quantised model.
    pub fn adapter(self, number: usize, seed: u64) -> Vec<u8> {
        let mut weights = Weights::new(seed + 1 + number as u64, false);
        for layer in 0..LAYERS {
            for (name, matrix, _) in self.matrices().into_iter().filter(|(.., adapter)| *adapter == Some(number)) {
                let [down, up] = matrix.factors(ADAPTER_RANK);
                weights.matrix(format!("blk.{layer}.{name}.weight.lora_a"), down);
                weights.matrix(format!("blk.{layer}.{name}.weight.lora_b"), up);
            }
        }
        let metadata = [
            ("general.architecture", Value::Text(self.architecture())),
            ("general.type", Value::Text("adapter")),
            ("adapter.type", Value::Text("lora")),
            ("adapter.lora.alpha", Value::F32(0.75 * ADAPTER_RANK as f32)),
        ];
        gguf::write(&metadata.map(|(key, value)| (key.into(), value)), &weights.tensors)
    }
}

impl Model {
    pub const ALL: [Self; 6] = {
        const fn model(family: Family, quantised: bool) -> Model {
            Model { family, quantised }
        }
        use Family::*;
        [
            model(Plain, false),
            model(Plain, true),
            model(SlidingWindow, false),
            model(SlidingWindow, true),
            model(Recurrent, false),
            model(Recurrent, true),
        ]
    };

    pub fn to_gguf(self, seed: u64) -> Vec<u8> {
        let Self { family, quantised } = self;
        let mut weights = Weights::new(seed, quantised);
        let norm = if family == Family::Recurrent { 1.0 } else { NORM_SCALE };
        let around_norm = norm * 0.8..norm * 1.2;
        // This family scales its embeddings up by the root of their width, and reads its logits off them.
        let is_tied = family == Family::SlidingWindow;
        let per_token = Matrix::new(WIDTH, vocabulary::SIZE);
        weights.matrix("token_embd.weight".into(), per_token.times(if is_tied { 1.0 } else { (WIDTH as f32).sqrt() }));
        weights.uniform("output_norm.weight".into(), &[WIDTH], around_norm.clone());
        if !is_tied {
            weights.matrix("output.weight".into(), per_token);
        }
        let norms: &[&str] = match family {
            Family::Plain => &["attn", "ffn"],
            Family::SlidingWindow => &["attn", "ffn", "post_attention", "post_ffw"],
            Family::Recurrent => &["attn"],
        };
        for layer in (0..LAYERS).map(|layer| format!("blk.{layer}")) {
            for name in norms {
                weights.uniform(format!("{layer}.{name}_norm.weight"), &[WIDTH], around_norm.clone());
            }
            for (name, matrix, _) in family.matrices() {
                weights.matrix(format!("{layer}.{name}.weight"), matrix);
            }
            if family == Family::Recurrent {
                weights.uniform(format!("{layer}.ssm_conv1d.weight"), &[CONVOLUTION, INNER], -1.0..1.0);
                weights.uniform(format!("{layer}.ssm_conv1d.bias"), &[INNER], -0.1..0.1);
                weights.uniform(format!("{layer}.ssm_dt.bias"), &[INNER], -2.0..-1.0);
                weights.uniform(format!("{layer}.ssm_a"), &[STATE, INNER], -1.0..-0.1);
                weights.uniform(format!("{layer}.ssm_d"), &[INNER], 0.5..1.0);
            }
        }
        let architecture = family.architecture();
        let mut metadata = vocabulary::metadata(architecture, true);
        metadata
            .extend(family.hyperparameters().into_iter().map(|(key, value)| (format!("{architecture}.{key}"), value)));
        gguf::write(&metadata, &weights.tensors)
    }

    /// For each family in turn: the float model, the quantised one, and the two adapters.
    pub(crate) fn files() -> &'static [(String, Vec<u8>)] {
        static FILES: LazyLock<Vec<(String, Vec<u8>)>> = LazyLock::new(|| {
            let of_family = |models: &[Model]| {
                let family = models[0].family;
                [
                    ("f32", models[0].to_gguf(SEED)),
                    ("q4_0", models[1].to_gguf(SEED)),
                    ("adapter-0", family.adapter(0, SEED)),
                    ("adapter-1", family.adapter(1, SEED)),
                ]
                .map(|(kind, content)| (format!("{}-{kind}.gguf", family.architecture()), content))
            };
            Model::ALL.chunks(2).flat_map(of_family).collect()
        });
        &FILES
    }
}
