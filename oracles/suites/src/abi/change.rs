//! One way in which a declaration differs, and what that does to a binding.

use pinproof_reports::Class;
use serde::Serialize;

/// From the least to the most harmful.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Breaks {
    Nothing,
    /// Code that is compiled against the header no longer compiles.
    Source,
    /// Linking or looking up the symbol fails.
    Loudly,
    /// A foreign-function binding still loads and calls, and reads or passes the wrong thing.
    Silently,
}

impl Breaks {
    pub fn class(self) -> Class {
        if self == Self::Nothing { Class::Benign } else { Class::Changed }
    }

    pub fn told(self) -> &'static str {
        match self {
            Self::Nothing => "breaks no binding",
            Self::Source => "breaks source bindings loudly",
            Self::Loudly => "breaks bindings loudly",
            Self::Silently => "breaks bindings silently",
        }
    }
}

#[derive(Clone, Debug)]
pub struct Change {
    pub breaks: Breaks,
    pub why: &'static str,
    /// A few words on each side. Either may be empty.
    pub told: [String; 2],
    /// The fields or enumerators whose uses it concerns.
    pub members: Vec<String>,
}

/// A kind of harm, with its reason.
#[derive(Clone, Copy)]
pub struct Effect(Breaks, &'static str);

impl Effect {
    pub fn between(self, base: impl Into<String>, head: impl Into<String>) -> Change {
        Change { breaks: self.0, why: self.1, told: [base.into(), head.into()], members: Vec::new() }
    }
}

impl Change {
    pub fn of(mut self, member: &str) -> Self {
        self.members.push(member.rsplit('.').next().unwrap_or(member).to_owned());
        self
    }
}

pub const ADDED: Effect = Effect(Breaks::Nothing, "nothing that was written for base uses what is new");
pub const RESPELLED: Effect =
    Effect(Breaks::Nothing, "it is the same type on this target, apart from names and qualifiers");
pub const ENUMERATED: Effect = Effect(Breaks::Nothing, "an enumerator has its name and value");
pub const DEPRECATION: Effect =
    Effect(Breaks::Nothing, "it links and runs as before, and only a compiler's warning differs");
pub const NAME_GONE: Effect = Effect(Breaks::Source, "code that names it no longer compiles");
pub const RENAMED: Effect = Effect(
    Breaks::Source,
    "code with the old name no longer compiles; a foreign-function binding works if the meaning stayed",
);
pub const QUALIFIED: Effect = Effect(Breaks::Source, "code that was written for the old `const` no longer compiles");
pub const NOT_C: Effect = Effect(Breaks::Source, "a C compiler, and so cgo or bindgen, can no longer read the header");
pub const ATTRIBUTE: Effect = Effect(Breaks::Source, "an attribute changes how callers are checked or compiled");
pub const SYMBOL_GONE: Effect = Effect(Breaks::Loudly, "linking it or looking it up fails");
pub const UNEXPORTED: Effect =
    Effect(Breaks::Loudly, "a library that exports only marked symbols, as on Windows, lacks it");
pub const CALL_FAILS: Effect = Effect(Breaks::Loudly, "one side's function does not return");
pub const ARGUMENTS: Effect = Effect(Breaks::Silently, "the call still goes through, with the wrong arguments");
pub const RETYPED: Effect = Effect(Breaks::Silently, "a binding still reads or passes it as the old type");
pub const REPURPOSED: Effect =
    Effect(Breaks::Silently, "it has the same size and stands for something else, so a binding passes the wrong value");
pub const LAYOUT: Effect = Effect(Breaks::Silently, "a binding with the old layout reads and writes the wrong bytes");
pub const NUMBER: Effect = Effect(Breaks::Silently, "a binding keeps its copy of the old value");
pub const INLINED: Effect = Effect(Breaks::Silently, "a binding keeps the old code, compiled in or copied");
pub const DEFAULT: Effect = Effect(Breaks::Silently, "a caller that does not set the field gets another value");
