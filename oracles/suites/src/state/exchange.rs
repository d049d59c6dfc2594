//! Giving each side the state that the other saved: users move to head, and some come back.

use super::case::Case;
use super::cause::{difference, scope};
use super::judge::{Contrast, fault, parting};
use super::step::Step;
use super::trace::{Event, events, request, request_with};
use pinproof_core::probe::Probe;
use pinproof_core::{Difference, Result, Sides};
use pinproof_reports::Class;

/// How the probe tells that it refuses what it is given, and its own state for want of room.
const REFUSES_GIVEN: &str = "refuses the other side's state";
const REFUSES_OWN: &str = "refuses a restore";
const REFUSES: &str = "refuses it";

/// What a side does with the other's state and not with its own.
struct Mishap {
    site: String,
    case: Case,
    contrast: Contrast,
}

/// `seen` is what base and head do by themselves.
pub fn differences(case: &Case, seen: [&[Event]; 2], sides: &mut Sides) -> Result<Vec<Difference<Case>>> {
    let blobs = seen.map(|events| {
        let saved =
            events.iter().filter_map(|event| if let Event::Saved { bytes, .. } = event { Some(bytes) } else { None });
        Vec::from_iter(saved.map(Vec::as_slice))
    });
    // From where the sides part, their blobs hold unlike things.
    let end = parting(seen).map_or(usize::MAX, |parting| parting.step.unwrap_or(0));
    if blobs[0] == blobs[1] || !case.steps.iter().take(end).any(|step| step.kind() == "restore") {
        return Ok(Vec::new());
    }
    let mut forward = mishap(case, end, &blobs[0], seen[1], sides.head)?;
    let mut backward = mishap(case, end, &blobs[1], seen[0], sides.base)?;
    // A new format that both sides take alike is one cause, and a refusal that base botches too is no new fault.
    if let Some(Mishap { contrast, .. }) = &mut forward
        && backward.take_if(|backward| backward.contrast.kinds[1] == contrast.kinds[1]).is_some()
        && contrast.kinds[1].starts_with(REFUSES)
    {
        contrast.class = Class::Changed;
    }

    let describe = |mishap: Mishap, saver: &str| {
        let Mishap { site, case, mut contrast } = mishap;
        let outcome = match (contrast.kinds[1] == REFUSES, saver) {
            (true, "base") => "no longer loads what base saved".into(),
            (true, _) => "does not load what head saved".into(),
            (false, _) => format!("given what {saver} saved, {}", contrast.summaries[1]),
        };
        (contrast.kinds[0], contrast.summaries) = ("restores it".into(), ["restores what it saved".into(), outcome]);
        if saver == "head" {
            contrast.kinds.reverse();
            contrast.summaries.reverse();
            // Head breaks no rule, though it leaves files that base cannot use.
            contrast.class = Class::Changed;
        }
        difference(&format!("state saved by {saver}"), &site, contrast, case)
    };
    Ok([(forward, "base"), (backward, "head")]
        .into_iter()
        .filter_map(|(mishap, saver)| Some(describe(mishap?, saver)))
        .collect())
}

/// Before step `end`. `own` is what the probe does with its own blobs.
fn mishap(case: &Case, end: usize, blobs: &[&[u8]], own: &[Event], probe: &mut Probe) -> Result<Option<Mishap>> {
    let given = events(&probe.ask(&request_with(case, blobs))?)?;
    // Where there is no room for its own, a refusal of the other's says nothing.
    let is_telling =
        |contrast: &Contrast| contrast.step.is_some_and(|step| step < end) && contrast.kinds[0] != REFUSES_OWN;
    let Some(mut contrast) = parting([own, &given]).filter(is_telling) else { return Ok(None) };
    let case = case.up_to(contrast.step);
    let mut before_restore = case.steps.iter().rev().skip_while(|step| step.kind() != "restore");
    let Some(Step::Save { sequence, file }) = before_restore.find(|step| step.kind() == "save") else {
        return Ok(None);
    };
    let site = format!("{} {}", scope(sequence.is_none()), if *file { "in a file" } else { "in memory" });
    // To refuse is safe, if unwelcome, as long as the context stays usable.
    if contrast.kinds[1] == REFUSES_GIVEN {
        let before = case.with_steps(case.steps[..case.steps.len() - 1].iter().copied());
        (contrast.class, contrast.kinds[1]) = (Class::Changed, REFUSES.into());
        if let Some((kind, summary)) = fault(given.last())
            && fault(events(&probe.ask(&request(&before))?)?.last()).is_none()
        {
            (contrast.class, contrast.kinds[1]) = (Class::Regressed, format!("{REFUSES} and then {kind}"));
            contrast.summaries[1] = format!("{REFUSES} and then {summary}");
        }
    }
    Ok(Some(Mishap { site, case, contrast }))
}
