//! Reading a GGUF file's header, to learn whether the file is whole.
//!
//! Forks add tensor types, so one that is not known here passes. Whether the model makes sense is for the subject to say.

use super::{ALIGNMENT, kind};
use std::io::{self, BufReader, Read, Seek};

const LFS_POINTER: &[u8] = b"version https://git-lfs";
const MOST_DIMENSIONS: u32 = 4;
/// The format's limit for a key.
const MOST_NAME_BYTES: u64 = 65_535;
/// An empty name, and the least that can follow it.
const LEAST_ENTRY_BYTES: u64 = 13;
const LEAST_TENSOR_BYTES: u64 = 24;
/// Of each value type, by its number; 0 for a string and an array.
const VALUE_BYTES: [u64; 13] = [1, 1, 2, 2, 4, 4, 4, 1, 0, 0, 8, 8, 8];

/// Of each of upstream's tensor types: its number, the values in a block, and the bytes that they take.
#[rustfmt::skip]
const BLOCKS: [(u32, u64, u64); 32] = [
    (0, 1, 4), (1, 1, 2), (2, 32, 18), (3, 32, 20), (6, 32, 22), (7, 32, 24), (8, 32, 34), (9, 32, 36),
    (10, 256, 84), (11, 256, 110), (12, 256, 144), (13, 256, 176), (14, 256, 210), (15, 256, 292), (16, 256, 66),
    (17, 256, 74), (18, 256, 98), (19, 256, 50), (20, 32, 18), (21, 256, 110), (22, 256, 82), (23, 256, 136),
    (24, 1, 1), (25, 1, 2), (26, 1, 4), (27, 1, 8), (28, 1, 8), (29, 256, 56), (30, 1, 2), (34, 256, 54),
    (35, 256, 66), (39, 32, 17),
];

#[derive(Debug, thiserror::Error)]
pub enum Damage {
    #[error("it is empty")]
    Empty,
    #[error("it is a Git LFS pointer, and not the model; run `git lfs pull`")]
    LfsPointer,
    #[error("it is not a GGUF file: it starts with \"{}\"", .0.escape_ascii())]
    NotGguf(Vec<u8>),
    #[error("it is a big-endian GGUF file; convert it with gguf_convert_endian.py")]
    BigEndian,
    #[error("it has GGUF version {0}, and only 2 and 3 are supported")]
    Version(u32),
    #[error("it is cut short inside its header")]
    ShortHeader,
    #[error("it is cut short: the tensor {name} ends at byte {end}, and the file has {size}")]
    ShortData { name: String, end: u128, size: u64 },
    #[error("it is cut short or damaged: its header claims {count} {what}, which {size} bytes cannot hold")]
    Count { count: u64, what: &'static str, size: u64 },
    #[error("its header is damaged: {0}")]
    Malformed(String),
    #[error("{0}")]
    Unreadable(io::Error),
}

impl From<io::Error> for Damage {
    fn from(cause: io::Error) -> Self {
        if cause.kind() == io::ErrorKind::UnexpectedEof { Self::ShortHeader } else { Self::Unreadable(cause) }
    }
}

type Result<T> = std::result::Result<T, Damage>;

#[derive(Debug, Default)]
pub struct Header {
    pub architecture: Option<String>,
    /// `model`, `adapter` and the like.
    pub purpose: Option<String>,
    pub tensors: u64,
    /// How many files the model is split over; 0 or 1 if it is not.
    pub parts: u16,
}

impl Header {
    /// `size` is the file's.
    pub fn read(file: impl Read + Seek, size: u64) -> Result<Self> {
        let mut reader = Reader { file: BufReader::new(file), size };
        reader.check_start()?;
        let tensors = reader.count("tensors", LEAST_TENSOR_BYTES)?;
        let (mut header, mut alignment) = (Self { tensors, ..Self::default() }, ALIGNMENT as u32);
        for _ in 0..reader.count("metadata entries", LEAST_ENTRY_BYTES)? {
            match (&*reader.name()?, reader.u32()?) {
                ("general.architecture", kind::STRING) => header.architecture = Some(reader.name()?),
                ("general.type", kind::STRING) => header.purpose = Some(reader.name()?),
                ("general.alignment", kind::U32) => alignment = reader.u32()?,
                ("split.count", kind::U16) => header.parts = u16::from_le_bytes(reader.bytes()?),
                (_, kind::ARRAY) => reader.u32().and_then(|kind| reader.skip_array(kind))?,
                (_, kind) => reader.skip_value(kind)?,
            }
        }
        if !alignment.is_power_of_two() {
            return Err(Damage::Malformed(format!("an alignment of {alignment} is no power of two")));
        }
        let mut last = None;
        for _ in 0..tensors {
            last = last.max(Some(reader.tensor()?));
        }
        let start = reader.file.stream_position()?.next_multiple_of(alignment.into());
        match last.map(|(end, name)| (end.saturating_add(start.into()), name)) {
            Some((end, name)) if end > size.into() => Err(Damage::ShortData { name, end, size }),
            _ => Ok(header),
        }
    }
}

struct Reader<File> {
    file: BufReader<File>,
    size: u64,
}

impl<File: Read + Seek> Reader<File> {
    fn check_start(&mut self) -> Result<()> {
        let mut start = Vec::new();
        self.file.by_ref().take(LFS_POINTER.len() as u64).read_to_end(&mut start)?;
        match &start[..] {
            [] => return Err(Damage::Empty),
            LFS_POINTER => return Err(Damage::LfsPointer),
            [b'G', b'G', b'U', b'F', ..] => self.file.seek(io::SeekFrom::Start(4))?,
            _ => return Err(Damage::NotGguf(start)),
        };
        match self.u32()? {
            2 | 3 => Ok(()),
            version if matches!(version.swap_bytes(), 2 | 3) => Err(Damage::BigEndian),
            version => Err(Damage::Version(version)),
        }
    }

