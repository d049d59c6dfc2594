//! Examining one history: on each side, and then on head with the files that base saved.

use super::case::{Ask, Case, Manner, Step};
use super::judge::{Comparison, Contrast, compare};
use super::ledger::{REFUSES, RESTORES, Standing, outcomes};
use super::play::{read, request};
use super::seen::Seen;
use pinproof_core::probe::{Ending, Reply};
use pinproof_core::{Difference, Examination, Result, Sides};
use pinproof_reports::{Class, Observation, Signature};

pub const REUSED: &str = "turns that reused the cache";
pub const RESTORES_TRIED: &str = "restores planned";
pub const RESTORED: &str = "pages restored";

pub fn are_alike([base, head]: &[Reply; 2]) -> Result<bool> {
    let ((case, base), (_, head)) = (read(base)?, read(head)?);
    Ok(compare(&case, [&base, &head]).contrasts.iter().all(|contrast| contrast.class == Class::Preexisting))
}

/// Whether the server broke down before it had completed anything.
fn is_barren(case: &Case, seen: &[Seen]) -> bool {
    let is_trouble = |seen: &Seen| matches!(seen, Seen::Failed(_) | Seen::Refused(_));
    let first_turn = case.steps.iter().position(|step| matches!(step, Step::Ask(_)));
    is_trouble(&seen[0]) || first_turn.and_then(|step| seen.get(step + 1)).is_some_and(is_trouble)
}

pub fn examine(case: &Case, sides: &mut Sides) -> Result<Examination<Case>> {
    let replies = sides.screened(|| request(case, &[]))?;
    let (has_hang, [base, head]) =
        (replies.iter().any(|reply| reply.ending == Ending::Exhausted), [read(&replies[0])?.1, read(&replies[1])?.1]);
    let is_barren = is_barren(case, &base) && is_barren(case, &head);
    if is_barren && case.model.is_none() && !has_hang {
        return Err(pinproof_llama::unusable_model(pinproof_process::telling_line(&sides.head.log())));
    }
    let comparison = compare(case, [&base, &head]);
    let upgraded = if case.upgrade { upgrade(case, [&base, &head], &comparison, sides)? } else { None };
    let differences = comparison.contrasts.into_iter().map(|contrast| difference(case, contrast, false));
    let differences = differences.chain(upgraded.map(|contrast| difference(case, contrast, true))).collect();

    let turns =
        [&base, &head].map(|seen| Vec::from_iter(outcomes(case, seen).into_iter().filter_map(|outcome| outcome.turn)));
    let count = |name: &'static str, count: usize| (name.into(), count as u64);
    Ok(Examination {
        counts: vec![
            count("turns checked against a cold run", turns[1].iter().filter(|turn| turn.error.is_some()).count()),
            count(REUSED, turns[1].iter().filter(|turn| turn.cache_n > 0).count()),
            count(RESTORED, head.iter().filter(|seen| matches!(seen, Seen::Restored { .. })).count()),
            count(RESTORES_TRIED, case.steps.iter().filter(|step| matches!(step, Step::Restore { .. })).count()),
            count("histories compared to their end", comparison.parted_at.is_none().into()),
        ],
        compared: !is_barren,
        errors: comparison.parted_at.is_none().then(|| {
            turns.each_ref().map(|turns| turns.iter().filter_map(|turn| turn.error).fold(0.0, f32::max).into())
        }),
        ..Examination::of(differences)
    })
}

fn difference(
    case: &Case,
    Contrast { place, class, signature, summaries }: Contrast,
    upgrade: bool,
) -> Difference<Case> {
    let last = place.checked_sub(1).and_then(|step| case.steps.get(step));
    let has_partner = matches!(last, Some(Step::Ask(Ask { manner: Manner::WithNext, .. })));
    let case = Case { upgrade, ..case.with_steps(case.steps.iter().copied().take(place + usize::from(has_partner))) };
    Difference::new(signature, class, case, summaries.map(|summary| Observation::new(summary, "")))
}

/// Whether head does as well with base's pages as with its own.
fn upgrade(
    case: &Case,
    [base, own]: [&[Seen]; 2],
    sides_so_far: &Comparison,
    sides: &mut Sides,
) -> Result<Option<Contrast>> {
    let files =
        base.iter().filter_map(|seen| if let Seen::Saved { files, .. } = seen { Some(files.clone()) } else { None });
    // What a damaged file does is asked of each side's own.
    let harmed_at =
        [base, own].iter().filter_map(|seen| seen.iter().position(|seen| matches!(seen, Seen::Damaged(_)))).min();
    let given = read(&sides.head.ask(&request(case, &Vec::from_iter(files)))?)?.1;
    let contrasts = compare(case, [own, &given]).contrasts;
    let Some(contrast) = contrasts.into_iter().find(|contrast| contrast.class != Class::Preexisting) else {
        return Ok(None);
    };
    let saved_at = base.iter().take(contrast.place).rposition(|seen| matches!(seen, Seen::Saved { .. }));
    // From where the sides part, base's pages hold something else.
    if saved_at.is_none()
        || sides_so_far.parted_at.is_some_and(|parted| Some(parted) <= saved_at)
        || harmed_at.is_some_and(|harmed| harmed < contrast.place)
    {
        return Ok(None);
    }
    // To refuse a page, or to decode it again, is safe if unwelcome. To take it and go wrong is not.
    let Signature { head: kind, .. } = &contrast.signature;
    let is_wrong = outcomes(case, &given)[contrast.place].standing == Standing::Wrong;
    let summary = match &**kind {
        REFUSES => "refuses the pages that base saved".into(),
        _ => format!("given the pages that base saved, {}", contrast.summaries[1]),
    };
    Ok(Some(Contrast {
        class: if is_wrong { Class::Regressed } else { Class::Changed },
        signature: Signature::new("pages saved by base", "a restore", RESTORES, kind),
        summaries: ["restores what it saved".into(), summary],
        ..contrast
    }))
}
