//! The generator of JSON Schemas.

use super::{malformed, pattern, steered};
use pinproof_core::{Choices, Hints};
use serde_json::{Map, Value, json};

const TYPES: &[&str] = &["null", "boolean", "integer", "number", "string", "array", "object"];
/// Plain names, prefixes of each other, names of built-in rules, and names that collide once sanitised.
const NAMES: &[&str] = &[
    "a",
    "b",
    "c",
    "ab",
    "abc",
    "ba",
    "root",
    "string",
    "space",
    "value",
    "char",
    "a-b",
    "a_b",
    "a b",
    "a-kv",
    "a0",
    "A9",
    "zZ",
    "/:@[`{",
    "date",
    "additional",
];
const ODD_TEXTS: &[&str] =
    &["", "\"", "\\", "\n", "\r", "\t", "é", "日本", "😀", "]", "-", "^", "a/b", "\u{7f}", "\u{1}", "*"];
const FORMATS: &[&str] =
    &["date", "time", "date-time", "uuid", "uuid1", "uuid5", "uuid6", "uuid0", "uuid12", "ipv-4", "email"];
const DEEPEST: u32 = 3;

pub fn generate(choices: &mut Choices, hints: &Hints) -> Value {
    let generator = Generator { hints, references: Vec::new() };
    let usual = choices.span(|choices| match choices.weighted(&[690, 95, 28, 7, 5, 5, 110, 60]) {
        0 => generator.schema(choices, 0),
        1 => json!({ "type": "string", "pattern": pattern::generate(choices, hints) }),
        2 => rivals(choices),
        3 => awkward_names(choices),
        4 => generator.wide(choices),
        5 => generator.deep(choices),
        6 => generator.with_references(choices),
        _ => malformed::generate(choices),
    });
    steered::opened(choices, usual)
}

/// Schemas whose branches and references each admit types of their own.
pub fn of_many_types(choices: &mut Choices, hints: &Hints) -> Value {
    fn branch(choices: &mut Choices, depth: u32) -> Value {
        match choices.weighted(&[10, 12, 14, 14, 10, 18, 90 / (1 + 3 * depth)]) {
            1 => json!({ "const": literal(choices) }),
            2 => json!({}),
            3 => json!({ "type": "string" }),
            4 => json!({ "enum": choices.list(1..=3, 50, literal) }),
            5 => json!({ "$ref": "#/$defs/a" }),
            6 if depth < DEEPEST => {
                json!({ choices.pick(&["anyOf", "allOf"]): choices.list(1..=3, 70, |choices| branch(choices, depth + 1)) })
            }
            _ => json!({ "type": choices.pick(TYPES) }),
        }
    }
    // Only here, since narrowing a difference between two conversions of a long chain takes seconds.
    if choices.chance(5) {
        return Generator { hints, references: Vec::new() }.chained(choices);
    }
    let mut root = branch(choices, 0);
    root["$defs"] = json!({ "a": branch(choices, 1) });
    root
}

struct Generator<'a> {
    hints: &'a Hints,
    /// What a `$ref` may point at.
    references: Vec<String>,
}

/// An object from the keywords that have a value.
fn object<const N: usize>(fields: [(&str, Option<Value>); N]) -> Value {
    fields.into_iter().filter_map(|(keyword, value)| Some((keyword, value?))).collect()
}

/// Mostly the type; sometimes the other keywords must imply it.
fn typed(choices: &mut Choices, name: &str) -> Option<Value> {
    (!choices.chance(8)).then(|| name.into())
}

fn name(choices: &mut Choices) -> &'static str {
    match choices.weighted(&[62, 30, 8]) {
        0 => choices.pick(&NAMES[..6]),
        1 => choices.pick(NAMES),
        _ => choices.pick(ODD_TEXTS),
    }
}

fn literal(choices: &mut Choices) -> Value {
    match choices.weighted(&[30, 30, 25, 15]) {
        0 => choices.range(0..=3).into(),
        1 => choices.pick(&NAMES[..4]).into(),
        2 => choices.pick(ODD_TEXTS).into(),
        _ => choices.pick(&[
            json!(null),
            json!(true),
            json!(-1.5),
            json!(1e21),
            json!([]),
            json!([1, "a"]),
            json!({ "a": { "b": 1 } }),
        ]),
    }
}