    fn bytes<const N: usize>(&mut self) -> Result<[u8; N]> {
        let mut bytes = [0; N];
        self.file.read_exact(&mut bytes)?;
        Ok(bytes)
    }

    fn u32(&mut self) -> Result<u32> {
        self.bytes().map(u32::from_le_bytes)
    }

    fn u64(&mut self) -> Result<u64> {
        self.bytes().map(u64::from_le_bytes)
    }

    /// Of things that take at least `least_bytes` each.
    fn count(&mut self, what: &'static str, least_bytes: u64) -> Result<u64> {
        let (count, size) = (self.u64()?, self.size);
        if count > size / least_bytes { Err(Damage::Count { count, what, size }) } else { Ok(count) }
    }

    /// A name is never empty, so a run of zeros where a download has a hole ends the reading at once.
    fn name(&mut self) -> Result<String> {
        let length = self.u64()?;
        if !(1..=MOST_NAME_BYTES).contains(&length) {
            return Err(Damage::Malformed(format!("a name has {length} bytes")));
        }
        let mut name = vec![0; length as usize];
        self.file.read_exact(&mut name)?;
        Ok(String::from_utf8_lossy(&name).into_owned())
    }

    /// Reads the last byte, since seeking beyond the end is no error.
    fn skip(&mut self, bytes: u64) -> Result<()> {
        let Some(before_last) = bytes.checked_sub(1) else { return Ok(()) };
        self.file.seek_relative(before_last as i64)?;
        self.bytes::<1>().map(drop)
    }

    fn skip_value(&mut self, kind: u32) -> Result<()> {
        let bytes = if kind == kind::STRING { self.count("bytes in a string", 1)? } else { value_bytes(kind)? };
        self.skip(bytes)
    }

    fn skip_array(&mut self, kind: u32) -> Result<()> {
        if kind == kind::STRING {
            return (0..self.count("strings in an array", 8)?).try_for_each(|_| self.skip_value(kind));
        }
        let each = value_bytes(kind)?;
        self.count("numbers in an array", each).and_then(|count| self.skip(count * each))
    }

    /// Where its data ends, counted from the start of all data, and its name.
    fn tensor(&mut self) -> Result<(u128, String)> {
        let (name, dimensions) = (self.name()?, self.u32()?);
        if dimensions > MOST_DIMENSIONS {
            return Err(Damage::Malformed(format!("the tensor {name} has {dimensions} dimensions")));
        }
        let extents = (0..dimensions).map(|_| self.u64()).collect::<Result<Vec<_>>>()?;
        let Some(values) = extents.into_iter().try_fold(1, u64::checked_mul) else {
            return Err(Damage::Malformed(format!("the tensor {name} has more values than can be counted")));
        };
        let (kind, offset) = (self.u32()?, self.u64()?);
        let bytes = match BLOCKS.iter().find(|(own, ..)| *own == kind) {
            Some((_, block, bytes)) => u128::from(values.div_ceil(*block)) * u128::from(*bytes),
            // No type spends less than a bit on a value.
            None => (values / 8).into(),
        };
        Ok((u128::from(offset) + bytes, name))
    }
}

fn value_bytes(kind: u32) -> Result<u64> {
    let bytes = VALUE_BYTES.get(kind as usize).copied().filter(|bytes| *bytes > 0);
    bytes.ok_or_else(|| Damage::Malformed(format!("a value has type {kind}")))
}

#[cfg(test)]
mod tests {
    use super::super::{Tensor, Value, write};
    use super::*;

    fn sample(kind: u32) -> Vec<u8> {
        let metadata = [
            ("general.architecture".into(), Value::Text("llama")),
            ("tokens".into(), Value::Texts(vec![b"a".into(), Vec::new()])),
            ("scores".into(), Value::F32s(vec![0.5, 1.0])),
        ];
        write(&metadata, &[Tensor { name: "last".into(), shape: vec![32, 16], kind, data: vec![1; 16 * 34] }])
    }

    fn read(bytes: &[u8]) -> Result<Header> {
        Header::read(io::Cursor::new(bytes), bytes.len() as u64)
    }

    #[test]
    fn a_whole_file_passes_and_no_part_of_it_does() {
        let file = sample(8);
        assert_eq!(read(&file).unwrap().architecture.as_deref(), Some("llama"));
        (0..file.len()).for_each(|length| assert!(read(&file[..length]).is_err(), "{length} bytes"));
    }

    #[test]
    fn a_forks_tensor_type_passes() {
        assert_eq!(read(&sample(200)).unwrap().tensors, 1);
    }

    #[test]
    fn no_damaged_byte_causes_a_panic() {
        let file = sample(8);
        for (place, value) in (0..file.len()).flat_map(|place| [0, 9, 0x80, 0xff].map(|value| (place, value))) {
            let mut damaged = file.clone();
            damaged[place] = value;
            assert!(read(&damaged).is_err() || place >= 4);
        }
    }
}
