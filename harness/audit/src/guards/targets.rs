//! Which guards to break: those in changed lines or in named files, and those that pinproof.toml declares.

use crate::change::Change;
use crate::file_kinds::{is_prose, is_test};
use crate::sides::Resolved;
use crate::{Context, Error, Result};
use pinproof_mutate::{Declared, Language, Mutant, Source, find};
use pinproof_project::config::{Fault, Guards, Pattern, nearest};
use pinproof_scratch::build::normalized;
use pinproof_scratch::{ContentId, Entry, Kind};
use rayon::prelude::*;
use similar::{Algorithm, DiffOp};
use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;
use std::path::Path;
use std::sync::Arc;

const MAX_FILE_BYTES: usize = 4 << 20;

/// A file of head, and its changed lines. With none, it is taken whole.
struct Target {
    source: Arc<Source>,
    /// In half lines, so that a removal lies between two: line `n` is `2n`.
    changes: Option<BTreeSet<u32>>,
}

#[derive(Default)]
pub struct Targets {
    files: Vec<Target>,
    /// Changed code in languages that have no grammar here.
    pub unsupported: Vec<String>,
}

impl Target {
    fn holds(&self, lines: &RangeInclusive<u32>) -> bool {
        self.changes.as_ref().is_none_or(|changes| changes.range(2 * lines.start()..=2 * lines.end()).next().is_some())
    }
}

fn sources(context: &Context, side: &Resolved, paths: &BTreeSet<String>) -> Result<Vec<Arc<Source>>> {
    let files = side.snapshot.copy(|path| paths.contains(path), context.cache)?;
    let folder = side.snapshot.subject_folder.as_deref().unwrap_or_default();
    let read = |(path, entry): (&String, &Entry)| {
        Ok(Arc::new(Source::new(path, path.strip_prefix(folder).unwrap_or(path), context.cache.read(entry.id)?)))
    };
    files.0.iter().filter(|(_, entry)| entry.kind == Kind::File).map(read).collect()
}

fn refuse_if_large(source: &Source) -> Result<()> {
    let refusal = || Error::Usage(format!("{} is larger than the limit of {} MiB", source.path, MAX_FILE_BYTES >> 20));
    if source.text.len() > MAX_FILE_BYTES { Err(refusal()) } else { Ok(()) }
}

impl Targets {
    /// The changed lines of the files that `is_wanted`.
    pub fn changed(
        context: &Context,
        [base, head]: &[Resolved; 2],
        change: &Change,
        is_wanted: impl Fn(&str) -> bool,
    ) -> Result<Self> {
        let in_base = |path: &str| change.in_base(path);
        let old: BTreeSet<_> = base.snapshot.files.0.values().map(|entry| entry.id).collect();
        let is_moved = |path: &str| {
            !base.snapshot.files.has(&in_base(path))
                && head.snapshot.files.0.get(path).is_some_and(|entry| old.contains(&entry.id))
        };
        let mut paths = change.in_project();
        paths.retain(|path| is_wanted(path) && !is_prose(path) && !is_moved(path));
        let mut targets = Self::default();
        let (supported, others): (Vec<_>, Vec<_>) = sources(context, head, &paths)?
            .into_iter()
            .partition(|source| source.language.is_some() && source.text.len() <= MAX_FILE_BYTES);
        targets.unsupported = others.iter().map(|source| source.path.clone()).collect();
        let before = sources(context, base, &supported.iter().map(|source| in_base(&source.path)).collect())?;
        let before = BTreeMap::from_iter(before.iter().map(|source| (source.path.as_str(), source)));
        for source in supported {
            let before = before.get(in_base(&source.path).as_str());
            targets.files.push(Target { changes: before.map(|before| changes(&before.text, &source.text)), source });
        }
        Ok(targets)
    }

