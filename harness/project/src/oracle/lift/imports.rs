//! Which imports a lifted file needs, and how it writes them from its new place.

use super::Request;
use crate::oracle::outline::{Item, Role, outline};
use pinproof_scratch::build::normalized;
use regex::Regex;
use std::collections::BTreeSet;
use std::sync::LazyLock;

static QUOTED: LazyLock<Regex> = LazyLock::new(|| Regex::new(r#"["']([^"']+)["']|<\S+>"#).expect("a valid pattern"));

/// The import as the lifted file needs it, if it does.
pub fn import(item: &Item, text: &str, needed: &BTreeSet<String>, request: &Request) -> Option<String> {
    let (own, is_used) =
        (&text[item.range.clone()], |name: &String| needed.contains(name) && !request.leave.contains(name));
    let Some(found) = QUOTED.captures(&item.code) else {
        // Traits and wildcards are used without being named.
        let is_implicit = ["*", "std ::", "__future__"].iter().any(|sign| item.code.contains(sign));
        return (is_implicit || item.mentions.iter().any(is_used)).then(|| own.into());
    };
    let written = found.get(1).map_or("", |path| path.as_str());
    if request.leave.iter().any(|name| name == written) {
        return None;
    }
    let in_package =
        written.strip_prefix("package:").and_then(|rest| rest.split_once('/')).zip(request.source.rsplit_once("lib/"));
    let path = in_package.map_or_else(
        || normalized(&format!("{}/../{written}", request.source)),
        |((_, rest), (top, _))| format!("{top}lib/{rest}"),
    );
    // What is not a file of the project is a library, which can be imported anywhere.
    let Some(items) = (request.read)(&path).and_then(|imported| outline(&path, &imported)) else {
        return Some(own.into());
    };
    let offers =
        |item: &Item| item.names.iter().any(is_used) || (item.role == Role::Import && item.code.starts_with("export"));
    let scoped = items.iter().flat_map(|item| {
        if item.role == Role::Scope || item.code.starts_with("extension") { item.with_members() } else { vec![item] }
    });
    let is_needed = scoped.into_iter().any(offers) || item.mentions.iter().any(is_used);
    is_needed
        .then(|| if in_package.is_some() { own.into() } else { own.replace(written, &relative(request.to, &path)) })
}

/// How the file `from` would write `path`.
fn relative(from: &str, path: &str) -> String {
    let (folders, parts): (Vec<_>, Vec<_>) = (from.split('/').rev().skip(1).collect(), path.split('/').collect());
    let shared = folders.iter().rev().zip(&parts).take_while(|(folder, part)| folder == part).count();
    "../".repeat(folders.len() - shared) + &parts[shared..].join("/")
}
