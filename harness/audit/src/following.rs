//! Fetching the subject for a side that only names its revision.

use crate::policy::Policy;
use crate::sides::Resolved;
use crate::{Audit, Context, Result};
use pinproof_core::Need;
use pinproof_scratch::source::Source;

/// Nothing is fetched for a change that leaves the pin where it is, unless a suite of the subject is asked for.
pub fn where_needed(
    context: &Context,
    request: &Audit,
    policy: &Policy,
    sides: [Resolved; 2],
) -> Result<[Resolved; 2]> {
    let builders = policy.inspections.iter().filter(|check| check.builds()).map(|check| check.name());
    let mut of_subject = context.checks.iter().map(|check| check.name()).chain(builders);
    if sides.iter().all(|side| side.snapshot.subject_folder.is_some()) || !of_subject.any(|name| request.admits(name)) {
        return Ok(sides);
    }
    let is_forced = request.forces_suites() || !request.inputs.is_empty() || request.platform.model.is_some();
    let toolchain = request.bare_toolchain();
    let mut is_due = is_forced;
    for check in policy.inspections.iter().filter(|check| !is_forced && !check.builds()) {
        is_due |= matches!(check.need(&context.scene(&**check, &sides, false, &toolchain))?, Need::Due(_));
    }
    if is_due { follow(context, policy, sides, is_forced) } else { Ok(sides) }
}

pub fn follow(
    context: &Context,
    policy: &Policy,
    mut sides: [Resolved; 2],
    even_if_same: bool,
) -> Result<[Resolved; 2]> {
    let mut named = [None, None];
    for (side, named) in sides.iter().zip(&mut named) {
        let lacks_it = side.snapshot.subject_folder.is_none() && side.snapshot.subject_failure.is_none();
        for check in policy.inspections.iter().filter(|_| lacks_it) {
            *named = check.named_subject(&side.snapshot, context.cache)?.or(named.take());
        }
    }
    if named[0] == named[1] && !even_if_same {
        return Ok(sides);
    }
    for (side, (url, revision)) in sides.iter_mut().zip(named).filter_map(|(side, named)| Some((side, named?))) {
        let source = Source::Remote { url, revision };
        context.progress.stage(&format!("fetching {}", context.subject.name()), 0);
        match side.snapshot.with_subject_from(&source, context.subject, context.cache) {
            Ok(whole) => side.take_subject(whole),
            Err(cause) => side.fetch_failure = Some(format!("it pins {source}, which cannot be had: {cause}")),
        }
    }
    Ok(sides)
}