    /// Each name is a file, a folder or a glob: from `here`, from the top, or from the subject's folder.
    pub fn named(context: &Context, head: &Resolved, names: &[String], here: &str) -> Result<Self> {
        let files = &head.snapshot.files;
        let top = crate::here::project_top().canonicalize().unwrap_or_default();
        let (mut targets, mut taken) = (Self::default(), BTreeSet::new());
        for name in names {
            let real = Path::new(name)
                .canonicalize()
                .ok()
                .and_then(|path| Some(path.strip_prefix(&top).ok()?.to_string_lossy().into_owned()));
            let starts = [here, "", head.snapshot.subject_folder.as_deref().unwrap_or_default()];
            let places = starts.into_iter().map(|start| normalized(&format!("{start}{name}"))).chain(real);
            let matching = |place: String| -> BTreeSet<String> {
                let pattern = Pattern::try_from(place.clone()).ok();
                let matches = |path: &&str| {
                    place.is_empty()
                        || Path::new(path).starts_with(&place)
                        || pattern.as_ref().is_some_and(|own| own.matches(path))
                };
                if files.has(&place) {
                    [place].into()
                } else {
                    files.paths().filter(matches).filter(|path| !is_test(path)).map(String::from).collect()
                }
            };
            let paths = places.map(matching).find(|paths| !paths.is_empty()).ok_or_else(|| {
                let advice = nearest(name, files.paths())
                    .map_or("files that git ignores are left out".into(), |meant| format!("did you mean `{meant}`?"));
                Error::Usage(format!("--file {name}: {} has no such file; {advice}", head.record.source))
            })?;
            let mut found = sources(context, head, &paths)?;
            found.retain(|source| source.language.is_some());
            if found.is_empty() {
                return Err(Error::Usage(format!(
                    "--file {name}: its language is not supported; pinproof mutates {}",
                    Language::names()
                )));
            }
            found.iter().try_for_each(|source| refuse_if_large(source))?;
            found.retain(|source| taken.insert(source.path.clone()));
            targets.files.extend(found.into_iter().map(|source| Target { source, changes: None }));
        }
        Ok(targets)
    }

    pub fn is_empty(&self) -> bool {
        self.files.is_empty()
    }

    /// The mutants, and a caveat for each file with lines that could not be read. A declared mutant is tried with its file.
    pub fn mutants(&self, guards: &Guards, head: &Resolved) -> Result<(Vec<Mutant>, Vec<String>)> {
        let (mut mutants, mut caveats) = (Vec::new(), Vec::new());
        for (target, found) in
            self.files.iter().zip(self.files.par_iter().map(|target| find(&target.source)).collect::<Vec<_>>())
        {
            mutants.extend(found.mutants.into_iter().filter(|mutant| target.holds(&mutant.lines)));
            let unread: BTreeSet<u32> =
                found.unread.into_iter().filter(|line| target.holds(&(*line..=*line))).collect();
            caveats.extend(unread.first().map(|first| {
                format!(
                    "{}: guards may be missed in {} lines that could not be parsed, from line {first}",
                    target.source.path,
                    unread.len()
                )
            }));
        }
        for declared in &guards.mutants {
            let (file, fault) = match &declared.fault {
                Fault::Replace { file, from, to } => (file.clone(), Declared::Replace { from, to }),
                Fault::Patch { diff, .. } => {
                    (Declared::file_of(diff).map_err(|flaw| declared.mistake(&flaw))?, Declared::Patch(diff))
                }
            };
            let in_subject = format!("{}{file}", head.snapshot.subject_folder.as_deref().unwrap_or_default());
            if !head.snapshot.files.has(&file) && !head.snapshot.files.has(&in_subject) {
                return Err(declared.mistake(&format!("head has no file `{file}`")).into());
            }
            if let Some(Target { source, .. }) =
                self.files.iter().find(|target| [&file, &in_subject].contains(&&target.source.path))
            {
                mutants.push(fault.mutant(&declared.name, source).map_err(|flaw| declared.mistake(&flaw))?);
            }
        }
        Ok((mutants, caveats))
    }
}

fn changes(base: &[u8], head: &[u8]) -> BTreeSet<u32> {
    let [base, head] =
        [base, head].map(|text| text.split(|byte| *byte == b'\n').map(<[u8]>::trim_ascii_end).collect::<Vec<_>>());
    let halves = |step: DiffOp| match step {
        DiffOp::Equal { .. } => Vec::new(),
        DiffOp::Delete { new_index, .. } => vec![2 * new_index as u32 + 1],
        _ => step.new_range().map(|place| 2 * (place as u32 + 1)).collect(),
    };
    similar::capture_diff_slices(Algorithm::Patience, &base, &head).into_iter().flat_map(halves).collect()
}

/// Keeps those that `is_due`, and `size` of the others.
pub fn sample(mutants: &mut Vec<Mutant>, size: usize, seed: u64, is_due: impl Fn(&Mutant) -> bool) {
    let rank = |mutant: &Mutant| ContentId::of_value(&(seed, &mutant.id));
    let drawn: BTreeSet<_> = mutants.iter().filter(|mutant| !is_due(mutant)).map(rank).collect();
    let drawn: BTreeSet<_> = drawn.into_iter().take(size).collect();
    mutants.retain(|mutant| is_due(mutant) || drawn.contains(&rank(mutant)));
}
