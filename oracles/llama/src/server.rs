//! Building llama-server: the subject's own `main` and all that a completion reaches, without optimisation.

use crate::{ProbeBuild, is_library_input};
use pinproof_core::probe::SERVICE_FILES;
use pinproof_scratch::Result;
use pinproof_scratch::build::{PROBE, Project, Recipe, Role, SUBJECT, Service, Target};
use pinproof_scratch::source::SubjectTree;

/// A feature: the server can be started with the model of `--model`.
pub const USERS_MODEL: &str = "users-model";

const SOURCES: &str = "tools/server/";
const INSTALLED: &str = "bin/llama-server";

/// The web page stays out, since building it would run npm or download it.
const TARGET: Target = Target {
    name: "llama-server",
    options: &[
        "-DLLAMA_BUILD_TOOLS=ON",
        "-DLLAMA_BUILD_SERVER=ON",
        "-DLLAMA_BUILD_UI=OFF",
        "-DLLAMA_BUILD_WEBUI=OFF",
        "-DLLAMA_USE_PREBUILT_UI=OFF",
        "-DLLAMA_USE_PREBUILT_WEBUI=OFF",
    ],
};

/// How the paths start of the server's sources about slots, tasks and their cache.
const OF_SLOTS: [&str; 5] = [
    "tools/server/server-context",
    "tools/server/server-slot",
    "tools/server/server-queue",
    "tools/server/server-task",
    "tools/server/server-common",
];

/// Sources of the libraries, by how their paths start. Each list is one unit, and a source goes to the first that has it.
const SUPPORT: [&[&str]; 9] = [
    &["src/llama-sampl", "src/llama-grammar", "src/llama-chat"],
    &["vendor/cpp-httplib/"],
    &["common/json.cpp"],
    &["common/jinja/value", "common/jinja/"],
    &["common/chat.", "common/chat-", "common/peg-parser", "common/parsers/"],
    &["tools/mtmd/mtmd.", "tools/mtmd/mtmd-helper-"],
    &["tools/mtmd/mtmd-helper."],
    &["common/common.", "common/log.", "common/unicode.", "common/sampling", "common/reasoning", "common/trie"],
    &[
        "common/arg.",
        "common/download",
        "common/hf-cache",
        "common/preset",
        "common/fit",
        "common/speculative",
        "common/ngram",
    ],
];

pub(crate) fn is_installed_server(path: &str) -> bool {
    path == INSTALLED || path.starts_with("lib/libmtmd")
}

pub fn is_in(tree: &SubjectTree) -> bool {
    tree.files.has(INSTALLED) || tree.files.has(&format!("{SOURCES}CMakeLists.txt"))
}

/// Whether a build of the server may read this file.
pub fn is_input(path: &str) -> bool {
    is_library_input(path) || ["common/", "tools/mtmd/", SOURCES].iter().any(|folder| path.starts_with(folder))
}

/// Whether this file has a say in what a slot holds: the server, or what it keeps state and adapters with.
pub fn is_about_slots(path: &str) -> bool {
    let is_code = [".cpp", ".h", ".hpp", "CMakeLists.txt"].iter().any(|ending| path.ends_with(ending));
    let below = [
        "common/common.",
        "common/arg.",
        "src/llama-context",
        "src/llama-adapter",
        "src/llama-kv-",
        "src/llama-memory",
    ];
    (is_code && path.starts_with(SOURCES))
        || below.iter().chain(&["bin/", "lib/libllama", "lib64/libllama"]).any(|start| path.starts_with(start))
}

pub fn recipe(project: &Project) -> Result<Recipe> {
    let mut build = ProbeBuild::with_models(project, &SERVICE_FILES);
    build.users_model();
    let features = project.toolchain.platform.model.iter().map(|_| USERS_MODEL.into()).collect();
    let mut service = Service { prebuilt: None, features };
    if build.is_prebuilt() {
        build.recipe.units.clear();
        build.link_prebuilt(&["/libllama.so", "/libllama-common.so", "/libggml-base.so", "/libggml-cpu.so"])?;
        service.prebuilt = Some(format!("{SUBJECT}{INSTALLED}"));
    } else {
        build.server()?;
    }
    Ok(Recipe { service: Some(service), arguments: Vec::new(), ..build.finish() })
}

impl ProbeBuild<'_> {
    fn server(&mut self) -> Result<()> {
        self.recipe.units.retain(|(_, unit)| unit.sources != [format!("{PROBE}server.cpp")]);
        self.standalone("service.cpp");
        // The same objects as the state probe has, but they are examined there.
        for (role, _) in self.recipe.units.iter_mut().filter(|(role, _)| *role == Role::UnderTest) {
            *role = Role::Support;
        }
        let (project, commands) = (self.project, self.project.configure_target(TARGET)?);
        let usual = project.sources().filter_map(|source| Some((source, project.command(source)?)));
        let all: Vec<_> = usual.chain(commands.iter().map(|(source, command)| (&**source, &**command))).collect();
        let starting = |starts: &[&str]| {
            let has =
                |source: &str, start: &str| source.strip_prefix(SUBJECT).is_some_and(|own| own.starts_with(start));
            Vec::from_iter(starts.iter().flat_map(|start| all.iter().copied().filter(|(source, _)| has(source, start))))
        };
        SUPPORT.iter().for_each(|starts| self.unoptimised(Role::Support, starting(starts)));
        // Until late 2025 the server was one file.
        let role = if starting(&OF_SLOTS).is_empty() { Role::UnderTest } else { Role::Support };
        self.unoptimised(Role::UnderTest, starting(&OF_SLOTS));
        self.unoptimised(role, starting(&[SOURCES]));
        let generated = all.iter().copied().filter(|(source, _)| is_generated_support(source));
        let (present, missing): (Vec<_>, Vec<_>) =
            generated.partition(|(source, _)| project.read_text(source).is_some());
        if missing.iter().any(|(source, _)| source.ends_with("/ui.cpp")) {
            self.recipe.files.push(("ui.h", include_bytes!("probe/ui.h").into()));
            let of_server = self.recipe.units.iter_mut().filter(|(_, unit)| unit.sources[0].contains(SOURCES));
            of_server.for_each(|(_, unit)| unit.command.push(format!("-idirafter{PROBE}")));
        }
        present.into_iter().for_each(|generated| self.unoptimised(Role::Support, vec![generated]));
        self.recipe.more_commands = commands;
        Ok(())
    }
}

fn is_generated_support(source: &str) -> bool {
    !source.starts_with(SUBJECT)
        && ["/build-info.cpp", "/license.cpp", "/ui.cpp"].iter().any(|name| source.ends_with(name))
}
