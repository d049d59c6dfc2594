//! A diff in two columns, with the part of each line that differs marked.

use crate::diff::Diff;
use crate::text;
use maud::{Markup, html};
use similar::{DiffOp, DiffTag};

const ROWS_SHOWN: usize = 120;
/// Of the characters on either side of a mark, and of those in it.
const CONTEXT_WIDTH: usize = 160;
const MARK_WIDTH: usize = 400;

enum Row {
    Gap,
    /// The line's index on each side that has it.
    Lines {
        differ: bool,
        at: [Option<usize>; 2],
    },
}

pub fn table(diff: &Diff) -> Markup {
    let mut rows = Vec::new();
    for hunk in &diff.hunks {
        rows.extend((!rows.is_empty()).then_some(Row::Gap));
        for (tag, mut base, mut head) in hunk.iter().map(DiffOp::as_tag_tuple) {
            let (differ, length) = (tag != DiffTag::Equal, base.len().max(head.len()));
            rows.extend((0..length).map(|_| Row::Lines { differ, at: [base.next(), head.next()] }));
        }
    }
    html! {
        table.diff aria-label="Base on the left, head on the right" {
            colgroup { col.number; col; col.number; col; }
            @for row in rows.iter().take(ROWS_SHOWN) {
                @match row {
                    Row::Gap => tr.gap { td colspan="4" { "⋯" } },
                    Row::Lines { differ, at } => tr { (cells(diff, *differ, *at)) },
                }
            }
        }
        (super::left_out(rows.len(), ROWS_SHOWN))
        @if let Some(caveat) = &diff.caveat { p.quiet { (caveat) } }
    }
}

fn cells(diff: &Diff, differ: bool, at: [Option<usize>; 2]) -> Markup {
    let lines = [0, 1].map(|side| at[side].map(|index| diff.lines[side][index]));
    html! {
        @for (side, line) in lines.iter().enumerate() {
            th { @if let Some(index) = at[side] { (index + 1) } }
            @match (line, lines[1 - side]) {
                (None, _) => td.absent {},
                (Some(line), Some(other)) if differ => td.old[side == 0].new[side == 1] { (marked(line, other)) },
                (Some(line), _) => td.old[differ && side == 0].new[differ && side == 1] { (text::line(line, MARK_WIDTH)) },
            }
        }
    }
}

/// What the lines share at either end gives way first, so the difference shows however long they are.
fn marked(line: &str, other: &str) -> Markup {
    fn shared(pairs: impl Iterator<Item = (char, char)>) -> usize {
        pairs.take_while(|(a, b)| a == b).map(|(a, _)| a.len_utf8()).sum()
    }
    let (before, rest) = line.split_at(shared(line.chars().zip(other.chars())));
    let (middle, after) =
        rest.split_at(rest.len() - shared(rest.chars().rev().zip(other[before.len()..].chars().rev())));
    html! {
        (text::line(before, CONTEXT_WIDTH))
        @if !middle.is_empty() { mark { (text::line(middle, MARK_WIDTH)) } }
        (text::line(after, CONTEXT_WIDTH))
    }
}
