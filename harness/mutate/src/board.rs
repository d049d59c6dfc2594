//! The file through which a running program's switches are set and read. Mirrored in `language/switch.*`.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

pub const VARIABLE: &str = "PINPROOF_BOARD";

/// Two counters come before one byte for each mutant: the steps taken, and how many may be.
const HEADER_BYTES: usize = 16;
/// Noted until its value first changes, after which it costs nothing.
const WATCHED: u8 = 1;
/// Each evaluation is a step.
const COUNTED: u8 = 2;
const ACTIVE: u8 = 4;
const REACHED: u8 = 8;
const CHANGED: u8 = 16;

/// A mutant hangs when guards are evaluated this many times more often than without it. The floor
/// lets endless recursion overflow the stack first, as it would in a build of its own.
const STEP_FACTOR: u64 = 20;
const STEP_FLOOR: u64 = 20_000_000;

/// What was seen of a mutant that was off. Ordered by how much.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Seen {
    #[default]
    Nothing,
    Reached,
    Changed,
}

pub struct Marks {
    pub steps: u64,
    /// Whether the steps ran out.
    pub is_spent: bool,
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
        let mut states = vec![0; self.count];
        numbers.into_iter().for_each(|number| states[number] = WATCHED);
        self.set(states, u64::MAX)
    }

    /// Watches all, and counts their steps. The program is stopped after `most`.
    pub fn count(&self, most: u64) -> io::Result<()> {
        self.set(vec![COUNTED; self.count], most)
    }

    /// `usual_steps` are those that the same work took with no mutant on.
    pub fn activate(&self, number: usize, usual_steps: Option<u64>) -> io::Result<()> {
        let mut states = vec![if usual_steps.is_some() { COUNTED } else { 0 }; self.count];
        states[number] |= ACTIVE;
        self.set(states, usual_steps.map_or(u64::MAX, |steps| STEP_FLOOR + STEP_FACTOR * steps))
    }

    fn set(&self, states: Vec<u8>, budget: u64) -> io::Result<()> {
        self.file.write_all_at(&[&0u64.to_ne_bytes(), &budget.to_ne_bytes()[..], &states].concat(), 0)
    }

    pub fn read(&self) -> io::Result<Marks> {
        let mut bytes = vec![0; HEADER_BYTES + self.count];
        self.file.read_exact_at(&mut bytes, 0)?;
        let states = bytes.split_off(HEADER_BYTES);
        let (&[steps, budget], _) = bytes.as_chunks() else { unreachable!("the header has two numbers") };
        let (steps, budget) = (u64::from_ne_bytes(steps), u64::from_ne_bytes(budget));
        Ok(Marks { steps, is_spent: steps > budget, states })
    }
}
