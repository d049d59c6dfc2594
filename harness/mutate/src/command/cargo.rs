//! `cargo test`, taken apart: its test programs are started directly, and only for the tests that a mutant changes.

use super::control::{self, Rig};
use super::lane::Lane;
use super::verdict::{self, UNBOUNDED};
use crate::board::{self, Board, Marks, Seen};
use crate::hooks::TestRun;
use crate::lab::Trial;
use crate::{Error, Fate, Kill, Result, workers};
use pinproof_process::{Ended, Family, Limits, Usage, confined};
use std::collections::BTreeSet;
use std::path::Path;
use std::sync::{Mutex, RwLock};
use std::time::Duration;

const BATCH: usize = 24;
const TRIED_ALONE: usize = 2;
const TRIED_TOGETHER: usize = 64;
const QUICK: Duration = Duration::from_millis(100);

/// Whether the command does nothing but run cargo's tests.
pub fn is_plain(command: &str) -> bool {
    let words = shlex::split(command)
        .filter(|_| !command.contains([';', '&', '|', '$', '`', '<', '>', '(', '\n']))
        .unwrap_or_default();
    let mut words = words.iter().map(String::as_str).filter(|word| !word.starts_with(['+', '-']));
    words.next() == Some("cargo") && matches!(words.next(), Some("test" | "t"))
}

/// One test, or a whole program whose tests cannot be run one by one.
#[derive(Clone, Copy)]
struct Test<'a> {
    run: &'a TestRun,
    name: Option<&'a str>,
}

pub struct Traced<'a> {
    test: Test<'a>,
    usage: Usage,
    marks: Marks,
    /// A test may not bear to run beside itself, so its second run has it alone.
    turn: RwLock<()>,
}

struct Runner {
    board: Board,
    family: Family,
}

/// The arguments that have a program run just these tests.
fn only<'a>(run: &'a TestRun, names: &[&'a str]) -> Vec<&'a str> {
    let kept = run.arguments.iter().map(String::as_str).filter(|word| word.ends_with("-ignored"));
    kept.chain(["--exact", "--test-threads=1"]).chain(names.iter().copied()).collect()
}

impl Runner {
    fn start(&self, run: &TestRun, arguments: &[&str], most: &Usage) -> Result<Ended> {
        let mut command = confined(&run.program, Limits { cpu_seconds: None });
        command
            .args(arguments)
            .envs(run.environment.iter().cloned())
            .env(board::VARIABLE, &self.board.path)
            .current_dir(&run.folder);
        Ok(self.family.run(command, most)?)
    }

    fn run(&self, test: Test, most: &Usage) -> Result<Option<Kill>> {
        self.measure(test, most).map(|(kill, _)| kill)
    }

    fn measure(&self, Test { run, name }: Test, most: &Usage) -> Result<(Option<Kill>, Usage)> {
        let arguments =
            name.map_or_else(|| run.arguments.iter().map(String::as_str).collect(), |name| only(run, &[name]));
        let ended = self.start(run, &arguments, most)?;
        let title = || match name.map(String::from).or_else(|| verdict::failed_test(&ended.output)) {
            Some(name) if run.is_doctest => format!("the doctest at {name}"),
            Some(name) => name,
            None if run.is_doctest => "a doctest".into(),
            None => run
                .program
                .file_name()
                .unwrap_or_default()
                .to_string_lossy()
                .split('-')
                .next()
                .unwrap_or_default()
                .into(),
        };
        Ok((verdict::kill(&ended, run.succeeded, title), ended.usage))
    }

    /// `None` if the program is not made with Rust's test harness.
    fn list(&self, run: &TestRun) -> Result<Option<Vec<String>>> {
        if run.is_doctest {
            return Ok(None);
        }
        let arguments: Vec<&str> = run.arguments.iter().map(String::as_str).chain(["--list"]).collect();
        let listing = self.start(run, &arguments, &UNBOUNDED)?;
        let names: Vec<&str> = listing.output.lines().filter_map(|line| line.strip_suffix(": test")).collect();
        // A long list may have lost its middle.
        let is_whole = listing
            .output
            .lines()
            .all(|line| line.is_empty() || line.ends_with(": test") || line.contains("benchmark"))
            && listing.output.len() < 256 << 10;
        Ok((is_whole
            && listing.status.is_ok_and(|status| status.success())
            && (!names.is_empty() || listing.output.contains("0 tests")))
        .then(|| names.into_iter().map(String::from).collect()))
    }

    /// `None` if it does not pass.
    fn trace<'a>(&self, test: Test<'a>) -> Result<Option<Traced<'a>>> {
        self.board.watch_all()?;
        let (kill, usage) = self.measure(test, &UNBOUNDED)?;
        let marks = self.board.read()?;
        Ok(kill.is_none().then(|| Traced { test, usage, marks, turn: RwLock::new(()) }))
    }
}

