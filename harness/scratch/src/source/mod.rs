//! Turning a `SRC` into a tree that is known by its content.

mod archive;
mod checkout;
mod folder;
mod gitlink;
mod history;
mod known_files;
mod origin;
mod skim;
mod spec;
mod submodule;

pub use folder::OUTPUT_MARKER;
pub use gitlink::{Checkout, Gitlink};
pub use spec::Source;

use crate::git::Repository;
use crate::{Cache, ContentId, Error, IoContext, Kind, Manifest, Result, Subject, registry};
use origin::Origin;
use std::path::PathBuf;
use submodule::Found;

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
    /// Its content is in the cache once `load_subject` has run.
    pub subject: SubjectTree,
    /// Why a submodule that may hold the subject could not be had.
    pub subject_failure: Option<String>,
    /// The subject's commit if the source tells it, else its declared version.
    pub subject_revision: Option<String>,
    pub subject_commit: Option<String>,
    /// Where the files come from, each origin with its folder, the innermost first.
    origins: Vec<(String, Origin)>,
}

impl Snapshot {
    /// The origin of the source itself.
    fn outermost(&self) -> &Origin {
        &self.origins.last().expect("a snapshot has an origin").1
    }

    pub fn is_folder(&self) -> bool {
        self.outermost().location().is_some()
    }

    fn take_subject(&mut self, found: Found, subject: &dyn Subject, cache: &Cache) -> Result<()> {
        let Found { origin, files, mount, folder } = found;
        if !mount.is_empty() {
            self.edited.extend(origin.edited(&files)?);
        }
        self.files.0.retain(|path, entry| entry.kind != Kind::Submodule || !mount.starts_with(&format!("{path}/")));
        self.files.mount(&mount, &files);

        let mut inputs = subject.build_inputs(files.below(&folder));
        let mut wanted = Manifest::default();
        wanted.mount(&folder, &inputs);
        // A clone may lack large blobs. If the build needs one after all, the compiler names it.
        let lacking = origin.lacking(&wanted, cache)?.below(&folder);
        inputs.0.retain(|path, _| !lacking.has(path));
        self.subject = SubjectTree { location: origin.location().map(|top| top.join(&folder)), files: inputs };
        self.subject_commit = origin.commit_of(&folder, cache);
        let folder = self.subject_folder.insert(format!("{mount}{folder}")).clone();
        self.origins.insert(0, (mount, origin));
        let version = subject.version(&|path| self.read_text(&format!("{folder}{path}"), cache));
        self.subject_revision = version.or(self.subject_commit.as_ref().map(|commit| commit[..9].to_owned()));
        Ok(())
    }

    /// The source, with the subject that it only names in a folder of its own.
    pub fn with_subject_from(&self, named: &Source, subject: &dyn Subject, cache: &Cache) -> Result<Self> {
        let (origin, _) = named.open(cache)?;
        let found = submodule::search(&origin, &origin.list(cache)?, subject, cache)?;
        let found = found.ok_or_else(|| Error::Source(format!("no {} in it", subject.name())))?;
        let (mut whole, mount) = (self.clone(), format!("pinned-{}/{}", subject.name(), found.mount));
        whole.take_subject(Found { mount, ..found }, subject, cache).map(|()| whole)
    }

    /// Puts what a build may read into the cache.
    pub fn load_subject(&self, cache: &Cache) -> Result<()> {
        let (Some(folder), SubjectTree { files, location }) = (&self.subject_folder, &self.subject) else {
            return Ok(());
        };
        self.copy(|path| path.strip_prefix(folder).is_some_and(|inner| files.has(inner)), cache)?;
        cache.remember(&("tree", files.id()), &(files, location))
    }

    /// A file's text, if it can be had.
    pub fn read_text(&self, path: &str, cache: &Cache) -> Option<String> {
        let id = self.files.0.get(path)?.id;
        let copied = || self.copy(|other| other == path, cache).and_then(|_| cache.read(id));
        Some(String::from_utf8_lossy(&cache.read(id).or_else(|_| copied()).ok()?).into_owned())
    }

    /// Forgets the files of a checkout that `is_aside` and that are not committed. They are the runner's, and no edit.
    pub fn disregard(&mut self, is_aside: impl Fn(&str) -> bool) -> Result<()> {
        let Some(top) = self.origins.last().and_then(|(_, origin)| origin.location()) else { return Ok(()) };
        let name = |path: &PathBuf| path.strip_prefix(top).unwrap_or(path).to_string_lossy().into_owned();
        if !self.edited.iter().any(|path| is_aside(&name(path))) {
            return Ok(());
        }
        let mut committed = Manifest::default();
        for (mount, origin) in &self.origins {
            let listed = origin.repository().zip(origin.commit()).map(|(repository, commit)| repository.list(&commit));
            committed.mount(mount, &listed.transpose()?.unwrap_or_default());
        }
        for path in self.edited.extract_if(.., |path| is_aside(&name(path)) && !committed.has(&name(path))) {
            self.files.0.remove(&name(&path));
        }
        Ok(())
    }

    /// The repository that the source itself comes from.
    pub fn repository(&self) -> Option<&Repository> {
        self.outermost().repository()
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
        let snapshot = self.list(subject, cache)?;
        snapshot.load_subject(cache).map(|()| snapshot)
    }

    /// Lists the source, and finds the subject in it.
    pub fn list(&self, subject: &dyn Subject, cache: &Cache) -> Result<Snapshot> {
        let (origin, pinned) = self.open(cache)?;
        let files = origin.list(cache)?;
        let (found, subject_failure) = match submodule::search(&origin, &files, subject, cache) {
            Err(Error::Source(cause)) => (None, Some(cause)),
            other => (other?, None),
        };
        let mut snapshot = Snapshot {
            pinned,
            commit: origin.commit(),
            edited: origin.edited(&files)?,
            files,
            subject_folder: None,
            subject: SubjectTree::default(),
            subject_failure,
            subject_revision: None,
            subject_commit: None,
            origins: vec![(String::new(), origin)],
        };
        found.map(|found| snapshot.take_subject(found, subject, cache)).transpose()?;
        Ok(snapshot)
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
