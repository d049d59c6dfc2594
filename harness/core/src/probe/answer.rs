//! One line from a project's probe, in a form that is equal for answers that mean the same.

use super::{Ending, Reply};
use serde::Deserialize;
use serde_json::Value;

/// A whole number of this many digits may not fit into 64 bits, and parsing then rounds it.
const LONG_DIGITS: usize = 19;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Answer {
    id: u64,
    #[serde(default, deserialize_with = "present")]
    output: Option<Value>,
    error: Option<String>,
}

/// An output of null is an output.
fn present<'de, D: serde::Deserializer<'de>>(deserializer: D) -> std::result::Result<Option<Value>, D::Error> {
    Value::deserialize(deserializer).map(Some)
}

impl Reply {
    /// Reads the answer with this id, or says what is wrong with the line. `hide` takes this run's paths out of a text.
    pub fn of_line(line: &[u8], expected: u64, hide: impl Fn(&str) -> String) -> std::result::Result<Reply, String> {
        let line = str::from_utf8(line).map_err(|_| "is not UTF-8")?.trim_start_matches('\u{feff}');
        let unreadable = |cause: serde_json::Error| format!("is not an answer ({cause})");
        let answer: Answer = serde_json::from_str(line).map_err(unreadable)?;
        let (ending, payload) = match (answer.output, answer.error) {
            _ if answer.id != expected => return Err(format!("does not have the id {expected}")),
            (Some(mut output), None) => {
                output.sort_all_objects();
                (Ending::Returned, hide(&output.to_string()) + &long_numbers(line).map_err(unreadable)?)
            }
            (None, Some(error)) => (Ending::Threw(hide(&error)), String::new()),
            _ => return Err("needs either `output` or `error`".into()),
        };
        Ok(Reply::new(ending, payload.into()))
    }
}

/// The long numbers as they were written, each on a line of its own, in the order that sorted keys give them.
fn long_numbers(json: &str) -> serde_json::Result<String> {
    let listed = |text: &str| -> String {
        let numbers = text.split(|c: char| !c.is_ascii_digit()).filter(|digits| digits.len() >= LONG_DIGITS);
        numbers.flat_map(|digits| ["\n", digits]).collect()
    };
    if listed(json).is_empty() {
        return Ok(String::new());
    }
    let mut exact: Value = serde_json::from_str(&with_numbers_quoted(json))?;
    exact.sort_all_objects();
    Ok(listed(&exact.to_string()))
}

/// `json` is an object, so no number ends it.
fn with_numbers_quoted(json: &str) -> String {
    let (mut quoted, mut is_in_text, mut is_escaped, mut was_in_number) = (String::new(), false, false, false);
    for c in json.chars() {
        let is_in_number = !is_in_text && (c.is_ascii_digit() || c == '-' || (was_in_number && "+.eE".contains(c)));
        quoted.extend((is_in_number != was_in_number).then_some('"').into_iter().chain([c]));
        is_in_text ^= c == '"' && !is_escaped;
        (is_escaped, was_in_number) = (c == '\\' && !is_escaped, is_in_number);
    }
    quoted
}

#[test]
fn long_numbers_count_in_full_and_the_order_of_keys_does_not() {
    let payload = |output: &str| {
        let line = format!(r#"{{"id":1,"output":{output}}}"#).replace('N', "100000000000000000000");
        Reply::of_line(line.as_bytes(), 1, str::to_owned).unwrap().payload
    };
    assert_eq!(
        payload(r#"{"a":N1,"b":["\"2\\",-1.5e+3,true,N2]}"#),
        payload(r#"{"b":["\"2\\",-1.5e+3,true,N2],"a":N1}"#)
    );
    assert_ne!(payload(r#"{"a":N1,"b":N2}"#), payload(r#"{"b":N1,"a":N2}"#));
    assert_ne!(payload("[N1,N2]"), payload("[N2,N1]"));
}
