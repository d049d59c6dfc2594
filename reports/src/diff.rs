//! The diff of a finding's two details. Its cost is bounded by size and not by a clock, so it is the same every time.

use crate::Finding;
use similar::{Algorithm, DiffOp, DiffTag};
use std::ops::Range;

const CONTEXT: usize = 2;
/// How many lines of each side are compared, from the first that differs.
const LINES_COMPARED: usize = 1000;

pub(crate) struct Diff<'a> {
    /// Of base and of head.
    pub lines: [Vec<&'a str>; 2],
    pub hunks: Vec<Vec<DiffOp>>,
    /// Says so if later lines differ too.
    pub caveat: Option<String>,
}

impl<'a> Diff<'a> {
    /// `None` if no line differs.
    pub fn of(finding: &'a Finding) -> Option<Self> {
        let lines = [&finding.base, &finding.head].map(|side| side.detail.split_terminator('\n').collect::<Vec<_>>());
        let [base, head] = &lines;
        let start = base.iter().zip(head).take_while(|(base, head)| base == head).count();
        let from_end = base[start..].iter().rev().zip(head[start..].iter().rev());
        let alike = from_end.take_while(|(base, head)| base == head).count().saturating_sub(CONTEXT);
        let limit = start + LINES_COMPARED;
        let range = |side: &[&str]| start.saturating_sub(CONTEXT)..limit.min(side.len() - alike);
        let operations = similar::capture_diff(Algorithm::Myers, base, range(base), head, range(head));
        let is_cut = base.len().max(head.len()) - alike > limit;
        let caveat = is_cut.then(|| format!("lines after {limit} differ too, and are not compared here"));
        let hunks = similar::group_diff_ops(operations, CONTEXT);
        (!hunks.is_empty()).then_some(Self { lines, hunks, caveat })
    }

    pub fn unified(&self) -> String {
        let mut text = self.caveat.iter().map(|caveat| format!("{caveat}\n")).collect::<String>();
        text += "--- base\n+++ head\n";
        for hunk in &self.hunks {
            text += &format!("{}\n", similar::udiff::UnifiedHunkHeader::new(hunk));
            let mut write = |sign: char, side: usize, range: Range<usize>| {
                self.lines[side][range].iter().for_each(|line| text += &format!("{sign}{line}\n"));
            };
            for (tag, base, head) in hunk.iter().map(DiffOp::as_tag_tuple) {
                write(if tag == DiffTag::Equal { ' ' } else { '-' }, 0, base);
                if tag != DiffTag::Equal {
                    write('+', 1, head);
                }
            }
        }
        text
    }
}
