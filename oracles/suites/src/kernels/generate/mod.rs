//! Generating cases. Each family of ops fills in a [`Draft`].

pub mod attention;
pub mod matrix;
pub mod movement;
pub mod pointwise;
pub mod recurrent;
pub mod rows;

use super::case::{BF16, Case, F16, F32, Fill, Layout, Operand, THREADS, is_quantised};
use super::ops::{Family, Op};
use pinproof_core::{Choices, Hints};

/// The product of a case's extents, unless its family sets another.
const USUAL_ELEMENTS: u32 = 40_000;
/// Quantising searches for scales, at hundreds of steps for an element.
const QUANTISED_ELEMENTS: u32 = 3000;
/// Vector widths and unrolled steps. Their neighbours are drawn too.
const ROW_LENGTHS: &[u32] = &[4, 8, 16, 24, 32, 48, 64, 96, 128, 256, 512, 1024, 4096];

/// The types that llama.cpp allows for its cache.
const CACHE_TYPES: &[&str] = &["q8_0", "q4_0", "q4_1", "q5_0", "q5_1", "iq4_nl"];

/// The ops that head has and the user wants.
pub fn offered(hints: &Hints) -> impl Iterator<Item = (Op, &'static Family)> {
    let is_wanted = |name: &str| hints.ops.is_empty() || hints.ops.iter().any(|wanted| wanted == name);
    Op::all().filter(move |(op, _)| hints.head_features.contains(op.name()) && is_wanted(op.name()))
}

pub fn case(choices: &mut Choices, hints: &Hints) -> Case {
    let mut ops: Vec<_> = offered(hints).collect();
    if ops.is_empty() {
        // Each side then says that it lacks the op, and the run proves nothing.
        ops.extend(Op::all().take(1));
    }
    let (op, family) = ops[choices.weighted(&ops.iter().map(|(_, family)| family.weight).collect::<Vec<_>>())];
    let seed = choices.range(0..=9999);
    let case = Case { op, operands: Vec::new(), parameters: Default::default(), seed, threads: THREADS.into() };
    let mut draft = Draft { choices, hints, case, room: USUAL_ELEMENTS };
    (family.generate)(&mut draft);
    draft.case
}

/// A type of the subject's.
#[derive(Clone, Copy)]
pub struct Element<'a> {
    name: &'a str,
    block: u32,
}

impl Element<'_> {
    fn is_quantised(self) -> bool {
        is_quantised(self.name)
    }

    /// The fork's formats are only for attention's cache.
    fn is_for_weights(self) -> bool {
        self.cost() == 1
    }

    /// The grid types are made only offline, from a matrix of importances.
    fn is_quantised_by_row(self) -> bool {
        self.is_for_weights() && !["iq1", "iq2", "iq3"].iter().any(|start| self.name.starts_with(start))
    }

    /// How many times the usual work decoding it takes. The fork's formats undo a projection or a transform.
    fn cost(self) -> u32 {
        let costs = [("qjl", 200), ("tbq", 5), ("q4_polar", 5)];
        costs.iter().find(|(start, _)| self.name.starts_with(start)).map_or(1, |(_, cost)| *cost)
    }
}

const SINGLE: Element = Element { name: F32, block: 1 };
const HALF: Element = Element { name: F16, block: 1 };
const BRAIN: Element = Element { name: BF16, block: 1 };

pub struct Draft<'a, 'b> {
    choices: &'a mut Choices<'b>,
    hints: &'a Hints,
    case: Case,
    /// What the product of the extents that are still to be drawn may reach.
    room: u32,
}

