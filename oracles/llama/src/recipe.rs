//! Building a probe from the few files of llama.cpp that it needs.
//!
//! Files are chosen by name among those that the tree's own CMake compiles. A file that has been
//! renamed beyond recognition is found later, when the probe reaches one of its symbols.

use crate::layout::{LIBRARY_FOLDERS, is_library};
use crate::vocabulary;
use pinproof_core::probe::SERVER_FILES;
use pinproof_scratch::Result;
use pinproof_scratch::build::{PROBE, Project, Recipe, Role, SUBJECT, Unit};

pub(crate) const SHARED_FILES: [(&str, &str); 7] = [
    ("flash.h", include_str!("probe/flash.h")),
    ("loader.h", include_str!("probe/loader.h")),
    ("subject.h", include_str!("probe/subject.h")),
    ("model.cpp", include_str!("probe/model.cpp")),
    ("vocabulary.cpp", include_str!("probe/vocabulary.cpp")),
    ("regex_once.h", include_str!("probe/regex_once.h")),
    ("regex_once.cpp", include_str!("probe/regex_once.cpp")),
];

const VOCABULARIES: [(&str, bool); 2] = [("vocabulary.gguf", true), ("vocabulary-without-eot.gguf", false)];

/// What loading a vocabulary takes.
const LIBRARY_SUPPORT: &[&str] = &[
    "src/llama-arch.cpp",
    "src/llama-impl.cpp",
    "src/llama-vocab.cpp",
    "ggml/src/gguf.cpp",
    "ggml/src/ggml-threading.cpp",
];
const COMMON_SUPPORT: &[&str] = &["common/common.cpp", "common/log.cpp", "common/unicode.cpp"];

/// A probe's recipe, step by step.
pub struct ProbeBuild<'a> {
    pub(crate) project: &'a Project<'a>,
    pub(crate) recipe: Recipe,
}

