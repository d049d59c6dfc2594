//! A parsed file, with the tags that its language's query gives to its nodes.

use crate::language::Language;
use crate::mutant::Source;
use regex::bytes::{Captures, Regex};
use std::collections::{HashMap, HashSet};
use std::ops::RangeInclusive;
use std::sync::LazyLock;
use tree_sitter::{Node, QueryCursor, StreamingIterator, Tree};

/// An attribute macro, as in `float * RESTRICT x` or `EXPORT void f(`.
static ATTRIBUTE: LazyLock<Regex> = LazyLock::new(|| {
    let name = r"([A-Z_][A-Z0-9_]{2,})";
    let pattern = format!(r"(?m)\*\s*{name}\s+[A-Za-z_]|^[ \t]*(?:static |inline )*{name}\s+\w+[ \t*&]+\w");
    Regex::new(&pattern).expect("a valid pattern")
});

/// C's attribute macros derail its grammar, so they are blanked where that helps.
pub fn parse(language: &Language, text: &[u8]) -> Tree {
    let tree = language.parse(text);
    if !language.is_c_family() || !tree.root_node().has_error() {
        return tree;
    }
    let mut blanked = text.to_vec();
    let name = |found: Captures| found.get(1).or(found.get(2)).map(|name| name.range());
    ATTRIBUTE.captures_iter(text).filter_map(name).for_each(|name| blanked[name].fill(b' '));
    let unread = |tree: &Tree| errors(tree.root_node()).iter().map(|error| error.byte_range().len()).sum::<usize>();
    [tree, language.parse(&blanked)].into_iter().min_by_key(unread).expect("there are two")
}

/// The parts of the text that the grammar could not read.
pub fn errors(node: Node) -> Vec<Node> {
    if node.is_error() || node.is_missing() {
        return vec![node];
    }
    node.children(&mut node.walk()).filter(Node::has_error).flat_map(errors).collect()
}

pub struct Tagged<'a> {
    pub source: &'a Source,
    /// In the order of the text, the outer first.
    nodes: Vec<(&'static str, Node<'a>)>,
    tags: HashSet<(&'static str, usize)>,
    /// The other nodes that a pattern names, by the id of its function or call.
    parts: HashMap<(&'static str, usize), Node<'a>>,
}

impl<'a> Tagged<'a> {
    pub fn new(source: &'a Source, language: &'static Language, tree: &'a Tree) -> Self {
        let mut tagged = Self { source, nodes: Vec::new(), tags: HashSet::new(), parts: HashMap::new() };
        let (query, mut cursor) = (language.query(), QueryCursor::new());
        let mut matches = cursor.matches(query, tree.root_node(), &source.text[..]);
        while let Some(found) = matches.next() {
            let named = || found.captures().iter().map(|own| (query.capture_names()[own.index as usize], own.node));
            let owner = named().find(|(tag, _)| ["function", "call"].contains(tag));
            for (tag, node) in named().filter(|(_, node)| !node.is_extra()) {
                tagged.parts.extend(owner.map(|(_, owner)| ((tag, owner.id()), node)));
                tagged.nodes.extend(tagged.tags.insert((tag, node.id())).then_some((tag, node)));
            }
        }
        tagged.nodes.sort_by_key(|(_, node)| (node.start_byte(), std::cmp::Reverse(node.end_byte())));
        tagged
    }

    pub fn all(&self) -> impl Iterator<Item = (&'static str, Node<'a>)> {
        self.nodes.iter().copied()
    }

    pub fn is(&self, node: Node, tag: &'static str) -> bool {
        self.tags.contains(&(tag, node.id()))
    }

    pub fn is_any(&self, node: Node, tags: &[&'static str]) -> bool {
        tags.iter().any(|tag| self.is(node, tag))
    }

    pub fn part(&self, owner: Node, tag: &'static str) -> Option<Node<'a>> {
        self.parts.get(&(tag, owner.id())).copied()
    }

    /// The outermost node with this tag in `node`.
    pub fn first_in(&self, node: Node, tag: &'static str) -> Option<Node<'a>> {
        let from = self.nodes.partition_point(|(_, other)| other.start_byte() < node.start_byte());
        let inside = self.nodes[from..].iter().take_while(|(_, other)| other.start_byte() < node.end_byte());
        inside.filter(|(own, other)| *own == tag && other.end_byte() <= node.end_byte()).map(|entry| entry.1).next()
    }

    /// The node or its nearest ancestor with one of `tags`, within its function or closure.
    pub fn around(&self, node: Node<'a>, tags: &[&'static str]) -> Option<Node<'a>> {
        let local = ancestors(node).take_while(|node| !self.is_any(*node, &["function", "closure"]));
        local.into_iter().find(|node| self.is_any(*node, tags))
    }

    pub fn text(&self, node: Node) -> String {
        self.source.slice(node.byte_range())
    }
}

pub fn lines(node: Node) -> RangeInclusive<u32> {
    node.start_position().row as u32 + 1..=node.end_position().row as u32 + 1
}

/// The node first.
pub fn ancestors(node: Node) -> impl Iterator<Item = Node> {
    std::iter::successors(Some(node), Node::parent)
}

/// Named, and no comments.
pub fn children(node: Node) -> Vec<Node> {
    node.named_children(&mut node.walk()).filter(|child| !child.is_extra()).collect()
}
