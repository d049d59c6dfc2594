//! The real binary on real llama.cpp trees, which come from the registries and are built into a shared cache.

mod bump;
mod faults;
mod inputs;
mod outcomes;
mod probes;
mod registries;
mod repository;
mod sources;
mod support;
