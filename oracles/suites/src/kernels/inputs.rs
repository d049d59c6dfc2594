//! The cases that a user writes.

use super::case::{Case, Fill, Operand};
use super::generate;
use pinproof_core::{Choices, Hints};
use std::collections::{BTreeSet, HashMap};

const MAX_ELEMENTS: u64 = 1 << 26;
const MAX_ROW: u32 = 1 << 18;
const MAX_THREADS: u32 = 256;
/// Enough generated cases of an op to see each of its operands and parameters.
const SAMPLES: u64 = 400;

/// The names that an op's cases may have, and the operands that they all do.
struct Names {
    known: BTreeSet<String>,
    required: Vec<String>,
}

pub fn read(content: &[u8]) -> Result<Vec<Case>, String> {
    let (text, ..) = encoding_rs::UTF_8.decode(content);
    let cases = serde_json::Deserializer::from_str(&text).into_iter().collect::<serde_json::Result<Vec<Case>>>();
    let (cases, mut names) = (cases.map_err(|cause| format!("not a list of kernel cases: {cause}"))?, HashMap::new());
    for (case, number) in cases.iter().zip(1..) {
        let own = names.entry(case.op.name()).or_insert_with(|| names_of(case.op.name()));
        if let Some(flaw) = flaw(case, own) {
            return Err(format!("case {number}: {flaw}"));
        }
    }
    if cases.is_empty() { Err("it holds no case".into()) } else { Ok(cases) }
}

/// Read off the generator, so that they are written down once.
fn names_of(op: &str) -> Names {
    let options = ["sinks", "precise", "use_ref", "weight", "bias"].map(|option| format!("{op}.{option}"));
    let features = options.into_iter().filter(|option| option != "norm.weight" && option != "l2_norm.weight");
    let hints = Hints::new(features.chain([op.into(), "type:q4_0:32:18".into()]).collect(), &[]);
    let samples: Vec<Case> = (0..SAMPLES).map(|index| generate::case(&mut Choices::seeded(0, index), &hints)).collect();
    let operands = samples[0].operands.iter().map(|operand| operand.name.clone());
    Names {
        known: samples.iter().flat_map(names_in).cloned().collect(),
        required: operands.filter(|name| samples.iter().all(|case| case.operand(name).is_some())).collect(),
    }
}

fn names_in(case: &Case) -> impl Iterator<Item = &String> {
    case.operands.iter().map(|operand| &operand.name).chain(case.parameters.keys())
}

fn flaw(case: &Case, Names { known, required }: &Names) -> Option<String> {
    let rows = |name: &str| case.operand(name).map_or(0, |operand| u64::from(operand.shape[1]));
    let all_rows =
        |name: &str| case.operand(name).map_or(0, |operand| operand.elements() / u64::from(operand.shape[0].max(1)));
    let outputs = match case.op.name() {
        "mul_mat" | "mul_mat_id" => rows("a").saturating_mul(all_rows("b")),
        op if op.starts_with("attn_score") => rows("k").saturating_mul(all_rows("q")),
        _ => 0,
    };
    if let Some(name) = names_in(case).find(|name| !known.contains(*name)) {
        Some(format!("{} has no `{name}`, only {}", case.op.name(), Vec::from_iter(known.iter().cloned()).join(", ")))
    } else if let Some(name) = required.iter().find(|name| case.operand(name).is_none()) {
        Some(format!("it needs the operand `{name}`"))
    } else if case.threads.is_empty() || case.threads.iter().any(|count| !(1..=MAX_THREADS).contains(count)) {
        Some(format!("`threads` needs counts from 1 to {MAX_THREADS}"))
    } else if case.operands.iter().map(Operand::elements).fold(0, u64::saturating_add).max(outputs) > MAX_ELEMENTS {
        Some(format!("its operands or its output are past the limit of {MAX_ELEMENTS} elements"))
    } else if case
        .operand("mask")
        .zip(case.operand("k"))
        .is_some_and(|(mask, k)| mask.shape[0] != k.shape[1] || rows("mask") < rows("q"))
    {
        Some("`mask` needs a row for each query, with an element for each position".into())
    } else {
        case.operands.iter().find_map(|operand| Some(format!("`{}` {}", operand.name, operand_flaw(operand)?)))
    }
}

fn operand_flaw(operand: &Operand) -> Option<String> {
    let least_limit = if operand.fill == Fill::Distinct { operand.shape[0] } else { 1 };
    if operand.elements() == 0 {
        Some("has an extent of 0".into())
    } else if operand.shape[0] > MAX_ROW {
        Some(format!("has rows longer than the limit of {MAX_ROW}"))
    } else if operand.is_index() && !(least_limit..=MAX_ELEMENTS as u32).contains(&operand.below) {
        Some(format!("holds indices, so it needs `below`, from {least_limit} to {MAX_ELEMENTS}"))
    } else {
        None
    }
}
