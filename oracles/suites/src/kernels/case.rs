//! One op on seeded tensors.

use super::ops::Op;
use borsh::BorshSerialize;
use pinproof_scratch::is_default;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::fmt;

pub const THREADS: [u32; 6] = [1, 2, 3, 4, 8, 24];
pub const F32: &str = "f32";
pub const F16: &str = "f16";
pub const BF16: &str = "bf16";
const INDEX: &str = "i32";
pub const WIDE_INDEX: &str = "i64";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Case {
    pub op: Op,
    pub operands: Vec<Operand>,
    /// By the names that probe/builders.h reads. One that is left out has its neutral value.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub parameters: BTreeMap<String, f64>,
    /// Chooses the data.
    #[serde(default)]
    pub seed: u32,
    /// The first is judged against the reference, and the others against the first.
    #[serde(default = "all_threads")]
    pub threads: Vec<u32>,
}

/// Also of a type of single elements that the reference does not know, such as an 8-bit float.
pub fn is_quantised(element: &str) -> bool {
    ![F32, F16, BF16, INDEX, WIDE_INDEX].contains(&element)
}

fn all_threads() -> Vec<u32> {
    THREADS.into()
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Operand {
    pub name: String,
    /// By ggml's name for it, since the numbers differ between forks.
    #[serde(rename = "type")]
    pub element: String,
    /// In ggml's order: the length of a row first.
    pub shape: [u32; 4],
    #[serde(default, skip_serializing_if = "is_default")]
    pub fill: Fill,
    #[serde(default, skip_serializing_if = "is_default")]
    pub layout: Layout,
    /// What indices stay below.
    #[serde(default, skip_serializing_if = "is_default")]
    pub below: u32,
}

/// What a tensor holds. probe/pool.h draws it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Fill {
    /// Of deviation 1. For a type of blocks, random bytes that decode to such numbers.
    #[default]
    Normal,
    /// Whole numbers up to 127 times a power of two, which survive being quantised in blocks of 32.
    Grid,
    /// The same for blocks of 256.
    CoarseGrid,
    Zeros,
    Ones,
    Signs,
    /// Five values, so that sorts meet ties.
    Ties,
    Fraction,
    Negative,
    /// So small that an epsilon matters.
    Small,
    /// Far from zero, so that a mean matters.
    Shifted,
    /// From 1e-5 to 80, with zeros, halves and the thresholds of activations.
    Wide,
    /// With infinities, NaN and subnormals. No reference applies.
    Extreme,
    /// A mask that opens one more position in each row.
    Causal,
    /// A mask with short and long closed runs, and so with closed rows.
    MaskedRuns,
    /// The same with a bias on the open positions.
    Biased,
    /// A mask that closes the last third of every row.
    MaskedTail,
    /// A mask that opens one short stretch of a row, as a sliding window does, and nothing in a quarter of the rows.
    Window,
    /// NaN in the last third of the rows.
    NanTail,
    /// QJL keys, as the ops that take a query's sketch read them.
    Sketch,
    /// Polar keys, read with their residual, in the rotated basis, or both.
    Residual,
    Rotated,
    RotatedResidual,
    /// Indices that do not repeat within a row.
    Distinct,
}

impl Fill {
    pub fn name(self) -> String {
        serde_json::to_value(self).ok().and_then(|name| name.as_str().map(str::to_owned)).expect("a plain variant")
    }
}

/// How a tensor lies in memory. The gaps hold NaN.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, BorshSerialize)]
#[serde(rename_all = "kebab-case")]
pub enum Layout {
    #[default]
    Plain,
    /// The start of each row of a wider tensor.
    Padded,
    /// The first rows of a longer tensor, as of a cache that is not full.
    Longer,
    /// Dimensions 1 and 2 have changed places.
    Permuted,
    /// Dimensions 0 and 1 have.
    Transposed,
}

impl Operand {
    pub fn new(name: &str, element: &str, shape: [u32; 4]) -> Self {
        Self { name: name.into(), element: element.into(), shape, fill: Fill::Normal, layout: Layout::Plain, below: 0 }
    }

    pub fn indices(name: &str, shape: [u32; 4], below: u32) -> Self {
        Self { below, ..Self::new(name, INDEX, shape) }
    }

    pub fn filled(self, fill: Fill) -> Self {
        Self { fill, ..self }
    }

    pub fn laid_out(self, layout: Layout) -> Self {
        Self { layout, ..self }
    }

    pub fn elements(&self) -> u64 {
        self.shape.iter().fold(1, |count: u64, extent| count.saturating_mul((*extent).into()))
    }

    pub fn is_quantised(&self) -> bool {
        is_quantised(&self.element)
    }

    pub fn is_index(&self) -> bool {
        [INDEX, WIDE_INDEX].contains(&self.element.as_str())
    }
}

impl Case {
    pub fn operand(&self, name: &str) -> Option<&Operand> {
        self.operands.iter().find(|operand| operand.name == name)
    }

    /// An upper estimate of the multiplications, or elements, that one run takes.
    pub fn work(&self) -> u64 {
        let mut sizes: Vec<u64> = self.operands.iter().map(Operand::elements).collect();
        sizes.sort_unstable();
        let rows = |name: &str| self.operand(name).map_or(1, |operand| operand.shape[1].into());
        match (self.operand("q"), self.operand("b")) {
            (Some(q), _) => q.elements().saturating_mul(2 * rows("k").max(q.shape[0].into())),
            (_, Some(b)) if self.op.name().starts_with("mul_mat") => b.elements().saturating_mul(rows("a")),
            _ => 0,
        }
        .saturating_add(sizes.last().map_or(0, |largest| largest.saturating_mul(32)))
    }
}

impl fmt::Display for Operand {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let rank = self.shape.iter().rposition(|extent| *extent != 1).unwrap_or(0) + 1;
        let extents: Vec<String> = self.shape[..rank].iter().map(u32::to_string).collect();
        let mut words = vec![self.name.clone()];
        words.extend((self.element != F32).then(|| self.element.clone()));
        words.push(extents.join("x"));
        words.extend((self.fill != Fill::Normal).then(|| self.fill.name()));
        words.extend((self.layout != Layout::Plain).then(|| format!("{:?}", self.layout).to_lowercase()));
        formatter.write_str(&words.join(" "))
    }
}

impl fmt::Display for Case {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let parameters = self.parameters.iter().map(|(name, value)| format!("{name} {value}"));
        let parts: Vec<String> = self.operands.iter().map(Operand::to_string).chain(parameters).collect();
        write!(formatter, "{}({})", self.op.name(), parts.join(", "))
    }
}
