//! A few functions of a source file, cut out of its preprocessed text with all that they name.
//!
//! The files that hold defaults take many seconds to compile, and the functions a few milliseconds.

use crate::abi::c::{Form, Item, Preprocessed, joined};
use pinproof_llama::interface::{including, is_public_header, is_wrapper_header};
use pinproof_scratch::Result;
use pinproof_scratch::build::{Project, SUBJECT, Unit};
use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;

const C_LIBRARY: &str = "#include <assert.h>\n#include <stdlib.h>\n#include <string.h>\n";
const BRANCHES: [&str; 8] = ["if", "switch", "for", "while", "goto", "?", "&&", "||"];

pub struct Definition {
    pub lines: RangeInclusive<u32>,
    /// One run takes every path through it, and it has its lines to itself.
    pub is_straight: bool,
}

pub struct Excerpt {
    /// The whole file, if the functions cannot be compiled without the rest.
    pub unit: Unit,
    pub definitions: BTreeMap<String, Definition>,
}

/// With no `functions`, takes the whole file.
pub fn cut(
    project: &Project,
    source: &str,
    command: &[String],
    functions: Option<&BTreeSet<String>>,
) -> Result<Excerpt> {
    let unit = |source: &str, flags: &[&str]| Unit {
        sources: vec![source.to_owned()],
        command: command.iter().cloned().chain(flags.iter().map(|flag| (*flag).to_owned())).collect(),
    };
    let text = project.preprocessed(&unit(source, &[]))?;
    let preprocessed = Preprocessed::parse(&text);
    let is_public = |file: &str| file.strip_prefix(SUBJECT).is_some_and(is_public_header);
    let items: Vec<Item> = preprocessed.items().into_iter().filter(|item| !is_public(item.file)).collect();
    let definitions = definitions(&items, source);
    let whole = unit(source, &["-O0", "-w", "-ffunction-sections", "-fdata-sections"]);
    let Some(functions) = functions.filter(|names| names.iter().all(|name| definitions.contains_key(name))) else {
        return Ok(Excerpt { unit: whole, definitions });
    };

    let headers = preprocessed.active_lines.keys().filter(|file| is_public(file) && !is_wrapper_header(file));
    let mut code = including(headers.map(|file| &file[SUBJECT.len()..])) + C_LIBRARY;
    for item in needed(&items, functions) {
        let text = joined(item.tokens);
        code += &if item.has_c_linkage { format!("extern \"C\" {{ {text} }}\n") } else { text + "\n" };
    }
    let is_c = source.ends_with(".c");
    let flags: &[&str] = if is_c { &["-Wno-error", "-Werror=implicit-function-declaration"] } else { &["-w"] };
    let part = unit(&project.add_source(if is_c { "c" } else { "cpp" }, &code)?, flags);
    Ok(Excerpt { unit: if super::or_unbuilt(project.object(&part))?.is_ok() { part } else { whole }, definitions })
}

fn definitions(items: &[Item], source: &str) -> BTreeMap<String, Definition> {
    let own: Vec<&Item> = items.iter().filter(|item| item.file == source).collect();
    let define = |(at, item): (usize, &&Item)| {
        let (Form::Definition(name), lines) = (item.form, item.lines()) else { return None };
        let is_alone = own[..at].last().is_none_or(|before| before.lines().end() < lines.start())
            && own.get(at + 1).is_none_or(|after| after.lines().start() > lines.end());
        Some((
            name.to_owned(),
            Definition { lines, is_straight: is_alone && !BRANCHES.iter().any(|word| item.has(word)) },
        ))
    };
    own.iter().enumerate().filter_map(define).collect()
}

/// The items that declare these functions or any name that those use, in their order.
fn needed<'i, 'a>(
    items: &'i [Item<'a>],
    functions: &BTreeSet<String>,
) -> impl Iterator<Item = &'i Item<'a>> + use<'i, 'a> {
    let mut declaring: BTreeMap<&str, Vec<usize>> = BTreeMap::new();
    for (at, item) in items.iter().enumerate() {
        item.names().into_iter().for_each(|name| declaring.entry(name).or_default().push(at));
    }
    let (mut waiting, mut taken): (Vec<&str>, _) = (functions.iter().map(String::as_str).collect(), BTreeSet::new());
    while let Some(name) = waiting.pop() {
        for at in declaring.remove(name).into_iter().flatten().filter(|at| taken.insert(*at)) {
            let free =
                items[at].tokens.windows(2).filter(|pair| !matches!(pair[0].text, "." | "->")).map(|pair| pair[1]);
            let words = items[at].tokens.iter().take(1).copied().chain(free).filter(|token| token.is_word());
            waiting.extend(words.map(|token| token.text));
        }
    }
    taken.into_iter().map(|at| &items[at])
}
