//! A feature that only one side has cannot be compared, so it is a finding. One that head adds breaks nobody.

use crate::Difference;
use pinproof_reports::{Class, Finding, Observation, Signature};
use std::collections::BTreeSet;

/// What such a finding compares. Its case is none of the suite's.
pub const CHECK: &str = "feature";

pub fn findings(suite: &str, offered: &[BTreeSet<String>; 2]) -> Vec<Finding> {
    let finding = |feature: &String| {
        let kinds = offered.each_ref().map(|side| if side.contains(feature) { "has it" } else { "lacks it" });
        let (signature, case) =
            (Signature::new(CHECK, feature, kinds[0], kinds[1]), serde_json::json!({ "feature": feature }));
        let class = if offered[1].contains(feature) { Class::Benign } else { Class::Changed };
        let difference = Difference::new(signature, class, case, kinds.map(|kind| Observation::new(kind, "")));
        super::new_finding(suite, format!("the feature {feature}"), difference)
    };
    offered[0].symmetric_difference(&offered[1]).map(finding).collect()
}
