//! Reading how a test ended.

use crate::Kill;
use pinproof_process::{Ended, Usage};
use pinproof_reports::text;
use regex::Regex;
use std::sync::LazyLock;
use std::time::Duration;

/// For the unchanged code.
pub const UNBOUNDED: Usage = Usage {
    cpu: Duration::from_secs(24 * 3600),
    idle: Duration::from_secs(15 * 60),
    memory_bytes: u64::MAX,
    processes: usize::MAX,
};

/// How test frameworks name a test that failed.
const FAILURES: &[&str] = &[
    r"^(?:FAILED|ERROR) (\S+::\S+)",
    r"^(?:FAIL|ERROR): (.+)",
    r"^test (.+) \.\.\. FAILED",
    r"^---- (.+) stdout ----",
    r"^\[  FAILED  \] (\S+)",
    r"Test +#\d+: (\S+) .*\*\*\*",
    r"^not ok(?: \d+)?(?: -)? (.+)",
    r"^\d\d:\d\d [-+~\d ]+: (.+) \[E\]",
    r"^(.+ > .+) FAILED$",
    r"^FAIL(?:ED)?:? +(.+)",
    r"panicked at (\S+:\d+)",
];

/// What a mutant may use, given what the unchanged code did.
pub fn bounds(usual: &Usage) -> Usage {
    Usage {
        cpu: 4 * usual.cpu + Duration::from_secs(1),
        idle: 4 * usual.idle + Duration::from_secs(3),
        memory_bytes: 2 * usual.memory_bytes + (512 << 20),
        processes: 4 * usual.processes + 64,
    }
}

/// `None` if it ended as it does unchanged.
pub fn kill(ended: &Ended, should_succeed: bool, test: impl FnOnce() -> String) -> Option<Kill> {
    if ended.status.is_ok_and(|status| status.success() == should_succeed) {
        return None;
    }
    let excess = ended.status.err();
    let by = excess.map_or_else(String::new, |excess| format!(" (out of {excess})"));
    Some(Kill { by: text::line(&test(), 200) + &by, is_runaway: excess.is_some(), found: None })
}

pub fn failed_test(output: &str) -> Option<String> {
    static PATTERNS: LazyLock<Vec<Regex>> = LazyLock::new(|| {
        FAILURES.iter().map(|pattern| Regex::new(&format!("(?m){pattern}")).expect("a valid pattern")).collect()
    });
    PATTERNS.iter().find_map(|pattern| Some(pattern.captures(output)?[1].trim().into()))
}

/// "it ends with exit status: 1: …".
pub fn complaint(ended: &Ended) -> String {
    let told = failed_test(&ended.output).map(|test| format!("{test} fails"));
    let how = ended
        .status
        .map_or_else(|excess| format!("it runs out of {excess}"), |status| format!("it ends with {status}"));
    format!("{how}: {}", told.as_deref().unwrap_or(pinproof_process::telling_line(&ended.output)))
}
