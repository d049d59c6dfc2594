//! A case in one line.

use super::case::{Case, Logits, Pipeline, Step, variant};
use serde::Serialize;
use serde_json::Value;
use std::fmt;

/// `top-p(0.5, 1)`.
fn call(value: &impl Serialize) -> String {
    let (name, content) = variant(value);
    let arguments: Vec<&Value> = match &content {
        Value::Null => return name,
        Value::Object(fields) => fields.values().collect(),
        Value::Array(items) if items.len() > 8 => return format!("{name}({} items)", items.len()),
        Value::Array(items) => items.iter().collect(),
        one => vec![one],
    };
    format!("{name}({})", joined(arguments, ToString::to_string))
}

fn joined<T>(items: impl IntoIterator<Item = T>, show: impl Fn(T) -> String) -> String {
    items.into_iter().map(show).collect::<Vec<_>>().join(", ")
}

impl fmt::Display for Case {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let (Some(misuse), 1) = (self.misuse(), self.steps.len()) {
            return write!(formatter, "the misuse {misuse}");
        }
        match &self.pipeline {
            Pipeline::Common(_) if self.steps == [Step::Defaults] => {
                return formatter.write_str("the common sampler's defaults");
            }
            Pipeline::Common(options) => {
                write!(formatter, "common({})", joined(options.settings(), |(name, value)| format!("{name} {value}")))
            }
            Pipeline::Wrapped(stages) => write!(formatter, "wrapped({})", joined(stages, call)),
            Pipeline::Offloaded { device, outputs, stages } => {
                write!(formatter, "offloaded({}; {} device, outputs {outputs})", joined(stages, call), call(device))
            }
            other => formatter.write_str(&joined(other.stages(), call)),
        }?;
        match &self.logits {
            Logits::Given(values) => write!(formatter, " on [{}]", joined(values, ToString::to_string)),
            Logits::Seeded { count, shape, .. } => write!(formatter, " on {count} {} logits", call(shape)),
        }?;
        if self.first_id != 0 {
            write!(formatter, " from id {}", self.first_id)?;
        }
        if self.steps != [Step::Draw] {
            let run = |steps: &[Step]| {
                if steps.len() > 1 { format!("{} x{}", call(&steps[0]), steps.len()) } else { call(&steps[0]) }
            };
            write!(formatter, ": {}", joined(self.steps.chunk_by(PartialEq::eq), run))?;
        }
        Ok(())
    }
}
