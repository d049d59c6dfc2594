//! Reading GBNF text.

use super::lengths::{longest_leftmost_path, shortest_lengths};
use super::{CharSet, Construct, Gbnf, Node, NodeId};
use rustc_hash::FxHashMap;
use std::collections::BTreeSet;

/// Past this we have no opinion, rather than risk our own stack.
const MAX_DEPTH: usize = 400;
/// Nesting and repetition past these sizes count as constructs of their own, since engines set limits there.
const DEEP: usize = 32;
const LARGE: u64 = 100;

/// Why a text is not a grammar.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Malformed(pub &'static str);

impl Malformed {
    /// Not a fault of the text: it is beyond what we read.
    pub const TOO_DEEP: Self = Self("deep nesting");
    pub const REVERSED_BOUNDS: Self = Self("minimum above maximum");
    const SYNTAX: Self = Self("broken syntax");
}

type Parsed<T> = Result<T, Malformed>;

struct Parser<'a> {
    rest: &'a str,
    nodes: Vec<Node>,
    /// For each node, how many copies of a terminal its repetitions multiply out to.
    copies: Vec<u64>,
    /// Each name's `Node::Rule`, and whether it has been defined.
    rules: FxHashMap<&'a str, (NodeId, bool)>,
    constructs: BTreeSet<Construct>,
}

impl Gbnf {
    pub fn parse(text: &str, start: &str) -> Parsed<Self> {
        let mut parser = Parser {
            rest: text,
            nodes: Vec::new(),
            copies: Vec::new(),
            rules: FxHashMap::default(),
            constructs: BTreeSet::new(),
        };
        parser.skip_blanks(true);
        while !parser.rest.is_empty() {
            parser.definition()?;
        }
        let Parser { nodes, rules, mut constructs, .. } = parser;
        if rules.values().any(|(_, is_defined)| !is_defined) {
            return Err(Malformed("undefined rule"));
        }
        let root = rules.get(start).ok_or(Malformed("missing start symbol"))?.0;
        let shortest = shortest_lengths(&nodes);
        if longest_leftmost_path(&nodes, &shortest).ok_or(Malformed("left recursion"))? > 2 * DEEP {
            constructs.insert(Construct::DeepNesting);
        }
        if nodes
            .iter()
            .any(|node| matches!(node, Node::Repeat { item, max, .. } if shortest[*item] == 0 && *max != Some(1)))
        {
            constructs.insert(Construct::NullableRepetition);
        }
        Ok(Self { nodes, root, shortest, constructs })
    }
}

impl<'a> Parser<'a> {
    fn add(&mut self, node: Node) -> NodeId {
        let inner = node.children().iter().filter_map(|child| self.copies.get(*child)).max().copied().unwrap_or(1);
        let times = if let Node::Repeat { min, max, .. } = node { max.unwrap_or(min).max(1) } else { 1 };
        self.copies.push(inner.saturating_mul(times.into()));
        if self.copies[self.nodes.len()] > LARGE {
            self.constructs.insert(Construct::LargeRepetition);
        }
        self.nodes.push(node);
        self.nodes.len() - 1
    }

    fn add_unless_single(&mut self, items: Vec<NodeId>, node: fn(Vec<NodeId>) -> Node) -> NodeId {
        if let [only] = items[..] { only } else { self.add(node(items)) }
    }

    fn eat(&mut self, prefix: &str) -> bool {
        self.rest.strip_prefix(prefix).map(|rest| self.rest = rest).is_some()
    }

    fn expect(&mut self, prefix: &str) -> Parsed<()> {
        if self.eat(prefix) { Ok(()) } else { Err(Malformed::SYNTAX) }
    }

