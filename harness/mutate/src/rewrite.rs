//! A file's text with one mutant in it, or with many behind their switches.

use crate::language::Forms;
use crate::mutant::{Mutant, Shape, Source};
use regex::{Captures, Regex};
use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::ops::Range;
use std::path::Path;
use std::sync::LazyLock;

/// Files of a tree, by path.
pub type Files = BTreeMap<String, Vec<u8>>;

const WRAPPED: &str = "$0";
static CODE: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\$(?:new|old|break)").expect("a valid pattern"));
/// These bracket `$new` while a text is put together.
const OWN: [char; 2] = ['\u{e000}', '\u{e001}'];

/// What switches refer to outside the code.
pub struct Places<'a> {
    /// How many mutants the board has.
    pub count: usize,
    /// The board of a process that has lost its environment, or the folder of marks.
    pub outside: &'a Path,
}

/// Where a mutant is in a text with switches.
#[derive(Default)]
pub struct Placed {
    pub whole: Range<usize>,
    pub inserted: Vec<Range<usize>>,
    /// The copies of its mutated code.
    pub own: Vec<Range<usize>>,
}

pub struct Switched {
    pub text: Vec<u8>,
    /// Where the file's first line is, after the prelude.
    pub start: usize,
    /// By the mutants' numbers.
    pub placed: BTreeMap<usize, Placed>,
}

struct Piece {
    replaces: Range<usize>,
    text: String,
    closes: bool,
}

/// The file with only this mutant.
pub fn edited(mutant: &Mutant) -> Files {
    let pieces = match (&mutant.shape, mutant.source.language) {
        (Shape::Replace(new), _) => vec![Piece { replaces: mutant.range.clone(), text: new.clone(), closes: false }],
        (_, language) => pieces(mutant, &language.expect("guards have a language").plain, &|form| form.into()),
    };
    [(mutant.source.path.clone(), assemble(&mutant.source, vec![(0, mutant, pieces)], "", 0).text)].into()
}

/// The file with something in the mutant's place that does not compile.
pub fn poisoned(mutant: &Mutant) -> Files {
    // Rust parses even the code that it leaves out.
    let is_block = matches!(mutant.shape, Shape::Skip(_) | Shape::Rethrow(_) | Shape::Binding { .. });
    let poison = match mutant.source.language {
        // In a macro that `#if` reads, a name would pass for 0.
        Some(language) if language.is_c_family() => " @ ",
        _ if is_block => "{ pinproof_poison; }",
        _ => " pinproof_poison ",
    };
    edited(&Mutant { shape: Shape::Replace(poison.into()), ..mutant.clone() })
}

/// By path, each file of these numbered mutants with their switches in it.
pub fn switched(mutants: &[(usize, &Mutant)], places: &Places) -> BTreeMap<String, Switched> {
    let mut by_file = BTreeMap::<&str, Vec<_>>::new();
    mutants.iter().for_each(|entry| by_file.entry(&entry.1.source.path).or_default().push(*entry));
    by_file.into_iter().map(|(path, own)| (path.to_owned(), switched_file(&own, places))).collect()
}

pub fn texts(switched: &BTreeMap<String, Switched>) -> Files {
    switched.iter().map(|(path, file)| (path.clone(), file.text.clone())).collect()
}

fn switched_file(mutants: &[(usize, &Mutant)], places: &Places) -> Switched {
    let source = &mutants[0].1.source;
    let language = source.language.expect("guards have a language");
    let switch = &language.switch;
    // All the languages read a JSON string as the same text, as long as it holds no dollar.
    let outside = serde_json::Value::from(places.outside.to_string_lossy()).to_string();
    let with_pieces = |&(number, mutant): &(usize, &'_ Mutant)| {
        let is_repeatable = matches!(mutant.shape, Shape::Choose { is_repeatable: true, .. });
        let fill = |form: &str| {
            let form = if is_repeatable { form.replace("$on", switch.differs) } else { form.into() };
            let form = form.replace("$on", switch.on).replace("$at", switch.at).replace("$marks", &outside);
            form.replace("$id", &number.to_string())
        };
        pieces(mutant, &switch.forms, &fill)
    };
    let all = mutants.iter().map(|entry| (entry.0, entry.1, with_pieces(entry))).collect();
    let prelude = switch.prelude.replace("$count", &places.count.to_string()).replace("$stray", &outside);
    assemble(source, all, &prelude, if prelude.is_empty() { 0 } else { crate::find::header_end(source) })
}

