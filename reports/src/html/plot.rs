//! Errors against their bound, on a logarithmic axis. Positions are percentages, so it fits any width.

use crate::{HUGE_ERROR, text};
use maud::{Markup, html};

/// A label, and the error of base and of head as a multiple of the bound.
pub type Row = (String, [Option<f64>; 2]);

const ROWS_SHOWN: usize = 200;
/// The axis, in powers of ten. What lies beyond is drawn at its end.
const LOWEST: f64 = -4.0;
const HIGHEST: f64 = 4.0;
const TICKS: [(f64, &str); 5] = [(1e-4, "≤10⁻⁴"), (1e-2, "10⁻²"), (1.0, "bound"), (1e2, "10²"), (1e4, "≥10⁴")];
/// In percent of the width, on each side.
const MARGIN: f64 = 9.0;

fn position(error: f64) -> String {
    let share = (error.abs().log10().clamp(LOWEST, HIGHEST) - LOWEST) / (HIGHEST - LOWEST);
    format!("{:.1}%", MARGIN + share * (100.0 - 2.0 * MARGIN))
}

fn figure(error: Option<f64>) -> String {
    match error {
        None => "–".into(),
        Some(0.0) => "0".into(),
        Some(HUGE_ERROR..) => "∞".into(),
        Some(error @ 0.01..10.0) => format!("{error:.2}"),
        Some(error @ 10.0..10_000.0) => format!("{error:.0}"),
        Some(error) => format!("{error:.0e}"),
    }
}

pub fn errors(caption: &str, rows: &[Row], has_base: bool) -> Option<Markup> {
    let plot = html! {
        figure {
            figcaption { (caption) ", as a multiple of the reference's bound. Above 1 it is wrong." }
            table.plot {
                tr {
                    td {}
                    td.track { svg height="18" width="100%" {
                        @for (tick, label) in TICKS { text x=(position(tick)) y="13" { (label) } }
                    } }
                    @if has_base { th.figure { "○ base" } }
                    th.figure { "● head" }
                }
                @for (label, [base, head]) in rows.iter().take(ROWS_SHOWN) {
                    tr {
                        th scope="row" { (text::line(label, 40)) }
                        td.track { (track(base.filter(|_| has_base), *head)) }
                        @for error in &[*base, *head][usize::from(!has_base)..] {
                            td.figure.wrong[*error > Some(1.0)] { (figure(*error)) }
                        }
                    }
                }
            }
            (super::left_out(rows.len(), ROWS_SHOWN))
        }
    };
    (!rows.is_empty()).then_some(plot)
}

fn track(base: Option<f64>, head: Option<f64>) -> Markup {
    html! {
        svg height="22" width="100%" aria-hidden="true" {
            rect.beyond x="50%" width="50%" height="100%" {}
            @for (tick, _) in TICKS { line.bound[tick == 1.0] x1=(position(tick)) x2=(position(tick)) y2="100%" {} }
            @if let (Some(base), Some(head)) = (base, head) {
                line.shift x1=(position(base)) x2=(position(head)) y1="11" y2="11" {}
            }
            @if let Some(base) = base { circle.base cx=(position(base)) cy="11" r="6" {} }
            @if let Some(head) = head { circle.head.wrong[head > 1.0] cx=(position(head)) cy="11" r="3.5" {} }
        }
    }
}
