//! The real binary on real llama.cpp trees, which come from the registries and are built into a shared cache.

mod abi;
mod action;
mod bump;
mod faults;
mod fork;
mod guards;
mod inputs;
mod kernels;
mod loader;
mod mutate;
mod naming;
mod outcomes;
mod pins;
mod platforms;
mod probes;
mod project;
mod project_mistakes;
mod registries;
mod reports;
mod repository;
mod sources;
mod support;
