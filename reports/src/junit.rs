//! `junit.xml`. A test fails for each thing that keeps the verdict from `clear`, and one more for the verdict itself.

use crate::diff::Diff;
use crate::facts::{self, Fact, Standing};
use crate::mutant::score;
use crate::text::name;
use crate::verdict::sentence;
use crate::{Evidence, Finding, GUARDS, Gate, GateStatus, Mutant, SuiteReport, SuiteStatus, Verdict, text};
use maud::{Markup, PreEscaped, html};
use std::collections::BTreeMap;

#[derive(Clone, Copy, PartialEq)]
enum Outcome {
    Passed,
    Skipped,
    /// The change is at fault, or waits for something.
    Failure,
    /// It could not be checked.
    Error,
}

struct Test {
    name: String,
    outcome: Outcome,
    kind: String,
    message: String,
    body: String,
    seconds: f64,
}

impl Test {
    fn new(name: &str, outcome: Outcome, kind: &str, message: &str) -> Self {
        let (name, message) = (text::line(name, 300), text::line(message, 1400));
        Self { name, outcome, kind: kind.into(), message, body: String::new(), seconds: 0.0 }
    }

    fn telling(self, facts: impl IntoIterator<Item = Fact>) -> Self {
        let line = |(label, fact): Fact| format!("{label}: {}\n", text::line(&fact, 2000));
        Self { body: facts.into_iter().map(line).collect(), ..self }
    }
}

pub fn report(evidence: &Evidence) -> String {
    // Classes are prefixed, so that no suite's name can be that of the gates or the verdict.
    let mut classes = BTreeMap::<String, Vec<Test>>::from([("pinproof".into(), overall(evidence))]);
    let mut add = |class: String, test| classes.entry(class).or_default().push(test);
    let of_suite = |name: &str| format!("pinproof.suite.{}", text::line(name, 100));
    evidence.gates.iter().for_each(|own| add("pinproof.gates".into(), gate(own)));
    evidence.suites.iter().for_each(|own| add(of_suite(&own.name), suite(own, evidence)));
    let ((blocking, rest), standing) = (facts::findings(evidence), Standing::new(evidence));
    for (place, own) in blocking.iter().chain(&rest).enumerate() {
        let mut test = finding(own, place < blocking.len(), &standing);
        let diff = (place < facts::DIFFS_SHOWN).then(|| Diff::of(own)).flatten();
        test.body.extend(diff.map(|diff| text::excerpt(&diff.unified())));
        add(of_suite(&own.suite), test);
    }
    evidence.mutants.iter().for_each(|own| add(of_suite(GUARDS), mutant(own)));

    let all = || classes.values().flatten();
    let document = html! {
        (PreEscaped("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"))
        testsuites name="pinproof" tests=(all().count()) failures=(count(all(), Outcome::Failure))
            errors=(count(all(), Outcome::Error)) time=(time(all())) {
            @for (class, tests) in &classes {
                "\n"
                testsuite name=(class) tests=(tests.len()) failures=(count(tests, Outcome::Failure))
                    errors=(count(tests, Outcome::Error)) skipped=(count(tests, Outcome::Skipped)) time=(time(tests)) {
                    @for test in tests { "\n" (element(class, test)) }
                }
            }
        }
        "\n"
    };
    document.into_string()
}

fn count<'a>(tests: impl IntoIterator<Item = &'a Test>, outcome: Outcome) -> usize {
    tests.into_iter().filter(|test| test.outcome == outcome).count()
}

fn time<'a>(tests: impl IntoIterator<Item = &'a Test>) -> String {
    format!("{:.3}", tests.into_iter().map(|test| test.seconds).sum::<f64>())
}

fn element(class: &str, test: &Test) -> Markup {
    html! {
        testcase classname=(class) name=(test.name) time=(time([test])) {
            @match test.outcome {
                Outcome::Passed => system-out { (test.message) "\n" (test.body) },
                Outcome::Skipped => skipped message=(test.message) { (test.body) },
                Outcome::Failure => failure type=(test.kind) message=(test.message) { (test.body) },
                Outcome::Error => error type=(test.kind) message=(test.message) { (test.body) },
            }
        }
    }
}

fn overall(evidence: &Evidence) -> Vec<Test> {
    let outcome = match evidence.verdict {
        Verdict::Clear => Outcome::Passed,
        Verdict::Blocked | Verdict::Pending => Outcome::Failure,
        Verdict::Inconclusive => Outcome::Error,
    };
    let mut told = facts::sides(evidence);
    told.extend(evidence.delta.iter().map(|delta| ("Since the earlier audit", facts::progress(delta))));
    told.extend(score(&evidence.mutants).map(|score| ("Guards", score)));
    let verdict = Test::new("verdict", outcome, &name(evidence.verdict), &sentence(evidence)).telling(told);
    let (outcome, message) = match (facts::unexamined(evidence), evidence.uncovered.len()) {
        (Some(why), _) => (Outcome::Error, why),
        (None, 0) => (Outcome::Passed, String::new()),
        (None, files) => (Outcome::Skipped, format!("Changed files that nothing examined: {files}")),
    };
    let body = text::excerpt(&evidence.uncovered.join("\n"));
    vec![verdict, Test { body, ..Test::new("reach", outcome, "unexamined", &message) }]
}

fn gate(gate: &Gate) -> Test {
    let outcome = match gate.status {
        _ if facts::holds_verdict(gate) => Outcome::Failure,
        GateStatus::Passed => Outcome::Passed,
        _ => Outcome::Skipped,
    };
    let message = format!("{}: {}", facts::state(gate), gate.detail);
    Test::new(&gate.name, outcome, gate.kind.name(), &message)
        .telling(facts::receipt(gate).map(|line| ("Receipt", line)))
}

fn suite(suite: &SuiteReport, evidence: &Evidence) -> Test {
    let (outcome, told) = match suite.status {
        SuiteStatus::Ran => (Outcome::Passed, facts::extent(suite, evidence)),
        SuiteStatus::Failed => (Outcome::Error, suite.reason.clone()),
        _ => (Outcome::Skipped, suite.reason.clone()),
    };
    let status = suite.status.name();
    let test = Test::new("the suite runs", outcome, status, &format!("{status}: {told}"));
    Test { seconds: suite.seconds, ..test.telling(facts::limits(suite)) }
}

fn finding(finding: &Finding, blocks: bool, standing: &Standing) -> Test {
    let outcome = if blocks { Outcome::Failure } else { Outcome::Skipped };
    let message = format!("{}: {}", standing.of(finding), finding.title);
    let [replay, _] = facts::commands(finding);
    let told = [
        ("Base", finding.base.summary.clone()),
        ("Head", finding.head.summary.clone()),
        ("Case", finding.case.to_string()),
        ("Replay", replay),
    ];
    // The name holds no case, so that a viewer can follow it from run to run.
    let name = format!("{}: {} at {}", finding.id, finding.signature.check, finding.signature.site);
    Test::new(&name, outcome, finding.class.name(), &message).telling(told.into_iter().chain(facts::about(finding)))
}

fn mutant(mutant: &Mutant) -> Test {
    let outcome = match mutant.status {
        _ if mutant.blocks => Outcome::Failure,
        status if status.is_caught() => Outcome::Passed,
        _ => Outcome::Skipped,
    };
    let (status, told) =
        (name(mutant.status), if mutant.status.is_missed() { mutant.story() } else { mutant.change() });
    let message = format!("{status}: {}: {told}", mutant.place());
    Test::new(&format!("{} in {}", mutant.id, mutant.file), outcome, &status, &message)
}
