//! The pinproof.toml on this machine, and whether it is the runner's own.

use crate::here::{self, project_top};
use crate::{Context, Error, Result};
use pinproof_project::config::{Config, DeclaredGate, FILE_NAME, Store};
use pinproof_scratch::{IoContext, Kind, Manifest};
use std::path::{Path, PathBuf};

pub struct Local {
    pub config: Config,
    pub path: PathBuf,
    /// It is the runner's own: named with `--config`, or not committed.
    pub is_trusted: bool,
}

impl Local {
    /// The named file, or else the one at the top of this project.
    pub fn find(context: &Context, named: Option<&Path>) -> Result<Option<Self>> {
        let shown = named.map_or_else(project_top, Path::to_owned);
        let shown = if shown.is_dir() { shown.join(FILE_NAME) } else { shown };
        if named.is_none() && !shown.exists() {
            return Ok(None);
        }
        let path = shown.canonicalize().at(&shown)?;

        let (folder, name) =
            (path.parent().unwrap_or(&path).to_owned(), path.file_name().unwrap_or_default().to_string_lossy());
        let (store, shown) = (Store::Folder(folder), shown.to_string_lossy());
        let config = Config::read(&store, &name, shown.trim_start_matches("./"), context.cache)?;
        // An empty file would silently switch off the suites in the trees.
        let config = config.filter(|config| named.is_none() || !config.is_empty());
        let config = config.ok_or_else(|| Error::Usage(format!("{shown} declares nothing; add a [suite.NAME]")))?;
        let mut files = store.files_at(&name, context.cache)?;
        let of_gates = config.gates.iter().filter_map(DeclaredGate::command).map(|command| &command.files);
        config.scripts.iter().map(|script| &script.files).chain(of_gates).for_each(|own| files.mount("", own));
        Ok(Some(Self { is_trusted: named.is_some() || !is_committed(&files)?, config, path }))
    }
}

/// A link or a submodule in a file's place brings in what lies behind it.
fn is_committed(files: &Manifest) -> Result<bool> {
    let tip = here::repository().and_then(|repository| Some((repository.commit("HEAD")?, repository)));
    let Some((commit, repository)) = tip else { return Ok(false) };
    let committed = repository.list(&commit)?;
    let is_behind_link = |path: &str| {
        let mut entries = Path::new(path).ancestors().filter_map(|part| committed.0.get(&*part.to_string_lossy()));
        entries.any(|entry| entry.kind != Kind::File)
    };
    // A stray file beside committed ones, such as a cache, does not make them the runner's own.
    let is_as_committed =
        |path: &str| if committed.has(path) { !repository.is_edited(path) } else { path != FILE_NAME };
    Ok(files
        .0
        .iter()
        .all(|(path, entry)| committed.0.get(path) == Some(entry) || is_behind_link(path) || is_as_committed(path)))
}
