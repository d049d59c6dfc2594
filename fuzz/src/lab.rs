//! Running one case in a worker: screen it, learn from its feedback, and judge and save it if it deserves that.

use crate::aim::{Aimed, Sight};
use crate::branches::{Branches, line_table};
use crate::feedback::{Comparison, Feedback};
use crate::job::{Job, Report};
use crate::novelty::{News, Novelty};
use crate::shelf::{Shelf, is_worth_saving};
use crate::solve::{Observed, Target, Trials};
use crate::triage::Triage;
use crate::vary;
use pinproof_core::{Choices, Error, Explorer, Lead, Result, Screening, Tape};
use pinproof_corpora::{Entry, Purpose, Saved, Store};
use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Instant;

const BASE: usize = 0;
const HEAD: usize = 1;
/// Comparisons share this many counters.
const MARKS: usize = 1 << 15;
/// Many edits give a case that has just run. This many are remembered.
const RECENT: usize = 1 << 16;
const MOST_UNSTUDIED: usize = 4096;

struct Side {
    place: usize,
    feedback: Feedback,
    novelty: Novelty,
}

pub struct Lab<'a> {
    explorer: Box<dyn Explorer + 'a>,
    /// Head, and base if it is another program.
    sides: Vec<Side>,
    triage: Triage,
    shelf: Shelf<'a>,
    exact: bool,
    /// What libFuzzer is shown of the last case: the marks of its comparisons, then each side's branches.
    pub counters: Vec<u8>,
    recent: Vec<u64>,
    /// Choices that libFuzzer has yet to see: saved ones, and those that the solver found something new with.
    pub pending: VecDeque<Vec<u64>>,
    /// The latest cases that reached something new, of which the solver takes the last first.
    pub unstudied: Vec<Tape>,
    pub aimed: Aimed,
    pub material: vary::Material,
    pub cases: u64,
    /// The sides differ on the case that is being judged.
    unjudged: bool,
    report: Report,
}

impl<'a> Lab<'a> {
    pub fn new(explorer: Box<dyn Explorer + 'a>, job: &'a Job) -> Result<Self> {
        let side = |place: usize, symbols| -> Result<Side> {
            let mut feedback = Feedback::of(&job.sides[place])?;
            feedback.update()?;
            Ok(Side { place, feedback, novelty: Novelty::new(Sight::new(symbols, &job.own_lines[place])) })
        };
        let [base, head] = &job.sides;
        let symbols = line_table(head)?;
        let branches = Branches::of(head, &symbols)?;
        let mut sides = vec![side(HEAD, symbols)?];
        if base.path != head.path {
            sides.push(side(BASE, line_table(base)?)?);
        }
        Ok(Self {
            counters: vec![0; MARKS + sides.iter().map(|side| side.feedback.counters().len()).sum::<usize>()],
            shelf: Shelf::new(Store::at(&job.store), &job.suite, branches),
            material: vary::Material::new(&job.constants),
            explorer,
            sides,
            triage: Triage::default(),
            exact: job.exact,
            recent: vec![0; RECENT],
            pending: VecDeque::new(),
            unstudied: Vec::new(),
            aimed: Aimed::default(),
            cases: 0,
            unjudged: false,
            report: Report::default(),
        })
    }

