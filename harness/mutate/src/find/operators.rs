//! The operators, described once for all languages over the tags of their queries.

use super::tags::{Tagged, ancestors, children};
use super::words::{self, Callee};
use crate::language::Language;
use crate::mutant::Shape;
use pinproof_reports::Operator;
use std::ops::Range;
use tree_sitter::Node;

const CONDITIONS: &[&str] = &["condition", "loop"];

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
            "loop" => one(self.is_decided_here(node).then(|| self.force(Operator::ForceFalse, node, false))),
            "and" | "or" => self.clauses(node, tag == "and"),
            "comparison" => one(self.is_lone_comparison(node).then(|| self.negate(node))),
            "boundary" => one(self.boundary(node)),
            "number" => one(self.threshold(node)),
            "returned" => one(self.returned(node)),
            "constant" => one(self.constant(node)),
            "exit" => one(self.is_early(node).then(|| self.remove(Operator::RemoveExit, node))),
            "assertion" => one(self.is_statement(node).then(|| self.remove(Operator::RemoveAssertion, node))),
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

    fn callee_of(&self, call: Node) -> Option<Callee> {
        let (kind, arguments) = (words::callee(&self.tree.text(self.tree.part(call, "callee")?)), self.arguments(call));
        let is_to_errors = arguments.first().is_some_and(|first| self.tree.text(*first) == "stderr");
        Some(if kind == Callee::Idle && is_to_errors { Callee::Log } else { kind })
    }

    fn arguments(&self, call: Node) -> Vec<Node<'a>> {
        self.tree.part(call, "arguments").map(children).unwrap_or_default()
    }

    pub fn is_log(&self, node: Node) -> bool {
        self.tree.is(node, "call") && self.callee_of(node) == Some(Callee::Log)
    }

    fn only_logs(&self, node: Node) -> bool {
        let inside = children(node);
        match self.tree.is(node, "statement") {
            true => self.tree.first_in(node, "call").is_some_and(|call| self.is_log(call)),
            false => {
                self.tree.is(node, "block") && !inside.is_empty() && inside.into_iter().all(|own| self.only_logs(own))
            }
        }
    }

    /// Whether this lies in the condition of a branch that only logs.
    pub fn decides_only_logging(&self, node: Node<'a>) -> bool {
        let Some(condition) = self.tree.around(node, &["condition"]) else { return false };
        let Some(branch) = ancestors(condition).skip(1).take(2).find(|own| self.tree.is(*own, "branch")) else {
            return false;
        };
        let bodies: Vec<_> =
            children(branch).into_iter().filter(|own| own.start_byte() >= condition.end_byte()).collect();
        !bodies.is_empty() && bodies.into_iter().all(|body| self.only_logs(body))
    }

    /// `while (true)` is no guard.
    fn is_decided_here(&self, condition: Node) -> bool {
        !["true", "false", "True", "False", "0", "1", ":"].contains(&&*self.tree.text(condition))
    }

    fn condition(&self, node: Node<'a>) -> Vec<Change<'a>> {
        if !self.is_decided_here(node) {
            return Vec::new();
        }
        vec![
            self.force(Operator::ForceTrue, node, true),
            self.force(Operator::ForceFalse, node, false),
            self.negate(node),
        ]
    }

    /// In shell, the left of `a || b` is a condition even where the list is a statement.
    fn is_in_condition(&self, node: Node<'a>) -> bool {
        let leads = |own: Node| {
            own.parent().is_some_and(|list| self.tree.is(list, "sequence") && list.start_byte() == own.start_byte())
        };
        self.tree.around(node, CONDITIONS).is_some() || ancestors(node).any(leads)
    }

    fn clauses(&self, node: Node<'a>, is_and: bool) -> Vec<Change<'a>> {
        let mut clauses = children(node);
        clauses.retain(|clause| !clause.kind().ends_with("_operator") || clause.named_child_count() > 0);
        if self.tree.is(node, "sequence") && !self.is_in_condition(node) {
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

    /// A comparison whose result is returned or kept.
    fn is_lone_comparison(&self, node: Node<'a>) -> bool {
        let asserts = |call: Node| self.tree.is(call, "call") && self.callee_of(call) == Some(Callee::Assertion);
        self.tree.around(node, &["condition", "loop", "and", "or", "host", "assertion"]).is_none()
            && !ancestors(node).any(asserts)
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

    /// An exit in a branch, where the code can go on without it.
    fn is_early(&self, exit: Node<'a>) -> bool {
        let is_wrapper = |node: &Node| self.tree.is(*node, "block") || node.kind() == "redirected_statement";
        let is_branch = |node: &Node| self.tree.is(*node, "branch");
        let Some(branch) = ancestors(exit).skip(1).find(|node| !is_wrapper(node)).filter(is_branch) else {
            return false;
        };
        let outer = |node: &Node<'a>| {
            let holder = node.parent()?;
            let is_else = self.tree.is(*node, "else") || self.tree.is(holder, "else");
            ancestors(holder).take(2).find(is_branch).filter(|_| is_else)
        };
        let inner = |node: &Node<'a>| {
            let otherwise = children(*node).into_iter().find(|child| self.tree.is(*child, "else"))?;
            Some([otherwise].into_iter().chain(children(otherwise)).find(is_branch).unwrap_or(otherwise))
        };
        let is_exhaustive = std::iter::successors(Some(branch), inner).last().is_some_and(|last| !is_branch(&last));
        let first = std::iter::successors(Some(branch), outer).last().unwrap_or(branch);
        let statement = first.parent().filter(|parent| parent.kind() == "expression_statement").unwrap_or(first);
        let has_sequel = statement.parent().is_some_and(|block| {
            self.tree.is(block, "block") && children(block).last().is_some_and(|last| *last != statement)
        });
        // Where an `if` is an expression, the exit stands in for a value.
        let is_value = first.parent().is_some_and(|parent| parent.kind() == "else_clause");
        !is_value && (has_sequel || !is_exhaustive)
    }

    fn is_statement(&self, node: Node<'a>) -> bool {
        !self.is_in_condition(node) && !self.tree.is_any(node, &["opaque", "catch"])
    }

    fn statement(&self, node: Node<'a>) -> Option<Change<'a>> {
        let call = self.tree.first_in(node, "call").filter(|_| self.is_statement(node))?;
        match (self.callee_of(call)?, &self.arguments(call)[..]) {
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
            (Callee::Exit, _) => self.is_early(node).then(|| self.remove(Operator::RemoveExit, node)),
            _ => Some(self.remove(Operator::DropCall, node)),
        }
    }

    /// Under `set -e`, its status is a check.
    fn pipeline(&self, node: Node<'a>) -> Option<Change<'a>> {
        self.is_statement(node).then(|| self.force(Operator::ForceTrue, node, true))
    }

    /// `sorted(x)` and `x.trim()` become `x`.
    fn tidying(&self, call: Node<'a>) -> Option<Change<'a>> {
        let callee = self.tree.part(call, "callee").filter(|_| self.callee_of(call) == Some(Callee::Tidying))?;
        let receiver = children(callee).first().copied();
        let takes_argument =
            receiver.is_none() || ["escape", "quote", "abs"].iter().any(|name| self.tree.text(callee).ends_with(name));
        let kept = self.arguments(call).first().copied().filter(|_| takes_argument).or(receiver)?;
        let new = format!("({})", self.tree.text(kept));
        let change = self.substitute(Operator::DropCall, call, call.byte_range(), &new);
        (!self.tree.is(call, "host")).then(|| Change { replacement: self.tree.text(kept), ..change })
    }

    fn swap(&self, call: Node<'a>) -> Option<Change<'a>> {
        let [first, second] = self.arguments(call)[..] else { return None };
        let (one, other) = (self.tree.text(first), self.tree.text(second));
        let is_alike =
            first.kind() == second.kind() && one != other && words::is_place(&one) && words::is_place(&other);
        let is_ordered = self.callee_of(call) == Some(Callee::Other)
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
