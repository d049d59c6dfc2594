//! A matrix as a table: its first axes down the side, the others along the top.

use crate::{Band, Grid, GridAxis, text};
use maud::{Markup, html};

const MAX_CELLS: usize = 4096;
const COLUMNS_WANTED: usize = 32;

fn cells(axes: &[GridAxis]) -> usize {
    axes.iter().map(|axis| axis.bands.len()).fold(1, usize::saturating_mul)
}

/// The band of axis number `axis` in cell number `cell`.
fn band(axes: &[GridAxis], axis: usize, cell: usize) -> &Band {
    &axes[axis].bands[cell / cells(&axes[axis + 1..]) % axes[axis].bands.len()]
}

/// Nothing for a grid whose cells do not match its axes.
pub fn figure(grid: &Grid) -> Markup {
    let axes = &grid.axes[..];
    if axes.is_empty() || cells(axes) != grid.marked.len() || !(1..=MAX_CELLS).contains(&grid.marked.len()) {
        return html! {};
    }
    let unevenness = |split: &usize| {
        let (rows, columns) = (cells(&axes[..*split]), cells(&axes[*split..]));
        (columns.max(COLUMNS_WANTED), rows.max(columns))
    };
    let (down, across) = axes.split_at((1..axes.len()).min_by_key(unevenness).unwrap_or(1));
    let columns = cells(across);
    let name = |axis: &GridAxis| text::line(axis.name.as_deref().unwrap_or_default(), 40);
    let label = |band: &Band| html! { span.several[band.values > 1] { (text::line(&band.label, 60)) } };
    html! {
        figure {
            figcaption {
                (grid.marked.iter().copied().fold(0, u64::saturating_add)) " of the matrix's " (grid.cases())
                " cases show it: ● all of a cell's cases, ◐ some."
            }
            div.scroll { table.grid {
                @for (place, axis) in across.iter().enumerate() {
                    @let span = cells(&across[place + 1..]);
                    tr {
                        th.axis colspan=(down.len()) { (name(axis)) }
                        @for column in (0..columns).step_by(span) {
                            th.upright[span == 1 && columns > 6] colspan=(span) { (label(band(across, place, column))) }
                        }
                    }
                }
                @if down.iter().any(|axis| axis.name.is_some()) { tr { @for axis in down { th.axis scope="col" { (name(axis)) } } } }
                @for row in 0..cells(down) {
                    tr {
                        @for place in 0..down.len() {
                            @let span = cells(&down[place + 1..]);
                            @if row % span == 0 { th scope="row" rowspan=(span) { (label(band(down, place, row))) } }
                        }
                        @for number in row * columns..(row + 1) * columns { (cell(grid, number)) }
                    }
                }
            } }
        }
    }
}

fn cell(grid: &Grid, number: usize) -> Markup {
    let bands = (0..grid.axes.len()).map(|axis| band(&grid.axes, axis, number));
    let (marked, cases) = (grid.marked[number], bands.map(|band| band.values).fold(1, u64::saturating_mul));
    let (class, sign) = if marked < cases { ("some", "◐") } else { ("all", "●") };
    html! { @if marked == 0 { td {} } @else { td.(class) title={ (marked) " of " (cases) } { (sign) } } }
}