    /// A failure of ours costs one case. It is counted, and the run goes on.
    fn guarded<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T>) -> Option<T> {
        let failure = match catch_unwind(AssertUnwindSafe(|| work(self))) {
            Ok(Ok(done)) => return Some(done),
            Ok(Err(Error::Unbuilt { program, symbol })) => {
                self.report.unbuilt = Some((program, symbol));
                return None;
            }
            Ok(Err(error)) => error.to_string(),
            Err(panic) => {
                let text = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
                text.map_or("a panic".into(), |text| format!("a panic: {text}"))
            }
        };
        if std::mem::take(&mut self.unjudged) {
            self.shelf.save(Purpose::Regression, &Entry { case: self.explorer.case(), choices: None });
            self.report.unjudged.get_or_insert(failure.clone());
        }
        self.report.failures += 1;
        self.report.first_failure.get_or_insert(failure);
        self.explorer.recover();
        None
    }

    /// Makes the case of these choices the one that `run` runs.
    pub fn draw(&mut self, choices: Choices) -> Option<Tape> {
        self.guarded(|lab| Ok(lab.explorer.draw(choices)))
    }

    /// Whether the drawn case has run lately.
    pub fn is_repeated(&mut self) -> bool {
        let digest = self.explorer.digest();
        std::mem::replace(&mut self.recent[(digest >> 32) as usize % RECENT], digest) == digest
    }

    fn screen(&mut self, tape: Option<&Tape>) -> Result<(Screening, News)> {
        let screening = self.explorer.screen()?;
        self.counters.fill(0);
        let ((marks, mut rest), mut all) = (self.counters.split_at_mut(MARKS), News::default());
        for (number, Side { place, feedback, novelty }) in self.sides.iter_mut().enumerate() {
            let own = rest.split_off_mut(..feedback.counters().len()).expect("there is room for each side");
            if screening.survived[*place] {
                feedback.update()?;
                own.copy_from_slice(feedback.counters());
                let news = novelty.learn(feedback, |mark| marks[((mark >> 32) as usize + *place) % MARKS] = 1);
                self.report.branches.extend(news.branches.iter().filter(|_| *place == HEAD));
                if let Some(tape) = tape.filter(|_| screening.survived == [true; 2] && !screening.is_slow) {
                    news.changed.iter().for_each(|site| self.aimed.offer((number, *site), tape));
                }
                all.branches.extend(news.branches);
                (all.has_hit, all.is_nearer) = (all.has_hit || news.has_hit, all.is_nearer || news.is_nearer);
            }
        }
        Ok((screening, all))
    }

    /// Runs the drawn case. `None` if it is not one to go on from: cases near a crash or a hang mostly end the same way.
    pub fn run(&mut self, tape: &Tape) -> Option<News> {
        self.cases += 1;
        self.report.searched += 1;
        self.guarded(|lab| {
            let started = Instant::now();
            let (screening, news) = lab.screen(Some(tape))?;
            let is_sound = screening.survived == [true; 2] && (!screening.is_slow || !news.branches.is_empty());
            if is_sound && !screening.is_slow && news.is_notable() && lab.unstudied.len() < MOST_UNSTUDIED {
                lab.unstudied.push(tape.clone());
            }
            if is_sound && !news.branches.is_empty() {
                lab.material.add(tape);
                if !screening.is_slow && lab.shelf.hold(&lab.sides[0].feedback) {
                    let entry = Entry { case: lab.explorer.case(), choices: Some(tape.values.clone()) };
                    lab.shelf.save(Purpose::Coverage, &entry);
                }
            }
            match lab.triage.admit(&screening, started.elapsed(), news.is_notable()) {
                None => lab.explorer.pass_over(),
                Some(reason) => {
                    let started = Instant::now();
                    lab.judge(&screening)?;
                    lab.triage.charge(reason, started.elapsed());
                }
            }
            Ok(is_sound.then_some(news))
        })?
    }

    /// If this fails or panics on a case where the sides differ, `guarded` is left to know. If it dies, the campaign is.
    fn leads(&mut self, screening: &Screening) -> Result<Vec<Lead>> {
        let tell = |is_judging_difference| {
            screening.differs.then(|| Report { is_judging_difference, ..Report::default() }.send())
        };
        self.unjudged = screening.differs;
        tell(true);
        let leads = self.explorer.judge().inspect(|_| self.unjudged = false);
        tell(false);
        leads
    }

    /// What blocks is saved at once, since the run may be killed before it is shrunk.
    fn judge(&mut self, screening: &Screening) -> Result<()> {
        for lead in self.leads(screening)? {
            if lead.class.blocks(self.exact) && is_worth_saving(&lead.difference.signature) {
                self.shelf
                    .save(Purpose::Regression, &Entry { case: lead.difference.case, choices: Some(lead.choices) });
            }
        }
        Ok(())
    }

    /// Screens a saved case. Gives head's own branches that it takes, unless the sides differ: a broken head would
    /// make most cases look alike.
    fn measure(&mut self, saved: &Saved) -> Result<(Screening, Vec<usize>)> {
        self.explorer.give(&saved.entry.case)?;
        let (screening, _) = self.screen(None)?;
        let branches = screening.survived[HEAD].then(|| {
            self.shelf.hold(&self.sides[0].feedback);
            self.shelf.own_branches(&self.sides[0].feedback)
        });
        Ok((screening, branches.filter(|_| !screening.differs).unwrap_or_default()))
    }

    /// Runs a saved case, so that what it reaches and shows is not saved again.
    pub fn replay(&mut self, saved: &Saved) {
        self.guarded(|lab| {
            let (screening, _) = lab.measure(saved)?;
            if saved.purpose == Purpose::Regression || screening.differs || screening.survived != [true; 2] {
                return lab.leads(&screening).map(drop);
            }
            lab.explorer.pass_over();
            Ok(())
        });
    }

    /// `on_case` is called after each.
    pub fn minimise(&mut self, saved: &[Saved], on_case: impl Fn()) {
        let measured = saved.iter().map(|saved| self.guarded(|lab| lab.measure(saved)).map(|(_, branches)| branches));
        let branches = Vec::from_iter(measured.inspect(|_| on_case()).map(Option::unwrap_or_default));
        self.shelf.minimise(saved.iter().zip(branches));
    }

    pub fn must_stop(&self) -> bool {
        self.report.unbuilt.is_some()
    }

    pub fn take_report(&mut self) -> Report {
        let (explored, store_failure) = (self.explorer.take_results(), self.shelf.failure.take());
        Report { explored, store_failure, ..std::mem::take(&mut self.report) }
    }
}

impl Trials for Lab<'_> {
    fn observe(&mut self, values: &[u64], with_words: bool) -> Option<Observed> {
        let tape = self.draw(Choices::replaying(values)).filter(|_| !self.must_stop())?;
        let want = |lab: &Self, is_wanted| lab.sides.iter().try_for_each(|side| side.feedback.want_words(is_wanted));
        with_words.then(|| want(self, true)).transpose().ok()?;
        let news = self.run(&tape);
        with_words.then(|| want(self, false)).transpose().ok()?;
        let news = news?;
        self.pending.extend((news.is_notable() || news.is_nearer).then_some(tape.values));
        let mut observed = Observed::default();
        for (side, Side { feedback, novelty, .. }) in self.sides.iter().enumerate() {
            let open = feedback.comparisons().filter(|comparison| novelty.is_open(comparison));
            observed.comparisons.extend(open.map(|comparison: Comparison| ((side, comparison.site), comparison)));
            observed.words.extend(feedback.words());
        }
        self.material.note(&observed);
        Some(observed)
    }

    fn is_changed(&self, (side, site): Target) -> bool {
        self.sides[side].novelty.is_changed(site)
    }

    fn deserves_a_try(&mut self, (side, site): Target, rng: &mut fastrand::Rng) -> bool {
        self.sides[side].novelty.deserves_a_try(site, rng)
    }
}
