//! A struct, union or enum whose tag changes under a typedef that stays.

use super::surface::{Shape, Surface, Type};
use std::collections::BTreeSet;

pub struct Retagged {
    /// The declaration that the finding is for: the type's own, or for an opaque type the typedef.
    pub key: (String, &'static str),
    /// Base's and head's.
    pub tags: [String; 2],
}

/// Gives head's types the tags that they have in base, so that each is compared with what it was.
pub fn align([base, head]: &mut [Surface; 2]) -> Vec<Retagged> {
    let [before, now] = [&mut *base, &mut *head].map(tags);
    let (old, new) = (base.by_key(), head.by_key());
    let mut retagged: Vec<Retagged> = Vec::new();
    for (key, found) in &old {
        let (Shape::Typedef(was), Some(Shape::Typedef(is))) = (&found.shape, new.get(key).map(|found| &found.shape))
        else {
            continue;
        };
        let (Some(from), Some(to)) = (&was.tag, &is.tag) else { continue };
        let is_taken = retagged.iter().any(|Retagged { tags, .. }| tags[0] == *from || tags[1] == *to);
        if !now.contains(from) && !before.contains(to) && !is_taken {
            let mut own = ["struct", "union", "enum"].into_iter().map(|kind| (from.as_str(), kind));
            let (name, kind) = own.find(|own| old.contains_key(own)).unwrap_or(*key);
            retagged.push(Retagged { key: (name.into(), kind), tags: [from.clone(), to.clone()] });
        }
    }
    for Retagged { tags: [old, new], .. } in &retagged {
        each_type(head, &mut |of| {
            if of.tag.as_ref() == Some(new) {
                (of.tag, of.meaning) = (Some(old.clone()), of.meaning.replacen(new, old, 1));
                if of.aliases.is_empty() {
                    of.written = of.written.replacen(new, old, 1);
                }
            }
        });
        let own = head.declarations.iter_mut().filter(|found| is_tagged(&found.shape) && found.name == *new);
        own.for_each(|found| found.name.clone_from(old));
    }
    retagged
}

fn is_tagged(shape: &Shape) -> bool {
    matches!(shape, Shape::Record { .. } | Shape::Enum { .. })
}

/// Those that it defines or uses.
fn tags(surface: &mut Surface) -> BTreeSet<String> {
    let defined = surface.declarations.iter().filter(|found| is_tagged(&found.shape));
    let mut tags: BTreeSet<String> = defined.map(|found| found.name.clone()).collect();
    each_type(surface, &mut |of| tags.extend(of.tag.clone()));
    tags
}

fn each_type(surface: &mut Surface, visit: &mut dyn FnMut(&mut Type)) {
    fn enter(of: &mut Type, visit: &mut dyn FnMut(&mut Type)) {
        visit(of);
        if let Some(call) = &mut of.call {
            call.parameters.iter_mut().map(|(_, of)| of).chain([&mut call.result]).for_each(|of| enter(of, visit));
        }
    }
    for found in &mut surface.declarations {
        match &mut found.shape {
            Shape::Symbol { of, .. } | Shape::Typedef(of) => enter(of, visit),
            Shape::Record { fields, .. } => fields.iter_mut().for_each(|field| enter(&mut field.of, visit)),
            _ => {}
        }
    }
}