impl<'a> ProbeBuild<'a> {
    /// The probe server alone. `files` are the suite's own.
    pub fn bare(project: &'a Project<'a>, files: &[(&'static str, &str)]) -> Self {
        let recipe = Recipe {
            files: SERVER_FILES.iter().chain(files).map(|(name, text)| (*name, text.as_bytes().to_vec())).collect(),
            // A failed ggml assertion would otherwise start a debugger.
            environment: vec![("GGML_NO_BACKTRACE", "1".into())],
            ..Recipe::default()
        };
        let mut build = Self { project, recipe };
        build.standalone("server.cpp");
        build
    }

    /// The probe server, the samplers and grammar engine, and a vocabulary.
    pub fn new(project: &'a Project<'a>, files: &[(&'static str, &str)]) -> Result<Self> {
        let mut build = Self::bare(project, &[&SHARED_FILES, files].concat());
        build
            .recipe
            .files
            .extend(VOCABULARIES.map(|(name, has_end_of_turn)| (name, vocabulary::to_gguf(has_end_of_turn))));
        build.recipe.arguments = VOCABULARIES.map(|(name, _)| name).into();
        if build.is_prebuilt() {
            build.link_prebuilt(&["/libllama.so", "/libggml-base.so"])?;
            build.probe("vocabulary.cpp", &["-O0"]);
        } else {
            build.standalone("model.cpp");
            build.without_unicode_tables();
            build.standalone("regex_once.cpp");
            build.under_test(&["src/llama-sampl", "src/llama-grammar"], &[]);
            build.together(
                Role::Support,
                LIBRARY_SUPPORT,
                Some("vocabulary.cpp"),
                &["-include", &format!("{PROBE}loader.h")],
            );
            build.support(&["ggml/src/ggml.c"]);
            build.support(COMMON_SUPPORT);
        }
        Ok(build)
    }

    pub(crate) fn is_prebuilt(&self) -> bool {
        self.project.sources().next().is_none()
    }

    /// Whether the tree's build compiles a source whose path starts so.
    pub fn has(&self, start: &str) -> bool {
        self.sources(start).next().is_some()
    }

    pub(crate) fn sources(&self, start: &str) -> impl Iterator<Item = (&'a str, &'a [String])> + use<'a> {
        let (project, start) = (self.project, format!("{SUBJECT}{start}"));
        project
            .sources()
            .filter(move |source| source.starts_with(&start))
            .filter_map(|source| Some((source, project.command(source)?)))
    }

    /// Every source whose path starts with one of `starts`, with the subject's own flags and `extra`.
    pub fn under_test(&mut self, starts: &[&str], extra: &[&str]) {
        for (source, command) in starts.iter().flat_map(|start| self.sources(start)).collect::<Vec<_>>() {
            self.add(Role::UnderTest, vec![source.to_owned()], command, extra);
        }
    }

    /// Those of `paths` that the tree has, as one unoptimised unit.
    pub fn support(&mut self, paths: &[&str]) {
        self.together(Role::Support, paths, None, &[]);
    }

    pub(crate) fn together(&mut self, role: Role, paths: &[&str], ours: Option<&str>, extra: &[&str]) {
        let found: Vec<_> = paths.iter().filter_map(|path| self.sources(path).next()).collect();
        let Some((_, command)) = found.first() else { return };
        let sources =
            found.iter().map(|(source, _)| (*source).to_owned()).chain(ours.map(|name| format!("{PROBE}{name}")));
        self.add(role, sources.collect(), command, &[&["-O0", "-w"], extra].concat());
    }

    /// Those of these sources that no unit has yet, as one unit with the include paths and definitions of them all.
    pub(crate) fn unoptimised(&mut self, role: Role, found: Vec<(&str, &[String])>) {
        let (mut sources, mut command) = (Vec::<String>::new(), Vec::new());
        for (source, own) in found {
            if !self.recipe.compiles(source) && !sources.iter().any(|other| other == source) {
                let is_new =
                    |flag: &&String| ["-I", "-D"].iter().any(|kind| flag.starts_with(kind)) && !command.contains(*flag);
                let flags: Vec<String> =
                    own.iter().filter(|flag| sources.is_empty() || is_new(flag)).cloned().collect();
                command.extend(flags);
                sources.push(source.into());
            }
        }
        if !sources.is_empty() {
            self.add(role, sources, &command, &["-O0", "-w"]);
        }
    }

    /// One of our files that includes the subject's headers.
    pub fn probe(&mut self, name: &str, extra: &[&str]) {
        let prebuilt =
            [&self.project.toolchain.cxx, "-std=c++17", "-DPINPROOF_PREBUILT", &format!("-I{SUBJECT}include")]
                .map(String::from);
        let model =
            self.sources("common/sampling").chain(self.sources("common/common")).chain(self.sources("src/")).next();
        self.add(
            Role::Probe,
            vec![format!("{PROBE}{name}")],
            model.map_or(&prebuilt, |(_, command)| command),
            &[extra, &["-w"]].concat(),
        );
    }

    /// One of our files that includes nothing of the subject's, so that one object serves every tree.
    pub(crate) fn standalone(&mut self, name: &str) {
        let command = [&self.project.toolchain.cxx, "-std=c++17", "-O1"].map(String::from).into();
        self.recipe.units.push((Role::Probe, Unit { sources: vec![format!("{PROBE}{name}")], command }));
    }

    pub(crate) fn without_unicode_tables(&mut self) {
        self.recipe.files.push(("unicode_length.cpp", include_bytes!("probe/unicode_length.cpp").into()));
        self.standalone("unicode_length.cpp");
    }

    /// One of our references in C. The subject's flags, which may loosen its arithmetic, do not reach it.
    pub fn reference(&mut self, name: &str) {
        let toolchain = self.project.toolchain;
        let flags = ["-std=c11", "-O3", "-ffp-contract=fast", "-fno-math-errno", "-fno-trapping-math"];
        let native = toolchain.platform.runner.is_none().then_some("-march=native");
        let command = [toolchain.c.as_str()].into_iter().chain(flags).chain(native).map(String::from).collect();
        self.recipe.units.push((Role::Probe, Unit { sources: vec![format!("{PROBE}{name}")], command }));
    }

    pub(crate) fn add(&mut self, role: Role, sources: Vec<String>, command: &[String], extra: &[&str]) {
        let mut command: Vec<String> =
            command.iter().cloned().chain(extra.iter().map(|flag| (*flag).to_owned())).collect();
        let uses_regex =
            |source: &String| self.project.read_text(source).is_some_and(|text| text.contains("std::regex"));
        if sources.iter().any(uses_regex) {
            command.extend(["-include".into(), format!("{PROBE}regex_once.h")]);
        }
        self.recipe.units.push((role, Unit { sources, command }));
    }

    /// Links every static library, and the shared ones in `needed`.
    pub(crate) fn link_prebuilt(&mut self, needed: &[&str]) -> Result<()> {
        let tree = &self.project.tree;
        let linkable = |path: &&str| is_library(path) && (path.ends_with(".a") || path.ends_with(".so"));
        // Loadable backends are not linked against, and may need drivers that this machine lacks.
        let is_needed = |path: &&str| path.ends_with(".a") || needed.iter().any(|name| path.ends_with(name));
        self.recipe.libraries =
            tree.files.paths().filter(linkable).filter(is_needed).map(|path| format!("{SUBJECT}{path}")).collect();
        let tops = [self.project.path()?.join(SUBJECT)].into_iter().chain(tree.location.clone());
        let folders = tops.flat_map(|top| LIBRARY_FOLDERS.map(|folder| top.join(folder)));
        self.recipe.environment.extend(std::env::join_paths(folders).map(|path| ("LD_LIBRARY_PATH", path)));
        Ok(())
    }

    pub fn finish(self) -> Recipe {
        self.recipe
    }
}
