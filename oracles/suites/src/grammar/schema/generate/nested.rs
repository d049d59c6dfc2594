//! Schemas that hold other schemas: arrays, objects, combinations and references.

use super::scalars::{integer, limits, string};
use super::words::{NAMES, TYPES, literal, name, object, typed};
use pinproof_core::{Choices, Hints};
use serde_json::{Map, Value, json};
use std::collections::BTreeSet;

pub const DEEPEST: u32 = 3;

pub struct Generator<'a> {
    hints: &'a Hints,
    /// What a `$ref` may point at.
    references: Vec<String>,
}

impl<'a> Generator<'a> {
    pub fn new(hints: &'a Hints) -> Self {
        Self { hints, references: Vec::new() }
    }

    pub fn schema(&self, choices: &mut Choices, depth: u32) -> Value {
        let nesting = 12 / (1 + depth);
        let weights = [
            14 + 41 * depth.min(1),
            52,
            64,
            14,
            7,
            18,
            3 * nesting,
            5 * nesting,
            nesting + nesting / 2,
            2 * nesting,
            6,
        ];
        let mut schema = choices.span(|choices| match choices.weighted(&weights) {
            _ if !self.references.is_empty() && depth > 0 && choices.chance(45) => json!({ "$ref": choices.pick(&self.references) }),
            1 => string(choices, self.hints, depth),
            2 => integer(choices, self.hints),
            3 => object([("type", choices.maybe(20, |choices| choices.pick(TYPES).into())), ("enum", Some(choices.list(1..=4, 60, literal).into()))]),
            4 => json!({ "type": choices.list(1..=3, 60, |choices| choices.pick(TYPES)).into_iter().collect::<BTreeSet<_>>() }),
            5 if choices.chance(45) => choices.pick(&[json!({}), json!({ "description": "a" })]),
            5 => json!({ "const": literal(choices) }),
            6 if depth < DEEPEST => self.array(choices, depth + 1),
            7 if depth < DEEPEST => self.object(choices, depth + 1),
            8 if depth < DEEPEST => json!({ choices.pick(&["anyOf", "oneOf"]): choices.list(1..=5, 55, |choices| self.schema(choices, depth + 1)) }),
            9 if depth < DEEPEST => self.all_of(choices, depth + 1),
            10 => unsupported(choices),
            _ => json!({ "type": choices.pick(TYPES) }),
        });
        if let Some(kind) =
            schema.get_mut("type").filter(|kind| kind.is_string() && *kind != "null" && choices.chance(4))
        {
            *kind = json!([kind, "null"]);
        }
        schema
    }

    fn array(&self, choices: &mut Choices, depth: u32) -> Value {
        let kind = ("type", typed(choices, "array"));
        if choices.chance(22) {
            let keyword = choices.pick(&["prefixItems", "items"]);
            return object([
                kind,
                (keyword, Some(choices.list(1..=3, 60, |choices| self.schema(choices, depth)).into())),
            ]);
        }
        let items = (!choices.chance(16)).then(|| self.schema(choices, depth));
        let [min, max] = choices.maybe(65, |choices| limits(choices, self.hints)).unwrap_or_default();
        object([kind, ("items", items), ("minItems", min), ("maxItems", max)])
    }

    fn object(&self, choices: &mut Choices, depth: u32) -> Value {
        let kind = typed(choices, "object");
        let members =
            choices.list(0..=5, 68, |choices| (name(choices), choices.chance(45), self.schema(choices, depth)));
        let required: BTreeSet<_> =
            members.iter().filter(|(_, is_required, _)| *is_required).map(|(name, ..)| *name).collect();
        let properties: Map<String, Value> =
            members.into_iter().map(|(name, _, schema)| (name.to_owned(), schema)).collect();
        let additional = choices.maybe(40, |choices| match choices.weighted(&[35, 30, 35]) {
            0 => json!(true),
            1 => json!(false),
            _ => self.schema(choices, depth),
        });
        object([
            ("type", kind),
            ("properties", (!properties.is_empty() || choices.chance(40)).then(|| properties.into())),
            ("required", (!required.is_empty()).then(|| json!(required))),
            ("additionalProperties", additional),
        ])
    }

    fn all_of(&self, choices: &mut Choices, depth: u32) -> Value {
        let form = choices.weighted(&[40, 22, 18, 20]);
        let members = choices.list(1..=3, 60, |choices| match form {
            _ if !self.references.is_empty() && choices.chance(40) => json!({ "$ref": choices.pick(&self.references) }),
            0 if choices.chance(25) => {
                json!({ "anyOf": choices.list(1..=2, 50, |choices| self.object(choices, DEEPEST)) })
            }
            0 => self.object(choices, depth.max(DEEPEST - 1)),
            1 => json!({ "enum": choices.list(1..=3, 65, |choices| choices.pick(&NAMES[..3])) }),
            2 => integer(choices, self.hints),
            _ => self.schema(choices, depth),
        });
        object([
            ("type", choices.maybe(20, |_| ["object", "string", "integer", "object"][form].into())),
            ("allOf", Some(members.into())),
        ])
    }

    pub fn with_references(&self, choices: &mut Choices) -> Value {
        let keyword = choices.pick(&["$defs", "definitions"]);
        let names = choices.list(1..=3, 50, |choices| choices.pick(&["a", "b", "string", "a_b", "a-b"]));
        let mut references: Vec<String> = names.iter().map(|name| format!("#/{keyword}/{name}")).collect();
        let mut definitions = Map::new();
        for (place, name) in names.into_iter().enumerate() {
            // Mostly the later definitions, so that recursion is the exception.
            let reach = if choices.chance(20) { 0 } else { place + 1 };
            let generator = Generator { references: references[reach..].to_vec(), ..*self };
            definitions.insert(name.into(), generator.schema(choices, 1));
        }
        if let Some(odd) = choices.maybe(35, |choices| {
            choices.pick(&["/inner/properties/a", "/inner/anyOf/1", "/inner/anyOf/0", "/inner/anyOf/2"])
        }) {
            let inner =
                json!({ "properties": { "a": { "type": "boolean" } }, "anyOf": [{ "type": "null" }, { "const": 1 }] });
            definitions.insert("inner".into(), inner);
            references.push(format!("#/{keyword}{odd}"));
        }
        references.extend(choices.maybe(4, |_| "#".into()));
        let generator = Generator { references, ..*self };
        let mut root = match choices.weighted(&[15, 50, 15, 20]) {
            0 => json!({ "$ref": choices.pick(&generator.references) }),
            1 => generator.object(choices, 1),
            2 => generator.array(choices, 1),
            _ => generator.all_of(choices, 1),
        };
        root[keyword] = definitions.into();
        root
    }
}

/// Valid schemas that converters have had no rule for.
fn unsupported(choices: &mut Choices) -> Value {
    choices.pick(&[
        json!({ "type": "integer", "multipleOf": 2 }),
        json!({ "type": "array", "items": { "type": "null" }, "uniqueItems": true }),
        json!({ "type": "object", "required": ["a"] }),
        json!({ "type": "object", "minProperties": 1 }),
        json!({ "not": { "type": "null" } }),
        json!({ "minimum": 1 }),
        json!({ "type": "array", "items": true }),
        json!({ "properties": { "a": false } }),
    ])
}
