//! A candidate list, and the ways in which two can differ.

use super::Real;
use borsh::{BorshDeserialize, BorshSerialize};

/// A relative difference that reordered arithmetic explains.
const ROUNDING: f32 = 1e-5;

#[derive(Clone, Copy, Debug, PartialEq, Hash, BorshSerialize, BorshDeserialize)]
pub struct Candidate {
    pub id: i32,
    pub logit: Real,
    pub p: Real,
}

#[derive(Clone, Debug, Default, PartialEq, Hash, BorshSerialize, BorshDeserialize)]
pub struct Candidates {
    pub selected: i64,
    pub sorted: bool,
    pub items: Vec<Candidate>,
}

/// The weightiest way in which two lists differ.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Aspect {
    /// Only which of several equal candidates stands where.
    Ties,
    /// Which tokens survive, or their logits.
    Survivors,
    Pick,
    /// The order, the sorted flag or the probabilities.
    Order,
    Rounding,
}

impl Aspect {
    pub fn name(self) -> &'static str {
        match self {
            Self::Ties => "order of equal logits",
            Self::Survivors => "survivors",
            Self::Pick => "pick",
            Self::Order => "order and probabilities",
            Self::Rounding => "rounding",
        }
    }
}

impl Candidate {
    pub fn is_masked(&self) -> bool {
        self.logit.0 == f32::NEG_INFINITY
    }
}

fn is_close(a: Real, b: Real) -> bool {
    let scale = a.0.abs().max(b.0.abs());
    a.0 == b.0 || (a.0.is_nan() && b.0.is_nan()) || (scale.is_finite() && (a.0 - b.0).abs() <= ROUNDING * scale)
}

impl Candidates {
    pub fn pick(&self) -> Option<&Candidate> {
        self.items.get(usize::try_from(self.selected).ok()?)
    }

    /// The candidates that can still be drawn, by id.
    pub fn survivors(&self) -> Vec<Candidate> {
        let mut survivors: Vec<Candidate> = self.items.iter().filter(|item| !item.is_masked()).copied().collect();
        survivors.sort_by_key(|item| item.id);
        survivors
    }

    /// Whether the sorted flag can be believed.
    pub fn is_truthful(&self) -> bool {
        !self.sorted || !self.items.windows(2).any(|pair| pair[0].logit.0 < pair[1].logit.0)
    }

    fn is_alike_but_for_ids(&self, other: &Self) -> bool {
        let pairs = || self.items.iter().zip(&other.items);
        (self.sorted, self.selected, self.items.len()) == (other.sorted, other.selected, other.items.len())
            && pairs().all(|(a, b)| is_close(a.logit, b.logit) && is_close(a.p, b.p))
            && pairs().any(|(a, b)| a.id != b.id)
    }

    pub fn differs_from(&self, other: &Self) -> Option<Aspect> {
        let all = |ours: &[Candidate], theirs: &[Candidate], same: fn(&Candidate, &Candidate) -> bool| {
            ours.len() == theirs.len() && ours.iter().zip(theirs).all(|(a, b)| a.id == b.id && same(a, b))
        };
        Some(if self == other {
            return None;
        } else if self.is_alike_but_for_ids(other) {
            Aspect::Ties
        } else if !all(&self.survivors(), &other.survivors(), |a, b| is_close(a.logit, b.logit)) {
            Aspect::Survivors
        } else if self.pick().map(|item| item.id) != other.pick().map(|item| item.id) {
            Aspect::Pick
        } else if (self.sorted, self.selected) != (other.sorted, other.selected)
            || !all(&self.items, &other.items, |a, b| is_close(a.p, b.p))
        {
            Aspect::Order
        } else {
            Aspect::Rounding
        })
    }

    /// One line that shows the given aspect.
    pub fn summary(&self, aspect: Aspect) -> String {
        const SHOWN: usize = 4;
        let list = |show: fn(&Candidate) -> String| {
            let mut shown: Vec<String> = self.items.iter().take(SHOWN).map(show).collect();
            if self.items.len() > SHOWN {
                shown.push(format!("… {} in all", self.items.len()));
            }
            shown.join(", ")
        };
        match (aspect, self.pick()) {
            (Aspect::Pick, Some(pick)) => format!("picks {}", pick.id),
            (Aspect::Pick, None) => "picks nothing".into(),
            (Aspect::Survivors | Aspect::Ties, _) => {
                format!("logits {}", list(|item| format!("{}: {}", item.id, item.logit)))
            }
            _ => format!(
                "{} p {}",
                if self.sorted { "sorted" } else { "unsorted" },
                list(|item| format!("{}: {:.3}", item.id, item.p.0))
            ),
        }
    }

    /// One line for each candidate in a window that starts just before the first that `other` has otherwise.
    pub fn detail(&self, other: &Self) -> String {
        const SHOWN: usize = 16;
        let alike = self.items.iter().zip(&other.items).take_while(|(ours, theirs)| ours == theirs).count();
        let window = self.items.iter().enumerate().skip(alike.saturating_sub(SHOWN / 2)).take(SHOWN);
        let lines = window.map(|(place, item)| format!("[{place}] id {} logit {} p {}\n", item.id, item.logit, item.p));
        format!("size {} sorted {} selected {}\n", self.items.len(), self.sorted, self.selected)
            + &lines.collect::<String>()
    }
}