/// `fill` gives the placeholders that are not the user's code their values.
fn pieces(mutant: &Mutant, forms: &Forms, fill: &dyn Fn(&str) -> String) -> Vec<Piece> {
    let (source, Range { start, end }) = (&mutant.source, mutant.range.clone());
    let piece = |replaces: Range<usize>, text: String, closes| Piece { replaces, text, closes };
    let never = |subject: &str| fill(forms.force[0]).replace(WRAPPED, subject);
    let (form, new) = match &mutant.shape {
        Shape::Force(value) => (forms.force[usize::from(*value)], ""),
        Shape::Negate => (forms.negate, ""),
        Shape::Choose { new, .. } => (forms.choose, new.as_str()),
        Shape::Skip(instead) => (forms.skip, instead.as_str()),
        Shape::Rethrow(name) => (forms.rethrow, name.as_str()),
        Shape::Declaration(name) => return vec![piece(end..end, format!("; {}", never(name)), true)],
        Shape::Binding { pattern, value, otherwise } => {
            let ending = if otherwise.is_some() { " } }" } else { ", _ => {} } }" };
            let mut pieces = vec![
                piece(start..value.start, "{ match ".into(), false),
                piece(value.end..value.end, format!(" {{ {pattern} if {} =>", never("true")), true),
                piece(end..end, ending.into(), true),
            ];
            pieces.extend(otherwise.iter().map(|keyword| piece(keyword.clone(), ", _ =>".into(), false)));
            return pieces;
        }
        Shape::Replace(_) => unreachable!("it has no form"),
    };
    let indent = source.slice(source.line_start(start)..start);
    let line_break = if indent.trim().is_empty() { format!("\n{indent}") } else { "; ".into() };
    // In one pass, so that the user's code is never taken for a placeholder.
    let with_code = |form: &str| -> String {
        let value = |found: &Captures| match &found[0] {
            "$new" => format!("{}{new}{}", OWN[0], OWN[1]),
            "$old" => source.slice(start..end),
            _ => line_break.clone(),
        };
        CODE.replace_all(form, value).into_owned()
    };
    match fill(form).split_once(WRAPPED) {
        Some((before, after)) => {
            vec![piece(start..start, with_code(before), false), piece(end..end, with_code(after), true)]
        }
        None => vec![piece(start..end, with_code(form), false)],
    }
}

fn assemble(source: &Source, mutants: Vec<(usize, &Mutant, Vec<Piece>)>, prelude: &str, at: usize) -> Switched {
    let mut pieces: Vec<_> = mutants
        .into_iter()
        .flat_map(|(number, mutant, pieces)| pieces.into_iter().map(move |piece| (number, mutant, piece)))
        .collect();
    // Wrappers nest: the wider opens first and closes last. A statement's form goes outside an expression's.
    pieces.sort_by_key(|(number, mutant, piece)| {
        let is_statement = matches!(mutant.shape, Shape::Skip(_) | Shape::Rethrow(_));
        let depth = (Reverse(mutant.range.len()), !is_statement, *number);
        (piece.replaces.start, !piece.closes, piece.closes.then_some(Reverse(depth)), depth)
    });
    let mut text = [&source.text[..at], prelude.as_bytes()].concat();
    // A prelude of whole lines ends by setting the line number back.
    let start = if prelude.ends_with('\n') { text.len() } else { 0 };
    let (mut placed, mut copied) = (BTreeMap::<usize, Placed>::new(), at);
    for (number, mutant, piece) in pieces {
        text.extend(&source.text[copied..piece.replaces.start]);
        copied = piece.replaces.end;
        let (first, entry) = (text.len(), placed.entry(number).or_default());
        for (place, part) in piece.text.split(OWN).enumerate() {
            entry.own.extend((place % 2 == 1).then_some(text.len()..text.len() + part.len()));
            text.extend(part.as_bytes());
        }
        let opening = if piece.closes { first.saturating_sub(mutant.range.len()) } else { first };
        entry.whole = if entry.inserted.is_empty() { opening } else { entry.whole.start }..text.len();
        entry.inserted.push(first..text.len());
    }
    text.extend(&source.text[copied..]);
    Switched { text, start, placed }
}
