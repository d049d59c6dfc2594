//! The memory in which a sanitized probe tells what its last request ran and compared. `feedback.h` writes it.

use pinproof_scratch::build::Executable;
use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::path::Path;

const VARIABLE: &str = "PINPROOF_FEEDBACK";
const FILE_BYTES: usize = 16 << 20;
const ADDRESSES_AT: u64 = 8 << 20;
const HEADER_BYTES: usize = 16;
const COMPARISON_BYTES: usize = 24;
const WORD_BYTES: usize = 32;

/// What one place in the code compared.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Comparison {
    pub site: u32,
    pub bits: u32,
    pub was_equal: bool,
    /// The operands that came nearest without being equal.
    pub miss: Option<[u64; 2]>,
}

pub struct Feedback {
    file: File,
    branches: usize,
    comparisons: usize,
    /// All that follows the header.
    body: Vec<u8>,
}

impl Comparison {
    /// The first operand less the second, as a signed number of their width.
    pub fn gap(&self) -> Option<i128> {
        let unused = 64 - self.bits.clamp(1, 64);
        self.miss.map(|[left, right]| ((left.wrapping_sub(right) << unused) as i64 >> unused).into())
    }
}

fn number<const N: usize>(bytes: &[u8], at: usize) -> [u8; N] {
    bytes[at..at + N].try_into().expect("it is N bytes long")
}

impl Feedback {
    /// The same probe, with its feedback going to a new file.
    pub fn attach(probe: &Executable, path: &Path) -> io::Result<Executable> {
        // Written out, as a mapped hole would be a crash on a full disk.
        std::fs::write(path, vec![0; FILE_BYTES])?;
        let mut probe = probe.clone();
        probe.environment.push((VARIABLE.into(), path.into()));
        Ok(probe)
    }

    /// Of a probe that `attach` gave.
    pub fn of(probe: &Executable) -> io::Result<Self> {
        let (_, path) = probe.environment.iter().rfind(|(name, _)| name == VARIABLE).ok_or(io::ErrorKind::NotFound)?;
        Ok(Self {
            file: File::options().read(true).write(true).open(path)?,
            branches: 0,
            comparisons: 0,
            body: Vec::new(),
        })
    }

    /// Texts are costly to note, so they come only when asked for.
    pub(crate) fn want_words(&self, is_wanted: bool) -> io::Result<()> {
        self.file.write_all_at(&u16::from(is_wanted).to_le_bytes(), 0)
    }

    /// Reads what the last request did, if the probe outlived it.
    pub fn update(&mut self) -> io::Result<()> {
        let mut header = [0; HEADER_BYTES];
        self.file.read_exact_at(&mut header, 0)?;
        let [branches, comparisons, words] = [4, 8, 12].map(|at| u32::from_le_bytes(number(&header, at)) as usize);
        let size = branches.next_multiple_of(8) + comparisons * COMPARISON_BYTES + words * 2 * WORD_BYTES;
        if size > FILE_BYTES {
            return Err(io::Error::other("the subject overwrote its coverage"));
        }
        (self.branches, self.comparisons) = (branches, comparisons);
        self.body.resize(size, 0);
        self.file.read_exact_at(&mut self.body, HEADER_BYTES as u64)
    }

    /// How often each branch was taken, up to a multiple of 256.
    pub(crate) fn counters(&self) -> &[u8] {
        &self.body[..self.branches]
    }

    /// The numbers of the branches that were taken.
    pub fn taken(&self) -> impl Iterator<Item = usize> {
        let (words, _) = self.body[..self.branches.next_multiple_of(8)].as_chunks::<8>();
        let busy = words.iter().enumerate().filter(|(_, word)| u64::from_ne_bytes(**word) != 0);
        let taken =
            busy.flat_map(|(place, word)| (0..8).filter(|byte| word[*byte] != 0).map(move |byte| 8 * place + byte));
        taken.filter(|branch| *branch < self.branches)
    }

    fn records(&self) -> (&[u8], &[u8]) {
        self.body[self.branches.next_multiple_of(8)..].split_at(self.comparisons * COMPARISON_BYTES)
    }

    pub(crate) fn comparisons(&self) -> impl Iterator<Item = Comparison> {
        self.records().0.chunks_exact(COMPARISON_BYTES).map(|record| Comparison {
            site: u32::from_le_bytes(number(record, 0)),
            bits: 8 * u32::from(record[4]),
            was_equal: record[5] != 0,
            miss: (record[6] != 0).then(|| [8, 16].map(|at| u64::from_le_bytes(number(record, at)))),
        })
    }

    /// Pairs of texts that were compared and are not equal.
    pub(crate) fn words(&self) -> impl Iterator<Item = [String; 2]> {
        let word = |record: &[u8]| Some(str::from_utf8(record.get(1..=record[0].into())?).ok()?.to_owned());
        let pairs = self.records().1.chunks_exact(2 * WORD_BYTES);
        let pairs = pairs.filter_map(move |pair| Some([word(&pair[..WORD_BYTES])?, word(&pair[WORD_BYTES..])?]));
        pairs.filter(|[left, right]| left != right)
    }

    /// Where each branch is in the program. Known once the probe has started.
    pub fn addresses(&mut self) -> io::Result<Vec<u64>> {
        self.update()?;
        let mut bytes = vec![0; 8 * self.branches];
        self.file.read_exact_at(&mut bytes, ADDRESSES_AT)?;
        Ok(bytes.as_chunks().0.iter().copied().map(u64::from_le_bytes).collect())
    }
}
