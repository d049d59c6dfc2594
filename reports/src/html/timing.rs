//! A timed A/B: each round's change as a tick, the interval as a bar, and the estimate as a dot.

use super::{Section, list};
use crate::timing::COLUMNS;
use crate::{Comparison, Measured, facts, text};
use maud::{Markup, html};

/// The axis ends at the first of these ratios that holds every interval and threshold, and at its reciprocal.
const REACHES: [f64; 8] = [1.02, 1.05, 1.1, 1.2, 1.5, 2.0, 4.0, 10.0];
/// In percent of the width, on each side.
const MARGIN: f64 = 7.0;
const ROUNDS_SHOWN: usize = 256;

/// Logarithmic, so that twice as slow and twice as fast lie equally far out.
struct Axis {
    reach: f64,
}

impl Axis {
    fn holding(metrics: &[Measured]) -> Self {
        let changes =
            metrics.iter().flat_map(|own| own.interval.into_iter().flatten().chain(own.threshold).chain([own.change]));
        let furthest = changes.map(|change| change.ln_1p().abs()).fold(0.0, f64::max);
        Self { reach: REACHES.into_iter().find(|reach| reach.ln() > furthest).unwrap_or(REACHES[REACHES.len() - 1]) }
    }

    /// What lies beyond the axis is drawn at its end.
    fn position(&self, change: f64) -> String {
        let share = (change.max(-1.0).ln_1p() / self.reach.ln()).clamp(-1.0, 1.0);
        format!("{:.1}%", 50.0 + share * (50.0 - MARGIN))
    }

    fn ticks(&self) -> [f64; 3] {
        [self.reach.recip() - 1.0, 0.0, self.reach - 1.0]
    }

    fn track(&self, measured: &Measured) -> Markup {
        let upright = |class: &str, change: f64, [top, bottom]: [u32; 2]| {
            html! { line.(class) x1=(self.position(change)) x2=(self.position(change)) y1=(top) y2=(bottom) {} }
        };
        html! {
            svg height="30" width="100%" aria-hidden="true" {
                @for tick in self.ticks() { (upright(if tick == 0.0 { "shift" } else { "edge" }, tick, [0, 30])) }
                @if let Some(threshold) = measured.threshold { (upright("bound", threshold, [0, 30])) }
                @for change in measured.changes.iter().take(ROUNDS_SHOWN) { (upright("round", *change, [20, 27])) }
                @if let Some([low, high]) = measured.interval {
                    line.interval x1=(self.position(low)) x2=(self.position(high)) y1="11" y2="11" {}
                }
                circle.head.wrong[measured.is_beyond()] cx=(self.position(measured.change)) cy="11" r="4" {}
            }
        }
    }
}

pub(super) fn section(comparison: &Comparison) -> Section {
    let (metrics, axis) = (comparison.shown(), Axis::holding(comparison.shown()));
    let body = html! {
        figure {
            figcaption { (comparison.caption()) " Each grey tick is a round, and a red line is the project's threshold." }
            table.plot {
                tr {
                    td {}
                    td.track { svg height="18" width="100%" {
                        @for tick in axis.ticks() { text x=(axis.position(tick)) y="13" { (format!("{:+.0}%", 100.0 * tick)) } }
                    } }
                }
                @for measured in metrics {
                    tr { th scope="row" { (measured.metric.name()) } td.track { (axis.track(measured)) } }
                }
            }
        }
        div.scroll {
            table.timings {
                tr { @for column in COLUMNS { th { (column) } } }
                @for measured in metrics {
                    tr { @for cell in measured.cells() { td.wrong[measured.is_beyond()] { (text::line(&cell, 60)) } } }
                }
            }
        }
        (list(facts::settings(comparison)))
    };
    ("timings", "Speed and memory".into(), body)
}
