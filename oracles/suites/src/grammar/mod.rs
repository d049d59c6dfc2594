//! The `grammar` suite: JSON Schema to GBNF, and the engine that turns GBNF into token masks.

mod engine;
pub mod gbnf;
mod inputs;
mod quote;
mod request;
mod schema;

pub use engine::Script;
pub use schema::SchemaCase;
pub use schema::types::TypesCase;

use pinproof_core::probe::{Probe, Request};
use pinproof_core::{Choices, Difference, Examination, Hints, Result, Sides, Suite};
use pinproof_llama::ProbeBuild;
use pinproof_scratch::build::{Project, Recipe};
use serde::{Deserialize, Serialize};

const PROBE_FILES: [(&str, &str); 2] =
    [("grammar.cpp", include_str!("probe/grammar.cpp")), ("converter.cpp", include_str!("probe/converter.cpp"))];

const CONVERTER: &str = "schema-converter";
const TYPES: &str = "schema-types";
/// Where the sides agree, the references can only find what is preexisting.
const SPOT_CHECK_ONE_IN: u64 = 8;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Case {
    Schema(SchemaCase),
    Gbnf(Script),
    Types(TypesCase),
}

pub struct Grammar;

impl Suite for Grammar {
    type Case = Case;

    const BATCH: u64 = 50;
    const IS_FUZZED: bool = true;

    fn name(&self) -> &'static str {
        "grammar"
    }

    fn default_cases(&self) -> u64 {
        5_000
    }

    fn may_read(&self, path: &str) -> bool {
        !pinproof_llama::is_backend_code(path)
    }

    fn recipe(&self, project: &Project) -> pinproof_scratch::Result<Recipe> {
        let mut build = ProbeBuild::new(project, &PROBE_FILES)?;
        let has_converter = build.has("common/json-schema");
        if has_converter {
            build.under_test(&["common/json-schema", "common/trie"], &[]);
            build.support(&["common/json.cpp"]);
            build.probe("converter.cpp", &["-O0"]);
        }
        build.probe("grammar.cpp", &["-O1", &format!("-DPINPROOF_CONVERTER={}", u8::from(has_converter))]);
        Ok(build.finish())
    }

    fn generate(&self, choices: &mut Choices, hints: &Hints) -> Case {
        match choices.weighted(&[50, 46, 4]) {
            2 if hints.has(TYPES) => Case::Types(TypesCase { types_of: schema::of_many_types(choices, hints) }),
            1.. if hints.has(CONVERTER) => Case::Schema(SchemaCase::of(schema::generate(choices, hints))),
            _ => Case::Gbnf(engine::generate(choices, hints)),
        }
    }

    fn input_extensions(&self) -> &'static [&'static str] {
        inputs::EXTENSIONS
    }

    fn read_input(&self, extension: &str, content: &[u8]) -> std::result::Result<Vec<Case>, String> {
        inputs::read(extension, content)
    }

    fn failed_canary(&self, probe: &mut Probe) -> Result<Option<String>> {
        let has_converter = probe.features()?.contains(CONVERTER);
        Ok(engine::failed_canary(probe)?.or(if has_converter { schema::failed_canary(probe)? } else { None }))
    }

    fn screen(&self, case: &Case) -> Request {
        match case {
            Case::Schema(case) => request::convert(&case.schema, &[]),
            Case::Gbnf(script) => request::run(script, true),
            Case::Types(case) => request::types(&case.types_of),
        }
    }

    fn is_spot_checked(&self, _: &Case, index: u64) -> bool {
        index.is_multiple_of(SPOT_CHECK_ONE_IN)
    }

    fn examine(&self, case: &Case, sides: &mut Sides) -> Result<Examination<Case>> {
        Ok(match case {
            Case::Schema(_) if !both_have(CONVERTER, sides)? => Examination::not_compared(),
            Case::Types(_) if !both_have(TYPES, sides)? => Examination::not_compared(),
            Case::Types(case) => wrapped(schema::types::examine(case, sides)?, Case::Types),
            Case::Schema(case) => wrapped(schema::examine(case, sides)?, Case::Schema),
            Case::Gbnf(script) => wrapped(engine::examine(script, sides)?, Case::Gbnf),
        })
    }

    fn kind(&self, case: &Case) -> &'static str {
        match case {
            Case::Schema(_) => "schema",
            Case::Gbnf(script) if script.lazy.is_some() => "lazy grammar",
            Case::Gbnf(_) => "grammar",
            Case::Types(_) => "value types",
        }
    }

    /// Naming a cause has already stripped the case, so a short one has little left to lose.
    fn shrink_attempts(&self, size: usize) -> usize {
        size.saturating_sub(85).min(60)
    }

    fn obscurity(&self, case: &Case) -> usize {
        if let Case::Schema(case) = case { schema::obscurity(&case.schema) } else { 0 }
    }

    fn title(&self, case: &Case) -> String {
        match case {
            Case::Schema(case) => case.to_string(),
            Case::Gbnf(script) => script.to_string(),
            Case::Types(case) => case.to_string(),
        }
    }
}

fn both_have(feature: &str, sides: &mut Sides) -> Result<bool> {
    Ok(sides.base.features()?.contains(feature) && sides.head.features()?.contains(feature))
}

fn wrapped<T>(examination: Examination<T>, wrap: fn(T) -> Case) -> Examination<Case> {
    let wrap = |difference: Difference<T>| difference.map_case(wrap);
    let Examination { differences, compared, is_refused, counts, measurement, errors } = examination;
    Examination {
        differences: differences.into_iter().map(wrap).collect(),
        compared,
        is_refused,
        counts,
        measurement,
        errors,
    }
}