impl Generator<'_> {
    fn schema(&self, choices: &mut Choices, depth: u32) -> Value {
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
            1 => self.string(choices, depth),
            2 => self.integer(choices),
            3 => object([("type", choices.maybe(20, |choices| choices.pick(TYPES).into())), ("enum", Some(choices.list(1..=4, 60, literal).into()))]),
            4 => json!({ "type": choices.list(1..=3, 60, |choices| choices.pick(TYPES)).into_iter().collect::<std::collections::BTreeSet<_>>() }),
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

    /// Lower and upper limits on a length.
    fn limits(&self, choices: &mut Choices) -> [Option<Value>; 2] {
        let (low, span) = (choices.range(0..=3), choices.range(0..=3));
        let large =
            |choices: &mut Choices| self.hints.threshold(choices, 70_000, &[2000, 2000, 2001, 100, 1000, 4096, 65_536]);
        let (min, max) = match choices.weighted(&[270, 270, 300, 70, 25, 25, 25, 15]) {
            0 => (Some(json!(low)), None),
            1 => (None, Some(json!(span))),
            2 => (Some(json!(low)), Some(json!(low + span))),
            3 => (None, Some(json!(large(choices)))),
            4 => (Some(json!(large(choices))), None),
            5 => (Some(json!(f64::from(low))), None),
            6 => (None, Some(json!(f64::from(span)))),
            _ => (Some(json!(span + 1 + low)), Some(json!(span))),
        };
        [min, max]
    }

    fn string(&self, choices: &mut Choices, depth: u32) -> Value {
        let kind = ("type", typed(choices, "string"));
        match choices.weighted(&[36, 48, 16]) {
            0 => {
                let [min, max] = self.limits(choices);
                object([kind, ("minLength", min), ("maxLength", max)])
            }
            // A mangled pattern can swallow the JSON around it, and would then pass for a fault of its surroundings.
            1 if depth > 0 => object([kind, ("pattern", Some(pattern::plain(choices).into()))]),
            1 => object([kind, ("pattern", Some(pattern::generate(choices, self.hints).into()))]),
            _ => object([kind, ("format", Some(choices.pick(FORMATS).into()))]),
        }
    }

    fn bound(&self, choices: &mut Choices) -> i64 {
        let digits =
            |choices: &mut Choices| choices.list(1..=4, 65, |choices| choices.pick(&[1, 0, 9, 2, 5, 8, 7, 0, 9]));
        let magnitude = choices.span(|choices| match choices.weighted(&[22, 56, 10, 4, 8]) {
            0 => choices.range(0..=12).into(),
            1 => digits(choices).into_iter().fold(0, |number, digit| number * 10 + digit),
            2 => 10i64.pow(choices.range(1..=17)) + choices.pick(&[0, -1, 1]),
            3 => self.hints.threshold(choices, u32::MAX - 1, &[255, 65_535]).into(),
            _ => choices.pick(&[1 << 31, 1 << 32, 1 << 53, i64::MAX - 2]) + choices.pick(&[0, -1, 1]),
        });
        if choices.chance(28) { -magnitude } else { magnitude }
    }

    fn integer(&self, choices: &mut Choices) -> Value {
        let first = self.bound(choices);
        // Near bounds share their leading digits, which is where ranges are split.
        let near = choices.maybe(35, |choices| first.saturating_add(choices.range(1..=40).into()).min(i64::MAX - 2));
        let mut bounds = [first, near.unwrap_or_else(|| self.bound(choices))];
        bounds.sort_unstable();
        let sides = choices.pick(&[[true, false], [false, true], [true, true], [true, true]]);
        let mut schema = json!({ "type": if choices.chance(4) { "number" } else { "integer" } });
        for (side, keywords) in
            [["minimum", "exclusiveMinimum"], ["maximum", "exclusiveMaximum"]].into_iter().enumerate()
        {
            let keyword = keywords[usize::from(choices.chance(25) && bounds[0] + 1 < bounds[1])];
            let fraction =
                choices.maybe(9, |choices| choices.pick(&[0.5, 0.0])).filter(|_| bounds[side].abs() < 1 << 40);
            if sides[side] {
                schema[keyword] =
                    fraction.map_or(json!(bounds[side]), |fraction| json!(bounds[side] as f64 + fraction));
            }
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
        let [min, max] = choices.maybe(65, |choices| self.limits(choices)).unwrap_or_default();
        object([kind, ("items", items), ("minItems", min), ("maxItems", max)])
    }

    fn object(&self, choices: &mut Choices, depth: u32) -> Value {
        let kind = typed(choices, "object");
        let members =
            choices.list(0..=5, 68, |choices| (name(choices), choices.chance(45), self.schema(choices, depth)));
        let required: std::collections::BTreeSet<_> =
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
            2 => self.integer(choices),
            _ => self.schema(choices, depth),
        });
        object([
            ("type", choices.maybe(20, |_| ["object", "string", "integer", "object"][form].into())),
            ("allOf", Some(members.into())),
        ])
    }

    fn with_references(&self, choices: &mut Choices) -> Value {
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

    fn wide(&self, choices: &mut Choices) -> Value {
        let count = self.hints.threshold(choices, 40, &[12, 24]);
        let member = self.schema(choices, DEEPEST);
        match choices.range(0..=2) {
            0 => json!({ "enum": (0..count).map(|place| format!("a{place}")).collect::<Vec<_>>() }),
            1 => {
                json!({ "anyOf": (0..count).map(|place| json!({ "properties": { "a": { "const": place } }, "required": ["a"] })).collect::<Vec<_>>() })
            }
            _ => {
                json!({ "properties": (0..count).map(|place| (format!("p{place}"), member.clone())).collect::<Map<_, _>>() })
            }
        }
    }

    /// References that lead from one to the next, as far as limits on depth lie. A reader that meets the middle of
    /// the chain first has resolved half of it before it starts on the whole.
    fn chained(&self, choices: &mut Choices) -> Value {
        let length = self.hints.threshold(choices, 140, &[126, 127, 128]);
        let link = |place: u32| json!({ "$ref": format!("#/$defs/{place}") });
        let (start, middle) = (link(0), link(length / 2));
        let mut root = choices.pick(&[start.clone(), json!({ "allOf": [middle, start] })]);
        let last = choices.pick(&[json!({ "type": "null" }), json!({ "type": "null" }), middle]);
        let links = (1..length).map(link).chain([last]);
        root["$defs"] = links.enumerate().map(|(place, next)| (place.to_string(), next)).collect();
        root
    }

    fn deep(&self, choices: &mut Choices) -> Value {
        let depth = self.hints.threshold(choices, 50, &[8, 32]);
        (0..depth).fold(json!({ "type": "null" }), |inner, _| json!({ "prefixItems": [inner] }))
    }
}

