//! A sampler case. The probe reads these types field by field, so their order is the wire format.

use super::{Misuse, Real};
use borsh::BorshSerialize;
use pinproof_llama::vocabulary::Token;
use pinproof_scratch::is_default;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::collections::BTreeMap;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, BorshSerialize)]
pub struct Case {
    /// Use the vocabulary that has no end-of-turn token.
    #[serde(default, skip_serializing_if = "is_default")]
    pub without_eot: bool,
    /// The id of the first candidate; the others follow it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub first_id: u32,
    pub logits: Logits,
    pub pipeline: Pipeline,
    pub steps: Vec<Step>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, BorshSerialize)]
#[serde(rename_all = "kebab-case")]
pub enum Logits {
    /// The same at every draw.
    Given(Vec<Real>),
    /// New at every draw, and the same again after a reset.
    Seeded { count: u32, shape: Shape, scale: Real, seed: u32 },
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, BorshSerialize)]
#[serde(rename_all = "kebab-case")]
pub enum Shape {
    Normal,
    Equal,
    Ascending,
    Descending,
    Ties,
    Masked,
    Dominant,
    Hostile,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, BorshSerialize)]
#[serde(rename_all = "kebab-case")]
pub enum Pipeline {
    Alone(Stage),
    Chain(Vec<Stage>),
    /// A chain inside a user-written sampler that drops the second accept of a sampled token.
    Wrapped(Vec<Stage>),
    Common(Box<Options>),
    /// A chain attached to a context, whose vocabulary is the candidates. Its first stages run in the compute graph.
    Offloaded {
        device: Device,
        /// The most that one decode samples.
        outputs: u32,
        stages: Vec<Stage>,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, BorshSerialize)]
#[serde(rename_all = "kebab-case")]
pub enum Device {
    /// It supports every op.
    Capable,
    /// The buffers belong to no device.
    Host,
    /// It supports no op.
    Incapable,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, BorshSerialize)]
#[serde(rename_all = "kebab-case")]
pub enum Stage {
    Greedy,
    Dist {
        seed: u32,
    },
    TopK {
        k: i32,
    },
    TopP {
        p: Real,
        min_keep: u32,
    },
    MinP {
        p: Real,
        min_keep: u32,
    },
    Typical {
        p: Real,
        min_keep: u32,
    },
    Temp {
        t: Real,
    },
    TempExt {
        t: Real,
        delta: Real,
        exponent: Real,
    },
    Xtc {
        p: Real,
        threshold: Real,
        min_keep: u32,
        seed: u32,
    },
    TopNSigma {
        n: Real,
    },
    Mirostat {
        seed: u32,
        tau: Real,
        eta: Real,
        m: i32,
    },
    MirostatV2 {
        seed: u32,
        tau: Real,
        eta: Real,
    },
    Penalties {
        last_n: i32,
        repeat: Real,
        frequency: Real,
        presence: Real,
    },
    Dry {
        multiplier: Real,
        base: Real,
        allowed_length: i32,
        last_n: i32,
        breakers: Vec<String>,
    },
    AdaptiveP {
        target: Real,
        decay: Real,
        seed: u32,
    },
    LogitBias(Vec<(i32, Real)>),
    Infill,
    Softmax,
    Grammar(String),
    /// A null pointer, as a failed constructor leaves one.
    Null,
    /// A user-written stage without state or optional callbacks, which reverses the candidates.
    Reverse,
    /// A user-written stage that changes no logit. On a backend, an active one has every callback.
    Observer {
        is_active: bool,
    },
}

