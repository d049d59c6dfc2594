//! The `kernels` suite: ggml's ops against a reference in C, against themselves across threads, and side against side.

pub mod case;
pub mod dispatch;
mod faults;
mod generate;
mod inputs;
mod judge;
mod ops;
mod proof;
mod report;
mod site;
mod smoke;

pub use ops::Op;

use case::{Case, F32, Fill, Layout, Operand};
use pinproof_core::probe::{Probe, Reply, Request};
use pinproof_core::{Choices, Conclusion, Error, Examination, Hints, Result, Sides, Suite};
use pinproof_llama::ProbeBuild;
use pinproof_scratch::build::{Project, Recipe};
use report::{Asked, Outcome, Report};
use smoke::Measurement;
use std::collections::BTreeMap;

macro_rules! embedded {
    ($folder:literal: $($name:literal),*) => { [$(($name, include_str!(concat!($folder, "/", $name)))),*] };
}

const PROBE_FILES: &[(&str, &str)] = &embedded!(
    "probe": "kernels.cpp", "arena.h", "builders.h", "execution.h", "measure.h", "operand.h", "pacer.h", "pool.h",
    "teams.h"
);
const REFERENCE_FILES: &[(&str, &str)] = &embedded!(
    "reference": "reference.h", "shared.h", "formats.h", "trellis.inc", "reference.c", "attention.c", "formats.c",
    "fork_formats.c", "pointwise.c", "product.c", "rope.c", "rows.c", "softmax.c"
);

pub struct Kernels;

impl Suite for Kernels {
    type Case = Case;

    const BATCH: u64 = 100;
    const IS_FUZZED: bool = true;
    const REPEATS_CASES: bool = true;
    const IS_TRACED: bool = true;

    fn name(&self) -> &'static str {
        "kernels"
    }

    fn default_cases(&self) -> u64 {
        12_000
    }

    fn may_read(&self, path: &str) -> bool {
        pinproof_llama::is_ggml_input(path)
    }

    fn recipe(&self, project: &Project) -> pinproof_scratch::Result<Recipe> {
        let mut build = ProbeBuild::bare(project, &[PROBE_FILES, REFERENCE_FILES].concat());
        REFERENCE_FILES.iter().filter(|(name, _)| name.ends_with(".c")).for_each(|(name, _)| build.reference(name));
        build.ggml("kernels.cpp")?;
        Ok(Recipe { is_threaded: true, ..build.finish() })
    }

    fn generate(&self, choices: &mut Choices, hints: &Hints) -> Case {
        generate::case(choices, hints)
    }

    fn standing_cases(&self, hints: &Hints) -> Result<Vec<Case>> {
        if let Some(op) = hints.ops.iter().find(|op| !hints.head_features.contains(*op)) {
            return Err(Error::Usage(format!("--op {op}: this tree has no ggml_{op}")));
        }
        Ok(generate::offered(hints).filter_map(|(op, _)| smoke::case(op)).collect())
    }

    fn input_extensions(&self) -> &'static [&'static str] {
        &["kernels"]
    }

    fn read_input(&self, _: &str, content: &[u8]) -> std::result::Result<Vec<Case>, String> {
        inputs::read(content)
    }

    /// The answers are known without the reference, so this tests it too.
    fn failed_canary(&self, probe: &mut Probe) -> Result<Option<String>> {
        let ones = |name, shape| Operand::new(name, F32, shape).filled(Fill::Ones);
        let case = Case {
            op: "mul_mat".parse().expect("an op of the suite"),
            operands: vec![ones("a", [5, 3, 1, 1]), ones("b", [5, 2, 1, 1]).laid_out(Layout::Padded)],
            parameters: BTreeMap::new(),
            seed: 0,
            threads: vec![1],
        };
        // Opens the device, so that a missing one is told before any case runs.
        Report::read(&probe.ask(&report::request(&case, Asked::Measures))?)?;
        let report = Report::read(&probe.ask(&report::request(&case, Asked::MeasuresOfCpu))?)?;
        let is_right = report.first().is_some_and(|(inputs, first)| {
            inputs.has_reference
                && inputs.outputs == 6
                && first.squared_value == 6.0 * 25.0
                && first.largest_error == 0.0
        });
        Ok((!is_right).then(|| format!("{case} must give six fives")))
    }

    fn screen(&self, case: &Case) -> Request {
        report::request(case, Asked::Measures)
    }

    fn rehearsal(&self, case: &Case) -> Request {
        let threads = Vec::from_iter(case.threads.get(1).or(case.threads.first()).copied());
        report::request(&Case { threads, ..case.clone() }, Asked::Nothing)
    }

    /// The count of working threads may vary, and a side that lacks the op has nothing to compare.
    fn are_alike(&self, replies: &[Reply; 2]) -> bool {
        Report::read_both(replies).is_ok_and(|[base, head]| {
            [&base, &head].iter().any(|report| report.outcome == Outcome::Lacks)
                || (base.outcome == head.outcome
                    && base.bits().zip(head.bits()).all(|(base, head)| base == head)
                    && base.damage_within(head.runs.len()) == head.damage_within(base.runs.len()))
        })
    }

    fn is_spot_checked(&self, _: &Case, _: u64) -> bool {
        true
    }

    fn examine(&self, case: &Case, sides: &mut Sides) -> Result<Examination<Case>> {
        let replies = sides.screened(|| self.screen(case))?;
        if !replies[0].is_comparable_with(&replies[1]) {
            return Ok(Examination::not_compared());
        }
        let reports = Report::read_both(replies)?;
        if reports.iter().all(|report| report.outcome == Outcome::Lacks) {
            return Ok(Examination::not_compared());
        }
        let measurement = Measurement::of(case, &reports[1]).and_then(|measured| serde_json::to_value(measured).ok());
        let values_of = |single: &Case| {
            Ok(Report::read_both(&sides.ask(&report::request(single, Asked::Values))?)?.map(|report| report.values))
        };
        let differences = judge::judge(case, &reports, values_of)?
            .into_iter()
            .map(|contrast| site::locate(contrast, case, &reports, sides));
        Ok(Examination {
            is_refused: reports.iter().all(|report| report.runs.is_empty()),
            counts: proof::counts(case, &reports[1]),
            measurement: measurement.map(|measured| (case.op.name().into(), measured)),
            errors: reports[0].largest_error().zip(reports[1].largest_error()).map(Into::into),
            ..Examination::of(differences.collect::<Result<_>>()?)
        })
    }

    fn conclude(&self, counts: &BTreeMap<String, u64>) -> Conclusion {
        proof::conclude(counts)
    }

    fn kind(&self, case: &Case) -> &'static str {
        case.op.name()
    }

    fn shrink_attempts(&self, _: usize) -> usize {
        400
    }

    fn obscurity(&self, case: &Case) -> usize {
        let weight = |operand: &Operand| {
            4 * operand.elements().isqrt() + operand.shape.iter().map(|extent| u64::from(*extent)).sum::<u64>()
        };
        case.operands.iter().map(weight).sum::<u64>() as usize
    }

    fn title(&self, case: &Case) -> String {
        case.to_string()
    }
}
