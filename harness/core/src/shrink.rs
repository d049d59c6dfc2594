//! Shrinking a case by editing its tape and running the generator again, so every result is a legal case.

use crate::{Result, Slot, Tape};
use std::collections::HashSet;
use std::ops::Range;

/// Of one text, in one round.
const MOST_CUTS: usize = 100;

/// Replace the choices in `range` by `with`.
struct Edit {
    range: Range<usize>,
    with: Vec<u64>,
}

/// Proposes simpler tapes until a whole round of edits brings nothing.
pub struct Shrinker {
    best: Tape,
    edits: Vec<Edit>,
    next: usize,
    improved_this_round: bool,
    tried: HashSet<Vec<u64>>,
}

impl Shrinker {
    pub fn new(tape: Tape) -> Self {
        Self { edits: edits(&tape), next: 0, improved_this_round: false, tried: HashSet::new(), best: tape }
    }

    /// The next case that is simpler than the best so far. `generate` replays choices.
    pub fn propose<T>(&mut self, mut generate: impl FnMut(&[u64]) -> (T, Tape)) -> Option<(T, Tape)> {
        loop {
            let Some(edit) = self.edits.get(self.next) else {
                if !std::mem::take(&mut self.improved_this_round) {
                    return None;
                }
                self.next = 0;
                continue;
            };
            self.next += 1;
            let mut values = self.best.values.clone();
            values.splice(edit.range.clone(), edit.with.iter().copied());
            let (case, tape) = generate(&values);
            if weight(&tape) < weight(&self.best) && self.tried.insert(tape.values.clone()) {
                return Some((case, tape));
            }
        }
    }

    /// The proposal still shows the fault: go on from it, at the same place in the round.
    pub fn adopt(&mut self, tape: Tape) {
        self.edits = edits(&tape);
        self.best = tape;
        self.next = self.next.saturating_sub(1);
        self.improved_this_round = true;
    }
}

/// Less steered text, then fewer choices, then smaller ones from the left: a well-founded order, so shrinking ends.
fn weight(tape: &Tape) -> (usize, usize, &[u64]) {
    (tape.texts().map(|(_, text)| text.len()).sum(), tape.values.len(), &tape.values)
}

/// No text, then the text without each of its halves, each of its quarters, and so on.
fn shortened(text: &str) -> Vec<String> {
    let characters = Vec::from_iter(text.chars());
    let sizes = std::iter::successors(Some(characters.len()), |size| Some(size / 2)).take_while(|size| *size > 0);
    let gaps = sizes.flat_map(|size| (0..characters.len()).step_by(size).map(move |start| (start, start + size)));
    let without = |(start, end)| characters.iter().take(start).chain(characters.iter().skip(end)).collect();
    gaps.take(MOST_CUTS).map(without).collect()
}

/// The passes, those that remove the most first.
fn edits(tape: &Tape) -> Vec<Edit> {
    let mut spans: Vec<&Range<usize>> = tape.spans.iter().filter(|span| span.len() > 1).collect();
    spans.sort_by_key(|span| (std::cmp::Reverse(span.len()), span.start));
    spans.dedup();
    let edit = |range: &Range<usize>, with: &[u64]| Edit { range: range.clone(), with: with.to_vec() };
    let remove = spans.iter().flat_map(|span| [edit(span, &[]), edit(span, &[0])]);
    let blank = spans.iter().map(|span| edit(span, &vec![0; span.len()]));
    let promote = spans.iter().flat_map(|parent| {
        let children = spans
            .iter()
            .filter(move |child| child != &parent && parent.start <= child.start && child.end <= parent.end);
        children.take(6).map(|child| edit(parent, &tape.values[(*child).clone()]))
    });
    let lower = tape.values.iter().enumerate().filter(|(_, value)| **value > 0).flat_map(|(at, value)| {
        [0, 1, value / 2, value - value / 8 - 1, value - 1].map(|lower| edit(&(at..at + 1), &[lower]))
    });
    let shorten = tape.texts().flat_map(|(slot, text)| {
        shortened(text).into_iter().map(|text| edit(&slot.place, &Slot::choices_for_text(&text)))
    });
    remove.chain(blank).chain(promote).chain(shorten).chain(lower).collect()
}

/// For a case without a tape: moves to the first of `simpler` that `shows` gives back, until there is none.
/// `simpler` must not lead in a circle. Narrowing the result again changes nothing, so a site that is read off it
/// is the same when the case is replayed.
pub fn narrow<T>(
    mut current: T,
    simpler: impl Fn(&T) -> Vec<T>,
    mut shows: impl FnMut(T) -> Result<Option<T>>,
) -> Result<T> {
    while let Some(shown) = simpler(&current).into_iter().find_map(|candidate| shows(candidate).transpose()) {
        current = shown?;
    }
    Ok(current)
}
