//! The `naming` suite: the library candidates that a project builds, across OS, ABI and file system.
//! The project brings the probe.

mod agreement;
mod directories;

use agreement::Machine;
use pinproof_core::probe::{FIXTURE_KEY, Probe};
use pinproof_core::{Choices, Hints, Result};
use pinproof_llama::backends;
use pinproof_project::config::{Script, nearest};
use pinproof_project::suite::{Axis, Choice, Domain, Matrix, fixture_value};
use pinproof_scratch::build::Executable;
use pinproof_scratch::fixture::{Fixture, Place};
use serde::Deserialize;
use serde_json::{Value, json};
use std::collections::HashMap;
use std::sync::Mutex;

pub const NAME: &str = "naming";
const SYSTEMS: [&str; 6] = ["linux", "android", "macos", "ios", "windows", "fuchsia"];
const ABIS: [&str; 5] = ["linuxX64", "linuxArm64", "androidArm64", "macosArm64", "windowsX64"];
/// The last is none, and shows whether a name is taken literally.
const BACKENDS: [&str; 9] = ["cpu", "auto", "vulkan", "metal", "cuda", "blas", "opencl", "hip", "a.b"];
const CANDIDATES: &str = "backend";
const WITH_LOOKUPS: &str = "wrapperPaths";
/// Each with the stem of the files that it lists, if it lists any.
const BUILDERS: [(&str, Option<&str>); 9] = [
    (CANDIDATES, Some("ggml-")),
    ("backendFileName", None),
    ("backendAssetUris", None),
    ("ggml", Some("ggml")),
    ("ggmlAssetUris", None),
    ("wrapper", Some("llamadart")),
    ("wrapperAssetUris", None),
    (WITH_LOOKUPS, Some("llamadart")),
    ("mtmd", Some("mtmd")),
];

/// A machine, the files of a directory, and the candidates for it.
type Question = (Machine, Vec<String>, Vec<String>);

type Objections = HashMap<Question, Option<String>>;

pub struct Naming {
    matrix: [Matrix; 1],
    builders: Vec<(&'static str, Option<&'static str>)>,
    /// ggml's loader, if there is one to ask, and what it has answered.
    loader: Mutex<Option<(Probe, Objections)>>,
}

impl Naming {
    pub fn new(script: &Script) -> pinproof_scratch::Result<Self> {
        let definition = &script.definition;
        let own_inputs = [
            ("matrix", definition.matrix.is_some()),
            ("schema", definition.schema.is_some()),
            ("files", definition.files.is_some()),
        ];
        if let Some((key, _)) = own_inputs.into_iter().find(|(_, is_set)| *is_set) {
            return Err(script.mistake(
                key,
                format!("`naming` brings its own inputs; remove `{key}`, or give the suite another name"),
            ));
        }
        let names = BUILDERS.map(|(name, _)| name);
        if let Some(unknown) = definition.builders.iter().flatten().find(|name| !names.contains(&name.as_str())) {
            let advice = nearest(unknown, names)
                .map_or(format!("the builders are {}", names.join(", ")), |meant| format!("did you mean `{meant}`?"));
            return Err(script.mistake(unknown, format!("there is no builder `{unknown}`; {advice}")));
        }
        let is_wanted = |name: &str| {
            definition.builders.as_ref().is_none_or(|own| own.is_empty() || own.iter().any(|own| own == name))
        };
        let builders: Vec<_> = BUILDERS.into_iter().filter(|(name, _)| is_wanted(name)).collect();

        let axis = |choices: Vec<Choice>| Axis { name: None, choices };
        let values = |name: &str, values: &[&str]| {
            axis(values.iter().map(|value| Choice::field(name, (*value).into())).collect())
        };
        let calls = builders.iter().flat_map(|(builder, _)| calls_of(builder));
        let directory = |(label, fixture, lookups): (&str, Fixture, Vec<Fixture>)| {
            let mut choice = Choice::fixture("dir", label, &fixture);
            choice.value["lookup"] = lookups.iter().map(fixture_value).collect();
            choice
        };
        let directories = axis(directories::fixed().into_iter().map(directory).collect());
        let matrix = [Matrix(vec![values("os", &SYSTEMS), values("abi", &ABIS), axis(calls.collect()), directories])];
        Ok(Self { matrix, builders, loader: Mutex::default() })
    }
}

