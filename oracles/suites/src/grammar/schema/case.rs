//! A schema case: a schema, and the texts to try under it.

use crate::grammar::quote::quoted;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::fmt;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SchemaCase {
    pub schema: Value,
    /// The one text to compare the grammars on. Without it, texts are searched for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub witness: Option<String>,
    /// Texts that came with the schema.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub instances: Vec<Instance>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Instance {
    pub text: String,
    /// What the instance's author says of it.
    pub valid: Option<bool>,
}

impl SchemaCase {
    pub fn of(schema: Value) -> Self {
        Self { schema, witness: None, instances: Vec::new() }
    }

    pub(super) fn on(schema: Value, witness: String) -> Self {
        Self { witness: Some(witness), ..Self::of(schema) }
    }
}

impl fmt::Display for SchemaCase {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}", pinproof_reports::text::line(&self.schema.to_string(), 200))?;
        self.witness.iter().try_for_each(|witness| write!(formatter, " on {}", quoted(witness)))
    }
}
