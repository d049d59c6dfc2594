//! The user's own schemas, tool definitions and grammars.

use super::schema::Instance;
use super::{Case, SchemaCase, Script};
use serde_json::Value;

pub const EXTENSIONS: &[&str] = &["json", "jsonl", "gbnf"];

/// Where the common APIs keep a tool's schema, beside its name.
const TOOL_SCHEMAS: &[&str] = &[
    "parameters",
    "input_schema",
    "inputSchema",
    "outputSchema",
    "parametersJsonSchema",
    "responseJsonSchema",
    "schema",
];
/// What they wrap tools and response formats in.
const WRAPPERS: &[&str] = &[
    "tools",
    "functions",
    "function",
    "function_declarations",
    "functionDeclarations",
    "result",
    "response_format",
    "json_schema",
];
/// An object with one of these is a schema, whatever else it holds.
const SCHEMA_MARKS: &[&str] =
    &["$schema", "properties", "$ref", "$defs", "anyOf", "oneOf", "allOf", "enum", "const", "items"];
/// All that a tool without parameters holds.
const TOOL_FIELDS: &[&str] = &["name", "type", "title", "description", "strict", "annotations", "cache_control"];

pub fn read(extension: &str, content: &[u8]) -> Result<Vec<Case>, String> {
    let (text, _, is_damaged) = encoding_rs::UTF_8.decode(content);
    if is_damaged || text.contains('\0') {
        return Err("not UTF-8 text; save it as UTF-8".into());
    }
    let mut cases = Vec::new();
    if extension == "gbnf" {
        cases.extend((!text.trim().is_empty()).then(|| Case::Gbnf(Script::exploring(text.replace("\r\n", "\n")))));
    } else {
        for document in serde_json::Deserializer::from_str(&text).into_iter::<Value>() {
            collect(&document.map_err(|cause| format!("not JSON: {cause}"))?, &mut cases)?;
        }
    }
    if cases.is_empty() { Err("it holds no schema, tool definition or grammar".into()) } else { Ok(cases) }
}

fn collect(value: &Value, cases: &mut Vec<Case>) -> Result<(), String> {
    if let Value::Array(items) = value {
        return items.iter().filter(|item| item.is_object()).try_for_each(|item| collect(item, cases));
    }
    let fields = |names: &'static [&str]| names.iter().filter_map(|name| value.get(name));
    let schemas: Vec<&Value> =
        fields(TOOL_SCHEMAS).filter(|schema| schema.is_object() || schema.is_boolean()).collect();
    let wrapped: Vec<&Value> = fields(WRAPPERS).filter(|inner| inner.is_object() || inner.is_array()).collect();
    let is_marked = fields(SCHEMA_MARKS).next().is_some();
    let tool = value["name"].as_str().filter(|_| value.get("type").is_none_or(|kind| kind == "function"));
    if !is_marked && (!schemas.is_empty() || !wrapped.is_empty()) {
        cases.extend(schemas.into_iter().map(|schema| with_instances(schema, &value["tests"])));
        wrapped.into_iter().try_for_each(|inner| collect(inner, cases))?;
    } else if let Some(tool) = tool.filter(|_| !is_marked) {
        let unknown = value
            .as_object()
            .into_iter()
            .flatten()
            .find(|(name, inner)| inner.is_object() && !TOOL_FIELDS.contains(&name.as_str()));
        if let Some((name, _)) = unknown {
            return Err(format!(
                "tool `{tool}` has no schema in a known field; if `{name}` is one, call it `parameters`"
            ));
        }
    } else if value.is_object() || value.is_boolean() {
        cases.push(with_instances(value, &Value::Null));
    }
    Ok(())
}

/// `tests` is in the format of the JSON Schema Test Suite. A schema's own `examples` are tried too.
fn with_instances(schema: &Value, tests: &Value) -> Case {
    let tests =
        tests.as_array().into_iter().flatten().filter_map(|test| Some((test.get("data")?, test["valid"].as_bool())));
    let examples = schema["examples"].as_array().into_iter().flatten().map(|example| (example, None));
    let instances = tests.chain(examples).map(|(data, valid)| Instance { text: data.to_string(), valid }).collect();
    Case::Schema(SchemaCase { instances, ..SchemaCase::of(schema.clone()) })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_schema_is_found_in_each_wrapping() {
        let schema = r#"{"type":"object","properties":{"tools":{"type":"null"},"name":{"type":"string"}}}"#;
        for wrapping in [
            "S",
            "[S]",
            r#"[{"name":"f","input_schema":S}, {"name":"takes nothing"}]"#,
            r#"{"result":{"tools":[{"name":"f","inputSchema":S}]}}"#,
            r#"{"model":"m","tools":[{"type":"function","function":{"name":"f","parameters":S}}]}"#,
            r#"{"response_format":{"type":"json_schema","json_schema":{"name":"f","schema":S}}}"#,
        ] {
            let text = wrapping.replace(":S", &format!(":{schema}")).replace("[S]", &format!("[{schema}]"));
            let cases = read("json", if text == "S" { schema } else { &text }.as_bytes());
            assert_eq!(cases, Ok(vec![Case::Schema(SchemaCase::of(schema.parse().unwrap()))]), "{wrapping}");
        }
    }

    #[test]
    fn a_schema_is_never_passed_over_in_silence() {
        let count = |text: &str| read("json", text.as_bytes()).map(|cases| cases.len());
        assert_eq!(count(r#"[{"name":"a","parametersJsonSchema":{}}, {"name":"b","anyOf":[{}]}]"#), Ok(2));
        assert!(
            count(r#"[{"name":"a","parameters":{}}, {"name":"b","arguments":{}}]"#).unwrap_err().contains("tool `b`")
        );
    }

    #[test]
    fn labelled_instances_are_kept() {
        let cases = read("json", br#"[{"schema": true, "tests": [{"data": [1, 2], "valid": true}]}]"#).unwrap();
        let instances = vec![Instance { text: "[1,2]".into(), valid: Some(true) }];
        assert_eq!(cases, [Case::Schema(SchemaCase { instances, ..SchemaCase::of(true.into()) })]);
    }
}
