//! Our own reading of GBNF. It finds strings worth trying and says what a grammar means; whether a
//! side accepts a string is always asked of that side.

mod lengths;
mod lexemes;
mod matcher;
mod parse;
mod sentences;
mod witness;

pub use lexemes::lexemes;
pub use matcher::{Matcher, State};
pub use parse::Malformed;
pub use sentences::Sentences;
pub use witness::disagreements;

use rustc_hash::FxHashSet;
use std::collections::BTreeSet;

type NodeId = usize;

#[derive(Clone, Debug, PartialEq)]
enum Node {
    Chars(CharSet),
    /// A terminal that matches tokens rather than text, as it was written.
    Tokens(String),
    Sequence(Vec<NodeId>),
    Choice(Vec<NodeId>),
    Repeat {
        item: NodeId,
        min: u32,
        max: Option<u32>,
    },
    /// A rule's name, pointing at its body.
    Rule(NodeId),
}

/// Disjoint inclusive ranges of code points, in order.
#[derive(Clone, Debug, PartialEq)]
struct CharSet(Vec<(u32, u32)>);

/// What a grammar uses, from the most to the least likely to be why two engines differ.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Construct {
    DeepNesting,
    LargeRepetition,
    NullableRepetition,
    TokenSet,
    Token,
    Escape,
    Layout,
    NegatedClass,
    Class,
    Repetition,
    Alternatives,
    Literal,
}

impl Construct {
    pub fn name(self) -> &'static str {
        match self {
            Self::DeepNesting => "deep nesting",
            Self::LargeRepetition => "large repetition",
            Self::NullableRepetition => "repetition of what may be empty",
            Self::TokenSet => "token set",
            Self::Token => "token terminal",
            Self::Escape => "escape",
            Self::Layout => "comments and line ends",
            Self::NegatedClass => "negated class",
            Self::Class => "character class",
            Self::Repetition => "repetition",
            Self::Alternatives => "alternatives",
            Self::Literal => "literal",
        }
    }
}

/// A well-formed grammar without left recursion.
#[derive(Debug)]
pub struct Gbnf {
    nodes: Vec<Node>,
    root: NodeId,
    /// For each node, the length of its shortest string.
    shortest: Vec<u32>,
    constructs: BTreeSet<Construct>,
}

/// The length of the shortest string of a node that has none.
const ENDLESS: u32 = u32::MAX;

impl CharSet {
    fn new(mut ranges: Vec<(u32, u32)>, is_negated: bool) -> Self {
        ranges.retain(|(low, high)| low <= high);
        ranges.sort_unstable();
        let mut merged: Vec<(u32, u32)> = Vec::new();
        for (low, high) in ranges {
            match merged.last_mut() {
                Some(last) if low <= last.1.saturating_add(1) => last.1 = last.1.max(high),
                _ => merged.push((low, high)),
            }
        }
        if !is_negated {
            return Self(merged);
        }
        let starts = [Some(0)].into_iter().chain(merged.iter().map(|(_, high)| high.checked_add(1)));
        let ends = merged.iter().map(|(low, _)| low.checked_sub(1)).chain([Some(char::MAX.into())]);
        Self(starts.zip(ends).filter_map(|(low, high)| low.zip(high)).filter(|(low, high)| low <= high).collect())
    }

    fn overlaps(&self, low: u32, high: u32) -> bool {
        self.0.iter().any(|(start, end)| *start <= high && low <= *end)
    }

    /// A member that reads well, if there is one that a token can carry.
    fn example(&self) -> Option<char> {
        let pleasant = "a0A".chars().find(|c| self.overlaps((*c).into(), (*c).into()));
        let lowest_from = |floor: u32| {
            self.0.iter().find_map(|(low, high)| (floor.max(*low)..=*high).take(0x801).find_map(char::from_u32))
        };
        pleasant.or_else(|| lowest_from(0x20)).or_else(|| lowest_from(1))
    }
}

impl Node {
    fn children(&self) -> &[NodeId] {
        match self {
            Self::Chars(_) | Self::Tokens(_) => &[],
            Self::Sequence(items) | Self::Choice(items) => items,
            Self::Repeat { item, .. } | Self::Rule(item) => std::slice::from_ref(item),
        }
    }
}

impl Gbnf {
    pub fn leading_construct(&self) -> Construct {
        self.constructs.first().copied().unwrap_or(Construct::Literal)
    }

    /// Whether no text at all is complete under it.
    pub fn is_empty(&self) -> bool {
        self.shortest[self.root] == ENDLESS && !self.matches_tokens()
    }

    pub fn matches_tokens(&self) -> bool {
        self.constructs.contains(&Construct::Token)
    }

    /// Whether the two are one grammar but for the names of rules, and for which parts have a name.
    pub fn is_renaming_of(&self, other: &Self) -> bool {
        let (mut pending, mut assumed) = (vec![(self.root, other.root)], FxHashSet::default());
        while let Some((ours, theirs)) = pending.pop() {
            if !assumed.insert((ours, theirs)) {
                continue;
            }
            let (a, b) = (&self.nodes[ours], &other.nodes[theirs]);
            let is_alike = match (a, b) {
                (Node::Rule(body), _) => {
                    pending.push((*body, theirs));
                    continue;
                }
                (_, Node::Rule(body)) => {
                    pending.push((ours, *body));
                    continue;
                }
                (Node::Sequence(x), Node::Sequence(y)) | (Node::Choice(x), Node::Choice(y)) => x.len() == y.len(),
                (Node::Repeat { min, max, .. }, Node::Repeat { min: least, max: most, .. }) => {
                    (min, max) == (least, most)
                }
                (Node::Chars(_) | Node::Tokens(_), _) => a == b,
                _ => false,
            };
            if !is_alike {
                return false;
            }
            pending.extend(a.children().iter().copied().zip(b.children().iter().copied()));
        }
        true
    }
}

#[cfg(test)]
mod tests;
