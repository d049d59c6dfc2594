//! Calls that break a rule of the interface. Stopping at one is no fault, but both sides must end alike.

use borsh::BorshSerialize;
use serde::{Deserialize, Serialize};

/// A count is that of `llama_perf_sampler`. To attach is to call `backend_init`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, BorshSerialize)]
#[serde(rename_all = "kebab-case")]
pub enum Misuse {
    SampleWithoutAPick,
    PickPastTheEnd,
    SampleWithoutLogits,
    StageWithoutApply,
    ChainedStageWithoutApply,
    StateWithoutClone,
    CountOfNull,
    CountOfAStage,
    CountResetOfNull,
    CountResetOfAStage,
    CopyToAnotherType,
    CopyToALongerChain,
    AttachAStageTwice,
    AttachAChainTwice,
    GraphBeforeAttaching,
    DistInputsBeforeAGraph,
    PenaltyInputsBeforeAGraph,
    BiasBelowTheVocabulary,
    BiasPastTheVocabulary,
}

impl Misuse {
    pub const ALL: &[Self] = &[
        Self::SampleWithoutAPick,
        Self::PickPastTheEnd,
        Self::SampleWithoutLogits,
        Self::StageWithoutApply,
        Self::ChainedStageWithoutApply,
        Self::StateWithoutClone,
        Self::CountOfNull,
        Self::CountOfAStage,
        Self::CountResetOfNull,
        Self::CountResetOfAStage,
        Self::CopyToAnotherType,
        Self::CopyToALongerChain,
        Self::AttachAStageTwice,
        Self::AttachAChainTwice,
        Self::GraphBeforeAttaching,
        Self::DistInputsBeforeAGraph,
        Self::PenaltyInputsBeforeAGraph,
        Self::BiasBelowTheVocabulary,
        Self::BiasPastTheVocabulary,
    ];

    /// The feature that it takes.
    pub(super) fn feature(self) -> Option<&'static str> {
        match self {
            Self::SampleWithoutAPick | Self::PickPastTheEnd | Self::SampleWithoutLogits => Some("sample"),
            Self::CopyToAnotherType | Self::CopyToALongerChain => Some("copy"),
            Self::AttachAStageTwice
            | Self::AttachAChainTwice
            | Self::GraphBeforeAttaching
            | Self::DistInputsBeforeAGraph
            | Self::PenaltyInputsBeforeAGraph
            | Self::BiasBelowTheVocabulary
            | Self::BiasPastTheVocabulary => Some("backend-sampling"),
            _ => None,
        }
    }
}
