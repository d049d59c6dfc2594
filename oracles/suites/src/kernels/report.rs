//! Asking a probe to run a case, and what it answers.

use super::case::{Case, Fill, Operand};
use borsh::BorshDeserialize;
use pinproof_core::probe::{Ending, Reply, Request};
use pinproof_core::{Error, Result};
use pinproof_reports::RunError;
use std::io;
use std::time::Duration;

/// The threads of this run are held in step and counted; see probe/pacer.h.
const PACED_THREADS: u32 = 4;
const BASE_LIMIT: Duration = Duration::from_millis(60);
/// For each unit of a case's work in each run. Scalar code on blocks takes about a tenth of it.
const NANOS_PER_WORK: u64 = 12;

#[derive(Clone, Copy, PartialEq)]
pub enum Asked {
    Measures,
    /// Also the outputs of the first run.
    Values,
    /// Measures from the CPU, whatever the device.
    MeasuresOfCpu,
    /// Only that it runs.
    Nothing,
}

pub fn request(case: &Case, asked: Asked) -> Request {
    let operand = |Operand { name, element, shape, fill, layout, below }: &Operand| {
        (name.clone(), element.clone(), fill.name(), *shape, *layout, *below)
    };
    let operands: Vec<_> = case.operands.iter().map(operand).collect();
    let is_measured = asked != Asked::Nothing;
    let parallel = case.threads.iter().copied().filter(|count| *count > 1 && is_measured);
    let paced = parallel.min_by_key(|count| count.abs_diff(PACED_THREADS)).unwrap_or(0);
    let has_reference = is_measured && case.operands.iter().all(|operand| operand.fill != Fill::Extreme);
    let wanted = (&case.threads, paced, has_reference, asked == Asked::Values, asked != Asked::MeasuresOfCpu);
    let work = case.work().saturating_mul(NANOS_PER_WORK * case.threads.len() as u64);
    let limit = BASE_LIMIT + Duration::from_nanos(work).min(Duration::from_secs(600));
    Request::new(&(case.op.name(), operands, &case.parameters, case.seed, wanted), limit)
}

/// Mirrors `record` in probe/kernels.cpp.
#[derive(BorshDeserialize)]
enum Record {
    Building,
    Ours,
    Running,
    Lacks,
    Refused,
    Inputs(Inputs),
    Run(Run),
    Values(Vec<u32>),
    NoDevice(String),
}

/// A double that may be NaN, which borsh would refuse.
#[derive(Clone, Copy, Debug)]
pub struct Number(pub f64);

impl BorshDeserialize for Number {
    fn deserialize_reader<R: io::Read>(reader: &mut R) -> io::Result<Self> {
        u64::deserialize_reader(reader).map(|bits| Self(f64::from_bits(bits)))
    }
}

#[derive(Clone, Copy, Debug, BorshDeserialize)]
pub struct Inputs {
    pub has_reference: bool,
    pub is_flat: bool,
    /// A digest of the numbers that only the subject could decode; 0 if there are none.
    pub decoded_by_subject: u64,
    pub outputs: u32,
    /// The relative error of storing an output; 0 for indices and blocks.
    pub unit: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, BorshDeserialize)]
pub enum Damage {
    None,
    PastWorkBuffer,
    PastOutput,
    Input,
}

#[derive(Clone, Copy, Debug, BorshDeserialize)]
pub struct Run {
    pub threads: u32,
    /// The most threads that used one tensor; 0 where they were not counted.
    pub workers: u32,
    pub damage: Damage,
    pub measures: Measures,
}

/// Mirrors `measures` in probe/measure.h.
#[derive(Clone, Copy, Debug, BorshDeserialize)]
pub struct Measures {
    pub bits: u64,
    /// A digest of where the NaNs and infinities are.
    pub pattern: u64,
    pub unwritten: u32,
    pub not_finite: u32,
    pub not_zero: u32,
    pub beyond_bound: u32,
    pub unlike_first: u32,
    pub worst_place: u32,
    /// The largest error, as a multiple of its bound.
    pub worst: f64,
    pub value: Number,
    pub expected: Number,
    pub bound: f64,
    pub largest_error: f64,
    pub squared_error: f64,
    pub squared_value: f64,
    /// From the first run.
    pub largest_change: f64,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Outcome {
    Runs,
    /// The op, an option or a type is not there, or the type has no such rows.
    Lacks,
    /// The backend says that it does not support the graph.
    Refuses,
    /// The op's builder did not return, which is how ggml refuses a shape.
    Rejects(Ending),
    /// The backend took the graph and did not finish it.
    Fails(Ending),
}

pub struct Report {
    pub outcome: Outcome,
    pub inputs: Option<Inputs>,
    /// Those that finished.
    pub runs: Vec<Run>,
    pub values: Vec<f32>,
}

impl Report {
    pub fn read(reply: &Reply) -> Result<Self> {
        let mut report = Self { outcome: Outcome::Runs, inputs: None, runs: Vec::new(), values: Vec::new() };
        let mut phase = Record::Ours;
        for record in reply.records()? {
            match record {
                Record::Building | Record::Ours | Record::Running => phase = record,
                Record::Lacks => report.outcome = Outcome::Lacks,
                Record::Refused => report.outcome = Outcome::Refuses,
                Record::Inputs(inputs) => report.inputs = Some(inputs),
                Record::Run(run) => report.runs.push(run),
                Record::Values(bits) => report.values = bits.into_iter().map(f32::from_bits).collect(),
                Record::NoDevice(names) => {
                    return Err(Error::Usage(format!(
                        "--device: this build has no such device, only {names}; install the device's driver, or name one of those"
                    )));
                }
            }
        }
        report.outcome = match (&reply.ending, phase) {
            (Ending::Returned, _) => report.outcome,
            (ending, Record::Building) => Outcome::Rejects(ending.clone()),
            // A limit can run out just as the subject's part ends.
            (ending, Record::Running) | (ending @ Ending::Exhausted, _) => Outcome::Fails(ending.clone()),
            (ending, _) => return Err(Error::Probe(format!("it {} in its own code", ending.describe()))),
        };
        Ok(report)
    }

    pub fn read_both([base, head]: &[Reply; 2]) -> Result<[Self; 2]> {
        Ok([Self::read(base)?, Self::read(head)?])
    }

    /// The first run, and what is known of its inputs.
    pub fn first(&self) -> Option<(&Inputs, &Measures)> {
        self.inputs.as_ref().zip(self.runs.first().map(|run| &run.measures))
    }

    /// Each run's output, as a digest.
    pub fn bits(&self) -> impl Iterator<Item = u64> {
        self.runs.iter().map(|run| run.measures.bits)
    }

    /// The first damage in so many runs.
    pub fn damage_within(&self, runs: usize) -> Option<Damage> {
        self.runs.iter().take(runs).map(|run| run.damage).find(|damage| *damage != Damage::None)
    }

    /// Each run's error, if there is a reference.
    pub fn errors(&self) -> impl Iterator<Item = RunError> {
        let runs = self.runs.iter().filter(|_| self.inputs.is_some_and(|inputs| inputs.has_reference));
        runs.map(|run| RunError::new(run.threads, run.measures.worst))
    }

    pub fn largest_error(&self) -> Option<f64> {
        self.errors().map(|error| error.of_bound).reduce(f64::max)
    }

    pub fn workers(&self) -> u32 {
        self.runs.iter().map(|run| run.workers).max().unwrap_or(0)
    }
}
