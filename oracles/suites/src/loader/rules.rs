//! What ggml's loader should do with a scene.

use pinproof_llama::backends::{
    Call, Content, Defect, Device, EXECUTABLE, Executable, Number, Registry, Scene, Step, Stub, WORKING,
};

/// The backends that every supported release looks for, in its order.
pub const NAMES: [&str; 11] =
    ["blas", "cann", "cuda", "hip", "metal", "rpc", "sycl", "vulkan", "opencl", "musa", "cpu"];
/// Others come and go between releases, so only the sides are compared on them.
pub const NEWER_NAMES: [&str; 7] = ["zendnn", "zdnn", "virtgpu", "hexagon", "openvino", "kompute", "webgpu"];
const NONE: Number = -1;
const MOST_LINKS: u32 = 8;

enum Found<'a> {
    Folder(&'a str),
    Entry(Number, &'a Content),
}

struct Model<'a> {
    scene: &'a Scene,
    listed: &'a [String],
    backends: Vec<(Number, Stub)>,
    devices: Vec<(Number, Stub)>,
}

fn add_once(list: &mut Vec<(Number, Stub)>, library: (Number, Stub)) {
    list.extend((!list.contains(&library)).then_some(library));
}

/// The scene with an unused backend of `NAMES` for each of `NEWER_NAMES`.
pub fn with_covered_names(scene: &Scene) -> Scene {
    let text = serde_json::to_string(scene).expect("a scene is plain data");
    let (newer, unused) =
        (NEWER_NAMES.iter().filter(|name| text.contains(*name)), NAMES.iter().filter(|name| !text.contains(*name)));
    let renamed = newer.zip(unused).fold(text.clone(), |text, (newer, unused)| text.replace(newer, unused));
    serde_json::from_str(&renamed).expect("only letters have changed")
}

fn covers(path: &str) -> bool {
    !NEWER_NAMES.iter().any(|name| path.contains(name))
}

/// The registry after each step, if the rules cover the scene.
pub fn expected(scene: &Scene, listed: &[String]) -> Option<Vec<Registry>> {
    let is_covered = scene.entries.iter().all(|(path, _)| covers(path));
    let mut model = Model { scene, listed, backends: Vec::new(), devices: Vec::new() };
    is_covered.then(|| scene.steps.iter().map(|step| model.take(step)).collect())
}

impl<'a> Model<'a> {
    fn allows(&self, folder: &str, bit: u32) -> bool {
        self.scene.modes.get(folder).is_none_or(|mode| mode & bit != 0)
    }

    /// What is at a path, from inside `folder`, with links followed.
    fn find(&self, folder: &str, path: &str, links: u32) -> Option<Found<'a>> {
        let whole = if path.starts_with('/') {
            path.into()
        } else {
            path.strip_prefix("../").map_or(format!("{folder}/{path}"), String::from)
        };
        let parts: Vec<&str> = whole.split('/').filter(|part| !["", "."].contains(part)).collect();
        let own = self.scene.folders().into_iter().find(|own| Some(own) == parts.first())?;
        if parts.len() == 1 {
            return Some(Found::Folder(own));
        }
        let place = self
            .scene
            .entries
            .iter()
            .position(|(other, _)| *other == parts.join("/"))
            .filter(|_| self.allows(own, 0o100))?;
        match &self.scene.entries[place].1 {
            Content::Link(target) => self.find(own, target, links.checked_sub(1)?),
            content => Some(Found::Entry(place as Number, content)),
        }
    }

    /// The library at a path, if it opens.
    fn open(&self, path: &str) -> Option<(Number, Stub)> {
        match self.find(WORKING, path, MOST_LINKS)? {
            Found::Entry(number, Content::Stub(stub)) if stub.defect != Defect::MissingDependency => {
                Some((number, *stub))
            }
            _ => None,
        }
    }

    fn load(&mut self, path: &str) -> Option<Number> {
        let library = self.open(path).filter(|(_, stub)| stub.score != Some(0) && stub.defect == Defect::None)?;
        self.call(Call::Register, library);
        Some(library.0)
    }

    fn call(&mut self, call: Call, library: (Number, Stub)) {
        match call {
            Call::Register => {
                [&mut self.backends, &mut self.devices].into_iter().for_each(|list| add_once(list, library))
            }
            Call::RegisterDevice => add_once(&mut self.devices, library),
            Call::Unload if self.backends.contains(&library) => {
                [&mut self.backends, &mut self.devices]
                    .into_iter()
                    .for_each(|list| list.retain(|other| *other != library));
            }
            Call::Unload => {}
        }
    }

    /// The variant with the highest score, the first of equals; else the first plain file. There is one attempt.
    fn load_best(&mut self, name: &str, folders: &[&str]) {
        let mut best: Option<(i32, String)> = None;
        for folder in folders.iter().filter(|folder| self.allows(folder, 0o400)) {
            let is_variant =
                |path: &&String| path.starts_with(&format!("{folder}/libggml-{name}-")) && path.ends_with(".so");
            for path in self.listed.iter().filter(is_variant).map(|path| format!("/{path}")) {
                let score = self.open(&path).and_then(|(_, stub)| stub.score).unwrap_or(0);
                best = if score > best.as_ref().map_or(0, |(top, _)| *top) { Some((score, path)) } else { best };
            }
        }
        let mut plain = folders.iter().map(|folder| format!("/{folder}/libggml-{name}.so"));
        if let Some(path) =
            best.map(|(_, path)| path).or_else(|| plain.find(|path| self.find(WORKING, path, MOST_LINKS).is_some()))
        {
            self.load(&path);
        }
    }

    fn load_all(&mut self, folders: &[&str]) {
        NAMES.iter().for_each(|name| self.load_best(name, folders));
        self.scene.variable.iter().for_each(|path| _ = self.load(path));
    }

    fn take(&mut self, step: &Step) -> Registry {
        let mut returned = None;
        match step {
            Step::LoadAll if self.scene.executable == Executable::Unknown => self.load_all(&[WORKING]),
            Step::LoadAll => self.load_all(&[EXECUTABLE, WORKING]),
            Step::LoadAllFrom(path) => match self.find(WORKING, path, MOST_LINKS) {
                Some(Found::Folder(folder)) => self.load_all(&[folder]),
                _ => self.load_all(&[]),
            },
            Step::Load(path) => returned = self.load(path),
            Step::LoadFirst(paths) => returned = paths.iter().find_map(|path| self.load(path)),
            Step::Unload(place) => {
                if let Some(library) = self.backends.get(*place as usize) {
                    self.call(Call::Unload, *library);
                }
            }
            Step::Linked(call, path) => {
                if let Some(library) = self.open(path).filter(|(_, stub)| stub.defect == Defect::None) {
                    self.call(*call, library);
                }
            }
            Step::PastTheEnd => {}
            Step::Exit => returned = self.backends.last().map(|(number, _)| *number),
        }
        let first = |list: &[(Number, Stub)], device: Device| {
            list.iter().find(|(_, stub)| stub.device == device).map(|(number, _)| *number)
        };
        let best =
            [Device::Gpu, Device::Integrated, Device::Cpu].into_iter().find_map(|kind| first(&self.devices, kind));
        let lists = [&self.backends, &self.devices];
        let [backend, cpu] = lists.map(|list| first(list, Device::Cpu));
        let [backends, devices] = lists.map(|list| list.iter().map(|(number, _)| *number).collect());
        let lookups = [backend, cpu, cpu, cpu, cpu, best].map(|number| number.unwrap_or(NONE));
        Registry { threw: false, returned: returned.unwrap_or(NONE), backends, devices, lookups }
    }
}
