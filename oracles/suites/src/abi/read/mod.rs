//! Reading one side's surface: preprocess its public headers, compile them for their layouts, and run its defaults.

mod declarations;
mod defaults;
mod dwarf;
mod excerpt;
mod header;
mod macros;
mod program;
mod types;

pub use declarations::{DEPRECATED, EXPORTED};
pub use defaults::MARK as DEFAULTS_MARK;

use super::c::Preprocessed;
use super::surface::{Declaration, Shape, Surface, file_name};
use header::Header;
use object::{Object, ObjectSymbol};
use pinproof_llama::interface;
use pinproof_scratch::build::{Project, SUBJECT, Toolchain, Unit};
use pinproof_scratch::source::SubjectTree;
use pinproof_scratch::{Cache, ContentId, Error, Result};
use rayon::prelude::*;
use std::collections::{BTreeMap, BTreeSet};

const DEBUG_FLAGS: [&str; 3] = ["-g", "-gdwarf-5", "-fno-eliminate-unused-debug-types"];

/// Part of every cache key. Raise the number with any change to what a surface holds, or to how it is read.
pub fn version() -> (&'static str, u32) {
    (env!("CARGO_PKG_VERSION"), 5)
}

pub fn surface(tree: &SubjectTree, toolchain: &Toolchain, cache: &Cache) -> Result<Surface> {
    let key = ("abi surface", version(), toolchain, tree.files.id());
    if let Some(known) = cache.recall(&key) {
        return Ok(known);
    }
    let project = Project::configure(tree, toolchain, cache)?;
    let surface = read(&project)?;
    cache.remember(&key, &surface).map(|()| surface)
}

/// Some public headers, and how the subject's callers compile them.
struct Headers {
    paths: Vec<String>,
    command: Vec<String>,
}

impl Headers {
    fn unit(&self, project: &Project, code: &str, flags: &[&str]) -> Result<Unit> {
        let text = interface::including(self.paths.iter().map(String::as_str)) + code;
        let flags = ["-O0", "-w", "-fno-lto"].iter().chain(flags).map(|flag| (*flag).to_owned());
        let command = self.command.iter().cloned().chain(flags).collect();
        Ok(Unit { sources: vec![project.add_source("cpp", &text)?], command })
    }

    fn preprocessed(&self, project: &Project) -> Result<String> {
        project.preprocessed(&self.unit(project, "", &[])?)
    }

    /// What a C compiler says to each header on its own. Most bindings read them as C.
    fn as_c(&self, project: &Project) -> Result<Vec<Declaration>> {
        let command = interface::c_caller_command(project);
        let compile = |path: &String| {
            let source = project.add_source("c", &interface::including([path.as_str()].into_iter()))?;
            let error = match project.object(&Unit { sources: vec![source], command: command.clone() }) {
                Err(Error::Build { first_error, .. }) => Some(first_error),
                other => other.map(|_| None)?,
            };
            let (name, place) = (file_name(path).to_owned(), (path.clone(), 1));
            Ok(Declaration {
                name,
                shape: Shape::Header(error),
                header: path.clone(),
                place,
                conditions: String::new(),
            })
        };
        self.paths.par_iter().filter(|path| !interface::is_wrapper_header(path)).map(compile).collect()
    }

    /// Takes out the headers that do not compile on their own here, and gives the first error of each.
    fn without_unreadable(&mut self, project: &Project) -> Result<BTreeMap<String, String>> {
        let error_of = |path: &String| {
            let alone = Self { paths: vec![path.clone()], command: self.command.clone() };
            let error = or_unbuilt(project.object(&alone.unit(project, "", &[])?))?.err();
            Ok(error.map(|error| (path.clone(), error.to_string())))
        };
        let optional = self.paths.par_iter().filter(|path| !interface::is_main_header(path));
        let unread: BTreeMap<_, _> = optional.map(error_of).filter_map(Result::transpose).collect::<Result<_>>()?;
        self.paths.retain(|path| !unread.contains_key(path));
        Ok(unread)
    }
}

/// Sets a failure to compile apart from the errors that end the run.
fn or_unbuilt<T>(result: Result<T>) -> Result<Result<T>> {
    match result {
        Ok(_) | Err(Error::Build { .. }) => Ok(result),
        Err(other) => Err(other),
    }
}

fn read(project: &Project) -> Result<Surface> {
    let paths =
        project.tree.files.paths().filter(|path| interface::is_public_header(path)).map(str::to_owned).collect();
    let mut headers = Headers { paths, command: interface::caller_command(project) };
    or_unbuilt(read_headers(project, &headers, BTreeMap::new()))?.or_else(|error| {
        let unread = headers.without_unreadable(project)?;
        if unread.is_empty() { Err(error) } else { read_headers(project, &headers, unread) }
    })
}

fn read_headers(project: &Project, headers: &Headers, unread: BTreeMap<String, String>) -> Result<Surface> {
    let output = headers.preprocessed(project)?;
    let unit = Preprocessed::parse(&output);
    let items = unit.items();

    let pointers = declarations::pointers_to(&declarations::symbols(&items));
    let object = project.object(&headers.unit(project, &pointers, &DEBUG_FLAGS)?)?;
    let types = types::Types::new(dwarf::Tree::of_object(&object).map_err(|cause| Error::Build {
        first_error: format!("cannot read the compiler's debug information: {cause}"),
        log: String::new(),
    })?);

    // Whatever a public header includes is public too.
    let files = unit.active_lines.keys().filter(|file| file.starts_with(SUBJECT));
    let texts: BTreeMap<&str, String> =
        files.filter_map(|file| Some((file.as_str(), project.read_text(file)?))).collect();
    let written = texts.iter().map(|(file, text)| (*file, Header::new(text))).collect();
    let mut surface = declarations::collect(&unit, &items, &types, &written);
    defaults::add(&mut surface, project, headers, &unit, &types)?;
    surface.declarations.extend(headers.as_c(project)?);

    for path in unread.keys() {
        let text = project.tree.read_text(path, project.cache).unwrap_or_default();
        surface
            .residues
            .insert(path.clone(), ContentId::of_value(&Header::new(&text).unseen(&BTreeSet::new(), &unit, |_| false)));
    }
    Ok(Surface { unread, unexported: unexported(project, &surface)?, ..surface })
}

fn unexported(project: &Project, surface: &Surface) -> Result<Option<BTreeSet<String>>> {
    let symbols = surface.declarations.iter().filter(|found| matches!(found.shape, Shape::Symbol { .. }));
    let mut left: BTreeSet<String> = symbols.map(|found| found.name.clone()).collect();
    let libraries = interface::prebuilt_libraries(project);
    for library in &libraries {
        let bytes = project.cache.read(*library)?;
        let mut export = |name: &[u8]| _ = left.remove(&*String::from_utf8_lossy(name));
        if let Ok(file) = object::File::parse(&*bytes) {
            let defined = file.dynamic_symbols().filter(|symbol| !symbol.is_undefined());
            defined.filter_map(|symbol| symbol.name_bytes().ok()).for_each(export);
        } else if let Ok(Some(index)) =
            object::read::archive::ArchiveFile::parse(&*bytes).and_then(|archive| archive.symbols())
        {
            index.flatten().for_each(|symbol| export(symbol.name()));
        }
    }
    Ok((!libraries.is_empty()).then_some(left))
}