fn calls_of(builder: &'static str) -> Vec<Choice> {
    let with_backend = |backend: &str| Choice {
        // The finding's site names the builder.
        label: if builder == CANDIDATES { backend.into() } else { format!("{builder}({backend})") },
        value: json!({ "builder": builder, "backend": backend }),
        group: Some(builder.into()),
    };
    if builder.starts_with(CANDIDATES) {
        BACKENDS.map(with_backend).into()
    } else {
        vec![Choice::field("builder", builder.into())]
    }
}

/// The machine and the files, for a case of CPU candidates in a plain directory.
fn bundle(case: &Value) -> Option<(Machine, Vec<String>)> {
    let machine = Machine::of(case["os"].as_str()?, case["abi"].as_str()?)
        .filter(|_| case["builder"] == CANDIDATES && case["backend"] == "cpu")?;
    let fixture = Fixture::deserialize(&case["dir"][FIXTURE_KEY]).ok()?;
    let is_plain = fixture.is == Place::Directory && !fixture.has_modes() && fixture.links.is_empty();
    is_plain.then(|| {
        (machine, fixture.files.iter().filter(|name| !name.contains('/')).map(|name| name.to_string()).collect())
    })
}

impl Domain for Naming {
    fn matrices(&self) -> &[Matrix] {
        &self.matrix
    }

    fn default_cases(&self) -> u64 {
        if self.builders.iter().any(|(_, stem)| stem.is_some()) { 2000 } else { 0 }
    }

    fn generate(&self, choices: &mut Choices, _: &Hints) -> Value {
        let listing: Vec<_> = self.builders.iter().filter_map(|(builder, stem)| Some((*builder, (*stem)?))).collect();
        let (builder, stem) = if choices.chance(50) { choices.pick(&listing) } else { listing[0] };
        let (os, abi) =
            (SYSTEMS[choices.weighted(&[35, 25, 10, 5, 20, 5])], ABIS[choices.weighted(&[25, 35, 25, 8, 7])]);
        let backend = if choices.chance(25) { choices.pick(&BACKENDS) } else { BACKENDS[0] };
        let stem = if builder == CANDIDATES { format!("{stem}{backend}") } else { stem.into() };
        let directory = |choices: &mut Choices| fixture_value(&directories::generated(choices, os, &stem));
        let mut case = json!({ "os": os, "abi": abi, "builder": builder });
        if builder == CANDIDATES {
            case["backend"] = backend.into();
        }
        case["dir"] = choices.span(directory);
        if builder == WITH_LOOKUPS {
            case["lookup"] = choices.list(0..=3, 60, directory).into();
        }
        case
    }

    fn trim(&self, case: &mut Value) {
        if case["builder"] != WITH_LOOKUPS {
            case.as_object_mut().map(|fields| fields.shift_remove("lookup"));
        }
    }

    fn site(&self, case: &Value) -> &'static str {
        BUILDERS.into_iter().map(|(name, _)| name).find(|name| case["builder"] == *name).unwrap_or(NAME)
    }

    fn helper(&self) -> Option<&'static str> {
        Some(backends::SUITE)
    }

    fn use_helper(&self, probe: &Executable) {
        *self.loader.lock().expect("no panics under the lock") = Some((Probe::new(probe), HashMap::new()));
    }

    fn has_reference(&self, case: &Value) -> bool {
        bundle(case).is_some() && self.loader.lock().expect("no panics under the lock").is_some()
    }

    fn objection(&self, case: &Value, output: &Value) -> Result<Option<String>> {
        let mut loader = self.loader.lock().expect("no panics under the lock");
        let Some(((machine, files), (probe, answers))) = bundle(case).zip(loader.as_mut()) else { return Ok(None) };
        let Ok(candidates) = Vec::<String>::deserialize(output) else {
            return Ok(Some("it is not a list of names".into()));
        };
        let question = (machine, files, candidates);
        if !answers.contains_key(&question) {
            answers.insert(question.clone(), agreement::objection(probe, machine, &question.1, &question.2)?);
        }
        Ok(answers[&question].clone())
    }
}
