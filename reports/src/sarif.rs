//! `results.sarif`, in SARIF 2.1.0. Whatever keeps the verdict from `clear` is a result of level `error`.

use crate::facts::{self, Standing};
use crate::text::name;
use crate::verdict::sentence;
use crate::{Class, Evidence, Finding, GUARDS, Mutant, SuiteStatus, Verdict, text};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};
use std::collections::BTreeMap;

const SCHEMA: &str = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json";
/// GitHub shows no more than these.
const MAX_RESULTS: usize = 5000;
const MAX_LOCATIONS: usize = 100;
/// Code scanning needs a location for each result, so this stands in for those that no line is known for.
const NOWHERE: &str = "pinproof.toml";
const PATH_WIDTH: usize = 1000;
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');

struct Alert<'a> {
    rule: String,
    /// What every alert of the rule means.
    meaning: &'static str,
    /// The same from run to run.
    id: String,
    blocks: bool,
    message: Vec<String>,
    /// Files and lines, the chief one first.
    places: Vec<(&'a str, u32)>,
    accepted_because: Option<&'a str>,
}

impl Alert<'_> {
    fn obstacle(rule: &str, meaning: &'static str, subject: &str, message: String) -> Self {
        let (id, message) = (format!("{rule}/{subject}"), vec![message]);
        Self { rule: rule.into(), meaning, id, blocks: true, message, places: Vec::new(), accepted_because: None }
    }
}

pub fn log(evidence: &Evidence) -> String {
    let standing = Standing::new(evidence);
    let mut alerts = obstacles(evidence);
    alerts.extend(evidence.findings.iter().map(|own| finding(own, evidence.exact, &standing)));
    alerts.extend(evidence.mutants.iter().filter(|own| own.blocks || own.status.is_missed()).map(mutant));
    if evidence.verdict != Verdict::Clear && !alerts.iter().any(|alert| alert.blocks) {
        alerts.push(Alert::obstacle("verdict", "The verdict is not clear", "", sentence(evidence)));
    }
    alerts.sort_by_key(|alert| !alert.blocks);
    let cut =
        facts::more(alerts.len(), MAX_RESULTS).map(|more| format!("{MAX_RESULTS} results, {more} in evidence.json"));
    alerts.truncate(MAX_RESULTS);

    let meanings: BTreeMap<&str, &str> = alerts.iter().map(|alert| (&*alert.rule, alert.meaning)).collect();
    let rules: Vec<Value> = meanings.into_iter().map(|(id, meaning)| rule(id, meaning)).collect();
    let notices = [("note", Some(sentence(evidence))), ("warning", cut)].into_iter();
    let notices = notices.filter_map(|(level, text)| Some(json!({ "level": level, "message": message(&[text?]) })));
    let sides = facts::sides(evidence).into_iter().map(|(label, fact)| (label.to_lowercase(), text::line(&fact, 300)));
    let mut run = json!({
        "tool": { "driver": { "name": "pinproof", "version": text::line(&evidence.environment.pinproof, 100), "rules": rules } },
        "invocations": [{
            "executionSuccessful": evidence.verdict != Verdict::Inconclusive || evidence.change_unexamined,
            "exitCode": evidence.verdict.exit_code(),
            "toolExecutionNotifications": notices.collect::<Vec<_>>(),
        }],
        "properties": Value::from_iter([("verdict".into(), name(evidence.verdict))].into_iter().chain(sides)),
    });
    run["results"] = alerts.iter().map(result).collect();
    format!("{:#}\n", json!({ "$schema": SCHEMA, "version": "2.1.0", "runs": [run] }))
}

/// What holds the verdict and is neither a finding nor a mutant.
fn obstacles(evidence: &Evidence) -> Vec<Alert<'_>> {
    let mut alerts = Vec::new();
    for suite in evidence.suites.iter().filter(|suite| suite.status == SuiteStatus::Failed) {
        let message = format!("The suite {} failed: {}", suite.name, suite.reason);
        alerts.push(Alert::obstacle("suite-failed", "A suite could not compare the sides", &suite.name, message));
    }
    for gate in evidence.gates.iter().filter(|gate| facts::holds_verdict(gate)) {
        let (rule, state) = (format!("gate-{}", gate.status.name()), facts::state(gate));
        let message = format!("Gate {} ({}), {state}: {}", gate.name, gate.kind.name(), gate.detail);
        alerts.push(Alert::obstacle(&rule, "A gate has not passed on this head", &gate.name, message));
    }
    alerts.extend(facts::unexamined(evidence).map(|why| {
        Alert {
            places: evidence
                .out_of_sight
                .iter()
                .map(|moved| &moved.to)
                .chain(&evidence.uncovered)
                .map(|file| (&**file, 1))
                .collect(),
            ..Alert::obstacle("unexamined", "Nothing examined the change", "", why)
        }
    }));
    alerts
}

