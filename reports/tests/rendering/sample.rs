//! Evidence to render. The command's own tests use it too.

use pinproof_reports::{Evidence, FORMATS};

/// Evidence that has every part, with `text` in every string.
pub fn full_of(text: &str) -> Evidence {
    let quoted = serde_json::to_string(text).unwrap();
    serde_json::from_str(&include_str!("every-text.json").replace('§', &quoted[1..quoted.len() - 1])).unwrap()
}

pub fn render(format: &str, evidence: &Evidence) -> String {
    (FORMATS.iter().find(|own| own.name == format).unwrap().render)(evidence)
}
