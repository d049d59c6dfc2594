//! What a source records of a submodule, what is checked out there, and where its history is.

use super::origin::Origin;
use super::{Snapshot, submodule};
use crate::git::{Extent, History, Repository};
use crate::{Cache, Error, Result};

#[derive(Clone, Debug, PartialEq)]
pub struct Gitlink {
    pub path: String,
    /// What the source records. For a working tree, that is what its index does.
    pub commit: String,
    /// What the source's commit records.
    pub committed: Option<String>,
    /// `None` unless the source is a working tree.
    pub checkout: Option<Checkout>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Checkout {
    /// The folder is absent, empty or no repository.
    Missing,
    At {
        commit: String,
        edited: Vec<String>,
    },
}

impl Snapshot {
    /// The origin of the subject and its path, if the subject is a submodule at any depth.
    fn mounted(&self) -> Option<(&str, &Origin)> {
        let (mount, origin) = self.origins.first().filter(|(mount, _)| Some(mount) == self.subject_folder.as_ref())?;
        Some((mount.strip_suffix('/')?, origin))
    }

    /// The path of the submodule that is the subject. It may lie in another submodule.
    pub fn subject_submodule(&self) -> Option<&str> {
        self.mounted().map(|(path, _)| path)
    }

    /// The source's own submodule that is at `path`, or that `path` lies in.
    pub fn gitlink(&self, path: &str) -> Result<Option<Gitlink>> {
        let Some(repository) = self.repository() else { return Ok(None) };
        let ends = path.match_indices('/').map(|(end, _)| end).chain([path.len()]);
        let folders: Vec<&str> = ends.map(|end| &path[..end]).collect();
        let recorded = |command: &[&str], id_field: usize, paths: &[&str]| -> Result<Option<(String, String)>> {
            let listing = repository.text(&[&["--literal-pathspecs"], command, &["-z", "--"], paths].concat())?;
            let links =
                listing.split('\0').filter(|line| line.starts_with("160000")).filter_map(|line| line.split_once('\t'));
            let mut links = links.filter(|(_, path)| folders.contains(path));
            Ok(links.find_map(|(fields, path)| Some((path.to_owned(), fields.split(' ').nth(id_field)?.to_owned()))))
        };
        let committed = match &self.commit {
            Some(commit) => recorded(&["ls-tree", "--full-tree", commit], 2, &folders)?,
            None => None,
        };
        let Some(top) = self.outermost().location() else {
            let link = |(path, commit): (String, String)| Gitlink {
                path,
                committed: Some(commit.clone()),
                commit,
                checkout: None,
            };
            return Ok(committed.map(link));
        };
        let Some((path, commit)) = recorded(&["ls-files", "--stage"], 1, &folders[..1])? else { return Ok(None) };
        let folder = top.join(&path);
        let checkout = match Repository::at(&folder).and_then(|clone| Some((clone.commit("HEAD")?, clone))) {
            None => Checkout::Missing,
            Some((commit, clone)) => {
                let edited = if self.subject_submodule() == Some(&path) {
                    self.edited.clone()
                } else {
                    let origin = Origin::folder(&folder);
                    origin.edited(&super::folder::list(&folder, Some(&clone), &Default::default())?)?
                };
                let inside = edited
                    .iter()
                    .filter_map(|file| Some(file.strip_prefix(&folder).ok()?.to_string_lossy().into_owned()));
                Checkout::At { commit, edited: inside.filter(|file| !file.is_empty()).collect() }
            }
        };
        Ok(Some(Gitlink { path, commit, committed: committed.map(|(_, commit)| commit), checkout: Some(checkout) }))
    }

    /// Whether a file of a working tree differs from its commit's.
    pub fn is_uncommitted(&self, path: &str) -> bool {
        self.outermost().location().is_some_and(|top| self.edited.contains(&top.join(path)))
    }

    /// The URL of the source's own submodule at `path`.
    pub fn submodule_url(&self, path: &str, cache: &Cache) -> Result<Option<String>> {
        Ok(self.submodule_history(path, cache)?.urls.into_iter().next())
    }

    /// Where the history of the submodule at `path` may be had.
    pub fn submodule_history(&self, path: &str, cache: &Cache) -> Result<History> {
        let parent = self.outermost();
        let Some(repository) = parent.repository() else { return Ok(History::default()) };
        let declared = submodule::declaration(parent, &self.files, path, cache)?;
        let mut history = History { clones: submodule::clones(repository, path, &declared)?, urls: Vec::new() };
        history.urls.extend(submodule::url(parent, repository, &declared));
        if let Some((_, origin)) = self.mounted().filter(|(mount, _)| *mount == path)
            && let Some(clone) = origin.repository()
        {
            let urls = match origin {
                _ if !history.urls.is_empty() => None,
                Origin::Commit { url: Some(url), .. } => Some(url.clone()),
                _ => clone.text(&["remote", "get-url", "origin"]).ok(),
            };
            history.extend(History { clones: vec![clone.clone()], urls: urls.into_iter().collect() });
        }
        Ok(history)
    }

    /// A repository with two commits of the subject's submodule, those between them, and their files.
    pub fn subject_history(&self, base: &str, head: &str, cache: &Cache) -> Result<Repository> {
        let path = self.subject_submodule().ok_or_else(|| Error::Source("the subject is not a submodule".into()))?;
        self.submodule_history(path, cache)?.between([base, head], Extent::Contents, cache)
    }
}
