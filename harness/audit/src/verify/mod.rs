//! `verify`: is this evidence whole, current and sufficient? What it had to contain comes from git, never from itself.

mod consistency;
mod independence;
mod rerun;
mod sufficiency;

use crate::fork::Fork;
use crate::local_config::Local;
use crate::output::Output;
use crate::receipts::Receipts;
use crate::review::{Review, review};
use crate::{Audit, Context, Error, Result, Trees, here, sides};
use pinproof_reports::{Branch, Evidence, Side, Verdict};
use serde::Serialize;
use std::path::{Path, PathBuf};

const NO_PROOF: &str =
    "verify cannot detect forgery: it trusts the results in the evidence. --rerun computes them again";

pub struct Verification {
    /// The file or its folder; by default, the last run's.
    pub evidence: Option<PathBuf>,
    pub rerun: bool,
    /// Whether the auditor must be someone other than the authors.
    pub independent: bool,
    /// Authors beside those of the commits, such as the pull request's.
    pub authors: Vec<String>,
}

#[derive(Serialize)]
pub struct Verified {
    /// Whether the evidence stands. Its verdict then holds for this head and base.
    pub verified: bool,
    /// The evidence's own if it stands, else `blocked`.
    pub verdict: Verdict,
    pub head: Side,
    pub refusals: Vec<Refusal>,
    pub notes: Vec<String>,
}

#[derive(Serialize)]
pub struct Refusal {
    pub kind: Flaw,
    pub reason: String,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Flaw {
    Dirty,
    Stale,
    Partial,
    Contradictory,
    NotIndependent,
    NotReproduced,
}

#[derive(Default)]
struct Remarks {
    refusals: Vec<Refusal>,
    notes: Vec<String>,
}

impl Remarks {
    fn refuse(&mut self, kind: Flaw, reason: impl Into<String>) {
        self.refusals.push(Refusal { kind, reason: reason.into() });
    }