    fn take_while(&mut self, fits: impl Fn(char) -> bool) -> &'a str {
        let taken;
        (taken, self.rest) = self.rest.split_at(self.rest.find(|c| !fits(c)).unwrap_or(self.rest.len()));
        taken
    }

    /// A line break ends a rule, except inside brackets and after `::=` or `|`.
    fn skip_blanks(&mut self, across_lines: bool) {
        loop {
            let blanks = self.take_while(|c| matches!(c, ' ' | '\t') || (across_lines && matches!(c, '\r' | '\n')));
            if blanks.contains(['\t', '\r']) || self.rest.starts_with('#') {
                self.constructs.insert(Construct::Layout);
            }
            if !self.eat("#") {
                return;
            }
            self.take_while(|c| !matches!(c, '\r' | '\n'));
        }
    }

    fn name(&mut self) -> Option<&'a str> {
        Some(self.take_while(|c| c.is_ascii_alphanumeric() || c == '-')).filter(|name| !name.is_empty())
    }

    fn rule(&mut self, name: &'a str) -> NodeId {
        if !self.rules.contains_key(name) {
            let node = self.add(Node::Rule(NodeId::MAX));
            self.rules.insert(name, (node, false));
        }
        self.rules[name].0
    }

    fn definition(&mut self) -> Parsed<()> {
        let name = self.name().ok_or(Malformed::SYNTAX)?;
        self.skip_blanks(false);
        self.expect("::=")?;
        let (rule, body) = (self.rule(name), self.alternatives(0)?);
        self.nodes[rule] = Node::Rule(body);
        self.rules.insert(name, (rule, true));
        if !self.rest.is_empty() && !self.rest.starts_with(['\r', '\n']) {
            return Err(Malformed::SYNTAX);
        }
        self.skip_blanks(true);
        Ok(())
    }

    fn alternatives(&mut self, depth: usize) -> Parsed<NodeId> {
        if depth > MAX_DEPTH {
            return Err(Malformed::TOO_DEEP);
        }
        self.constructs.extend((depth > DEEP).then_some(Construct::DeepNesting));
        let mut options = Vec::new();
        while options.is_empty() || self.eat("|") {
            self.skip_blanks(true);
            options.push(self.sequence(depth)?);
        }
        self.constructs.extend((options.len() > 1).then_some(Construct::Alternatives));
        Ok(self.add_unless_single(options, Node::Choice))
    }

    fn sequence(&mut self, depth: usize) -> Parsed<NodeId> {
        let mut items = Vec::new();
        loop {
            let was_empty = ["\"\"", "[]", "[^]"].iter().any(|empty| self.rest.starts_with(empty));
            let Some(mut item) = self.item(depth)? else { return Ok(self.add_unless_single(items, Node::Sequence)) };
            self.skip_blanks(depth > 0);
            while let Some((min, max)) = self.bounds(depth)? {
                if was_empty {
                    return Err(Malformed::SYNTAX);
                }
                self.constructs.insert(Construct::Repetition);
                item = self.add(Node::Repeat { item, min, max });
                self.skip_blanks(depth > 0);
            }
            items.push(item);
        }
    }

    fn item(&mut self, depth: usize) -> Parsed<Option<NodeId>> {
        Ok(Some(if self.eat("\"") {
            let mut chars = Vec::new();
            while !self.eat("\"") {
                let code = self.character()?;
                chars.push(self.add(Node::Chars(CharSet(vec![(code, code)]))));
            }
            self.add_unless_single(chars, Node::Sequence)
        } else if self.eat("[") {
            self.class()?
        } else if self.eat(".") {
            self.constructs.insert(Construct::NegatedClass);
            self.add(Node::Chars(CharSet::new(Vec::new(), true)))
        } else if self.eat("(") {
            let group = self.alternatives(depth + 1)?;
            self.expect(")")?;
            group
        } else if self.rest.starts_with('<') || self.rest.starts_with("!<") {
            let written = self.take_while(|c| c != '>');
            self.expect(">")?;
            self.constructs.insert(Construct::Token);
            self.constructs
                .extend((written.contains('[') && written.contains([',', '-'])).then_some(Construct::TokenSet));
            self.add(Node::Tokens(written.to_owned()))
        } else {
            return Ok(self.name().map(|name| self.rule(name)));
        }))
    }

    fn class(&mut self) -> Parsed<NodeId> {
        let (is_negated, mut ranges) = (self.eat("^"), Vec::new());
        while !self.eat("]") {
            let low = self.character()?;
            let is_range = !self.rest.starts_with("-]") && self.eat("-");
            ranges.push((low, if is_range { self.character()? } else { low }));
        }
        self.constructs.insert(if is_negated { Construct::NegatedClass } else { Construct::Class });
        Ok(self.add(if ranges.is_empty() {
            Node::Sequence(Vec::new())
        } else {
            Node::Chars(CharSet::new(ranges, is_negated))
        }))
    }

    fn character(&mut self) -> Parsed<u32> {
        let is_escaped = self.eat("\\");
        let mut chars = self.rest.chars();
        let next = chars.next().ok_or(Malformed::SYNTAX)?;
        self.rest = chars.as_str();
        if !is_escaped {
            return Ok(next.into());
        }
        self.constructs.insert(Construct::Escape);
        let digits = match next {
            'x' => 2,
            'u' => 4,
            'U' => 8,
            't' => return Ok(9),
            'n' => return Ok(10),
            'r' => return Ok(13),
            '\\' | '"' | '[' | ']' | '-' => return Ok(next.into()),
            _ => 0,
        };
        let hex = self.rest.get(..digits).filter(|hex| hex.chars().all(|c| c.is_ascii_hexdigit()));
        let code = hex.and_then(|hex| u32::from_str_radix(hex, 16).ok()).ok_or(Malformed("unknown escape"))?;
        self.rest = &self.rest[digits..];
        Ok(code)
    }

    fn bounds(&mut self, depth: usize) -> Parsed<Option<(u32, Option<u32>)>> {
        for (sign, bounds) in [("*", (0, None)), ("+", (1, None)), ("?", (0, Some(1)))] {
            if self.eat(sign) {
                return Ok(Some(bounds));
            }
        }
        if !self.eat("{") {
            return Ok(None);
        }
        let min = self.number(depth).ok_or(Malformed::SYNTAX)?;
        let max = if self.eat(",") { self.number(depth) } else { Some(min) };
        self.expect("}")?;
        if max.is_some_and(|max| max < min) { Err(Malformed::REVERSED_BOUNDS) } else { Ok(Some((min, max))) }
    }

    fn number(&mut self, depth: usize) -> Option<u32> {
        self.skip_blanks(depth > 0);
        let digits = self.take_while(|c| c.is_ascii_digit());
        self.skip_blanks(depth > 0);
        (!digits.is_empty()).then(|| digits.parse().unwrap_or(u32::MAX))
    }
}
