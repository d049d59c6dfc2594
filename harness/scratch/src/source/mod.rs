//! Turning a `SRC` into a tree that is known by its content.

mod archive;
mod folder;
mod origin;
mod spec;
mod submodule;

pub use folder::OUTPUT_MARKER;
pub use spec::Source;

use crate::git::Repository;
use crate::{Cache, ContentId, IoContext, Kind, Manifest, Result, Subject, registry};
use origin::Origin;
use std::path::PathBuf;

/// A resolved source.
#[derive(Clone)]
pub struct Snapshot {
    /// A `SRC` that names the same thing again.
    pub pinned: String,
    pub commit: Option<String>,
    /// The files on disk that differ from `commit`.
    pub edited: Vec<PathBuf>,
    /// Every file of the source.
    pub files: Manifest,
    /// The subject's folder in `files`: empty, or ending in `/`. `None` if the source does not hold the subject.
    pub subject_folder: Option<String>,
    pub subject: SubjectTree,
    /// The subject's commit if the source tells it, else its declared version.
    pub subject_revision: Option<String>,
    pub subject_commit: Option<String>,
    /// Where the files come from, each origin with its folder, the innermost first.
    origins: Vec<(String, Origin)>,
}

impl Snapshot {
    pub fn is_folder(&self) -> bool {
        self.origins.last().is_some_and(|(_, origin)| origin.location().is_some())
    }

    pub fn outside_subject(&self) -> Manifest {
        self.files.filtered(|path| self.subject_folder.as_ref().is_none_or(|folder| !path.starts_with(folder)))
    }

    /// Puts the content of some of the source's files into the cache, and returns those that it could have.
    pub fn copy(&self, is_wanted: impl Fn(&str) -> bool, cache: &Cache) -> Result<Manifest> {
        let (mut left, mut copied) = (self.files.filtered(is_wanted), Manifest::default());
        for (mount, origin) in &self.origins {
            let own = left.below(mount);
            let lacking = origin.copy(&own, cache)?;
            copied.mount(mount, &own.filtered(|path| !lacking.has(path)));
            left.0.retain(|path, _| !path.starts_with(mount));
        }
        Ok(copied)
    }
}

/// The files of the subject that a build may read, with their content in the cache.
#[derive(Clone, Debug, Default)]
pub struct SubjectTree {
    pub files: Manifest,
    /// Where it lies, if it is a folder on this machine. A prebuilt library finds its neighbours there.
    pub location: Option<PathBuf>,
}

impl Cache {
    pub fn holds(&self, files: &Manifest) -> bool {
        origin::absent(files, self).0.is_empty()
    }
}

impl SubjectTree {
    /// A tree that an earlier run resolved, if the cache still holds all of it.
    pub fn recall(id: ContentId, cache: &Cache) -> Option<Self> {
        let (files, location): (Manifest, _) = cache.recall(&("tree", id))?;
        cache.holds(&files).then_some(Self { files, location })
    }

    pub fn read_text(&self, path: &str, cache: &Cache) -> Option<String> {
        Some(String::from_utf8_lossy(&cache.read(self.files.0.get(path)?.id).ok()?).into_owned())
    }
}

impl Source {
    /// Lists the source, finds the subject in it, and copies what a build may read into the cache.
    pub fn resolve(&self, subject: &dyn Subject, cache: &Cache) -> Result<Snapshot> {
        let (origin, pinned) = self.open(cache)?;
        let mut files = origin.list(cache)?;
        let Some(found) = submodule::search(&origin, &files, subject, cache)? else {
            return Ok(Snapshot {
                pinned,
                commit: origin.commit(),
                edited: origin.edited(&files)?,
                subject_commit: None,
                files,
                subject_folder: None,
                subject: SubjectTree::default(),
                subject_revision: None,
                origins: vec![(String::new(), origin)],
            });
        };
        let inner = if found.mount.is_empty() { Vec::new() } else { found.origin.edited(&found.files)? };
        let edited = [origin.edited(&files)?, inner].concat();
        files.0.retain(|path, entry| entry.kind != Kind::Submodule || !found.mount.starts_with(&format!("{path}/")));
        files.mount(&found.mount, &found.files);

        let mut inputs = subject.build_inputs(found.files.below(&found.folder));
        let mut wanted = Manifest::default();
        wanted.mount(&found.folder, &inputs);
        // A clone may lack large blobs. If the build needs one after all, the compiler names it.
        let lacking = found.origin.copy(&wanted, cache)?.below(&found.folder);
        inputs.0.retain(|path, _| !lacking.has(path));
        let tree = SubjectTree { location: found.origin.location().map(|top| top.join(&found.folder)), files: inputs };
        cache.remember(&("tree", tree.files.id()), &(&tree.files, &tree.location))?;

        let subject_commit = found.origin.commit_of(&found.folder, cache);
        let own_commit = subject_commit.as_ref().map(|commit| commit[..9].to_owned());
        Ok(Snapshot {
            pinned,
            commit: origin.commit(),
            edited,
            subject_commit,
            files,
            subject_folder: Some(format!("{}{}", found.mount, found.folder)),
            subject_revision: subject.version(&|path| tree.read_text(path, cache)).or(own_commit),
            subject: tree,
            origins: vec![(found.mount, found.origin), (String::new(), origin)],
        })
    }

    fn open(&self, cache: &Cache) -> Result<(Origin, String)> {
        let as_named = self.to_string();
        Ok(match self {
            Self::Folder(path) => (Origin::folder(&path.canonicalize().at(path)?), as_named),
            Self::Archive(path) => (Origin::archive(path)?, as_named),
            Self::Revision { repository, commit, .. } => {
                (Origin::Commit { repository: repository.clone(), commit: commit.clone(), url: None }, commit.clone())
            }
            Self::Remote { url, revision } => {
                // git runs inside the cache, where a relative path would mean something else.
                let absolute = std::fs::canonicalize(url).map_or(url.clone(), |path| path.display().to_string());
                let (repository, commit) = Repository::fetch(&absolute, revision, cache)?;
                let pinned = Self::Remote { url: url.clone(), revision: commit.clone() }.to_string();
                (Origin::Commit { repository, commit, url: Some(absolute) }, pinned)
            }
            Self::Crate(release) => (Origin::at(&registry::cargo::get(release, cache)?)?, as_named),
            Self::Pypi(release) => (Origin::archive(&registry::pypi::get(release, cache)?)?, as_named),
        })
    }
}
