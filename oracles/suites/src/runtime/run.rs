//! One run of the model on one side, in a process of its own.

use borsh::{BorshDeserialize, BorshSerialize};
use pinproof_core::probe::{Ending, Probe, Request};
use pinproof_core::{Error, Result, Workload};
use pinproof_reports::Metric;
use pinproof_scratch::build::Executable;
use std::collections::BTreeMap;
use std::time::{Duration, Instant};

/// Mirrors `script` in the probe.
#[derive(Clone, BorshSerialize)]
pub struct Script {
    threads: u32,
    flash_attention: bool,
    lengths: [u32; 3],
    /// Empty to take those of the probe's text, and then the likeliest.
    tokens: Vec<i32>,
    keeps_logits: bool,
    is_one_batch: bool,
    discounts_waiting: bool,
    layout: u64,
}

impl Script {
    /// Gives logits, and no times that count.
    pub fn answering(workload: &Workload, is_on_cpu: bool) -> Self {
        Self {
            threads: workload.threads,
            flash_attention: workload.flash_attention,
            lengths: [workload.prompt_tokens, workload.prefill_tokens, workload.decode_tokens],
            tokens: Vec::new(),
            keeps_logits: true,
            is_one_batch: false,
            // Other threads and devices go on working while one thread waits.
            discounts_waiting: is_on_cpu && workload.threads == 1,
            layout: 0,
        }
    }

    /// The same, on the tokens that a run chose.
    pub fn following(&self, run: &Run) -> Self {
        let chosen = run.rows.iter().skip(BATCHES - 1).take(self.lengths[2] as usize).map(|row| row.likeliest);
        Self { tokens: run.prompt.iter().copied().chain(chosen).collect(), ..self.clone() }
    }

    /// The same arithmetic with other rounding.
    pub fn rearranged(&self) -> Self {
        Self { flash_attention: !self.flash_attention, is_one_batch: true, ..self.clone() }
    }

    pub fn timed(&self, layout: u64) -> Self {
        Self { keeps_logits: false, layout, ..self.clone() }
    }
}

/// The rows before the first of a lone token: the prompt cold and warm, and the prefill.
pub const BATCHES: usize = 3;

#[derive(BorshDeserialize)]
enum Record {
    /// By its place in `Metric::ALL`.
    Stage(u8),
    Setting(String, String),
    Prompt {
        text: Vec<i32>,
        fed: Vec<i32>,
    },
    Row(Row),
    Cost(u8, u64),
    Refused(String),
    NoDevice(String),
}

/// The logits after one batch.
#[derive(Clone, Default, BorshDeserialize)]
pub struct Row {
    pub likeliest: i32,
    pub digest: u64,
    /// Empty in a timed run, and after the first few dozen rows. Bytes, since borsh refuses NaN.
    pub logits: Vec<u8>,
}

#[derive(Default)]
pub struct Run {
    pub settings: BTreeMap<String, String>,
    /// The probe's text, as this side tokenises it.
    pub text: Vec<i32>,
    prompt: Vec<i32>,
    pub rows: Vec<Row>,
    /// Nanoseconds or bytes, in the order of `Metric::ALL`.
    pub costs: [u64; Metric::ALL.len()],
    pub mishap: Option<Mishap>,
    pub elapsed: Duration,
}

/// Why a run did not reach its end.
#[derive(Clone)]
pub struct Mishap {
    pub stage: &'static str,
    pub outcome: String,
    pub log: String,
}

impl Run {
    pub fn of(side: &Executable, script: &Script, cpu_limit: Duration) -> Result<Self> {
        let (mut probe, started) = (Probe::new(side), Instant::now());
        let reply = probe.ask(&Request::new(script, cpu_limit))?;
        let (mut run, mut stage) = (Self { elapsed: started.elapsed(), ..Self::default() }, Metric::Load);
        let mut outcome = (reply.ending != Ending::Returned).then(|| reply.ending.describe());
        let unknown = || Error::Probe("it names an unknown metric".into());
        for record in reply.records()? {
            match record {
                Record::Stage(place) => stage = *Metric::ALL.get(usize::from(place)).ok_or_else(unknown)?,
                Record::Setting(name, value) => _ = run.settings.insert(name, value),
                Record::Prompt { text, fed } => (run.text, run.prompt) = (text, fed),
                Record::Row(row) => run.rows.push(row),
                Record::Cost(place, amount) => *run.costs.get_mut(usize::from(place)).ok_or_else(unknown)? = amount,
                Record::Refused(what) => outcome = Some(what),
                Record::NoDevice(names) => {
                    return Err(Error::Usage(format!("--device: a side has no such device, but only {names}")));
                }
            }
        }
        // Memory is read last, just before everything is freed.
        let stage = if stage == Metric::PeakMemory { "unload" } else { stage.name() };
        run.mishap = outcome.map(|outcome| Mishap { stage, outcome, log: probe.log() });
        Ok(run)
    }

    pub fn repeats(&self, other: &Self) -> bool {
        self.rows.iter().map(|row| row.digest).eq(other.rows.iter().map(|row| row.digest))
    }
}
