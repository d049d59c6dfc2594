//! `--dispatch-evidence`: the file is read before the run, so that a bad one costs no time, and replaced after it.

use anyhow::{Context, Error, Result};
use pinproof_audit::Written;
use pinproof_scratch::build::Platform;
use pinproof_scratch::source::Source;
use pinproof_scratch::write_atomically;
use pinproof_suites::kernels::Op;
use pinproof_suites::kernels::dispatch::{DispatchFile, Occasion};
use std::path::{Path, PathBuf};
use std::time::SystemTime;
use std::{env, fs};

pub struct Update {
    path: PathBuf,
    file: DispatchFile,
}

impl Update {
    pub fn open(named: &Path, platform: &Platform) -> Result<Self> {
        let open = || -> Result<Self> {
            // A link is followed, so that it stays a link.
            let (path, content) = match named.canonicalize() {
                Ok(path) => fs::read(&path).map(|content| (path, content))?,
                Err(_) => (std::path::absolute(named)?, Vec::new()),
            };
            path.parent().map(fs::create_dir_all).transpose()?;
            let file = DispatchFile::parse(&content).map_err(Error::msg)?;
            file.check_backend(platform.device.as_deref()).map_err(Error::msg)?;
            Ok(Self { path, file })
        };
        open().with_context(|| format!("--dispatch-evidence {}", named.display()))
    }

    pub fn write(self, Written { evidence, edited, .. }: &Written, ops: &[Op]) -> Result<()> {
        let given = env::args_os().skip(1).map(|word| Source::redacted(&word.to_string_lossy()));
        let words: Vec<String> = ["pinproof".to_owned()].into_iter().chain(given).collect();
        let command = shlex::try_join(words.iter().map(String::as_str))?;
        let now = humantime::format_rfc3339_seconds(SystemTime::now()).to_string();
        // The file is no part of what it measures.
        let is_dirty = edited.iter().any(|path| *path != self.path);
        let occasion = Occasion { is_dirty, command: &command, date: now.split('T').next().unwrap_or(&now), ops };
        Ok(write_atomically(&self.path, self.file.updated(evidence, &occasion).as_bytes())?)
    }
}
