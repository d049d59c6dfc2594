//! Evidence that an earlier release wrote opens whole.

use pinproof_reports::Evidence;
use serde_json::Value;

fn is_within(old: &Value, new: &Value) -> bool {
    match (old, new) {
        (Value::Object(old), Value::Object(new)) => {
            old.iter().all(|(key, old)| new.get(key).is_some_and(|new| is_within(old, new)))
        }
        (Value::Array(old), Value::Array(new)) => {
            old.len() == new.len() && old.iter().zip(new).all(|(old, new)| is_within(old, new))
        }
        _ => old == new,
    }
}

#[test]
fn every_field_of_the_first_format_is_kept() {
    let text = include_str!("evidence-without-later-fields.json");
    let evidence: Evidence = serde_json::from_str(text).unwrap();
    assert!(is_within(&serde_json::from_str(text).unwrap(), &serde_json::to_value(evidence).unwrap()));
}
