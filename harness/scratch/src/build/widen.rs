//! Adding to a build the source that defines a symbol which the probe turned out to need.

use super::symbols::plain_name;
use super::{Project, Recipe, Role, Unit};
use regex::Regex;
use std::path::Path;

impl Recipe {
    /// Adds the likeliest sources for a mangled symbol. Returns false when none is left to try.
    pub fn widen(&mut self, project: &Project, symbol: &str) -> bool {
        let name = regex::escape(&plain_name(symbol));
        let last_part = name.rsplit("::").next().unwrap_or(&name);
        // A definition starts in the first column, and a function's first line has no semicolon.
        let definition = format!(r"(?m)^(?:\w[^\n;(=]*)?\b{name}\b(?:\s*\([^;\n]*$|\s*\([^;\n]*\{{|[^\n;(]*[={{])");
        let unbuilt = project.sources().chain(self.more_commands.keys().map(String::as_str));
        let unbuilt = unbuilt.filter(|source| !self.compiles(source));
        // A service is mostly code that has no bearing on its results.
        let unoptimised = Vec::from_iter(self.service.iter().map(|_| "-O0".to_owned()));
        let texts: Vec<(&str, String)> =
            unbuilt.filter_map(|source| Some((source, project.read_text(source)?))).collect();
        for pattern in [definition, format!(r"\b{last_part}\b")].iter().filter_map(|pattern| Regex::new(pattern).ok()) {
            let sources = texts.iter().filter(|(_, text)| pattern.is_match(text)).map(|(source, _)| *source);
            let command = |source: &str| project.command(source).or(self.more_commands.get(source).map(Vec::as_slice));
            let unit = |source: &str| {
                Some(Unit { sources: vec![source.into()], command: [command(source)?, &unoptimised].concat() })
            };
            let role = |source| if self.is_beside_code_under_test(source) { Role::UnderTest } else { Role::Support };
            let added: Vec<_> = sources.filter_map(|source| Some((role(source), unit(source)?))).collect();
            if !added.is_empty() {
                self.units.extend(added);
                return true;
            }
        }
        false
    }

    pub fn compiles(&self, source: &str) -> bool {
        self.units.iter().flat_map(|(_, unit)| &unit.sources).any(|built| built == source)
    }

    /// Whether code under test could have moved to this source.
    pub fn is_beside_code_under_test(&self, source: &str) -> bool {
        let under_test = self.units.iter().filter(|(role, _)| *role == Role::UnderTest);
        let is_beside = |built: &String| Path::new(built).parent() == Path::new(source).parent();
        !self.unrelated.contains(source) && under_test.flat_map(|(_, unit)| &unit.sources).any(is_beside)
    }
}
