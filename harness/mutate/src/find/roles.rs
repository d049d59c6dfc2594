//! What a tagged node does where it stands, which decides whether it is a guard.

use super::tags::{Tagged, ancestors, children};
use super::words::{self, Callee};
use tree_sitter::Node;

const CONDITIONS: &[&str] = &["condition", "loop"];

impl<'a> Tagged<'a> {
    /// Whether it lies in a test, a log or other code that no operator touches.
    pub fn is_aside(&self, node: Node<'a>) -> bool {
        ancestors(node).any(|own| self.is(own, "skipped") || self.is_log(own)) || self.decides_only_logging(node)
    }

    pub fn callee_of(&self, call: Node) -> Option<Callee> {
        let (kind, arguments) = (words::callee(&self.text(self.part(call, "callee")?)), self.arguments(call));
        let is_to_errors = arguments.first().is_some_and(|first| self.text(*first) == "stderr");
        Some(if kind == Callee::Idle && is_to_errors { Callee::Log } else { kind })
    }

    pub fn arguments(&self, call: Node) -> Vec<Node<'a>> {
        self.part(call, "arguments").map(children).unwrap_or_default()
    }

    fn is_log(&self, node: Node) -> bool {
        self.is(node, "call") && self.callee_of(node) == Some(Callee::Log)
    }

    fn only_logs(&self, node: Node) -> bool {
        let inside = children(node);
        match self.is(node, "statement") {
            true => self.first_in(node, "call").is_some_and(|call| self.is_log(call)),
            false => self.is(node, "block") && !inside.is_empty() && inside.into_iter().all(|own| self.only_logs(own)),
        }
    }

    /// Whether this lies in the condition of a branch that only logs.
    fn decides_only_logging(&self, node: Node<'a>) -> bool {
        let Some(condition) = self.around(node, &["condition"]) else { return false };
        let Some(branch) = ancestors(condition).skip(1).take(2).find(|own| self.is(*own, "branch")) else {
            return false;
        };
        let bodies: Vec<_> =
            children(branch).into_iter().filter(|own| own.start_byte() >= condition.end_byte()).collect();
        !bodies.is_empty() && bodies.into_iter().all(|body| self.only_logs(body))
    }

    /// `while (true)` is no guard.
    pub fn is_decided_here(&self, condition: Node) -> bool {
        !["true", "false", "True", "False", "0", "1", ":"].contains(&&*self.text(condition))
    }

    /// In shell, the left of `a || b` is a condition even where the list is a statement.
    pub fn is_in_condition(&self, node: Node<'a>) -> bool {
        let leads = |own: Node| {
            own.parent().is_some_and(|list| self.is(list, "sequence") && list.start_byte() == own.start_byte())
        };
        self.around(node, CONDITIONS).is_some() || ancestors(node).any(leads)
    }

    /// A comparison whose result is returned or kept.
    pub fn is_lone_comparison(&self, node: Node<'a>) -> bool {
        let asserts = |call: Node| self.is(call, "call") && self.callee_of(call) == Some(Callee::Assertion);
        self.around(node, &["condition", "loop", "and", "or", "host", "assertion"]).is_none()
            && !ancestors(node).any(asserts)
    }

    /// An exit in a branch, where the code can go on without it.
    pub fn is_early(&self, exit: Node<'a>) -> bool {
        let is_wrapper = |node: &Node| self.is(*node, "block") || node.kind() == "redirected_statement";
        let is_branch = |node: &Node| self.is(*node, "branch");
        let Some(branch) = ancestors(exit).skip(1).find(|node| !is_wrapper(node)).filter(is_branch) else {
            return false;
        };
        let outer = |node: &Node<'a>| {
            let holder = node.parent()?;
            let is_else = self.is(*node, "else") || self.is(holder, "else");
            ancestors(holder).take(2).find(is_branch).filter(|_| is_else)
        };
        let inner = |node: &Node<'a>| {
            let otherwise = children(*node).into_iter().find(|child| self.is(*child, "else"))?;
            Some([otherwise].into_iter().chain(children(otherwise)).find(is_branch).unwrap_or(otherwise))
        };
        let is_exhaustive = std::iter::successors(Some(branch), inner).last().is_some_and(|last| !is_branch(&last));
        let first = std::iter::successors(Some(branch), outer).last().unwrap_or(branch);
        let statement = first.parent().filter(|parent| parent.kind() == "expression_statement").unwrap_or(first);
        let has_sequel = statement.parent().is_some_and(|block| {
            self.is(block, "block") && children(block).last().is_some_and(|last| *last != statement)
        });
        // Where an `if` is an expression, the exit stands in for a value.
        let is_value = first.parent().is_some_and(|parent| parent.kind() == "else_clause");
        !is_value && (has_sequel || !is_exhaustive)
    }

    pub fn is_statement(&self, node: Node<'a>) -> bool {
        !self.is_in_condition(node) && !self.is_any(node, &["opaque", "catch"])
    }
}
