//! Making a scratch copy a git checkout, without copying any history.

use super::Repository;
use crate::{Error, IoContext, Result};
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

impl Repository {
    /// Makes `folder`, which holds the files of `commit`, a checkout of it that borrows this repository's objects.
    pub(crate) fn lend(&self, commit: &str, folder: &Path) -> Result<()> {
        let copy = Self { folder: folder.to_owned() };
        copy.text(&["init", "--quiet", "--template=", "."])?;
        let own = |name| Ok::<_, Error>(self.folder.join(self.text(&["rev-parse", "--git-path", name])?));
        let (objects, shallow) = (own("objects")?, fs::read(own("shallow")?).unwrap_or_default());
        for (name, content) in
            [("objects/info/alternates", objects.as_os_str().as_encoded_bytes()), ("shallow", &shallow)]
        {
            let path = folder.join(".git").join(name);
            if !content.is_empty() {
                fs::write(&path, content).at(&path)?;
            }
        }
        copy.text(&["update-ref", "--no-deref", "HEAD", commit])?;
        copy.text(&["read-tree", commit])?;
        for line in copy.text(&["ls-files", "--stage", "-z"])?.split_terminator('\0') {
            let mode = if line.starts_with("100755") { 0o755 } else { 0o644 };
            let path = folder.join(line.split_once('\t').map_or("", |(_, path)| path));
            // An edit may have put a link in the way, and nothing is changed through one.
            if path.is_file() && path.canonicalize().is_ok_and(|real| real == path) {
                fs::set_permissions(&path, fs::Permissions::from_mode(mode)).at(&path)?;
            }
        }
        Ok(())
    }
}
