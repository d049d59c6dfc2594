//! Trying a probe that is built from an edited copy: the cases run in order until one kills.

use super::duel::{self, Duel, Known, Pair};
use super::{Budget, FURTHER};
use crate::{Fate, Files, Language, Result};
use pinproof_core::probe::Probe;
use pinproof_core::{Sample, Samples};
use pinproof_scratch::build::Executable;
use std::sync::{Arc, Mutex};

const BATCH: u64 = 2000;

type Batch = Arc<Vec<Known>>;

/// The cases, with the unchanged code's replies. Those are asked for once, and only as far as a mutant lives.
pub struct Expected<'a> {
    samples: &'a dyn Samples,
    /// The planned cases, the corpus, and then the further ones.
    batches: Vec<(Part, Mutex<Option<Batch>>)>,
    corpus: Vec<Sample>,
}

enum Part {
    Planned(std::ops::Range<u64>),
    Corpus,
    Further(std::ops::Range<u64>),
}

struct Two<'a> {
    unchanged: &'a mut Probe,
    mutated: Probe,
}

impl Pair for Two<'_> {
    fn mutated(&mut self, is_alone: bool) -> Result<&mut Probe> {
        // One that is slow to start is kept for all but the confirmation.
        if is_alone && self.mutated.is_slow_to_start() || self.mutated.refresh(is_alone).is_err() {
            self.mutated = self.mutated.clone();
            self.mutated.refresh(is_alone)?;
        }
        Ok(&mut self.mutated)
    }

    fn unchanged(&mut self, is_patient: bool) -> Result<&mut Probe> {
        self.unchanged.refresh(is_patient)?;
        Ok(self.unchanged)
    }
}

impl<'a> Expected<'a> {
    pub fn new(samples: &'a dyn Samples, budget: &Budget) -> Result<Self> {
        let cut =
            |start: u64, end: u64| (start..end).step_by(BATCH as usize).map(move |first| first..end.min(first + BATCH));
        let planned = samples.planned();
        let further = cut(planned, planned + FURTHER * samples.generated()).filter(|_| budget.search.is_some());
        let parts = cut(0, planned).map(Part::Planned).chain([Part::Corpus]).chain(further.map(Part::Further));
        let corpus = budget.corpus.iter().map(|case| samples.given(case)).collect::<pinproof_core::Result<_>>()?;
        Ok(Self { samples, batches: parts.map(|part| (part, Mutex::default())).collect(), corpus })
    }

    fn known(&self, place: usize, unchanged: &mut Probe) -> Result<Batch> {
        let (part, known) = &self.batches[place];
        let mut known = known.lock().expect("no panics under the lock");
        if known.is_none() {
            let samples = match part {
                Part::Planned(indices) | Part::Further(indices) => {
                    indices.clone().map(|index| self.samples.numbered(index)).collect()
                }
                Part::Corpus => self.corpus.clone(),
            };
            let mut replies = Vec::new();
            for batch in samples.chunks(200) {
                unchanged.refresh(false)?;
                replies.extend(unchanged.ask_all(&Vec::from_iter(batch.iter().map(|sample| sample.request.clone())))?);
            }
            *known = Some(Arc::new(
                samples.into_iter().zip(replies).map(|(sample, reply)| Known { sample, reply }).collect(),
            ));
        }
        Ok(known.clone().expect("it was just set"))
    }

    pub fn fate(
        &self,
        suite: &str,
        unchanged: &mut Probe,
        mutated: &Executable,
        files: &Files,
        searches: bool,
    ) -> Result<Fate> {
        let mut mutated = Probe::new(mutated);
        if let Some(failure) = self.failure_to_start(unchanged, &mut mutated, files)? {
            return Ok(Fate::Unviable(failure));
        }
        let mut duel = Duel { suite, samples: self.samples, pair: Two { unchanged, mutated } };
        for (place, (part, _)) in self.batches.iter().enumerate() {
            let is_further = matches!(part, Part::Further(_));
            if is_further && !searches {
                break;
            }
            let cases = self.known(place, duel.pair.unchanged)?;
            if let Some((known, kill)) = duel.first_kill(&Vec::from_iter(cases.iter()))? {
                return Ok(Fate::Killed(if is_further { duel.found(&known.sample, kill)?.1 } else { kill }));
            }
        }
        Ok(Fate::Survived(None))
    }

    /// Where a language compiles as it starts, a build error shows as a probe that exits on every case.
    fn failure_to_start(&self, unchanged: &mut Probe, mutated: &mut Probe, files: &Files) -> Result<Option<String>> {
        if let Err(failure) = duel::answered(mutated.features())? {
            return Ok(Some(failure));
        }
        let is_script = |(path, text): (&String, &Vec<u8>)| Language::of(path, text).is_some_and(Language::is_script);
        if !mutated.is_slow_to_start() || files.iter().all(is_script) {
            return Ok(None);
        }
        let first = self.known(0, unchanged)?;
        for known in [first.first(), first.last()].into_iter().flatten() {
            if !duel::answered(mutated.ask(&known.sample.request))?.is_ok_and(|reply| reply.ending.is_fatal()) {
                return Ok(None);
            }
        }
        Ok(Some(format!("the probe does not start: {}", pinproof_process::telling_line(&mutated.log()))))
    }
}
