//! The runtime-dispatch evidence file that the elizaOS fork's contract checker reads.
//!
//! Its prose is kept. Every other field is measured, and `runtimeReady` follows from the measurements.

use super::case::{Case, Layout};
use super::ops::{FLASH_ATTENTION, FUSED_ATTENTION, Op, QJL_SCORE};
use super::smoke::{self, Measurement};
use super::{Kernels, site};
use pinproof_core::Suite;
use pinproof_reports::{Evidence, Finding, SuiteReport, SuiteStatus};
use serde_json::{Map, Value, json};

const SCHEMA_VERSION: u64 = 1;
/// The published entries: their op, their key and their capability.
const PUBLISHED: [(Op, &str, &str); 2] =
    [(QJL_SCORE, "qjl", "qjl_full"), (FUSED_ATTENTION, "fused_attn", "fused_attn")];
/// The fork documents this limit of its ops, and that they need contiguous operands.
const MOST_TOKENS: u32 = 8192;
const MEASURED_FIELDS: [&str; 9] = [
    "smokeOutputs",
    "bitMismatchesST_vs_MT",
    "maxAbsDiffST_vs_MT",
    "anyNaN",
    "refAllZero",
    "maxDiff",
    "threadsThatWorked",
    "notReadyBecause",
    "knownLimits",
];

type Object = Map<String, Value>;

pub struct DispatchFile(Object);

/// What the file says of the run, beyond its evidence.
pub struct Occasion<'a> {
    pub command: &'a str,
    pub date: &'a str,
    pub ops: &'a [Op],
    pub is_dirty: bool,
}

impl DispatchFile {
    /// From the bytes of an earlier file, or from none.
    pub fn parse(content: &[u8]) -> Result<Self, String> {
        let (text, ..) = encoding_rs::UTF_8.decode(content);
        let text = if text.trim().is_empty() { "{}" } else { &text };
        let top: Object = serde_json::from_str(text).map_err(|cause| format!("not a JSON object: {cause}"))?;
        if let Some(version) = top.get("schemaVersion").filter(|version| **version != SCHEMA_VERSION) {
            return Err(format!("its schemaVersion is {version}, and only {SCHEMA_VERSION} is known"));
        }
        let is_table =
            |kernels: &Value| kernels.as_object().is_some_and(|entries| entries.values().all(Value::is_object));
        if !top.get("kernels").is_none_or(is_table) {
            return Err("`kernels` is not an object of objects".into());
        }
        if top.contains_key("targets") {
            return Err(
                "it nests kernels under `targets`, which one run cannot measure; use a file for each target".into()
            );
        }
        Ok(Self(top))
    }

    /// Refuses a file that belongs to another backend, whose measurements an update would destroy.
    pub fn check_backend(&self, device: Option<&str>) -> Result<(), String> {
        match self.0.get("backend").filter(|own| **own != backend(device)) {
            Some(own) => Err(format!("it is for the backend {own}, and this run is on {}", backend(device))),
            None => Ok(()),
        }
    }

    pub fn updated(self, evidence: &Evidence, occasion: &Occasion) -> String {
        let Self(mut top) = self;
        let suite = evidence.suites.iter().find(|suite| suite.name == Kernels.name());
        let mut entries = top.get("kernels").and_then(Value::as_object).cloned().unwrap_or_default();
        for op in wanted(occasion.ops, suite) {
            if !entries.iter().any(|(key, entry)| op_of(key, entry) == Some(op)) {
                let (key, capability) = names(op);
                entries.insert(key.into(), json!({ "runtimeCapabilityKey": capability }));
            }
        }
        // An entry for another op keeps its own date and command, and has no say in the whole.
        let mut verdicts = Vec::new();
        for (key, entry) in &mut entries {
            if let (Some(op), Some(entry)) = (op_of(key, entry), entry.as_object_mut()) {
                measure(entry, op, evidence, suite, occasion);
                verdicts.push(entry["runtimeReady"] == true);
            }
        }
        let is_ready = !verdicts.is_empty() && !verdicts.contains(&false);
        let environment = &evidence.environment;
        let (platform, host) = environment.os.split_once('-').unwrap_or_default();
        let architecture = environment.target.as_deref().and_then(|target| target.split('-').next()).unwrap_or(host);
        let arch = match architecture {
            "x86_64" => "x64",
            "aarch64" => "arm64",
            other => other,
        };
        let (backend, head) = (backend(environment.device.as_deref()), &evidence.head);
        let device = environment.device.as_ref().or(environment.runner.as_ref()).unwrap_or(&environment.cpu);
        let commit = head.llama_cpp_commit.as_ref().filter(|_| !occasion.is_dirty);
        merge(
            &mut top,
            json!({
                "schemaVersion": SCHEMA_VERSION,
                "backend": backend,
                "platform": platform,
                "arch": arch,
                "target": format!("{platform}-{arch}-{backend}"),
                "device": device,
                "status": if is_ready { "runtime-ready" } else { "blocked" },
                "runtimeReady": is_ready,
                "atCommit": commit,
                "atTree": head.tree,
                "evidenceDate": occasion.date,
                "smokeCommand": occasion.command,
                "smokeSource": format!("pinproof {}, suite kernels", environment.pinproof),
            }),
        );
        top.entry("smokeTarget").or_insert(format!("{backend}-dispatch-smoke").into());
        for entry in entries.values_mut().filter_map(Value::as_object_mut) {
            entry.entry("smokeTarget").or_insert(top["smokeTarget"].clone());
        }
        top.insert("kernels".into(), entries.into());
        format!("{:#}\n", Value::Object(top))
    }
}

