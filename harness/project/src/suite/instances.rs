//! Generating the instances of a JSON Schema.

use jsonschema::Validator;
use pinproof_core::{Choices, Hints};
use serde_json::{Map, Value, json};

/// Keywords such as `pattern` and `not` are met only by drawing again.
const ATTEMPTS: usize = 30;
const MAX_DEPTH: u32 = 6;
const MAX_LENGTH: u64 = 10_000;
const CHARACTERS: &[char] = &[
    'a', 'b', 'z', 'A', 'Z', '0', '1', '9', ' ', '-', '_', '.', '/', ',', ':', '+', '\\', '"', '\'', '\t', '\n', 'é',
    'ß', '中', '😀',
];
const TYPES: [&str; 7] = ["null", "boolean", "integer", "number", "string", "array", "object"];
const ROUND_NUMBERS: &[f64] = &[10.0, 100.0, 256.0, 1000.0, 1024.0, 65_536.0, 1e6, 2_147_483_648.0, 4_294_967_296.0];

pub struct Instances {
    schema: Value,
    validator: Validator,
    /// A valid instance, for choices that lead to none.
    fallback: Value,
}

impl Instances {
    pub fn new(schema: Value) -> Result<Self, String> {
        let validator = jsonschema::validator_for(&schema).map_err(|cause| format!("not a JSON Schema: {cause}"))?;
        let mut instances = Self { schema, validator, fallback: Value::Null };
        let samples: Vec<Value> =
            (0..20).filter_map(|index| instances.attempt(&mut Choices::seeded(0, index), &Hints::default())).collect();
        match samples.first().filter(|_| samples.len() >= 10) {
            Some(first) => instances.fallback = first.clone(),
            None => return Err("random values seldom satisfy this schema; give `examples` beside each `pattern`, `not` or `multipleOf`".into()),
        }
        Ok(instances)
    }

    pub fn generate(&self, choices: &mut Choices, hints: &Hints) -> Value {
        self.attempt(choices, hints).unwrap_or_else(|| self.fallback.clone())
    }

    fn attempt(&self, choices: &mut Choices, hints: &Hints) -> Option<Value> {
        let mut drawer = Drawer { root: &self.schema, hints, room: 0 };
        let mut draw = |_| {
            drawer.room = MAX_LENGTH;
            choices.span(|choices| drawer.value(&self.schema, choices, 0))
        };
        (0..ATTEMPTS).map(&mut draw).find(|value| self.validator.is_valid(value))
    }
}

struct Drawer<'a> {
    root: &'a Value,
    hints: &'a Hints,
    /// How many more values the instance may hold.
    room: u64,
}

impl Drawer<'_> {
    fn value(&mut self, schema: &Value, choices: &mut Choices, depth: u32) -> Value {
        self.room = self.room.saturating_sub(1);
        if depth > 4 * MAX_DEPTH || self.room == 0 {
            return Value::Null;
        }
        let list = |keyword: &str| schema[keyword].as_array().filter(|items| !items.is_empty());
        let target = schema["$ref"].as_str().and_then(|path| self.root.pointer(path.strip_prefix('#')?));
        let branch = list("anyOf").or(list("oneOf")).map(|branches| choices.pick(branches));
        let parts: Vec<&Value> = target.into_iter().chain(&branch).chain(list("allOf").into_iter().flatten()).collect();
        if !parts.is_empty() {
            return self.value(&merged(schema, &parts), choices, depth);
        }
        if let Some(value) = schema.get("const") {
            return value.clone();
        }
        if let Some(values) = list("enum") {
            return choices.pick(values);
        }
        let example = list("examples").and_then(|examples| choices.maybe(60, |choices| choices.pick(examples)));
        let types: Vec<&str> = match &schema["type"] {
            Value::String(name) => vec![name],
            Value::Array(names) if !names.is_empty() => names.iter().filter_map(Value::as_str).collect(),
            _ if schema.get("properties").is_some() => vec!["object"],
            _ => TYPES[..if depth < 3 { 7 } else { 5 }].into(),
        };
        match (example, choices.pick(&types)) {
            (Some(Value::String(text)), _) => varied(text, choices).into(),
            (Some(example), _) => example,
            (None, "boolean") => choices.chance(50).into(),
            (None, kind @ ("integer" | "number")) => self.number(schema, kind == "integer", choices),
            (None, "string") => {
                let length = self.length(schema, ["minLength", "maxLength"], 10, choices);
                (0..length).map(|_| choices.pick(CHARACTERS)).collect::<String>().into()
            }
            (None, "array") => {
                let length =
                    self.length(schema, ["minItems", "maxItems"], if depth < MAX_DEPTH { 4 } else { 0 }, choices);
                let item = |place: usize| schema["prefixItems"].get(place).unwrap_or(&schema["items"]);
                (0..length).map(|place| choices.span(|choices| self.value(item(place), choices, depth + 1))).collect()
            }
            (None, "object") => self.object(schema, choices, depth),
            _ => Value::Null,
        }
    }

    fn object(&mut self, schema: &Value, choices: &mut Choices, depth: u32) -> Value {
        let mut fields = Map::new();
        let required: Vec<&str> =
            schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str).collect();
        let declared = schema["properties"].as_object().into_iter().flat_map(Map::keys).map(String::as_str);
        for name in declared.chain(required.iter().copied().filter(|name| schema["properties"].get(name).is_none())) {
            let mut draw = |choices: &mut Choices| self.value(&schema["properties"][name], choices, depth + 1);
            let value = if required.contains(&name) {
                Some(choices.span(draw))
            } else {
                choices.maybe(if depth < MAX_DEPTH { 60 } else { 0 }, &mut draw)
            };
            fields.extend(value.map(|value| (name.to_owned(), value)));
        }
        let others = &schema["additionalProperties"];
        if (others.is_object() || schema.get("properties").is_none()) && depth < MAX_DEPTH {
            let extra =
                |choices: &mut Choices| (choices.pick(CHARACTERS).to_string(), self.value(others, choices, depth + 1));
            fields.extend(choices.list(0..=4, 55, extra));
        }
        fields.into()
    }

    fn length(&self, schema: &Value, [least, most]: [&str; 2], usual: u32, choices: &mut Choices) -> usize {
        let bound = |keyword: &str| schema[keyword].as_u64().map(|bound| bound.min(MAX_LENGTH) as u32);
        let least = bound(least).unwrap_or(0);
        let most = bound(most).unwrap_or(least + 30 * usual).max(least);
        let near_bound = |choices: &mut Choices| self.hints.threshold(choices, most, &[least, most.min(least + 100)]);
        choices.shaped(least..=most, |choices| {
            if choices.chance(12) { near_bound(choices) } else { least + choices.range(0..=usual) }
        }) as usize
    }

    /// Small, round, from the changed lines, at a bound, or anywhere; and often one beside that.
    fn number(&self, schema: &Value, is_whole: bool, choices: &mut Choices) -> Value {
        let bound = |keywords: [&str; 2]| keywords.into_iter().find_map(|keyword| schema[keyword].as_f64());
        let (least, most) = (bound(["minimum", "exclusiveMinimum"]), bound(["maximum", "exclusiveMaximum"]));
        let low = least.unwrap_or(most.map_or(-1e6, |most| most.min(0.0) - 1e6));
        let high = most.unwrap_or(low.max(0.0) + 1e6);
        let size = match choices.weighted(&[25, 15, 25, 10, 25]) {
            0 => f64::from(choices.range(0..=20)),
            1 => choices.pick(ROUND_NUMBERS),
            2 => self.hints.constant(choices, |_| true).unwrap_or(0.0),
            3 => choices.pick(&[low, high]),
            _ => (low + (high - low) * (f64::from(choices.range(0..=1_000_000)) / 1e6).powi(choices.pick(&[1, 3])))
                .round(),
        };
        let sign = if low < 0.0 && choices.chance(20) { -1.0 } else { 1.0 };
        let fraction = if is_whole { 0.0 } else { choices.pick(&[0.0, 0.0, 0.5, 0.1, 0.25, 0.999]) };
        let value = sign * size + choices.pick(&[0.0, 0.0, 1.0, -1.0]) + fraction;
        let value = schema["multipleOf"].as_f64().map_or(value, |step| (value / step).round() * step);
        let value = value.max(least.unwrap_or(f64::MIN)).min(most.unwrap_or(f64::MAX));
        if is_whole { json!(value.round() as i64) } else { json!(value) }
    }
}

