//! The forms of `SRC`.

use crate::credentials::without_credentials;
use crate::git::Repository;
use crate::registry::Release;
use crate::{Error, Result};
use std::fmt;
use std::path::{Path, PathBuf};

#[derive(Clone, Debug)]
pub enum Source {
    /// A source tree, a checkout or an install prefix.
    Folder(PathBuf),
    Archive(PathBuf),
    /// A revision of the current repository.
    Revision {
        repository: Repository,
        name: String,
        commit: String,
    },
    Remote {
        url: String,
        revision: String,
    },
    Crate(Release),
    Pypi(Release),
}

impl Source {
    /// Whether a `SRC` is a registry's, and so always gives the same.
    pub fn names_release(text: &str) -> bool {
        ["crate:", "pypi:"].iter().any(|kind| text.starts_with(kind))
    }

    pub fn parse(text: &str) -> Result<Self> {
        if let Some(release) = text.strip_prefix("pypi:") {
            return release.parse().map(Self::Pypi);
        }
        if let Some(release) = text.strip_prefix("crate:") {
            return release.parse().map(Self::Crate);
        }
        if let Some(remote) = text.strip_prefix("git+") {
            return match remote.rsplit_once('#') {
                Some((url, revision)) if !url.is_empty() && !revision.is_empty() => {
                    Ok(Self::Remote { url: url.into(), revision: revision.into() })
                }
                _ => Err(Error::Source("expected git+URL#REV".into())),
            };
        }
        let path = PathBuf::from(text);
        let repository = Repository::around(Path::new("."));
        let commit = repository.as_ref().and_then(|repository| repository.commit(text));
        let problem = match (repository, commit) {
            (_, Some(_)) if path.exists() => format!("both a revision and a path; write `./{text}` or `{text}^0`"),
            (Some(repository), Some(commit)) => return Ok(Self::Revision { repository, name: text.into(), commit }),
            _ if text.is_empty() => "the name is empty".into(),
            _ if path.is_dir() => return Ok(Self::Folder(path)),
            _ if path.is_file() => return Ok(Self::Archive(path)),
            (Some(repository), _) if repository.is_shallow() => {
                "no such file, folder or revision in this shallow clone; run `git fetch --unshallow`, or fetch that branch".into()
            }
            (Some(_), _) => "no such file, folder or revision".into(),
            (None, _) => "no such file or folder, and no git repository here to hold such a revision".into(),
        };
        Err(Error::Source(problem))
    }

    /// A `SRC` as it may be shown or stored: without any password or token.
    pub fn redacted(text: &str) -> String {
        without_credentials(text)
    }
}

impl fmt::Display for Source {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Folder(path) | Self::Archive(path) => path.display().fmt(formatter),
            Self::Revision { name, .. } => name.fmt(formatter),
            Self::Remote { url, revision } => write!(formatter, "git+{}#{revision}", without_credentials(url)),
            Self::Crate(release) => write!(formatter, "crate:{release}"),
            Self::Pypi(release) => write!(formatter, "pypi:{release}"),
        }
    }
}
