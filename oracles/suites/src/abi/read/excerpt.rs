//! A few functions of a source file, cut out of its preprocessed text with all that they name.
//!
//! The files that hold defaults take many seconds to compile, and the functions a few milliseconds.

use crate::abi::c::{Form, Item, Preprocessed, Token, joined};
use pinproof_llama::interface::{including, is_public_header, is_wrapper_header};
use pinproof_scratch::Result;
use pinproof_scratch::build::{Project, SUBJECT, Unit};
use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;

const C_LIBRARY: &str = "#include <assert.h>\n#include <stdlib.h>\n#include <string.h>\n";
const BRANCHES: [&str; 8] = ["if", "switch", "for", "while", "goto", "?", "&&", "||"];
/// Words that a bracket follows without a call.
const NO_CALLS: &str = "alignof bool char decltype double float int long return short sizeof unsigned \
    __builtin_huge_val __builtin_huge_valf __builtin_inf __builtin_inff __builtin_nan __builtin_nanf";

pub struct Definition {
    pub lines: RangeInclusive<u32>,
    /// It gives defaults, one run shows all that it can return, and it has its lines to itself.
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
        let is_straight = is_alone && name.contains(super::DEFAULTS_MARK) && is_self_contained(items, name);
        Some((name.to_owned(), Definition { lines, is_straight }))
    };
    own.iter().enumerate().filter_map(define).collect()
}

/// Whether a function and all that it names have no branch, read no variable that can change, and call only each other.
fn is_self_contained(items: &[Item], function: &str) -> bool {
    let parts: Vec<&Item> = needed(items, &[function.to_owned()].into()).collect();
    let is_known = |word: &str| {
        NO_CALLS.split(' ').any(|listed| listed == word)
            || word.contains("int") && word.ends_with("_t")
            || parts.iter().any(|part| part.form == Form::Definition(word))
    };
    let calls_out = |pair: &[Token]| {
        let is_callee = matches!(pair[0].text, ")" | "]" | "}" | ">") || pair[0].is_word() && !is_known(pair[0].text);
        pair[1].text == "(" && is_callee
    };
    parts.iter().filter(|part| part.form != Form::Type).all(|part| {
        let is_fixed = (part.has("const") || part.has("constexpr")) && !part.has("extern");
        (is_fixed || !matches!(part.form, Form::Variable(_)))
            && !BRANCHES.iter().any(|word| part.has(word))
            && !part.bare.windows(2).any(calls_out)
    }) && parts.iter().all(|part| part.form != Form::Type || part.is_plain_type())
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::abi::c::lex;

    #[test]
    fn a_default_that_depends_on_anything_outside_is_not_self_contained() {
        let cases = [
            ("", "{ (float) 1, sizeof(int), uint32_t(-1), (__builtin_inff ()) }", true),
            ("const int k = 2; int four() { return 2 * k; }", "{ four() }", true),
            ("", "{ !!getenv(\"X\") }", false),
            ("", "{ std::random_device{}() }", false),
            ("int elsewhere();", "{ elsewhere() }", false),
            ("int asks() { return !getenv(\"X\"); }", "{ asks() }", false),
            ("const bool asked = getenv(\"X\");", "{ asked }", false),
            ("int level = 1;", "{ level }", false),
        ];
        for (before, value, expected) in cases {
            let code = format!("{before} params make() {{ return {value}; }}");
            let lexed = lex(&code, 1);
            assert_eq!(is_self_contained(&Item::split(&lexed.code, |_| ""), "make"), expected, "{code}");
        }
    }
}
