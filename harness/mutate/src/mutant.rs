//! A mutant: one way to break one guard.

use crate::language::Language;
use pinproof_reports::{Operator, text};
use pinproof_scratch::ContentId;
use std::collections::HashMap;
use std::ops::{Range, RangeInclusive};
use std::sync::Arc;

const SHOWN_CHARACTERS: usize = 160;

/// A file to mutate.
pub struct Source {
    /// In the tree that the killer works on.
    pub path: String,
    /// What ids are made from: the path in the subject, if it lies there.
    pub name: String,
    pub text: Vec<u8>,
    /// `None` for a file that only declared mutants change.
    pub language: Option<&'static Language>,
}

impl Source {
    pub fn new(path: &str, name: &str, text: Vec<u8>) -> Self {
        Self { language: Language::of(path, &text), path: path.into(), name: name.into(), text }
    }

    pub(crate) fn slice(&self, range: Range<usize>) -> String {
        String::from_utf8_lossy(&self.text[range]).into_owned()
    }

    pub(crate) fn line_start(&self, offset: usize) -> usize {
        self.text[..offset].iter().rposition(|byte| *byte == b'\n').map_or(0, |end| end + 1)
    }

    pub(crate) fn line_around(&self, offset: usize) -> String {
        let length = self.text[offset..].iter().take_while(|byte| **byte != b'\n').count();
        self.slice(self.line_start(offset)..offset + length)
    }
}

/// What is done to the code in a mutant's range.
#[derive(Clone, Debug)]
pub(crate) enum Shape {
    Force(bool),
    Negate,
    /// An expression gives way to another. `is_repeatable` if both are conditions without side effects.
    Choose {
        new: String,
        is_repeatable: bool,
    },
    /// A statement gives way to another, or to none.
    Skip(String),
    /// A handler throws again what it caught, which has this name.
    Rethrow(String),
    /// `if (T name = …)` in C++ is never taken.
    Declaration(String),
    /// `if let` in Rust is never taken. It becomes a `match`, whose arm can have a guard.
    Binding {
        pattern: String,
        value: Range<usize>,
        otherwise: Option<Range<usize>>,
    },
    /// Any other text, which nothing can watch.
    Replace(String),
}

#[derive(Clone)]
pub struct Mutant {
    /// It holds no line number, so it survives moved lines.
    pub id: String,
    pub source: Arc<Source>,
    pub lines: RangeInclusive<u32>,
    pub function: Option<String>,
    pub operator: Operator,
    /// The change in a few words of code.
    pub original: String,
    pub replacement: String,
    pub(crate) range: Range<usize>,
    pub(crate) shape: Shape,
    /// The enclosing function, or the whole file.
    pub(crate) scope: Range<usize>,
    /// Its value is needed before the program runs.
    pub(crate) is_fixed: bool,
}

impl Mutant {
    /// Whether it can be wrapped in its language's switch.
    pub(crate) fn is_watchable(&self) -> bool {
        self.source.language.is_some() && !self.is_fixed && !matches!(self.shape, Shape::Replace(_))
    }

    pub(crate) fn is_compiled(&self) -> bool {
        self.source.language.is_some_and(|language| language.switch.is_live)
    }

    /// Whether a switch can tell that its value changed, and not only that it ran.
    pub(crate) fn tells_change(&self) -> bool {
        match self.shape {
            Shape::Choose { is_repeatable, .. } => is_repeatable,
            Shape::Skip(_) => self.operator != Operator::RemoveAssertion,
            _ => true,
        }
    }

    pub fn code(&self) -> String {
        self.source.line_around(self.range.start).trim().into()
    }

    pub fn column(&self) -> u32 {
        1 + self.source.slice(self.source.line_start(self.range.start)..self.range.start).chars().count() as u32
    }
}

pub(crate) fn on_one_line(code: &str) -> String {
    text::line(&code.split_whitespace().collect::<Vec<_>>().join(" "), SHOWN_CHARACTERS)
}

/// Twins in one function are told apart by their order. Their number counts too, so that a declaration lapses,
/// and does not pass to another guard, when one is added.
pub(crate) fn assign_ids(mutants: &mut [Mutant]) {
    let key = |mutant: &Mutant| {
        let code =
            [&mutant.code(), &mutant.original, &mutant.replacement].map(|code| code.replace(char::is_whitespace, ""));
        ContentId::of_value(&(&mutant.source.name, &mutant.function, mutant.operator, code))
    };
    let mut twins = HashMap::<_, Vec<&mut Mutant>>::new();
    mutants.iter_mut().for_each(|mutant| twins.entry(key(mutant)).or_default().push(mutant));
    for (key, twins) in twins {
        let count = twins.len();
        for (place, mutant) in twins.into_iter().enumerate() {
            mutant.id = format!("m-{}", &ContentId::of_value(&(key, place, count)).to_string()[..10]);
        }
    }
}
