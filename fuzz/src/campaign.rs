//! Fuzzing one suite: start the workers, gather what they report, and hand that to the suite's usual run.

use crate::branches::{Branches, line_table};
use crate::job::{Job, Report};
use crate::shelf::is_worth_saving;
use crate::{BRANCHES, Feedback, OwnLines, WORKER_COMMAND};
use pinproof_core::{Budget, Check, Error, Explored, FEATURE, Outcome, Plan, Result, digest};
use pinproof_corpora::{Entry, Purpose, Store};
use pinproof_process::Group;
use pinproof_reports::{Class, Finding, Shard};
use pinproof_scratch::build::Executable;
use std::collections::BTreeSet;
use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::{Mutex, MutexGuard};
use std::time::{Duration, Instant};
use tempfile::TempDir;

/// The name of a measurement: what the workers and their probes used.
pub const CPU_SECONDS: &str = "cpu seconds of fuzzing";
/// A run proves nothing if we failed on more than one case in this many.
const FAILURES_ONE_IN: u64 = 100;

/// It outlives a run that ends because a probe has to be built wider, and the next goes on from there.
pub struct Campaign {
    store: Store,
    seed: u64,
    workers: usize,
    time_left: Duration,
    /// Of base and of head. The search aims at them.
    pub own_lines: [OwnLines; 2],
    folder: Option<TempDir>,
    gathered: Mutex<Gathered>,
}

#[derive(Default)]
struct Gathered {
    all: Report,
    branches: BTreeSet<usize>,
    started_workers: u64,
}

impl Gathered {
    fn add(&mut self, report: Report) {
        let all = &mut self.all;
        all.explored.merge(report.explored);
        all.searched += report.searched;
        all.failures += report.failures;
        all.unjudged = all.unjudged.take().or(report.unjudged);
        all.first_failure = all.first_failure.take().or(report.first_failure);
        all.store_failure = all.store_failure.take().or(report.store_failure);
        all.unbuilt = all.unbuilt.take().or(report.unbuilt);
        all.cpu = Some(all.cpu.unwrap_or_default() + report.cpu.unwrap_or_default());
        self.branches.extend(report.branches);
    }
}

impl Campaign {
    /// The workers search for `time`. Shrinking and confirming come after that.
    pub fn new(store: Store, seed: u64, workers: usize, time: Duration) -> Self {
        Self {
            store,
            seed,
            workers,
            time_left: time,
            own_lines: Default::default(),
            folder: None,
            gathered: Mutex::default(),
        }
    }

