//! `attest`: record a result from real hardware for one head, and judge that head's evidence again.

use crate::here::git_user;
use crate::local_config::Local;
use crate::output::{Output, Written};
use crate::receipts::{self, Receipts};
use crate::{Context, Error, Result, attested_run, sides};
use pinproof_reports::{Evidence, GateKind, Receipt, Side};
use pinproof_scratch::IoContext;
use pinproof_scratch::source::Source;
use std::fs;
use std::path::PathBuf;
use std::time::SystemTime;

pub struct Attestation {
    pub gate: String,
    pub files: Vec<PathBuf>,
    pub passed: bool,
    pub author: Option<String>,
    pub note: Option<String>,
    pub head: Option<String>,
    pub config: Option<PathBuf>,
    pub out: Option<PathBuf>,
}

pub struct Attested {
    pub receipt: Receipt,
    pub file: PathBuf,
    /// The evidence, if the folder holds this head's.
    pub judged: Option<Written>,
}

pub fn attest(context: &Context, request: &Attestation) -> Result<Attested> {
    let author = request.author.clone().or_else(git_user).filter(|author| !author.trim().is_empty());
    let author = author.ok_or_else(|| Error::Usage("say with --by who attests this; git knows no user here".into()))?;
    for file in &request.files {
        if !fs::metadata(file).at(file).map(|data| data.is_file() && data.len() > 0)? {
            return Err(Error::Usage(format!(
                "{} is empty, or not a file; name the logs or results of the run",
                file.display()
            )));
        }
    }
    let last = || Output::of_last_audit(None, context.cache).ok();
    let output = Output::open(request.out.clone().or_else(last).as_deref(), "audit")?;
    let file = Output::evidence_at(output.folder());
    let evidence = file.exists().then(|| Output::read_evidence(&file)).transpose()?;
    let head = head(context, request, evidence.as_ref().map(|evidence| &evidence.head))?;
    let mut evidence = evidence.filter(|evidence| receipts::name_of(&evidence.head) == Some(&head));
    check_gate(context, request, evidence.as_ref())?;

    let time = humantime::format_rfc3339_micros(SystemTime::now()).to_string();
    let (gate, note) = (request.gate.clone(), request.note.clone());
    let mut receipt =
        Receipt { gate, head, passed: request.passed, author, time, note, files: Vec::new(), runs: Vec::new() };
    for file in &request.files {
        receipt.runs.extend(attested_run::read(file, &receipt, evidence.as_ref())?);
    }
    let file = Receipts::around(output.folder()).add(&mut receipt, &request.files)?;
    if let Some(evidence) = &mut evidence {
        let own = evidence.gates.iter_mut().filter(|gate| gate.kind == GateKind::Receipt && gate.name == request.gate);
        own.for_each(|gate| gate.settle(receipt.clone()));
        evidence.judge();
    }
    Ok(Attested { receipt, file, judged: evidence.map(|evidence| output.write(evidence)).transpose()? })
}

/// The named one; else the audited one, if that is no part of this repository; else the commit that is checked out.
fn head(context: &Context, request: &Attestation, audited: Option<&Side>) -> Result<String> {
    let audited = audited.filter(|_| request.head.is_none()).map(|side| sides::recorded("the audited head", side));
    let source = match audited.transpose()? {
        Some(Source::Revision { repository, commit, .. }) if repository.commit("HEAD").as_ref() != Some(&commit) => {
            return Err(Error::Usage(format!(
                "the last audit is of {commit:.12}, and another commit is checked out; name the one that was tested with --head"
            )));
        }
        Some(Source::Revision { .. }) | None => sides::head_source(&request.head)?,
        Some(other) => other,
    };
    let side = sides::resolve(context, "--head", &source)?;
    // A run leaves its logs in the checkout, and they do not make it another commit.
    if let Some(path) = side.first_edit()? {
        return Err(Error::Usage(format!(
            "a receipt is for one commit, and {path} has edits; commit them, or name the commit with --head"
        )));
    }
    Ok(side.record.name().into())
}

fn check_gate(context: &Context, request: &Attestation, evidence: Option<&Evidence>) -> Result<()> {
    let listed = evidence.iter().flat_map(|evidence| &evidence.gates).filter(|gate| gate.kind == GateKind::Receipt);
    let declared = Local::find(context, request.config.as_deref())?.into_iter().flat_map(|local| local.config.gates);
    let declared = declared.filter(|gate| gate.kind() == GateKind::Receipt).map(|gate| gate.name);
    let known: std::collections::BTreeSet<String> = listed.map(|gate| gate.name.clone()).chain(declared).collect();
    if known.contains(&request.gate) {
        return Ok(());
    }
    let others = if known.is_empty() {
        "pinproof.toml declares none".into()
    } else {
        format!("those that do are {}", Vec::from_iter(known).join(", "))
    };
    Err(Error::Usage(format!("no gate `{}` takes a receipt; {others}", request.gate)))
}
