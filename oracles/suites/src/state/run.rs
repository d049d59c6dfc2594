//! Examining one history, and what the histories of a run add up to.

use super::case::{Case, USERS_MODEL};
use super::cause::{blamed, comes_of_unlike_cuts, locate};
use super::exchange;
use super::judge::{compare, fault, parting};
use super::trace::{Event, read, request};
use pinproof_core::probe::{Ending, Reply};
use pinproof_core::{Conclusion, Difference, Examination, Result, Sides};
use std::collections::BTreeMap;

/// How many steps are taken out of a history, one by one, to get beyond where the sides part.
const DETOURS: usize = 2;

const HISTORIES: &str = "histories";
const WHOLE: &str = "histories compared to their end";
const DETOURED: &str = "histories compared to their end without a step at fault";
const USERS_WHOLE: &str = "your model, compared to the end";

pub fn examine(case: &Case, sides: &mut Sides) -> Result<Examination<Case>> {
    let replies = sides.screened(|| request(case))?;
    // A saved case may be for a model that this run was not given.
    let is_idle = |reply: &Reply| reply.ending == Ending::Returned && reply.payload.is_empty();
    if !replies[0].is_comparable_with(&replies[1]) || replies.iter().all(is_idle) {
        return Ok(Examination::not_compared());
    }
    let is_exhausted = replies[1].ending == Ending::Exhausted;
    let mut seen = read(replies)?;
    let fails_to_start = |events: &Vec<Event>| !events.contains(&Event::Step(0)) && fault(events.last()).is_some();
    if case.tiny_model().is_none() && !is_exhausted && seen.iter().all(fails_to_start) {
        return Err(pinproof_llama::unusable_model(&sides.head.log()));
    }

    let (mut examination, mut case) = (Examination::of(Vec::new()), case.clone());
    examination.counts.push((HISTORIES.into(), 1));
    for detour in 0..=DETOURS {
        let rest = judge(&case, [&seen[0], &seen[1]], sides, &mut examination.differences)?;
        if parting([&seen[0], &seen[1]]).is_none() {
            examination.counts.extend(counts(&case, &seen[1], detour).map(|(name, count)| (name.into(), count as u64)));
            examination.errors = Some(seen.each_ref().map(|events| errors(events).fold(0.0, f32::max).into()));
        }
        let Some(rest) = rest.filter(|_| detour < DETOURS && !is_exhausted) else { break };
        let replies = sides.ask(&request(&rest))?;
        if replies.iter().any(|reply| reply.ending == Ending::Exhausted) {
            break;
        }
        (case, seen) = (rest, read(&replies)?);
    }
    Ok(examination)
}

/// Adds what is new to `found`. If the sides part, returns the history without the step at fault: a fault that
/// both have, or that was accepted, must not hide what comes after it.
fn judge(
    case: &Case,
    seen: [&[Event]; 2],
    sides: &mut Sides,
    found: &mut Vec<Difference<Case>>,
) -> Result<Option<Case>> {
    let (mut differences, mut causes) = (exchange::differences(case, seen, sides)?, Vec::new());
    for contrast in compare(seen) {
        let is_last = contrast.is_last();
        let difference = locate(case, contrast, sides)?;
        causes.extend(blamed(&difference.case).into_iter().filter(|_| is_last));
        if !(is_last && comes_of_unlike_cuts(&difference, sides)?) {
            differences.push(difference);
        }
    }
    differences.retain(|new| found.iter().all(|old| old.signature != new.signature));
    found.extend(differences);

    let Some(last) = parting(seen).and_then(|parting| parting.step) else { return Ok(None) };
    let culprit = case.up_to(Some(last)).steps.iter().rposition(|step| causes.contains(&step.kind())).unwrap_or(last);
    let mut rest = case.clone();
    Ok((culprit < rest.steps.len()).then(|| rest.steps.remove(culprit)).map(|_| rest))
}

fn errors(events: &[Event]) -> impl Iterator<Item = f32> {
    events.iter().filter_map(|event| if let Event::Logits { error, .. } = event { *error } else { None })
}

/// For a history that was compared to its end.
fn counts(case: &Case, events: &[Event], detours: usize) -> impl Iterator<Item = (String, usize)> {
    let mut counts = vec![
        (if detours == 0 { WHOLE } else { DETOURED }.into(), 1),
        ("logits checked against a cold run".into(), errors(events).count()),
    ];
    counts.extend(case.tiny_model().is_none().then(|| (USERS_WHOLE.into(), 1)));
    for pair in events.windows(2) {
        match pair {
            [Event::Step(_), Event::LeftOut] => counts.push(("steps left out".into(), 1)),
            [Event::Step(number), _] => {
                counts.extend(case.steps.get(*number as usize).map(|step| (format!("step: {}", step.kind()), 1)));
            }
            _ => {}
        }
    }
    counts.into_iter()
}

pub fn conclude(counts: &BTreeMap<String, u64>) -> Conclusion {
    let count = |name| counts.get(name).copied().unwrap_or(0);
    let mut conclusion = Conclusion::default();
    for (what, all, whole) in [
        (HISTORIES.into(), count(HISTORIES), count(WHOLE) + count(DETOURED)),
        (format!("{HISTORIES} of {USERS_MODEL}"), count(USERS_MODEL), count(USERS_WHOLE)),
    ] {
        let shortfall = format!("only {whole} of {all} {what} were compared to their end");
        if 2 * whole < all {
            conclusion.failure.get_or_insert(shortfall);
        } else if 10 * whole < 9 * all {
            conclusion.caveats.push(shortfall);
        }
    }
    conclusion
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn histories_that_end_early_prove_little() {
        let of = |counts: &[(&str, u64)]| {
            let conclusion = conclude(&counts.iter().map(|(name, count)| ((*name).to_owned(), *count)).collect());
            (conclusion.failure.is_some(), conclusion.caveats.len())
        };
        assert_eq!(of(&[(HISTORIES, 100), (WHOLE, 80), (DETOURED, 15)]), (false, 0));
        assert_eq!(of(&[(HISTORIES, 100), (WHOLE, 80)]), (false, 1));
        assert_eq!(of(&[(HISTORIES, 100), (WHOLE, 49)]), (true, 0));
        assert_eq!(of(&[(HISTORIES, 100), (WHOLE, 92), (USERS_MODEL, 8)]), (true, 0));
    }
}
