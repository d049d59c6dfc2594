//! Cutting parts out of a text.

use std::ops::Range;

/// With the indentation before it and the blank lines after it, if it has its lines to itself.
pub fn with_its_lines(range: &Range<usize>, text: &str) -> Range<usize> {
    let (before, after) = (text[..range.start].trim_end_matches([' ', '\t']), &text[range.end..]);
    let blank = &after[..after.len() - after.trim_start().len()];
    let has_own_lines =
        (before.is_empty() || before.ends_with('\n')) && (blank.contains('\n') || text[..range.end].ends_with('\n'));
    if has_own_lines { before.len()..range.end + blank.rfind('\n').map_or(0, |last| last + 1) } else { range.clone() }
}

/// The text with these parts replaced, and the lines of it that are left.
pub fn spliced(text: &str, mut replacements: Vec<(Range<usize>, String)>) -> (String, String) {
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
