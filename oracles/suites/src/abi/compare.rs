//! How two declarations of one name differ.

use super::change::*;
use super::read::{DEPRECATED, EXPORTED};
use super::surface::{Field, Setting, Shape};
use super::typing::{Flow, Typedefs, types};
use std::collections::{BTreeSet, HashMap};

/// Head's enumerators by name.
pub type Numbers<'a> = HashMap<&'a str, i128>;

pub fn shapes(
    name: &str,
    base: Option<&Shape>,
    head: Option<&Shape>,
    numbers: &Numbers,
    typedefs: &Typedefs,
) -> Vec<Change> {
    let (base, head) = match (base, head) {
        (Some(base), Some(head)) => (base, head),
        // Its declarations tell that a header has come or gone.
        (Some(Shape::Header(_)), None) | (None, Some(Shape::Header(_))) => return Vec::new(),
        (None, _) => return vec![ADDED.between("absent", "declared")],
        (Some(Shape::Symbol { .. }), None) => return vec![SYMBOL_GONE.between("declared", "gone")],
        (Some(Shape::Constant(old)), None) if numbers.contains_key(name) => {
            let new = numbers[name].to_string();
            return vec![if new == *old { ENUMERATED } else { NUMBER }.between(old, format!("{new}, in an enum"))];
        }
        (Some(_), None) => return vec![NAME_GONE.between("declared", "gone")],
    };
    match (base, head) {
        _ if base == head => Vec::new(),
        (Shape::Symbol { of: old, attributes: had, .. }, Shape::Symbol { of: new, attributes: has, .. }) => {
            [types("", [old, new], Flow::Out, typedefs), attributes(had, has)].concat()
        }
        (Shape::Record { size: was, fields: old, .. }, Shape::Record { size, fields: new, .. }) => {
            [sizes(*was, *size), fields(old, new, (was == size).then_some(*size), typedefs)].concat()
        }
        (Shape::Enum { size: was, values: old }, Shape::Enum { size, values: new }) => {
            [sizes(*was, *size), enumerators(old, new)].concat()
        }
        (Shape::Typedef(old), Shape::Typedef(new)) => types("", [old, new], Flow::Both, typedefs),
        (Shape::Header(None), Shape::Header(Some(_))) => vec![NOT_C.between("compiles as C", "does not compile as C")],
        (Shape::Header(_), Shape::Header(_)) => Vec::new(),
        (Shape::Constant(old), Shape::Constant(new)) => vec![NUMBER.between(old, new)],
        (Shape::Defaults(Ok(old)), Shape::Defaults(Ok(new))) => settings(old, new, numbers),
        (Shape::Defaults(old), Shape::Defaults(new)) => {
            let [old, new] = [old, new].map(|result| result.as_ref().err().map_or("returns", String::as_str));
            vec![CALL_FAILS.between(old, new)]
        }
        _ => vec![INLINED.between("the old code", "other code")],
    }
}

fn sizes(base: u64, head: u64) -> Vec<Change> {
    Vec::from_iter((base != head).then(|| LAYOUT.between(format!("{base} bytes"), format!("{head} bytes"))))
}

fn attributes(base: &BTreeSet<String>, head: &BTreeSet<String>) -> Vec<Change> {
    let change = |attribute: &String| {
        let effect = match attribute.as_str() {
            DEPRECATED => DEPRECATION,
            EXPORTED if head.contains(attribute) => ADDED,
            EXPORTED => UNEXPORTED,
            _ => ATTRIBUTE,
        };
        let [old, new] =
            [base, head].map(|side| format!("{}{attribute}", if side.contains(attribute) { "" } else { "not " }));
        effect.between(old, new)
    };
    base.symmetric_difference(head).map(change).collect()
}

fn fields(base: &[Field], head: &[Field], equal_size: Option<u64>, typedefs: &Typedefs) -> Vec<Change> {
    let named = |side: &'_ [Field], name: &str| side.iter().position(|field| field.name == name);
    let at = |field: &Field| format!("{} at {}", field.name, field.offset());
    let mut added: Vec<&Field> = head.iter().filter(|field| named(base, &field.name).is_none()).collect();
    let (mut changes, mut moves) = (Vec::new(), Vec::new());
    for old in base {
        let is_in_its_place = |new: &&Field| new.bit_offset == old.bit_offset && new.of.meaning == old.of.meaning;
        let retyped = |new: &Field| {
            types(&old.name, [&old.of, &new.of], Flow::Both, typedefs).into_iter().map(|change| change.of(&old.name))
        };
        if let Some(new) = named(head, &old.name).map(|index| &head[index]) {
            changes.extend(retyped(new));
            moves.extend((old.bit_offset != new.bit_offset).then(|| LAYOUT.between(at(old), at(new))));
        } else if let Some(new) = added.iter().position(is_in_its_place).map(|index| added.remove(index)) {
            changes.push(RENAMED.between(at(old), at(new)).of(&old.name).of(&new.name));
            changes.extend(retyped(new).filter(|change| change.breaks > Breaks::Nothing));
        } else {
            changes.push(LAYOUT.between(at(old), "").of(&old.name));
        }
    }
    changes.extend(added.into_iter().map(|new| LAYOUT.between("", at(new)).of(&new.name)));
    let is_hidden = !moves.is_empty() || base.len() != head.len();
    let size = equal_size
        .filter(|_| is_hidden)
        .map(|size| LAYOUT.between(format!("{size} bytes"), format!("still {size} bytes")));
    size.into_iter().chain(changes).chain(moves).collect()
}

fn enumerators(base: &[(String, i128)], head: &[(String, i128)]) -> Vec<Change> {
    let value =
        |side: &[(String, i128)], name: &str| side.iter().find(|(other, _)| other == name).map(|(_, value)| *value);
    let mut added: Vec<_> = head.iter().filter(|(name, _)| value(base, name).is_none()).collect();
    let mut changes = Vec::new();
    for (name, old) in base {
        let was = format!("{name} = {old}");
        let change = match (value(head, name), added.iter().position(|(_, new)| new == old)) {
            (Some(new), _) if new == *old => continue,
            (Some(new), _) => NUMBER.between(was, format!("{name} = {new}")),
            (None, Some(index)) => RENAMED.between(was, format!("{} = {old}", added.remove(index).0)),
            (None, None) => NUMBER.between(was, ""),
        };
        changes.push(change.of(name));
    }
    changes.extend(added.into_iter().map(|(name, new)| ADDED.between("", format!("{name} = {new}"))));
    changes
}

/// A field that is gone is the struct's finding, and a renumbered value the enum's.
fn settings(base: &[Setting], head: &[Setting], numbers: &Numbers) -> Vec<Change> {
    let told = |setting: &Setting| format!("{} = {}", setting.field, setting.shown());
    let is_in = |side: &[Setting], field: &str| side.iter().any(|setting| setting.field == field);
    let change = |(at, new): (usize, &Setting)| {
        let renamed = || base.get(at).filter(|old| base.len() == head.len() && !is_in(head, &old.field));
        let Some(old) = base.iter().find(|old| old.field == new.field).or_else(renamed) else {
            return Some(ADDED.between("", told(new)));
        };
        let meant =
            old.enumerator.as_deref().and_then(|name| numbers.get(name)).map_or(old.value.clone(), i128::to_string);
        (meant != new.value).then(|| DEFAULT.between(told(old), told(new)).of(&new.field))
    };
    head.iter().enumerate().filter_map(change).collect()
}
