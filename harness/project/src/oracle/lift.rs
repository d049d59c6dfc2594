//! Lifting members out of a class: its file without all that they do not use. Nothing is rewritten but the
//! paths of imports, so the result is the old code.

use super::outline::{Item, LANGUAGES, Role, outline};
use crate::config::nearest;
use regex::Regex;
use std::collections::BTreeSet;
use std::ops::Range;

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

/// A declaration that is kept or dropped as one.
struct Unit<'a> {
    item: &'a Item,
    /// The unit that it is a member of.
    owner: Option<usize>,
    /// Whether its members are units of their own.
    is_split: bool,
}

fn all_in(item: &Item) -> Vec<&Item> {
    [item].into_iter().chain(item.members.iter().flat_map(all_in)).collect()
}

pub fn lift(text: &str, request: &Request) -> Result<Part, String> {
    let Request { source, names, .. } = request;
    let items =
        outline(source, text).ok_or_else(|| format!("`{source}` is not {LANGUAGES}; use `replace` to cut it down"))?;
    let all: Vec<&Item> = items.iter().flat_map(all_in).collect();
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
    let left = dropped.iter().flat_map(|item| all_in(item)).map(|item| &*item.code);
    let cuts = dropped.iter().map(|item| (with_its_lines(&item.range, text), String::new()));
    let (text, lines) = spliced(text, cuts.chain(rewritten).collect());
    let taken = || units.iter().zip(&kept).filter(|(_, is_kept)| **is_kept).map(|(unit, _)| unit);
    let code = taken()
        .flat_map(|unit| if unit.is_split { vec![unit.item] } else { all_in(unit.item) })
        .map(|item| &*item.code);
    let constructors =
        dropped.iter().filter(|item| item.names.iter().any(|name| name == "__init__" || opened.contains(&name)));
    let set: BTreeSet<&String> =
        constructors.filter(|item| item.role == Role::Plain).flat_map(|item| &item.mentions).collect();
    let with_value =
        taken().filter(|unit| unit.owner.is_some() && unit.item.code.contains("= ") && !unit.item.code.contains("( "));
    let unset = with_value.flat_map(|unit| &unit.item.names).filter(|name| set.contains(name)).cloned().collect();
    Ok(Part { text, lines, kept: code.collect(), left: left.collect(), unset })
}

fn add_units<'a>(items: &'a [Item], owner: Option<usize>, opened: &[&String], units: &mut Vec<Unit<'a>>) {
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
fn closure(units: &[Unit], opened: &[&String], request: &Request) -> (Vec<bool>, BTreeSet<String>) {
    let (mut kept, mut needed) = (vec![false; units.len()], BTreeSet::from_iter(request.names.iter().cloned()));
    let is_c_family = !["dart", "py", "rs"].iter().any(|extension| request.source.ends_with(&format!(".{extension}")));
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
                    let beside = || units.iter().zip(&kept).filter(|(other, _)| other.owner == unit.owner);
                    let is_kept =
                        |name: &String| beside().any(|(other, kept)| *kept && other.item.names.contains(name));
                    let reaches = |name: &String| {
                        is_kept(name)
                            || beside().any(|(other, _)| {
                                other.item.names.contains(name) && other.item.mentions.iter().any(is_kept)
                            })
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
            let Unit { item, is_split, .. } = units[place];
            kept[place] = true;
            needed.extend(
                if is_split { vec![item] } else { all_in(item) }
                    .into_iter()
                    .flat_map(|item| item.mentions.iter().cloned()),
            );
        }
    }
}

