//! One A/B: both sides' answers, and then the timed rounds.

use super::logits::{self, Agreement, Disagreement, MOST_BOUND};
use super::rounds::{self, Round};
use super::run::{Mishap, Run, Script};
use super::{Case, NAME};
use pinproof_core::{Budget, Difference, Outcome, Progress, Result, new_finding};
use pinproof_llama::{MODEL_HASH_VARIABLE, unusable_model};
use pinproof_reports::{COMPARISON, Class, Comparison, Measured, Observation, Signature, percent};
use pinproof_scratch::build::Executable;
use serde_json::json;
use std::collections::BTreeMap;
use std::time::{Duration, Instant};

/// The check of the findings about speed and memory.
pub const THRESHOLD: &str = "threshold";
const ROLES: [&str; 2] = ["base", "head"];
/// For a first run, of which nothing is known.
pub const FIRST_LIMIT: Duration = Duration::from_secs(3600);
/// Later runs get this many times what base's first one took, and the slack.
const PATIENCE: u32 = 20;
const SLACK: Duration = Duration::from_secs(5);

pub struct Trial<'a> {
    pub sides: [&'a Executable; 2],
    pub case: &'a Case,
    pub budget: Budget,
    pub single_tree: bool,
    pub progress: &'a dyn Progress,
}

/// The inner error says why the sides were not compared.
type Step<T> = Result<std::result::Result<T, String>>;

/// What every round repeats.
struct Answers {
    script: Script,
    limit: Duration,
    runs: [Run; 2],
}

pub fn variable(side: &Executable, name: &str) -> Option<String> {
    side.environment.iter().find(|(own, _)| own == name).map(|(_, value)| value.to_string_lossy().into_owned())
}

