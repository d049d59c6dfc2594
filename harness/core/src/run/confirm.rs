//! From a group of differences to a finding: shrink an example, then see it again in fresh processes.

use super::bench::Bench;
use super::groups::{Cover, Example, Group};
use super::leads::is_fuzzed;
use super::tally::Cause;
use super::{Run, to_finding, to_json};
use crate::{Result, Shrinker, Suite, narrow};
use pinproof_reports::{Class, Finding};

/// A fuzzer leaves more to remove than a generator does.
const FUZZED_ATTEMPTS: u64 = 240;
pub const OTHERS_SHOWN: usize = 7;
/// What one exhausted limit costs, in shrink attempts.
const HANG_COST: u64 = 25;
/// A finding that does not block gets this fraction of the attempts.
const NOT_BLOCKING_DIVISOR: u64 = 4;

impl<S: Suite> Run<'_, S> {
    pub(super) fn confirm(&self, group: &Group<S::Case>) -> Result<Cause> {
        let (rank, examples) = group.worst(self.plan.exact);
        let (class, cover) = (rank.class, &rank.cover);
        self.benches.with(|bench| {
            let shrunk = self.shrink(bench, &examples[0], class, cover)?;
            let candidates: Vec<_> = [&shrunk].into_iter().chain(examples).collect();
            let mut finding = self.repeat(bench, &candidates, class)?;
            finding.count = group.count;
            finding.inputs = group.files.iter().cloned().collect();
            for Example { difference, .. } in group.examples().take(OTHERS_SHOWN) {
                let (title, base, head) =
                    (self.suite.title(&difference.case), &difference.base.summary, &difference.head.summary);
                let other = format!("{title}: {base} -> {head}");
                finding.others.extend((title != finding.title && !finding.others.contains(&other)).then_some(other));
            }
            let is_listed = self.plan.has_acceptance_of(&finding.id);
            finding.accepted = is_listed && rank.is_harmless;
            if is_listed && !finding.accepted {
                finding.note = Some("accepted before, but the sides now give something else".into());
            }
            let (unstable, drift) = (if finding.base_unstable { group.count } else { 0 }, group.drift().cloned());
            Ok(Cause { finding, rank: rank.clone(), listed: group.listed(), drift: drift.collect(), unstable })
        })
    }

    /// Keeps the signature, the class and the cover, so that the result still shows what blocks.
    fn shrink(
        &self,
        bench: &mut Bench<S>,
        example: &Example<S::Case>,
        class: Class,
        cover: &Cover,
    ) -> Result<Example<S::Case>> {
        let blocks = class.blocks(self.plan.exact);
        let shown_by = |bench: &mut Bench<S>, case: &S::Case| {
            let mut differences = bench.examine(case, None)?.differences.into_iter();
            let same = differences
                .find(|other| other.signature == example.difference.signature && self.class_of(other) == class);
            let Some(same) = same else { return Ok(None) };
            let is_kept = !blocks || bench.cover(&same, case)? == *cover;
            Result::Ok(is_kept.then(|| Example::new(self.suite, same, example.index)))
        };
        bench.refresh(false)?;
        let simpler = |best: &Example<S::Case>| {
            let with_case = |case| Example { difference: best.difference.clone().map_case(|_| case), ..*best };
            self.suite.simpler(&best.difference.case).into_iter().map(with_case).collect()
        };
        let mut best = narrow(example.clone(), simpler, |candidate| shown_by(bench, &candidate.difference.case))?;
        let (case, Some(tape)) = self.case(example.index) else { return Ok(best) };
        let (is_fuzzed, mut adopted) = (is_fuzzed(example.index), to_json(&case));
        let budget = self.suite.shrink_attempts(example.size) as u64 / if blocks { 1 } else { NOT_BLOCKING_DIVISOR };
        let budget = budget.max(if is_fuzzed { FUZZED_ATTEMPTS } else { 0 });
        let (mut shrinker, hangs_before, mut attempts) = (Shrinker::new(tape), bench.exhaustions(), 0);
        while attempts + (bench.exhaustions() - hangs_before) * HANG_COST < budget {
            let Some((case, tape)) = shrinker.propose(|values| {
                let mut choices = self.replaying(example.index, values);
                (self.suite.generate(&mut choices, &self.hints), choices.into_tape())
            }) else {
                break;
            };
            // Many of a fuzzer's choices have no effect, since another stands in their place.
            if is_fuzzed && to_json(&case) == adopted {
                shrinker.adopt(tape);
                continue;
            }
            attempts += 1;
            if let Some(simpler) = shown_by(bench, &case)? {
                shrinker.adopt(tape);
                adopted = to_json(&case);
                if simpler.size <= best.size {
                    best = simpler;
                }
            }
        }
        Ok(best)
    }

    /// The first candidate that shows again, alone or else after its batch. What never does is unstable.
    fn repeat(&self, bench: &mut Bench<S>, candidates: &[&Example<S::Case>], class: Class) -> Result<Finding> {
        let first = &candidates[0].difference;
        let is_hang = first.is_hang();
        // What both sides get wrong decides nothing, so it is not worth a long wait or a test of stability.
        let matters = class != Class::Preexisting && !self.suite.may_vary(&first.signature);
        let mut unstable_in_base = 0;
        for with_batch in [false, true] {
            for example in candidates {
                let case = &example.difference.case;
                let batch = self.batch_around(example.index).filter(|_| with_batch);
                let after: Vec<S::Case> = batch.map(|index| self.case(index).0).collect();
                // A hang that outlasts one long wait need not be waited out again at every step of its examination.
                let is_patient = matters
                    && !(is_hang && example.index >= self.inputs.len() as u64 && bench.outlasts_patience(case)?);
                let again = bench
                    .examine_afresh(case, &after, is_patient)?
                    .differences
                    .into_iter()
                    .find(|other| other.signature == first.signature);
                // Other processes gave the same before, and that has to do where more of them are slow to start.
                let has_repeated = again.as_ref().is_some_and(|again| again.results == example.difference.results);
                let tests_stability = matters && !is_hang && !(has_repeated && bench.is_slow_to_start());
                if tests_stability && !with_batch && !self.plan.single_tree && bench.is_unstable(0, case)? {
                    unstable_in_base += 1;
                } else if let Some(again) = again {
                    let class = if tests_stability && bench.is_unstable(1, case)? { Class::Unstable } else { class };
                    return Ok(Finding {
                        class,
                        after: after.iter().map(to_json).collect(),
                        ..to_finding(self.suite, &again)
                    });
                }
            }

            if unstable_in_base > 0 {
                break;
            }
        }
        // It was base that went wrong that once, however seldom it does.
        let base_unstable = unstable_in_base > 0 || (matters && class == Class::Fixed);
        let class = if matters { Class::Unstable } else { class };
        Ok(Finding { class, base_unstable, ..to_finding(self.suite, first) })
    }
}