/// The import as the lifted file needs it, if it does.
fn import(item: &Item, text: &str, needed: &BTreeSet<String>, request: &Request) -> Option<String> {
    let (own, is_used) =
        (&text[item.range.clone()], |name: &String| needed.contains(name) && !request.leave.contains(name));
    let quoted = Regex::new(r#"["']([^"']+)["']|<\S+>"#).expect("a valid pattern");
    let Some(found) = quoted.captures(&item.code) else {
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
    let path =
        in_package.map_or_else(|| beside(request.source, written), |((_, rest), (top, _))| format!("{top}lib/{rest}"));
    // What is not a file of the project is a library, which can be imported anywhere.
    let Some(items) = (request.read)(&path).and_then(|imported| outline(&path, &imported)) else {
        return Some(own.into());
    };
    let offers =
        |item: &Item| item.names.iter().any(is_used) || (item.role == Role::Import && item.code.starts_with("export"));
    let scoped = items.iter().flat_map(|item| {
        if item.role == Role::Scope || item.code.starts_with("extension") { all_in(item) } else { vec![item] }
    });
    let is_needed = scoped.into_iter().any(offers) || item.mentions.iter().any(is_used);
    is_needed
        .then(|| if in_package.is_some() { own.into() } else { own.replace(written, &relative(request.to, &path)) })
}

/// The path that `written` means in the file `source`.
fn beside(source: &str, written: &str) -> String {
    let mut parts: Vec<&str> = source.split('/').collect();
    for part in [".."].into_iter().chain(written.split('/')).filter(|part| *part != ".") {
        if part == ".." { _ = parts.pop() } else { parts.push(part) }
    }
    parts.join("/")
}

/// How the file `from` would write `path`.
fn relative(from: &str, path: &str) -> String {
    let (folders, parts): (Vec<_>, Vec<_>) = (from.split('/').rev().skip(1).collect(), path.split('/').collect());
    let shared = folders.iter().rev().zip(&parts).take_while(|(folder, part)| folder == part).count();
    "../".repeat(folders.len() - shared) + &parts[shared..].join("/")
}

/// With the indentation before it and the blank lines after it, if it has its lines to itself.
fn with_its_lines(range: &Range<usize>, text: &str) -> Range<usize> {
    let (before, after) = (text[..range.start].trim_end_matches([' ', '\t']), &text[range.end..]);
    let blank = &after[..after.len() - after.trim_start().len()];
    let has_own_lines =
        (before.is_empty() || before.ends_with('\n')) && (blank.contains('\n') || text[..range.end].ends_with('\n'));
    if has_own_lines { before.len()..range.end + blank.rfind('\n').map_or(0, |last| last + 1) } else { range.clone() }
}

/// The text with these parts replaced, and the lines of it that are left.
fn spliced(text: &str, mut replacements: Vec<(Range<usize>, String)>) -> (String, String) {
    replacements.sort_by_key(|(range, _)| range.start);
    let (mut result, mut done, mut line, mut runs) = (String::new(), 0, 1, Vec::<(usize, usize)>::new());
    for (range, with) in replacements.into_iter().chain([(text.len()..text.len(), String::new())]) {
        let start = range.start.max(done);
        let piece = format!("{}{with}", &text[done..start]);
        if !piece.trim().is_empty() {
            let last = line + piece.trim_end().matches('\n').count();
            match runs.last_mut() {
                Some((_, end)) if *end + 1 >= line => *end = last,
                _ => runs.push((line, last)),
            }
        }
        result += &piece;
        line += text[done..range.end.max(start)].matches('\n').count();
        done = range.end.max(start);
    }
    let run =
        |(first, last): &(usize, usize)| if first == last { first.to_string() } else { format!("{first}-{last}") };
    (result, runs.iter().map(run).collect::<Vec<_>>().join(", "))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn lifted(source: &str, text: &str, name: &str) -> Result<Part, String> {
        let read = |path: &str| match path {
            "lib/src/ranks.dart" => Some("const ranks = [1];".into()),
            "lib/src/native.dart" => Some("void open() {}".into()),
            _ => None,
        };
        lift(
            text,
            &Request { source, to: "lib/oracle.dart", names: &[name.into()], leave: &["log".into()], read: &read },
        )
    }

    /// Lines that end in `//-` or `#-` must go, and all others stay.
    fn assert_lifts(source: &str, marked: &str, name: &str) {
        let plain = |line: &str| format!("{}\n", line.trim_end_matches(" //-").trim_end_matches(" #-"));
        let expected: String = marked.lines().filter(|line| !line.ends_with('-')).map(plain).collect();
        assert_eq!(lifted(source, &marked.lines().map(plain).collect::<String>(), name).unwrap().text, expected);
    }

    #[test]
    fn dart() {
        let marked = "import 'dart:io';
import 'package:app/src/ranks.dart';
import 'native.dart'; //-
class Pair { Pair(this.a); int a; String toString() => ''; }
class Service {
  Service() { open(); } //-
  /// Unused. //-
  @override //-
  void start() => open(); //-
  static const _prefix = 'lib';
  void log(String text) {} //-
  String? _folder;
  String get _stem => '$_prefix${_folder}}';
  String _name() { log(''); return _stem + '${Pair(ranks[0])}'; }
}
";
        assert_lifts("lib/src/service.dart", marked, "_name");
        let part = lifted("lib/src/service.dart", "import 'ranks.dart';\nint g() => 0;\nf() => ranks;\n", "f").unwrap();
        assert_eq!((&*part.text, &*part.lines), ("import 'src/ranks.dart';\nf() => ranks;\n", "1, 3"));
    }

    #[test]
    fn python() {
        let marked = "import os
import native #-
TABLE = {}
TABLE['a'] = 1
try:
    import fast as json
except ImportError:
    import json
if os.name == 'nt':
    SEP = ';'
def rule(function):
    TABLE[function.__name__] = function
@rule
def registered(): pass
def unused(): return TABLE #-
HANDLE = native.open() #-
class Service:
    def __init__(self): #-
        self.handle = HANDLE #-
    @staticmethod
    def _rank(name):
        return TABLE[name]
    def _name(self):
        return json.dumps(SEP + self._rank('a'))
Service().run() #-
";
        assert_lifts("service.py", marked, "_name");
    }

    #[test]
    fn rust() {
        let marked = "use native::Handle; //-
use std::fmt::Write;
const PREFIX: &str = \"lib\";
struct Service {
    #[allow(unused)] //-
    handle: Handle, //-
    folder: String,
}
impl Service {
    fn name(&self) -> String { PREFIX.to_owned() + &self.folder }
    fn start(&self) { self.handle.open() } //-
}
impl Drop for Service { fn drop(&mut self) {} } //-
";
        assert_lifts("service.rs", marked, "name");
    }

    #[test]
    fn cpp() {
        let marked = "#include <string>
namespace app {
static int unused() { return 0; } //-
class Service {
    Service(); //-
    void * handle; //-
public:
    std::string folder;
    std::string name() const;
};
std::string Service::name() const { return folder; }
void Service::start() {} //-
}
";
        assert_lifts("service.cpp", marked, "name");
    }

    #[test]
    fn what_is_left_shows_a_change_of_indentation_and_a_value_that_a_constructor_sets_is_told() {
        let left = |indent| {
            lifted("a.py", &format!("def f(): pass\ndef g():\n  for a in b:\n    c\n{indent}return\n"), "f")
                .unwrap()
                .left
        };
        assert_ne!(left("  "), left("    "));
        assert_eq!(lifted("a.dart", "class A { int n = 3; A() { n = 5; } f() => n; }", "f").unwrap().unset, ["n"]);
    }

    #[test]
    fn a_wrong_name_gets_a_suggestion() {
        assert!(lifted("a.py", "def _name(): pass\n", "_nmae").err().unwrap().ends_with("did you mean `_name`?"));
    }
}
