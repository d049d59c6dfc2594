//! pinproof.toml, with the files that its suites name.

mod gates;
mod guards;
mod mistakes;
mod own_files;
mod pattern;
mod pins;
mod runtime;
mod store;
mod syntax;

pub use gates::{DeclaredGate, Demand, GateCommand, Rule};
pub use guards::{DeclaredMutant, Fault, Guards};
pub(crate) use mistakes::with_advice;
pub use mistakes::{Text, nearest};
pub use pattern::{Pattern, any_matches};
pub use pins::*;
pub use store::Store;
pub use syntax::{Definition, Edit, Oracle};

use crate::{Result, decode};
use pinproof_core::Timing;
use pinproof_scratch::{Cache, ContentId, Manifest};
use regex::Regex;
use std::ops::Range;
use std::sync::Arc;

pub const FILE_NAME: &str = "pinproof.toml";
pub const CONFIG_DIR: &str = "{config_dir}";
const PLACEHOLDERS: [&str; 3] = [CONFIG_DIR, "{cflags}", "{libs}"];

#[derive(Default)]
pub struct Config {
    pub base: Option<String>,
    pub scripts: Vec<Script>,
    pub guards: Guards,
    pub pins: Vec<Pin>,
    pub gates: Vec<DeclaredGate>,
    pub rules: Vec<Rule>,
    /// Absent without a `[runtime]` table.
    pub timing: Option<Timing>,
}

/// One suite, as it is declared.
pub struct Script {
    pub name: String,
    pub definition: Definition,
    /// The files beside pinproof.toml that it names, in the cache. No others can reach its probe, or the
    /// probe could import one side's code on both.
    pub files: Manifest,
    /// Those of them that are the probe itself, and not data that the project may read too.
    pub probe_files: Vec<String>,
    /// Of the definition and those files.
    pub id: ContentId,
    text: Arc<Text>,
    span: Range<usize>,
}

impl Config {
    /// `name` is the file's name in `store`, and `shown` is what messages call it.
    pub fn read(store: &Store, name: &str, shown: &str, cache: &Cache) -> Result<Option<Self>> {
        let Some(entry) = store.files_at(name, cache)?.0.remove(name) else { return Ok(None) };
        let text = Arc::new(Text::new(shown, decode(&cache.read(entry.id)?)));
        let (file, plain): (syntax::File, toml::Table) = (text.parse()?, text.parse()?);
        let mut scripts = Vec::new();
        for (name, definition) in file.suite {
            let (span, name) = (name.span(), name.into_inner());
            let (files, id) = (Manifest::default(), ContentId::of_value(&plain["suite"][&name]));
            let mut script = Script { name, definition, files, probe_files: Vec::new(), id, text: text.clone(), span };
            script.check()?;
            script.gather(store, cache)?;
            scripts.push(script);
        }
        let pins =
            file.pin.into_iter().map(|(name, pin)| Pin::read(name.get_ref().clone(), pin, &text, name.span().start));
        let (pins, guards) = (pins.collect::<Result<_>>()?, Guards::read(file.guards, &text, store, cache)?);
        let (gates, rules) = gates::read(file.gate, file.rule, &text, store, cache)?;
        let timing = file.runtime.map(|written| written.read(&text)).transpose()?;
        Ok(Some(Self { base: file.base, scripts, guards, pins, gates, rules, timing }))
    }

    pub fn is_empty(&self) -> bool {
        let Self { base, scripts, guards, pins, gates, rules, timing } = self;
        base.is_none()
            && scripts.is_empty()
            && guards.is_empty()
            && pins.is_empty()
            && gates.is_empty()
            && rules.is_empty()
            && timing.is_none()
    }
}

impl Script {
    /// An error at the first line of this suite that holds `part`.
    pub fn mistake(&self, part: &str, message: impl AsRef<str>) -> crate::Error {
        self.text.mistake(self.text.find(part, self.span.start), message.as_ref())
    }

    pub fn mistake_at(&self, span: Range<usize>, message: impl AsRef<str>) -> crate::Error {
        self.text.mistake(span.start, message.as_ref())
    }

    pub fn read_text(&self, path: &str, cache: &Cache) -> Result<String> {
        let entry =
            self.files.0.get(path).ok_or_else(|| self.mistake(path, format!("`{path}` is a folder; name a file")))?;
        Ok(decode(&cache.read(entry.id)?))
    }

    fn commands(&self) -> impl Iterator<Item = &String> {
        let Definition { setup, run, oracle, .. } = &self.definition;
        setup.iter().chain([run]).chain(oracle.iter().flat_map(|oracle| &oracle.test))
    }

    fn check(&self) -> Result<()> {
        if !is_plain_name(&self.name) {
            return Err(self.mistake("", "a suite's name starts its findings' ids; use only a-z, 0-9, - and _"));
        }
        let placeholder = Regex::new(r"(?:^|[^$])(\{[a-z_-]+\})").expect("a valid pattern");
        for found in self.commands().flat_map(|command| placeholder.captures_iter(command)) {
            let used = &found[1];
            if PLACEHOLDERS[1..].contains(&used) && self.definition.link.is_none() {
                return Err(self.mistake(used, format!("{used} needs a library to link; add link = \"llama\"")));
            }
            // Braces far from any placeholder are the shell's.
            if let Some(meant) =
                PLACEHOLDERS.into_iter().find(|known| (1..=3).contains(&strsim::levenshtein(known, used)))
            {
                return Err(self.mistake(used, format!("there is no placeholder {used}; did you mean {meant}?")));
            }
        }
        Ok(())
    }

    fn gather(&mut self, store: &Store, cache: &Cache) -> Result<()> {
        let in_commands = self.commands().flat_map(|command| own_files::named_in(command));
        self.probe_files = in_commands.chain(self.definition.added_files()).map(String::from).collect();
        let named = self.definition.data_files().chain(self.probe_files.iter().map(String::as_str));
        self.files = own_files::gather(named, store, cache, |path, flaw| self.mistake(path, flaw))?;
        self.id = ContentId::of_value(&(self.id, &self.files));
        Ok(())
    }
}

fn is_plain_name(name: &str) -> bool {
    !name.is_empty() && name.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || "-_".contains(c))
}
