//! A program that prints the subject's constants and calls its functions of defaults.

use super::excerpt::{self, Definition};
use super::types::Leaf;
use crate::abi::definitions::defined_in;
use object::{Object, ObjectSymbol};
use pinproof_llama::interface;
use pinproof_process::{Limits, confined};
use pinproof_scratch::build::{Executable, Project, Recipe, Role, Unit, build_all};
use pinproof_scratch::{Error, IoContext, Result};
use rayon::prelude::*;
use std::collections::{BTreeMap, BTreeSet};

/// What a pointer is shown as, if no symbol has its address.
pub const UNNAMED_ADDRESS: &str = "not null";
const UNDEFINED: &str = "has no definition";
const FAULT: &str = "!fault";
const LIMITS: Limits = Limits { cpu_seconds: Some(10) };

pub struct Function {
    pub name: String,
    /// Each is given as zero.
    pub arguments: usize,
    pub leaves: Vec<Leaf>,
}

/// Values by name, or how the program ended instead.
pub type Printed = std::result::Result<BTreeMap<String, String>, String>;

pub struct Values {
    pub constants: Printed,
    /// In the order of the functions.
    pub defaults: Vec<Printed>,
    /// For each source that was built, the functions that it defines.
    pub definitions: BTreeMap<String, BTreeMap<String, Definition>>,
}

/// The text of `main`. Its argument names a function, or nothing for the constants.
pub fn main_text(constants: &[&str], functions: &[Function]) -> String {
    let mut text = format!("{}int main(int, char ** arguments) {{\n", include_str!("values.h"));
    for Function { name, arguments, leaves } in functions {
        let call = format!("[] {{ return {name}({}); }}", vec!["{}"; *arguments].join(", "));
        text += &format!("if (!strcmp(arguments[1], \"{name}\")) {{\nauto call = {call};\n");
        text += "const auto &first = pinproof::result(0xa5, call), &second = pinproof::result(0x5a, call);\n";
        text.extend(
            leaves
                .iter()
                .map(|Leaf { path, .. }| format!("pinproof::show(\"{path}\", first.{path}, second.{path});\n")),
        );
        text += "return 0;\n}\n";
    }
    text.extend(constants.iter().map(|name| format!("pinproof::show(\"{name}\", ({name}));\n")));
    text + "}\n"
}

/// The sources to build: each with the functions to cut out of it, or with `None` for all of it.
type Parts = BTreeMap<String, Option<BTreeSet<String>>>;

/// Builds `main` with as little of the subject as it turns out to need, and runs it.
pub fn run(project: &Project, main: &Unit, functions: &[Function]) -> Result<Values> {
    let (sources, mut parts) = (interface::sources(project), Parts::new());
    let mut sought: BTreeSet<String> = functions.iter().map(|function| function.name.clone()).collect();
    add_definitions(project, &sources, &sought, &mut parts);
    loop {
        let cut =
            |(source, names): (&String, &Option<_>)| excerpt::cut(project, source, &sources[source], names.as_ref());
        let excerpts = parts.par_iter().map(cut).collect::<Result<Vec<_>>>()?;
        let mut recipe = Recipe { keeps_addresses: true, ..interface::libraries(project)? };
        recipe.units = excerpts
            .iter()
            .map(|excerpt| &excerpt.unit)
            .chain([main])
            .map(|unit| (Role::Support, unit.clone()))
            .collect();
        let program = Program::new(build_all(&[(project, &recipe)], &|_, _| ()).remove(0)?)?;

        let mut unbuilt = BTreeSet::new();
        let constants = program.ask("", &mut unbuilt)?;
        let defaults =
            functions.iter().map(|function| program.ask(&function.name, &mut unbuilt)).collect::<Result<_>>()?;
        let before = parts.clone();
        for symbol in unbuilt {
            let is_new = sought.insert(symbol.clone());
            if !(is_new && add_definitions(project, &sources, &[symbol.clone()].into(), &mut parts)) {
                widen(project, &symbol, &mut parts);
            }
        }
        if parts == before {
            let definitions = parts.into_keys().zip(excerpts).map(|(source, excerpt)| (source, excerpt.definitions));
            return Ok(Values { constants, defaults, definitions: definitions.collect() });
        }
    }
}

