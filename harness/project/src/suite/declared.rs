//! The inputs that pinproof.toml declares: a matrix, files, and a JSON Schema.

use super::instances::Instances;
use super::{Axis, Choice, Domain, Matrix};
use crate::config::{Script, Text};
use crate::{Result, decode};
use pinproof_core::probe::FIXTURE_KEY;
use pinproof_core::{Choices, Hints};
use pinproof_scratch::fixture::{Fixture, Inside};
use pinproof_scratch::{Cache, Kind};
use serde::Deserialize;
use serde_json::{Value, json};
use std::collections::BTreeMap;

const MAX_MATRIX_CASES: u64 = 20_000_000;
const USUAL_GENERATED_CASES: u64 = 2000;

pub struct Declared {
    matrices: Vec<Matrix>,
    instances: Option<Instances>,
}

impl Declared {
    pub fn new(script: &Script, cache: &Cache) -> Result<Self> {
        let definition = &script.definition;
        if let Some(key) =
            definition.builders.as_ref().map(|_| "builders").or(definition.loader.as_ref().map(|_| "loader"))
        {
            return Err(
                script.mistake(key, format!("`{key}` is only for the suite `naming`; remove it, or call the suite so"))
            );
        }
        let mut matrices = Vec::new();
        if let Some(axes) = definition.matrix.as_ref().filter(|axes| !axes.is_empty()) {
            matrices.push(Matrix(
                axes.iter().map(|(name, values)| axis(script, name, values, cache)).collect::<Result<_>>()?,
            ));
        }
        if matrices.iter().any(|matrix| matrix.size() > MAX_MATRIX_CASES) {
            return Err(script.mistake(
                "matrix",
                format!("the matrix has over {MAX_MATRIX_CASES} cases; sample it with a `schema` of enums"),
            ));
        }
        matrices.extend(definition.files.as_ref().map(|path| files(script, path, cache)).transpose()?);
        let instances = definition.schema.as_ref().map(|schema| instances(script, schema, cache)).transpose()?;
        if matrices.is_empty() && instances.is_none() {
            return Err(script.mistake("", "this suite has no inputs; add a `matrix`, a `schema` or `files`"));
        }
        Ok(Self { matrices, instances })
    }
}

impl Domain for Declared {
    fn matrices(&self) -> &[Matrix] {
        &self.matrices
    }

    fn default_cases(&self) -> u64 {
        self.instances.as_ref().map_or(0, |_| USUAL_GENERATED_CASES)
    }

    fn generate(&self, choices: &mut Choices, hints: &Hints) -> Value {
        self.instances.as_ref().map_or(Value::Null, |instances| instances.generate(choices, hints))
    }
}

fn axis(script: &Script, name: &str, values: &Value, cache: &Cache) -> Result<Axis> {
    let mistake = |message: &str| script.mistake(&format!("{name} "), format!("the axis `{name}` {message}"));
    let named = |fixtures: BTreeMap<String, Fixture>| {
        fixtures.iter().map(|(label, fixture)| Choice::fixture(name, label, fixture)).collect()
    };
    let only = |key: &str| values.as_object().filter(|fields| fields.len() == 1).and_then(|fields| fields.get(key));
    let choices: Vec<Choice> = match (values, only("fixtures"), only("range").map(<[i64; 2]>::deserialize)) {
        (Value::Array(values), ..) => {
            check_fixtures(values.iter()).map_err(|cause| mistake(&cause))?;
            values.iter().map(|value| Choice::field(name, value.clone())).collect()
        }
        (_, Some(Value::String(folder)), _) => named(fixtures_in(script, folder, cache)?),
        (_, Some(table), _) => named(BTreeMap::deserialize(table).map_err(|cause| mistake(&wrong_fixture(&cause)))?),
        (.., Some(Ok([first, last]))) if last.abs_diff(first) < 100_000 => {
            (first..=last).map(|value| Choice::field(name, value.into())).collect()
        }
        _ => {
            return Err(mistake(
                "must be a list such as [1, 2], { range = [FIRST, LAST] } of up to 100000, or { fixtures = \"FOLDER\" }",
            ));
        }
    };
    if choices.is_empty() {
        Err(mistake("has no values; give it at least one"))
    } else {
        Ok(Axis { name: Some(name.into()), choices })
    }
}

