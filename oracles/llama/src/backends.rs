//! ggml's backend loader, run over directories of stub libraries.

use crate::ProbeBuild;
use borsh::{BorshDeserialize, BorshSerialize};
use pinproof_core::Result;
use pinproof_core::probe::{Reply, Request};
use pinproof_scratch::build::{PROBE, Project, Recipe, Role, SUBJECT, Unit};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

/// The name of the suite that owns the probe.
pub const SUITE: &str = "loader";
/// The folders that every scene has: the executable's, and the working one.
pub const EXECUTABLE: &str = "exe";
pub const WORKING: &str = "cwd";
const CPU_LIMIT: Duration = Duration::from_millis(200);

const FILES: [(&str, &str); 3] = [
    ("backends.cpp", include_str!("probe/backends.cpp")),
    ("backend_stub.cpp", include_str!("probe/backend_stub.cpp")),
    ("backend_stub.h", include_str!("probe/backend_stub.h")),
];

/// Folders below one root, what is in them, and calls of the loader.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Scene {
    /// By their paths from the root. A stub is known by its place here.
    pub entries: Vec<(String, Content)>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub modes: BTreeMap<String, u32>,
    /// `GGML_BACKEND_PATH`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub variable: Option<String>,
    #[serde(default, skip_serializing_if = "Executable::is_plain")]
    pub executable: Executable,
    pub steps: Vec<Step>,
}

/// What the system says when it is asked for the executable's path.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, BorshSerialize)]
#[serde(rename_all = "kebab-case")]
pub enum Executable {
    #[default]
    Plain,
    /// As where /proc is not mounted.
    Unknown,
    /// The same place, by a path of this many bytes.
    Long(u32),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, BorshSerialize)]
#[serde(rename_all = "kebab-case")]
pub enum Content {
    Stub(Stub),
    Text,
    Folder,
    Link(String),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, BorshSerialize)]
pub struct Stub {
    /// `None` if it has no function for one.
    pub score: Option<i32>,
    pub device: Device,
    pub defect: Defect,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, BorshSerialize)]
#[serde(rename_all = "kebab-case")]
pub enum Device {
    #[default]
    Cpu,
    Gpu,
    Integrated,
    Accelerator,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, BorshSerialize)]
#[serde(rename_all = "kebab-case")]
pub enum Defect {
    #[default]
    None,
    NoEntryPoint,
    NullBackend,
    OtherVersion,
    MissingDependency,
}

/// A path that starts with a slash starts at the root; any other, in the working folder.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, BorshSerialize)]
#[serde(rename_all = "kebab-case")]
pub enum Step {
    LoadAll,
    LoadAllFrom(String),
    Load(String),
    /// Tries each until one loads, as a binding does with its candidates.
    LoadFirst(Vec<String>),
    /// The backend at this place in the registry, if there is one.
    Unload(u32),
    /// A call with the backend of a library that the program has opened itself, as if it were linked in.
    /// The backend is null if the library gives none of this API version.
    Linked(Call, String),
    /// Asks for the backend and the device after the last.
    PastTheEnd,
    /// Exits, and uses the last backend once the registry is gone, as a static destructor may. No step can follow.
    Exit,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, BorshSerialize)]
#[serde(rename_all = "kebab-case")]
pub enum Call {
    Register,
    RegisterDevice,
    Unload,
}

/// A stub, by its place in the scene's entries; negative for none.
pub type Number = i32;
/// What [`Step::PastTheEnd`] returns if it was given neither null nor a refusal.
pub const STRAY: Number = -2;

/// What the registry holds after a step.
#[derive(Clone, Debug, Default, PartialEq, BorshDeserialize)]
pub struct Registry {
    pub threw: bool,
    pub returned: Number,
    pub backends: Vec<Number>,
    pub devices: Vec<Number>,
    /// The backend and the device that are called CPU, the first device of that type, the devices that are
    /// started by that name and by that type, and the best device.
    pub lookups: [Number; 6],
}

#[derive(BorshDeserialize)]
enum Record {
    Listed(Vec<String>),
    Registry(Registry),
}

pub struct Played {
    /// The entries in the order that the file system lists them.
    pub listed: Vec<String>,
    /// One for each step that ended.
    pub registries: Vec<Registry>,
}

impl Executable {
    pub fn is_plain(&self) -> bool {
        *self == Self::Plain
    }
}

impl Scene {
    pub fn folders(&self) -> BTreeSet<&str> {
        let own = self.entries.iter().filter_map(|(path, _)| Some(path.split_once('/')?.0));
        own.chain(self.modes.keys().map(String::as_str)).chain([EXECUTABLE, WORKING]).collect()
    }

    pub fn request(&self) -> Request {
        let Self { entries, modes, variable, executable, steps } = self;
        Request::new(&(self.folders(), entries, modes, variable, executable, steps), CPU_LIMIT)
    }
}

impl Played {
    pub fn read(reply: &Reply) -> Result<Self> {
        let mut played = Self { listed: Vec::new(), registries: Vec::new() };
        for record in reply.records()? {
            match record {
                Record::Listed(listed) => played.listed = listed,
                Record::Registry(registry) => played.registries.push(registry),
            }
        }
        Ok(played)
    }
}

pub fn recipe(project: &Project) -> Recipe {
    let mut build = ProbeBuild::bare(project, &FILES);
    build.under_test(&["ggml/src/ggml-backend-reg", "ggml/src/ggml-backend-dl"], &[]);
    // Without the backends that would be linked in, as in a build of loadable ones.
    for (_, unit) in build.recipe.units.iter_mut().filter(|(role, _)| *role == Role::UnderTest) {
        unit.command.retain(|flag| !flag.starts_with("-DGGML_USE_"));
    }
    build.support(crate::ggml::SUPPORT);
    build.support(&["ggml/src/ggml.c"]);
    let unit = |name: &str, flag: &str| {
        let headers = ["include", "src"].map(|folder| format!("-I{SUBJECT}ggml/{folder}"));
        let command =
            [&project.toolchain.cxx, "-std=c++17", "-w", flag].map(String::from).into_iter().chain(headers).collect();
        Unit { sources: vec![format!("{PROBE}{name}")], command }
    };
    build.recipe.units.push((Role::Probe, unit("backends.cpp", "-O0")));
    build.recipe.plugins.push(unit("backend_stub.cpp", "-fPIC"));
    build.finish()
}