/// An example with up to three characters changed.
fn varied(example: String, choices: &mut Choices) -> String {
    let mut characters: Vec<char> = example.chars().collect();
    choices.list(0..=3, 55, |choices| {
        let place = choices.range(0..=characters.len() as u32) as usize;
        let end = characters.len().min(place + usize::from(choices.chance(60)));
        characters.splice(place..end, choices.maybe(70, |choices| choices.pick(CHARACTERS)));
    });
    characters.into_iter().collect()
}

/// A schema's own keywords with those of its parts. Where they clash, validation has the last word.
fn merged(schema: &Value, parts: &[&Value]) -> Value {
    let mut keywords = schema.as_object().cloned().unwrap_or_default();
    keywords.retain(|keyword, _| !["$ref", "anyOf", "oneOf", "allOf", "$defs", "definitions"].contains(&&**keyword));
    for (keyword, value) in parts.iter().filter_map(|part| part.as_object()).flatten() {
        match (keywords.get_mut(keyword), value) {
            (Some(Value::Object(own)), Value::Object(more)) if keyword == "properties" => own.extend(more.clone()),
            (Some(Value::Array(own)), Value::Array(more)) if keyword == "required" => own.extend(more.clone()),
            _ => _ = keywords.insert(keyword.clone(), value.clone()),
        }
    }
    keywords.into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn instances_are_valid_and_reach_bounds_and_changed_constants() {
        let schema = json!({
            "$defs": { "tree": { "type": "object", "properties": { "below": { "type": "array", "items": { "$ref": "#/$defs/tree" } } } } },
            "properties": {
                "n": { "type": "integer", "exclusiveMinimum": -5, "maximum": 5000 },
                "id": { "type": "string", "pattern": "^v\\d", "examples": ["v1.2"] },
                "either": { "oneOf": [{ "const": 1 }, { "type": "string", "minLength": 12 }] },
                "tree": { "$ref": "#/$defs/tree" }
            },
            "required": ["n", "id"]
        });
        let (instances, hints) = (Instances::new(schema).unwrap(), Hints::new(Default::default(), &[777.0]));
        let all: Vec<Value> =
            (0..1000).map(|index| instances.generate(&mut Choices::seeded(1, index), &hints)).collect();
        assert!(all.iter().all(|value| instances.validator.is_valid(value)));
        assert!([-4, 776, 777, 778, 5000].iter().all(|n| all.iter().any(|value| value["n"] == *n)));
        assert!(all.iter().any(|value| value["tree"]["below"][0]["below"][0].is_object() && value["id"] != "v1.2"));
    }

    #[test]
    fn a_schema_that_chance_cannot_satisfy_is_refused() {
        assert!(
            Instances::new(json!({ "type": "string", "pattern": "^[0-9a-f]{40}$" }))
                .err()
                .unwrap()
                .contains("`examples`")
        );
    }
}
