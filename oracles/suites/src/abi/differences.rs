//! Pairing the declarations of two surfaces, and keeping those that differ.

use super::report::Differing;
use super::surface::{Declaration, Shape, Surface, file_name};
use super::tags::Retagged;
use super::{change, compare};
use std::collections::BTreeSet;

/// Also returns how many declarations were compared.
pub fn between<'a>(
    base: &'a Surface,
    head: &'a Surface,
    undefined: &BTreeSet<String>,
    retagged: &[Retagged],
) -> (Vec<Differing<'a>>, u64) {
    let numbers = head.enumerators().map(|(name, value)| (name.as_str(), *value)).collect();
    let (old, new) = (base.by_key(), head.by_key());
    let typedefs = new.keys().filter(|(_, kind)| *kind == "typedef").map(|(name, _)| *name).collect();
    let keys: BTreeSet<_> = old.keys().chain(new.keys()).collect();
    let sides_of = |key: &(&'a str, &'static str)| [old.get(key).copied(), new.get(key).copied()];
    let presence = |key: &(&'a str, &'static str)| sides_of(key).map(|side| side.is_some());
    let compare = |key @ (name, kind): &(&'a str, &'static str)| {
        let sides = sides_of(key);
        // These come and go with the declaration of the same name.
        let owners: &[&str] = match *kind {
            "typedef" => &["struct", "union", "enum"],
            "defaults" => &["function"],
            _ => &[],
        };
        if presence(key) != [true; 2] && owners.iter().any(|owner| presence(&(name, owner)) == presence(key)) {
            return None;
        }
        let [old, new] = sides.map(|side| side.map(|found| &found.shape));
        let mut changes = compare::shapes(name, old, new, &numbers, &typedefs);
        let own = retagged.iter().filter(|Retagged { key, .. }| key.0 == *name && key.1 == *kind);
        changes.extend(own.map(|Retagged { tags: [old, new], .. }| change::RENAMED.between(old, new)));
        if old.is_some() && matches!(new, Some(Shape::Symbol { .. })) && undefined.contains(*name) {
            changes.insert(0, change::SYMBOL_GONE.between("defined", "declared, and no longer defined"));
        }
        (!changes.is_empty()).then_some(Differing { sides, changes })
    };
    let mut differing: Vec<_> = keys.iter().copied().filter_map(compare).collect();
    drop_echoes(&mut differing);
    differing.sort_by_key(|differing| std::cmp::Reverse(differing.breaks()));
    (differing, keys.len() as u64)
}

/// An error in one header is also that of each header which includes it, and is reported once.
fn drop_echoes(differing: &mut Vec<Differing>) {
    fn error<'a>(differing: &Differing<'a>) -> Option<(&'a String, bool)> {
        let Declaration { shape: Shape::Header(Some(error)), header, .. } = differing.sides[1]? else { return None };
        Some((error, error.contains(&format!("{header}:"))))
    }
    let at_home: Vec<_> = differing.iter().filter_map(error).filter(|(_, is_own)| *is_own).collect();
    // The path before the file's name depends on how it was included.
    let without_folders = |error: &str| error.split_once(':').map(|(path, rest)| format!("{}:{rest}", file_name(path)));
    differing.retain(|differing| {
        error(differing).is_none_or(|(error, is_own)| {
            is_own || !at_home.iter().any(|(other, _)| without_folders(other) == without_folders(error))
        })
    });
}
