//! What a probe's addresses and mangled names mean.

use super::{SUBJECT, normalized};
use crate::{Error, Result};
use addr2line::Loader;
use std::path::Path;

/// A line of the subject.
#[derive(Clone, Debug)]
pub struct SourcePlace {
    /// Without its namespace or class.
    pub function: String,
    /// Relative to the subject.
    pub file: String,
    pub line: u32,
}

/// What the addresses of a sanitized probe mean.
pub struct Symbols(Loader);

impl Symbols {
    pub fn of(program: &Path) -> Result<Self> {
        Loader::new(program).map(Self).map_err(|cause| Error::Source(format!("unreadable line table: {cause}")))
    }

    /// The calls that were inlined at an address, the innermost first. `None` for one outside the subject.
    pub fn at(&self, address: u64) -> Vec<Option<SourcePlace>> {
        let Ok(mut frames) = self.0.find_frames(address) else { return Vec::new() };
        let place = |frame: addr2line::Frame<_>| {
            // A line table describes only the functions that something was inlined into.
            let described = frame.function.as_ref().and_then(|function| function.raw_name().ok());
            let (name, place) = (described.or_else(|| self.0.find_symbol(address).map(Into::into))?, frame.location?);
            let path = normalized(place.file?);
            let file = path.strip_prefix(SUBJECT)?;
            let function = plain_name(&name);
            let function = function.rsplit("::").next().unwrap_or(&function).into();
            Some(SourcePlace { function, file: file.into(), line: place.line.unwrap_or(0) })
        };
        std::iter::from_fn(|| frames.next().ok()?).map(place).collect()
    }
}

/// The qualified name in a symbol, without parameters, template arguments or ABI tags.
pub(super) fn plain_name(symbol: &str) -> String {
    let options = cpp_demangle::DemangleOptions::new().no_params().no_return_type();
    let demangled =
        cpp_demangle::Symbol::new(symbol).ok().and_then(|parsed| parsed.demangle_with_options(&options).ok());
    let name = demangled.as_deref().unwrap_or(symbol);
    let name = name.split(['<', '[', '(']).next().unwrap_or(name);
    // Tables come as "{vtable(name)}"; the class's own file defines them.
    let inside = demangled.as_deref().filter(|_| name.starts_with('{')).and_then(|text| text.split(['(', ')']).nth(1));
    inside.unwrap_or(name).rsplit(' ').next().unwrap_or(name).to_owned()
}

#[cfg(test)]
mod tests {
    use super::plain_name;

    #[test]
    fn names_lose_their_decoration() {
        assert_eq!(plain_name("ggml_init"), "ggml_init");
        assert_eq!(plain_name("_ZNK11llama_vocab14token_to_pieceB5cxx11Ei"), "llama_vocab::token_to_piece");
        assert_eq!(plain_name("_ZNK11common_json3getIiEET_v"), "common_json::get");
        assert_eq!(plain_name("_ZTV10llama_file"), "llama_file");
    }
}
