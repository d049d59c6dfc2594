//! Building a probe against ggml: its CPU backend file by file, or another backend by its own build.

use crate::ProbeBuild;
use crate::layout::is_library;
use pinproof_scratch::build::{PROBE, Role, SUBJECT, Unit, is_build_file};
use pinproof_scratch::{Error, Result};
use std::collections::BTreeSet;

const BACKENDS: &str = "ggml/src/ggml-";
pub(crate) const KERNELS: &[&str] = &["ggml/src/ggml-cpu/", "ggml/src/ggml.c", "ggml/src/ggml-quants.c"];
pub(crate) const SUPPORT: &[&str] = &["ggml/src/ggml-backend.cpp", "ggml/src/ggml-threading.cpp"];

/// Backends whose devices have another name, or whose build needs something that its name does not tell.
const DEVICES: &[(&str, &str, &str)] = &[
    ("blas", "blas", "libopenblas-dev and pkg-config"),
    ("cuda", "cuda", "the CUDA toolkit"),
    ("vulkan", "vulkan", "libvulkan-dev and glslc"),
    ("rocm", "hip", "ROCm"),
    ("mtl", "metal", "Xcode"),
    ("gpuopencl", "opencl", "ocl-icd-opencl-dev"),
];

/// Whether a build of ggml may read this file of llama.cpp.
pub fn is_ggml_input(path: &str) -> bool {
    path.starts_with("ggml/") || path.starts_with("include/gg") || is_build_file(path) || is_library(path)
}

/// Whether this is code of one of ggml's backends, which a probe that computes nothing never reads.
pub fn is_backend_code(path: &str) -> bool {
    backend_of(path).is_some() && !is_build_file(path)
}

fn backend_of(path: &str) -> Option<&str> {
    Some(path.strip_prefix(BACKENDS)?.split_once('/')?.0)
}

impl ProbeBuild<'_> {
    /// ggml, and `probe`, one of our files that includes its headers.
    pub fn ggml(&mut self, probe: &str) -> Result<()> {
        let toolchain = self.project.toolchain;
        let headers = format!("-I{SUBJECT}{}include", if self.is_prebuilt() { "" } else { "ggml/" });
        let mut command = [&toolchain.cxx, "-std=c++17", "-O2", "-w", &headers].map(String::from).to_vec();
        // Some definitions change ggml's structures, and a program that links it gets them too.
        let definitions = self.project.command(&format!("{SUBJECT}ggml/src/ggml.c")).unwrap_or_default();
        command.extend(definitions.iter().filter(|flag| flag.starts_with("-DGGML_")).cloned());
        // Threads that spin would starve the ones they wait for, as there are more threads than cores.
        self.recipe.environment.push(("OMP_WAIT_POLICY", "passive".into()));
        command.extend(toolchain.platform.device.as_ref().map(|_| "-DPINPROOF_DEVICE".into()));
        if !self.link_device(&[])? {
            self.cpu_backend();
        }
        self.recipe.units.push((Role::Probe, Unit { sources: vec![format!("{PROBE}{probe}")], command }));
        Ok(())
    }

    /// Links ggml as libraries, for an install prefix or a `--device`; false for neither. `more` are the prefix's.
    pub(crate) fn link_device(&mut self, more: &[&str]) -> Result<bool> {
        let device = &self.project.toolchain.platform.device;
        if let Some(device) = device {
            self.recipe.variant = Some(device.to_lowercase());
            self.recipe.environment.push(("PINPROOF_DEVICE", device.into()));
            let chosen = ["CUDA_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES", "GGML_VK_VISIBLE_DEVICES", "VK_ICD_FILENAMES"];
            self.recipe.environment.extend(chosen.into_iter().filter_map(|name| Some((name, std::env::var_os(name)?))));
        }
        match device {
            _ if self.is_prebuilt() => {
                self.link_prebuilt(&[&["/libggml.so", "/libggml-base.so", "/libggml-cpu.so"], more].concat())?
            }
            Some(device) => self.link_backend(device)?,
            None => return Ok(false),
        }
        Ok(true)
    }

    pub(crate) fn cpu_backend(&mut self) {
        self.under_test(KERNELS, &[]);
        self.yield_at_barriers();
        self.support(SUPPORT);
        self.support(&["ggml/src/ggml-backend-meta.cpp"]);
    }

    fn yield_at_barriers(&mut self) {
        self.recipe.files.push(("yield.h", include_bytes!("probe/yield.h").into()));
        for (_, Unit { sources, command }) in &mut self.recipe.units {
            if sources[0].ends_with("/ggml-cpu.c") && !command.iter().any(|flag| flag == "-DGGML_USE_OPENMP") {
                command.extend(["-include".into(), format!("{PROBE}yield.h")]);
            }
        }
    }

    fn link_backend(&mut self, device: &str) -> Result<()> {
        let kind = device.trim_end_matches(|digit: char| digit.is_ascii_digit()).to_lowercase();
        let known = DEVICES.iter().find(|(name, backend, _)| kind == *name || kind == *backend);
        let (backend, needs) = known.map_or((kind.as_str(), "its SDK"), |(_, backend, needs)| (*backend, *needs));
        let files = &self.project.tree.files;
        let backends: BTreeSet<&str> = files.paths().filter_map(backend_of).collect();
        if !backends.contains(backend) {
            let names = Vec::from_iter(backends).join(", ");
            return Err(Error::Source(format!(
                "--device {device}: this tree has no such backend. Name a device of one of {names}, such as CUDA0 or \
                 BLAS, and install what that needs: the CUDA toolkit, or libopenblas-dev and pkg-config"
            )));
        }
        let option = format!("-DGGML_{}=ON", backend.to_uppercase());
        let advice = format!("--device {device}: its backend cannot be configured here; install {needs}");
        let built = self.project.build_shared("ggml", &[option], is_ggml_input, &advice)?;
        self.recipe.libraries = built.to_link;
        self.recipe.library_sources =
            files.paths().filter(|path| backend_of(path) == Some(backend)).map(String::from).collect();
        self.recipe.environment.push(("LD_LIBRARY_PATH", built.library_path));
        Ok(())
    }
}
