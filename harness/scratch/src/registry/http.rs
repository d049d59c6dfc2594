//! Reading `http`, `https` and `file` URLs.

use crate::credentials::without_credentials;
use crate::{Error, IoContext, Result};
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::time::Duration;
use ureq::tls::{PemItem, RootCerts, TlsConfig, parse_pem};
use url::Url;

const MAX_PAGE_BYTES: u64 = 64 << 20;
const MAX_DOWNLOAD_BYTES: u64 = 2 << 30;
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(30);
const BODY_TIMEOUT: Duration = Duration::from_secs(30 * 60);

/// The network settings that pip and cargo have in common.
#[derive(Default)]
pub struct Settings {
    pub certificates: Option<PathBuf>,
    pub proxy: Option<String>,
    pub timeout_seconds: Option<f64>,
}

pub struct Client {
    agent: ureq::Agent,
    /// The value of the `Authorization` header, for a registry that asks for one.
    pub token: Option<String>,
}

impl Client {
    pub fn new(settings: &Settings) -> Result<Self> {
        let roots = match &settings.certificates {
            None => RootCerts::PlatformVerifier,
            Some(bundle) => RootCerts::from(parse_pem(&fs::read(bundle).at(bundle)?).filter_map(|item| match item {
                Ok(PemItem::Certificate(certificate)) => Some(certificate),
                _ => None,
            })),
        };
        let timeout = settings.timeout_seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
        let timeout = Some(timeout.unwrap_or(DEFAULT_TIMEOUT));
        let mut config = ureq::Agent::config_builder()
            .tls_config(TlsConfig::builder().root_certs(roots).build())
            .user_agent(concat!("pinproof/", env!("CARGO_PKG_VERSION")))
            .timeout_connect(timeout)
            .timeout_recv_response(timeout)
            .timeout_recv_body(Some(BODY_TIMEOUT));
        if let Some(proxy) = settings.proxy.as_deref().filter(|proxy| !proxy.is_empty()) {
            config = config.proxy(Some(ureq::Proxy::new(proxy).map_err(|cause| failure(proxy, cause))?));
        }
        Ok(Self { agent: config.build().into(), token: None })
    }

    /// `None` if nothing is at the URL.
    fn open(&self, url: &Url) -> Result<Option<Box<dyn Read>>> {
        if let ("file", Ok(path)) = (url.scheme(), url.to_file_path()) {
            let path = if path.is_dir() { path.join("index.html") } else { path };
            return if path.exists() { Ok(Some(Box::new(File::open(&path).at(&path)?))) } else { Ok(None) };
        }
        let mut request = self.agent.get(url.as_str());
        request = request.header("Accept", "application/vnd.pypi.simple.v1+json, text/html;q=0.5, */*;q=0.1");
        if let Some(token) = &self.token {
            request = request.header("Authorization", token);
        }
        match request.call() {
            Ok(response) => Ok(Some(Box::new(response.into_body().into_reader()))),
            Err(ureq::Error::StatusCode(404 | 410)) => Ok(None),
            Err(cause) => Err(failure(url.as_str(), cause)),
        }
    }

    pub fn text(&self, url: &Url) -> Result<Option<String>> {
        let read = |body: Box<dyn Read>| io::read_to_string(body.take(MAX_PAGE_BYTES));
        self.open(url)?.map(read).transpose().map_err(|cause| failure(url.as_str(), cause))
    }

    pub fn download(&self, url: &Url, destination: &Path) -> Result<()> {
        let body = self.open(url)?.ok_or_else(|| failure(url.as_str(), "not found"))?;
        let mut file = File::create(destination).at(destination)?;
        io::copy(&mut body.take(MAX_DOWNLOAD_BYTES), &mut file).map(drop).map_err(|cause| failure(url.as_str(), cause))
    }
}

fn failure(url: &str, cause: impl std::fmt::Display) -> Error {
    Error::Source(without_credentials(&format!("cannot fetch {url}: {cause}")))
}
