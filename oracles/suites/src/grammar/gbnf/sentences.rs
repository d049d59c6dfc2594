//! Short strings that reach each part of a grammar.

use super::{ENDLESS, Gbnf, Node, NodeId};
use std::cmp::Reverse;
use std::collections::BinaryHeap;

/// Longer strings are not worth their time.
const LONGEST: usize = 12_000;

pub struct Sentences<'a> {
    grammar: &'a Gbnf,
    /// For each node that the root reaches, its parent and its place there, in the shortest string through it.
    parents: Vec<Option<(NodeId, usize)>>,
    /// Those nodes, the nearest first.
    reached: Vec<NodeId>,
}

impl<'a> Sentences<'a> {
    pub fn new(grammar: &'a Gbnf) -> Self {
        let (mut parents, mut reached) = (vec![None; grammar.nodes.len()], Vec::new());
        let mut queue = BinaryHeap::from([Reverse((0u32, grammar.root, None))]);
        while let Some(Reverse((around, id, parent))) = queue.pop() {
            if parents[id].is_some() || (id == grammar.root && !reached.is_empty()) {
                continue;
            }
            parents[id] = parent;
            reached.push(id);
            let node = &grammar.nodes[id];
            for (place, child) in node.children().iter().enumerate() {
                let siblings = match node {
                    Node::Repeat { max: Some(0), .. } => continue,
                    Node::Choice(_) => 0,
                    _ => grammar.shortest[id].saturating_sub(grammar.shortest[*child]),
                };
                queue.push(Reverse((around.saturating_add(siblings), *child, Some((id, place)))));
            }
        }
        Self { grammar, parents, reached }
    }

    /// Strings with one repetition at and just past its bounds, so some are outside the language. One
    /// without a maximum is tried at each of `counts`.
    pub fn at_bounds(&self, counts: &[u32]) -> Vec<String> {
        self.variations(|node| match *node {
            Node::Repeat { item, min, max } => {
                let upper = max.map_or(counts.to_vec(), |max| vec![max, max.saturating_add(1)]);
                let times = min.checked_sub(1).into_iter().chain([min]).chain(upper);
                times.filter_map(|times| self.text(item, times)).collect()
            }
            _ => Vec::new(),
        })
    }

    /// A string through each alternative, and through each end of each character range.
    pub fn through_each_choice(&self) -> Vec<String> {
        self.variations(|node| match node {
            Node::Choice(options) => options.iter().filter_map(|option| self.text(*option, 1)).collect(),
            Node::Chars(set) if !matches!(set.0[..], [(low, high)] if low == high) => {
                let ends = set.0.iter().flat_map(|(low, high)| [(*low).max(1), *high]);
                ends.filter_map(char::from_u32).map(String::from).collect()
            }
            _ => Vec::new(),
        })
    }

    /// The shortest string, then each part that `parts` gives for a node, set in that node's surroundings.
    fn variations(&self, parts: impl Fn(&Node) -> Vec<String>) -> Vec<String> {
        let mut all: Vec<String> = self.text(self.grammar.root, 1).into_iter().collect();
        for &id in &self.reached {
            let parts = parts(&self.grammar.nodes[id]);
            if let Some((before, after)) = (!parts.is_empty()).then(|| self.surroundings(id)).flatten() {
                all.extend(parts.into_iter().map(|part| format!("{before}{part}{after}")));
            }
        }
        all
    }

    fn surroundings(&self, mut id: NodeId) -> Option<(String, String)> {
        let (mut before, mut after) = (String::new(), String::new());
        while let Some((parent, place)) = self.parents[id] {
            match &self.grammar.nodes[parent] {
                Node::Sequence(items) => {
                    let mut earlier = String::new();
                    items[..place].iter().try_for_each(|item| self.write(*item, 1, &mut earlier))?;
                    before.insert_str(0, &earlier);
                    items[place + 1..].iter().try_for_each(|item| self.write(*item, 1, &mut after))?;
                }
                Node::Repeat { min, .. } => self.write(id, min.saturating_sub(1), &mut after)?,
                _ => {}
            }
            id = parent;
        }
        Some((before, after))
    }

    fn text(&self, node: NodeId, times: u32) -> Option<String> {
        let mut text = String::new();
        self.write(node, times, &mut text).map(|()| text)
    }

    /// Appends a node's shortest string, `times` over. `None` if it has none, or if that is too long.
    pub(super) fn write(&self, node: NodeId, times: u32, text: &mut String) -> Option<()> {
        let shortest = &self.grammar.shortest;
        let mut pending = vec![(node, times)];
        while let Some((id, times)) = pending.pop() {
            let length = shortest[id].saturating_mul(times);
            if length == 0 {
                continue;
            }
            if length == ENDLESS || text.len() + length as usize > LONGEST {
                return None;
            }
            pending.push((id, times - 1));
            match &self.grammar.nodes[id] {
                Node::Chars(set) => text.push(set.example()?),
                Node::Choice(options) => pending.push((*options.iter().min_by_key(|option| shortest[**option])?, 1)),
                Node::Repeat { item, min, .. } => pending.push((*item, *min)),
                node => pending.extend(node.children().iter().rev().map(|child| (*child, 1))),
            }
        }
        Some(())
    }
}
