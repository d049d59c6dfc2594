//! Lifting members out of a class: its file without all that they do not use. Nothing is rewritten but the
//! paths of imports, so the result is the old code.

mod imports;
mod splice;
#[cfg(test)]
mod tests;
mod units;

use super::outline::{Item, LANGUAGES, Role, outline};
use crate::config::nearest;
use imports::import;
use splice::{spliced, with_its_lines};
use std::collections::BTreeSet;
use units::{Unit, add_units, closure};

pub struct Request<'a> {
    pub source: &'a str,
    pub to: &'a str,
    pub names: &'a [String],
    /// Names that are not followed.
    pub leave: &'a [String],
    /// Gives another file of the tree.
    pub read: &'a dyn Fn(&str) -> Option<String>,
}

pub struct Part {
    pub text: String,
    /// The lines of the source that it holds.
    pub lines: String,
    /// The code that it holds and the code that it does not, without comments and spacing.
    pub kept: String,
    pub left: String,
    /// Lifted members that a constructor, which is left behind, may set.
    pub unset: Vec<String>,
}

pub fn lift(text: &str, request: &Request) -> Result<Part, String> {
    let Request { source, names, .. } = request;
    let items =
        outline(source, text).ok_or_else(|| format!("`{source}` is not {LANGUAGES}; use `replace` to cut it down"))?;
    let all: Vec<&Item> = items.iter().flat_map(Item::with_members).collect();
    let declared = || all.iter().flat_map(|item| &item.names).map(String::as_str);
    if let Some(missing) = names.iter().find(|name| !declared().any(|own| own == *name)) {
        let advice = nearest(missing, declared())
            .map_or("name one of its members".into(), |meant| format!("did you mean `{meant}`?"));
        return Err(format!("`{source}` declares no `{missing}`; {advice}"));
    }
    // Only the types that hold a named member are taken apart. Any other that is used comes whole.
    let holds_a_name =
        |item: &&&Item| item.members.iter().any(|member| member.names.iter().any(|own| names.contains(own)));
    let opened: Vec<&String> = all.iter().filter(holds_a_name).flat_map(|item| &item.names).collect();
    let mut units = Vec::new();
    add_units(&items, None, &opened, &mut units);

    let (mut kept, needed) = closure(&units, &opened, request);
    let mut rewritten = Vec::new();
    for (unit, is_kept) in units.iter().zip(&mut kept).filter(|(unit, _)| unit.item.role == Role::Import) {
        let import = import(unit.item, text, &needed, request);
        *is_kept = import.is_some();
        rewritten.extend(import.map(|import| (unit.item.range.clone(), import)));
    }
    let is_dropped = |(place, unit): &(usize, &Unit)| !kept[*place] && unit.owner.is_none_or(|owner| kept[owner]);
    let dropped: Vec<&Item> = units.iter().enumerate().filter(is_dropped).map(|(_, unit)| unit.item).collect();
    let left = dropped.iter().flat_map(|item| item.with_members()).map(|item| &*item.code);
    let cuts = dropped.iter().map(|item| (with_its_lines(&item.range, text), String::new()));
    let (text, lines) = spliced(text, cuts.chain(rewritten).collect());
    let taken = || units.iter().zip(&kept).filter(|(_, is_kept)| **is_kept).map(|(unit, _)| unit);
    let code = taken().flat_map(Unit::items).map(|item| &*item.code);
    let constructors =
        dropped.iter().filter(|item| item.names.iter().any(|name| name == "__init__" || opened.contains(&name)));
    let set: BTreeSet<&String> =
        constructors.filter(|item| item.role == Role::Plain).flat_map(|item| &item.mentions).collect();
    let with_value =
        taken().filter(|unit| unit.owner.is_some() && unit.item.code.contains("= ") && !unit.item.code.contains("( "));
    let unset = with_value.flat_map(|unit| &unit.item.names).filter(|name| set.contains(name)).cloned().collect();
    Ok(Part { text, lines, kept: code.collect(), left: left.collect(), unset })
}