    /// Then nothing can be said of what the evidence had to contain.
    fn is_about_other_trees(&self) -> bool {
        self.refusals.iter().any(|refusal| matches!(refusal.kind, Flaw::Dirty | Flaw::Stale))
    }
}

/// `request` is the audit that the caller would run.
pub fn verify(context: &Context, request: &Audit, verification: &Verification) -> Result<Verified> {
    let file = match &verification.evidence {
        Some(named) => Output::evidence_at(named),
        None => Output::evidence_at(&Output::of_last_audit(request.out.as_deref(), context.cache)?),
    };
    let (evidence, folder) = (Output::read_evidence(&file)?, file.parent().unwrap_or(Path::new(".")));
    let mut remarks = Remarks::default();
    consistency::check(&evidence, &Receipts::around(folder), &mut remarks);
    if evidence.base.iter().chain([&evidence.head]).any(|side| side.dirty) {
        let role = if evidence.head.dirty { "head" } else { "base" };
        remarks
            .refuse(Flaw::Dirty, format!("its {role} had edits that were not committed; commit them, and audit again"));
    }
    check_against_git(context, request, verification, &evidence, &mut remarks)?;
    let Remarks { refusals, mut notes } = remarks;
    notes.extend((!verification.rerun).then(|| NO_PROOF.into()));
    let verdict = if refusals.is_empty() { evidence.verdict } else { Verdict::Blocked };
    Ok(Verified { verified: refusals.is_empty(), verdict, head: evidence.head, refusals, notes })
}

fn check_against_git(
    context: &Context,
    request: &Audit,
    verification: &Verification,
    evidence: &Evidence,
    remarks: &mut Remarks,
) -> Result<()> {
    if let Some(shard) = evidence.shard {
        remarks.refuse(Flaw::Partial, format!("it is only {shard}; verify what `pinproof merge` makes of them all"));
        return Ok(());
    }
    let (Some(base), Some(asked)) = (&evidence.base, &evidence.asked) else {
        remarks.refuse(Flaw::Partial, "it is not from `pinproof audit`");
        return Ok(());
    };
    let trees = trees_today(context, request, base, evidence, remarks)?;
    let Some(trees) = trees.filter(|_| !remarks.is_about_other_trees()) else { return Ok(()) };
    if verification.rerun && asked.approve.is_some() && request.approve.is_none() {
        return Err(Error::Usage("the audit ran with --approve; review head's checks, and pass it too".into()));
    }
    // Without a rerun, the evidence's word on what was approved is as good as its word on the results.
    let approve = request.approve.clone().or(asked.approve.clone());
    review(context, &Audit { trees, approve, ..request.clone() }, |review| {
        check_base(review, base, evidence, remarks);
        if remarks.is_about_other_trees() {
            return Ok(());
        }
        sufficiency::check(review, evidence, asked, remarks)?;
        independence::check(review, evidence, verification, remarks)?;
        let is_due = verification.rerun && remarks.refusals.is_empty();
        if is_due { rerun::check(review, evidence, asked, remarks) } else { Ok(()) }
    })
}

fn name(side: &Side) -> &str {
    let name = side.name();
    name.get(..12).unwrap_or(name)
}

/// The sides that the evidence has to be about, if head is still its own. They are the caller's, or those of this
/// checkout. Only where there is neither are the evidence's own sources read again.
fn trees_today(
    context: &Context,
    request: &Audit,
    then: &Side,
    evidence: &Evidence,
    remarks: &mut Remarks,
) -> Result<Option<Trees>> {
    let Trees::Two { base, head } = &request.trees else { unreachable!("verify takes two trees") };
    let is_in_repository = here::repository().is_some();
    let named = head.clone().or((!is_in_repository).then(|| evidence.head.source.clone()));
    let source = sides::head_source(&named)?;
    let today = sides::resolve(context, "--head", &source)?;
    if let Some(path) = today.first_edit()?.filter(|_| !evidence.head.dirty) {
        remarks.refuse(
            Flaw::Stale,
            format!("{path} has been edited since; commit it and audit again, or name the commit with --head"),
        );
    }
    if evidence.head.commit != today.record.commit
        || (today.record.commit.is_none() && evidence.head.tree != today.record.tree)
    {
        let (was, is) = (name(&evidence.head), name(&today.record));
        remarks.refuse(
            Flaw::Stale,
            format!("head has moved: the evidence is for {was}, and head is {is}; audit again with --since"),
        );
        return Ok(None);
    }
    // The commit, and not the checkout with what has been left in it since.
    let head = if named.is_none() { today.record.commit.clone() } else { named };
    let local = Local::find(context, request.config.as_deref())?;
    let base = match Fork::find(context, &source, request.onto.as_deref(), local.as_ref()) {
        _ if base.is_some() => base.clone(),
        Ok(fork) if Some(&fork.commit) == today.record.commit.as_ref() => {
            remarks.notes.push(format!("{} has head already, so the evidence's own base counts", fork.onto.name));
            Some(then.source.clone())
        }
        Ok(fork) if then.commit.as_ref() == Some(&fork.onto.commit) => Some(fork.onto.commit),
        Ok(_) => None,
        Err(cause) if is_in_repository => return Err(cause),
        Err(_) => Some(then.source.clone()),
    };
    if base.as_ref() == Some(&then.source) {
        sides::parse("the evidence's base", &then.source)
            .map_err(|cause| Error::Usage(format!("{cause}; name it with --base")))?;
    }
    Ok(Some(Trees::Two { base, head }))
}

fn check_base(review: &Review, then: &Side, evidence: &Evidence, remarks: &mut Remarks) {
    let [base, head] = review.sides.each_ref().map(|side| &side.record);
    let is_current = |today: &Branch| {
        evidence.onto.iter().map(|onto| &onto.commit).chain(&then.commit).any(|commit| *commit == today.commit)
    };
    match (&evidence.onto, review.onto.as_ref().filter(|today| !is_current(today))) {
        (Some(audited), Some(today)) => {
            let Branch { name, commit } = today;
            let advice = if audited.name == *name {
                "audit again with --since".into()
            } else {
                format!("it is for {}, which --onto can name", audited.name)
            };
            remarks.refuse(
                Flaw::Stale,
                format!("the target branch was at {:.12}, and {name} is at {commit:.12}; {advice}", audited.commit),
            );
        }
        _ if then.commit != base.commit || (base.commit.is_none() && then.tree != base.tree) => {
            remarks.refuse(
                Flaw::Stale,
                format!("the evidence is against {}, and base is {}; name another with --base", name(then), name(base)),
            );
        }
        _ if (&then.tree, &evidence.head.tree) != (&base.tree, &head.tree) => {
            remarks.refuse(Flaw::Contradictory, "its tree hashes are not those of its commits");
        }
        (None, Some(today)) => {
            remarks.refuse(Flaw::Stale, format!("it does not say where {} stood; audit again", today.name))
        }
        _ => {}
    }
}
