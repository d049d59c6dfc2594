//! The data behind the page's grids and plots.

use crate::SuiteReport;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// The name of the measurement that holds `LargestErrors`.
pub const LARGEST_ERRORS: &str = "largest errors";
/// Stands for any larger error too, since JSON has no infinity.
pub(crate) const HUGE_ERROR: f64 = 1e30;

/// For each op, the largest error of base and of head in any case, as a multiple of its bound.
/// Cases that both sides get wrong are left out, since they would hide the rest.
pub type LargestErrors = BTreeMap<String, [f64; 2]>;

/// How far one run of a kernel is from the reference.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct RunError {
    pub threads: u32,
    /// The largest error, as a multiple of its bound. Above 1 it is wrong.
    pub of_bound: f64,
}

impl RunError {
    pub fn new(threads: u32, of_bound: f64) -> Self {
        Self { threads, of_bound: of_bound.min(HUGE_ERROR) }
    }
}

/// A matrix of cases. In a large one, a cell stands for many cases.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Grid {
    pub axes: Vec<GridAxis>,
    /// How many cases of each cell show the finding. The last axis runs fastest.
    pub marked: Vec<u64>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct GridAxis {
    /// Absent if the labels speak for themselves.
    pub name: Option<String>,
    pub bands: Vec<Band>,
}

/// One or more values of an axis.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Band {
    pub label: String,
    pub values: u64,
}

impl Grid {
    pub fn cases(&self) -> u64 {
        let length = |axis: &GridAxis| axis.bands.iter().map(|band| band.values).fold(0, u64::saturating_add);
        self.axes.iter().map(length).fold(1, u64::saturating_mul)
    }
}

impl SuiteReport {
    pub fn largest_errors(&self) -> LargestErrors {
        self.measurements.get(LARGEST_ERRORS).and_then(|value| Deserialize::deserialize(value).ok()).unwrap_or_default()
    }
}
