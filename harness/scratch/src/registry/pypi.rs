//! Source distributions from a Python package index, by the simple repository API.

use super::http::{Client, Settings};
use super::pip_settings::PipSettings;
use super::{Offer, Release, cached_download, folder_url, join, no_such_version};
use crate::{Cache, Error, Result};
use regex::Regex;
use serde_json::Value;
use std::path::PathBuf;
use url::Url;

const DEFAULT_INDEX: &str = "https://pypi.org/simple";

pub fn get(release: &Release, cache: &Cache) -> Result<PathBuf> {
    let pip = PipSettings::load()?;
    let mut pages = Vec::new();
    for place in pip.list("find-links") {
        let url = folder_url(place)?;
        let files = url.to_file_path().ok().and_then(|folder| folder.read_dir().ok());
        let mut files = files.into_iter().flatten().flatten();
        let is_wanted = |name: &str| version_of(name, release).is_some_and(|version| version == release.version);
        if let Some(file) = files.find(|file| is_wanted(&file.file_name().to_string_lossy())) {
            return Ok(file.path());
        }
        pages.extend(Url::parse(place));
    }
    if !pip.is_on("no-index") {
        for index in [pip.get("index-url").unwrap_or(DEFAULT_INDEX)].into_iter().chain(pip.list("extra-index-url")) {
            pages.push(join(&folder_url(index)?, &format!("{}/", normalized(&release.name)))?);
        }
    }
    let registry = pages.iter().map(Url::as_str).collect::<Vec<_>>().join(" ");
    cached_download(&registry, release, cache, || {
        let bundle =
            pip.get("cert").map(PathBuf::from).or_else(|| Some(std::env::var_os("REQUESTS_CA_BUNDLE")?.into()));
        let client = Client::new(&Settings {
            certificates: bundle,
            proxy: pip.get("proxy").map(str::to_owned),
            timeout_seconds: pip.get("timeout").or(pip.get("default-timeout")).and_then(|text| text.parse().ok()),
        })?;
        let offer = find(&client, &pages, release)?;
        Ok((client, offer))
    })
}

fn find(client: &Client, pages: &[Url], release: &Release) -> Result<Offer> {
    let (mut versions, mut unreachable) = (Vec::new(), None);
    for page in pages {
        let text = client.text(page).unwrap_or_else(|cause| {
            unreachable.get_or_insert(cause);
            None
        });
        for (link, sha256) in links(&text.unwrap_or_default()) {
            let mut url = join(page, &link)?;
            url.set_fragment(None);
            let Some(version) = url.path().rsplit('/').next().and_then(|name| version_of(name, release)) else {
                continue;
            };
            if version != release.version {
                versions.push(version);
                continue;
            }
            if url.origin() == page.origin() && url.username().is_empty() {
                let _ = (url.set_username(page.username()), url.set_password(page.password()));
            }
            let sha256 =
                sha256.ok_or_else(|| Error::Source("the index gives no SHA-256 to check it against".into()))?;
            return Ok(Offer { url, sha256 });
        }
    }
    Err(unreachable.unwrap_or_else(|| no_such_version(release, versions)))
}

/// The links of a project page, in its JSON or HTML form, each with its hash.
fn links(page: &str) -> Vec<(String, Option<String>)> {
    if let Ok(json) = serde_json::from_str::<Value>(page) {
        let text = |value: &Value| value.as_str().map(str::to_owned);
        let files = json["files"].as_array().into_iter().flatten();
        return files.filter_map(|file| Some((text(&file["url"])?, text(&file["hashes"]["sha256"])))).collect();
    }
    let anchor = Regex::new(r#"(?i)href\s*=\s*["']([^"'#]+)(?:#sha256=([0-9a-f]{64}))?"#).expect("a valid pattern");
    let link = |found: regex::Captures| (found[1].replace("&amp;", "&"), found.get(2).map(|hash| hash.as_str().into()));
    anchor.captures_iter(page).map(link).collect()
}

fn normalized(name: &str) -> String {
    name.split(['-', '_', '.']).filter(|part| !part.is_empty()).collect::<Vec<_>>().join("-").to_lowercase()
}

/// The version in a file name, if it names a source distribution of this package.
fn version_of(file_name: &str, release: &Release) -> Option<String> {
    let (name, version) = file_name.strip_suffix(".tar.gz").or(file_name.strip_suffix(".zip"))?.rsplit_once('-')?;
    (normalized(name) == normalized(&release.name)).then(|| version.replace("%2B", "+"))
}
