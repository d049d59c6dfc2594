//! Which two trees a request compares.

use crate::fork::Fork;
use crate::local_config::Local;
use crate::output::Output;
use crate::sides::{Resolved, head_source, parse, resolve, resolve_without};
use crate::{Audit, Context, Error, Result, Trees, here};
use pinproof_reports::Branch;
use pinproof_scratch::source::Source;

/// Base and head, and the branch that head is to be merged into. A `check` has its one tree on both sides.
pub fn resolve_both(
    context: &Context,
    request: &Audit,
    local: Option<&Local>,
) -> Result<([Resolved; 2], Option<Branch>)> {
    let kept = request.out.iter().flat_map(|out| Output::kept_in(out));
    let aside = Vec::from_iter(request.since.as_deref().map(Output::evidence_at).into_iter().chain(kept));
    let resolve_head = |role, source: &Source| resolve_without(context, role, source, &aside);
    let (base, head) = match &request.trees {
        Trees::One(tree) => {
            return resolve_head("the tree", &head_source(tree)?).map(|tree| ([tree.clone(), tree], None));
        }
        Trees::Two { base, head } => (base, head_source(head)?),
    };
    let fork = Fork::find(context, &head, request.onto.as_deref(), local);
    let (base_source, onto) = match base {
        None => fork.map(|fork| (fork.source(), Some(fork.onto)))?,
        Some(named) => {
            let base = parse("--base", named)?;
            let fork = if request.onto.is_some() { Some(fork?) } else { fork.ok() };
            let onto = fork.filter(|fork| request.onto.is_some() || fork.holds(&base, &head)).map(|fork| fork.onto);
            (base, onto)
        }
    };
    let (base_tree, head_tree) =
        rayon::join(|| resolve(context, "--base", &base_source), || resolve_head("--head", &head));
    let sides = [base_tree?, head_tree?];
    if base.is_none() && sides[0].record.tree == sides[1].record.tree {
        return Err(Error::Usage(
            "head does not differ from its merge base with the default branch; name a baseline with --base".into(),
        ));
    }
    Ok((sides, onto))
}

/// A fuzzer's trees: with no baseline named and none to be found, head is alone.
pub fn for_fuzzer(context: &Context, request: &Audit) -> Result<Trees> {
    Ok(match &request.trees {
        Trees::Two { base: None, head } if !has_baseline(context, request, head)? => Trees::One(head.clone()),
        trees => trees.clone(),
    })
}

/// Whether head is of the repository here, and differs from its merge base.
fn has_baseline(context: &Context, request: &Audit, head: &Option<String>) -> Result<bool> {
    let source = head_source(head)?;
    let is_here = head.is_none() || matches!(source, Source::Revision { .. });
    if !is_here || here::repository().is_none() {
        return Ok(false);
    }
    let fork = Fork::find(context, &source, None, Local::find(context, request.config.as_deref())?.as_ref())?;
    let [base, head] =
        [("--base", &fork.source()), ("--head", &source)].map(|(role, side)| resolve(context, role, side));
    Ok(base?.record.tree != head?.record.tree)
}
