//! Receipts from real hardware, with copies of their files. They stay in an output folder from run to run.

use crate::here::project_top;
use crate::output::{Output, RECEIPTS};
use crate::{Error, Result, stored};
use pinproof_reports::{AttestedFile, Receipt, SCHEMA_VERSION, Side};
use pinproof_scratch::{IoContext, sha256};
use serde::{Deserialize, Serialize};
use std::fs::{self, File};
use std::path::{Path, PathBuf};

#[derive(Serialize, Deserialize)]
struct ReceiptFile {
    schema_version: u32,
    receipt: Receipt,
}

/// An output folder's own, and then those that `attest` leaves when it is given no folder: at the top, or here.
pub struct Receipts([PathBuf; 3]);

/// What a receipt calls a head. One with edits has no name.
pub fn name_of(head: &Side) -> Option<&str> {
    (!head.dirty).then(|| head.name())
}

impl Receipts {
    pub fn around(output: &Path) -> Self {
        let usual = Output::default_folder("audit");
        Self([output.to_owned(), project_top().join(&usual), usual].map(|folder| folder.join(RECEIPTS)))
    }

    /// A later receipt overrules an earlier one, which is kept.
    pub fn latest(&self, gate: &str, head: &str) -> Result<Option<Receipt>> {
        let mut receipts = Vec::new();
        for entry in self.0.iter().flat_map(|folder| fs::read_dir(folder.join(head))).flatten().flatten() {
            if entry.path().extension().is_some_and(|extension| extension == "json") {
                receipts.push(stored::read::<ReceiptFile>(&entry.path(), "a receipt")?.receipt);
            }
        }
        receipts.retain(|receipt| receipt.gate == gate && receipt.head == head);
        let latest = receipts.into_iter().max_by_key(|receipt| (receipt.time.clone(), !receipt.passed));
        match latest.iter().flat_map(|receipt| &receipt.files).find(|file| self.is_intact(head, file) == Some(false)) {
            Some(file) => Err(Error::Usage(format!(
                "the copy of {} that was attested for {gate} has been altered; attest it again",
                file.name
            ))),
            None => Ok(latest),
        }
    }

    /// `None` if its copy is not here.
    pub fn is_intact(&self, head: &str, file: &AttestedFile) -> Option<bool> {
        let is_hash = |text: &str| text.chars().all(|c| c.is_ascii_hexdigit());
        let folders = self.0.iter().filter(|_| is_hash(head) && is_hash(&file.sha256));
        let copy = folders.into_iter().find_map(|folder| File::open(folder.join(head).join(&file.sha256)).ok())?;
        Some(sha256(copy).is_ok_and(|hash| hash == file.sha256))
    }

    /// Copies the files, and adds them to the receipt. Returns where that is written.
    pub fn add(&self, receipt: &mut Receipt, files: &[PathBuf]) -> Result<PathBuf> {
        let folder = self.0[0].join(&receipt.head);
        fs::create_dir_all(&folder).at(&folder)?;
        for file in files {
            // The copy is hashed, since a log may still be growing.
            let copy = tempfile::NamedTempFile::new_in(&folder).at(&folder)?;
            let bytes = fs::copy(file, &copy).at(file)?;
            let sha256 = sha256(copy.reopen().at(&copy)?).at(&copy)?;
            copy.persist(folder.join(&sha256)).at(&folder)?;
            receipt.files.push(AttestedFile {
                name: file.file_name().unwrap_or_default().to_string_lossy().into(),
                bytes,
                sha256,
            });
        }
        let path = folder.join(format!("{}-{}.json", receipt.gate, receipt.time.replace(':', "")));
        stored::write(&path, &ReceiptFile { schema_version: SCHEMA_VERSION, receipt: receipt.clone() }).map(|()| path)
    }
}
