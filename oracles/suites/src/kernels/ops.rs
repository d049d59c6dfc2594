//! The ops that the suite runs, by the name of their ggml builder.

use super::generate::{Draft, attention, matrix, movement, pointwise, recurrent, rows};
use serde::{Deserialize, Serialize};
use std::str::FromStr;

/// Ops whose cases one function generates.
pub struct Family {
    pub generate: fn(&mut Draft),
    /// The share of the cases that each of the ops gets.
    pub weight: u32,
    pub names: &'static [&'static str],
}

pub const FLASH_ATTENTION: Op = Op("flash_attn_ext");
pub const QJL_SCORE: Op = Op("attn_score_qjl");
pub const FUSED_ATTENTION: Op = Op("fused_attn_qjl_tbq");

const fn family(generate: fn(&mut Draft), weight: u32, names: &'static [&'static str]) -> Family {
    Family { generate, weight, names }
}

#[rustfmt::skip]
const FAMILIES: &[Family] = &[
    family(attention::flash, 340, &[FLASH_ATTENTION.0]),
    family(attention::packed, 20, &[QJL_SCORE.0, FUSED_ATTENTION.0, "attn_score_tbq", "attn_score_polar", "attn_score_polar_preht"]),
    family(matrix::product, 220, &["mul_mat"]),
    family(matrix::experts, 50, &["mul_mat_id"]),
    family(matrix::outer, 15, &["out_prod"]),
    family(rows::softmax, 25, &["soft_max"]),
    family(rows::rope, 18, &["rope", "rope_multi"]),
    family(rows::norm, 10, &["norm", "rms_norm", "l2_norm", "group_norm"]),
    family(rows::sort, 7, &["argsort", "top_k", "argmax"]),
    family(rows::sum, 3, &["sum_rows", "mean", "cumsum"]),
    family(pointwise::scale, 8, &["scale"]),
    family(pointwise::unary, 3, &[
        "abs", "sgn", "neg", "step", "tanh", "elu", "relu", "sigmoid", "gelu", "gelu_erf", "gelu_quick", "silu",
        "hardswish", "hardsigmoid", "exp", "expm1", "softplus", "floor", "ceil", "round", "trunc", "sqr", "sqrt", "log",
        "sin", "cos", "leaky_relu", "clamp", "xielu",
    ]),
    family(pointwise::gated, 5, &["reglu", "geglu", "geglu_erf", "geglu_quick", "swiglu", "swiglu_oai", "swiglu_clamp"]),
    family(pointwise::sum, 20, &["add"]),
    family(pointwise::binary, 5, &["sub", "mul", "div"]),
    family(movement::copy, 25, &["cpy"]),
    family(movement::by_index, 12, &["get_rows", "set_rows", "add_id"]),
    family(movement::rearrange, 3, &["cont", "concat", "repeat", "pad", "roll", "diag_mask_inf"]),
    family(recurrent::linear_attention, 6, &["rwkv_wkv6", "rwkv_wkv7", "gated_linear_attn", "gated_delta_net"]),
    family(recurrent::state_space, 7, &["ssm_conv", "ssm_scan"]),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Op(&'static str);

impl Op {
    pub fn all() -> impl Iterator<Item = (Self, &'static Family)> {
        FAMILIES.iter().flat_map(|family| family.names.iter().map(move |name| (Self(name), family)))
    }

    pub fn name(self) -> &'static str {
        self.0
    }
}

impl FromStr for Op {
    type Err = String;

    /// Also takes the builder's whole name, and the enumerator's.
    fn from_str(text: &str) -> Result<Self, String> {
        let lower = text.trim().to_lowercase();
        let prefixes = ["ggml_op_", "ggml_unary_op_", "ggml_glu_op_", "ggml_"];
        let name = prefixes.iter().find_map(|prefix| lower.strip_prefix(prefix)).unwrap_or(&lower);
        Self::all().map(|(op, _)| op).find(|op| op.0 == name).ok_or_else(|| {
            let known: Vec<&str> = Self::all().map(|(op, _)| op.0).collect();
            format!("there is no op `{text}`; the ops are {}", known.join(", "))
        })
    }
}

impl<'de> Deserialize<'de> for Op {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
    }
}