fn backend(device: Option<&str>) -> String {
    device.unwrap_or("cpu").trim_end_matches(|digit: char| digit.is_ascii_digit()).to_lowercase()
}

fn merge(object: &mut Object, fields: Value) {
    object.extend(fields.as_object().cloned().unwrap_or_default());
}

/// An op's key in the file, and its capability.
fn names(op: Op) -> (&'static str, &'static str) {
    let published = PUBLISHED.iter().find(|(own, ..)| *own == op);
    published.map_or((op.name(), op.name()), |(_, key, capability)| (key, capability))
}

/// The named attention ops; else the published ones that the tree has; else upstream's.
fn wanted(named: &[Op], suite: Option<&SuiteReport>) -> Vec<Op> {
    let has = |op: &Op| suite.is_some_and(|suite| suite.features.contains_key(op.name()));
    let choices = [
        named.iter().copied().filter(|op| smoke::case(*op).is_some()).collect(),
        PUBLISHED.iter().map(|(op, ..)| *op).filter(has).collect(),
    ];
    choices
        .into_iter()
        .find(|ops: &Vec<Op>| !ops.is_empty())
        .unwrap_or_else(|| Vec::from_iter(Some(FLASH_ATTENTION).filter(has)))
}

fn op_of(key: &str, entry: &Value) -> Option<Op> {
    let by_key = Op::all().map(|(op, _)| op).find(|op| names(*op).0 == key);
    let by_field = |field: &str| entry[field].as_str()?.split('(').next()?.parse().ok();
    by_key.or_else(|| by_field("graphOp")).or_else(|| by_field("builder")).filter(|op| smoke::case(*op).is_some())
}

fn measure(entry: &mut Object, op: Op, evidence: &Evidence, suite: Option<&SuiteReport>, occasion: &Occasion) {
    let measured = suite.and_then(|suite| suite.measurements.get(op.name()));
    let measured = measured.and_then(|value| serde_json::from_value::<Measurement>(value.clone()).ok());
    let case_of = |finding: &Finding| serde_json::from_value::<Case>(finding.case.clone()).ok();
    let own = evidence.blocking().filter_map(|finding| Some((finding, case_of(finding).filter(|case| case.op == op)?)));
    let (limits, faults): (Vec<_>, Vec<_>) = own.partition(|(finding, case)| is_past_documented_limits(finding, case));
    let describe =
        |(finding, _): &(&Finding, Case)| format!("{}: {}: {}", finding.id, finding.title, finding.head.summary);

    let mut objections: Vec<String> = match &measured {
        Some(measured) => measured.objections().into_iter().map(String::from).collect(),
        None => vec!["this run did not measure it".into()],
    };
    objections.extend(faults.iter().map(describe));
    objections.extend(suite.filter(|suite| suite.status != SuiteStatus::Ran).map(|suite| suite.reason.clone()));
    objections.extend(occasion.is_dirty.then(|| "the tree differs from its commit".into()));
    objections.dedup();
    let status = match (objections.is_empty(), measured.is_some() || !faults.is_empty()) {
        (true, _) => "runtime-ready",
        (false, true) => "blocked",
        (false, false) => "needs-runtime-smoke",
    };
    let mut fields = Object::new();
    merge(&mut fields, json!({ "status": status, "runtimeReady": objections.is_empty() }));
    if let Some(measured) = measured {
        merge(
            &mut fields,
            json!({
                "graphOp": format!("GGML_OP_{}", op.name().trim_end_matches("_preht").to_uppercase()),
                "builder": format!("ggml_{}", op.name()),
                "smokeOutputs": measured.outputs,
                "bitMismatchesST_vs_MT": measured.bit_mismatches,
                "maxAbsDiffST_vs_MT": measured.largest_thread_difference,
                "anyNaN": measured.not_finite > 0,
                "refAllZero": measured.all_zero,
                "maxDiff": measured.largest_error,
                "threadsThatWorked": measured.threads_that_worked,
            }),
        );
    }
    merge(&mut fields, json!({ "smokeCommand": occasion.command, "evidenceDate": occasion.date }));
    for (name, list) in [("notReadyBecause", objections), ("knownLimits", limits.iter().map(describe).collect())] {
        fields.extend((!list.is_empty()).then(|| (name.to_owned(), list.into())));
    }
    // No figure of an earlier run may stay beside today's date.
    entry.retain(|name, _| fields.contains_key(name) || !MEASURED_FIELDS.contains(&name.as_str()));
    entry.extend(fields);
}

/// Only a narrowed case is known to need what it has.
fn is_past_documented_limits(finding: &Finding, case: &Case) -> bool {
    let is_long = case.operand("k").is_some_and(|keys| keys.shape[1] > MOST_TOKENS);
    site::is_narrowed(&finding.signature.check)
        && case.op != FLASH_ATTENTION
        && (is_long || case.operands.iter().any(|operand| operand.layout != Layout::Plain))
}
