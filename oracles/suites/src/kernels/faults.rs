//! What can be wrong with one side's run of a case, by itself.

use super::case::Case;
use super::report::{Damage, Inputs, Measures, Outcome, Report};

/// Without a reference, results within this part of their size are the same but for rounding.
const ROUNDING: f64 = 1.0 / 65_536.0;

pub const WRONG_ON_OTHER_THREADS: &str = "wrong on other thread counts";
pub const BITS_DEPEND_ON_THREADS: &str = "bits depend on the threads";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Property {
    /// A graph that the backend takes is finished.
    Finishes,
    /// Nothing is written but the output and the work buffer.
    Memory,
    /// Every output is written, and within its bound of the reference.
    Reference,
    /// Every thread count gives the same bits.
    Threads,
}

pub struct Fault {
    /// The same for every case that shows it.
    pub kind: String,
    pub summary: String,
    /// Comparable between two sides with the same kind of fault.
    pub size: f64,
}

impl Fault {
    fn new(kind: &str, summary: String) -> Self {
        Self { kind: kind.into(), summary, size: 0.0 }
    }
}

/// How far apart two results of this size may be, if their outputs are stored with this relative error.
pub fn tolerance(inputs: &Inputs, size: f64) -> f64 {
    if inputs.unit == 0.0 { 0.0 } else { size * ROUNDING.max(4.0 * inputs.unit) }
}

pub fn typical_size(inputs: &Inputs, measures: &Measures) -> f64 {
    (measures.squared_value / f64::from(inputs.outputs)).sqrt()
}

pub fn on_threads(count: u32) -> String {
    format!("on {count} thread{}", if count == 1 { "" } else { "s" })
}

impl Property {
    pub const ALL: [Self; 4] = [Self::Finishes, Self::Memory, Self::Reference, Self::Threads];

    pub fn name(self) -> &'static str {
        match self {
            Self::Finishes => "outcome",
            Self::Memory => "memory",
            Self::Reference => "reference",
            Self::Threads => "threads",
        }
    }

    /// What a side that keeps the property does.
    pub fn kept(self, report: &Report) -> &'static str {
        match self {
            _ if report.runs.is_empty() => "does not run it",
            Self::Finishes => "runs",
            Self::Memory => "stays in its memory",
            Self::Reference => "within the bound",
            Self::Threads => "same bits",
        }
    }

    pub fn fault(self, case: &Case, report: &Report) -> Option<Fault> {
        match self {
            Self::Finishes => {
                let Outcome::Fails(ending) = &report.outcome else { return None };
                let threads =
                    case.threads.get(report.runs.len()).map_or("afterwards".into(), |count| on_threads(*count));
                Some(Fault::new(&ending.describe(), format!("{} {threads}", ending.describe())))
            }
            Self::Memory => report.runs.iter().find_map(|run| {
                let kind = match run.damage {
                    Damage::None => return None,
                    Damage::PastWorkBuffer => "overruns its work buffer",
                    Damage::PastOutput => "overruns its output",
                    Damage::Input => "changes an input",
                };
                Some(Fault::new(kind, format!("{kind} {}", on_threads(run.threads))))
            }),
            Self::Reference => report.first().and_then(|(inputs, first)| wrong_outputs(inputs, first)),
            Self::Threads => thread_dependence(report),
        }
    }
}

fn wrong_outputs(inputs: &Inputs, measures: &Measures) -> Option<Fault> {
    let Measures { unwritten, beyond_bound, value, expected, bound, worst_place, worst, .. } = *measures;
    if unwritten > 0 {
        let summary = format!("leaves {unwritten} of {} outputs unwritten", inputs.outputs);
        return Some(Fault { size: unwritten.into(), ..Fault::new("leaves outputs unwritten", summary) });
    }
    (beyond_bound > 0).then(|| {
        let (value, expected, outputs) = (value.0 as f32, expected.0 as f32, inputs.outputs);
        let summary = format!(
            "{value:?} for {expected:?} ± {bound:.1e} at output {worst_place}; {beyond_bound} of {outputs} are wrong"
        );
        Fault { size: worst, ..Fault::new("wrong", summary) }
    })
}

/// Where the first run is wrong already, that is the fault, and how the others differ says little.
fn thread_dependence(report: &Report) -> Option<Fault> {
    let (inputs, first) = report.first().filter(|(inputs, first)| wrong_outputs(inputs, first).is_none())?;
    let unlike = || report.runs.iter().filter(|run| run.measures.unlike_first > 0);
    let wrong = unlike().find_map(|run| {
        let change = run.measures.largest_change;
        let is_far = !inputs.has_reference && change > tolerance(inputs, typical_size(inputs, first));
        let summary = wrong_outputs(inputs, &run.measures).map(|fault| fault.summary);
        let summary = summary.or(is_far.then(|| format!("differs by {change:.1e}")))?;
        Some(Fault::new(WRONG_ON_OTHER_THREADS, format!("{}: {summary}", on_threads(run.threads))))
    });
    wrong.or_else(|| {
        let (run, outputs) = (unlike().next()?, inputs.outputs);
        let Measures { unlike_first, largest_change, .. } = run.measures;
        let summary =
            format!("other bits {}: {unlike_first} of {outputs}, by {largest_change:.1e}", on_threads(run.threads));
        Some(Fault::new(BITS_DEPEND_ON_THREADS, summary))
    })
}
