//! Code that a change takes from where a check sees it to where none does. What stays behind may run as well as ever.

use crate::Result;
use crate::file_kinds::{is_prose, is_test};
use crate::review::Review;
use pinproof_reports::Move;
use pinproof_scratch::source::Snapshot;
use pinproof_scratch::{Cache, Kind};
use rayon::prelude::*;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

/// A shorter line is found in any file.
const SHORTEST_LINE: usize = 8;
/// Fewer lines than this count only if they are all that a file has.
const FEWEST_LINES: usize = 3;
/// A line that this many files out of sight already had is an idiom, and tells of no copy.
const FILES_OF_IDIOM: usize = 2;
const PREAMBLES: &[&str] =
    &["#", "//", "/*", "*", "import ", "from ", "use ", "using ", "package ", "export ", "part "];

/// `seen` are the changed files that a check is about, and `unseen` those that none has read.
pub fn moves(review: &Review, seen: &BTreeSet<String>, unseen: &BTreeSet<String>) -> Result<Vec<Move>> {
    let code = |paths: &BTreeSet<String>| {
        BTreeSet::from_iter(paths.iter().filter(|path| !is_prose(path) && !is_test(path)).cloned())
    };
    let (seen, unseen) = (code(seen), code(unseen));
    if seen.is_empty() || unseen.is_empty() {
        return Ok(Vec::new());
    }
    let [base, head] = review.sides.each_ref().map(|side| &side.snapshot);
    let (all, cache) = (&seen | &unseen, review.context.cache);
    let before = texts(base, &all.iter().map(|path| review.change.in_base(path)).collect(), cache)?;
    let after = texts(head, &all, cache)?;
    let both = |path: &String| {
        [before.get(&review.change.in_base(path)), after.get(path)].map(|text| text.map_or("", String::as_str))
    };
    let [seen, unseen] =
        [&seen, &unseen].map(|paths| Vec::from_iter(paths.iter().map(|path| (path.as_str(), both(path)))));
    Ok(find(&seen, &unseen))
}

fn texts(side: &Snapshot, paths: &BTreeSet<String>, cache: &Cache) -> Result<BTreeMap<String, String>> {
    let files = side.copy(|path| paths.contains(path), cache)?;
    let files = files.0.into_par_iter().filter(|(_, entry)| entry.kind == Kind::File);
    files.map(|(path, entry)| Ok((path, String::from_utf8_lossy(&cache.read(entry.id)?).into_owned()))).collect()
}

fn telling_lines(text: &str) -> HashSet<&str> {
    let is_telling =
        |line: &&str| line.len() >= SHORTEST_LINE && !PREAMBLES.iter().any(|start| line.starts_with(start));
    text.lines().map(str::trim).filter(is_telling).collect()
}

/// Each file comes with its text in base and in head.
fn find(seen: &[(&str, [&str; 2])], unseen: &[(&str, [&str; 2])]) -> Vec<Move> {
    let seen: Vec<_> = seen.iter().map(|(path, texts)| (*path, texts.map(telling_lines))).collect();
    let kept: HashSet<&str> = seen.iter().flat_map(|(_, [_, after])| after).copied().collect();
    let mut sources = HashMap::<&str, Vec<usize>>::new();
    for (source, (_, [before, _])) in seen.iter().enumerate() {
        before.iter().for_each(|line| sources.entry(line).or_default().push(source));
    }
    let lost: Vec<usize> = seen.iter().map(|(_, [before, _])| before.difference(&kept).count()).collect();
    let unseen: Vec<_> = unseen.par_iter().map(|(path, texts)| (*path, texts.map(telling_lines))).collect();
    let mut holders = HashMap::<&str, usize>::new();
    for line in unseen.iter().flat_map(|(_, [before, _])| before).filter(|line| sources.contains_key(**line)) {
        *holders.entry(line).or_default() += 1;
    }
    let is_idiom = |line: &str| holders.get(line).is_some_and(|files| *files >= FILES_OF_IDIOM);
    let into = |(to, [before, after]): &(&str, [HashSet<&str>; 2])| {
        // By source, how many of its lines have come here, and how many of those have left every check's sight.
        let mut counts = BTreeMap::<usize, (usize, usize)>::new();
        for (line, owners) in after.difference(before).filter_map(|line| Some((line, sources.get(line)?))) {
            for source in owners {
                let (copied, moved) = counts.entry(*source).or_default();
                (*copied, *moved) = (*copied + 1, *moved + usize::from(!kept.contains(line)));
            }
        }
        let is_most = |part: usize, whole: usize, all: usize| part >= FEWEST_LINES.min(all) && 2 * part > whole;
        counts.into_iter().find_map(|(source, (copied, moved))| {
            let (from, [original, _]) = &seen[source];
            let all = original.len();
            // Files of one kind, such as llama.cpp's models, share most of their lines.
            let has_its_own_lines = || {
                let own = Vec::from_iter(original.iter().filter(|line| !is_idiom(line)));
                2 * own.iter().filter(|line| after.contains(***line)).count() > own.len()
            };
            let is_copy = is_most(copied, all, all) && 2 * copied > after.len() && has_its_own_lines();
            let has_gone = is_most(moved, lost[source], all) || is_copy;
            has_gone.then(|| Move { from: (*from).into(), to: (*to).into() })
        })
    };
    unseen.par_iter().filter_map(into).collect()
}

#[cfg(test)]
mod tests {
    use super::find;

    const PRICE: &str = "def price(amount):\n    if amount > 100:\n        return amount - 10\n    return amount\n";
    const TAX: &str =
        "def tax(gross):\n    rate = lookup()\n    check(rate)\n    log(rate, gross)\n    return gross * rate\n";

    fn is_move(seen: [&str; 2], unseen: [&str; 2]) -> bool {
        !find(&[("seen", seen)], &[("unseen", unseen)]).is_empty()
    }

    #[test]
    fn moved_and_copied_code_is_noticed_though_it_is_edited_on_the_way() {
        let (both, edited) = (format!("{PRICE}{TAX}"), PRICE.replace("> 100", ">= 100"));
        assert!(is_move([&both, TAX], ["", &edited]));
        assert!(is_move([PRICE, "from other import price\n"], [TAX, &format!("{TAX}{edited}")]));
        assert!(is_move([PRICE, &format!("# a decoy\n{PRICE}")], ["", &edited]));
    }

    #[test]
    fn a_new_file_of_a_common_kind_is_no_copy() {
        let [seen, sibling, other, new] =
            ["one", "two", "three", "four"].map(|name| format!("{TAX}register({name})\n"));
        let moves_to = |text: &str| {
            let unseen = [("sibling", [&*sibling, &*sibling]), ("other", [&*other, &*other]), ("new", ["", text])];
            find(&[("seen", [&*seen, &*seen])], &unseen).len()
        };
        assert_eq!((moves_to(&new), moves_to(&seen)), (0, 1));
    }

    #[test]
    fn unrelated_edits_are_no_move() {
        assert!(!is_move([PRICE, &PRICE.replace("10", "20")], ["", TAX]));
        assert!(!is_move([PRICE, ""], [PRICE, &format!("{PRICE}{TAX}")]), "it was there before");
        assert!(!is_move([PRICE, ""], ["", &format!("{TAX}    return amount\n")]), "one line is chance");
    }
}
