//! The declarations of the public headers, and what is left of each header beside them.

use super::header::Header;
use super::macros;
use super::types::{POINTER_PREFIX, Types};
use crate::abi::c::{Form, Item, Preprocessed, joined, parameter_names};
use crate::abi::surface::{Declaration, Shape, Surface, Type};
use pinproof_scratch::ContentId;
use pinproof_scratch::build::SUBJECT;
use std::collections::{BTreeMap, BTreeSet, HashMap};

pub const EXPORTED: &str = "exported";
pub const DEPRECATED: &str = "deprecated";

/// The functions and variables that a library exports under their own names.
pub fn symbols<'i, 'a>(items: &'i [Item<'a>]) -> BTreeMap<&'a str, &'i Item<'a>> {
    let named = |item: &'i Item<'a>| match item.form {
        Form::Prototype(name) if item.has_c_linkage && !item.has("static") => Some((name, item)),
        Form::Variable(name) if item.has("extern") && !item.has("=") => Some((name, item)),
        _ => None,
    };
    let mut symbols: BTreeMap<_, _> = items.iter().filter_map(named).collect();
    // The address of a function that C++ overloads has no one type.
    for item in items.iter().filter(|item| !item.has_c_linkage) {
        if let Form::Prototype(name) | Form::Definition(name) = item.form {
            symbols.remove(name);
        }
    }
    symbols
}

pub fn pointers_to(symbols: &BTreeMap<&str, &Item>) -> String {
    symbols.keys().map(|name| format!("decltype(&{name}) {POINTER_PREFIX}{name};\n")).collect()
}

/// `headers` go by their path in the build. Constants are left as text.
pub fn collect(unit: &Preprocessed, items: &[Item], types: &Types, headers: &BTreeMap<&str, Header>) -> Surface {
    let mut found = types.defined();
    // In reverse, so that a line with several items is the first one's.
    let by_line: HashMap<(&str, u32), &Item> =
        items.iter().rev().flat_map(|item| item.lines().map(move |line| ((item.file, line), item))).collect();
    for (name, shape, (file, line)) in &mut found {
        let Some(item) = by_line.get(&(file.as_str(), *line)) else { continue };
        match shape {
            Shape::Typedef(of) => name_parameters(of, item, name),
            Shape::Record { fields, .. } => {
                fields.iter_mut().for_each(|field| name_parameters(&mut field.of, item, &field.name))
            }
            _ => {}
        }
    }
    let (symbols, mut unjudged) = (symbols(items), HashMap::<&str, Vec<String>>::new());
    for item in items {
        let shape = shape_of(item, &symbols, types);
        // A default argument is no part of a function's type.
        let is_whole = shape.is_some() && !(matches!(item.form, Form::Prototype(_)) && item.has("="));
        if !(is_whole || item.form == Form::Type && item.is_plain_type()) {
            unjudged.entry(item.file).or_default().push(joined(item.tokens));
        }
        found
            .extend(shape.map(|(name, shape)| (name.to_owned(), shape, (item.file.to_owned(), *item.lines().start()))));
    }
    found.extend(defined_macros(unit, headers));

    let mut surface = Surface::default();
    let mut seen = BTreeSet::new();
    for (name, shape, (file, line)) in found {
        let (Some(header), Some(path)) = (headers.get(file.as_str()), file.strip_prefix(SUBJECT)) else { continue };
        let (place, conditions) = ((path.to_owned(), line), header.conditions(line).to_owned());
        let declaration = Declaration { name, shape, header: path.to_owned(), place, conditions };
        if seen.insert((declaration.name.clone(), declaration.shape.kind())) {
            surface.declarations.push(declaration);
        } else if let Some((file, _)) = headers.get_key_value(file.as_str()) {
            unjudged.entry(file).or_default().push(declaration.text());
        }
    }
    for (file, header) in headers {
        // Of several definitions of one macro, only the last is compared.
        let lines = &unit.active_lines[*file];
        let mut times = HashMap::<&str, usize>::new();
        header
            .defines()
            .filter(|(_, line)| lines.contains(line))
            .for_each(|(name, _)| *times.entry(name).or_default() += 1);
        let is_judged = |name: &str| {
            unit.macros.get(name).is_some_and(|found| !found.body.is_empty()) && times.get(name) == Some(&1)
        };
        let residue = ContentId::of_value(&(header.unseen(lines, unit, is_judged), unjudged.get(file)));
        surface.residues.extend(file.strip_prefix(SUBJECT).map(|path| (path.to_owned(), residue)));
    }
    surface
}

fn shape_of<'a>(item: &Item<'a>, symbols: &BTreeMap<&str, &Item>, types: &Types) -> Option<(&'a str, Shape)> {
    match item.form {
        Form::Prototype(name) | Form::Variable(name) if symbols.contains_key(name) => {
            let mut of = types.of_symbol(name)?;
            name_parameters(&mut of, item, name);
            let attributes = item.attributes.iter().map(|attribute| plain_attribute(attribute)).collect();
            Some((name, Shape::Symbol { of, is_function: matches!(item.form, Form::Prototype(_)), attributes }))
        }
        Form::Definition(name) | Form::Variable(name) => {
            Some((name, Shape::Code(macros::with_numbered_parameters(item.tokens, &parameter_names(&item.bare, name)))))
        }
        _ => None,
    }
}

/// The advice that comes with a deprecation is prose.
fn plain_attribute(attribute: &str) -> String {
    let inner = attribute.trim_start_matches("__attribute__").trim_start_matches(['(', '[']);
    let rest = inner.trim_end_matches([')', ']']);
    match rest {
        "visibility(\"default\"" => EXPORTED.into(),
        _ if rest == DEPRECATED || (rest.starts_with("deprecated(\"") && rest.ends_with('"')) => DEPRECATED.into(),
        _ => attribute.into(),
    }
}

fn name_parameters(of: &mut Type, item: &Item, name: &str) {
    let parameters = of.call.iter_mut().flat_map(|call| &mut call.parameters);
    parameters.zip(parameter_names(&item.bare, name)).for_each(|((slot, _), name)| *slot = name.to_owned());
}

/// Also those whose default in a header the subject's build overrides.
fn defined_macros(unit: &Preprocessed, headers: &BTreeMap<&str, Header>) -> Vec<(String, Shape, (String, u32))> {
    let mut places = BTreeMap::new();
    for (file, header) in headers {
        for (name, line) in header.defines() {
            if unit.active_lines[*file].contains(&line) || !places.contains_key(name) {
                places.insert(name, ((*file).to_owned(), line));
            }
        }
    }
    let declare = |(name, place): (&str, _)| {
        let definition = unit.macros.get(name).filter(|definition| !definition.body.is_empty())?;
        Some((name.to_owned(), macros::as_text(name, definition), place))
    };
    places.into_iter().filter_map(declare).collect()
}
