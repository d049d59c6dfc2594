//! Content identity.

use serde::{Deserialize, Serialize};
use sha1::{Digest, Sha1};
use std::fmt;
use std::io::{self, Read};
use std::str::FromStr;

/// The git blob id of some bytes. Sharing git's hash lets a revision be listed without reading its files.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug, Serialize, Deserialize)]
pub struct ContentId(#[serde(with = "hex")] [u8; 20]);

impl ContentId {
    pub fn of(bytes: &[u8]) -> Self {
        Self(hasher(bytes.len() as u64).chain_update(bytes).finalize().into())
    }

    /// The id of a value's JSON form, for cache keys.
    pub fn of_value(value: &impl Serialize) -> Self {
        Self::of(&serde_json::to_vec(value).expect("cache keys are plain data"))
    }

    /// The id of a stream of `size` bytes, which may be larger than memory.
    pub fn of_stream(size: u64, reader: impl Read) -> io::Result<Self> {
        let mut hasher = hasher(size);
        for_each_chunk(reader, |chunk| hasher.update(chunk))?;
        Ok(Self(hasher.finalize().into()))
    }
}

/// The hash that other tools know a file by, in hex.
pub fn sha256(reader: impl Read) -> io::Result<String> {
    let mut hasher = sha2::Sha256::new();
    for_each_chunk(reader, |chunk| hasher.update(chunk))?;
    Ok(hex::encode(hasher.finalize()))
}

fn hasher(size: u64) -> Sha1 {
    Sha1::new_with_prefix(format!("blob {size}\0"))
}

fn for_each_chunk(reader: impl Read, mut visit: impl FnMut(&[u8])) -> io::Result<()> {
    use io::BufRead;
    let mut reader = io::BufReader::with_capacity(1 << 16, reader);
    while let chunk @ [_, ..] = reader.fill_buf()? {
        visit(chunk);
        let length = chunk.len();
        reader.consume(length);
    }
    Ok(())
}

impl fmt::Display for ContentId {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&hex::encode(self.0))
    }
}

impl FromStr for ContentId {
    type Err = hex::FromHexError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        hex::FromHex::from_hex(text).map(Self)
    }
}
