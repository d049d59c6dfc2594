//! The built-in suites. Each folder holds one suite's case, generator, references, judge and probe.

pub mod grammar;
pub mod kernels;
pub mod sampler;

use pinproof_core::Check;

pub static ALL: &[&dyn Check] = &[&grammar::Grammar, &sampler::Sampler, &kernels::Kernels];
