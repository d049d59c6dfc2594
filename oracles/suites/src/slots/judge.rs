//! Comparing the outcomes of two sides, step by step.

use super::case::Case;
use super::disk::shown;
use super::ledger::{Outcome, REFUSES, Standing, outcomes};
use super::seen::{Seen, Turn, distance, tokens};
use pinproof_llama::models::Family;
use pinproof_reports::{Class, Signature};

#[derive(Clone, Debug, PartialEq)]
pub struct Contrast {
    /// Among what was seen: 0 is the start, and the steps follow.
    pub place: usize,
    pub class: Class,
    pub signature: Signature,
    pub summaries: [String; 2],
}

#[derive(Default)]
pub struct Comparison {
    /// The first of each signature.
    pub contrasts: Vec<Contrast>,
    /// From where the two servers may hold unlike things.
    pub parted_at: Option<usize>,
}

/// Once the sides have parted, each is judged only against its own cold runs. A wrong answer spoils a side's cache,
/// so nothing after it counts against that side.
pub fn compare(case: &Case, seen: [&[Seen]; 2]) -> Comparison {
    let [base, head] = [[0, 1], [1, 0]].map(|[own, other]| outcomes(case, &on_equal_terms(seen[own], seen[other])));
    let (mut comparison, mut is_base_spoilt) = (Comparison::default(), false);
    for (place, sides) in base.iter().zip(&head).map(<[_; 2]>::from).enumerate() {
        let wrong = sides.map(|side| side.standing == Standing::Wrong);
        let found = contrast(case, place, sides).filter(|_| match comparison.parted_at {
            None => true,
            Some(_) => wrong.contains(&true) && !(wrong[0] && is_base_spoilt),
        });
        let replies = sides.map(|side| side.turn.as_ref().map(|turn| tokens(&turn.reply)));
        if replies[0] != replies[1] || found.as_ref().is_some_and(|found| found.class != Class::Preexisting) {
            comparison.parted_at.get_or_insert(place);
        }
        for found in found.into_iter().chain(files(place, seen.map(|seen| &seen[place]))) {
            if comparison.contrasts.iter().all(|earlier| earlier.signature != found.signature) {
                comparison.contrasts.push(found);
            }
        }
        is_base_spoilt |= wrong[0];
        if wrong[1] {
            comparison.parted_at.get_or_insert(place);
            break;
        }
    }
    comparison
}

/// A server that broke down had no cold runs, and must not look the better for it.
fn on_equal_terms(own: &[Seen], other: &[Seen]) -> Vec<Seen> {
    let mut own = own.to_vec();
    for pair in own.iter_mut().zip(other) {
        if let (Seen::Turn(own), Seen::Turn(Turn { cold: None, .. })) = pair {
            own.cold = None;
        }
    }
    own
}

fn files(place: usize, seen: [&Seen; 2]) -> Option<Contrast> {
    let [Seen::Saved { files: base, .. }, Seen::Saved { files: head, .. }] = seen else { return None };
    let names =
        [base, head].map(|files| format!("writes {}", Vec::from_iter(files.keys().map(|name| shown(name))).join(", ")));
    let signature = Signature::new("files", "a save", &names[0], &names[1]);
    (names[0] != names[1]).then_some(Contrast { place, class: Class::Changed, signature, summaries: names })
}

fn contrast(case: &Case, place: usize, [base, head]: [&Outcome; 2]) -> Option<Contrast> {
    let make = |class, check: &str, site: &str, kinds: [&str; 2], summaries| {
        Some(Contrast { place, class, signature: Signature::new(check, site, kinds[0], kinds[1]), summaries })
    };
    let summaries = [base, head].map(|side| side.summary.clone());
    let turns = base.turn.as_ref().zip(head.turn.as_ref());
    // Rounding can put one fault on either side of the bound.
    let errors = turns.and_then(|(base, head)| base.error.zip(head.error));
    let is_shared = errors.is_some_and(|(base, head)| base.max(head) > 1.0 && base.max(head) <= 2.0 * base.min(head));
    let reuse = |side: &Outcome| side.turn.as_ref().map(|turn| turn.cache_n);
    // The side that did worse, or else reused more, or else refused, knows best what it is about.
    let telling = std::cmp::max_by_key(base, head, |side| (side.standing, reuse(side), side.kind == REFUSES));
    let (check, site, kinds) = (telling.check, &*telling.site, [&*base.kind, &*head.kind]);
    match (base.standing, head.standing) {
        _ if is_shared => make(Class::Preexisting, check, site, [&telling.kind; 2], summaries),
        (before, after) if after > before => make(Class::Regressed, check, site, kinds, summaries),
        (Standing::Wasteful | Standing::Wrong, Standing::Sound) => make(Class::Fixed, check, site, kinds, summaries),
        _ if base.kind != head.kind => make(Class::Changed, check, site, kinds, summaries),
        _ if errors.is_some_and(|(base, head)| head > 1.0 && head > 2.0 * base) => {
            make(Class::Changed, check, site, [kinds[0], "far more so"], summaries)
        }
        (Standing::Wrong, _) => make(Class::Preexisting, check, site, kinds, summaries),
        _ => match turns {
            Some((base, head)) if base.slot != head.slot => {
                let summaries = [base, head].map(|turn| format!("takes slot {}", turn.slot));
                make(Class::Changed, "choice of slot", "a request that names none", ["one", "another"], summaries)
            }
            Some((base, head)) if base.cache_n != head.cache_n => {
                let kinds = if base.cache_n < head.cache_n { ["reuses less", "more"] } else { ["reuses more", "less"] };
                // How far these can be wound back depends on their checkpoints, wherever the cache came from.
                let site = case.model.filter(|family| *family != Family::Plain).map_or(site, |family| family.name());
                make(Class::Changed, check, site, kinds, summaries)
            }
            // Each side may be a whole bound from the true values.
            Some((base, head)) if distance(&base.reply, &head.reply) > 2.0 * case.bound() => {
                let gap = format!(", {:.1} in log-probability from base", distance(&base.reply, &head.reply));
                let summaries =
                    [(base, ""), (head, &gap)].map(|(turn, gap)| format!("replies {:?}{gap}", tokens(&turn.reply)));
                make(Class::Changed, "reply", "a cold run", ["one", "another"], summaries)
            }
            Some((base, head)) if tokens(&base.reply) == tokens(&head.reply) && base.fields != head.fields => {
                let differs = |name: &&String| base.fields.get(*name) != head.fields.get(*name);
                let name = base.fields.keys().chain(head.fields.keys()).find(differs)?;
                let summaries = [base, head]
                    .map(|turn| format!("{name} is {}", turn.fields.get(name).map_or("absent", |value| value)));
                make(Class::Changed, "answer", name, ["one value", "another"], summaries)
            }
            _ if base.value != head.value => {
                make(Class::Changed, check, site, [kinds[0], "does so differently"], summaries)
            }
            _ if base.standing == Standing::Wasteful => make(Class::Preexisting, check, site, kinds, summaries),
            _ => None,
        },
    }
}

#[cfg(test)]
mod tests;