fn wrong_fixture(cause: &serde_json::Error) -> String {
    format!("has a wrong fixture: {}", crate::config::with_advice(&cause.to_string()))
}

/// A wrong one would reach the probe as a plain object.
fn check_fixtures<'a>(mut values: impl Iterator<Item = &'a Value>) -> std::result::Result<(), String> {
    values.try_for_each(|value| match (value, value.get(FIXTURE_KEY)) {
        (_, Some(fixture)) => Fixture::deserialize(fixture).map(drop).map_err(|cause| wrong_fixture(&cause)),
        (Value::Array(items), _) => check_fixtures(items.iter()),
        (Value::Object(fields), _) => check_fixtures(fields.values()),
        _ => Ok(()),
    })
}

/// Each folder in `folder` is a fixture, and so is each TOML file, which can say what git cannot hold.
fn fixtures_in(script: &Script, folder: &str, cache: &Cache) -> Result<BTreeMap<String, Fixture>> {
    let mut fixtures = BTreeMap::<String, Fixture>::new();
    let folder = folder.trim_start_matches("./").trim_end_matches('/');
    for (path, entry) in script.files.below(&format!("{folder}/")).0 {
        let (content, shown) = (cache.read(entry.id)?, format!("{folder}/{path}"));
        if let Some((label, inner)) = path.split_once('/') {
            let flaw = |_| {
                script.mistake(folder, format!("`{shown}` is not UTF-8, as a fixture's files must be; give it text"))
            };
            let (text, fixture) =
                (String::from_utf8(content).map_err(flaw)?, fixtures.entry(label.into()).or_default());
            let inner = Inside::try_from(inner.to_owned()).map_err(|cause| script.mistake(folder, cause))?;
            match entry.kind {
                Kind::Link => _ = fixture.links.insert(inner, text),
                _ if text.is_empty() => fixture.files.push(inner),
                _ => _ = fixture.texts.insert(inner, text),
            }
        } else if let Some(label) = path.strip_suffix(".toml") {
            fixtures.insert(label.into(), Text::new(&shown, decode(&content)).parse()?);
        }
    }
    Ok(fixtures)
}

/// Each value in a JSON or JSON lines file is a case. Any other file is one, as its name and text.
fn files(script: &Script, path: &str, cache: &Cache) -> Result<Matrix> {
    let mut choices = Vec::new();
    for name in script.files.paths().filter(|name| std::path::Path::new(name).starts_with(path)) {
        let text = script.read_text(name, cache)?;
        let values: Vec<Value> = if name.ends_with(".json") || name.ends_with(".jsonl") {
            let values = serde_json::Deserializer::from_str(&text).into_iter().collect::<serde_json::Result<_>>();
            values.map_err(|cause| {
                script.mistake(path, format!("`{name}` is not JSON ({cause}); mend it, or give it another extension"))
            })?
        } else {
            vec![json!({ "name": name.rsplit('/').next(), "text": text })]
        };
        check_fixtures(values.iter()).map_err(|cause| script.mistake(path, format!("`{name}` {cause}")))?;
        let is_only = values.len() == 1;
        let label = |number: usize| if is_only { name.to_owned() } else { format!("{name}#{number}") };
        choices.extend(values.into_iter().zip(1..).map(|(value, number)| Choice {
            label: label(number),
            value,
            group: None,
        }));
    }
    if choices.is_empty() {
        return Err(script.mistake(path, format!("`{path}` holds no case; put a JSON value on each line")));
    }
    Ok(Matrix(vec![Axis { name: None, choices }]))
}

fn instances(script: &Script, schema: &Value, cache: &Cache) -> Result<Instances> {
    let mistake = |cause: String| script.mistake("schema", cause);
    let schema = match schema.as_str() {
        Some(path) => serde_json::from_str(&script.read_text(path.trim_start_matches("./"), cache)?)
            .map_err(|cause| mistake(format!("`{path}` is not JSON: {cause}")))?,
        None => schema.clone(),
    };
    check_fixtures([&schema].into_iter()).map_err(|cause| mistake(format!("the schema {cause}")))?;
    Instances::new(schema).map_err(mistake)
}