/// Names that other keys must be told from: empty, or all alike once they are the names of rules.
fn awkward_names(choices: &mut Choices) -> Value {
    let names = choices.pick(&[vec![""], vec!["a-b", "a_b", "a b", "a.b", "a__b"]]);
    let properties: Map<String, Value> =
        names.into_iter().map(|name| (name.into(), json!({ "const": choices.range(0..=2) }))).collect();
    json!({ "properties": properties, "additionalProperties": true })
}

/// Keywords that converters choose between, side by side, and types that must be inferred or intersected.
fn rivals(choices: &mut Choices) -> Value {
    let [plain, number, integer] = ["null", "number", "integer"].map(|name| json!({ "type": name }));
    let object = json!({ "properties": { "a": plain } });
    choices.pick(&[
        json!({ "oneOf": [plain], "anyOf": [number] }),
        json!({ "prefixItems": [plain], "items": number }),
        json!({ "type": "object", "properties": { "b": plain }, "allOf": [object] }),
        json!({ "type": "array", "maxItems": 0 }),
        json!({ "additionalProperties": true }),
        json!({ "additionalProperties": false }),
        json!({ "type": "integer", "minimum": 1, "exclusiveMinimum": 2, "maximum": 9, "exclusiveMaximum": 8 }),
        json!({ "allOf": [number, number] }),
        json!({ "allOf": [number, integer] }),
        json!({ "allOf": [plain, integer] }),
        json!({ "allOf": [{}, integer] }),
        json!({ "allOf": [{ "anyOf": [plain] }, integer] }),
        json!({ "allOf": [{ "type": "integer", "minimum": 1 }, { "type": "integer", "maximum": 1 }] }),
    ])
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
