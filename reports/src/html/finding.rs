//! The findings: each a card, and past a limit each a line.

use super::{ROWS_SHOWN, Section, code, folded, grid, left_out, list, plot, side_by_side};
use crate::diff::Diff;
use crate::facts::{self, DIFFS_SHOWN, Standing};
use crate::{Class, Evidence, Finding, text};
use maud::{Markup, html};

/// With more findings that block, only the first starts open, so that the rest read as a list.
const OPEN_AT_MOST: usize = 4;
const GRIDS_SHOWN: usize = 2;

/// Those that block, and the others.
pub fn sections(evidence: &Evidence) -> [Option<Section>; 2] {
    let ((blocking, rest), standing) = (facts::findings(evidence), Standing::new(evidence));
    let section = |anchor, heading: &str, findings: &[&Finding], cards: usize, open: usize| {
        let (full, brief) = findings.split_at(cards.min(findings.len()));
        let body = html! {
            @for (place, finding) in full.iter().enumerate() {
                details.card id=(text::line(&finding.id, 100)) open[place < open] {
                    summary { (headline(finding, evidence, &standing)) }
                    div.body { (body(finding, evidence)) }
                }
            }
            @if !brief.is_empty() { p.quiet { "From here on, " (code("pinproof replay")) " shows the details." } }
            @for finding in brief.iter().take(ROWS_SHOWN) { div.card.brief { (headline(finding, evidence, &standing)) } }
            (left_out(brief.len(), ROWS_SHOWN))
        };
        (!findings.is_empty()).then(|| (anchor, format!("{heading} ({})", findings.len()), body))
    };
    let open = if blocking.len() > OPEN_AT_MOST { 1 } else { OPEN_AT_MOST };
    [
        section("blocking", "Blocking", &blocking, DIFFS_SHOWN, open),
        section("not-blocking", "Not blocking", &rest, DIFFS_SHOWN.saturating_sub(blocking.len()), 0),
    ]
}

fn headline(finding: &Finding, evidence: &Evidence, standing: &Standing) -> Markup {
    let tone = match finding.class {
        Class::Changed if finding.blocks(evidence.exact) => "wait",
        _ if finding.blocks(evidence.exact) => "bad",
        Class::Fixed => "good",
        _ => "idle",
    };
    html! {
        span.badge.(tone) { (standing.of(finding)) } " "
        span.quiet { (text::line(&finding.id, 100)) " · " (text::line(&finding.signature.site, 100)) }
        code.title { (text::line(&finding.title, 300)) }
        span.gist {
            @if evidence.base.is_some() { (text::line(&finding.base.summary, 70)) b { " → " } }
            (text::line(&finding.head.summary, 70))
        }
    }
}

fn body(finding: &Finding, evidence: &Evidence) -> Markup {
    let sides = [("Base", &finding.base), ("Head", &finding.head)];
    let sides = &sides[usize::from(evidence.base.is_none())..];
    let [replay, accept] = facts::commands(finding);
    let commands = [("Replay", replay)].into_iter().chain(finding.blocks(evidence.exact).then_some(("Accept", accept)));
    let (others, about): (Vec<_>, Vec<_>) =
        facts::about(finding).into_iter().partition(|(label, _)| *label == facts::ALSO);
    html! {
        div.sides {
            @for (name, side) in sides { div { h3 { (name) } code { (text::line(&side.summary, 1000)) } } }
        }
        @if let Some(diff) = Diff::of(finding) { (side_by_side::table(&diff)) }
        @for own in finding.grids.iter().take(GRIDS_SHOWN) { (grid::figure(own)) }
        @if let Some(plot) = errors(finding, evidence.base.is_some()) { (plot) }
        (list(about.into_iter().chain(commands)))
        (folded("The smallest case", html! { pre { (text::lines(&format!("{:#}", finding.case), 100)) } }))
        @if !others.is_empty() {
            (folded("Other cases", html! { ul { @for (_, other) in &others { li { (code(other)) } } } }))
        }
        @for (name, side) in sides.iter().filter(|(_, side)| !side.log.is_empty()) {
            (folded(&format!("{name}'s log"), html! { pre { (text::excerpt(&side.log)) } }))
        }
    }
}

fn errors(finding: &Finding, has_base: bool) -> Option<Markup> {
    let sides = [&finding.base.errors, &finding.head.errors];
    let longer = if sides[0].len() > sides[1].len() { sides[0] } else { sides[1] };
    let rows = longer.iter().enumerate().map(|(run, error)| {
        let label = format!("{} thread{}", error.threads, if error.threads == 1 { "" } else { "s" });
        (label, sides.map(|side| side.get(run).map(|error| error.of_bound)))
    });
    plot::errors("The largest error in this case", &rows.collect::<Vec<_>>(), has_base)
}
