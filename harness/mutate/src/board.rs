//! The file through which a running program's switches are set and read. Mirrored in `language/switch.*`.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

pub const VARIABLE: &str = "PINPROOF_BOARD";

/// Each mutant has one byte. A watched one is noted until its value first changes, and then costs nothing.
const WATCHED: u8 = 1;
const ACTIVE: u8 = 2;
const REACHED: u8 = 4;
const CHANGED: u8 = 8;

/// What was seen of a mutant that was off. Ordered by how much.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Seen {
    #[default]
    Nothing,
    Reached,
    Changed,
}

pub struct Marks {
    states: Vec<u8>,
}

impl Marks {
    pub fn of(&self, number: usize) -> Seen {
        match self.states[number] {
            state if state & CHANGED != 0 => Seen::Changed,
            state if state & REACHED != 0 => Seen::Reached,
            _ => Seen::Nothing,
        }
    }

    /// The numbers of the mutants that were reached.
    pub fn reached(&self) -> impl Iterator<Item = usize> {
        self.states.iter().enumerate().filter(|(_, state)| **state & REACHED != 0).map(|(number, _)| number)
    }
}

pub struct Board {
    pub path: PathBuf,
    file: File,
    count: usize,
}

impl Board {
    /// With every mutant off.
    pub fn new(folder: &Path, count: usize) -> io::Result<Self> {
        let (file, path) = tempfile::Builder::new().prefix("board").tempfile_in(folder)?.keep()?;
        let board = Self { path, file, count };
        board.watch([]).map(|()| board)
    }

    pub fn watch(&self, numbers: impl IntoIterator<Item = usize>) -> io::Result<()> {
        self.set(numbers, WATCHED)
    }

    pub fn watch_all(&self) -> io::Result<()> {
        self.watch(0..self.count)
    }

    pub fn activate(&self, number: usize) -> io::Result<()> {
        self.set([number], ACTIVE)
    }

    fn set(&self, numbers: impl IntoIterator<Item = usize>, state: u8) -> io::Result<()> {
        let mut states = vec![0; self.count];
        numbers.into_iter().for_each(|number| states[number] = state);
        self.file.write_all_at(&states, 0)
    }

    pub fn read(&self) -> io::Result<Marks> {
        let mut states = vec![0; self.count];
        self.file.read_exact_at(&mut states, 0).map(|()| Marks { states })
    }
}
