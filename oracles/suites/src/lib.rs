//! The built-in suites. Each folder holds one suite's case, generator, references, judge and probe.

pub mod abi;
pub mod grammar;
pub mod kernels;
pub mod loader;
pub mod naming;
pub mod pins;
pub mod runtime;
pub mod sampler;
pub mod slots;
pub mod state;

use pinproof_core::{Check, Inspection};
use pinproof_project::config::{Pin, Script};
use pinproof_project::suite::Domain;

pub static ALL: &[&dyn Check] = &[
    &grammar::Grammar,
    &sampler::Sampler,
    &kernels::Kernels,
    &loader::Loader,
    &state::State,
    &slots::Slots,
    &runtime::Runtime,
];

/// The inputs and judge of a suite that is built in but for its probe, if a project's suite has such a name.
pub fn domain_of(script: &Script) -> pinproof_scratch::Result<Option<Box<dyn Domain>>> {
    Ok(if script.name == naming::NAME { Some(Box::new(naming::Naming::new(script)?)) } else { None })
}

/// The checks that generate no cases, for a project with these pins.
pub fn inspections(declared: &[Pin]) -> Vec<Box<dyn Inspection>> {
    vec![Box::new(pins::Pins { declared: declared.to_vec() }), Box::new(abi::Abi)]
}