/// Settles the mutants that `select` picks, given how much the tests saw of each. False if the tests only pass under cargo.
pub fn settle(
    lane: &mut Lane,
    folder: &Path,
    select: impl FnOnce(&dyn Fn(usize) -> Seen) -> Result<Vec<usize>>,
    trial: &Trial,
) -> Result<bool> {
    let mut runs = lane.hooks.take_tests();
    if runs.is_empty() {
        return Ok(false);
    }
    runs.sort_by_key(|run| run.is_doctest);
    let runner = |_| Ok(Runner { board: Board::new(folder, trial.mutants.len())?, family: Family::default() });
    let mut runners = (0..rayon::current_num_threads()).map(runner).collect::<Result<Vec<_>>>()?;
    let lists = workers::each(&mut runners, &runs, |runner, run| runner.list(run))?;
    let mut tests = Vec::new();
    for (run, names) in runs.iter().zip(&lists) {
        match names {
            Some(names) => tests.extend(names.iter().map(|name| Test { run, name: Some(name) })),
            None => tests.push(Test { run, name: None }),
        }
    }
    let alone = workers::each(&mut runners, &tests, |runner, test| runner.trace(*test))?;
    let mut traced = Vec::new();
    let mut results = tests.iter().zip(alone).peekable();
    for run in &runs {
        let own = std::iter::from_fn(|| results.next_if(|(test, _)| std::ptr::eq(test.run, run)));
        match own.map(|(_, traced)| traced).collect::<Vec<_>>().into_iter().collect::<Option<Vec<_>>>() {
            Some(own) => traced.extend(own),
            None => match runners[0].trace(Test { run, name: None })? {
                Some(whole) => traced.push(whole),
                None => return Ok(false),
            },
        }
    }
    traced.sort_by_cached_key(|traced| (traced.test.name.is_none(), traced.marks.reached().count()));
    let chosen = select(&|number| traced.iter().map(|test| test.marks.of(number)).max().unwrap_or_default())?;
    let lane = Mutex::new(lane);
    let mut rigs: Vec<_> = runners
        .into_iter()
        .map(|runner| Direct { runner, tests: &traced, killers: BTreeSet::new(), lane: &lane })
        .collect();
    let batches = control::batches(&chosen, 4 * rigs.len(), BATCH);
    workers::each(&mut rigs, &batches, |rig, batch| control::settle(rig, batch, trial)).map(|_| true)
}

struct Direct<'a, 'b, 'c> {
    runner: Runner,
    tests: &'a [Traced<'a>],
    /// The places of the tests that have killed since the last control.
    killers: BTreeSet<usize>,
    lane: &'a Mutex<&'b mut Lane<'c>>,
}

impl Direct<'_, '_, '_> {
    /// False also if they do not pass quickly, which then proves nothing.
    fn pass_together(&self, places: &[usize]) -> Result<bool> {
        let tests: Vec<&Traced> = places.iter().map(|place| &self.tests[*place]).collect();
        let names: Vec<&str> = tests.iter().filter_map(|traced| traced.test.name).collect();
        if names.len() < 2
            || tests.iter().map(|traced| traced.usage.cpu + traced.usage.idle).sum::<Duration>() > QUICK / 2
        {
            return Ok(false);
        }
        let _shared: Vec<_> = tests.iter().map(|traced| traced.turn.read()).collect();
        let (run, most) = (tests[0].test.run, Usage { cpu: QUICK, idle: QUICK, ..verdict::bounds(&tests[0].usage) });
        Ok(self.runner.start(run, &only(run, &names), &most)?.status.is_ok_and(|status| status.success()))
    }

    fn kill_by(&self, traced: &Traced) -> Result<Option<Kill>> {
        let run = || self.runner.run(traced.test, &verdict::bounds(&traced.usage));
        let first = {
            let _shared = traced.turn.read();
            run()?
        };
        if first.as_ref().is_none_or(|kill| kill.is_runaway) {
            return Ok(first);
        }
        let _alone = traced.turn.write();
        run()
    }

    fn failure(&self) -> Result<Option<Kill>> {
        for traced in self.killers.iter().map(|place| &self.tests[*place]) {
            let _alone = traced.turn.write();
            self.runner.board.watch([])?;
            if let kill @ Some(_) = self.runner.run(traced.test, &verdict::bounds(&traced.usage))? {
                return Ok(kill);
            }
        }
        Ok(None)
    }
}

impl Rig for Direct<'_, '_, '_> {
    /// Most mutants die in the first tests. For the rest, one process spares many.
    fn attempt(&mut self, number: usize) -> Result<Fate> {
        let tests = self.tests;
        let mut due: Vec<usize> =
            (0..tests.len()).filter(|place| tests[*place].marks.of(number) == Seen::Changed).collect();
        let mut later = due.split_off(due.len().min(TRIED_ALONE));
        later.sort_by_key(|place| std::ptr::from_ref(tests[*place].test.run));
        let by_program = later.chunk_by(|one, other| std::ptr::eq(tests[*one].test.run, tests[*other].test.run));
        self.runner.board.activate(number)?;
        for places in due.chunks(1).chain(by_program.flat_map(|places| places.chunks(TRIED_TOGETHER))) {
            if !self.pass_together(places)? {
                for place in places {
                    if let Some(kill) = self.kill_by(&tests[*place])? {
                        self.killers.insert(*place);
                        return Ok(Fate::Killed(kill));
                    }
                }
            }
        }
        Ok(Fate::seen(Seen::Changed))
    }

    fn is_sound(&mut self) -> Result<bool> {
        let is_sound = self.failure()?.is_none();
        self.killers.retain(|_| !is_sound);
        Ok(is_sound)
    }

    fn renew(&mut self) -> Result<()> {
        self.lane.lock().expect("no panics under the lock").tidy()?;
        match self.failure()? {
            Some(kill) => Err(Error::Baseline {
                reason: format!("{} passed on the unchanged code, and no longer does", kill.by),
                log: String::new(),
            }),
            None => {
                self.killers.clear();
                Ok(())
            }
        }
    }
}
