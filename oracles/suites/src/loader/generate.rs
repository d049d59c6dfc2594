//! Scenes for the loader: rival libraries, near misses, bystanders, and ways to name a folder.

use super::rules::{NAMES, NEWER_NAMES};
use pinproof_core::{Choices, Hints};
use pinproof_llama::backends::{Call, Content, Defect, Device, EXECUTABLE, Executable, Scene, Step, Stub, WORKING};

const GIVEN: [&str; 2] = ["given", "gïven ✓"];
/// Searched by nothing, and reached through links and the variable.
const ASIDE: &str = "aside";
const LOCKED: &str = "locked";
const ENDINGS: &[&str] = &[
    "-a.so", ".so", "-b.so", ".so", "-c.so", "-a.so", "-b.so", "-x.y.so", "-.so", "-é.so", "x.so", "_a.so", "-a.so.1",
    "-a.SO", "-a.dll", "-a",
];

fn stub(choices: &mut Choices, hints: &Hints, name: &str) -> Stub {
    let score = match choices.weighted(&[35, 20, 15, 27, 3]) {
        0 => Some(choices.range(1..=3) as i32),
        1 => None,
        2 => Some(0),
        3 => Some(hints.threshold(choices, 1 << 30, &[5, 64, 128, 256, 1984, 65_536]) as i32),
        _ => Some(-1),
    };
    let others =
        [Device::Gpu, Device::Accelerator, if hints.has("integrated-gpu") { Device::Integrated } else { Device::Gpu }];
    let other = choices.pick(&others);
    let defects =
        [Defect::None, Defect::NoEntryPoint, Defect::NullBackend, Defect::OtherVersion, Defect::MissingDependency];
    Stub {
        score,
        device: if name == "cpu" { Device::Cpu } else { other },
        defect: defects[choices.weighted(&[82, 4, 4, 6, 4])],
    }
}

fn add(scene: &mut Scene, path: String, content: Content) {
    if scene.entries.iter().all(|(other, _)| *other != path) {
        scene.entries.push((path, content));
    }
}

fn entry(scene: &mut Scene, folders: &[&str], choices: &mut Choices, hints: &Hints) {
    let names: &[&str] = [&["cpu"][..], &NAMES, &NEWER_NAMES][choices.weighted(&[62, 35, 3])];
    let (name, folder) = (choices.pick(names), choices.pick(folders));
    let start = ["libggml-", "ggml-", "xlibggml-", "LIBGGML-"][choices.weighted(&[94, 2, 2, 2])];
    let file = format!("{start}{name}{}", choices.pick(ENDINGS));
    let (own, kind) = (Content::Stub(stub(choices, hints, name)), choices.weighted(&[76, 3, 3, 4, 4, 3, 3, 4]));
    let sibling = scene.entries.first().map_or("nothing".into(), |(path, _)| format!("../{path}"));
    let content = match kind {
        0 => own,
        1 => Content::Text,
        2 => Content::Folder,
        3 => Content::Link("nothing".into()),
        4 => Content::Link(file.clone()),
        5 => Content::Link(sibling),
        _ => {
            let holder = if kind == 6 { LOCKED } else { ASIDE };
            scene.modes.extend((holder == LOCKED).then(|| (LOCKED.into(), 0)));
            add(scene, format!("{holder}/{file}"), own);
            Content::Link(format!("../{holder}/{file}"))
        }
    };
    add(scene, format!("{folder}/{file}"), content);
}

fn file_path(scene: &Scene, choices: &mut Choices) -> String {
    let paths: Vec<&str> = scene.entries.iter().map(|(path, _)| &**path).chain(["given/nothing.so"]).collect();
    format!("{}{}", choices.pick(&["/", "/", "../"]), choices.pick(&paths))
}

fn folder_path(scene: &mut Scene, given: &str, choices: &mut Choices) -> String {
    match choices.weighted(&[55, 10, 10, 5, 5, 5, 5, 5]) {
        0 => format!("/{given}"),
        1 => format!("/{given}/"),
        2 => format!("../{given}"),
        3 => ".".into(),
        4 => "/nothing".into(),
        odd => {
            let (name, content) = [
                ("file", Content::Text),
                ("loop", Content::Link("loop".into())),
                ("link", Content::Link(format!("../{given}"))),
            ][odd - 5]
                .clone();
            add(scene, format!("{ASIDE}/{name}"), content);
            format!("/{ASIDE}/{name}")
        }
    }
}

fn executable(choices: &mut Choices, hints: &Hints) -> Executable {
    match choices.weighted(&[84, 6, 10]) {
        0 => Executable::Plain,
        1 => Executable::Unknown,
        // A library's name must still fit after the folder's.
        _ => Executable::Long(hints.threshold(choices, 3500, &[256, 1024, 1100, 2048, 3500])),
    }
}

pub fn scene(choices: &mut Choices, hints: &Hints) -> Scene {
    let (mut scene, given) = (Scene::default(), GIVEN[usize::from(choices.chance(10))]);
    let uses_default_folders = choices.chance(35);
    let folders = if uses_default_folders {
        [EXECUTABLE, WORKING, EXECUTABLE, WORKING, given]
    } else {
        [given, given, given, given, WORKING]
    };
    choices.list(0..=9, 80, |choices| entry(&mut scene, &folders, choices, hints));
    let restricted = choices.maybe(10, |choices| (choices.pick(&folders[..3]), choices.pick(&[0o000, 0o111, 0o444])));
    // Without the right to enter it, a process could not even name its working folder's neighbours.
    scene.modes.extend(restricted.filter(|(folder, _)| *folder != WORKING).map(|(folder, mode)| (folder.into(), mode)));
    scene.variable = choices.maybe(12, |choices| file_path(&scene, choices));
    let mut steps = choices.list(1..=5, 50, |choices| match choices.weighted(&[55, 19, 11, 13, 2]) {
        0 if uses_default_folders => Step::LoadAll,
        0 => Step::LoadAllFrom(folder_path(&mut scene, given, choices)),
        1 => Step::Load(file_path(&scene, choices)),
        2 => Step::Unload(choices.range(0..=2)),
        3 => Step::Linked(
            choices.pick(&[Call::Register, Call::RegisterDevice, Call::Unload]),
            file_path(&scene, choices),
        ),
        _ => Step::PastTheEnd,
    });
    steps.extend(choices.chance(8).then_some(Step::Exit));
    if uses_default_folders {
        scene.executable = executable(choices, hints);
    }
    Scene { steps, ..scene }
}
