//! Crates from crates.io, or from whatever cargo's configuration puts in its place.

use super::http::{Client, Settings};
use super::{Offer, Release, cached_download, folder_url, join, no_such_version};
use crate::{Cache, Error, IoContext, Result};
use serde::Deserialize;
use std::path::{Path, PathBuf};
use std::{env, fs};
use url::Url;

const DEFAULT_INDEX: &str = "sparse+https://index.crates.io/";
const MAX_REPLACEMENTS: usize = 16;

/// Cargo's configuration files, the strongest first, each with the folder that its paths start from.
struct Config(Vec<(PathBuf, toml::Value)>);

impl Config {
    fn load() -> Result<Self> {
        let here = env::current_dir().at(".")?;
        let home = env::var_os("CARGO_HOME").map(PathBuf::from).or_else(|| Some(dirs::home_dir()?.join(".cargo")));
        let mut files = Vec::new();
        for folder in here.ancestors().map(|folder| folder.join(".cargo")).chain(home) {
            for path in ["config", "config.toml", "credentials.toml"].map(|name| folder.join(name)) {
                if path.is_file() {
                    let table = toml::from_str(&fs::read_to_string(&path).at(&path)?)
                        .map_err(|cause| Error::Source(format!("{}: {}", path.display(), cause.message())))?;
                    files.push((folder.parent().unwrap_or(&folder).to_owned(), table));
                }
            }
        }
        Ok(Self(files))
    }

    fn lookup(&self, key: &[&str]) -> Option<(&Path, String)> {
        if let Ok(value) = env::var(format!("CARGO_{}", key.join("_").replace('-', "_").to_uppercase())) {
            return Some((Path::new(""), value));
        }
        self.0.iter().find_map(|(folder, table)| {
            let value = key.iter().try_fold(table, |value, part| value.get(part))?;
            Some((folder.as_path(), value.as_str().map_or_else(|| value.to_string(), str::to_owned)))
        })
    }

    fn get(&self, key: &[&str]) -> Option<String> {
        self.lookup(key).map(|(_, value)| value)
    }

    fn path(&self, key: &[&str]) -> Option<PathBuf> {
        self.lookup(key).map(|(folder, value)| folder.join(value))
    }
}

#[derive(Deserialize)]
struct IndexConfig {
    dl: String,
}

#[derive(Deserialize)]
struct IndexLine {
    name: String,
    vers: String,
    cksum: String,
}

/// The crate's archive, or its folder if cargo is set to use vendored sources.
pub fn get(release: &Release, cache: &Cache) -> Result<PathBuf> {
    let config = Config::load()?;
    let replacements =
        std::iter::successors(Some("crates-io".to_owned()), |name| config.get(&["source", name, "replace-with"]));
    let source = replacements.take(MAX_REPLACEMENTS).last().expect("the chain starts with crates-io");
    if let Some(folder) = config.path(&["source", &source, "directory"]) {
        return vendored(&folder, release);
    }
    let local = config.path(&["source", &source, "local-registry"]);
    let index = match (
        &local,
        config.get(&["source", &source, "registry"]).or(config.get(&["registries", &source, "index"])),
    ) {
        (Some(folder), _) => format!("sparse+{}", folder.join("index").display()),
        (None, Some(index)) => index,
        (None, None) if source == "crates-io" => DEFAULT_INDEX.to_owned(),
        (None, None) => return Err(Error::Source(format!("cargo's source `{source}` names no registry or folder"))),
    };
    cached_download(&index, release, cache, || {
        if local.is_none() && config.get(&["net", "offline"]).as_deref() == Some("true") {
            return Err(Error::Source("it is not in the cache, and cargo is set to work offline".into()));
        }
        let Some(index) = index.strip_prefix("sparse+") else {
            return Err(Error::Source(format!(
                "cargo's source `{source}` is a git index; only sparse ones are supported"
            )));
        };
        let mut client = Client::new(&Settings {
            certificates: config.path(&["http", "cainfo"]),
            proxy: config.get(&["http", "proxy"]),
            timeout_seconds: config.get(&["http", "timeout"]).and_then(|text| text.parse().ok()),
        })?;
        client.token = config.get(&["registries", &source, "token"]).filter(|_| source != "crates-io");
        let offer = find(&client, &folder_url(index)?, local.is_some(), release)?;
        Ok((client, offer))
    })
}

fn find(client: &Client, index: &Url, is_local: bool, release: &Release) -> Result<Offer> {
    let lower = release.name.to_lowercase();
    let page = client.text(&join(index, &format!("{}/{lower}", prefix(&lower)))?)?.unwrap_or_default();
    let lines: Vec<IndexLine> = page.lines().filter_map(|line| serde_json::from_str(line).ok()).collect();
    let Some(line) = lines.iter().find(|line| line.vers == release.version) else {
        return Err(no_such_version(release, lines.into_iter().map(|line| line.vers).collect()));
    };
    let template = if is_local {
        "../{crate}-{version}.crate".to_owned()
    } else {
        let settings = client.text(&join(index, "config.json")?)?.unwrap_or_default();
        let IndexConfig { dl } = serde_json::from_str(&settings)
            .map_err(|cause| Error::Source(format!("the registry's config.json is unreadable: {cause}")))?;
        if dl.contains('{') { dl } else { format!("{}/{{crate}}/{{version}}/download", dl.trim_end_matches('/')) }
    };
    let link = template
        .replace("{crate}", &line.name)
        .replace("{version}", &line.vers)
        .replace("{prefix}", &prefix(&release.name))
        .replace("{lowerprefix}", &prefix(&lower))
        .replace("{sha256-checksum}", &line.cksum);
    Ok(Offer { url: join(index, &link)?, sha256: line.cksum.clone() })
}

/// The folder of a crate in an index. The name is ASCII.
fn prefix(name: &str) -> String {
    match name.len() {
        length @ (1 | 2) => length.to_string(),
        3 => format!("3/{}", &name[..1]),
        _ => format!("{}/{}", &name[..2], &name[2..4]),
    }
}

fn vendored(folder: &Path, release: &Release) -> Result<PathBuf> {
    let version_in = |folder: &Path| {
        let manifest: toml::Value = toml::from_str(&fs::read_to_string(folder.join("Cargo.toml")).ok()?).ok()?;
        Some(manifest.get("package")?.get("version")?.as_str()?.to_owned())
    };
    let places = [format!("{}-{}", release.name, release.version), release.name.clone()].map(|name| folder.join(name));
    let found = places.into_iter().find(|place| version_in(place).as_ref() == Some(&release.version));
    found.ok_or_else(|| Error::Source(format!("cargo is set to use {}, which lacks this version", folder.display())))
}
