//! A broken guard, and what became of it.

use crate::text::name;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The suite under which mutants are reported.
pub const GUARDS: &str = "guards";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Operator {
    ForceTrue,
    ForceFalse,
    Negate,
    DropClause,
    MoveBoundary,
    RemoveExit,
    RemoveAssertion,
    RemoveCatch,
    DropCall,
    ChangeConstant,
    SwapArguments,
    /// Written out in pinproof.toml.
    Declared,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum MutantStatus {
    Killed,
    /// It ran away in time, memory or processes, where the unchanged code did not.
    TimedOut,
    Survived,
    /// No test or case runs its guard.
    Unreached,
    /// Nothing killed it, and pinproof.toml says why nothing can.
    Equivalent,
    /// It does not compile.
    Unviable,
    /// Its code is in no build that was tested, such as another platform's.
    NotBuilt,
}

/// Why a mutant whose guard ran is alive.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Answer {
    /// No input gave the guard another value. A new input is needed.
    NeverChanged,
    /// Whether its value changed could not be watched.
    Reached,
    /// Its value changed and nothing noticed. A new check is needed, or it is equivalent.
    Unnoticed,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Mutant {
    /// It holds no line number, so it survives moved lines.
    pub id: String,
    pub file: String,
    pub line: u32,
    pub column: u32,
    pub function: Option<String>,
    /// The line of source.
    pub code: String,
    /// For one that was missed, the lines just before that line and just after it.
    #[serde(default)]
    pub around: [Vec<String>; 2],
    pub operator: Operator,
    pub original: String,
    pub replacement: String,
    pub status: MutantStatus,
    /// The test or case that killed it or timed out.
    pub killed_by: Option<String>,
    /// The file of that case, if it took a search to find.
    pub saved: Option<String>,
    pub answer: Option<Answer>,
    /// The compiler's error, or why it is declared equivalent.
    pub reason: Option<String>,
    pub blocks: bool,
}

impl MutantStatus {
    pub fn is_caught(self) -> bool {
        matches!(self, Self::Killed | Self::TimedOut)
    }

    pub fn is_missed(self) -> bool {
        matches!(self, Self::Survived | Self::Unreached)
    }
}

impl Mutant {
    pub(crate) fn place(&self) -> String {
        format!("{}:{}", self.file, self.line)
    }

    pub(crate) fn change(&self) -> String {
        format!("{} -> {}", self.original, self.replacement)
    }

    /// One that was missed, in a sentence.
    pub(crate) fn story(&self) -> String {
        format!("{} ({}) {}", self.change(), name(self.operator), self.diagnosis())
    }

    /// What a user has to do about one that was missed.
    pub(crate) fn diagnosis(&self) -> &'static str {
        match self.answer {
            _ if self.status == MutantStatus::Unreached => "never reached",
            Some(Answer::NeverChanged) => "never changed its value",
            Some(Answer::Unnoticed) => "changed its value unnoticed",
            Some(Answer::Reached) => "ran unnoticed",
            None => "went unnoticed",
        }
    }
}

/// "3 killed, 1 survived".
pub(crate) fn count_by_status<'a>(mutants: impl Iterator<Item = &'a Mutant>) -> Vec<String> {
    let mut statuses: Vec<MutantStatus> = mutants.map(|mutant| mutant.status).collect();
    statuses.sort();
    statuses.chunk_by(PartialEq::eq).map(|same| format!("{} {}", same.len(), name(same[0]))).collect()
}

/// How many mutants were reached and killed. `None` if none counts.
pub(crate) fn score(mutants: &[Mutant]) -> Option<String> {
    let count = |holds: fn(MutantStatus) -> bool| mutants.iter().filter(|mutant| holds(mutant.status)).count();
    let caught = count(MutantStatus::is_caught);
    let viable = caught + count(MutantStatus::is_missed);
    let reached = viable - count(|status| status == MutantStatus::Unreached);
    // Rounded down, so that 100% means all.
    let share = (caught * 1000).checked_div(viable)? as f64 / 10.0;
    Some(format!("{viable} viable mutants: {reached} reached, {caught} caught ({share:.1}%)"))
}