/// The parameters of the `common` sampler that differ from its defaults.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, BorshSerialize)]
#[serde(default)]
pub struct Options {
    pub seed: u32,
    /// Numeric fields of `common_params_sampling`, by name.
    #[serde(skip_serializing_if = "is_default")]
    pub set: BTreeMap<String, Real>,
    /// The stage list, one letter a stage.
    #[serde(skip_serializing_if = "is_default")]
    pub samplers: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub logit_bias: Vec<(i32, Real)>,
    #[serde(skip_serializing_if = "is_default")]
    pub grammar: String,
    /// Any trigger makes the grammar lazy.
    #[serde(skip_serializing_if = "is_default")]
    pub triggers: Vec<Trigger>,
    #[serde(skip_serializing_if = "is_default")]
    pub grammar_first: bool,
    /// Text that the template has already put at the start of the grammar's output.
    #[serde(skip_serializing_if = "is_default")]
    pub generation_prompt: String,
    #[serde(skip_serializing_if = "is_default")]
    pub reasoning: Option<Reasoning>,
    #[serde(skip_serializing_if = "is_default")]
    pub from_backend: Option<FromBackend>,
}

/// What samplers on a backend have left in the context, for each output.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, BorshSerialize)]
pub struct FromBackend {
    /// So many of the best candidates, with their logits.
    pub kept: u32,
    pub probabilities: bool,
    /// The rank of the token that they have drawn.
    pub pick: Option<u32>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, BorshSerialize)]
#[serde(rename_all = "kebab-case")]
pub enum Trigger {
    Word(String),
    Pattern(String),
    FullPattern(String),
    Token(Token),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, BorshSerialize)]
pub struct Reasoning {
    pub budget: i32,
    pub start: Token,
    pub end: Token,
    pub forced: Vec<Token>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, BorshSerialize)]
#[serde(rename_all = "kebab-case")]
pub enum Step {
    /// Apply, then accept the pick if there is one.
    Draw,
    /// Apply without accepting.
    Apply,
    /// `llama_sampler_sample`. A wrapped chain then accepts the token again, as its users do.
    Sample,
    /// Tokens of a prompt.
    Accept(Vec<u32>),
    /// Tokens that count as generated, which the `common` sampler tells from a prompt's.
    Emit(Vec<Token>),
    /// Verify a draft, as speculative decoding does.
    Speculate(Vec<u32>),
    Reset,
    /// Go on with a clone, and free the original.
    Clone,
    /// Go on with a new pipeline that the state was copied into.
    Copy,
    /// Take the stage at this index out of the chain.
    Remove(i32),
    /// Read the `common` sampler's defaults.
    Defaults,
    /// Ask which seed is in use.
    Seed,
    /// Holds a step's place in the variants that properties are checked with.
    Wait,
    /// Ask for names, stages and counts, and make the copies that copy nothing.
    Inspect,
    /// It brings its own samplers.
    Misuse(Misuse),
}

impl Case {
    pub fn new(pipeline: Pipeline, logits: Logits, steps: Vec<Step>) -> Self {
        Self { without_eot: false, first_id: 0, logits, pipeline, steps }
    }

    /// The name of the misuse that it ends with.
    pub fn misuse(&self) -> Option<String> {
        if let Some(Step::Misuse(misuse)) = self.steps.last() { Some(variant(misuse).0) } else { None }
    }
}

impl Logits {
    pub fn count(&self) -> usize {
        match self {
            Self::Given(values) => values.len(),
            Self::Seeded { count, .. } => *count as usize,
        }
    }
}

impl Pipeline {
    /// Empty for the `common` sampler, which chooses its own.
    pub fn stages(&self) -> &[Stage] {
        match self {
            Self::Alone(stage) => std::slice::from_ref(stage),
            Self::Chain(stages) | Self::Wrapped(stages) | Self::Offloaded { stages, .. } => stages,
            Self::Common(_) => &[],
        }
    }
}

impl Stage {
    /// The name that llama.cpp gives it.
    pub fn name(&self) -> String {
        variant(self).0
    }

    /// Whether it picks a token.
    pub fn selects(&self) -> bool {
        matches!(
            self,
            Self::Greedy | Self::Dist { .. } | Self::Mirostat { .. } | Self::MirostatV2 { .. } | Self::AdaptiveP { .. }
        )
    }
}

/// An enum value's name and content, as its JSON gives them.
pub(super) fn variant(value: &impl Serialize) -> (String, Value) {
    match serde_json::to_value(value).expect("a case is plain data") {
        Value::Object(fields) => fields.into_iter().next().unwrap_or_default(),
        name => (name.as_str().unwrap_or_default().to_owned(), Value::Null),
    }
}
