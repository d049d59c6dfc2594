//! Mutants that a user writes out.

use crate::mutant::{Mutant, Shape, Source, assign_ids, on_one_line};
use pinproof_reports::Operator;
use std::sync::Arc;

pub enum Declared<'a> {
    Replace {
        from: &'a str,
        to: &'a str,
    },
    /// A unified diff of one file.
    Patch(&'a str),
}

impl Declared<'_> {
    /// The file that a patch changes.
    pub fn file_of(patch: &str) -> Result<String, String> {
        let patch =
            diffy::Patch::from_str(patch).map_err(|cause| format!("it is no unified diff of one file ({cause})"))?;
        let name = patch.modified().ok_or("it names no file")?;
        Ok(name.strip_prefix("b/").unwrap_or(name).trim_end().into())
    }

    /// Says what is wrong if it does not fit the source.
    pub fn mutant(&self, name: &str, source: &Arc<Source>) -> Result<Mutant, String> {
        let before = source.slice(0..source.text.len());
        let unix = before.replace("\r\n", "\n");
        let after = match self {
            Self::Replace { from, to } => match unix.matches(from).count() {
                1 => unix.replace(from, to),
                count => return Err(format!("{} holds its text {count} times, and must hold it once", source.path)),
            },
            Self::Patch(patch) => {
                let patch = diffy::Patch::from_str(patch).map_err(|cause| cause.to_string())?;
                diffy::apply(&unix, &patch).map_err(|cause| format!("it does not fit {} ({cause})", source.path))?
            }
        };
        let after = if unix == before { after } else { after.replace('\n', "\r\n") };
        if after == before || before.as_bytes() != source.text {
            return Err(format!("it changes nothing in {}, or that file is not UTF-8", source.path));
        }
        let common = |pairs: &mut dyn Iterator<Item = (char, char)>| -> usize {
            pairs.take_while(|(one, other)| one == other).map(|(one, _)| one.len_utf8()).sum()
        };
        // Whole lines, which say more in a report.
        let start = source.line_start(common(&mut before.chars().zip(after.chars())));
        let tail = common(&mut before[start..].chars().rev().zip(after[start..].chars().rev()));
        let tail = tail - before[before.len() - tail..].find('\n').unwrap_or(tail);
        let (range, new) = (start..before.len() - tail, &after[start..after.len() - tail]);
        let line = |offset: usize| 1 + before[..offset].matches('\n').count() as u32;
        let mut mutant = Mutant {
            id: String::new(),
            source: source.clone(),
            lines: line(range.start)..=line(range.end),
            function: None,
            operator: Operator::Declared,
            original: on_one_line(&before[range.clone()]),
            replacement: format!(
                "{} ({name})",
                if new.trim().is_empty() { "nothing".into() } else { on_one_line(new) }
            ),
            range,
            shape: Shape::Replace(new.into()),
            scope: 0..source.text.len(),
            is_fixed: false,
        };
        assign_ids(std::slice::from_mut(&mut mutant));
        Ok(mutant)
    }
}
