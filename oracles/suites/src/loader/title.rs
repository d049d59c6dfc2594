//! A scene in one line.

use pinproof_llama::backends::{Call, Content, Defect, Executable, Scene, Step, Stub};

pub fn of(scene: &Scene) -> String {
    let step = |step: &Step| match step {
        Step::LoadAll => "load_all".into(),
        Step::LoadAllFrom(path) => format!("load_all_from_path({path})"),
        Step::Load(path) => format!("load({path})"),
        Step::LoadFirst(paths) => format!("load({})", paths.join(" or ")),
        Step::Unload(place) => format!("unload({place})"),
        Step::Linked(Call::Register, path) => format!("register(linked {path})"),
        Step::Linked(Call::RegisterDevice, path) => format!("device_register(linked {path})"),
        Step::Linked(Call::Unload, path) => format!("unload(linked {path})"),
        Step::PastTheEnd => "get(count)".into(),
        Step::Exit => "exit".into(),
    };
    let entry = |(path, content): &(String, Content)| match content {
        Content::Stub(Stub { score, defect, .. }) => {
            let defect = if *defect == Defect::None { String::new() } else { format!(" {defect:?}") };
            format!("{path} {}{defect}", score.map_or("without a score".into(), |score| format!("scoring {score}")))
        }
        Content::Text => format!("{path} as text"),
        Content::Folder => format!("{path}/"),
        Content::Link(target) => format!("{path} -> {target}"),
    };
    let modes = scene.modes.iter().map(|(folder, mode)| format!("{folder} of mode {mode:03o}"));
    let variable = scene.variable.iter().map(|path| format!("GGML_BACKEND_PATH={path}"));
    let executable = match scene.executable {
        Executable::Plain => None,
        Executable::Unknown => Some("no path to the executable".into()),
        Executable::Long(bytes) => Some(format!("a path of {bytes} bytes to the executable")),
    };
    let setting: Vec<String> = scene.entries.iter().map(entry).chain(modes).chain(variable).chain(executable).collect();
    format!("{} with [{}]", scene.steps.iter().map(step).collect::<Vec<String>>().join(", "), setting.join(", "))
}
