//! Telling two answers of a project's probe apart.

use pinproof_core::probe::{Ending, Reply};
use pinproof_reports::Observation;
use serde_json::Value;
use std::collections::HashMap;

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
    match (base, head) {
        (Value::Array(base), Value::Array(head)) => relation_of_lists(base, head),
        (Value::Object(_), Value::Object(_)) => "other fields",
        _ if std::mem::discriminant(base) != std::mem::discriminant(head) => "another type",
        _ => "another value",
    }
}

fn relation_of_lists(base: &[Value], head: &[Value]) -> &'static str {
    let mut gains = HashMap::<&Value, isize>::new();
    base.iter().for_each(|item| *gains.entry(item).or_default() -= 1);
    head.iter().for_each(|item| *gains.entry(item).or_default() += 1);
    match (gains.values().any(|gain| *gain > 0), gains.values().any(|gain| *gain < 0)) {
        (false, false) => "another order",
        (true, false) => "more items",
        (false, true) => "fewer items",
        (true, true) => "other items",
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A text in capitals is an exception.
    fn told(sides: [&str; 2]) -> Vec<String> {
        let reply = |text: &str| match text {
            "EXIT" => Reply::new(Ending::Crashed("3".into()), "1".into()),
            _ if text.starts_with(char::is_uppercase) => Reply::new(Ending::Threw(text.into()), Vec::new()),
            _ => Reply::new(Ending::Returned, format!("{text}\n12345678901234567890").into()),
        };
        let line = |Contrast { field, kinds, observations: [base, head] }: Contrast| {
            format!("{}: {} | {} | {}", field.unwrap_or_default(), kinds[1], base.summary, head.summary)
        };
        contrasts(&sides.map(reply)).into_iter().map(line).collect()
    }

    #[test]
    fn equal_answers_have_no_contrast() {
        for answer in ["1", "{\"a\":1}", "E", "EXIT"] {
            assert_eq!(told([answer; 2]), [""; 0]);
        }
    }

    #[test]
    fn each_kind_of_change_is_named() {
        for (sides, expected) in [
            (["1", "2"], ": returns another value | 1 | 2"),
            (["1", "null"], ": returns another type | 1 | null"),
            (["[1,2]", "[2,1]"], ": returns another order | [1,2] | [2,1]"),
            (["[1]", "[1,1]"], ": returns more items | [1] | [1,1]"),
            (["[1,2]", "[2]"], ": returns fewer items | [1,2] | [2]"),
            (["[1]", "[2]"], ": returns other items | [1] | [2]"),
            (["{\"a\":1}", "{\"b\":1}"], ": returns other fields | {\"a\":1} | {\"b\":1}"),
            (["{\"a\":1,\"b\":[]}", "{\"a\":1,\"b\":[1]}"], "b: returns more items | [] | [1]"),
            (["1", "E"], ": throws E | 1 | throws E"),
            (["E", "EXIT"], ": exits without an answer (3) | throws E | exits without an answer (3)"),
        ] {
            assert_eq!(told(sides), [expected]);
        }
    }
}
