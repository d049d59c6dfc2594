//! What examining a case gives: its differences, and the id of the finding that each belongs to.

use crate::digest;
use crate::probe::Ending;
use pinproof_reports::{Class, Observation, Signature};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use sha2::{Digest, Sha256};
use std::borrow::Cow;

/// One way in which the sides differ, or break a reference together.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Difference<Case> {
    pub signature: Signature,
    pub class: Class,
    /// The part of the examined case that shows it. Examining this must show it again.
    pub case: Case,
    pub base: Observation,
    pub head: Observation,
    /// Digests of what the sides gave, and where. An acceptance covers the difference only if the
    /// accepted sides give all of these too.
    pub results: Vec<u64>,
}

impl<Case> Difference<Case> {
    /// A difference whose results are told in full by its two summaries.
    pub fn new(signature: Signature, class: Class, case: Case, [base, head]: [Observation; 2]) -> Self {
        Self { results: vec![digest(&(&signature, &base.summary, &head.summary))], signature, class, case, base, head }
    }

    pub(crate) fn is_hang(&self) -> bool {
        [&self.signature.base, &self.signature.head].contains(&&Ending::Exhausted.describe())
    }

    pub fn map_case<Other>(self, map: impl FnOnce(Case) -> Other) -> Difference<Other> {
        let Self { signature, class, case, base, head, results } = self;
        Difference { signature, class, case: map(case), base, head, results }
    }
}

pub struct Examination<Case> {
    pub differences: Vec<Difference<Case>>,
    /// False when a limit kept the sides from being compared.
    pub compared: bool,
    /// Neither side could use the case at all, which its author will want to know.
    pub is_refused: bool,
    /// Added to the suite's counts in the evidence.
    pub counts: Vec<(Cow<'static, str>, u64)>,
    /// Put into the evidence under its name, for a standing case.
    pub measurement: Option<(String, Value)>,
    /// The largest error of base and of head, as a multiple of its bound. The evidence keeps each kind's largest.
    pub errors: Option<[f64; 2]>,
}

impl<Case> Examination<Case> {
    pub fn of(differences: Vec<Difference<Case>>) -> Self {
        Self { differences, compared: true, is_refused: false, counts: Vec::new(), measurement: None, errors: None }
    }

    pub fn not_compared() -> Self {
        Self { compared: false, ..Self::of(Vec::new()) }
    }

    /// Whether the sides differ, as opposed to being wrong together.
    pub fn sides_differ(&self) -> bool {
        self.differences.iter().any(|difference| difference.class != Class::Preexisting)
    }
}

/// The id hashes the signature and never the case, so it survives a new seed or revision.
pub fn finding_id(suite: &str, signature: &Signature) -> String {
    let Signature { check, site, base, head } = signature;
    format!("{suite}-{}", hex::encode(&Sha256::digest([suite, check, site, base, head].join("\0"))[..4]))
}