/// Returns whether any was found.
fn add_definitions(
    project: &Project,
    sources: &BTreeMap<String, Vec<String>>,
    names: &BTreeSet<String>,
    parts: &mut Parts,
) -> bool {
    let mut left = names.clone();
    // The library's own files come before those of tools and backends, which are many.
    let mut ordered: Vec<&String> = sources.keys().collect();
    ordered.sort_by_key(|source| source.matches('/').count());
    for source in ordered {
        let Some(text) = (!left.is_empty()).then(|| project.read_text(source)).flatten() else { continue };
        if left.iter().any(|name| text.contains(name)) {
            let defined = defined_in(&text);
            for name in left.extract_if(.., |name| defined.contains(name.as_str())) {
                parts
                    .entry(source.clone())
                    .or_insert_with(|| Some(BTreeSet::new()))
                    .as_mut()
                    .map(|names| names.insert(name));
            }
        }
    }
    left.len() < names.len()
}

/// Adds the whole files that are likeliest to define a symbol.
fn widen(project: &Project, symbol: &str, parts: &mut Parts) {
    let whole = parts.iter().filter(|(_, names)| names.is_none()).map(|(source, _)| source.clone()).collect();
    let mut recipe =
        Recipe { units: vec![(Role::Support, Unit { sources: whole, command: Vec::new() })], ..Recipe::default() };
    recipe.widen(project, symbol);
    parts.extend(recipe.units.into_iter().flat_map(|(_, unit)| unit.sources).map(|source| (source, None)));
}

struct Program {
    executable: Executable,
    symbols: BTreeMap<u64, String>,
    /// Where the symbols lie that nothing defines.
    unbuilt: std::ops::Range<u64>,
}

impl Program {
    fn new(executable: Executable) -> Result<Self> {
        let bytes = std::fs::read(&executable.path).at(&executable.path)?;
        let file = object::File::parse(&*bytes).map_err(std::io::Error::other).at(&executable.path)?;
        let address = |name| file.symbol_by_name(name).map_or(0, |symbol| symbol.address());
        let named = file.symbols().filter_map(|symbol| Some((symbol.address(), symbol.name().ok()?.to_owned())));
        let is_subjects =
            |name: &str| !name.is_empty() && !name.starts_with(['$', '.']) && !name.starts_with("pinproof");
        let symbols = named.filter(|(_, name)| is_subjects(name)).collect();
        Ok(Self { symbols, unbuilt: address("pinproof_unbuilt")..address("pinproof_unbuilt_end"), executable })
    }

    fn ask(&self, function: &str, unbuilt: &mut BTreeSet<String>) -> Result<Printed> {
        let Executable { path, runner, environment, folder, .. } = &self.executable;
        let words: Vec<&std::ffi::OsStr> =
            runner.iter().map(AsRef::as_ref).chain([path.as_os_str(), function.as_ref()]).collect();
        let mut command = confined(words[0], LIMITS);
        command.args(&words[1..]).envs(environment.iter().cloned()).current_dir(folder);
        let output = pinproof_process::run(&mut command, b"")?;
        let text = String::from_utf8_lossy(&output.stdout);
        let printed: BTreeMap<&str, &str> =
            text.lines().filter_map(|line| line.strip_prefix("pinproof\t")?.split_once('\t')).collect();
        if let Some(fault) = printed.get(FAULT).copied().and_then(address).filter(|fault| self.unbuilt.contains(fault))
        {
            unbuilt.extend(self.symbols.range(..=fault).next_back().map(|(_, name)| name.clone()));
            return Ok(Err(UNDEFINED.into()));
        }
        if function.is_empty() && !output.status.success() {
            let log = String::from_utf8_lossy(&output.stderr).into_owned();
            let first_error =
                format!("the probe does not start: {}", log.lines().next().unwrap_or(&output.status.to_string()));
            return Err(Error::Build { first_error, log });
        }
        let values = printed.into_iter().map(|(name, value)| (name.to_owned(), self.with_names(value)));
        Ok(if output.status.success() { Ok(values.collect()) } else { Err(format!("ends with {}", output.status)) })
    }

    /// Addresses differ between builds, and the names of what they point to do not.
    fn with_names(&self, value: &str) -> String {
        if value.starts_with('"') {
            return value.to_owned();
        }
        let named = |part: &str| {
            let inner = part.trim_matches(['[', ']']);
            let name = |address| self.symbols.get(&address).map_or(UNNAMED_ADDRESS.into(), |name| format!("&{name}"));
            address(inner).map_or(part.to_owned(), |address| part.replace(inner, &name(address)))
        };
        value.split(", ").map(named).collect::<Vec<_>>().join(", ")
    }
}

fn address(text: &str) -> Option<u64> {
    u64::from_str_radix(text.strip_prefix("@0x")?, 16).ok()
}
