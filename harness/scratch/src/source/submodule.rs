//! Finding the subject in a tree, or else in its submodules.

use super::origin::Origin;
use crate::git::Repository;
use crate::{Cache, ContentId, Error, Kind, Manifest, Result, Subject};
use std::fs;

/// Where the subject is.
pub struct Found {
    /// The origin that holds it: the source itself, or one of its submodules.
    pub origin: Origin,
    /// The files of that origin.
    pub files: Manifest,
    /// That origin's folder in the source.
    pub mount: String,
    /// The subject's folder in that origin.
    pub folder: String,
}

#[derive(Default)]
pub struct Declaration {
    name: String,
    url: String,
}

pub fn search(origin: &Origin, files: &Manifest, subject: &dyn Subject, cache: &Cache) -> Result<Option<Found>> {
    if let Some(folder) = subject.find(files) {
        return Ok(Some(Found { origin: origin.clone(), files: files.clone(), mount: String::new(), folder }));
    }
    let mut submodules = Vec::new();
    for (path, entry) in files.0.iter().filter(|(_, entry)| entry.kind == Kind::Submodule) {
        let declared = declaration(origin, files, path, cache)?;
        let is_likely = subject.is_named_by(path) || subject.is_named_by(&declared.url);
        submodules.push((is_likely, path, entry.id, declared));
    }
    submodules.sort_by_key(|(is_likely, ..)| !is_likely);
    let mut first_failure = None;
    for (_, path, commit, declared) in submodules {
        let inside = open(origin, path, commit, &declared, cache)
            .and_then(|inner| search(&inner, &inner.list(cache)?, subject, cache));
        match inside {
            Ok(Some(found)) => return Ok(Some(Found { mount: format!("{path}/{}", found.mount), ..found })),
            Ok(None) => {}
            Err(cause) => _ = first_failure.get_or_insert(Error::Source(format!("submodule `{path}`: {cause}"))),
        }
    }
    first_failure.map_or(Ok(None), Err)
}

/// What `.gitmodules` says of the submodule at `path`. The repository's own setting overrides the URL.
pub fn declaration(origin: &Origin, files: &Manifest, path: &str, cache: &Cache) -> Result<Declaration> {
    let (Some(repository), Some(entry)) = (origin.repository(), files.0.get(".gitmodules")) else {
        return Ok(Declaration::default());
    };
    origin.copy(&files.filtered(|path| path == ".gitmodules"), cache)?;
    let listing =
        repository.text(&["config", "-z", "--list", "--file", &cache.blob_path(entry.id).to_string_lossy()])?;
    let settings = || listing.split('\0').filter_map(|setting| setting.split_once('\n'));
    let named = settings().filter(|(_, value)| *value == path);
    let name =
        named.filter_map(|(key, _)| key.strip_prefix("submodule.")?.strip_suffix(".path")).next().unwrap_or(path);
    let url_key = format!("submodule.{name}.url");
    let declared = settings().find(|(key, _)| *key == url_key).map(|(_, url)| url.to_owned());
    let url = repository.text(&["config", "--get", &url_key]).ok().or(declared).unwrap_or_default();
    Ok(Declaration { name: name.to_owned(), url })
}

pub fn open(parent: &Origin, path: &str, commit: ContentId, declared: &Declaration, cache: &Cache) -> Result<Origin> {
    if let Some(folder) = parent.location().map(|top| top.join(path))
        && fs::read_dir(&folder).is_ok_and(|mut entries| entries.next().is_some())
    {
        return Ok(Origin::folder(&folder));
    }
    let commit = commit.to_string();
    let repository = parent.repository().expect("only git lists submodules");
    if let Some(clone) = clones(repository, path, declared)?.into_iter().find(|clone| clone.commit(&commit).is_some()) {
        return Ok(Origin::Commit { repository: clone, commit, url: None });
    }
    let Some(url) = url(parent, repository, declared) else {
        return Err(Error::Source(format!("commit {commit} is not here, and .gitmodules gives no URL for it")));
    };
    let (repository, commit) = Repository::fetch(&url, &commit, cache)?;
    Ok(Origin::Commit { repository, commit, url: Some(url) })
}

/// The submodule's checkout, and the git data that its parent keeps for it.
pub fn clones(parent: &Repository, path: &str, declared: &Declaration) -> Result<Vec<Repository>> {
    let module =
        parent.folder.join(parent.text(&["rev-parse", "--git-path", &format!("modules/{}", declared.name)])?);
    let kept = module.join("HEAD").exists().then_some(Repository { folder: module });
    Ok(Repository::at(&parent.folder.join(path)).into_iter().chain(kept).collect())
}

pub fn url(parent: &Origin, repository: &Repository, declared: &Declaration) -> Option<String> {
    (!declared.url.is_empty()).then(|| absolute_url(parent, repository, &declared.url))
}

/// git reads a URL that starts with `./` or `../` as relative to the parent's remote.
fn absolute_url(parent: &Origin, repository: &Repository, url: &str) -> String {
    if !url.starts_with("./") && !url.starts_with("../") {
        return url.to_owned();
    }
    let remote = match parent {
        Origin::Commit { url: Some(url), .. } => Some(url.clone()),
        _ => repository.text(&["remote", "get-url", "origin"]).ok(),
    };
    let remote = remote.unwrap_or_else(|| repository.folder.display().to_string());
    let (mut base, mut rest) = (format!("{}/", remote.trim_end_matches('/')), url.trim_start_matches("./"));
    while let Some(further) = rest.strip_prefix("../") {
        base.pop();
        base.truncate(base.rfind(['/', ':']).map_or(0, |separator| separator + 1));
        rest = further;
    }
    base + rest
}