fn finding<'a>(finding: &'a Finding, exact: bool, standing: &Standing) -> Alert<'a> {
    let meaning = match finding.class {
        Class::Regressed => "Head breaks a reference or property that base keeps",
        Class::Changed => "The sides differ, and no reference prefers either",
        Class::Unstable => "A side does not repeat its own result",
        Class::Fixed => "Base breaks a reference, and head does not",
        Class::Benign => "The sides differ, and mean the same",
        Class::Preexisting => "Both sides break a reference",
    };
    let [replay, _] = facts::commands(finding);
    let mut message = vec![
        format!("{} ({}): {}", finding.id, standing.of(finding), finding.title),
        format!("Base: {}", finding.base.summary),
        format!("Head: {}", finding.head.summary),
    ];
    message.extend(finding.note.iter().cloned().chain([replay]));
    let places = finding.places.iter().map(|place| (&*place.file, place.line));
    Alert {
        rule: format!("{}/{}", text::line(&finding.suite, 100), finding.class.name()),
        meaning,
        id: finding.id.clone(),
        blocks: finding.blocks(exact),
        message,
        places: places.chain(finding.inputs.iter().map(|file| (&**file, 1))).collect(),
        accepted_because: finding.accepted.then(|| finding.reason.as_deref().unwrap_or_default()),
    }
}

fn mutant(mutant: &Mutant) -> Alert<'_> {
    Alert {
        rule: format!("{GUARDS}/{}", name(mutant.status)),
        meaning: "No test notices when this guard is broken",
        id: mutant.id.clone(),
        blocks: mutant.blocks,
        message: vec![mutant.story()],
        places: vec![(&mutant.file, mutant.line)],
        accepted_because: None,
    }
}

fn rule(id: &str, meaning: &str) -> Value {
    let help = "The run's report.html has the details. `pinproof replay` shows a finding again, and `pinproof accept` \
                declares it intended.";
    let described = json!({ "text": format!("{meaning}.") });
    json!({ "id": id, "shortDescription": described, "fullDescription": described, "help": { "text": help } })
}

/// In a SARIF message, braces hold an argument and `[text](target)` is a link.
fn message(lines: &[String]) -> Value {
    let plain = |line: &String| text::line(line, 600).replace('{', "{{").replace('}', "}}").replace("](", "] (");
    json!({ "text": lines.iter().map(plain).collect::<Vec<_>>().join("\n") })
}

fn location((file, line): (&str, u32)) -> Value {
    let file = text::first(file.trim_start_matches("./"), PATH_WIDTH);
    let path = utf8_percent_encode(if file.is_empty() { NOWHERE } else { file }, ESCAPED).to_string();
    let uri = if path.starts_with('/') { format!("file://{path}") } else { path };
    json!({ "physicalLocation": { "artifactLocation": { "uri": uri }, "region": { "startLine": line.max(1) } } })
}

fn result(alert: &Alert) -> Value {
    let id = text::line(&alert.id, 300);
    let related = alert.places.iter().enumerate().take(MAX_LOCATIONS).skip(1).map(|(number, place)| {
        let mut location = location(*place);
        location["id"] = number.into();
        location
    });
    let suppression =
        |reason| json!({ "kind": "external", "status": "accepted", "justification": text::line(reason, 600) });
    json!({
        "ruleId": alert.rule,
        "level": if alert.blocks { "error" } else { "note" },
        "message": message(&alert.message),
        "locations": [location(alert.places.first().copied().unwrap_or((NOWHERE, 1)))],
        "relatedLocations": related.collect::<Vec<_>>(),
        "fingerprints": { "pinproof/v1": id },
        // The only one that GitHub reads. Left to itself it hashes the line, which many results share.
        "partialFingerprints": { "primaryLocationLineHash": id },
        "suppressions": Vec::from_iter(alert.accepted_because.map(suppression)),
    })
}
