//! A whole source on disk, with its submodules and as a git checkout, for commands that expect one.

use super::origin::Origin;
use super::{Snapshot, submodule};
use crate::{Cache, IoContext, Kind, Manifest, Result};
use std::fs;
use std::path::Path;

impl Snapshot {
    /// `top` is a canonical path. Returns why each submodule that is left empty could not be had.
    pub fn check_out(&self, top: &Path, cache: &Cache) -> Result<Vec<String>> {
        let (mut left, mut whole) = (self.files.clone(), Whole::default());
        for (mount, origin) in &self.origins {
            whole.add(mount, origin, &left.below(mount), cache)?;
            left.0.retain(|path, _| !path.starts_with(mount));
        }
        whole.files.lay_out(cache, top)?;
        for (mount, origin) in &whole.origins {
            let folder = top.join(mount);
            fs::create_dir_all(&folder).at(&folder)?;
            if let (Some(repository), Some(commit), false) =
                (origin.repository(), origin.commit(), folder.join(".git").exists())
            {
                repository.lend(&commit, &folder)?;
            }
        }
        Ok(whole.failures)
    }
}

#[derive(Default)]
struct Whole {
    files: Manifest,
    origins: Vec<(String, Origin)>,
    failures: Vec<String>,
}

impl Whole {
    fn add(&mut self, mount: &str, origin: &Origin, files: &Manifest, cache: &Cache) -> Result<()> {
        let lacking = origin.copy(files, cache)?;
        self.files.mount(mount, &files.filtered(|path| !lacking.has(path)));
        self.origins.push((mount.into(), origin.clone()));
        for (path, entry) in files.0.iter().filter(|(_, entry)| entry.kind == Kind::Submodule) {
            let declared = submodule::declaration(origin, files, path, cache)?;
            match submodule::open(origin, path, entry.id, &declared, cache) {
                Ok(inner) => self.add(&format!("{mount}{path}/"), &inner, &inner.list(cache)?, cache)?,
                Err(cause) => self.failures.push(format!("submodule `{mount}{path}` is left empty: {cause}")),
            }
        }
        Ok(())
    }
}