impl<'a> Draft<'a, '_> {
    fn op(&self) -> &'static str {
        self.case.op.name()
    }

    fn add(&mut self, operand: Operand) {
        self.case.operands.push(operand);
    }

    fn set(&mut self, name: &str, value: impl Into<f64>) {
        self.case.parameters.insert(name.into(), value.into());
    }

    fn set_one_of(&mut self, name: &str, values: &[f64]) {
        let value = self.choices.pick(values);
        self.set(name, value);
    }

    /// Sets a parameter in `percent` of the cases, and says whether it did.
    fn maybe_set(&mut self, percent: u32, name: &str, values: &[f64]) -> bool {
        let (is_set, value) = (self.choices.chance(percent), self.choices.pick(values));
        self.case.parameters.extend(is_set.then(|| (name.into(), value)));
        is_set
    }

    /// True in `percent` of the cases, if head has this option of the op.
    fn uses(&mut self, option: &str, percent: u32) -> bool {
        self.choices.chance(percent) && self.hints.head_features.contains(&format!("{}.{option}", self.op()))
    }

    /// From 1 to `small`, or in `percent` of the cases at or beside a threshold up to `most`.
    fn extent(&mut self, small: u32, percent: u32, thresholds: &[u32], most: u32) -> u32 {
        let (hints, most) = (self.hints, most.min(self.room).max(1));
        let extent = self.choices.shaped(1..=most, |choices| {
            let threshold = choices.chance(percent).then(|| hints.threshold(choices, most, thresholds));
            threshold.filter(|threshold| *threshold <= most).unwrap_or_else(|| choices.range(1..=small.min(most)))
        });
        self.room /= extent;
        extent
    }

    /// A count of heads, batches or sequences, which is often 1.
    fn few(&mut self, most: u32, percent_several: u32) -> u32 {
        let most = most.min(self.room).max(1);
        let several = |choices: &mut Choices| if choices.chance(percent_several) { choices.range(1..=most) } else { 1 };
        let count = self.choices.shaped(1..=most, several);
        self.room /= count;
        count
    }

    /// The length of a row of whole blocks.
    fn row(&mut self, block: u32, most: u32) -> u32 {
        if block == 1 {
            return self.extent(70, 55, ROW_LENGTHS, most);
        }
        self.room /= block;
        block * self.extent(if block < 128 { 5 } else { 2 }, 25, &[4, 8, 16, 32], most / block)
    }

    /// A shape for an op that works row by row.
    fn shape(&mut self, block: u32) -> [u32; 4] {
        [self.row(block, 16_385), self.extent(9, 25, &[8, 16, 24, 32, 64], 130), self.few(5, 50), self.few(3, 35)]
    }

    fn quantised_types(&self) -> Vec<Element<'a>> {
        let types = self.hints.head_features.iter().filter_map(|feature| {
            let mut parts = feature.strip_prefix("type:")?.split(':');
            Some(Element { name: parts.next()?, block: parts.next()?.parse().ok()? })
        });
        types.filter(|element| element.is_quantised()).collect()
    }

    /// One of head's quantised types; in half of the cases one of `favoured`.
    fn quantised(&mut self, favoured: &[&str]) -> Element<'a> {
        let mut types = self.quantised_types();
        types.sort_by_key(|element| favoured.iter().position(|name| *name == element.name).unwrap_or(usize::MAX));
        let common = types.iter().filter(|element| favoured.contains(&element.name)).count();
        let last = types.len().saturating_sub(1) as u32;
        let place = self.choices.shaped(0..=last, |choices| {
            let among = if common > 0 && choices.chance(50) { common as u32 - 1 } else { last };
            choices.range(0..=among)
        });
        types.get(place as usize).copied().unwrap_or(SINGLE)
    }

    /// f32, f16, bf16 or a type of blocks, by these weights.
    fn element(&mut self, weights: [u32; 4], favoured: &[&str]) -> Element<'a> {
        let (kind, quantised) = (self.choices.weighted(&weights), self.quantised(favoured));
        [SINGLE, HALF, BRAIN, quantised][kind]
    }

    fn single_or_half(&mut self) -> &'static str {
        if self.choices.chance(30) { F16 } else { F32 }
    }

    /// One of `strided` in `percent` of the cases.
    fn layout(&mut self, percent: u32, strided: &[Layout]) -> Layout {
        let (is_strided, layout) = (self.choices.chance(percent), self.choices.pick(strided));
        if is_strided { layout } else { Layout::Plain }
    }

    /// Any layout that keeps the elements of a row together.
    fn row_layout(&mut self, percent: u32) -> Layout {
        self.layout(percent, &[Layout::Padded, Layout::Longer, Layout::Permuted])
    }

    /// For activations that meet `weights`: mostly numbers that the kernel's rounding leaves as they are.
    fn activations(&mut self, weights: Element) -> Fill {
        let grid = if weights.block > 128 { Fill::CoarseGrid } else { Fill::Grid };
        if self.choices.chance(if weights.name == F32 { 20 } else { 70 }) { grid } else { Fill::Normal }
    }

    /// The whole of `extent`, or 1 for an operand that is repeated along it.
    fn whole_or_one(&mut self, extent: u32) -> u32 {
        if self.choices.chance(50) { extent } else { 1 }
    }
}
