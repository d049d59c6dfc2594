//! Finding the guards of a file, and making their mutants.

mod operators;
mod roles;
mod tags;
#[cfg(test)]
mod tests;
mod words;

use crate::language::SHELL;
use crate::mutant::{Mutant, Source, assign_ids, on_one_line};
use operators::{Change, Operators};
use std::process::Command;
use std::sync::Arc;
use tags::{Tagged, ancestors};

#[derive(Default)]
pub struct Found {
    /// In the order of the text.
    pub mutants: Vec<Mutant>,
    /// The lines that the grammar could not read. Guards there may be missed.
    pub unread: Vec<u32>,
}

pub fn find(source: &Arc<Source>) -> Found {
    let Some(language) = source.language else { return Found::default() };
    let tree = tags::parse(language, &source.text);
    let tagged = Tagged::new(source, language, &tree);
    let operators = Operators { tree: &tagged, language };
    let mutant = |Change { operator, node, range, shape, original, replacement }: Change| {
        let function = ancestors(node).find(|own| tagged.is(*own, "function"));
        let name = function.and_then(|function| tagged.part(function, "name")).map(|name| tagged.text(name));
        // A C declarator has its parameters and stars with it.
        let plain = |name: String| name.split('(').next().unwrap_or_default().trim_matches(['*', '&', ' ']).to_owned();
        Mutant {
            id: String::new(),
            source: source.clone(),
            lines: tags::lines(node),
            function: name.map(plain),
            operator,
            original: on_one_line(&original),
            replacement: on_one_line(&replacement),
            range,
            shape,
            scope: function.map_or(0..source.text.len(), |function| function.byte_range()),
            is_fixed: ancestors(node).any(|own| tagged.is(own, "fixed")),
        }
    };
    let changes = tagged.all().flat_map(|(tag, node)| operators.on(tag, node));
    let mut mutants: Vec<Mutant> =
        changes.filter(|change| !change.node.has_error() && !tagged.is_aside(change.node)).map(mutant).collect();
    mutants.sort_by_key(|mutant| mutant.range.start);
    assign_ids(&mut mutants);
    let unread = tags::errors(tree.root_node()).into_iter().flat_map(tags::lines);
    Found { mutants, unread: unread.collect() }
}

/// Where a prelude may go: after a byte-order mark, a `#!` line and whatever else must come first.
pub(crate) fn header_end(source: &Source) -> usize {
    let mark = if source.text.starts_with("\u{feff}".as_bytes()) { 3 } else { 0 };
    let script_line = if source.text.starts_with(b"#!") { source.line_around(0).len() + 1 } else { mark };
    let Some(language) = source.language.filter(|language| !language.is_c_family()) else { return mark };
    let tree = language.parse(&source.text);
    let headers = Tagged::new(source, language, &tree);
    headers.all().filter(|(tag, _)| *tag == "header").map(|(_, node)| node.end_byte()).fold(script_line, usize::max)
}

/// Whether `text` has a syntax error where the source has none.
pub(crate) fn breaks_syntax(source: &Source, text: &[u8]) -> bool {
    let Some(language) = source.language else { return false };
    // Tests often hide a script's complaints, and our grammar takes more than a shell does.
    let shell_refuses =
        |text| pinproof_process::run(Command::new("bash").arg("-n"), text).is_ok_and(|ended| !ended.status.success());
    let has_error =
        |text| if language.is(&SHELL) { shell_refuses(text) } else { language.parse(text).root_node().has_error() };
    has_error(text) && !has_error(&source.text)
}
