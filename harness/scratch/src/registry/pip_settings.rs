//! pip's configuration, in pip's order of precedence.

use crate::{Error, Result};
use configparser::ini::Ini;
use std::collections::HashMap;
use std::env;
use std::path::PathBuf;

/// Option names as in `pip.conf`, such as `index-url`.
pub struct PipSettings(HashMap<String, String>);

impl PipSettings {
    pub fn load() -> Result<Self> {
        let mut files = Vec::new();
        for path in config_files().into_iter().filter(|path| path.is_file()) {
            let mut parser = Ini::new();
            parser.set_multiline(true);
            parser.set_inline_comment_symbols(Some(&[]));
            files.push(parser.load(&path).map_err(|cause| Error::Source(format!("{}: {cause}", path.display())))?);
        }
        let sections =
            ["global", "install", "download"].map(|name| files.iter().filter_map(move |file| file.get(name)));
        let from_files = sections.into_iter().flatten().flatten();
        let from_files = from_files.filter_map(|(name, value)| Some((name.clone(), value.clone()?)));
        let from_environment = env::vars_os().filter_map(|(name, value)| {
            Some((name.to_str()?.strip_prefix("PIP_")?.to_lowercase(), value.into_string().ok()?))
        });
        let settings = from_files.chain(from_environment).filter(|(_, value)| !value.is_empty());
        Ok(Self(settings.map(|(name, value)| (name.replace('_', "-"), value)).collect()))
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(|value| value.trim())
    }

    pub fn list(&self, name: &str) -> impl Iterator<Item = &str> {
        self.get(name).unwrap_or_default().split_whitespace()
    }

    pub fn is_on(&self, name: &str) -> bool {
        self.get(name).is_some_and(|value| matches!(&*value.to_lowercase(), "1" | "true" | "yes" | "on"))
    }
}

/// From the weakest to the strongest.
fn config_files() -> Vec<PathBuf> {
    let named = env::var_os("PIP_CONFIG_FILE").map(PathBuf::from);
    if named.as_deref().is_some_and(|path| path.as_os_str() == "/dev/null") {
        return Vec::new();
    }
    let shared = env::var_os("XDG_CONFIG_DIRS").unwrap_or("/etc/xdg".into());
    let mut files: Vec<PathBuf> = env::split_paths(&shared).map(|folder| folder.join("pip/pip.conf")).collect();
    files.push("/etc/pip.conf".into());
    if !named.as_deref().is_some_and(|path| path.exists()) {
        files.extend(dirs::home_dir().map(|home| home.join(".pip/pip.conf")));
        files.extend(dirs::config_dir().map(|folder| folder.join("pip/pip.conf")));
    }
    files.extend(env::var_os("VIRTUAL_ENV").map(|folder| PathBuf::from(folder).join("pip.conf")));
    files.extend(named);
    files
}