impl Trial<'_> {
    pub fn run(&self) -> Result<Outcome> {
        let mut outcome = Outcome::default();
        let compared = match self.answer(&mut outcome)? {
            Ok(answers) => self.time(&answers, &mut outcome)?,
            Err(failure) => Err(failure),
        };
        outcome.failure = compared.err();
        Ok(outcome)
    }

    fn has_generated_model(&self) -> bool {
        !self.sides[0].arguments.is_empty()
    }

    fn model_hash(&self) -> String {
        variable(self.sides[0], MODEL_HASH_VARIABLE).unwrap_or_default()
    }

    fn answer(&self, outcome: &mut Outcome) -> Step<Answers> {
        let workload = &self.case.timing.workload;
        if let Some(declared) = workload.model_sha256.as_ref().filter(|declared| **declared != self.model_hash()) {
            return Ok(Err(format!(
                "pinproof.toml asks for the model whose SHA-256 is {declared}; pass that as --model"
            )));
        }
        self.progress.stage(&format!("{NAME}: comparing tokens and logits"), 0);
        let mut script = Script::answering(workload, variable(self.sides[0], "PINPROOF_DEVICE").is_none());
        let mut limit = if self.has_generated_model() { FIRST_LIMIT / 20 } else { FIRST_LIMIT };
        let base = Run::of(self.sides[0], &script, limit)?;
        if base.mishap.is_none() {
            (script, limit) = (script.following(&base), SLACK + base.elapsed * PATIENCE * workload.threads);
        }
        let runs = [base, Run::of(self.sides[1], &script, limit)?];
        if let ([Some(_), Some(own)], false) = (runs.each_ref().map(|run| &run.mishap), self.has_generated_model()) {
            return Err(unusable_model(&format!("{}\nit {}", own.log, own.outcome)));
        }
        if let Some(failure) = self.obstacle(runs.each_ref(), &runs[0], outcome) {
            return Ok(Err(failure));
        }

        let [base, head] = self.sides.map(|side| Run::of(side, &script.rearranged(), limit));
        let rearranged = [base?, head?];
        let mishaps = rearranged.each_ref().map(|run| run.mishap.as_ref());
        if mishaps.iter().flatten().count() == 1 {
            self.report_mishap(mishaps, Some("one batch, with the other kind of attention"), outcome);
        }
        if mishaps[0].is_some() {
            outcome.caveats.push("base cannot compute the logits in another order, so their bound is the least".into());
        }
        let agreement =
            Agreement::of(runs.each_ref(), rearranged.each_ref().map(|run| run.mishap.is_none().then_some(run)));
        let Agreement { distance, bound, own, .. } = agreement;
        let finite = |value: f64| value.min(f32::MAX.into());
        let agreeing = runs[0].rows.iter().zip(&runs[1].rows).filter(|(base, head)| base.likeliest == head.likeliest);
        outcome.counts.insert("tokens compared".into(), runs[0].rows.len() as u64);
        outcome.counts.insert("tokens that agree".into(), agreeing.count() as u64);
        let measured = json!({ "distance": finite(distance), "bound": bound, "rounding": own.map(finite) });
        outcome.measurements.insert("logits".into(), measured);
        for disagreement in [logits::of_tokenizers(runs.each_ref()), agreement.disagreement()].into_iter().flatten() {
            self.report(disagreement, outcome);
        }
        Ok(failed_canary(&runs[0], &agreement).map_or(Ok(Answers { script, limit, runs }), Err))
    }

    fn time(&self, answers: &Answers, outcome: &mut Outcome) -> Step<()> {
        let (mut random, started) = (fastrand::Rng::with_seed(self.case.seed), Instant::now());
        let (mut rounds, mut unrepeated) = (Vec::<Round>::new(), [0; 2]);
        let planned = self.budget.cases.unwrap_or(rounds::USUAL_ROUNDS);
        self.progress.stage(&format!("{NAME}: timing"), planned);
        while rounds::wants_more(&rounds, started.elapsed(), self.budget, &self.case.timing) {
            let (script, first) = (answers.script.timed(random.u64(..)), random.usize(..2));
            let run = |side: usize| Run::of(self.sides[side], &script, answers.limit);
            let mut runs = [run(first)?, run(1 - first)?];
            runs.rotate_left(first);
            if let Some(failure) = self.obstacle(runs.each_ref(), &answers.runs[0], outcome) {
                return Ok(Err(failure));
            }
            (0..2).for_each(|side| unrepeated[side] += u64::from(!runs[side].repeats(&answers.runs[side])));
            rounds.push(runs.map(|run| run.costs));
            self.progress.reached(rounds.len() as u64, planned.max(rounds.len() as u64 + 1));
        }
        outcome.cases = rounds.len() as u64;
        self.report_instability(unrepeated, outcome);

        let metrics = rounds::measure(&rounds, &self.case.timing);
        metrics.iter().filter(|measured| measured.is_beyond()).for_each(|slow| self.report(slowdown(slow), outcome));
        let undecided = metrics.iter().filter(|measured| measured.is_undecided());
        let undecided = Vec::from_iter(undecided.map(|measured| measured.metric.name())).join(", ");
        if metrics.iter().any(|measured| measured.interval.is_none()) {
            outcome.caveats.push("the rounds are too few for an interval".into());
        }
        let settings = self.settings(&answers.runs[0]);
        let comparison = Comparison { settings, rounds: outcome.cases, confidence: rounds::CONFIDENCE, metrics };
        outcome.measurements.insert(COMPARISON.into(), serde_json::to_value(comparison)?);
        let advice = "give it more rounds with --cases, or a quieter machine";
        Ok(match &*undecided {
            "" => Ok(()),
            names => {
                Err(format!("the interval is too wide to tell whether head keeps the threshold of {names}; {advice}"))
            }
        })
    }

    /// Why these runs cannot be compared with each other and with base's first, if so.
    fn obstacle(&self, runs: [&Run; 2], first: &Run, outcome: &mut Outcome) -> Option<String> {
        let mishaps = runs.map(|run| run.mishap.as_ref());
        if let Some((role, own)) = ROLES.iter().zip(mishaps).rev().find_map(|(role, own)| Some((role, own?))) {
            self.report_mishap(mishaps, None, outcome);
            return Some(format!("the sides were not timed, since {role} {} in {}", own.outcome, own.stage));
        }
        ROLES.iter().zip(runs).find_map(|(role, run)| {
            let (name, own) = run.settings.iter().find(|(name, own)| first.settings.get(*name) != Some(own))?;
            let usual = first.settings.get(name).map_or("none", String::as_str);
            Some(format!(
                "unlike runs are not compared: for {name}, base first had `{usual}`, and then {role} had `{own}`"
            ))
        })
    }

    fn report_mishap(&self, mishaps: [Option<&Mishap>; 2], site: Option<&str>, outcome: &mut Outcome) {
        let [base, head] = mishaps.map(|own| own.map_or("runs", |own| &own.outcome));
        let class = match mishaps.map(|own| own.is_some()) {
            _ if self.single_tree => Class::Regressed,
            _ if base == head => Class::Preexisting,
            [base, head] => Class::of_difference(base, head),
        };
        let site = site.or(mishaps[1].or(mishaps[0]).map(|own| own.stage)).unwrap_or_default();
        let observe = |(summary, own): (&str, Option<&Mishap>)| Observation {
            log: own.map(|own| own.log.clone()).unwrap_or_default(),
            ..Observation::new(summary, "")
        };
        let (signature, sides) = (Signature::new("ending", site, base, head), [(base, mishaps[0]), (head, mishaps[1])]);
        let title = format!("running the model: {site}");
        self.report(Disagreement { class, signature, title, sides: sides.map(observe) }, outcome);
    }

    /// `unrepeated` counts each side's rounds whose logits were not those of its first run.
    fn report_instability(&self, unrepeated: [u64; 2], outcome: &mut Outcome) {
        if unrepeated != [0; 2] {
            let [base, head] = unrepeated.map(|count| if count > 0 { "varies" } else { "repeats" });
            let sides = unrepeated.map(|count| Observation::new(format!("differs in {count} rounds"), ""));
            let (signature, title) = (Signature::new("logits", "repetition", base, head), "the same run again".into());
            self.report(Disagreement { class: Class::Unstable, signature, title, sides }, outcome);
            let base_unstable = unrepeated[0] > 0 && !self.single_tree;
            outcome.findings.last_mut().into_iter().for_each(|finding| finding.base_unstable = base_unstable);
        }
    }

    fn report(&self, Disagreement { class, signature, title, sides }: Disagreement, outcome: &mut Outcome) {
        outcome.findings.push(new_finding(NAME, title, Difference::new(signature, class, json!(self.case), sides)));
    }

    fn settings(&self, first: &Run) -> BTreeMap<String, String> {
        let workload = &self.case.timing.workload;
        let (prompt, prefill, decode) = (workload.prompt_tokens, workload.prefill_tokens, workload.decode_tokens);
        let asked = [
            ("model", if self.has_generated_model() { "generated" } else { "the user's" }.into()),
            ("model SHA-256", self.model_hash()),
            ("flash attention", workload.flash_attention.to_string()),
            ("tokens", format!("{prompt} of prompt, {prefill} of prefill, {decode} decoded")),
        ];
        first.settings.clone().into_iter().chain(asked.map(|(name, value)| (name.into(), value))).collect()
    }
}

/// Logits that nothing moves, or that rounding upsets, would agree whatever head does.
fn failed_canary(base: &Run, agreement: &Agreement) -> Option<String> {
    let moved = base.rows.chunks(1).map(|row| logits::distance(&base.rows[..1], row)).fold(0.0, f64::max);
    let flaw = match () {
        () if agreement.own[0] > MOST_BOUND => "base must give about the same logits in one batch as step by step",
        () if moved <= agreement.bound => "base must give other logits after other tokens",
        () => return None,
    };
    Some(format!("a case with a known answer went wrong: {flaw}"))
}

fn slowdown(measured: &Measured) -> Disagreement {
    let ([base, head], name) = (measured.medians(), measured.metric.name());
    let most = percent(measured.threshold.unwrap_or_default());
    Disagreement {
        class: Class::Regressed,
        signature: Signature::new(THRESHOLD, name, "sets the cost", "beyond the threshold"),
        title: format!("{name}: {}, beyond {most}", measured.range()),
        sides: [base, head].map(|median| Observation::new(median, "")),
    }
}
