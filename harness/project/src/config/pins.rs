//! The `[pin.NAME]` tables: where a project names its revision of the subject.

use serde::Deserialize;

/// One pin, as it is written.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Written {}

#[derive(Clone, PartialEq, serde::Serialize)]
pub struct Pin {
    pub name: String,
}

impl Pin {
    pub(super) fn read(name: String, _written: Written, _text: &super::Text, _place: usize) -> crate::Result<Self> {
        Ok(Self { name })
    }
}
