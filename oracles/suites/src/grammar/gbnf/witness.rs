//! Finding strings that one grammar accepts and another does not.

use super::{CharSet, Gbnf, Matcher, Sentences, State};
use rustc_hash::{FxHashMap, FxHashSet};
use std::cmp::Reverse;
use std::collections::BinaryHeap;

/// The walk visits this many states, and one more for each node of the two grammars.
const STATES: usize = 60;
/// The walk gets this far into a text by itself.
const LONG_PREFIX: usize = 8;
/// Visits to states that differ only in a count. Larger counts are tried at their bounds.
const VISITS_PER_CONTEXT: u32 = 2;
/// Witnesses kept for one pair of terminals and one direction.
const WITNESSES_PER_PLACE: u32 = 3;

/// A text that only one of two grammars accepts.
pub struct Disagreement {
    pub text: String,
    /// 0 for the first grammar.
    pub accepted_by: usize,
    /// Where the other refuses it.
    pub offset: usize,
}

struct Walk<'a> {
    matchers: [Matcher<'a>; 2],
    sentences: [Sentences<'a>; 2],
    witnesses: Vec<Disagreement>,
    witnessed: FxHashMap<(u64, u64, usize), u32>,
}

/// Walks both grammars in step along strings that both allow and compares what may come next. Each
/// disagreement is a witness, and the walk goes on behind it, so a loud difference hides no other.
pub fn disagreements(grammars: [&Gbnf; 2]) -> Vec<Disagreement> {
    let (matchers, sentences) = (grammars.map(Matcher::new), grammars.map(Sentences::new));
    let mut walk = Walk { matchers, sentences, witnesses: Vec::new(), witnessed: FxHashMap::default() };
    let starts = walk.matchers.each_mut().map(Matcher::start);
    let is_exhausted = walk.explore(starts.clone(), STATES + grammars[0].nodes.len() + grammars[1].nodes.len());

    let mut texts: Vec<String> = walk.sentences.iter().flat_map(|sentences| sentences.at_bounds(&[])).collect();
    if !is_exhausted {
        texts.extend(walk.sentences.iter().flat_map(Sentences::through_each_choice));
    }
    let mut tried = FxHashSet::default();
    for text in texts.iter().filter(|text| tried.insert(*text)) {
        let ends = [0, 1].map(|side| walk.matchers[side].read(&starts[side], text));
        if walk.matchers.iter().any(Matcher::has_given_up) {
            break;
        }
        if let Some(side) = (0..2).find(|side| ends[*side].0.is_complete && !ends[1 - side].0.is_complete) {
            walk.witnesses.push(Disagreement { text: text.clone(), accepted_by: side, offset: ends[1 - side].1 });
        }
    }
    walk.witnesses
}

impl Walk<'_> {
    /// Places that have been seen least often come first, so a recursive rule cannot use up the walk.
    /// Returns whether every context was visited.
    fn explore(&mut self, starts: [State; 2], budget: usize) -> bool {
        let (mut places, mut contexts) = (FxHashMap::<_, u32>::default(), FxHashMap::<_, u32>::default());
        let mut visited = FxHashSet::default();
        let mut found = self.along_shortest_text(starts);
        let mut queue: BinaryHeap<_> = (0..found.len()).map(|index| Reverse((0, index))).collect();
        for _ in 0..budget + found.len() {
            let Some(Reverse((_, index))) = queue.pop() else { return true };
            let (text, states) = std::mem::take(&mut found[index]);
            if states[0].is_complete != states[1].is_complete {
                self.witnesses.push(Disagreement {
                    text: text.clone(),
                    accepted_by: states[1].is_complete.into(),
                    offset: text.len(),
                });
            }
            for next in self.distinct_characters(&states) {
                let after = [0, 1].map(|side| self.matchers[side].step(&states[side], next));
                if self.matchers.iter().any(Matcher::has_given_up) {
                    return false;
                }
                if let Some(dead) = after.iter().position(State::is_dead) {
                    self.witness(&states, 1 - dead, &text, next, &after[1 - dead]);
                } else if visited.insert(after.each_ref().map(State::identity))
                    && count(&mut contexts, [0, 1].map(|side| self.matchers[side].context(&after[side])))
                        <= VISITS_PER_CONTEXT
                {
                    queue.push(Reverse((count(&mut places, after.each_ref().map(State::place)), found.len())));
                    found.push((format!("{text}{next}"), after));
                }
            }
        }
        queue.is_empty()
    }

    /// The start, and each new place on the way through the shortest text, so that what lies behind a
    /// long mandatory repetition is reached too.
    fn along_shortest_text(&mut self, starts: [State; 2]) -> Vec<(String, [State; 2])> {
        let text = self.matchers[0].completion(&starts[0], &self.sentences[0]).unwrap_or_default();
        let (mut states, mut found) = (starts.clone(), vec![(String::new(), starts)]);
        for (offset, next) in text.char_indices() {
            let after = [0, 1].map(|side| self.matchers[side].step(&states[side], next));
            if after.iter().any(State::is_dead) {
                break;
            }
            if after[0].place() != states[0].place() && offset > LONG_PREFIX {
                found.push((text[..offset + next.len_utf8()].to_owned(), after.clone()));
            }
            states = after;
        }
        found
    }

    /// One character for each combination of the two states' terminals that some character matches.
    fn distinct_characters(&self, states: &[State; 2]) -> Vec<char> {
        let sets: Vec<&CharSet> =
            self.matchers.iter().zip(states).flat_map(|(matcher, state)| matcher.sets(state)).collect();
        let mut cuts: Vec<u32> =
            sets.iter().flat_map(|set| &set.0).flat_map(|(low, high)| [*low, high.saturating_add(1)]).collect();
        cuts.sort_unstable();
        cuts.dedup();
        let mut classes: Vec<(u64, Vec<(u32, u32)>)> = Vec::new();
        for cut in cuts.windows(2) {
            let matching = sets.iter().enumerate().filter(|(_, set)| set.overlaps(cut[0], cut[0]));
            let key = matching.fold(0, |key, (place, _)| pinproof_core::digest(&(key, place + 1)));
            match classes.iter_mut().find(|(other, _)| *other == key) {
                _ if key == 0 => {}
                Some((_, ranges)) => ranges.push((cut[0], cut[1] - 1)),
                None => classes.push((key, vec![(cut[0], cut[1] - 1)])),
            }
        }
        classes.into_iter().filter_map(|(_, ranges)| CharSet(ranges).example()).collect()
    }

    /// Only `side` goes on from `text` with `next`; its shortest completion is a witness.
    fn witness(&mut self, states: &[State; 2], side: usize, text: &str, next: char, state: &State) {
        if count(&mut self.witnessed, (states[side].place(), state.place(), side)) <= WITNESSES_PER_PLACE {
            let whole =
                self.matchers[side].completion(state, &self.sentences[side]).map(|rest| format!("{text}{next}{rest}"));
            self.witnesses.extend(whole.map(|whole| Disagreement {
                text: whole,
                accepted_by: side,
                offset: text.len(),
            }));
        }
    }
}

/// Counts one more sighting of a key, and returns how many there have been.
fn count<K: Eq + std::hash::Hash>(counts: &mut FxHashMap<K, u32>, key: K) -> u32 {
    *counts.entry(key).and_modify(|count| *count += 1).or_insert(1)
}
