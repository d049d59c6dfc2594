//! A model, the options of its context, and a history of calls. `probe/case.h` reads the same layout.

use super::step::Step;
use borsh::BorshSerialize;
use pinproof_llama::models::{Family, Model};
use serde::{Deserialize, Serialize};
use std::fmt::{self, Display, Formatter};

pub const USERS_MODEL: &str = "your model";

/// After its steps, every history decodes one more token in each sequence that holds any.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Case {
    pub model: Subject,
    pub options: Options,
    pub steps: Vec<Step>,
}

/// The model that a history runs on.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged, deny_unknown_fields, expecting = "a tiny model's family, or the size of the user's")]
pub enum Subject {
    Tiny(Model),
    /// That of `--model`. Its size sets the time limit.
    Users {
        mebibytes: u32,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, BorshSerialize)]
#[serde(deny_unknown_fields)]
pub struct Options {
    pub n_ctx: u32,
    pub n_ubatch: u8,
    pub n_seq_max: u8,
    pub kv_unified: bool,
    pub swa_full: bool,
    pub flash_attn: bool,
    pub type_k: CacheType,
    pub type_v: CacheType,
    pub mmap: bool,
    pub mlock: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, BorshSerialize)]
#[serde(rename_all = "lowercase")]
pub enum CacheType {
    F16,
    F32,
    Q8_0,
}

impl Options {
    pub const PLAIN: Self = Self {
        n_ctx: 256,
        n_ubatch: 32,
        n_seq_max: 1,
        kv_unified: true,
        swa_full: false,
        flash_attn: false,
        type_k: CacheType::F16,
        type_v: CacheType::F16,
        mmap: true,
        mlock: false,
    };

    /// Those that are not as in `PLAIN`.
    pub fn settings(&self) -> Vec<String> {
        let [own, plain] = [self, &Self::PLAIN].map(|options| serde_json::json!(options));
        let unusual = own.as_object().into_iter().flatten().filter(|(name, value)| plain[name] != **value);
        unusual.map(|(name, value)| format!("{name}={}", value.to_string().trim_matches('"'))).collect()
    }
}

impl Case {
    /// How far rounding may move logits, as a share of their length. See docs/state.md for the measurements.
    /// The probe widens it if the user's model turns out to be quantised.
    pub fn bound(&self) -> f32 {
        match self.model {
            Subject::Users { .. } => 0.05,
            Subject::Tiny(_) if self.is_quantised() => 0.06,
            Subject::Tiny(_) => 0.01,
        }
    }

    pub fn tiny_model(&self) -> Option<Model> {
        if let Subject::Tiny(model) = self.model { Some(model) } else { None }
    }

    /// A tiny model, in its weights or in its cache.
    pub fn is_quantised(&self) -> bool {
        let has_quantised_cache = [self.options.type_k, self.options.type_v].contains(&CacheType::Q8_0);
        self.tiny_model()
            .is_some_and(|model| model.quantised || (has_quantised_cache && model.family != Family::Recurrent))
    }

    pub fn has(&self, kind: &str) -> bool {
        self.steps.iter().any(|step| step.kind() == kind)
    }

    /// With its steps up to and including this one; `None` is before the first.
    pub fn up_to(&self, step: Option<usize>) -> Self {
        self.with_steps(self.steps.iter().copied().take(step.map_or(0, |step| step + 1)))
    }

    pub fn with_steps(&self, steps: impl IntoIterator<Item = Step>) -> Self {
        Self { steps: steps.into_iter().collect(), ..*self }
    }
}

impl Display for Case {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        let model = self.tiny_model().map_or(USERS_MODEL.into(), |model| {
            format!("{}{}", if model.quantised { "quantised " } else { "" }, model.family.name())
        });
        let steps: Vec<String> = self.steps.iter().map(Step::to_string).collect();
        let steps = if steps.is_empty() { "create a context".into() } else { steps.join("; ") };
        write!(out, "{}: {steps}", [vec![model], self.options.settings()].concat().join(", "))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_case_that_an_earlier_version_stored_still_opens() {
        let steps = serde_json::json!([
            {"shift": {"sequence": 0, "after": 1, "by": -1}},
            {"restore": {"sequence": 1, "fresh": false, "percent": 50}},
        ]);
        let model = serde_json::json!({"family": "plain", "quantised": true});
        let stored = serde_json::json!({"model": model, "options": Options::PLAIN, "steps": steps});
        assert_eq!(
            serde_json::from_value::<Case>(stored).unwrap().to_string(),
            "quantised plain model: shift #0 after its first 1 by -1; restore 50% of it at #1"
        );
    }
}
