//! `init`: a first pinproof.toml, and a probe to fill in.

use crate::config::FILE_NAME;
use crate::{Error, Result};
use pinproof_scratch::{IoContext, Manifest};
use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

const PROBE_FOLDER: &str = "pinproof";

struct Template {
    /// Files that mark the top of a package.
    markers: &'static [&'static str],
    /// Of its sources. The first is the probe's.
    extensions: &'static [&'static str],
    commands: &'static str,
    probe: &'static str,
}

const TEMPLATES: &[Template] = &[
    Template {
        markers: &["pubspec.yaml"],
        extensions: &["dart"],
        commands: "setup = \"dart pub get\"\nrun = \"dart run {config_dir}/pinproof/probe.dart\"",
        probe: include_str!("templates/probe.dart"),
    },
    Template {
        markers: &["Cargo.toml"],
        extensions: &["rs"],
        commands: "setup = \"mkdir -p examples && cp {config_dir}/pinproof/probe.rs examples/pinproof.rs && cargo add --dev serde_json && cargo build --example pinproof --target-dir target\"\nrun = \"target/debug/examples/pinproof\"",
        probe: include_str!("templates/probe.rs"),
    },
    Template {
        markers: &["pyproject.toml", "setup.py"],
        extensions: &["py"],
        commands: "run = \"python3 {config_dir}/pinproof/probe.py\"",
        probe: include_str!("templates/probe.py"),
    },
    Template {
        markers: &["CMakeLists.txt", "Makefile", "meson.build"],
        extensions: &["cpp", "cc", "c", "h", "hpp"],
        commands: "# Add your sources here. To use llama.cpp, add link = \"llama\", and {cflags} and {libs} to the command.\nsetup = \"c++ -std=c++17 -I. {config_dir}/pinproof/probe.cpp -o pinproof-probe\"\nrun = \"./pinproof-probe\"",
        probe: include_str!("templates/probe.cpp"),
    },
];

/// `files` are the project's own, below `top`. Returns what it wrote.
pub fn init(top: &Path, files: &Manifest, read: &dyn Fn(&str) -> String) -> Result<Vec<PathBuf>> {
    let sources = |template: &Template| {
        files
            .paths()
            .filter(|path| path.rsplit_once('.').is_some_and(|(_, own)| template.extensions.contains(&own)))
            .count()
    };
    let package = |template: &Template| {
        let marked =
            files.paths().filter(|path| template.markers.iter().any(|marker| Path::new(path).ends_with(marker)));
        // The top of a Cargo workspace is no package.
        let packages = marked.filter(|path| !path.ends_with("Cargo.toml") || read(path).contains("[package]"));
        packages
            .min_by_key(|path| path.matches('/').count())
            .map(|path| path.rsplit_once('/').map_or("", |(folder, _)| folder))
    };
    let rank = |template: &&Template| (package(template) == Some(""), sources(template));
    let written = match TEMPLATES.iter().filter(|template| sources(template) > 0).max_by_key(rank) {
        Some(template) => {
            let dir = package(template).filter(|folder| !folder.is_empty() && !template.markers.contains(&"Makefile"));
            vec![
                (FILE_NAME.to_owned(), config(template, dir)),
                (format!("{PROBE_FOLDER}/probe.{}", template.extensions[0]), template.probe.into()),
            ]
        }
        None => vec![(FILE_NAME.to_owned(), include_str!("templates/no_suite.toml").into())],
    };
    if let Some((name, _)) = written.iter().find(|(name, _)| top.join(name).symlink_metadata().is_ok()) {
        return Err(Error::Source(format!("{name} exists already; edit it, or move it away first")));
    }
    let write = |(name, text): (String, String)| {
        let path = top.join(name);
        path.parent().map(fs::create_dir_all).transpose().at(&path)?;
        File::create_new(&path).and_then(|mut file| file.write_all(text.as_bytes())).at(&path).map(|()| path)
    };
    written.into_iter().rev().map(write).collect()
}

fn config(template: &Template, dir: Option<&str>) -> String {
    let patterns: Vec<String> = template.extensions.iter().map(|extension| format!("\"**/*.{extension}\"")).collect();
    let dir = dir.map(|dir| format!("dir = {}\n", toml::Value::from(dir))).unwrap_or_default();
    let commands = format!("paths = [{}]\n{dir}{}", patterns.join(", "), template.commands);
    include_str!("templates/suite.toml").replace("# COMMANDS", &commands)
}
