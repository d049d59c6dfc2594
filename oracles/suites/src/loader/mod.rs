//! The `loader` suite: which libraries `ggml_backend_load*` finds, loads and registers.

mod generate;
mod judge;
mod rules;
mod title;

use pinproof_core::probe::{Probe, Reply, Request};
use pinproof_core::{Choices, Examination, Hints, Result, Sides, Suite};
use pinproof_llama::backends::{self, Content, Played, Scene, Step, Stub};
use pinproof_scratch::build::{Project, Recipe, Toolchain};
use pinproof_scratch::source::SubjectTree;

pub struct Loader;

impl Suite for Loader {
    type Case = Scene;

    const BATCH: u64 = 100;
    const IS_FUZZED: bool = true;
    const IS_TRACED: bool = true;

    fn name(&self) -> &'static str {
        backends::SUITE
    }

    fn default_cases(&self) -> u64 {
        3000
    }

    fn may_read(&self, path: &str) -> bool {
        pinproof_llama::is_ggml_input(path) && !pinproof_llama::is_backend_code(path)
    }

    fn obstacle(&self, tree: &SubjectTree, toolchain: &Toolchain) -> Option<&'static str> {
        let lacks_sources = !tree.files.has("CMakeLists.txt");
        let reasons = [
            (lacks_sources, "its stubs need ggml's sources"),
            (toolchain.is_cross(), "a static probe loads no libraries"),
        ];
        reasons.into_iter().find(|(holds, _)| *holds).map(|(_, reason)| reason)
    }

    fn recipe(&self, project: &Project) -> pinproof_scratch::Result<Recipe> {
        Ok(backends::recipe(project))
    }

    fn generate(&self, choices: &mut Choices, hints: &Hints) -> Scene {
        generate::scene(choices, hints)
    }

    fn failed_canary(&self, probe: &mut Probe) -> Result<Option<String>> {
        let library = |folder: &str| (format!("{folder}/libggml-cpu.so"), Content::Stub(Stub::default()));
        let scene = Scene {
            entries: vec![library("open"), library("locked")],
            modes: [("locked".into(), 0)].into(),
            steps: ["/open/libggml-cpu.so", "/locked/libggml-cpu.so"].map(|path| Step::Load(path.into())).into(),
            ..Scene::default()
        };
        let played = Played::read(&probe.ask(&scene.request())?)?;
        let is_right = played.registries.iter().map(|registry| registry.returned).eq([0, -1]);
        Ok((!is_right).then(|| "a plain library must load, and one in a folder of mode 000 must not".into()))
    }

    fn screen(&self, scene: &Scene) -> Request {
        scene.request()
    }

    /// Where the file system lists alike, so must the results be.
    fn are_alike(&self, [base, head]: &[Reply; 2]) -> bool {
        let listed = |reply| Played::read(reply).ok().map(|played| played.listed);
        base.same_as(head) || (base.ending == head.ending && listed(base) != listed(head))
    }

    fn is_spot_checked(&self, _: &Scene, _: u64) -> bool {
        true
    }

    fn examine(&self, scene: &Scene, sides: &mut Sides) -> Result<Examination<Scene>> {
        let replies = sides.screened(|| scene.request())?.clone();
        if !replies[0].is_comparable_with(&replies[1]) {
            return Ok(Examination::not_compared());
        }
        judge::differences(scene, &replies, |other| sides.ask(&other.request())).map(Examination::of)
    }

    fn kind(&self, scene: &Scene) -> &'static str {
        if scene.steps.contains(&Step::LoadAll) { "default folders" } else { "given paths" }
    }

    fn shrink_attempts(&self, _: usize) -> usize {
        150
    }

    fn obscurity(&self, _: &Scene) -> usize {
        0
    }

    fn title(&self, scene: &Scene) -> String {
        title::of(scene)
    }
}
