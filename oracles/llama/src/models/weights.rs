//! Random tensors. A matrix holds small integers times a power of two, which F32 and Q4_0 both store exactly.

use crate::gguf::Tensor;
use std::ops::Range;

const F32: u32 = 0;
const Q4_0: u32 = 2;
const BLOCK: usize = 32;
const LARGEST: i8 = 7;
/// The standard deviation of the integers.
const SPREAD: f32 = 4.32;

#[derive(Clone, Copy)]
pub struct Matrix {
    inputs: usize,
    outputs: usize,
    /// The inputs from here on, and the outputs before `first_output`, have no weight.
    read_inputs: usize,
    first_output: usize,
    /// About how large its outputs are, for inputs of size 1.
    gain: f32,
}

impl Matrix {
    pub fn new(inputs: usize, outputs: usize) -> Self {
        Self { inputs, outputs, read_inputs: inputs, first_output: 0, gain: 1.0 }
    }

    pub fn times(self, gain: f32) -> Self {
        Self { gain, ..self }
    }

    pub fn reading_first_half(self) -> Self {
        Self { read_inputs: self.inputs / 2, ..self }
    }

    pub fn writing_second_half(self) -> Self {
        Self { first_output: self.outputs / 2, ..self }
    }

    /// Two matrices whose product reads and writes what this one does.
    pub fn factors(self, rank: usize) -> [Self; 2] {
        [Self { outputs: rank, first_output: 0, gain: 1.0, ..self }, Self { inputs: rank, read_inputs: rank, ..self }]
    }
}

pub struct Weights {
    random: fastrand::Rng,
    is_quantised: bool,
    pub tensors: Vec<Tensor>,
}

impl Weights {
    pub fn new(seed: u64, is_quantised: bool) -> Self {
        Self { random: fastrand::Rng::with_seed(seed), is_quantised, tensors: Vec::new() }
    }

    pub fn uniform(&mut self, name: String, shape: &[usize], range: Range<f32>) {
        let values =
            (0..shape.iter().product()).map(|_: usize| range.start + self.random.f32() * (range.end - range.start));
        let data = values.flat_map(f32::to_le_bytes).collect();
        self.tensors.push(Tensor { name, shape: shape.into(), kind: F32, data });
    }

    pub fn matrix(&mut self, name: String, matrix: Matrix) {
        let Matrix { inputs, outputs, read_inputs, first_output, gain } = matrix;
        let exponent = (gain / SPREAD / (read_inputs as f32).sqrt()).log2().round() as i32;
        let has_weight = |place: usize| place % inputs < read_inputs && place / inputs >= first_output;
        let integers: Vec<i8> = (0..inputs * outputs)
            .map(|place| if has_weight(place) { self.random.i8(-LARGEST..=LARGEST) } else { 0 })
            .collect();
        let (kind, data) = if self.is_quantised && inputs.is_multiple_of(BLOCK) {
            (Q4_0, integers.chunks(BLOCK).flat_map(|block| quantised(block, exponent)).collect())
        } else {
            (F32, integers.iter().flat_map(|value| (f32::from(*value) * 2f32.powi(exponent)).to_le_bytes()).collect())
        };
        self.tensors.push(Tensor { name, shape: vec![inputs, outputs], kind, data });
    }
}

/// The scale as a half-precision float, then each value of the first half in one byte with its match in the second.
fn quantised(block: &[i8], exponent: i32) -> impl Iterator<Item = u8> {
    let scale = ((exponent + 15) as u16) << 10;
    let (low, high) = block.split_at(BLOCK / 2);
    let pairs = low.iter().zip(high).map(|(low, high)| (low + 8) as u8 | ((high + 8) as u8) << 4);
    scale.to_le_bytes().into_iter().chain(pairs)
}
