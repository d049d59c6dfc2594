//! The end of a night: its evidence is held against the memory, and the memory moves on.

use super::Night;
use super::memory::{Cause, Memory};
use super::reckon::{Reckoned, Reckoning, is_same};
use super::tonight::Tonight;
use crate::acceptance::Acceptances;
use crate::bisect::{Bisected, bisect_file};
use crate::finding_file::FindingFile;
use crate::output::{Output, Written};
use crate::{Context, Result, rerun};
use pinproof_core::HEAD_FAILS_CANARY;
use pinproof_reports::{Class, Delta, Earlier, Evidence, Finding, Former, Novelty, Side, SuiteReport, SuiteStatus};

/// Each search may build several commits. A bump has dozens of causes, and `bisect` can do the rest.
const MOST_BISECTED: usize = 10;

impl Night {
    /// The evidence is written before the memory, so a run that dies in between reports its causes again.
    pub fn close(&self, context: &Context, mut evidence: Evidence, output: &Output) -> Result<Written> {
        let Self { state, memory, tonight } = self;
        let acceptances = Acceptances::load()?;
        context.progress.stage("replaying what earlier nights have reported", 0);
        let replay = |base: Option<&Side>, head: &Side, findings: &[&Finding]| {
            let replayed = findings.first().and_then(|first| {
                let file =
                    FindingFile { base: base.cloned(), head: head.clone(), ..FindingFile::new(&evidence, first) };
                rerun::as_recorded(context, &file, None, |rerun, sides| rerun.each_on(sides, findings)).ok()
            });
            replayed.map_or_else(|| vec![None; findings.len()], |all| all.into_iter().map(|one| one.ok()).collect())
        };
        let acceptance_of = |id: &str| acceptances.of(id);
        let reckoning =
            Reckoning { memory, tonight, exact: evidence.exact, acceptance_of: &acceptance_of, replay: &replay };
        let mut reckoned = reckoning.of_night(&evidence);
        name_commits(context, &evidence, &mut reckoned.findings);

        let after = advance(memory, tonight, &mut evidence, reckoned, &state.memory_before().display().to_string());
        let written = output.write(evidence)?;
        state.advance(memory, after).map(|()| written)
    }
}

fn name_commits(context: &Context, evidence: &Evidence, findings: &mut [Finding]) {
    let is_news = |finding: &&mut Finding| finding.novelty().is_some_and(|novelty| novelty != Novelty::Known);
    for (place, finding) in findings.iter_mut().filter(is_news).enumerate() {
        let file = FindingFile::new(evidence, finding);
        let remembered = finding.remembered.as_mut().expect("it has a novelty");
        let found = match () {
            () if file.base.is_none() => Err("there was no earlier tree to compare with".into()),
            () if finding.class == Class::Unstable => Err("it does not repeat".into()),
            () if place >= MOST_BISECTED => Err(format!("`pinproof bisect {}` looks for it", finding.id)),
            () => bisect_file(context, file, None).map_err(|cause| cause.to_string()),
        };
        (remembered.commit, remembered.origin) = match found {
            Ok(Bisected { commit: Some(commit), .. }) => (Some(commit.id.clone()), commit.to_string()),
            Ok(Bisected { uncommitted: true, .. }) => (None, "none; it comes from edits that are not committed".into()),
            Ok(Bisected { candidates, .. }) => {
                let ids = Vec::from_iter(candidates.iter().map(|commit| format!("{:.12}", commit.id)));
                (None, format!("one of {}; the others could not be tried", ids.join(", ")))
            }
            Err(cause) => (None, format!("not known: {cause}")),
        };
    }
}

/// Puts the night into its evidence, and returns the memory for the next. `file` is where `memory` will be kept.
pub fn advance(memory: &Memory, tonight: &Tonight, evidence: &mut Evidence, night: Reckoned, file: &str) -> Memory {
    let Reckoned { findings, standing, unchecked, mut gone, caveats } = night;
    for suite in &mut evidence.suites {
        suite.caveats.extend(caveats.iter().filter(|(own, _)| *own == suite.name).map(|(_, caveat)| caveat.clone()));
        suite.findings = findings.iter().filter(|finding| finding.suite == suite.name).count();
    }
    evidence.findings = findings;
    // A night is about causes. Most days of a branch change only code that no suite sees, and that is listed.
    (evidence.change_unexamined, evidence.out_of_sight) = (false, Vec::new());
    evidence.judge();

    let ids = |is_known: bool| {
        let is_wanted =
            move |own: &&Finding| own.novelty().is_some_and(|novelty| (novelty == Novelty::Known) == is_known);
        evidence.findings.iter().filter(is_wanted)
    };
    let news = ids(false).filter_map(|finding| {
        let remembered = finding.remembered.clone()?;
        let suite = evidence.suites.iter().find(|suite| suite.name == finding.suite);
        let inputs =
            suite.filter(|_| tonight.base.is_some() && is_same(remembered.base.as_ref(), tonight.base.as_ref()));
        Some(Cause {
            base_inputs: inputs.and_then(|suite| Some(suite.input_hashes.as_ref()?.base.clone())),
            remembered,
            finding: Finding { remembered: None, ..finding.clone() },
        })
    });
    let told = |causes: &[Cause]| causes.iter().map(|cause| Former::from(&cause.finding)).collect();
    let (not_checked, mut causes) = (told(&unchecked), [standing, unchecked].concat());
    for new in news {
        // It has grown worse against the same tree.
        causes.retain(|old| old.finding.id != new.finding.id || !is_same(old.base(), new.base()));
        causes.push(new);
    }
    let is_open = |id: &String| causes.iter().any(|cause| cause.finding.id == *id);
    gone.retain(|cause| !is_open(&cause.finding.id));
    let [new, unchanged] = [false, true].map(|is_known| ids(is_known).map(|finding| finding.id.clone()).collect());
    let since = memory.last_night.clone();
    evidence.delta = since.map(|since| Delta {
        since: Earlier { file: file.into(), ..since },
        new,
        unchanged,
        gone: told(&gone),
        unchecked: not_checked,
    });

    let is_sound = can_serve_as_base(evidence);
    let (base, head) = (tonight.base.clone(), tonight.head.clone());
    // A base that the user names starts the line anew.
    let origin = memory.origin.clone().filter(|_| tonight.follows).or(base.clone()).unwrap_or(head.clone());
    Memory {
        head: if is_sound { Some(head.clone()) } else { memory.head.clone().or(base.clone()) },
        origin: if is_sound { Some(origin) } else { memory.origin.clone().or(base.clone()) },
        last_night: Some(Earlier { file: String::new(), verdict: evidence.verdict, base, head }),
        gone: memory
            .gone
            .iter()
            .chain(gone.iter().map(|cause| &cause.finding.id))
            .filter(|id| !is_open(id))
            .cloned()
            .collect(),
        causes,
        ..memory.clone()
    }
}

/// A suite fails if base gets a canary wrong or does not repeat itself. With such a head for a base, every later
/// night would fail, that of the fix too.
fn can_serve_as_base(evidence: &Evidence) -> bool {
    let is_sound =
        |suite: &SuiteReport| suite.status != SuiteStatus::Failed && !suite.features.contains_key(HEAD_FAILS_CANARY);
    let is_erratic = |finding: &Finding| finding.class == Class::Unstable && !finding.base_unstable;
    let has_run = evidence.suites.iter().any(|suite| suite.status == SuiteStatus::Ran);
    has_run && evidence.suites.iter().all(is_sound) && !evidence.findings.iter().any(is_erratic)
}
