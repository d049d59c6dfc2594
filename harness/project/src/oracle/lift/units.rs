//! The declarations of a file, and which of them the named ones need.

use super::Request;
use crate::oracle::outline::{Item, Role};
use pinproof_scratch::build::is_c_family;
use std::collections::{BTreeSet, HashMap};

/// A declaration that is kept or dropped as one.
pub struct Unit<'a> {
    pub item: &'a Item,
    /// The unit that it is a member of.
    pub owner: Option<usize>,
    /// Whether its members are units of their own.
    is_split: bool,
}

impl<'a> Unit<'a> {
    /// What comes with it, if it is kept.
    pub fn items(&self) -> Vec<&'a Item> {
        if self.is_split { vec![self.item] } else { self.item.with_members() }
    }
}

pub fn add_units<'a>(items: &'a [Item], owner: Option<usize>, opened: &[&String], units: &mut Vec<Unit<'a>>) {
    for item in items {
        let is_opened = item.role == Role::Scope || item.names.iter().any(|name| opened.contains(&name));
        let is_split = is_opened && !item.members.is_empty();
        units.push(Unit { item, owner, is_split });
        if is_split {
            add_units(&item.members, Some(units.len() - 1), opened, units);
        }
    }
}

/// Which units the named ones need, and every name that those mention.
pub fn closure(units: &[Unit], opened: &[&String], request: &Request) -> (Vec<bool>, BTreeSet<String>) {
    let (mut kept, mut needed) = (vec![false; units.len()], BTreeSet::from_iter(request.names.iter().cloned()));
    let is_c_family = is_c_family(request.source);
    let mut by_name = HashMap::<(Option<usize>, &str), Vec<usize>>::new();
    for (place, unit) in units.iter().enumerate() {
        for name in &unit.item.names {
            by_name.entry((unit.owner, name.as_str())).or_default().push(place);
        }
    }
    loop {
        let is_needed = |unit: &Unit| {
            let (Item { names, effects, role, code, .. }, owner) =
                (unit.item, unit.owner.map(|owner| units[owner].item));
            let is_constructor = owner
                .is_some_and(|owner| owner.role == Role::Type && names.iter().any(|name| owner.names.contains(name)));
            let is_owner_kept = unit.owner.is_none_or(|owner| kept[owner]);
            match role {
                Role::Import => false,
                Role::Block | Role::Scope if unit.is_split => false,
                _ if is_constructor => names.iter().any(|name| request.names.contains(name)),
                // Directives and access labels.
                _ if names.is_empty() && is_c_family => is_owner_kept,
                _ if names.iter().any(|name| needed.contains(name) && !request.leave.contains(name)) => true,
                // Code that fills in something that is kept, such as a table, by itself or through a function.
                _ => {
                    let beside = |name: &str| by_name.get(&(unit.owner, name)).cloned().unwrap_or_default();
                    let is_kept = |name: &String| beside(name).into_iter().any(|place| kept[place]);
                    let reaches = |name: &String| {
                        let mentions_kept = |place: usize| units[place].item.mentions.iter().any(is_kept);
                        is_kept(name) || beside(name).into_iter().any(mentions_kept)
                    };
                    let runs_the_class = opened.iter().any(|name| effects.contains(*name)) || code.contains("__main__");
                    !runs_the_class
                        && !names.iter().any(|name| request.leave.contains(name))
                        && effects.iter().any(reaches)
                }
            }
        };
        let added: Vec<usize> = (0..units.len()).filter(|place| !kept[*place] && is_needed(&units[*place])).collect();
        if added.is_empty() {
            return (kept, needed);
        }
        for place in added.into_iter().flat_map(|place| std::iter::successors(Some(place), |place| units[*place].owner))
        {
            kept[place] = true;
            needed.extend(units[place].items().into_iter().flat_map(|item| item.mentions.iter().cloned()));
        }
    }
}
