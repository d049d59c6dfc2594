//! The operators, described once for all languages over the tags of their queries.

use super::tags::{Tagged, ancestors, children};
use super::words::{self, Callee};
use crate::language::Language;
use crate::mutant::Shape;
use pinproof_reports::Operator;
use std::ops::Range;
use tree_sitter::Node;

pub struct Change<'a> {
    pub operator: Operator,
    pub node: Node<'a>,
    pub range: Range<usize>,
    pub shape: Shape,
    pub original: String,
    pub replacement: String,
}

pub struct Operators<'a> {
    pub tree: &'a Tagged<'a>,
    pub language: &'static Language,
}

impl<'a> Operators<'a> {
    pub fn on(&self, tag: &str, node: Node<'a>) -> Vec<Change<'a>> {
        let one = |change: Option<Change<'a>>| Vec::from_iter(change);
        match tag {
            "condition" => self.condition(node),
            "loop" => one(self.tree.is_decided_here(node).then(|| self.force(Operator::ForceFalse, node, false))),
            "and" | "or" => self.clauses(node, tag == "and"),
            "comparison" => one(self.tree.is_lone_comparison(node).then(|| self.negate(node))),
            "boundary" => one(self.boundary(node)),
            "number" => one(self.threshold(node)),
            "returned" => one(self.returned(node)),
            "constant" => one(self.constant(node)),
            "exit" => one(self.tree.is_early(node).then(|| self.remove(Operator::RemoveExit, node))),
            "assertion" => one(self.tree.is_statement(node).then(|| self.remove(Operator::RemoveAssertion, node))),
            "arm_exit" => vec![Change {
                replacement: "nothing".into(),
                ..self.substitute(Operator::RemoveExit, node, node.byte_range(), "()")
            }],
            "pipeline" => one(self.pipeline(node)),
            "statement" => one(self.statement(node)),
            "call" => self.tidying(node).into_iter().chain(self.swap(node)).collect(),
            "stage" => {
                let shape = Shape::Replace(self.language.empty_stage.into());
                vec![self.change(Operator::DropCall, node, shape, "nothing")]
            }
            "catch" => vec![self.catch(node)],
            "declaration" => one(self.declaration(node)),
            "binding" => one(self.binding(node)),
            _ => Vec::new(),
        }
    }

    fn change(&self, operator: Operator, node: Node<'a>, shape: Shape, replacement: &str) -> Change<'a> {
        let (range, original) = (node.byte_range(), self.tree.text(node));
        Change { operator, node, range, shape, original, replacement: replacement.into() }
    }

    fn force(&self, operator: Operator, node: Node<'a>, value: bool) -> Change<'a> {
        self.change(operator, node, Shape::Force(value), &value.to_string())
    }

    fn negate(&self, node: Node<'a>) -> Change<'a> {
        self.change(Operator::Negate, node, Shape::Negate, "its opposite")
    }

    fn remove(&self, operator: Operator, node: Node<'a>) -> Change<'a> {
        self.change(operator, node, Shape::Skip(String::new()), "nothing")
    }

    /// `site`, with `new` in the place of a part of it. Only the whole of a shell command can be wrapped.
    fn substitute(&self, operator: Operator, site: Node<'a>, part: Range<usize>, new: &str) -> Change<'a> {
        let host = self.tree.around(site, &["host"]);
        let (whole, source) = (host.unwrap_or(site), self.tree.source);
        let new =
            [&source.slice(whole.start_byte()..part.start), new, &source.slice(part.end..whole.end_byte())].concat();
        let is_test = self.tree.is(site, "comparison") || host.is_some_and(|host| self.tree.is(host, "assertion"));
        let is_repeatable = is_test && words::is_repeatable(&self.tree.text(whole));
        self.change(operator, whole, Shape::Choose { new: new.clone(), is_repeatable }, &new)
    }

    fn condition(&self, node: Node<'a>) -> Vec<Change<'a>> {
        if !self.tree.is_decided_here(node) {
            return Vec::new();
        }
        vec![
            self.force(Operator::ForceTrue, node, true),
            self.force(Operator::ForceFalse, node, false),
            self.negate(node),
        ]
    }

    fn clauses(&self, node: Node<'a>, is_and: bool) -> Vec<Change<'a>> {
        let mut clauses = children(node);
        clauses.retain(|clause| !clause.kind().ends_with("_operator") || clause.named_child_count() > 0);
        if self.tree.is(node, "sequence") && !self.tree.is_in_condition(node) {
            let is_handled = clauses.last().is_some_and(|last| self.tree.is(*last, "catch"));
            return clauses.first().filter(|_| !is_handled).map(|first| self.condition(*first)).unwrap_or_default();
        }
        let drop = |(place, clause): (usize, &Node<'a>)| match clauses[..] {
            [left, right] if self.tree.around(node, &["host"]).is_some() => {
                let kept = self.tree.text([right, left][place]);
                self.substitute(Operator::DropClause, node, node.byte_range(), &kept)
            }
            _ => self.force(Operator::DropClause, *clause, is_and),
        };
        let is_single = |clause: &Node| !self.tree.is_any(*clause, &[if is_and { "and" } else { "or" }, "opaque"]);
        clauses.iter().enumerate().filter(|(_, clause)| is_single(clause)).map(drop).collect()
    }

    fn boundary(&self, operator: Node<'a>) -> Option<Change<'a>> {
        let new = words::other_boundary(&self.tree.text(operator))?;
        Some(self.substitute(Operator::MoveBoundary, operator.parent()?, operator.byte_range(), new))
    }

    /// A number that a comparison holds, and not as an index or an argument.
    fn threshold(&self, number: Node<'a>) -> Option<Change<'a>> {
        let is_arithmetic = |node: &Node| {
            ["binary", "unary", "paren", "additive", "multipl"].iter().any(|kind| node.kind().contains(kind))
        };
        let is_comparison = |node: &Node| self.tree.is(*node, "comparison");
        let comparison =
            ancestors(number).skip(1).find(|node| is_comparison(node) || !is_arithmetic(node)).filter(is_comparison)?;
        let new = words::changed_number(&self.tree.text(number), |value| value + 1)?;
        // Arithmetic on another number may overflow, so it must not be tried while the mutant is off.
        let site = if number.parent() == Some(comparison) { comparison } else { number };
        Some(self.substitute(Operator::ChangeConstant, site, number.byte_range(), &new))
    }

    fn returned(&self, literal: Node<'a>) -> Option<Change<'a>> {
        let text = self.tree.text(literal);
        let number = || {
            words::changed_number(&text, |value| u128::from(value == 0))
                .filter(|_| self.tree.around(literal, &["branch"]).is_some())
        };
        let new = words::opposite_truth(&text).map(String::from).or_else(number)?;
        Some(self.substitute(Operator::ChangeConstant, literal, literal.byte_range(), &new))
    }

    fn constant(&self, value: Node<'a>) -> Option<Change<'a>> {
        // A macro's value takes in the comment after it.
        let text = self.tree.text(value);
        let literal = text.split("//").next()?.trim_end();
        let new = words::changed_number(literal, |value| value + 1)?;
        let change = self.change(Operator::ChangeConstant, value, Shape::Replace(new.clone()), &new);
        Some(Change {
            range: value.start_byte()..value.start_byte() + literal.len(),
            original: literal.into(),
            ..change
        })
    }

    fn statement(&self, node: Node<'a>) -> Option<Change<'a>> {
        let call = self.tree.first_in(node, "call").filter(|_| self.tree.is_statement(node))?;
        match (self.tree.callee_of(call)?, &self.tree.arguments(call)[..]) {
            (Callee::Log | Callee::Idle, _) => None,
            // Inside the macro, so that it vanishes where assertions are not built.
            (Callee::Assertion, [condition])
                if self.language.is_c_family()
                    && self.tree.text(call).to_lowercase().split('(').next()?.contains("assert") =>
            {
                Some(Change {
                    original: self.tree.text(call),
                    replacement: "nothing".into(),
                    ..self.force(Operator::RemoveAssertion, *condition, true)
                })
            }
            // It may test a status, which is 0 when all is well, and the call that gives it has to stay.
            (Callee::Assertion, [checked, ..]) if self.language.is_c_family() => {
                let instead = Shape::Skip(format!("(void)({});", self.tree.text(*checked)));
                Some(self.change(Operator::RemoveAssertion, node, instead, "nothing"))
            }
            (Callee::Assertion, _) => Some(self.remove(Operator::RemoveAssertion, node)),
            (Callee::Exit, _) => self.tree.is_early(node).then(|| self.remove(Operator::RemoveExit, node)),
            _ => Some(self.remove(Operator::DropCall, node)),
        }
    }

    /// Under `set -e`, its status is a check.
    fn pipeline(&self, node: Node<'a>) -> Option<Change<'a>> {
        self.tree.is_statement(node).then(|| self.force(Operator::ForceTrue, node, true))
    }

    /// `sorted(x)` and `x.trim()` become `x`.
    fn tidying(&self, call: Node<'a>) -> Option<Change<'a>> {
        let callee = self.tree.part(call, "callee").filter(|_| self.tree.callee_of(call) == Some(Callee::Tidying))?;
        let receiver = children(callee).first().copied();
        let takes_argument =
            receiver.is_none() || ["escape", "quote", "abs"].iter().any(|name| self.tree.text(callee).ends_with(name));
        let kept = self.tree.arguments(call).first().copied().filter(|_| takes_argument).or(receiver)?;
        let new = format!("({})", self.tree.text(kept));
        let change = self.substitute(Operator::DropCall, call, call.byte_range(), &new);
        (!self.tree.is(call, "host")).then(|| Change { replacement: self.tree.text(kept), ..change })
    }

    fn swap(&self, call: Node<'a>) -> Option<Change<'a>> {
        let [first, second] = self.tree.arguments(call)[..] else { return None };
        let (one, other) = (self.tree.text(first), self.tree.text(second));
        let is_alike =
            first.kind() == second.kind() && one != other && words::is_place(&one) && words::is_place(&other);
        let is_ordered = self.tree.callee_of(call) == Some(Callee::Other)
            && !self.tree.part(call, "arguments").is_some_and(|list| self.tree.is(list, "skipped"));
        let new = [other, self.tree.source.slice(first.end_byte()..second.start_byte()), one].concat();
        (is_alike && is_ordered)
            .then(|| self.substitute(Operator::SwapArguments, call, first.start_byte()..second.end_byte(), &new))
    }

    fn catch(&self, handler: Node<'a>) -> Change<'a> {
        let caught = handler.parent().and_then(|clause| children(clause).first().map(|name| self.tree.text(*name)));
        self.change(Operator::RemoveCatch, handler, Shape::Rethrow(caught.unwrap_or_default()), "a rethrow")
    }

    fn declaration(&self, node: Node<'a>) -> Option<Change<'a>> {
        let declarator = self.tree.text(node.child_by_field_name("declarator")?);
        let name = declarator.trim_start_matches(['*', '&', ' ']).into();
        Some(self.change(Operator::ForceFalse, node, Shape::Declaration(name), "false"))
    }

    fn binding(&self, node: Node<'a>) -> Option<Change<'a>> {
        let condition = node.child_by_field_name("condition")?;
        let (pattern, value) = (condition.child_by_field_name("pattern")?, condition.child_by_field_name("value")?);
        let otherwise = node
            .child_by_field_name("alternative")
            .map(|clause| clause.start_byte()..clause.start_byte() + "else".len());
        let shape = Shape::Binding { pattern: self.tree.text(pattern), value: value.byte_range(), otherwise };
        Some(Change {
            node: condition,
            original: self.tree.text(condition),
            ..self.change(Operator::ForceFalse, node, shape, "false")
        })
    }
}
