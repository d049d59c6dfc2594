//! The mutants that nothing killed, each in its source.

use super::{ROWS_SHOWN, Section, code, folded, left_out};
use crate::mutant::{count_by_status, score};
use crate::text::name;
use crate::{Mutant, text};
use maud::{Markup, html};

const MISSED_SHOWN: usize = 500;
const LINES_AROUND: usize = 10;
const WIDTH: usize = 300;

pub fn section(all: &[Mutant]) -> Option<Section> {
    let (mut missed, rest): (Vec<_>, Vec<_>) = all.iter().partition(|mutant| mutant.status.is_missed());
    missed.sort_by_key(|mutant| (!mutant.blocks, &mutant.file, mutant.line));
    let shown = &missed[..missed.len().min(MISSED_SHOWN)];
    let others = html! {
        ul {
            @for mutant in rest.iter().take(ROWS_SHOWN) {
                li {
                    b { (name(mutant.status)) } " " (text::line(&mutant.place(), 200)) " " (code(&mutant.change()))
                    @for why in [&mutant.killed_by, &mutant.saved, &mutant.reason].into_iter().flatten() {
                        span.quiet { " · " (text::line(why, 200)) }
                    }
                }
            }
        }
        (left_out(rest.len(), ROWS_SHOWN))
    };
    let body = html! {
        p { @if let Some(score) = score(all) { b { (score) ". " } } (count_by_status(all.iter()).join(", ")) "." }
        @for same in shown.chunk_by(|a, b| (&a.file, a.line) == (&b.file, b.line)) { (line(same)) }
        (left_out(missed.len(), MISSED_SHOWN))
        @if !rest.is_empty() { (folded(&format!("The other mutants ({})", rest.len()), others)) }
    };
    (!all.is_empty()).then(|| ("guards", format!("Guards ({} missed)", missed.len()), body))
}

fn source(code: &str) -> String {
    text::line(&code.replace('\t', "    "), WIDTH)
}

/// The evidence has the line trimmed. Its column tells the indentation, and the nearest line settles any doubt.
fn indented(mutant: &Mutant) -> String {
    let mut near = mutant.around[0].iter().rev().chain(&mutant.around[1]).filter(|line| !line.trim().is_empty());
    let blank = if near.clone().any(|line| line.starts_with('\t')) { "\t" } else { " " };
    let usual = near.next().map_or(0, |line| line.len() - line.trim_start().len());
    let (code, start) =
        (text::first(&mutant.code, WIDTH), mutant.original.split_whitespace().next().unwrap_or_default());
    let widths = code.match_indices(start).filter_map(|(place, _)| (mutant.column as usize).checked_sub(place + 1));
    blank.repeat(widths.min_by_key(|width| width.abs_diff(usual)).unwrap_or(usual).min(WIDTH)) + &mutant.code
}

/// One line of source, and every missed mutant of it.
fn line(mutants: &[&Mutant]) -> Markup {
    let first = mutants[0];
    let [before, after] = &first.around;
    let before = &before[before.len().saturating_sub(LINES_AROUND)..];
    let context = |lines: &[String], start: usize| {
        html! { @for (line, number) in lines.iter().zip(start..).take(LINES_AROUND) { tr { th { (number) } td { (source(line)) } } } }
    };
    html! {
        div.card {
            div.place {
                b { (text::line(&first.place(), 300)) }
                @if let Some(function) = &first.function { span.quiet { " in " (text::line(function, 200)) } }
            }
            table.diff {
                colgroup { col.number; col; }
                (context(before, (first.line as usize).saturating_sub(before.len())))
                tr { th { (first.line) } td.guard { (source(&indented(first))) } }
                @for mutant in mutants { tr { th {} td.mutant { (fate(mutant)) } } }
                (context(after, first.line as usize + 1))
            }
        }
    }
}

fn fate(mutant: &Mutant) -> Markup {
    html! {
        span.badge.(if mutant.blocks { "bad" } else { "idle" }) { (name(mutant.status)) } " "
        code.old { (source(&mutant.original)) } " → "
        @if mutant.replacement.is_empty() { "nothing" } @else { code.new { (source(&mutant.replacement)) } }
        span.quiet { " · " (mutant.diagnosis()) " · " (name(mutant.operator)) " · " (text::line(&mutant.id, 60)) }
    }
}
