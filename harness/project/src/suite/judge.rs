//! Telling two answers of a project's probe apart.

use pinproof_core::probe::{Ending, Reply};
use pinproof_reports::Observation;
use serde_json::Value;

/// One output that differs.
pub struct Contrast {
    /// The field, if the outputs are objects.
    pub field: Option<String>,
    pub kinds: [String; 2],
    pub observations: [Observation; 2],
}

pub fn output_of(reply: &Reply) -> Option<Value> {
    let first_line = reply.payload.split(|byte| *byte == b'\n').next()?;
    serde_json::from_slice(first_line).ok().filter(|_| reply.ending == Ending::Returned)
}

pub fn observe(value: &Value) -> Observation {
    Observation::new(value.to_string(), format!("{value:#}\n"))
}

pub fn describe(ending: &Ending) -> String {
    match ending {
        Ending::Crashed(status) => format!("exits without an answer ({status})"),
        other => other.describe(),
    }
}

pub fn contrasts(replies: &[Reply; 2]) -> Vec<Contrast> {
    let of_values = |field: Option<&String>, [base, head]: [&Value; 2]| Contrast {
        field: field.cloned(),
        kinds: ["returns".into(), format!("returns {}", relation(base, head))],
        observations: [base, head].map(observe),
    };
    match replies.each_ref().map(output_of) {
        [Some(Value::Object(base)), Some(Value::Object(head))] if base.keys().eq(head.keys()) => {
            let unlike = base.iter().zip(head.values()).filter(|((_, base), head)| base != head);
            unlike.map(|((field, base), head)| of_values(Some(field), [base, head])).collect()
        }
        [Some(base), Some(head)] => (base != head).then(|| of_values(None, [&base, &head])).into_iter().collect(),
        _ if replies[0].ending == replies[1].ending => Vec::new(),
        outputs => {
            let kinds = replies.each_ref().map(|reply| describe(&reply.ending));
            let observation = |side: usize| outputs[side].as_ref().map_or(Observation::new(&kinds[side], ""), observe);
            vec![Contrast { field: None, observations: [0, 1].map(observation), kinds }]
        }
    }
}

/// The kind of change, so that a loud one does not hide a quiet one in the same output.
fn relation(base: &Value, head: &Value) -> &'static str {
    let holds_all = |whole: &[Value], part: &[Value]| {
        let mut left: Vec<&Value> = whole.iter().collect();
        part.iter()
            .all(|item| left.iter().position(|other| *other == item).map(|place| left.swap_remove(place)).is_some())
    };
    match (base, head) {
        (Value::Array(base), Value::Array(head)) => match (holds_all(head, base), holds_all(base, head)) {
            (true, true) => "another order",
            (true, false) => "more items",
            (false, true) => "fewer items",
            (false, false) => "other items",
        },
        (Value::Object(_), Value::Object(_)) => "other fields",
        _ if std::mem::discriminant(base) != std::mem::discriminant(head) => "another type",
        _ => "another value",
    }
}
