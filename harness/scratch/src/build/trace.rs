//! A second build of a probe that tells which functions ran, and which lines belong to them.

use super::{Executable, PROBE, Project, Recipe, Role, SUBJECT, Unit, build_all, compile, normalized};
use crate::{Error, IoContext, Result};
use addr2line::Loader;
use rayon::prelude::*;
use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

const BYTES_PER_MARK: u64 = 4;
/// Enough for 64 MiB of code.
const MARKS: u64 = 1 << 24;
const TRACING: [&str; 4] = ["-fno-inline", "-g1", "-w", "-fsanitize-coverage=trace-pc"];

/// A function, by its address.
pub type Function = u64;

/// What a line of source is in this build.
#[derive(Debug, PartialEq)]
pub enum Line {
    /// The preprocessor leaves it out.
    Excluded,
    /// A declaration, table or macro.
    Outside,
    /// Several for a template.
    In(BTreeSet<Function>),
}

#[derive(Default)]
struct Source {
    kept: BTreeSet<u32>,
    code: BTreeMap<u32, BTreeSet<Function>>,
}

pub struct Traced {
    pub executable: Executable,
    marks: PathBuf,
    /// By path in the subject.
    sources: BTreeMap<String, Source>,
    starts: BTreeSet<Function>,
}

impl Traced {
    /// Traces the code under test that reads one of `files`. `None` if there is none.
    pub fn build(project: &Project, recipe: &Recipe, files: &BTreeSet<String>) -> Result<Option<Self>> {
        let (mut recipe, mut sources, mut originals) = (recipe.clone(), BTreeMap::new(), Vec::new());
        for (_, unit) in recipe.units.iter_mut().filter(|(role, _)| *role == Role::UnderTest) {
            let read = compile::unit(project, unit)?.into_iter().flat_map(|object| object.dependencies);
            let read: Vec<_> = read.filter_map(|path| files.get(path.strip_prefix(SUBJECT)?)).collect();
            if !read.is_empty() {
                sources.extend(read.into_iter().map(|path| (path.clone(), Source::default())));
                originals.push(unit.clone());
                unit.command.extend(unit.is_optimised().then(|| "-O1".to_owned()));
                unit.command.extend(TRACING.map(String::from));
            }
        }
        if originals.is_empty() {
            return Ok(None);
        }
        let marks = project.cache.new_folder()?.join("marks");
        std::fs::File::create(&marks).and_then(|file| file.set_len(MARKS)).at(&marks)?;
        let command = vec![project.toolchain.cxx.clone(), "-O2".into()];
        recipe.files.push(("trace.cpp", include_bytes!("trace.cpp").into()));
        recipe.units.push((Role::Probe, Unit { sources: vec![format!("{PROBE}trace.cpp")], command }));
        recipe.environment.push(("PINPROOF_MARKS", marks.clone().into()));
        recipe.keeps_addresses = true;
        let executable = build_all(&[(project, &recipe)], &|_, _| ()).remove(0)?;

        let mut traced = Self { executable, marks, sources, starts: BTreeSet::new() };
        traced.read_line_table()?;
        let preprocessed = originals.par_iter().map(|unit| project.preprocessed(unit));
        for text in preprocessed.collect::<Result<Vec<_>>>()? {
            traced.read_preprocessed(&text);
        }
        Ok(Some(traced))
    }

    fn source_named(&mut self, path: &str) -> Option<&mut Source> {
        let path = normalized(path);
        let mut endings = path.match_indices(SUBJECT).map(|(start, _)| &path[start + SUBJECT.len()..]);
        let own = endings.find(|own| self.sources.contains_key(*own))?;
        self.sources.get_mut(own)
    }

    fn read_line_table(&mut self) -> Result<()> {
        let unreadable =
            |cause| Error::Build { first_error: format!("unreadable line table: {cause}"), log: String::new() };
        let program = Loader::new(&self.executable.path).map_err(unreadable)?;
        let mut by_file = BTreeMap::<&str, Vec<_>>::new();
        for (address, _, place) in program.find_location_range(0, u64::MAX).map_err(unreadable)? {
            if let (Some(file), Some(line), Some(symbol)) = (place.file, place.line, program.find_symbol_info(address))
            {
                self.starts.insert(symbol.address());
                by_file.entry(file).or_default().push((line, symbol.address()));
            }
        }
        for (file, rows) in by_file {
            let Some(source) = self.source_named(file) else { continue };
            rows.into_iter().for_each(|(line, function)| _ = source.code.entry(line).or_default().insert(function));
        }
        Ok(())
    }

    fn read_preprocessed(&mut self, text: &str) {
        // Each part starts with a marker: the line and the file that it continues.
        for part in text.split("\n# ") {
            let mut lines = part.lines();
            let Some((first, name)) = lines.next().and_then(|marker| marker.split_once(" \"")) else { continue };
            let kept: Vec<u32> = match first.parse::<u32>() {
                Ok(first) => {
                    (first..).zip(lines).filter(|(_, line)| !line.trim().is_empty()).map(|(number, _)| number).collect()
                }
                Err(_) => continue,
            };
            if let Some(source) =
                name.split('"').next().filter(|_| !kept.is_empty()).and_then(|name| self.source_named(name))
            {
                source.kept.extend(kept);
            }
        }
    }

    pub fn files(&self) -> impl Iterator<Item = &String> {
        self.sources.keys()
    }

    pub fn line(&self, file: &str, number: u32) -> Line {
        let source = &self.sources[file];
        match source.code.get(&number) {
            Some(functions) => Line::In(functions.clone()),
            None if source.kept.contains(&number) => self.gap_before(file, number),
            None => Line::Excluded,
        }
    }

    /// What lies between a line and the one before it: the functions that have code on both sides.
    pub fn gap_before(&self, file: &str, number: u32) -> Line {
        let code = &self.sources[file].code;
        match code.range(..number).next_back().zip(code.range(number..).next()) {
            Some(((_, before), (_, after))) if !before.is_disjoint(after) => Line::In(before & after),
            _ => Line::Outside,
        }
    }

    /// The traced functions that have run so far.
    pub fn entered(&self) -> Result<BTreeSet<Function>> {
        let marks = std::fs::read(&self.marks).at(&self.marks)?;
        let marked = (0..).zip(marks).filter(|(_, mark)| *mark != 0).map(|(place, _): (u64, _)| place * BYTES_PER_MARK);
        Ok(marked.filter_map(|address| self.starts.range(..=address).next_back().copied()).collect())
    }
}
