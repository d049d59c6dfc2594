//! Downloads from package registries, checked against the registry's hash.

pub mod cargo;
mod http;
mod pip_settings;
pub mod pypi;

use crate::credentials::without_credentials;
use crate::{Cache, Error, IoContext, Result};
use http::Client;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::{fmt, io};
use url::Url;

/// `NAME@VERSION`.
#[derive(Clone, Debug)]
pub struct Release {
    name: String,
    version: String,
}

impl FromStr for Release {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let is_word = |word: &str| {
            word.starts_with(|c: char| c.is_ascii_alphanumeric())
                && word.chars().all(|c| c.is_ascii_alphanumeric() || "-_.+!".contains(c))
        };
        match text.split_once('@') {
            Some((name, version)) if is_word(name) && is_word(version) => {
                Ok(Self { name: name.into(), version: version.into() })
            }
            _ => Err(Error::Source("expected NAME@VERSION, with an exact version".into())),
        }
    }
}

impl fmt::Display for Release {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}@{}", self.name, self.version)
    }
}

/// A file that a registry offers.
struct Offer {
    url: Url,
    sha256: String,
}

/// The archive of a release. A release never changes, so `registry` is asked about each only once.
fn cached_download(
    registry: &str,
    release: &Release,
    cache: &Cache,
    ask: impl FnOnce() -> Result<(Client, Offer)>,
) -> Result<PathBuf> {
    let key = ("release", without_credentials(registry), release.to_string());
    let is_whole = |sha256: &String| sha256_of(&cache.area("downloads", sha256)).is_ok_and(|actual| actual == *sha256);
    let sha256 =
        cache.recall_or_make(&key, is_whole, || ask().and_then(|(client, offer)| download(&client, &offer, cache)))?;
    Ok(cache.area("downloads", sha256))
}

/// Returns the hash that it is kept under.
fn download(client: &Client, offer: &Offer, cache: &Cache) -> Result<String> {
    let partial = cache.new_folder()?.join("download");
    client.download(&offer.url, &partial)?;
    let actual = sha256_of(&partial).at(&partial)?;
    if !actual.eq_ignore_ascii_case(&offer.sha256) {
        return Err(Error::Source(format!(
            "the download has SHA-256 {actual}, but the registry says {}",
            offer.sha256
        )));
    }
    let path = cache.area("downloads", &actual);
    fs::rename(&partial, &path).at(&path)?;
    Ok(actual)
}

fn sha256_of(path: &Path) -> io::Result<String> {
    let file = File::open(path)?;
    crate::cache::touch(&file);
    crate::sha256(file)
}

/// A URL, or the path of a local folder, that names can be joined to.
fn folder_url(text: &str) -> Result<Url> {
    let local = || Url::from_directory_path(std::path::absolute(text).ok()?).ok();
    let url = Url::parse(&format!("{}/", text.trim_end_matches('/'))).ok().or_else(local);
    url.ok_or_else(|| Error::Source(format!("`{}` is not a URL or a path", without_credentials(text))))
}

fn join(base: &Url, path: &str) -> Result<Url> {
    base.join(path).map_err(|cause| Error::Source(format!("the registry gave a bad link: {cause}")))
}

fn no_such_version(release: &Release, known: Vec<String>) -> Error {
    let numbers = |version: &String| version.split('.').map(|part| part.parse().unwrap_or(0)).collect::<Vec<u64>>();
    Error::Source(match known.into_iter().max_by_key(numbers) {
        Some(newest) => format!("the registry has no source for version {}; its newest is {newest}", release.version),
        None => format!("the registry has no source package named {}", release.name),
    })
}
