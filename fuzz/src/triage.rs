//! Which screened cases are examined. That costs many times a screening, most of all where a known cause shows again.

use pinproof_core::Screening;
use std::collections::HashMap;
use std::time::Duration;

/// This many cases with each pair of endings are examined, whatever it costs.
const FIRST_OF_THEIR_KIND: u32 = 3;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Reason {
    Differs,
    BothFail,
    /// Only a reference can find fault with it.
    SpotCheck,
}

#[derive(Default)]
pub struct Triage {
    screening: Duration,
    /// By reason, so that a loud crash on both sides takes no time from a quiet difference.
    spent: [Duration; 3],
    endings: HashMap<u64, u32>,
}

impl Reason {
    /// The time that it may take, given the time spent screening.
    fn allowance(self, screening: Duration) -> Duration {
        match self {
            Self::Differs => Duration::from_secs(2) + screening,
            Self::BothFail => screening / 10,
            Self::SpotCheck => screening / 5,
        }
    }
}

impl Triage {
    /// Why to examine a case that took this long to screen, if at all. One that `is_notable` always is.
    pub fn admit(&mut self, screening: &Screening, took: Duration, is_notable: bool) -> Option<Reason> {
        self.screening += took;
        let reason = match screening {
            Screening { differs: true, .. } => Reason::Differs,
            Screening { survived: [true, true], .. } => Reason::SpotCheck,
            _ => Reason::BothFail,
        };
        let earlier = self.endings.entry(screening.endings).or_default();
        *earlier = earlier.saturating_add(1);
        let has_time = self.spent[reason as usize] < reason.allowance(self.screening);
        (is_notable || *earlier <= FIRST_OF_THEIR_KIND || has_time).then_some(reason)
    }

    pub fn charge(&mut self, reason: Reason, took: Duration) {
        self.spent[reason as usize] += took;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_costly_crash_on_both_sides_keeps_no_difference_waiting() {
        let crash = Screening { differs: false, survived: [false; 2], is_slow: false, endings: 1 };
        let (mut triage, moment) = (Triage::default(), Duration::from_millis(1));
        let admitted = (0..100).filter_map(|_| {
            triage.admit(&crash, moment, false).map(|reason| triage.charge(reason, Duration::from_secs(9)))
        });
        assert_eq!(admitted.count(), FIRST_OF_THEIR_KIND as usize);
        assert_eq!(triage.admit(&crash, moment, true), Some(Reason::BothFail));
        let difference = Screening { differs: true, survived: [true; 2], endings: 2, ..crash };
        assert!((0..100).all(|_| triage.admit(&difference, moment, false) == Some(Reason::Differs)));
    }
}