    fn gathered(&self) -> MutexGuard<'_, Gathered> {
        self.gathered.lock().expect("no panics under the lock")
    }

    pub fn run(&mut self, check: &dyn Check, plan: &Plan) -> Result<Outcome> {
        // A set-up that is broken must not cost the night, and the usual run says what is wrong with it.
        let is_sound = check.samples(plan)?.failed_canary()?.is_none();
        let head = (is_sound && !self.time_left.is_zero()).then(|| self.search(check, plan)).transpose()?;
        let mut gathered = self.gathered();
        if let Some((program, symbol)) = gathered.all.unbuilt.take() {
            // The wider probe numbers its branches anew.
            gathered.branches.clear();
            return Err(Error::Unbuilt { program, symbol });
        }
        let Gathered { all, branches, .. } = &mut *gathered;
        // Every shard replays all the given cases, since each may see another state of the corpus.
        let budget = Budget { cases: Some(0), time: None, shard: plan.budget.shard.map(|_| Shard::ALL) };
        let mut outcome = check.run(&Plan { explored: Some(&all.explored), budget, ..*plan })?;
        for finding in outcome.findings.iter().filter(|finding| is_lasting(finding)) {
            let saved = self.store.save(
                check.name(),
                Purpose::Regression,
                &Entry { case: finding.case.clone(), choices: None },
            );
            all.store_failure = all.store_failure.take().or(saved.err().map(|cause| cause.to_string()));
        }
        if let Some(head) = head.filter(|_| plan.budget.shard.is_none_or(Shard::is_first)) {
            let files = Branches::of(&head, &line_table(&head)?)?.by_file(|branch| branches.contains(&branch));
            let totals = [0, 1].map(|column| files.values().map(|counts| counts[column]).sum::<u64>());
            outcome
                .caveats
                .push(format!("it reached {} of the {} branches in the code under test", totals[0], totals[1]));
            if totals[0] == 0 {
                outcome
                    .failure
                    .get_or_insert("no case reached instrumented code; fuzzing needs the subject's sources".into());
            }
            outcome.measurements.insert(BRANCHES.into(), serde_json::to_value(files)?);
        }
        outcome.measurements.insert(CPU_SECONDS.into(), all.cpu.unwrap_or_default().as_secs_f64().into());
        qualify(&mut outcome, all);
        Ok(outcome)
    }

    /// Returns one worker's head, whose feedback tells where the branches are.
    fn search(&mut self, check: &dyn Check, plan: &Plan) -> Result<Executable> {
        let folder = self.folder.take().map_or_else(|| tempfile::tempdir_in(&plan.sides[1].folder), Ok)?;
        let folder = std::path::absolute(self.folder.insert(folder).path())?;
        std::fs::create_dir_all(folder.join("inputs"))?;
        let attach = |worker: usize, side: usize| {
            Feedback::attach(&plan.sides[side], &folder.join(format!("feedback-{worker}-{side}")))
        };
        let sides =
            (0..self.workers).map(|worker| Ok([attach(worker, 0)?, attach(worker, 1)?])).collect::<Result<Vec<_>>>()?;
        plan.progress.stage(&format!("{}: fuzzing, in seconds", check.name()), self.time_left.as_secs());
        let (started, this, folder) = (Instant::now(), &*self, &folder);
        let ended = std::thread::scope(|scope| {
            let supervise =
                |(place, sides)| scope.spawn(move || this.supervise(check, plan, sides, folder, started, place == 0));
            let threads = Vec::from_iter(sides.iter().enumerate().map(supervise));
            threads.into_iter().try_for_each(|thread| thread.join().expect("supervising does not panic"))
        });
        self.time_left = self.time_left.saturating_sub(started.elapsed());
        ended.map(|()| sides[0][1].clone())
    }

    /// Keeps one worker running until the time is over.
    fn supervise(
        &self,
        check: &dyn Check,
        plan: &Plan,
        sides: &[Executable; 2],
        folder: &Path,
        started: Instant,
        tidies: bool,
    ) -> Result<()> {
        let mut cases = plan.budget.cases.map_or(u64::MAX, |cases| cases.div_ceil(self.workers as u64));
        while let Some(time) = self.time_left.checked_sub(started.elapsed()) {
            let number = {
                let mut gathered = self.gathered();
                gathered.started_workers += 1;
                gathered.started_workers
            };
            let job = Job {
                suite: check.name().into(),
                sides: sides.clone(),
                single_tree: plan.single_tree,
                exact: plan.exact,
                constants: plan.constants.to_vec(),
                own_lines: self.own_lines.clone(),
                ops: plan.ops.to_vec(),
                accepted: plan.accepted.to_vec(),
                seed: digest(&(self.seed, number)),
                time,
                cases,
                inputs: folder.join("inputs"),
                store: std::path::absolute(self.store.folder())?,
                tidies,
            };
            let show_progress = || plan.progress.reached(started.elapsed().as_secs(), self.time_left.as_secs());
            match self.attend(&job, folder, show_progress)? {
                Ok(()) => break,
                // The suite has failed, and the next worker may well meet the same case.
                Err(_) if self.gathered().all.unjudged.is_some() => break,
                Err((0, cause)) => return Err(Error::Probe(format!("a worker ran no case: {cause}"))),
                Err((ran, cause)) => {
                    cases = cases.saturating_sub(ran);
                    let first_failure = Some(format!("a worker was replaced: {cause}"));
                    self.gathered().add(Report { failures: 1, first_failure, ..Report::default() });
                }
            }
        }
        Ok(())
    }

    /// Runs one worker. If it dies, gives the cases that it ran and why.
    fn attend(&self, job: &Job, folder: &Path, on_report: impl Fn()) -> Result<std::result::Result<(), (u64, String)>> {
        let log = tempfile::NamedTempFile::new_in(folder)?;
        // Not by its path, where a night may find another version.
        let mut command = Command::new("/proc/self/exe");
        command
            .arg(WORKER_COMMAND)
            .current_dir(folder)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(log.reopen()?);
        let mut worker = Group::spawn(&mut command)?;
        let (Some(mut input), Some(output), _) = worker.take_pipes() else { unreachable!("both were asked for") };
        input.write_all(&serde_json::to_vec(job)?)?;
        drop(input);
        let (mut ran, mut is_judging_difference) = (0, false);
        for report in BufReader::new(output).lines().map_while(|line| serde_json::from_str::<Report>(&line.ok()?).ok())
        {
            let (is_last, mut gathered) = (report.cpu.is_some(), self.gathered());
            ran += report.searched;
            is_judging_difference = report.is_judging_difference;
            gathered.add(report);
            on_report();
            if is_last || gathered.all.unbuilt.is_some() {
                return Ok(Ok(()));
            }
        }
        let status = worker.stop_after(Duration::from_secs(1))?;
        let log = String::from_utf8_lossy(&std::fs::read(log.path())?).into_owned();
        let cause = format!("{} ({status})", pinproof_process::telling_line(&log));
        self.gathered().add(Report { unjudged: is_judging_difference.then(|| cause.clone()), ..Report::default() });
        Ok(Err((ran, cause)))
    }
}

/// Whether a finding's case shows it by itself, in any later run.
fn is_lasting(finding: &Finding) -> bool {
    let is_alone = finding.after.is_empty() && finding.class != Class::Unstable;
    is_alone && finding.signature.check != FEATURE && is_worth_saving(&finding.signature)
}

/// Says what the workers could not do.
fn qualify(outcome: &mut Outcome, report: &Report) {
    let Report { explored, searched, failures, first_failure, unjudged, store_failure, .. } = report;
    let unjudged =
        unjudged.as_ref().map(|cause| format!("the sides differ on a case that could not be judged: {cause}"));
    // It comes first, since a worker that dies early leaves no cases or branches either.
    outcome.failure = unjudged.or(outcome.failure.take());
    let Explored { cases, passed_over, .. } = explored;
    let failed =
        first_failure.as_ref().map(|first| format!("pinproof failed on {failures} of the cases, first with: {first}"));
    if failures * FAILURES_ONE_IN > *cases {
        outcome.failure = outcome.failure.take().or(failed);
    } else {
        outcome.caveats.extend(failed);
    }
    outcome.caveats.extend((*passed_over > 0).then(|| {
        format!("{passed_over} more cases differ and reached nothing new; there was no time to examine them")
    }));
    outcome.caveats.extend(store_failure.as_ref().map(|cause| format!("some cases could not be saved: {cause}")));
    if *searched == 0 {
        outcome.failure.get_or_insert("the time was over before any new case had run; give it more with --time".into());
    }
}
